"""The library's interface, as a C program that builds only while all of it is still there."""

import re
import subprocess
from pathlib import Path

from support.daemons import ROOT

INCLUDE = ROOT / "client" / "include"

# Callers hold this one by value. The others say their size, or are the library's to allocate.
CANNOT_GROW = ["metald_shape"]

PREAMBLE = """\
/* Written by `make record-release`. It builds while the library has all that this release had. */
#include <metald.h>

#define SAME_TYPE(left, right) __builtin_types_compatible_p(__typeof__(left), __typeof__(right))
#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed");
#define TEXT(name, text) _Static_assert(__builtin_strcmp(name, text) == 0, #name " has changed");
#define FIELD(owner, name, type, offset) \\
    _Static_assert(offsetof(owner, name) == (offset) && SAME_TYPE(((owner *)0)->name, type), \\
                   #owner "." #name " has changed");
#define FUNCTION(result, name, parameters) result(*pinned_##name) parameters = name; \\
    _Static_assert(SAME_TYPE(&name, pinned_##name), #name " has changed");
#define SHAPE(name, shape) metald_shape name(void) { return shape; }

int main(void) { return 0; }
SHAPE(matrix, METALD_SHAPE(2, 3))
SHAPE(scalar, METALD_SCALAR)
"""


def evaluate(expressions, folder):
    prints = "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions)
    source = f"#include <metald.h>\n#include <stdio.h>\nint main(void) {{ {prints} }}"
    program = Path(folder) / "evaluate"
    subprocess.run(
        ["cc", f"-I{INCLUDE}", "-xc", "-", "-o", program], input=source.encode(), check=True
    )
    values = subprocess.check_output([program], text=True).split()
    return dict(zip(expressions, values, strict=True))


def numbers_of(header):
    enumerators = re.findall(r"^ +(METALD_\w+)\b", header, re.MULTILINE)
    macros = re.findall(r"^#define (METALD_\w+) +\(?-?\d", header, re.MULTILINE)
    sized = re.findall(r"typedef enum (\w+)", header) + CANNOT_GROW
    return enumerators + macros + [f"sizeof({name})" for name in sized]


def fields_of(header):
    for owner, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header, re.DOTALL):
        for declaration in body.split(";")[:-1]:
            kind, name, extent = re.fullmatch(r"(.*?)(\w+)(\[\w+\])?", declaration.strip()).groups(
                ""
            )
            yield owner, name, kind.strip() + extent


def functions_of(header):
    pattern = r"^([a-z][\w *]*?)\b(metald_\w+)(\(.*?\));"
    for result, name, parameters in re.findall(pattern, header, re.MULTILINE | re.DOTALL):
        yield result.strip(), name, " ".join(parameters.split())


def describe(folder):
    """The program for today's header. `folder` is for scratch files."""
    header = re.sub(r"/\*.*?\*/", "", (INCLUDE / "metald.h").read_text(), flags=re.DOTALL)
    fields = list(fields_of(header))
    offsets = evaluate([f"offsetof({owner}, {name})" for owner, name, _ in fields], folder)
    texts = re.findall(r'^#define (METALD_\w+) (".*")', header, re.MULTILINE)
    entries = [
        *(("VALUE", *pair) for pair in evaluate(numbers_of(header), folder).items()),
        *(("TEXT", *pair) for pair in texts),
        *(("FIELD", *field, at) for field, at in zip(fields, offsets.values(), strict=True)),
        *(("FUNCTION", *function) for function in functions_of(header)),
    ]
    return PREAMBLE + "".join(f"{macro}({', '.join(rest)})\n" for macro, *rest in entries)


def build(record, include_folder, library, folder):
    """The compiler's complaints, which are none if the interface still has what was recorded."""
    command = ["cc", f"-I{include_folder}", "-xc", record, "-xnone", library, "-o", folder / "pins"]
    # A sanitized library needs its run time, which this program is not linked with.
    lenient = ["-Wl,--allow-shlib-undefined"] if library.suffix == ".so" else []
    done = subprocess.run(command + lenient, capture_output=True, text=True)
    return done.stderr if done.returncode else ""
