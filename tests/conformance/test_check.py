"""Runs in which every access to a buffer is checked."""

import numpy as np
import pytest
from support.checks import PRELUDE, assert_same, random, refused, source
from support.wire import zeros

KERNELS = (
    PRELUDE
    + """
kernel void twice(device const float *a, device float *result, uint i [[thread_position_in_grid]])
{ result[i] = 2 * a[i]; }
kernel void poke(device const int *a, device int *b, device int *c, constant long &at)
{ *b = 7; c[0] = a[0]; b[at] = 1; }
kernel void peek(constant uchar *bytes, device uint *out, constant uint &at)
{ *out = *(constant uint *)(bytes + at); }
kernel void tile(device float *out, uint2 p [[thread_position_in_grid]]) { out[p.y * 5 + p.x] = 1; }
kernel void count(device atomic_uint *bins, uint i [[thread_position_in_grid]])
{ atomic_fetch_add_explicit(&bins[i / 10], 1, memory_order_relaxed); }
struct Large { float values[4000]; };
kernel void shift(device Large *all, uint i [[thread_position_in_grid]]) { all[i] = all[i + 1]; }
constant int primes[] = {2, 3, 5, 7};
kernel void reverse(device int *x, uint i [[thread_position_in_grid]],
                    uint local [[thread_position_in_threadgroup]])
{
    threadgroup int shared[64];
    int own[4];
    for (int k = 0; k < 4; k++) { own[k] = primes[(k + local) % 4]; }
    shared[local] = simd_sum(own[local % 4]) + int(i);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    x[i] = shared[63 - local];
}"""
)


def check(client, kernel, args, **fields):
    return client.run(kernel, args, source=KERNELS, check=True, **fields)


def overruns(*parts):
    return refused("kernel_fault", "out of bounds", *parts)


def test_three_threads_that_write_one_float_are_told_so(client):
    with overruns("'twice'", "thread 1 writes 4 bytes at offset 4 of 'result' (element 1)"):
        check(client, "twice", [[1, 2, 3], zeros(1)])
    result = client.job("twice", [[1, 2, 3]], source=KERNELS, check=True)
    assert (result["checked"], result["outputs"]["result"].tolist()) == (True, [2, 4, 6])


@pytest.mark.parametrize("at", [4, -1, 64, 2**20, 2**31, -(2**33), 2**40, 2**60])
@pytest.mark.parametrize("kind", ["resident", "shared"])
def test_the_parameter_is_named_however_far_off_the_access_is(client, kind, at):
    arrays = [client.put(kind, np.int32([1, 2, 3, 4])) for _ in range(3)]
    with overruns(f"offset {4 * at} of 'b' (element {at}), which has 16 bytes (4 elements)"):
        check(client, "poke", [*arrays, at], threads=1)
    assert_same(client.get(arrays[1]), np.int32([1, 2, 3, 4]))
    check(client, "poke", [*arrays, 3], threads=1)
    assert_same(client.get(arrays[1]), np.int32([7, 2, 3, 1]))


def test_an_access_that_is_only_partly_inside(client):
    assert check(client, "peek", [np.uint8([1] * 8), zeros(1), 4], threads=1)["out"] == 0x01010101
    with overruns("reads 4 bytes at offset 4 of 'bytes'", "has 7 bytes"):
        check(client, "peek", [np.uint8([1] * 7), zeros(1), 4], threads=1)
    with overruns("'bytes'", "has 0 bytes"):
        check(client, "peek", [np.uint8([]), zeros(1), 0], threads=1)


def test_grids_atomics_and_large_structs(client):
    with overruns("thread 2,2 writes", "element 12"):
        check(client, "tile", [zeros(12)], threads=[5, 3])
    with overruns("thread 30 ", "'bins' (element 3)"):
        check(client, "count", [zeros(3)], threads=31)
    with overruns("thread 2 reads", "'all' (element 3)"):
        check(client, "shift", [bytes(3 * 16000)])


def test_a_kernels_own_memory_is_its_to_use(client):
    fields = {"threads": 128, "group_size": 64}
    total = 16 * (2 + 5)
    expected = np.arange(128, dtype=np.int32).reshape(2, 64)[:, ::-1].ravel() + total
    assert_same(check(client, "reverse", [zeros(128)], **fields)["x"], expected)
    with overruns("thread 100 writes", "'x' (element 100)"):
        check(client, "reverse", [zeros(100)], **fields)


def test_a_slice_is_its_own_buffer_and_one_array_stays_one(client):
    array = client.put("resident", np.arange(8, dtype=np.float32))
    low, high = ({"kind": "array", "id": array.id, "from": n, "to": n + 4} for n in (0, 4))
    with overruns("offset 16 of 'a'"):
        check(client, "twice", [low, high], threads=5)
    check(client, "twice", [array, array])
    check(client, "twice", [low, high])
    assert_same(client.get(array), np.float32([0, 2, 4, 6, 0, 4, 8, 12]))


def test_built_ins_pass(client):
    values = random((300, 1001), np.int16)
    assert client.run("sum", [values], check=True)["out"] == values.sum(dtype=np.int64)
    assert_same(client.run("add", [values, values[0]], check=True)["out"], values + values[0])


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_no_built_in_has_a_finding(client, dtype):
    values = (random((70, 300)) * 20).astype(dtype)
    calls = [(name, [values]) for name in ("mean", "argmax", "cumsum", "transpose", "histogram")]
    calls += [("softmax", [values.astype(np.float32)]), ("matmul", [values, values.T.copy()])]
    calls += [("sort", [values[:2]]), ("argsort", [values[:2]]), ("normal", [5000, 1])]
    calls += [("compress", [values > 0, values]), ("take", [values, np.int32([5, -1, 5])])]
    for name, args in calls:
        result = client.job(name, args, check=True)
        assert not result.get("warnings"), name
        expected = client.run(name, args)["out"]
        np.testing.assert_allclose(result["outputs"]["out"], expected, rtol=1e-4, atol=0.1)


def test_a_list_that_fails_half_way_says_when_and_leaves_its_mark(client):
    log = client.put("resident", np.zeros(5, np.float32))
    steps = [{"kernel": "note", "args": [log, 1, "$step", 1], "threads": 1}]
    with overruns("'log' (element 5)", "in round 5"):
        client.call("batch", source=source("lists"), steps=steps, repeat=9, check=True)
    with refused("interrupted", "half written"):
        client.get(log)


def test_the_first_thread_to_err_is_named_in_a_large_grid(client):
    first = 2**19 + 200
    with overruns(f"thread {first} writes", "'result'"):
        check(client, "twice", [zeros(2**20), zeros(first)], threads=2**20)
