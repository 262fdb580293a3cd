"""Ids that are stale or another's, and offsets and shapes that overflow."""

import mmap
import os

import numpy as np
import pytest
from support.checks import assert_same, refused
from support.gates import Gate
from support.wire import zeros

VALUES = np.int32([1, 2, 3, 4])


def assert_unusable(client, number):
    array = {"kind": "array", "id": number}
    data = {"kind": "data", "id": number, "dtype": "int32", "shape": [4]}
    step = {"builtin": "add", "args": ["x", 1, "x"]}
    for method, fields in [
        ("run", {"kernel": "add", "args": [1, VALUES, array]}),
        ("run", {"kernel": "sum", "args": [data]}),
        ("submit", {"kernel": "sum", "args": [array]}),
        ("batch", {"arrays": {"x": array}, "steps": [step]}),
        ("put", {"name": "taken", "value": array}),
        ("get", {"id": number}),
        ("array_read", {"id": number}),
        ("array_write", {"id": number, "data": bytes(4)}),
        ("array_map", {"id": number}),
        ("array_unmap", {"id": number}),
        ("array_free", {"id": number}),
    ]:
        with refused("bad_argument"):
            client.call(method, **fields)


@pytest.mark.parametrize("kind", ["shared", "resident"])
def test_a_freed_id_never_means_the_array_that_got_its_memory(cpu, kind):
    freed = cpu.put(kind, VALUES)
    cpu.call("array_free", id=freed.id)
    heir = cpu.put(kind, VALUES)
    assert_unusable(cpu, freed.id)
    assert_same(cpu.get(heir), VALUES)


@pytest.mark.parametrize("kind", ["shared", "resident"])
def test_another_clients_id_means_nothing(shared_daemon, cpu, kind):
    array = cpu.put(kind, VALUES)
    with shared_daemon.connect() as other:
        assert_unusable(other, array.id)
    assert_same(cpu.get(array), VALUES)


def test_a_mapping_ends_once_and_so_does_a_library(cpu):
    array = cpu.put("resident", VALUES)
    cpu.map(array, writable=True)[0] = 9
    cpu.call("array_unmap", id=array.id)
    with refused("bad_argument", "not mapped"):
        cpu.call("array_unmap", id=array.id)
    assert_same(cpu.get(array), np.int32([9, 2, 3, 4]))
    library = cpu.call("load", source="kernel void k() {}")["library"]
    cpu.call("unload", library=library)
    with refused("bad_argument", "no library"):
        cpu.call("unload", library=library)


@pytest.mark.parametrize(
    ("offset", "size"), [(13, 4), (17, 0), (2**64 - 1, 4), (2**64 - 4, 4), (2**63, 4), (2**32, 4)]
)
def test_bytes_outside_an_array(cpu, offset, size):
    array = cpu.put("resident", VALUES)
    with refused("bad_argument", "not inside"):
        cpu.call("array_write", id=array.id, offset=offset, data=bytes(size))
    for length in (size, 2**64 - 1):
        with refused("bad_argument", "not inside"):
            cpu.call("array_read", id=array.id, offset=offset, size=length)
    assert_same(cpu.get(array), VALUES)


@pytest.mark.parametrize(
    "bounds",
    [
        (0, 5),
        (-5, 4),
        (3, 2),
        (0, 2**62),
        (2**62, 2**62 + 1),
        (0, 2**64 - 1),
        (-(2**63), 4),
        (0.5, 2),
    ],
)
def test_slices_outside_an_array(cpu, bounds):
    array = cpu.put("resident", VALUES)
    part = {"id": array.id, "from": bounds[0], "to": bounds[1]}
    with refused("bad_argument", "slice"):
        cpu.run("sum", [{"kind": "array"} | part])
    with refused("bad_argument", "slice"):
        cpu.call("get", **part)


@pytest.mark.parametrize(
    "shape", [(2**32, 2**32), (2**62,), (2**64 - 1,), (16,) * 16, (2**61 + 1, 2)]
)
def test_shapes_whose_size_wraps_around(cpu, shape):
    carrier = cpu.put("shared", VALUES)
    typed = {"dtype": "int32", "shape": list(shape)}
    for value in (zeros(*shape), typed | {"data": b""}, typed | {"kind": "data", "id": carrier.id}):
        with refused("bad_argument"):
            cpu.run("sum", [value])
    with refused("bad_argument", "too large"):
        cpu.call("array_new", kind="resident", **typed)


def test_data_larger_than_the_array_that_carries_it(cpu):
    carrier = cpu.put("shared", VALUES)
    with refused("bad_argument"):
        cpu.run("sum", [{"kind": "data", "id": carrier.id, "dtype": "int32", "shape": [5]}])


def test_an_array_that_is_freed_in_mid_job_is_not_handed_out_before_the_job_ends(daemon):
    with daemon.connect() as client:
        out = client.put("shared", np.int32([10]))
        gate = Gate(client, out=out)
        client.call("array_free", id=out.id)
        later = [client.new_array("shared", np.int32, (1,)) for _ in range(8)]
        gate.open(5)
        client.receive(gate.request)
        assert out.values[0] == 15
        assert [array.values[0] for array in later] == [0] * 8


def test_rubbish_in_all_the_memory_that_a_client_maps_harms_only_its_own_values(daemon):
    """The daemon keeps no offset, size or list where a client can write."""
    with daemon.connect() as client, daemon.connect() as other:
        guard = other.put("shared", VALUES)
        inputs = client.put("shared", VALUES)
        slab = np.frombuffer(inputs.values.base.base, np.uint8)
        client.run("add", [inputs, 1])
        gate = Gate(other)
        queued = client.submit("add", [inputs, VALUES])
        client.call("status")
        assert slab.size > 1000 * VALUES.nbytes
        slab[:] = 0xFF
        gate.finish()
        assert_same(client.receive(queued)["outputs"]["out"], VALUES - 1)
        assert_same(guard.values, VALUES)


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="seals are Linux's")
def test_memory_cannot_be_taken_from_under_a_running_job(daemon):
    with daemon.connect() as client:
        gate = Gate(client, out=client.put("shared", np.int32([10])))
        client.call("array_new", kind="shared", dtype="uint8", shape=[1])
        with open(client.descriptors.pop(), "r+b") as slab:
            for size in (0, 2**30):
                with pytest.raises(PermissionError):
                    slab.truncate(size)
            # Dropping the pages is allowed, and they come back as zeros.
            with mmap.mmap(slab.fileno(), 0) as memory:
                memory.madvise(mmap.MADV_REMOVE)
        gate.finish()
    assert daemon.device_status("cpu")["worker_deaths"] == 0
