"""The first, second, third... call of a system function fails, until a run has no call left."""

import itertools
import threading

import numpy as np
import pytest
from support.checks import assert_same
from support.footprint import assert_returns_to, baseline
from support.wire import RemoteError

TWICE = "kernel void twice(device int *x, uint i [[thread_position_in_grid]]) { x[i] *= 2; }"
SMALL = np.arange(100, dtype=np.int32)
LARGE = np.arange(300_000, dtype=np.int32)
CALLS = "memfd_create mmap realloc ftruncate socketpair sendmsg fork mkostemp fsync rename"
EXCUSES = {"out_of_memory", "system_error", "no_device", "interrupted"}


def inline(client):
    assert_same(client.run("twice", [LARGE], source=TWICE)["x"], LARGE * 2)


def shared(client):
    array = client.put("shared", SMALL)
    client.run("twice", [array], source=TWICE)
    assert_same(array.values, SMALL * 2)


def named(client):
    """All are sent at once, so each job must notice by itself that the one before it failed."""
    array = {"kind": "array", "name": "kept"}
    numbers = [client.send("put", name="kept", value=SMALL)]
    numbers += [client.submit("twice", [array], source=TWICE) for _ in range(2)]
    read = client.send("get", name="kept")
    failures = []
    for number in numbers:
        try:
            client.receive(number)
        except RemoteError as error:
            failures.append(error)
    try:
        assert_same(client.receive(read)["value"], SMALL * 2 ** (2 - len(failures)))
    except RemoteError as error:
        failures.append(error)
    if failures:
        raise failures[0]


def submitted(client):
    job = client.call("submit", kernel="twice", args=[SMALL], source=TWICE)["job"]
    assert_same(client.call("wait", job=job)["outputs"]["x"], SMALL * 2)


def registered(client):
    client.call("load", name="library", source=TWICE)
    assert_same(client.run("library.twice", [SMALL])["x"], SMALL * 2)


def attempt(daemon, use):
    """The error, if any. A wrong value fails the test."""
    try:
        with daemon.connect() as client:
            client.socket.settimeout(60)
            use(client)
    except (RemoteError, ConnectionError) as error:
        return error
    return None


def attempt_all(daemon, client):
    errors = [attempt(daemon, use) for use in (inline, shared, named, submitted, registered)]
    for array in client.call("arrays"):
        client.call("rm", name=array["name"])
    return [error for error in errors if error]


@pytest.fixture
def _hurry(daemon, plan):
    """The front gives a worker whose link broke 3 s to exit. Its clock skips those."""

    def skip_after_each_failure(client):
        seen = 0
        while not over.wait(0.002):
            if plan.call == b"sendmsg" and plan.failures != seen:
                seen = plan.failures
                client.call("version")
                client.call("version")
                plan.skipped_seconds += 3
                client.call("version")
            seen = seen if plan.call else 0

    over = threading.Event()
    with daemon.connect() as client:
        thread = threading.Thread(target=skip_after_each_failure, args=[client])
        thread.start()
        yield
        over.set()
        thread.join()


@pytest.mark.usefixtures("_hurry")
@pytest.mark.parametrize("call", CALLS.split())
def test_a_failing_call_costs_only_the_requests_that_need_it(daemon, plan, end_worker, call):
    with daemon.connect() as client:
        assert attempt_all(daemon, client) == []
        before = baseline(client, connections=2)
        for is_persistent in (False, True):
            for position in itertools.count(1):
                end_worker()
                plan.countdown, plan.is_persistent, plan.failures = position, is_persistent, 0
                plan.call = call.encode()
                errors = attempt_all(daemon, client)
                plan.call = b""
                context = (position, is_persistent, errors)
                assert {getattr(error, "code", "system_error") for error in errors} <= EXCUSES, (
                    context
                )
                if not plan.failures:
                    assert position > 1, "the daemon never made this call"
                    assert not errors, context
                    break
                plan.skipped_seconds += 100
                assert attempt_all(daemon, client) == [], context
        assert_returns_to(client, before)
