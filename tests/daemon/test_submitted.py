"""Jobs that outlast their client and the daemon."""

import time

import numpy as np
import pytest
from support.checks import assert_same, random, refused
from support.daemons import wait_until
from support.gates import NEXT, Gate, named, state_of


def submit(client, kernel, args, **fields):
    return client.call("submit", kernel=kernel, args=args, device=client.device, **fields)["job"]


def outputs_of(client, job):
    result = client.call("wait", job=job)
    assert result["job"] == job
    return result["outputs"]


def test_anyone_can_wait_for_it_any_number_of_times(daemon, connect):
    values = random(500_000)
    with daemon.connect(connect().device) as submitter:
        job = submit(submitter, "add", [values, values])
    client = connect()
    for request in [client.send("wait", job=job) for _ in range(3)]:
        assert_same(client.receive(request)["outputs"]["out"], values * 2)
    assert state_of(client, job) == "done"


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_it_survives_the_daemon_with_its_inputs_and_its_library(daemon, connect, end):
    client = connect()
    values = random(1000, np.int32)
    library = client.call("load", source=NEXT)["library"]
    client.call("load", name="mine", source=NEXT)
    client.call("put", name="x", value=[1], device=client.device)
    finished = submit(client, "add", [1, 2])
    outputs_of(client, finished)
    Gate(client)
    jobs = [submit(client, "next", [values], library=library), submit(client, "mine.next", [5])]
    steps = [{"kernel": "next", "args": ["x"]}]
    fields = {"arrays": {"x": [1]}, "outputs": ["x"], "repeat": 3, "device": client.device}
    jobs.append(client.call("submit", library=library, steps=steps, **fields)["job"])
    resident = submit(client, "sum", [named("x")])
    cancelled = submit(client, "add", [1, 2])
    client.call("cancel", job=cancelled)
    client.call("load", name="mine", source=NEXT.replace("+= 1", "+= 100"))
    getattr(daemon, end)()
    daemon.start()
    client = connect()
    assert_same(outputs_of(client, jobs[0])["x"], values + 1)
    assert [outputs_of(client, job)["x"].tolist() for job in jobs[1:]] == [6, [4]]
    assert outputs_of(client, finished)["out"] == 3
    with refused("interrupted", "arrays that it used"):
        outputs_of(client, resident)
    with refused("cancelled"):
        outputs_of(client, cancelled)
    states = [state_of(client, job) for job in (*jobs, resident)]
    assert states == ["done", "done", "done", "interrupted"]
    assert submit(client, "add", [1, 2]) > cancelled


def test_failures_reach_whoever_can_be_told(daemon):
    with daemon.connect() as client:
        with refused("unknown_kernel"):
            submit(client, "nothing", [])
        with refused("bad_request", "unknown field"):
            submit(client, "add", [1, 2], outputs=[])
        job = submit(client, "k", [], source="kernel void k() { nonsense; }")
        with refused("compile_error", "nonsense") as caught:
            outputs_of(client, job)
        assert caught.value.job == job
        with refused("bad_argument", "no job 77"):
            outputs_of(client, 77)


def test_it_keeps_its_place_on_a_named_array(connect):
    client = connect()
    submit(client, "next", [[1, 2]], source=NEXT, store="x")
    submit(client, "next", [named("x")], source=NEXT)
    assert_same(connect().call("get", name="x")["value"], np.int32([3, 4]))


def test_a_waiter_that_leaves_neither_cancels_it_nor_stays_behind(daemon):
    with daemon.connect() as client:
        gate = Gate(client)
        job = submit(client, "add", [1, 2])
        with daemon.connect() as waiter:
            waiter.send("wait", job=job)
            waiter.call("status")
        wait_until(lambda: client.call("status")["connections"] == 1)
        gate.finish()
        assert outputs_of(client, job)["out"] == 3


def test_a_result_goes_after_its_time(new_daemon):
    daemon = new_daemon("device = cpu\nkeep_results = 2").start()
    with daemon.connect() as client:
        job = submit(client, "add", [1, 2])
        wait_until(lambda: state_of(client, job) == "done")
        ended = time.monotonic()
        wait_until(lambda: not list((daemon.home / "jobs").iterdir()))
        assert time.monotonic() - ended > 1
        with refused("bad_argument", "keep_results"):
            outputs_of(client, job)


@pytest.mark.parametrize("harm", ["cut", "flip", "later"])
def test_a_file_that_cannot_be_trusted_is_neither_run_nor_deleted(daemon, harm):
    with daemon.connect() as client:
        Gate(client)
        job = submit(client, "add", [np.int32([1000]), 2])
        daemon.kill()
    path = daemon.home / "jobs" / f"{job}.job"
    contents = {
        "cut": path.read_bytes()[:-3],
        "flip": path.read_bytes().replace(np.int32(1000).tobytes(), np.int32(1001).tobytes()),
        "later": path.read_bytes().replace(b"spool 1", b"spool 2"),
    }[harm]
    path.write_bytes(contents)
    code, part = ("bad_argument", "no job") if harm == "later" else ("system_error", "damaged")
    with daemon.start().connect() as client, refused(code, part):
        outputs_of(client, job)
    assert (path if harm == "later" else path.with_suffix(".damaged")).read_bytes() == contents
