"""`metalctl run` from its start to its exit, beside a new Python process."""

import importlib.util
import subprocess
import sys

from support.daemons import METALCTL

from .measure import report, time_in_turns

CUPY = "import cupy; print((cupy.array([1, 2], 'f') + cupy.array([3, 4], 'f')).tolist())"


def expect(command, environment, output):
    printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert printed.decode().strip() == output


def bench(daemon, device):
    if device == "cpu":
        peer, program, output, target, rounds = "importing NumPy", "import numpy", "", 20, 15
    elif importlib.util.find_spec("cupy"):
        peer, program, output, target, rounds = "a new CuPy process", CUPY, "[4.0, 6.0]", 200, 3
    else:
        print("  metalctl run: skipped, since CuPy is not installed")
        return
    command = [METALCTL, "run", "add", "[1.0,2]", "[3.0,4]", "--device", device]
    actions = {
        "metald": lambda: expect(command, daemon.environment, "[4.0, 6.0]"),
        peer: lambda: expect([sys.executable, "-c", program], None, output),
    }
    report("metalctl run, start to exit", time_in_turns(actions, rounds=rounds), target, "ms")
