"""A pseudo-terminal that knows the controls that metalctl means to use, and fails on others."""

import codecs
import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time
import unicodedata
from contextlib import suppress

from support.daemons import METALCTL

SEQUENCE = re.compile(r"\x1b\[(\??)(\d*)([HKhlm])")
UNFINISHED = re.compile(r"\x1b(\[\??\d*)?\Z")
ALTERNATE_SCREEN, CURSOR, WRAPPING = 1049, 25, 7
USUAL_MODES = {ALTERNATE_SCREEN: False, CURSOR: True, WRAPPING: True}

# Unicode's property Bidi_Control.
BIDI_CONTROLS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def is_control(character):
    return unicodedata.category(character) in ("Cc", "Zl", "Zp") or character in BIDI_CONTROLS


def width_of(text):
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


class Screen:
    """`lines` maps a row to its text. The ordinary screen never scrolls: it only grows."""

    def __init__(self):
        self.modes = dict(USUAL_MODES)
        self.lines = {}
        self.row = self.column = 0
        self.saved = None
        self.pending = ""

    def feed(self, text):
        text, position = self.pending + text, 0
        while position < len(text) and not UNFINISHED.match(text, position):
            if sequence := SEQUENCE.match(text, position):
                self.obey(*sequence.groups())
            else:
                self.put(text[position])
            position = sequence.end() if sequence else position + 1
        self.pending = text[position:]

    def put(self, character):
        if character == "\r":
            self.column = 0
        elif character == "\n":
            self.row += 1
        else:
            assert not is_control(character), f"the terminal was sent {character!r}"
            line = self.lines.get(self.row, "").ljust(self.column)
            self.lines[self.row] = line[: self.column] + character + line[self.column + 1 :]
            self.column += 1

    def obey(self, private, number, letter):
        if private:
            self.switch(int(number), letter == "h")
        elif letter == "H":
            self.row, self.column = int(number) - 1, 0
            self.lines.pop(self.row, None)
        elif letter == "K":
            self.lines[self.row] = self.lines.get(self.row, "")[: self.column]

    def switch(self, mode, is_on):
        if mode == ALTERNATE_SCREEN and is_on:
            self.saved = self.saved or (self.lines, self.row, self.column)
            self.lines = {}
        elif mode == ALTERNATE_SCREEN:
            (self.lines, self.row, self.column), self.saved = self.saved, None
        self.modes[mode] = is_on

    def text(self):
        rows = range(max(self.lines, default=-1) + 1)
        return "\n".join(self.lines.get(row, "").rstrip() for row in rows).rstrip()


def take_terminal():
    """In the child, whose signals must not be ignored just because the tests' own are."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP, signal.SIGTTOU:
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    """Runs metalctl with these words. With `script`, a shell with job control runs it as "$@"."""

    def __init__(self, daemon, *words, size=(120, 30), script=None, env=None, **streams):
        self.outside, self.inside = os.openpty()
        self.screen = Screen()
        self.decoder = codecs.getincrementaldecoder("utf-8")()
        self.received = ""
        self.resize(*size)
        self.first_mode = termios.tcgetattr(self.outside)
        shell = ["sh", "-c", f"set -m; {script}", "sh"] if script else []
        self.process = subprocess.Popen(
            [*shell, METALCTL, *map(str, words)],
            env=daemon.environment | {"TERM": "xterm"} | (env or {}),
            start_new_session=True,
            preexec_fn=take_terminal,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.inside) | streams,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.hang_up()
        self.process.wait()

    def hang_up(self):
        for end in self.outside, self.inside:
            with suppress(OSError):
                os.close(end)
        self.outside = self.inside = -1

    def resize(self, columns, rows):
        fcntl.ioctl(self.outside, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.outside, keys.encode())

    def read(self):
        """Says whether anything came within a moment."""
        data = select.select([self.outside], [], [], 0.02)[0] and os.read(self.outside, 1 << 16)
        text = self.decoder.decode(data or b"")
        self.received += text
        self.screen.feed(text)
        return bool(data)

    def wait_until(self, condition):
        """For a screen that has come to rest, and whose text meets the condition."""
        deadline = time.monotonic() + 60
        while self.read() or not (result := condition(self.screen.text())):
            assert time.monotonic() < deadline, self.screen.text()
        return result

    def wait_for(self, pattern):
        return self.wait_until(re.compile(pattern, re.MULTILINE).search)

    def finish(self):
        self.wait_until(lambda _: self.process.poll() is not None and not self.read())
        return self.process.returncode

    def is_as_it_was(self):
        mode = termios.tcgetattr(self.outside)
        return (self.screen.modes, mode) == (USUAL_MODES, self.first_mode)
