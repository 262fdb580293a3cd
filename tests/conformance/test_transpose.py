"""transpose, against NumPy."""

import itertools

import numpy as np
import pytest
from support.checks import assert_same, random, refused
from support.gates import named

ONE_OF_EACH_SIZE = ["uint8", "float16", "float32", "int64"]


def check(client, values, axes=None, **fields):
    arguments = [values] if axes is None else [values, [int(axis) for axis in axes]]
    assert_same(client.run("transpose", arguments, **fields)["out"], values.transpose(axes))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_matrices(client, dtype):
    for shape in [(64, 128), (131, 67), (65, 257)]:
        check(client, random(shape, dtype))


@pytest.mark.parametrize("shape", [(5000, 2), (3, 5000), (2, 3)], ids=str)
def test_narrow_matrices(client, shape):
    check(client, random(shape))


@pytest.mark.parametrize("shape", [(), (7,), (1, 9), (4, 1, 1), (0, 3), (2, 0, 5)], ids=str)
def test_what_is_only_a_copy(client, shape):
    check(client, random(shape, bool))


def test_every_order_of_three_axes(client):
    for axes in itertools.permutations(range(3)):
        check(client, random((35, 70, 33)), axes)


@pytest.mark.parametrize("length", [2, 6, 16, 4800])
def test_rows_that_stay_whole(client, length):
    check(client, random((19, 21, length), np.int8), (1, 0, 2))


@pytest.mark.parametrize("seed", range(6))
def test_random_shapes_and_orders(client, seed):
    generator = np.random.default_rng(seed)
    shape = generator.choice([1, 2, 3, 7, 40], generator.integers(4, 7))
    axes = generator.permutation(len(shape)) - len(shape) * (seed % 2)
    check(client, random(shape, ONE_OF_EACH_SIZE[seed % 4]), axes)


def test_sixteen_axes(client):
    check(client, random((2,) * 16, np.int16))


def test_axes_as_a_typed_array(cpu):
    values = random((3, 4))
    assert_same(cpu.run("transpose", {"a": values, "axes": np.int8([-1, 0])})["out"], values.T)


def test_unaligned_slices(client):
    values = random((7, 3, 6), np.int8)
    client.call("put", name="sliced", value=values, device=client.device)
    client.run("transpose", [named("sliced", 1, 4), [1, 0, 2], named("sliced", 4, 7)])
    values[4:7] = values[1:4].transpose(1, 0, 2)
    assert_same(client.call("get", name="sliced")["value"], values)
    client.call("rm", name="sliced")


@pytest.mark.parametrize("kind", ["shared", "resident"])
def test_in_place_three_times(client, kind):
    values = random((200, 200))
    array = client.put(kind, values)
    steps = [{"builtin": "transpose", "args": {"a": "x", "out": "x"}}]
    client.call("batch", arrays={"x": array}, steps=steps, repeat=3, device=client.device)
    assert_same(client.get(array), values.T)


def test_no_access_is_out_of_bounds(client):
    check(client, random((70, 33)), check=True)


@pytest.mark.parametrize(
    ("arguments", "parts"),
    [
        ({"axes": [0]}, ["(1,)", "(2, 3)", "list of 2"]),
        ({"axes": [[0, 1]]}, ["(1, 2)", "list of 2"]),
        ({"axes": [0, 2]}, ["no axis 2", "(2, 3)"]),
        ({"axes": [1, -1]}, ["axis 1 twice"]),
        ({"axes": [1.0, 0]}, ["whole numbers"]),
        ({"out": np.zeros((2, 3), np.float32)}, ["(3, 2)", "(2, 3)"]),
    ],
)
def test_bad_arguments(cpu, arguments, parts):
    with refused("bad_argument", *parts):
        cpu.run("transpose", {"a": random((2, 3))} | arguments)
