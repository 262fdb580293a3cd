"""The limits of metald.conf: the refusal names the key, and later work succeeds."""

from contextlib import ExitStack

import msgpack
import numpy as np
import pytest
from support.checks import assert_same, refused
from support.daemons import wait_until
from support.gates import Gate
from support.wire import zeros

MIB = 2**20


@pytest.fixture
def limited(new_daemon):
    return lambda *lines: new_daemon("\n".join(["device = cpu", *lines])).start()


def assert_closed_for(client, key):
    _, number, error, _ = client.next_message()
    assert (number, error["code"]) == (None, "limit_exceeded")
    assert key in error["message"]
    assert client.next_message() is None


def test_max_nesting(limited):
    daemon = limited("max_nesting = 8")
    # The request, its parameters, its fields and its arguments are four levels.
    with daemon.connect() as client:
        client.submit("sum", [[[[[[1, 2]]]]]])
        assert_closed_for(client, "max_nesting")
    with daemon.connect() as client:
        assert client.run("sum", [[[[[1, 2]]]]])["out"] == 3


def test_max_message_size(limited):
    daemon = limited("max_message_size = 64 KiB")
    with daemon.connect() as client:
        client.socket.sendall(msgpack.packb([0, 1, "run", [bytes(65_536)]])[:100])
        assert_closed_for(client, "max_message_size")
    with daemon.connect() as client:
        with refused("limit_exceeded", "max_message_size"):
            client.run("add", [zeros(20_000), 1])
        assert client.run("sum", [np.ones(65_000, np.uint8)])["out"] == 65_000


TAKERS = {
    "shared": lambda client, size: client.new_array("shared", np.uint8, (size,)),
    "resident": lambda client, size: client.new_array("resident", np.uint8, (size,)),
    "inline": lambda client, size: client.run("sum", [np.ones(size, np.uint8)]),
    "zeros": lambda client, size: client.run("sum", [zeros(size) | {"dtype": "uint8"}]),
}


def test_max_client_memory_stops_only_that_client(limited):
    daemon = limited("max_client_memory = 16 MiB")
    with daemon.connect() as greedy, daemon.connect() as other:
        for take in TAKERS.values():
            held = greedy.new_array("shared", np.uint8, (12 * MIB,))
            with refused("limit_exceeded", "max_client_memory", "16 MiB"):
                take(greedy, 6 * MIB)
            other.call("array_free", id=other.new_array("shared", np.uint8, (12 * MIB,)).id)
            greedy.call("array_free", id=held.id)
            if hasattr(taken := take(greedy, 6 * MIB), "id"):
                greedy.call("array_free", id=taken.id)


def test_named_arrays_count_as_one_client(limited):
    with limited("max_client_memory = 16 MiB").connect() as client:
        client.call("put", name="first", value=zeros(12 * MIB), dtype="uint8")
        client.call("put", name="second", value=[7])
        with refused("limit_exceeded", "max_client_memory"):
            client.call("put", name="second", value=zeros(6 * MIB), dtype="uint8")
        assert_same(client.call("get", name="second")["value"], np.int32([7]))
        client.call("rm", name="first")
        assert client.call("put", name="second", value=zeros(6 * MIB), dtype="uint8")["size"]


def test_max_memory(limited):
    daemon = limited("max_memory = 16 MiB")
    for take in TAKERS.values():
        with daemon.connect() as client:
            with daemon.connect() as holder:
                holder.new_array("resident", np.uint8, (12 * MIB,))
                with refused("limit_exceeded", "max_memory", "16 MiB"):
                    take(client, 6 * MIB)
            wait_until(lambda: client.call("status")["connections"] == 1)
            take(client, 6 * MIB)
        wait_until(lambda: daemon.status()["connections"] == 1)


def test_max_device_memory(limited, device):
    if not device.startswith("cuda"):
        pytest.skip("its arrays are host memory")
    with limited("max_device_memory = 64 MiB").connect(device) as client:
        held = client.new_array("resident", np.uint8, (40 * MIB,))
        with refused("limit_exceeded", "max_device_memory", "64 MiB"):
            client.new_array("resident", np.uint8, (40 * MIB,))
        client.call("array_free", id=held.id)
        assert client.run("sum", [client.new_array("resident", np.uint8, (40 * MIB,))])["out"] == 0


def test_a_large_arrays_memory_serves_the_next_and_is_then_given_back(limited):
    daemon = limited("max_memory = 4 GiB")
    with daemon.connect() as client:
        first = client.new_array("resident", np.uint8, (300 * MIB,))
        client.run("add", [first, 1, first])
        client.call("array_free", id=first.id)
        second = client.new_array("resident", np.uint8, (290 * MIB,))
        assert client.run("max", [second])["out"] == 0
        assert 300 * MIB <= daemon.device_status("cpu")["memory_in_use"] < 310 * MIB
        client.call("array_free", id=second.id)
        wait_until(lambda: daemon.device_status("cpu")["memory_in_use"] < 10 * MIB)


def test_max_queue_depth(limited):
    daemon = limited("max_queue_depth = 5")
    addition = {"kernel": "add", "args": [1, 2]}
    listed = {"arrays": {"x": None}, "steps": [{"builtin": "add", "args": [1, 2, "x"]}]}
    with daemon.connect() as client, daemon.connect() as late:
        gate = Gate(client)
        queued = [client.submit("add", [index, 1]) for index in range(4)]
        assert client.call("status")["jobs_unfinished"] == 5
        for method, fields in (("run", addition), ("submit", addition), ("batch", listed)):
            with refused("limit_exceeded", "max_queue_depth"):
                late.call(method, **fields)
        gate.finish()
        assert [client.receive(number)["outputs"]["out"] for number in queued] == [1, 2, 3, 4]
        assert late.call("batch", outputs=["x"], **listed)["outputs"]["x"] == 3


def test_status_and_stop_work_however_many_clients_have_come(limited):
    daemon = limited("max_connections = 1")
    with ExitStack() as stack:
        quiet = [stack.enter_context(daemon.connect()) for _ in range(20)]
        assert daemon.json("status")["pid"] == daemon.process.pid
        assert_closed_for(quiet[5], "max_connections")
        daemon.metalctl("stop")
        assert daemon.process.wait(60) == 0


def test_max_connections(limited):
    daemon = limited("max_connections = 2")
    with daemon.connect() as first:
        wait_until(lambda: first.call("status")["connections"] == 1)
        with daemon.connect() as second:
            second.call("version")
            with daemon.connect() as third:
                with refused("limit_exceeded", "max_connections"):
                    third.run("add", [1, 2])
                assert "max_connections" in daemon.metalctl("run", "add", 1, 2, status=2).stderr
                second.socket.close()
                wait_until(lambda: first.call("status")["connections"] == 2)
                assert third.run("add", [1, 2])["out"] == 3
        wait_until(lambda: first.call("status")["connections"] == 1)
        assert daemon.json("run", "add", 1, 2)["outputs"] == {"out": 3}
        wait_until(lambda: first.call("status")["connections"] == 1)
