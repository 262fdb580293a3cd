"""Element-wise built-ins, transpose and matmul on more than 2^31 elements."""

import sys

import numpy as np
import pytest
from support.checks import assert_same, random
from support.gates import named
from support.huge import needs_memory, needs_speed, start_roomy

COLUMN = random((46_400, 1), np.int8)
ROW = random(46_351, np.int8, seed=1)

pytestmark = [needs_memory, needs_speed]


@pytest.fixture
def roomy(new_daemon, device):
    daemon = start_roomy(new_daemon, device, 8)
    with daemon.connect(device) as client:
        yield client


def check_rows(client, name, count, expected_row):
    """The ends, and the rows around each multiple of 2^30 elements."""
    length = len(expected_row(0))
    middles = [place // length + offset for place in (2**30, 2**31) for offset in range(-32, 2)]
    for row in [0, *middles, count - 1]:
        fields = {"name": name, "from": row, "to": row + 1}
        assert_same(client.call("get", **fields)["value"][0], expected_row(row))


def test_a_matrix(roomy):
    roomy.run("sub", [COLUMN, ROW], store="x")
    roomy.run("mul", [named("x"), 3, named("x")])
    check_rows(roomy, "x", len(COLUMN), lambda row: (COLUMN[row] - ROW) * np.int8(3))
    if roomy.device.startswith("metal") and sys.platform != "darwin":
        return  # the stand-in needs minutes for so many barriers

    roomy.run("transpose", [named("x")], store="y")
    check_rows(roomy, "y", len(ROW), lambda row: (COLUMN[:, 0] - ROW[row]) * np.int8(3))
    roomy.call("rm", name="y")

    expected = (COLUMN[:, 0] * ROW.sum(dtype=np.int8) - ROW @ ROW) * np.int8(3)
    assert_same(roomy.run("matmul", [named("x"), ROW])["out"], expected)
    roomy.run("matmul", [COLUMN, ROW[None], named("x")])
    check_rows(roomy, "x", len(COLUMN), lambda row: COLUMN[row] * ROW)


def test_rows_of_more_than_2_to_the_30(roomy):
    length = 2**30 + 21
    row = roomy.new_array("resident", np.int8, (length,))
    roomy.call("array_write", id=row.id, offset=length - 30, data=ROW[:30].tobytes())
    roomy.run("add", [np.int8([[1], [2]]), row], store="x")
    for number in (1, 2):
        data = roomy.call("array_read", name="x", offset=number * length - 30, size=30)["data"]
        assert_same(np.frombuffer(data, np.int8), ROW[:30] + np.int8(number))
