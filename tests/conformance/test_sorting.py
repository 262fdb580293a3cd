"""sort and argsort, against NumPy."""

import numpy as np
import pytest
from support.axes import along, store
from support.checks import assert_same, random, refused
from support.gates import named
from support.wire import BFloat16


def check(client, values, axis=-1):
    order = np.argsort(values, axis, kind="stable")
    assert_same(client.run("argsort", {"a": values, "axis": axis})["out"], order)
    expected = np.sort(values, axis, kind="stable")
    assert client.run("sort", {"a": values, "axis": axis})["out"].tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    "shape",
    [
        (0,),
        (1,),
        (96,),
        (97,),
        (257,),
        (3072,),
        (3073,),
        (7168,),
        (7169,),
        (140_001,),
        (3, 7000),
        (5, 300, 3),
    ],
    ids=str,
)
def test_each_axis(client, shape):
    values = np.round(random(shape) * 30)
    for axis in [None, *range(len(shape))][len(shape) == 1 :]:
        check(client, values, axis)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "int64", "uint64"])
def test_each_type(client, dtype):
    check(client, random((2, 4000), dtype))


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "int64"])
def test_the_greatest_number_is_not_taken_for_a_tiles_padding(client, dtype):
    limits = np.iinfo(dtype)
    check(client, np.array([limits.max, limits.min, 1], dtype)[random((3, 700), np.uint32) % 3])


@pytest.mark.parametrize("count", [50, 5000])
def test_zeros_are_equal_and_every_nan_comes_last(client, count):
    special = np.float32([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-45, -1e-45, 3e38, -1])
    check(client, special[random(count, np.uint32) % 10])


def test_bfloat16(client):
    values = BFloat16.nearest(random(500))
    assert_same(along(client, "sort", values).values, np.sort(values.values))


def test_in_place_and_with_numpys_kind(client):
    values = random(9000, np.int32)
    store(client, "sorted", values)
    client.run("sort", {"a": named("sorted", 1), "out": named("sorted", 1), "kind": "stable"})
    values[1:].sort()
    assert_same(client.call("get", name="sorted")["value"], values)
    client.call("rm", name="sorted")
    with refused("bad_argument", "'kind' is one of"):
        along(client, "sort", values, kind="bogo")
    with refused("bad_argument", "no axis 1"):
        along(client, "sort", values, 1)
