"""softmax, against the plain formula in NumPy."""

import numpy as np
import pytest
from support.axes import SHAPES, along, assert_close, random_shapes, store
from support.checks import assert_same, random
from support.gates import named


def softmax(values, axis=-1):
    with np.errstate(invalid="ignore", over="ignore"):
        # In the input's precision, whose rounding here is most of the error of a small result.
        gaps = values - values.max(axis, keepdims=True)
        weights = np.exp(gaps.astype(np.float64))
        return weights / weights.sum(axis, keepdims=True)


def check(actual, values, axis=-1):
    assert_close(actual, softmax(values, axis), np.float32, 3e-6, 1e-37)


@pytest.mark.parametrize("shape", [*SHAPES, (5, 16_384), *random_shapes(8, seed=3)], ids=str)
def test_each_axis(client, shape):
    values = random(shape) * 3 + 10_000
    check(along(client, "softmax", values), values)
    for axis in range(len(shape) - 1):
        check(along(client, "softmax", values, axis), values, axis)


def test_every_size_of_weight(client):
    values = np.linspace(-110, 0, 1100, dtype=np.float32)
    check(along(client, "softmax", values), values)


@pytest.mark.parametrize("length", [7, 1100, 40_000])
def test_nan_and_infinities(client, length):
    values = random((8, length))
    values[0, :-2] = -np.inf
    values[1] = -np.inf
    values[2, 3] = np.inf
    values[3, 0] = np.nan
    values[4, -1] = np.nan
    values[5, :2] = [3e38, -3e38]
    values[6] = np.finfo(np.float32).min
    check(along(client, "softmax", values), values)
    check(along(client, "softmax", values.T, 0), values.T, 0)


def test_halves(client):
    values = random((4, 1100), np.float16)
    expected = softmax(values.astype(np.float32))
    assert_close(along(client, "softmax", values), expected, np.float16, 1e-3, 1e-7)


@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_large_integers_stay_apart(client, dtype):
    gaps = random((3, 50), np.uint8) % 8
    values = np.iinfo(dtype).max - gaps.astype(dtype)
    values[0, 0] = np.iinfo(dtype).min
    exact = -gaps.astype(np.float64)
    exact[0, 0] = -np.inf
    check(along(client, "softmax", values), exact)


def test_empty_input_and_a_single_value(client):
    assert_same(along(client, "softmax", np.zeros((3, 0), np.float32)), np.zeros((3, 0), "f"))
    assert_same(along(client, "softmax", np.array(5, np.float32)), np.float32(1))


@pytest.mark.parametrize("shape", [(3, 1101), (3, 40_001)], ids=str)
def test_a_slice_in_place(client, shape):
    values = random(shape)
    store(client, "x", values)
    along(client, "softmax", named("x", 1), out=named("x", 1))
    result = client.call("get", name="x")["value"]
    assert_same(result[0], values[0])
    check(result[1:], values[1:])
    client.call("rm", name="x")
