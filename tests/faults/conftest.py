"""A daemon with shim.c in it."""

import ctypes
import mmap
import os
import signal
import sys
from contextlib import suppress

import pytest
from support.daemons import BUILD, wait_until


class Plan(ctypes.Structure):
    _fields_ = (
        ("call", ctypes.c_char * 32),
        ("countdown", ctypes.c_int64),
        ("is_persistent", ctypes.c_int64),
        ("failures", ctypes.c_int64),
        ("skipped_seconds", ctypes.c_int64),
        ("worker_hangs", ctypes.c_int64),
        ("forged_size", ctypes.c_int64),
        ("forged", ctypes.c_ubyte * 1024),
    )


@pytest.fixture
def plan(tmp_path):
    with (tmp_path / "plan").open("w+b") as file:
        file.truncate(ctypes.sizeof(Plan))
        return Plan.from_buffer(mmap.mmap(file.fileno(), 0))


@pytest.fixture
def daemon(new_daemon, plan, tmp_path):
    if sys.platform == "darwin":
        pytest.skip("needs LD_PRELOAD")
    shim = BUILD / "tests" / "faults" / "shim.so"
    assert shim.exists()
    daemon = new_daemon("device = cpu", LD_PRELOAD=str(shim), FAULT_PLAN=str(tmp_path / "plan"))
    daemon.environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    yield daemon.start()
    plan.call = b""


@pytest.fixture
def end_worker(daemon, plan):
    """Afterwards the next job starts a new worker at once, whatever the back-off."""

    def end():
        if worker := daemon.device_status("cpu")["worker_pid"]:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
            wait_until(lambda: daemon.device_status("cpu")["worker_pid"] != worker)
        plan.skipped_seconds += 100

    return end
