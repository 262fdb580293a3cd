"""Adding floats from NumPy to NumPy with the Python package, beside libraries in the process."""

import numpy as np
from support.package import import_package

from .library import Client
from .measure import describe, gpu_peers, report, time_in_turns

ADD = """kernel void add(device const float *a, device const float *b, device float *sum,
uint index [[thread_position_in_grid]]) { sum[index] = a[index] + b[index]; }"""

# Its title, its elements, the calls in a turn, and the target on a GPU.
SIZES = [("1,024", 1024, 500, 1), ("10M", 10_000_000, 3, 2)]


def adders_on_gpu():
    """Each takes two NumPy arrays and returns a new one, in the library's fastest plain way."""
    peers = gpu_peers()
    cupy, torch = peers.get("CuPy"), peers.get("PyTorch")
    adders = {}
    if cupy:
        adders["CuPy"] = lambda a, b: (cupy.asarray(a) + cupy.asarray(b)).get()
    if torch and torch.cuda.is_available():
        adders["PyTorch"] = lambda a, b: (
            (torch.from_numpy(a).cuda() + torch.from_numpy(b).cuda()).cpu().numpy()
        )
    return adders


def bench_size(ours, theirs, device, size):
    title, count, calls, target = size
    random = np.random.default_rng(count)
    a, b = random.random(count, np.float32), random.random(count, np.float32)
    adders = ours | theirs
    out = np.empty_like(a)
    with Client(device) as client:
        actions = {name: lambda add=add: add(a, b) for name, add in adders.items()}
        figures = time_in_turns(actions | {"C": client.job("add", a=a, b=b, out=out)}, calls)
    assert np.array_equal(out, a + b)
    for name, add in adders.items():
        assert np.array_equal(add(b, b), b + b), f"{name} is wrong"
    for name in ours:
        compared = {"metald": figures[name]} | {peer: figures[peer] for peer in theirs}
        report(f"{title} floats from NumPy to NumPy, {name}", compared, device != "cpu" and target)
    print(
        "    " + describe("the built-in through the C library, into the same array:", figures["C"])
    )


def bench(daemon, device):
    theirs = {"NumPy": np.add} if device == "cpu" else adders_on_gpu() if device == "cuda:0" else {}
    if not theirs:
        return
    with import_package().connect(device=device, socket=daemon.socket) as client:
        ours = {
            "the built-in": lambda a, b: client.run("add", a, b)["out"],
            "a user's kernel": client.load(ADD).add,
        }
        for size in SIZES:
            bench_size(ours, theirs, device, size)
