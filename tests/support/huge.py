"""For the tests of arrays past 32 bits."""

import os

import pytest

from .footprint import is_sanitized

GIB = 2**30

needs_memory = pytest.mark.skipif(
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 20 * GIB,
    reason="it needs 20 GiB of memory",
)
needs_speed = pytest.mark.skipif(is_sanitized(), reason="it takes too long under a sanitizer")


def start_roomy(new_daemon, device, gibibytes):
    daemon = new_daemon("timeout = 300").start()
    if daemon.device_status(device)["memory_size"] < gibibytes * GIB:
        pytest.skip("the device has too little memory")
    return daemon
