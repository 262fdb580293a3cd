"""The exceptions, which follow the protocol's error codes, and the one warning."""

import inspect
import warnings


class Error(Exception):
    """Any failure of metald. `code` is the protocol's name for it, such as "bad_argument"."""

    code = "system_error"


class BadArgumentError(Error, ValueError):
    """A value, grid, name or file does not fit."""

    code = "bad_argument"


class UnknownKernelError(Error):
    code = "unknown_kernel"


class CompileError(Error):
    code = "compile_error"


class NoDeviceError(Error):
    code = "no_device"


class LimitError(Error):
    """A limit of the daemon's was reached, or memory ran out."""

    code = "limit_exceeded"


class KernelFaultError(Error):
    code = "kernel_fault"


class JobTimeoutError(Error):
    code = "timeout"


class JobInterruptedError(Error):
    """The job was cut short through no fault of its own, or needs an array that is damaged."""

    code = "interrupted"


class CancelledError(Error):
    """Someone else cancelled the job, as `metalctl cancel` does."""

    code = "cancelled"


class NoDaemonError(Error, ConnectionError):
    """There is no daemon, it is stopping, or the connection has ended."""

    code = "no_daemon"


class ConversionWarning(UserWarning):
    """The job ran, but perhaps not as it was meant: numbers were rounded, for example."""


_CLASSES = {each.code: each for each in Error.__subclasses__()} | {"out_of_memory": LimitError}


def error_of(code: str, message: str) -> Error:
    error = _CLASSES.get(code, Error)(message)
    error.code = code
    return error


def warn(message: str) -> None:
    """Blames the nearest caller outside this package."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, ConversionWarning, stacklevel=level)
