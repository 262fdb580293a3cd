"""simdgroup_matrix, against NumPy."""

import numpy as np
import pytest
from support.checks import assert_same, random, source
from support.wire import zeros

SOURCE = source("simd_matrices")


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("half", np.float16)])
def test_a_product_from_tiles(client, name, dtype):
    a, b = random((32, 40), dtype), random((24, 40), dtype, seed=1)
    grid = {"groups": [3, 2], "group_size": 64}
    out = client.run(f"product_{name}", [a, b, zeros(32, 24), 40], source=SOURCE, **grid)["out"]
    np.testing.assert_allclose(out, np.float64(a) @ np.float64(b).T + 0.5, atol=1e-4)


def test_each_lane_holds_two_adjacent_columns(client):
    tile = np.arange(64, dtype=np.float32).reshape(8, 8)
    outputs = client.run("elements", [tile, zeros(32), zeros(8, 8)], source=SOURCE, threads=32)
    bits = np.arange(32) >> np.arange(5)[:, None] & 1
    rows, columns = 4 * bits[4] + 2 * bits[2] + bits[1], 4 * bits[3] + 2 * bits[0]
    assert_same(outputs["held"], np.transpose([tile[rows, columns], tile[rows, columns + 1]]))
    tile[rows[::3], columns[::3] + 1] = 11
    assert_same(outputs["out"], (2 * tile @ tile).T)
