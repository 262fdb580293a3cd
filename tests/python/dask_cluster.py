"""For test_installed.py: a cluster on loopback, with one worker for each METALD_HOME given."""

import os
import subprocess
import sys
from contextlib import ExitStack

import dask.array as da
import metald
import numpy as np
from dask.base import tokenize
from distributed import Client, LocalCluster

SQUARE = """kernel void square(device float *values, uint index [[thread_position_in_grid]])
{ values[index] = values[index] * values[index] + OFFSET; }"""
LOOPBACK = "127.0.0.1"


def start_worker(stack, scheduler, home):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler, "--host", LOOPBACK]
    options = [
        "--nthreads",
        "2",
        "--no-nanny",
        "--no-dashboard",
        "--dashboard-address",
        f"{LOOPBACK}:0",
    ]
    worker = subprocess.Popen(command + options, env=os.environ | {"METALD_HOME": home})
    stack.callback(worker.wait)
    stack.callback(worker.kill)


def check(cluster, workers):
    client = metald.connect()
    square = client.load(SQUARE, defines={"OFFSET": 1}).square
    assert tokenize(square) != tokenize(client.load(SQUARE, defines={"OFFSET": 2}).square)
    values = np.arange(800_000, dtype=np.float32).reshape(800, 1000) % 100
    blocks = da.from_array(values, chunks=(100, 1000))
    assert np.array_equal(blocks.map_blocks(square).compute(), values**2 + 1)
    for worker in workers:
        squares = cluster.compute(blocks.map_blocks(square, repeat=2), workers=[worker])
        assert np.array_equal(squares.result(), (values**2 + 1) ** 2 + 1)
        cluster.cancel(squares)
        blocks = da.from_array(values := values + 1, chunks=(100, 1000))
    error = cluster.submit(square, [[1], [2, 3]]).exception()
    assert isinstance(error, metald.BadArgumentError)
    assert "ragged" in str(error)


def main(homes):
    with ExitStack() as stack:
        local = LocalCluster(n_workers=0, host=LOOPBACK, dashboard_address=f"{LOOPBACK}:0")
        cluster = stack.enter_context(Client(stack.enter_context(local)))
        for home in homes:
            start_worker(stack, local.scheduler_address, home)
        cluster.wait_for_workers(len(homes), timeout=120)
        check(cluster, list(cluster.nthreads()))


if __name__ == "__main__":
    main(sys.argv[1:])
