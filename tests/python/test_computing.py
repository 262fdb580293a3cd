"""Resident arrays that compute, against NumPy."""

import gc
import inspect
import operator

import metald
import numpy as np
import pytest
from metald import xp
from support.checks import PRELUDE, assert_same, random

SOURCE = (
    PRELUDE
    + """
#define INDEX uint i [[thread_position_in_grid]]
kernel void twice(device float *values, INDEX) { values[i] *= 2; }
kernel void split(device const float *in, device float *low, device float *high, INDEX) {
    low[i] = in[i] - 1;
    high[i] = in[i] + 1;
}
kernel void overrun(device const float *in, device float *out, INDEX) { out[i] = in[i + 9]; }
"""
)


def same(array, expected):
    assert type(array) is metald.Array
    assert array.shape == np.shape(expected)
    assert_same(array.read(), expected)


def kernels_run(client, action):
    client.run("add", 1, 1)
    last = client.history(1)[0]["job"]
    action()
    return [row["kernel"] for row in reversed(client.history(100)) if row["job"] > last]


def test_a_chain_of_operators_is_one_job(client):
    a, b = np.round(random((2, 3, 50)) * 9)
    x, y = client.upload(a), client.upload(b[0])
    chain = lambda x, y: (-abs(x * y + 1) / 4 - 2**x.ndim > y) | (x**2 % 5 == 1)  # noqa: E731
    assert kernels_run(client, lambda: same(chain(x, y), chain(a, b[0]))) == ["map"]


def test_every_operator_both_ways_and_in_place(cpu):
    names = [
        "add",
        "sub",
        "mul",
        "floordiv",
        "mod",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "pow",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
    ]
    values = np.int16([1, 2, 3])
    array = cpu.upload(values)
    for apply in map(vars(operator).get, names):
        same(
            xp.concat([apply(array, 2), apply(7, array)]),
            np.concatenate([apply(values, 2), apply(7, values)]),
        )
    same(values[:, None] - array, values[:, None] - values)
    alias = array
    array <<= 2
    array -= values
    same(alias, values * 3)
    assert (array == None) is False  # noqa: E711


def test_an_expression_sees_its_operands_as_they_were(cpu):
    library = cpu.load(SOURCE)
    host = np.float32([1, 2])
    changes = [
        lambda a: a.write(0),
        lambda a: library.twice(a[1:]),
        lambda a: operator.iadd(a, 5),
        lambda a: operator.setitem(a.reshape(2, 1), 0, 9),
        lambda a: cpu.run("add", 0, host * 7, out=a),
        lambda a: np.from_dlpack(a).__array__(),
        metald.Array.free,
    ]
    for change in changes:
        array = cpu.upload(host)
        later = array * 2 + 1
        change(array)
        same(later, host * 2 + 1)
    named, shared = cpu.put("operand", host), cpu.shared(2)
    results = [named * 2, cpu.upload(host) * 2 + shared]
    cpu.put("operand", host * 0)
    shared[:] = 9
    for result in results:
        same(result, host * 2)
    cpu.remove("operand")


def test_a_long_loop_keeps_neither_its_arrays_nor_one_huge_expression(new_daemon):
    daemon = new_daemon("device = cpu\nmax_client_memory = 256M").start()
    with metald.connect(socket=daemon.socket) as client:
        total = client.resident(500_000, np.int32)
        for step in range(1000):
            total = total + step
        assert int(total[-1]) == sum(range(1000))
        assert client.status()["devices"][0]["compiles"] < 6


def test_products_reductions_and_shapes(client):
    a, b = np.round(random((2, 4, 6, 6)) * 3)
    x, y = client.upload(a), client.upload(b)
    same(
        (x.mT @ y[0]).sum((0, -1), keepdims=True),
        (a.swapaxes(-1, -2) @ b[0]).sum((0, -1), keepdims=True),
    )
    same(a[0, 0] @ x.reshape(-1, 6).T, a[0, 0] @ a.reshape(-1, 6).T)
    same(x.astype(np.int8).argmin(1), a.astype(np.int8).argmin(1))
    assert float(x.std()) == pytest.approx(a.std())
    assert ((x == x).all() and not (x > x).any()) is True


KEYS = [
    2, -1, (1, 2), (1, 2, 3), slice(1, 3), (0, slice(1, None)), (slice(2, 3), slice(1, 4)), ...,
    (None, 1), (..., 2), slice(None, None, -2), (slice(None), 1), slice(3, 1), (),
    (slice(1, 3), None, slice(None, None, 2), -1), [3, 0, -1], [], (slice(None), [[0], [4]]),
    (slice(1, 2), [1, 1], slice(2)), [True, False, True, True], (slice(None), np.arange(5) > 2),
]  # fmt: skip


@pytest.mark.parametrize("name", [None, "indexed"])
def test_indexing(cpu, name):
    values = np.arange(120, dtype=np.int32).reshape(4, 5, 6)
    array = cpu.put(name, values) if name else cpu.upload(values)
    for key in KEYS:
        same(array[key], values[key])
    same(array[1:][1][2:].reshape(-1)[5:][::5], values[1:][1][2:].reshape(-1)[5:][::5])
    same(array[array % 7 == 0], values[values % 7 == 0])
    same(array[array[:, 0, 0] // 40], values[values[:, 0, 0] // 40])
    for key in [4, (0, 0, 0, 0), (..., ...), ([0], [0]), (0, [0]), [True], 0.5, True]:
        with pytest.raises(IndexError):
            array[key]
    if name:
        cpu.remove(name)


def test_assignment(cpu):
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    array = cpu.upload(values)
    for each in (values, array):
        each[0] = 7
        each[1, 1:3] += 10
        each[1:] = each[:-1] * 2
        each[each > 30] = -1
        each[:1] = each[2, 0]
        each.reshape(-1)[5] = 0
    same(array, values)
    with pytest.raises(IndexError, match="not next to each other"):
        array[:, 0] = 1


def test_one_number_takes_a_format(cpu):
    assert f"{cpu.upload([1.0, 2.0]).mean():.2f}" == "1.50"


def test_numpys_functions_stay_on_the_device_or_refuse(cpu):
    values = np.abs(random((3, 4)))
    array = cpu.upload(values)
    for apply in [
        lambda a: np.exp(a) + np.maximum(a, 0.5),
        lambda a: np.where(np.logical_and(a > 1, a < 2), a, 0),
        lambda a: np.sum(a, axis=0),
        lambda a: np.concatenate([a, values], axis=1),
        lambda a: np.take(np.sort(a, None), np.argsort(a[0])),
        lambda a: np.clip(np.transpose(a), None, 1),
    ]:
        assert type(apply(array)) is metald.Array
        np.testing.assert_allclose(apply(array).read(), apply(values), rtol=1e-6)
    same(array.__array_namespace__().permute_dims(array, (1, 0)), values.T)
    for apply in [np.fft.fft, np.cbrt, np.add.reduce, lambda a: np.exp(a, out=values)]:
        with pytest.raises(TypeError, match=r"read\(\)"):
            apply(array)
    assert_same(np.asarray(array), values)


def test_calls_return_before_their_jobs_end(cpu, shared_daemon):
    named = cpu.put("held", [1.0, 2.0])
    array = cpu.upload([1.0, 2.0])
    twice = cpu.load(SOURCE).twice
    with metald.connect(socket=shared_daemon.socket).array("held").locked() as values:
        blocked = cpu.submit("add", named, 0, out=array)
        result = twice([1.0, 1.0], resident=True) * (array @ array + array[::-1]).sum(keepdims=True)
        result[0] += 1
        assert not blocked.done()
        values[:] = [3, 4]
    same(result, np.float32([115, 114]))
    cpu.remove("held")


def test_an_error_surfaces_at_the_next_read_and_names_its_call(cpu):
    array = cpu.upload([1.0, 2.0])
    wrong = array.take([5])
    line = f"{__file__}:{inspect.currentframe().f_lineno - 1}"
    later = (wrong + 1).sum()
    for use in [
        later.read,
        later.read,
        lambda: cpu.run("sum", later),
        lambda: cpu.put("no", wrong),
    ]:
        with pytest.raises(metald.BadArgumentError, match=f"^take at {line}: .*out of range"):
            use()
    with pytest.raises(metald.BadArgumentError, match=r"x0 & x1.* at .*test_computing"):
        (array & 1).read()
    with pytest.raises(metald.KernelFaultError, match=r"^overrun at"):
        cpu.load(SOURCE).overrun(array, resident=True).read()
    with pytest.raises(metald.BadArgumentError, match="do not broadcast"):
        array + [1, 2, 3]  # noqa: RUF005


def test_a_change_in_place_that_fails_is_not_silent(cpu):
    array = cpu.upload([1, 2])
    array += 0.5
    derived = array.sum()
    for each in (derived, array):
        with pytest.raises(metald.BadArgumentError, match="'out' is resident int32"):
            each.read()
    assert array.tolist() == [1, 2]


def test_a_kernel_returns_resident_outputs(client):
    library = client.load(SOURCE)
    values = random(1000)
    low, high = library.split(values, metald.zeros(1000), resident=True)
    same(high - low, (values + 1) - (values - 1))
    assert library.twice(low, resident=True) is None
    same(library.split.run(low, high, resident=True)["high"], (values - 1) * 2 + 1)
    steps = client.command_list(a=values)
    steps.add(library.twice, "a[:10]")
    same(steps.run("a", resident=True)["a"][8:12], values[8:12] * np.float32([2, 2, 1, 1]))


def test_a_list_that_steers_itself(cpu):
    steps = cpu.command_list(x=np.float32([1, 1, 1]), count=[2], done=None)
    steps.add(cpu.load(SOURCE).twice, "x", threads="count")
    steps.add("map", "x > 100", x="x[:1]", out="done")
    result = steps.run("x", until="done")
    assert (result.rounds, result["x"].tolist()) == (7, [128, 128, 1])


def test_dlpack_on_the_host_shares_the_memory_in_order(client, device):
    if device.startswith("cuda"):
        pytest.skip("NumPy takes no device memory")
    array = client.upload(np.float32([1, 2, 3])) * 2
    tail = array[1:]
    seen = np.from_dlpack(array)
    assert seen.tolist() == [2, 4, 6]
    tail += 1
    assert seen.tolist() == [2, 5, 7]
    del array, tail
    gc.collect()
    client.resident(3).write(9)
    assert seen.tolist() == [2, 5, 7]
    assert np.from_dlpack(client.put("lent", [1, 2])).tolist() == [1, 2]
    client.remove("lent")
