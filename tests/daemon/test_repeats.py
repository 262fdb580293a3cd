"""A request with the same bytes as an earlier one is not read again, and nobody can tell."""

import os
import signal

import msgpack
import numpy as np
import pytest
from support.daemons import wait_until
from support.wire import RemoteError, encode

SOURCE = """kernel void k(device float *x, constant float &by, uint i [[thread_position_in_grid]])
{ x[i] = x[i] * 2 + by; }"""
VARYING = {"job", "time_us", "queue_ns", "compile_ns", "transfer_ns", "run_ns", "compiled"}


def steady(fields):
    return {key: value for key, value in fields.items() if key not in VARYING}


@pytest.fixture
def setup(daemon):
    """A connection, an array, and the fields of a job that has run twice."""
    with daemon.connect("cpu") as connection:
        x = connection.put("resident", np.zeros(3, np.float32))
        fields = {"library": connection.call("load", source=SOURCE)["library"], "args": [x, 1]}
        for _ in range(2):
            connection.job("k", **fields)
        yield connection, x, fields


@pytest.mark.parametrize("options", [{}, {"client": "ünï", "repeat": 2, "threads": [2, 2]}])
def test_replies_and_history_are_those_of_the_first(cpu, options):
    x = cpu.put("resident", np.zeros(3, np.float32))
    replies = [cpu.job("k", [x, np.array(0.1)], source=SOURCE, **options) for _ in range(3)]
    rows = [cpu.call("history", job=reply["job"]) for reply in replies]
    assert replies[0]["warnings"]
    assert steady(replies[0]) == steady(replies[1]) == steady(replies[2])
    assert steady(rows[0][0]) == steady(rows[2][0])
    assert len({reply["job"] for reply in replies}) == 3


@pytest.mark.parametrize("number", [0, 127, 128, 255, 256, 65535, 65536, 2**32 - 1])
def test_any_id_gets_its_answer(setup, number):
    connection, x, fields = setup
    request = [0, number, "run", [{"kernel": "k", "args": [x, 1], **fields, "device": "cpu"}]]
    connection.socket.sendall(msgpack.packb(request, default=encode))
    assert connection.next_message()[1:3] == [number, None]
    assert connection.get(x).tolist() == [7, 7, 7]


def test_a_freed_array_is_gone(setup):
    connection, x, fields = setup
    connection.call("array_free", id=x.id)
    with pytest.raises(RemoteError, match="no array"):
        connection.job("k", **fields)


def test_an_unloaded_library_is_gone(setup):
    connection, _, fields = setup
    connection.call("unload", library=fields["library"])
    with pytest.raises(RemoteError, match="no library"):
        connection.job("k", **fields)


def test_a_mapped_array_is_refused(setup):
    connection, x, fields = setup
    connection.map(x, writable=False)
    with pytest.raises(RemoteError, match="mapped"):
        connection.job("k", **fields)


def test_another_connection_has_none_of_them(daemon, setup):
    with daemon.connect("cpu") as other, pytest.raises(RemoteError, match="this connection has no"):
        other.job("k", **setup[2])


def test_it_outlasts_the_worker(daemon, setup):
    connection, x, fields = setup
    os.kill(daemon.device_status("cpu")["worker_pid"], signal.SIGKILL)
    wait_until(lambda: not daemon.device_status("cpu")["worker_pid"])
    connection.job("k", **fields)
    assert connection.get(x).tolist() == [7, 7, 7]


def test_names_are_looked_up_each_time(daemon):
    with daemon.connect("cpu") as connection:
        x = connection.put("resident", np.zeros(1, np.float32))
        named = {"kind": "array", "name": "x"}
        for start, sign in [(1, "+"), (5, "-")]:
            connection.call("put", name="x", value=np.float32([start]))
            connection.call("load", name="own", source=SOURCE.replace("+", sign))
            before = connection.get(x)[0]
            connection.job("own.k", [x, 1])
            connection.job("k", [named, 1], source=SOURCE)
            assert connection.get(x)[0] == before * 2 + int(sign + "1")
            assert connection.call("get", name="x")["value"].tolist() == [start * 2 + 1]


def test_more_different_requests_than_are_remembered(setup):
    connection, x, fields = setup
    for by in [*range(300), 0, 299]:
        connection.call("array_write", id=x.id, data=bytes(12))
        connection.job("k", **fields | {"args": [x, by]})
        assert connection.get(x).tolist() == [by] * 3


@pytest.mark.parametrize("builtin", ["sum", "cumsum"])
def test_repeats_in_flight_together_have_temporaries_of_their_own(client, builtin):
    values = np.random.default_rng(1).integers(-9, 9, (3, 300_000), np.int32)
    expected = [np.asarray(getattr(np, builtin)(row)) for row in values]
    arrays = [client.put("resident", row) for row in values]
    outs = [client.put("resident", np.zeros_like(each)) for each in expected]
    for sign in (1, -1, 1):
        for array in arrays:
            client.job("mul", {"a": array, "b": sign, "out": array})
        expected = [sign * each for each in expected]
        calls = [
            client.submit(builtin, {"a": array, "out": out})
            for array, out in [*zip(arrays, outs, strict=True)] * 4
        ]
        for call in calls:
            client.receive(call)
        for out, each in zip(outs, expected, strict=True):
            assert np.array_equal(client.get(out), each)
