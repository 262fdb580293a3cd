"""The functions of libmetald that the package calls. metald.h describes them."""

import ctypes
import os
import sys
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint32, c_void_p
from typing import Any

import metald_programs

from ._errors import BadArgumentError, Error, error_of

StrPath = str | os.PathLike[str]

NO_START = 1
READ_ONLY = 0x100  # PyBUF_READ


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("socket", c_char_p),
        ("device", c_char_p),
        ("name", c_char_p),
        ("flags", ctypes.c_uint64),
    )


def _find_library() -> str:
    name = "libmetald.0.dylib" if sys.platform == "darwin" else "libmetald.so.0"
    carried = os.path.join(metald_programs.FOLDER, "lib", name)
    return os.environ.get("METALD_LIBRARY") or (carried if os.path.exists(carried) else name)


# Calls that can wait release the GIL. The others keep it, since getting it back from a busy thread
# takes milliseconds.
try:
    _WAITING = ctypes.CDLL(_find_library())
    _PROMPT = ctypes.PyDLL(_find_library())
except OSError as cause:
    raise ImportError(
        f"cannot load libmetald: {cause}. Install this package with pip, or set METALD_LIBRARY"
    ) from None


def _declare(library: ctypes.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    function = library[f"metald_{name}"]
    function.restype = result
    function.argtypes = parameters
    return function


version = _declare(_PROMPT, "version", c_char_p)
connect = _declare(_WAITING, "connect", c_void_p, POINTER(Options))
disconnect = _declare(_PROMPT, "disconnect", None, c_void_p)
descriptor = _declare(_PROMPT, "descriptor", c_int, c_void_p)
request_submit = _declare(
    _WAITING, "request_submit", c_void_p, c_void_p, c_char_p, c_char_p, c_size_t
)
wait_for = _declare(_WAITING, "wait_for", c_bool, c_void_p, c_double)
next_finished = _declare(_WAITING, "next_finished", c_void_p, c_void_p)
job_reply = _declare(_PROMPT, "job_reply", c_void_p, c_void_p, c_void_p)
job_request_id = _declare(_PROMPT, "job_request_id", c_uint32, c_void_p)
job_memory = _declare(_WAITING, "job_memory", c_void_p, c_void_p)
job_free = _declare(_PROMPT, "job_free", None, c_void_p)
memory_data = _declare(_PROMPT, "memory_data", c_void_p, c_void_p, POINTER(c_size_t))
memory_free = _declare(_WAITING, "memory_free", None, c_void_p)
copy = _declare(_WAITING, "copy", None, c_void_p, c_void_p, c_size_t)
_flatten_file = _declare(_WAITING, "flatten_file", c_void_p, c_char_p, POINTER(c_char_p))
_flatten_source = _declare(_WAITING, "flatten_source", c_void_p, c_char_p, POINTER(c_char_p))
_error = _declare(_PROMPT, "error", c_int)
_error_message = _declare(_PROMPT, "error_message", c_char_p)
_status_name = _declare(_PROMPT, "status_name", c_char_p, c_int)

memory_at = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_ssize_t, c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)


def latest_error() -> Error:
    """That of the calling thread."""
    return error_of(_status_name(_error()).decode(), _error_message().decode(errors="replace"))


def c_string(text: StrPath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise BadArgumentError("a path or a source cannot have a NUL character")
    return encoded


def flatten(text: StrPath, folders: Sequence[StrPath], is_path: bool) -> bytes:
    """A source with its includes."""
    listed = (c_char_p * (len(folders) + 1))(*map(c_string, folders))
    memory = (_flatten_file if is_path else _flatten_source)(c_string(text), listed)
    if not memory:
        raise latest_error()
    try:
        size = c_size_t()
        return ctypes.string_at(memory_data(memory, size), size.value)
    finally:
        memory_free(memory)
