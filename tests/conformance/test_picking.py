"""take, compress, scatter_add and concatenate, against NumPy."""

import numpy as np
import pytest
from support.axes import axes_of, store
from support.checks import assert_same, random, refused
from support.gates import named
from support.wire import zeros

SHAPES = [(40_000,), (7, 129), (4, 300, 8)]


def run(client, kernel, **arguments):
    return client.run(kernel, arguments).get("out")


def indices_into(length, shape, dtype=np.int64):
    return np.random.default_rng(1).integers(-length, length, shape).astype(dtype)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_take_along_each_axis(client, shape):
    values = random(shape)
    for axis in axes_of(shape):
        indices = indices_into(values.size if axis is None else shape[axis], (3, 1001))
        assert_same(
            run(client, "take", a=values, indices=indices, axis=axis), values.take(indices, axis)
        )


@pytest.mark.parametrize("mode", ["wrap", "clip"])
def test_the_modes_of_take(client, mode):
    values, indices = random(7, np.int8), np.arange(-30, 30, dtype=np.int16)
    assert_same(
        run(client, "take", a=values, indices=indices, mode=mode), values.take(indices, mode=mode)
    )


@pytest.mark.parametrize("index", [3, -4, 2**40])
@pytest.mark.parametrize("kernel", ["take", "scatter_add"])
def test_an_index_out_of_range_fails_and_changes_nothing(client, kernel, index):
    array = client.put("resident", np.int32([1, 2, 3]))
    others = {"values": 1} if kernel == "scatter_add" else {}
    with refused("bad_argument", "out of range", "from -3 to 2"):
        run(client, kernel, a=array, indices=np.int64([2, index, 0]), out=array, **others)
    assert client.get(array).tolist() == [1, 2, 3]


@pytest.mark.parametrize("share", [0, 0.3, 1])
@pytest.mark.parametrize("shape", [*SHAPES, (0,), (3, 0)], ids=str)
def test_compress_along_each_axis(client, shape, share):
    values = random(shape)
    for axis in axes_of(shape):
        condition = (
            np.random.default_rng(2).random(values.size if axis is None else shape[axis]) < share
        )
        picked = run(client, "compress", condition=condition, a=values, axis=axis)
        assert_same(picked, values.compress(condition, axis))


@pytest.mark.parametrize("start", [0, 3, 16])
def test_any_byte_but_zero_picks_wherever_the_condition_starts(client, start):
    flags = np.uint8([0, 0, 1, 2, 127, 128, 255])[random(10_000, np.uint32) % 7]
    values = random(10_000 - start)
    store(client, "flags", flags.view(np.bool_))
    picked = run(client, "compress", condition=named("flags", start), a=values)
    client.call("rm", name="flags")
    assert_same(picked, values[flags[start:] != 0])


def test_a_condition_may_be_short_or_numbers_or_a_mask(client):
    values = random((2, 3), np.int64)
    assert_same(run(client, "compress", condition=[-0.0, np.nan, 2], a=values), values.flat[[1, 2]])
    assert_same(run(client, "compress", condition=values > 0, a=values), values[values > 0])
    with refused("bad_argument", "up to 2"):
        run(client, "compress", condition=[1, 1, 1], a=values, axis=0)


def test_later_jobs_see_the_length_of_a_stored_result(client):
    values = random(100_000)
    client.submit("compress", [values > 1, values], store="picked")
    assert_same(client.run("mul", [named("picked"), 2])["out"], values[values > 1] * 2)
    store(client, "beside", values[:50_000])
    kept = client.job("compress", [values > 2, values], keep_over=1000)["outputs"]["out"]
    assert_same(client.call("get", id=kept["id"])["value"], values[values > 2])
    assert_same(client.call("get", name="picked")["value"], values[values > 1])
    for name in ("picked", "beside"):
        client.call("rm", name=name)


@pytest.mark.parametrize("shape", [(6,), (6, 3)], ids=str)
def test_a_result_of_a_fixed_size(client, shape):
    values = random(shape)
    fields = {"condition": [0, 1, 0, 1, 1, 0], "a": values, "axis": 0}
    picked = values[[1, 3, 4]]
    assert_same(
        run(client, "compress", size=5, **fields), np.concatenate([picked, 0 * abs(picked[:2])])
    )
    assert_same(run(client, "compress", out=zeros(*picked.shape), **fields), picked)
    with refused("bad_argument", "more than 'size'"):
        run(client, "compress", size=2, **fields)
    with refused("bad_argument", "does not have the length"):
        run(client, "compress", out=zeros(*shape), **fields)
    step = {"builtin": "compress", "args": fields | {"out": "x"}}
    with refused("bad_argument", "give 'size'"):
        client.call("batch", arrays={"x": None}, steps=[step], device=client.device)


@pytest.mark.parametrize(
    ("shape", "axis"), [((70_000,), None), ((3,), 0), ((5, 300, 3), 1), ((4, 9), None)], ids=str
)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_scatter_add(client, shape, axis, dtype):
    start = np.round(random(shape) * 9).astype(dtype)
    indices = indices_into(shape[axis or 0], 5000)
    values = np.round(random(start.take(indices, axis or 0).shape, seed=3) * 9).astype(dtype)
    expected = start.copy()
    np.add.at(expected, (slice(None),) * (axis or 0) + (indices,), values)
    assert_same(
        run(client, "scatter_add", a=start, indices=indices, values=values, axis=axis), expected
    )


def test_scatter_add_counts_promotes_and_repeats_itself(client):
    assert_same(
        run(client, "scatter_add", a=np.uint8([255, 0]), indices=[0, 0, 1], values=1),
        np.uint8([1, 1]),
    )
    assert_same(
        run(client, "scatter_add", a=[1, 2], indices=[1], values=[0.5]), np.float32([1, 2.5])
    )
    fields = {"a": zeros(2), "indices": indices_into(2, 100_000), "values": random(100_000)}
    first = run(client, "scatter_add", **fields)
    assert_same(run(client, "scatter_add", **fields), first)
    np.testing.assert_allclose(
        first, np.bincount(fields["indices"] % 2, fields["values"]), atol=1e-2
    )
    with refused("bad_argument", "'values' has the shape (2,)"):
        run(client, "scatter_add", a=[1, 2], indices=[1], values=[1, 2])


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_concatenate(client, axis):
    shapes = [[3, 50, 7] for _ in range(3)]
    for shape, length in zip(shapes, (1, 0, 90), strict=True):
        shape[axis or 0] = length
    arrays = [
        random(shape, dtype)
        for shape, dtype in zip(shapes, ["int8", "float32", "float32"], strict=True)
    ]
    given = [arrays[0], arrays[1], client.put("resident", arrays[2])]
    expected = np.concatenate(arrays, axis)
    assert_same(run(client, "concatenate", arrays=given, axis=axis), expected)
    assert_same(client.run("concatenate", given, named_args={"axis": axis})["out"], expected)


def test_what_concatenate_refuses(cpu):
    assert_same(cpu.run("concatenate", [[[1, 2], [3]]])["out"], np.int32([1, 2, 3]))
    with refused("bad_argument", "may differ only along axis 0"):
        cpu.run("concatenate", [[[1, 2]], [[3]]])
    with refused("bad_argument", "single numbers cannot be joined"):
        cpu.run("concatenate", [[1, 2]])
