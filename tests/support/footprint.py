"""What the daemon's front holds, as the system sees it."""

import os
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pytest

from support.checks import refused
from support.daemons import METALD, wait_until

MIB = 2**20
HAS_PROC = Path("/proc/self/maps").exists()
needs_proc = pytest.mark.skipif(not HAS_PROC, reason="needs /proc")


@cache
def is_sanitized():
    """A sanitizer keeps freed memory, so the size of the process then says nothing."""
    program = METALD.read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program


def memory_of(pid, key="VmRSS"):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{key}:")[1].split()[0]) * 1024


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def count_descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


@dataclass
class Footprint:
    connections: int
    jobs: int
    host_memory: int
    device_memory: int
    descriptors: int
    shared_mappings: int
    # The allocator and the threads have a say in these, so they are never exactly as before.
    mappings: int = field(compare=False)
    resident: int = field(compare=False)


def measure(client):
    """A refusal for lack of memory makes the daemon give up the empty slabs that it keeps."""
    with refused("limit_exceeded"):
        client.call("array_new", kind="shared", dtype="uint8", shape=[2**50])
    status = client.call("status")
    pid = status["pid"]
    mappings = Path(f"/proc/{pid}/maps").read_text().splitlines() if HAS_PROC else []
    return Footprint(
        connections=status["connections"],
        jobs=sum(device["jobs"] for device in status["devices"]),
        host_memory=status["host_memory_in_use"],
        device_memory=sum(device["memory_in_use"] for device in status["devices"]),
        descriptors=count_descriptors(pid) if HAS_PROC else 0,
        shared_mappings=sum("memfd:" in line for line in mappings),
        mappings=len(mappings),
        resident=memory_of(pid) if HAS_PROC else 0,
    )


def baseline(client, connections=1):
    """Of a daemon that has stopped working. Files close on other threads."""

    def steady():
        first = measure(client)
        time.sleep(0.1)
        return first.connections == connections and measure(client) == first and first

    return wait_until(steady)


def assert_returns_to(client, expected, seconds=30):
    deadline = time.monotonic() + seconds
    while (found := measure(client)) != expected and time.monotonic() < deadline:
        time.sleep(0.01)
    assert found == expected, f"{found} is not {expected}"
    return found
