"""Reading files: CSV beside numpy.loadtxt, and the memory that a large .npy file takes."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from support.daemons import METALCTL

from .measure import report, time_in_turns

ROWS = 500_000
GIB = 2**30
MOST_MEMORY = 1.2


def bench_table(daemon, device, title, values, spelling):
    """metalctl also starts, sends the numbers and sums them. NumPy only reads."""
    path = daemon.home / "table.csv"
    np.savetxt(path, values, spelling, ",")
    expected = np.loadtxt(path, delimiter=",").sum()

    def total():
        found = float(daemon.metalctl("run", "sum", path, "--device", device).stdout)
        assert np.isclose(found, expected, rtol=1e-4)

    actions = {
        "metald": total,
        "numpy.loadtxt": lambda: np.loadtxt(path, values.dtype, delimiter=","),
    }
    size = path.stat().st_size / 2**20
    report(f"CSV of {title}, {size:.0f} MiB", time_in_turns(actions, rounds=5), 1, "ms")


def size_in_proc(pid, file, key):
    """0 for a process that has gone."""
    try:
        return int(Path(f"/proc/{pid}/{file}").read_text().split(f"{key}:")[1].split()[0]) * 1024
    except (OSError, IndexError):
        return 0


def memory_in_use(pids):
    """Memory that the processes share counts once."""
    return sum(size_in_proc(pid, "smaps_rollup", "Pss") for pid in pids)


def peaks_of(daemon, *words):
    """Of metalctl alone, and the growth of it, the daemon and the workers together."""
    status = daemon.status()
    pids = [status["pid"], *(device.get("worker_pid") for device in status["devices"])]
    before = memory_in_use(pids)
    command = [METALCTL, *map(str, words)]
    child = subprocess.Popen(
        command, env=daemon.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    alone = together = 0
    while child.poll() is None:
        alone = max(alone, size_in_proc(child.pid, "status", "VmHWM"))
        together = max(together, memory_in_use([*pids, child.pid]) - before)
        time.sleep(0.005)
    assert child.returncode == 0
    return alone, together


def report_memory(title, peaks):
    alone, together = (peak / GIB for peak in peaks)
    verdict = "met" if max(alone, together) <= MOST_MEMORY else "MISSED"
    print(f"  {title}: memory for its size, target {MOST_MEMORY:.2f}: {verdict}")
    print(f"    metalctl {alone:.2f}; with the daemon and its workers {together:.2f}")


def bench_memory(daemon, device):
    path = daemon.home / "large.npy"
    source = daemon.home / "count.metal"
    source.write_text(
        "kernel void count(device uint *x, uint i [[thread_position_in_grid]]) { x[i] = i; }"
    )
    words = ["-f", source, "count", f"zeros:{GIB // 4}", "-o", path, "--device", device]
    report_memory("writing a .npy of 1 GiB", peaks_of(daemon, "run", *words))
    assert np.load(path, "r")[-1] == GIB // 4 - 1
    for dtype, is_fortran in [("<f4", False), (">f4", True), ("<f8", False)]:
        shape = (2**14, GIB // 2**14 // np.dtype(dtype).itemsize)
        np.lib.format.open_memmap(path, "w+", dtype, shape, is_fortran).flush()
        title = f"summing a .npy of 1 GiB, {dtype}" + ", in Fortran order" * is_fortran
        report_memory(title, peaks_of(daemon, "run", "sum", path, "--device", device))


def bench(daemon, device):
    generator = np.random.default_rng(0)
    reals = generator.uniform(0, 1000, (ROWS, 4))
    bench_table(daemon, device, "floats with 6 decimals", reals, "%.6f")
    bench_table(daemon, device, "floats with 19 digits", reals, "%.18e")
    bench_table(daemon, device, "whole numbers", generator.integers(0, 10**6, (ROWS, 4)), "%d")
    bench_table(daemon, device, "one column of digits", generator.integers(0, 10, 4 * ROWS), "%d")
    if sys.platform == "linux":
        bench_memory(daemon, device)
    else:
        print("  memory for a .npy of 1 GiB: skipped, since it needs /proc")
