"""The manual's pages, and a reader who types in their examples from top to bottom.

A page starts in an empty folder with a new daemon. What happens to a block depends on its language:

    console   Each `$ command` runs in the page's one shell, and must print the lines below it.
              Standard error counts if the command fails, or if the page shows it.
    python    The blocks run in the page's one interpreter. A `print` has its output as a comment,
              on the same line or on the lines below.
    c         The blocks are the body of one `main`. A `printf` has its output as a comment.
    sh        These need a checkout or an installation, so other tests run them with `shell_block`.
    a file    A block is saved, and not run, if the paragraph before it ends with a colon and names
              a file of its language: "Save this as `blur.metal`:". Metal and JSON are always
              files; without such a paragraph they take the next name that the page mentions.

In what a page shows, `...` stands for any text, and a line may be wrapped at a space.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass

from support.daemons import BUILD, ROOT
from support.package import ENVIRONMENT, compile_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
EXTENSIONS = {"metal": "metal|h", "json": "json", "python": "py", "c": "c|h", "sh": "sh"}
EXTENSIONS |= {"swift": "swift", "yaml": "yml"}
END = "the example has ended with"
INTERPRETER = f"""
import json, sys
names = {{"__name__": "__main__"}}
for line in sys.stdin:
    exec(compile(json.loads(line), "the page", "exec"), names)
    print({END!r}, 0, flush=True)
"""
HEADERS = ("metald.h", "poll.h", "stdio.h", "stdlib.h", "string.h")


@dataclass
class Block:
    language: str
    text: str
    file: str | None


def file_name(language, before, after):
    if language not in EXTENSIONS:
        return None
    name = rf"\w[\w/-]*\.(?:{EXTENSIONS[language]})\b"
    paragraph = before.rstrip().rsplit("\n\n", 1)[-1]
    named = re.findall(rf"(?<!\[)`({name})`", paragraph)
    if language in ("metal", "json"):
        return next(iter(named[-1:] + re.findall(name, after)), f"example.{language}")
    return named[-1] if named and paragraph.endswith(":") else None


def blocks(page):
    text = page.read_text()
    return [
        Block(found[1], found[2], file_name(found[1], text[: found.start()], text[found.end() :]))
        for found in FENCE.finditer(text)
    ]


def shell_block(name, words):
    """The one `sh` block of a manual page that has these words."""
    found = blocks(ROOT / "docs" / name)
    (text,) = (block.text for block in found if block.language == "sh" and words in block.text)
    return text


def commands(session):
    """Pairs of a command and what it shows. A command goes on after a backslash."""
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        yield re.split(r"(?<!\\)\n", step, maxsplit=1)


def commented_output(code):
    shown, follows_print = [], False
    for line in code.splitlines():
        statement, *comment = re.split(r"(?:^\s*|  )# | /[/*] ", line, maxsplit=1)
        follows_print = bool(re.search(r"\bprintf?\(", statement) if statement else follows_print)
        follows_print &= bool(line)
        if follows_print and comment:
            shown.append(comment[0].removesuffix(" */") + "\n")
    return "".join(shown)


def matches(shown, printed):
    pattern = re.escape(shown).replace(re.escape("..."), ".*").replace("\\\n", "[ \n]")
    return re.fullmatch(pattern, printed, re.DOTALL) is not None


class Reader:
    """Follows one page in `folder`/work. Closing it ends all that the page started."""

    def __init__(self, daemon, folder):
        self.tools, self.folder = folder / "tools", folder / "work"
        self.tools.mkdir()
        self.folder.mkdir()
        for name, words in {"python": "", "python3": "", "pytest": "-m pytest"}.items():
            script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n'
            (self.tools / name).write_text(script)
            (self.tools / name).chmod(0o755)
        path = os.pathsep.join([str(self.tools), str(BUILD / "bin"), daemon.environment["PATH"]])
        self.environment = daemon.environment | ENVIRONMENT | {"PATH": path}
        self.environment["PYTEST_PLUGINS"] = "metald.pytest_plugin"
        self.errors = self.tools / "errors"
        self.programs = {}

    def close(self):
        for program in self.programs.values():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(program.pid, signal.SIGKILL)
            program.communicate()

    def enter(self, command, line):
        """Gives a line to the page's shell or interpreter. Returns a status and both outputs."""
        self.errors.write_text("")
        if command not in self.programs:
            with self.errors.open("a") as errors:
                self.programs[command] = subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=self.environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    text=True,
                    start_new_session=True,
                )
        program = self.programs[command]
        print(line, file=program.stdin, flush=True)
        printed = ""
        for output in program.stdout:
            output, ended, status = output.partition(END)
            printed += output
            if ended:
                return int(status), printed, self.errors.read_text()
        raise AssertionError(f"{line}\n{printed}{self.errors.read_text()}")

    def type(self, command, shown):
        status, printed, errors = self.enter(
            ("bash",), f"{{ {command}\n}} </dev/null; echo {END} $?"
        )
        forms = [printed + errors, errors + printed, *[printed] * (status == 0)]
        is_right = any(matches(shown, form) for form in forms) and (shown or status == 0)
        assert is_right, f"$ {command}\n{printed}{errors}The page shows:\n{shown}"

    def run_python(self, code):
        _, printed, _ = self.enter((sys.executable, "-c", INTERPRETER), json.dumps(code))
        assert matches(commented_output(code), printed), f"{code}This printed:\n{printed}"

    def run_c(self, body):
        includes = "".join(f"#include <{header}>\n" for header in HEADERS)
        source, program = self.tools / "page.c", self.tools / "page"
        source.write_text(f"{includes}int main(void)\n{{\n{body}}}\n")
        command = compile_command(source, program, ("cc", "-I", self.folder))
        self.type(shlex.join(map(str, command)), "")
        self.type(shlex.quote(str(program)), commented_output(body))

    def follow(self, examples):
        for block in examples:
            if block.file:
                (self.folder / block.file).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / block.file).write_text(block.text)
            elif block.language == "console":
                for command, shown in commands(block.text):
                    self.type(command, shown)
            elif block.language == "python":
                self.run_python(block.text)
        in_c = [block.text for block in examples if block.language == "c" and not block.file]
        if in_c:
            self.run_c("".join(in_c))
