"""Source that is too large, too deep or circular is refused before anything is compiled."""

from pathlib import Path

import pytest

KERNEL = "kernel void k(device int *x) { *x = %s; }\n"


def nested_brackets(depth):
    """The kernel's own braces are the first level."""
    return {"k.metal": KERNEL % ("(" * (depth - 1) + "7" + ")" * (depth - 1))}


def nested_includes(depth):
    """The file that is named on the command line is the first level."""
    files = {f"{level}.metal": f'#include "{level + 1}.metal"\n' for level in range(1, depth)}
    return files | {f"{depth}.metal": KERNEL % 7}


def padded(size):
    return {"k.metal": '#include "a.h"\n' * 4 + KERNEL % 7, "a.h": "//" + "x" * (size // 4) + "\n"}


def doubling_macros(count):
    macros = "".join(f"#define M{level + 1} M{level} M{level}\n" for level in range(count))
    return {"k.metal": "#define M0 " + "+ 1 " * 512 + "\n" + macros + KERNEL % f"M{count}"}


def cycle():
    return {"k.metal": '#include "a.h"\n', "a.h": '#include "b.h"\n', "b.h": '#include "a.h"\n'}


def run(metalctl, files, status):
    for name, text in files.items():
        Path(name).write_text(text)
    return metalctl("run", "-f", next(iter(files)), "k", status=status)


@pytest.mark.parametrize(
    ("make", "amount"), [(nested_brackets, 256), (nested_includes, 64), (padded, 2**24 - 4096)]
)
def test_source_at_a_limit_runs(metalctl, make, amount):
    assert run(metalctl, make(amount), 0).stdout == "[7]\n"


@pytest.mark.parametrize(
    ("make", "amount", "status", "part"),
    [
        (nested_brackets, 257, 1, "k.metal:1: error: brackets nest deeper than 256"),
        (nested_includes, 65, 1, "included too deeply"),
        (padded, 2**24, 2, "16 MiB"),
        (doubling_macros, 13, 1, "more than 8000000 tokens"),
    ],
)
def test_source_past_a_limit_is_refused(metalctl, make, amount, status, part):
    assert part in run(metalctl, make(amount), status).stderr


def test_a_cycle_through_several_files_is_refused(metalctl):
    message = run(metalctl, cycle(), 1).stderr
    assert "includes itself, in a cycle" in message
