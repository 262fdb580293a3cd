"""add and sum, against NumPy."""

import math

import numpy as np
import pytest
from support.checks import assert_same, random, refused
from support.wire import BFloat16

DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
DTYPES += ["float16", "float32"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_add_in_each_type(client, dtype):
    a, b = random((2, 3, 1001), dtype)
    assert_same(client.run("add", [a, b])["out"], a + b)


def test_bfloat16(client):
    a, b = BFloat16.nearest(random(300)), BFloat16.nearest(random(300, seed=1))
    assert_same(
        client.run("add", [a, b])["out"].values, BFloat16.nearest(a.values + b.values).values
    )
    assert client.run("sum", [BFloat16([1.5] * 1024)])["out"].values == 1536


@pytest.mark.parametrize(
    "dtypes",
    [
        ("int8", "uint8"),
        ("uint16", "int32"),
        ("int32", "uint32"),
        ("bool", "int16"),
        ("uint8", "float16"),
        ("int16", "float16"),
        ("float16", "float32"),
    ],
)
def test_add_promotes_as_numpy_does(client, dtypes):
    a, b = random(100, dtypes[0]), random(100, dtypes[1], seed=1)
    assert_same(client.run("add", [a, b])["out"], a + b)


@pytest.mark.parametrize(
    "shapes",
    [
        ((), ()),
        ((1_000_003,), ()),
        ((1,), (257,)),
        ((4, 1), (5,)),
        ((2, 3, 4), (3, 4)),
        ((2, 1, 4, 1), (3, 1, 5)),
        ((0,), (0,)),
        ((5, 0, 5), (5,)),
    ],
)
def test_add_broadcasts(client, shapes):
    a, b = random(shapes[0]), random(shapes[1], seed=1)
    assert_same(client.run("add", [a, b])["out"], a + b)


def test_untyped_numbers(client):
    assert_same(client.run("add", [[1, 2], 3])["out"], np.int32([4, 5]))
    assert_same(client.run("add", [[1, 2**40], 3])["out"], np.int64([4, 2**40 + 3]))
    assert_same(client.run("add", [[1, 2], 0.5])["out"], np.float32([1.5, 2.5]))


def test_float64_is_rounded_with_a_warning(client):
    result = client.job("add", [np.array([0.1]), np.array([2.0])])
    assert_same(result["outputs"]["out"], np.float32([0.1]) + np.float32(2))
    assert result["warnings"] == ["'a' was rounded from float64 to float32"]


@pytest.mark.parametrize("dtype", DTYPES[:-2])
def test_integers_sum_to_64_bits(client, dtype):
    values = random(70_001, dtype)
    expected = values.sum(dtype=np.uint64 if dtype.startswith("u") else np.int64)
    assert_same(client.run("sum", [values])["out"], expected)


@pytest.mark.parametrize(
    "shape",
    [(1,), (3, 3), (7, 129), (5, 40_000), (3, 20_001), (3000, 33), (4, 300, 5), (0,), (5, 0, 5)],
)
def test_sum_along_each_axis(client, shape):
    values = random(shape, np.int32)
    for axis in [*range(len(shape)), -1]:
        assert_same(
            client.run("sum", {"a": values, "axis": axis})["out"], values.sum(axis, np.int64)
        )
    assert_same(client.run("sum", [values])["out"], values.sum(dtype=np.int64))


def test_a_long_float_sum_is_accurate_and_repeats(client):
    values = client.new_array("shared", np.float32, (20_000_000,))
    values.values[:] = np.abs(random(20_000_000)) + np.float32(0.1)
    totals = {float(client.run("sum", [values])["out"]) for _ in range(3)}
    assert len(totals) == 1
    assert totals.pop() == pytest.approx(values.values.sum(dtype=np.float64), rel=1e-6)


def test_half_sums_in_float_and_nan_spreads(client):
    assert_same(client.run("sum", [np.ones(5000, np.float16)])["out"], np.float16(5000))
    assert math.isnan(client.run("sum", [[1, math.nan, 2]])["out"])


@pytest.mark.parametrize(
    ("kernel", "arguments", "parts"),
    [
        ("add", [[1, 2, 3], [1, 2]], ["(3,)", "(2,)"]),
        ("add", [[1]], ["'b'", "add(a, b"]),
        ("add", [np.int64([1]), np.uint64([1])], ["int64", "uint64"]),
        ("add", [b"1234", 1], ["'a'", "raw"]),
        ("add", [[1], [2], np.float32([0])], ["int32 of shape (1,)", "'out'"]),
        ("sum", {"a": [[1]], "axis": 2}, ["axis 2", "2 axes"]),
        ("sum", {"a": [1], "axis": 0.5}, ["'axis'", "whole"]),
        ("sum", {"a": [1], "axes": 0}, ["'axes'", "sum(a"]),
        ("sum", [[[1, 2], [3]]], ["'a'[1]", "ragged"]),
    ],
)
def test_bad_arguments(cpu, kernel, arguments, parts):
    with refused("bad_argument", *parts):
        cpu.run(kernel, arguments)


def test_more_elements_than_one_grid_has(client, device):
    if not device.startswith("cuda"):
        pytest.skip("needs a GPU with gigabytes of its own")
    count = 2**32 + 5
    array = client.new_array("resident", np.int8, (count,))
    client.call("array_write", id=array.id, offset=count - 1, data=b"\x07")
    client.run("add", [array, np.int8(3), array])
    assert client.call("array_read", id=array.id, offset=count - 2)["data"] == b"\x03\x0a"
    assert client.run("sum", [array])["out"] == 3 * count + 7
