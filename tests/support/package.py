"""The checkout's Python package, with the extension that is beside the build's libmetald."""

import importlib
import os
import sys

from support.daemons import BUILD, ROOT

LIBRARY = BUILD / "lib" / ("libmetald.0.dylib" if sys.platform == "darwin" else "libmetald.so.0")
ENVIRONMENT = {"PYTHONPATH": str(ROOT / "client" / "python"), "METALD_LIBRARY": str(LIBRARY)}
IS_SANITIZED = LIBRARY.exists() and b"__asan_init" in LIBRARY.read_bytes()
NEEDS_PRELOAD = IS_SANITIZED and "asan" not in os.environ.get("LD_PRELOAD", "")


def compile_command(source, program, compiler=("cc",)):
    """For a C program on this build's libmetald."""
    flags = ["-Wall", "-Werror", "-I", ROOT / "client" / "include", "-o", program]
    flags += ["-fsanitize=address,undefined"] * IS_SANITIZED
    return [*compiler, *flags, source, "-x", "none", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}"]


def import_package():
    os.environ["METALD_LIBRARY"] = ENVIRONMENT["METALD_LIBRARY"]
    if ENVIRONMENT["PYTHONPATH"] not in sys.path:
        sys.path.insert(0, ENVIRONMENT["PYTHONPATH"])
    return importlib.import_module("metald")
