"""Subscripts that follow a thread's x, which the CPU puts in another form for its vectoriser."""

import numpy as np
import pytest
from support.checks import assert_same, random, source
from support.wire import zeros

SOURCE = source("subscripts")


# The large ones have several rows, or pieces of one, take turns.
@pytest.mark.parametrize(
    "shape", [(3, 3), (19, 37), (5, 9001), (777, 701), (70, 8193), (200_000, 3)]
)
def test_each_point_sees_its_neighbours_once(client, shape):
    image, before = random(shape, np.int32), random(shape, np.int32, seed=1)
    out = client.run("neighbours", [image, before], source=SOURCE)["out"]
    expected = before.copy()
    expected[1:-1, 1:-1] += image[1:-1, :-2] + 2 * image[1:-1, 2:]
    expected[1:-1, 1:-1] += 3 * image[:-2, 1:-1] + 4 * image[2:, 1:-1]
    assert_same(out, expected)


@pytest.mark.parametrize("kernel", ["wrapping", "wrapping_in_groups"])
@pytest.mark.parametrize("left_out", [1, 21, 4095, 4097])
def test_an_unsigned_index_wraps_in_the_middle_of_a_row(client, kernel, left_out):
    values = random(600_001, np.int32)
    arguments = [values, zeros(len(values)), 2**32 - left_out]
    out = client.run(kernel, arguments, source=SOURCE, group_size=1000)["out"]
    assert_same(out, np.concatenate([np.zeros(left_out, np.int32), values[:-left_out]]))


@pytest.mark.parametrize("count", [1, 100, 2**20, 2**20 + 77])
def test_an_index_that_only_seems_to_follow_x(client, count):
    values = random(count, np.int32)
    out = client.run("mirrored", [values, zeros(count)], source=SOURCE)["out"]
    assert_same(out, 3 * values[::-1])


def test_a_users_subscript_operator_gets_the_type_that_was_written(client):
    out = client.run("overloaded", [zeros(50)], source=SOURCE, threads=50)["out"]
    assert out.tolist() == [3000 + 2 * (index + 1) for index in range(50)]


@pytest.mark.parametrize("kernel", ["shadowed", "with_lambda", "by_typedef", "by_parameters"])
def test_subscripts_in_awkward_places(client, kernel):
    out = client.run(kernel, [zeros(50)], source=SOURCE, threads=50)["out"]
    assert out.tolist() == list(range(30, 80))


@pytest.mark.parametrize("threads", [(301, 13, 300), (4097, 3, 100), (1, 1, 700_001)])
def test_rows_take_turns_across_planes(client, threads):
    count = int(np.prod(threads))
    out = client.run("add_place", [zeros(count + 1)], source=SOURCE, threads=threads)["out"]
    assert_same(out, np.append(np.arange(1, count + 1), 0).astype(np.uint32))
