"""Past 32 bits: an array of 4 GiB and 16 bytes, and a grid of more than 2^31 threads."""

import shutil
import subprocess
import time

import numpy as np
import pytest
from support.daemons import METALCTL
from support.gates import named
from support.huge import needs_memory, needs_speed, start_roomy
from support.wire import zeros

COUNT = 2**30 + 4
KERNELS = """kernel void number(device uint *x, uint i [[thread_position_in_grid]]) { x[i] += i; }
kernel void mark(device uchar *x, uint i [[thread_position_in_grid]]) { x[i] += 1 + (i >> 31); }
kernel void mark_from_end(device uchar *x, constant ulong &size, uint i [[thread_position_in_grid]])
{
    device uchar *end = x + size;
    if (i >= 5) { end[int(i) - int(size) - 5] = i; }
}"""

pytestmark = needs_memory


@pytest.fixture
def roomy(new_daemon, device):
    return start_roomy(new_daemon, device, 6)


def run_while_asking_for_status(daemon, *words):
    """Returns how often the daemon answered meanwhile."""
    command = [METALCTL, *map(str, words)]
    with (
        daemon.connect() as other,
        subprocess.Popen(command, env=daemon.environment) as process,
    ):
        answers = 0
        while process.poll() is None:
            time.sleep(0.02)
            answers += "pid" in other.call("status")
        assert process.returncode == 0
        return answers


@needs_speed
def test_an_array_of_more_than_4_gib(roomy, device, tmp_path):
    if shutil.disk_usage(tmp_path).free < 6 * 2**30:
        pytest.skip("it needs 6 GiB of disk")
    source, result = tmp_path / "in.npy", tmp_path / "out.npy"
    values = np.lib.format.open_memmap(source, "w+", np.uint32, (COUNT,))
    places = [0, 2**29, 2**30 - 1, 2**30, COUNT - 1]
    values[places] = [1, 2, 3, 4, 5]
    del values
    try:
        assert run_while_asking_for_status(roomy, "put", "x", source, "--device", device) > 5
        with roomy.connect(device) as client:
            client.run("number", [named("x")], source=KERNELS)
            assert client.run("sum", [named("x")])["out"] == COUNT * (COUNT - 1) // 2 + 15
        run_while_asking_for_status(roomy, "get", "x", "-o", result)
        values = np.load(result, mmap_mode="r")
        assert (values.shape, (values[places] - places).tolist()) == ((COUNT,), [1, 2, 3, 4, 5])
        assert values.sum(dtype=np.uint64) == COUNT * (COUNT - 1) // 2 + 15
    finally:
        source.unlink()
        result.unlink(missing_ok=True)


def test_a_grid_of_more_than_2_to_the_31_threads(roomy, device):
    threads = 2**31 + 65_536
    with roomy.connect(device) as client:
        request = client.submit(
            "mark", [zeros(threads + 1)], source=KERNELS, threads=threads, store="x"
        )
        assert client.call("status")["jobs_unfinished"] == 1
        client.receive(request)
        assert client.run("sum", [named("x")])["out"] == 2**31 + 2 * 65_536
        edges = [
            client.call("get", name="x", **{"from": at - 1, "to": at + 1})
            for at in (2**31, threads)
        ]
        assert [edge["value"].tolist() for edge in edges] == [[1, 2], [2, 0]]


# On either side of the size from which the CPU leaves subscripts as they are written.
@pytest.mark.parametrize("size", [2**31 - 4097, 2**31 - 4096, 2**31])
def test_an_index_near_the_smallest_int(roomy, device, size):
    with roomy.connect(device) as client:
        client.job("mark_from_end", [zeros(size), size], source=KERNELS, threads=9000, store="x")
        start = client.call("get", name="x", **{"from": 0, "to": 9000})["value"]
        assert start.tolist() == [index % 256 for index in range(5, 9000)] + [0] * 5
