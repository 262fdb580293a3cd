"""The Python package runs in the tests' own process, which a sanitized libmetald allows only if
the sanitizer was loaded first. test_sanitized.py then runs this folder again, with it."""

import os

import pytest
from support.package import ENVIRONMENT, NEEDS_PRELOAD, import_package

if NEEDS_PRELOAD:
    collect_ignore_glob = ["test_[!s]*.py", "test_s[!a]*.py"]
else:
    # The daemon's compiler must not inherit it.
    PRELOAD = os.environ.pop("LD_PRELOAD", None)
    metald = import_package()


@pytest.fixture
def client(shared_daemon, device):
    """A client whose jobs run on each device in turn."""
    with metald.connect(socket=shared_daemon.socket, device=device) as connected:
        yield connected


@pytest.fixture
def cpu(shared_daemon):
    with metald.connect(socket=shared_daemon.socket, device="cpu") as connected:
        yield connected


@pytest.fixture
def script_environment(shared_daemon):
    """For a Python program that is to use the shared daemon."""
    options = shared_daemon.environment["ASAN_OPTIONS"] + ":detect_leaks=0"
    sanitizer = {"LD_PRELOAD": PRELOAD, "ASAN_OPTIONS": options} if PRELOAD else {}
    return shared_daemon.environment | ENVIRONMENT | sanitizer
