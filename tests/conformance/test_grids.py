"""Exact grids and the thread-position attributes, against the specification's section 5.2.3.6."""

import itertools

import numpy as np
import pytest
from support.checks import PRELUDE, assert_same, random, source
from support.wire import zeros

SOURCE = source("positions")


def expected_attributes(position, threads, full):
    group = position // full
    local = position % full
    size = np.minimum(full, threads - group * full)
    index = (local[2] * size[1] + local[1]) * size[0] + local[0]
    triples = [threads, local, group, -(-threads // full), size, full]
    simd = [index % 32, index // 32, -(-size.prod() // 32), -(-full.prod() // 32), 32, 32]
    quad = [index % 4, index // 4, -(-size.prod() // 4), -(-full.prod() // 4)]
    return [*np.concatenate(triples), index, *simd, *quad]


@pytest.mark.parametrize("defines", [[], ["WITH_BARRIER"]])
@pytest.mark.parametrize(
    ("threads", "group_size"),
    [((70, 1, 1), (64, 1, 1)), ((21, 10, 1), (16, 8, 1)), ((7, 9, 5), (5, 4, 3))],
)
def test_every_attribute(client, threads, group_size, defines):
    blank = bytes(int(np.prod(threads)) * 29 * 4)
    grid = {"threads": threads, "group_size": group_size, "defines": defines}
    seen = client.run("attributes", [blank], source=SOURCE, **grid)["seen"]
    expected = [
        expected_attributes(np.array([x, y, z]), np.array(threads), np.array(group_size))
        for z, y, x in itertools.product(*map(range, reversed(threads)))
    ]
    np.testing.assert_array_equal(np.frombuffer(seen, np.uint32).reshape(-1, 29), expected)


@pytest.mark.parametrize(
    ("threads", "group_size"),
    [
        ([1], None),
        ([257], None),
        ([1_000_003], None),
        ([33, 17], None),
        ([3, 1000], None),
        ([5, 7, 300], None),
        ([1025], [1024]),
        # More groups along y and z than one CUDA launch has.
        ([2, 70_001], [1, 1]),
        ([1, 2, 70_001], [1, 1, 1]),
    ],
)
def test_each_thread_runs_once_and_no_other(client, threads, group_size):
    count = int(np.prod(threads))
    grid = {"threads": threads, "group_size": group_size}
    visits = client.run("count_visits", [zeros(count + 1)], source=SOURCE, **grid)["visits"]
    assert_same(visits, np.append(np.ones(count), 0).astype(np.uint32))


def test_groups_are_whole(client):
    result = client.job(
        "count_visits", [zeros(61)], source=SOURCE, groups=[3, 2], group_size=[5, 2]
    )
    assert (result["threads"], result["group_size"]) == ([15, 4, 1], [5, 2, 1])
    assert result["outputs"]["visits"].tolist() == [1] * 60 + [0]


def test_a_two_dimensional_position_gets_the_arrays_shape(client):
    image = random((37, 53), np.uint8)
    result = client.job("coordinates", [image], source=SOURCE)
    rows, columns = np.indices(image.shape, np.uint32)
    assert result["threads"] == [53, 37, 1]
    assert_same(result["outputs"]["out"], np.stack([columns + image, rows + image], axis=-1))


def test_on_the_cpu_a_thread_can_wait_for_the_one_before(cpu):
    chain = """kernel void chain(device atomic_uint *counts, uint i [[thread_position_in_grid]]) {
        uint before = 0;
        while (i > 0 && before == 0) {
            before = atomic_load_explicit(&counts[i - 1], memory_order_relaxed);
        }
        atomic_store_explicit(&counts[i], before + 1, memory_order_relaxed);
    }"""
    count = 2**22
    counts = cpu.run("chain", [zeros(count)], source=PRELUDE + chain, threads=count)["counts"]
    assert_same(counts, np.arange(1, count + 1, dtype=np.uint32))
