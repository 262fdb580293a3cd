"""The wire, with well-formed and malformed messages. The daemon always goes on."""

import os
import random as python_random
import socket
import threading
from pathlib import Path

import msgpack
import numpy as np
import pytest
from support.checks import assert_same, random, refused
from support.daemons import wait_until


def test_the_ten_line_client(shared_daemon):
    array = {"dtype": "float32", "shape": [2], "data": np.float32([1, 2.5]).tobytes()}
    with socket.socket(socket.AF_UNIX) as plain:
        plain.connect(str(shared_daemon.socket))
        plain.sendall(msgpack.packb([0, 7, "run", [{"kernel": "add", "args": [array, array]}]]))
        plain.shutdown(socket.SHUT_WR)
        kind, number, error, result = msgpack.unpackb(plain.makefile("rb").read())
    assert (kind, number, error, result["device"]) == (1, 7, None, "cpu")
    assert result["outputs"] == {"out": array | {"data": np.float32([2, 5]).tobytes()}}


def test_a_message_may_arrive_a_byte_at_a_time(cpu):
    for byte in cpu.pack("run", kernel="add", args=[np.int16([1, 300]), [2, 70000]]):
        cpu.socket.sendall(bytes([byte]))
    assert cpu.receive(cpu.last_id)["outputs"]["out"].tolist() == [3, 70300]


def test_thousands_of_pipelined_requests(cpu):
    batch = b"".join(cpu.pack("run", kernel="add", args=[index, 1]) for index in range(5000))
    sender = threading.Thread(target=cpu.socket.sendall, args=[batch])
    sender.start()
    results = [cpu.receive(number) for number in range(1, 5001)]
    sender.join()
    assert [int(result["outputs"]["out"]) for result in results] == list(range(1, 5001))
    assert len({result["job"] for result in results}) == 5000


def test_a_large_request_is_not_overtaken(cpu):
    values = random(3_000_000)
    array = cpu.new_array("resident", np.float32, values.shape)
    batch = cpu.pack("array_write", id=array.id, data=values.tobytes())
    cpu.socket.sendall(batch + cpu.pack("array_read", id=array.id, size=40))
    assert cpu.receive(cpu.last_id)["data"] == values[:10].tobytes()


def test_replies_come_as_jobs_finish(cpu):
    cpu.run("add", [1, 1])
    cpu.submit("slow_to_build", source="kernel void slow_to_build() {}")
    quick = cpu.submit("add", [1, 1])
    assert cpu.next_message()[1] == quick


def test_many_clients_at_once(shared_daemon, device):
    failures = []

    def work(seed):
        with shared_daemon.connect(device) as client:
            for turn in range(30):
                a, b = random((2, 1 + (seed * 997 + turn * 4001) % 90_000), seed=seed)
                if not np.array_equal(client.run("add", [a, b])["out"], a + b):
                    failures.append((seed, turn))
        finished.append(seed)

    finished = []
    threads = [threading.Thread(target=work, args=[seed]) for seed in range(16)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (failures, len(finished)) == ([], 16)


@pytest.mark.parametrize(
    ("method", "fields", "code", "part"),
    [
        ("rnu", {}, "unknown_method", "run, batch"),
        ("run", {"kernel": "add", "thread": 1}, "bad_request", "unknown field 'thread'"),
        ("status", {"verbose": True}, "bad_request", "unknown field 'verbose'"),
        ("run", {}, "bad_request", "'kernel' is missing"),
        ("run", {"kernel": 7}, "bad_request", "'kernel' must be text"),
        ("run", {"kernel": "add\0x"}, "bad_request", "NUL"),
        ("run", {"kernel": "add", "args": ["one", 2]}, "bad_argument", "argument 1"),
        ("run", {"kernel": "add", "device": "tpu"}, "no_device", "cpu"),
        ("run", {"kernel": "add", "device": "cpu:1"}, "no_device", "cpu:1"),
        ("run", {"kernel": "add", "priority": "urgent"}, "bad_argument", "urgent"),
        ("run", {"kernel": "add", "timeout": 0}, "bad_argument", "timeout"),
        ("run", {"kernel": "add", "threads": 4}, "bad_argument", "own grid"),
        ("run", {"kernel": "k", "library": "99999999"}, "bad_argument", "no library"),
        ("run", {"kernel": "k", "source": "", "defines": ["A=1\nint x;"]}, "bad_argument", "'A'"),
        ("run", {"kernel": "k", "source": "", "defines": ["A=/*"]}, "bad_argument", "'A'"),
        ("run", {"kernel": "k", "source": "", "math": "exact"}, "bad_argument", "exact"),
        ("load", {"source": " " * (2**24 + 1)}, "limit_exceeded", "16 MiB"),
        (
            "array_new",
            {"kind": "shared", "dtype": "int8", "shape": [2**50]},
            "limit_exceeded",
            "max_memory",
        ),
        (
            "array_new",
            {"kind": "shared", "dtype": "float64", "shape": [1]},
            "bad_argument",
            "float32",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_requests(cpu, method, fields, code, part):
    with refused(code, part):
        cpu.call(method, **fields)
    assert cpu.run("add", [1, 2])["out"] == 3


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"data": b"123"}, "takes 8 bytes, but the data has 3"),
        ({"dtype": "complex64"}, "complex64"),
        ({"shape": [-2]}, "negative"),
        ({"shape": [2**62, 2**62, 0]}, "too large"),
        ({"shape": [1] * 17}, "17 axes"),
    ],
)
def test_bad_arrays(cpu, change, part):
    with refused("bad_argument", part):
        cpu.run("sum", [{"dtype": "float32", "shape": [2], "data": bytes(8)} | change])


@pytest.mark.parametrize(
    "message",
    [5, [], [0, 1, "status"], [2, "status", []], [0, -1, "status", []], [0, 1, "status", [1]]],
)
def test_what_is_not_a_request_is_answered_and_the_connection_stays(cpu, message):
    cpu.socket.sendall(msgpack.packb(message))
    assert cpu.next_message()[2]["code"] == "bad_request"
    assert cpu.call("version")["protocol"] == 1


@pytest.mark.parametrize(
    ("data", "code", "part"),
    [
        (b"\xdd\x10\x00\x00\x00", "limit_exceeded", "268435456 values"),
        (b"\xdf\xff\xff\xff\xff", "limit_exceeded", "values"),
        (b"\xc6\xff\xff\xff\xff", "limit_exceeded", "max_message_size"),
        (b"\x91" * 33 + b"\x01", "limit_exceeded", "32 levels"),
        (b"\x94\x00\xc1", "bad_request", "not MessagePack"),
        (b"\x94\x00\x01\xa6sta", "bad_request", "middle of a message"),
    ],
)
def test_what_cannot_be_framed_is_answered_and_the_connection_ends(
    cpu, shared_daemon, data, code, part
):
    cpu.socket.sendall(data)
    if "middle" in part:
        cpu.socket.shutdown(socket.SHUT_WR)
    _, number, error, _ = cpu.next_message()
    assert (number, error["code"]) == (None, code)
    assert part in error["message"]
    assert cpu.next_message() is None
    assert shared_daemon.answers()


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs /proc")
def test_an_announced_length_reserves_nothing(daemon):
    def peak_kib():
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        return int(status.split("VmPeak:")[1].split()[0])

    before = peak_kib()
    with daemon.connect() as lists, daemon.connect() as data:
        lists.socket.sendall(b"\xdd\x03\x00\x00\x00")
        data.socket.sendall(b"\xc6\x70\x00\x00\x00")
        wait_until(lambda: daemon.status()["connections"] == 3)
        assert peak_kib() - before < 200_000


def test_descriptors_from_a_client_are_refused_and_closed(cpu):
    read_end, write_end = os.pipe()
    socket.send_fds(cpu.socket, [cpu.pack("status")], [write_end])
    os.close(write_end)
    assert "descriptors" in cpu.next_message()[2]["message"]
    assert os.read(read_end, 1) == b""
    os.close(read_end)


def test_damaged_requests_never_end_the_daemon(daemon):
    generator = python_random.Random(1)
    text = "struct S { float3 v; int n[2]; }; kernel void k(constant S &s, device half2 *out) {}"
    with daemon.connect() as client:
        arguments = [{"v": [1, 2, 3], "n": np.int8([4, 5])}, random((3, 2))]
        library = client.call("load", source=text)["library"]
        requests = [
            {"kernel": "k", "library": library, "args": arguments, "threads": [3, 1]},
            {"kernel": "sum", "args": {"a": [[1, 2], [3, 4.5]], "axis": 1}, "timeout": 9},
        ]
        answered = 0
        for turn in range(3000):
            message = bytearray(client.pack("run", **requests[turn % 2]))
            message[generator.randrange(10, len(message))] = generator.randrange(256)
            try:
                msgpack.unpackb(message, strict_map_key=False, raw=True)
            except (ValueError, TypeError):
                continue
            client.socket.sendall(message)
            answered += client.next_message() is not None
        assert answered > 1000
        assert client.run("add", [1, 2])["out"] == 3


def test_a_client_that_stalls_or_never_reads_holds_up_nobody(daemon):
    with daemon.connect() as stalled, daemon.connect() as deaf, daemon.connect() as other:
        stalled.socket.sendall(stalled.pack("status")[:3])
        deaf.socket.settimeout(1)
        request = deaf.pack("run", kernel="add", args=[np.ones(250_000, np.float32), 1.0])
        with pytest.raises(TimeoutError):
            deaf.socket.sendall(request * 400)
        assert other.run("add", [1, 2])["out"] == 3
    wait_until(lambda: daemon.status()["connections"] == 1)


def test_arrays_and_libraries_belong_to_their_connection(shared_daemon, cpu):
    array = cpu.put("resident", np.int32([4]))
    library = cpu.call("load", source="kernel void k(device int *x) { *x = 9; }")["library"]
    with shared_daemon.connect() as other:
        with refused("bad_argument", "no array"):
            other.call("array_free", id=array.id)
        with refused("bad_argument", "no library"):
            other.run("k", library=library)
    number = cpu.submit("k", [array], library=library)
    cpu.call("unload", library=library)
    cpu.receive(number)
    assert_same(cpu.get(array), np.int32([9]))


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="seals are Linux's")
def test_shared_memory_cannot_be_shrunk(cpu):
    cpu.call("array_new", kind="shared", dtype="uint8", shape=[100])
    with pytest.raises(PermissionError):
        os.ftruncate(cpu.descriptors[0], 0)
    os.close(cpu.descriptors[0])
