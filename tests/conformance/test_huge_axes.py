"""The built-ins along an axis, past 2^31 and 2^32 elements."""

import numpy as np
import pytest
from support.axes import along
from support.checks import assert_same
from support.huge import needs_memory, needs_speed, start_roomy

pytestmark = [needs_memory, needs_speed]


@pytest.fixture
def roomy(new_daemon, device):
    daemon = start_roomy(new_daemon, device, 12)
    with daemon.connect(device) as client:
        yield client


@pytest.fixture
def fast(request, device):
    if not device.startswith("cuda"):
        pytest.skip("needs a GPU with gigabytes of its own")
    return request.getfixturevalue("roomy")


def sparse(client, dtype, shape, entries):
    """Zeros, but for these places of the flat array."""
    array = client.new_array("resident", dtype, shape)
    for place, number in entries.items():
        data = np.array(number, dtype).tobytes()
        client.call("array_write", id=array.id, offset=place * len(data), data=data)
    return array


def peek(client, array, *places):
    size = array.dtype.itemsize
    replies = [client.call("array_read", id=array.id, offset=at * size, size=size) for at in places]
    return np.frombuffer(b"".join(reply["data"] for reply in replies), array.dtype).tolist()


def test_places_past_32_bits(roomy):
    count = 2**32 + 6
    array = sparse(roomy, np.int8, (count // 2, 2), {2**31: 5, 2**32 + 1: 7, count - 1: 7})
    assert along(roomy, "argmax", array) == 2**32 + 1
    assert along(roomy, "mean", array) == np.float32(19 / count)


def test_counts_and_columns_past_32_bits(fast):
    count = 2**32 + 6
    array = sparse(fast, np.int8, (count // 2, 2), {2**31: 5, 2**32 + 1: 7, count - 1: -7})
    assert_same(along(fast, "histogram", array, bins=3), [1, count - 3, 2])
    assert_same(along(fast, "argmax", array, 0), [2**30, 2**31])
    out = fast.new_array("resident", np.int8, (count // 2,))
    along(fast, "min", array, 1, out=out)
    assert peek(fast, out, 0, count // 2 - 1) == [0, -7]


@pytest.mark.parametrize("columns", [1, 4096])
def test_cumsum_and_softmax_past_32_bits(fast, columns):
    count = 2**32 + 2 * 4096
    shape = (count // columns, columns)
    places = [2**31 - columns, 2**31, 2**32, count - columns]
    array = sparse(fast, np.float16, shape, {2**31: 50, 2**32 + columns: 50})
    along(fast, "softmax", array, 0, out=array)
    assert peek(fast, array, *places[:3], 2**32 + columns) == [0, 0.5, 0, 0.5]
    along(fast, "cumsum", array, 0, out=array)
    assert peek(fast, array, *places) == [0, 0.5, 0.5, 1]
