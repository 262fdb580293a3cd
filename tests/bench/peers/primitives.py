"""sort, argsort, take, compress and uniform through the Python package, from resident arrays to new
ones: 100M beside CuPy and PyTorch on CUDA, and otherwise 10M beside NumPy."""

import itertools

import numpy as np
from support.package import import_package

from .measure import gpu_peers, report, time_in_turns

SEEDS = itertools.count()
SIDE = 2048


def in_metald(client, x, indices, mask):
    xp = x.__array_namespace__()
    return {
        "sort": lambda: xp.sort(x),
        "argsort": lambda: xp.argsort(x),
        "take": lambda: x.take(indices),
        "compress": lambda: x[mask],
        "uniform": lambda: client.run("uniform", x.size, next(SEEDS), resident=True)["out"],
    }


def in_numpy_or_cupy(module, x, indices, mask):
    generator = module.random.default_rng(0)
    return {
        "sort": lambda: module.sort(x),
        "argsort": lambda: module.argsort(x, kind="stable"),
        "take": lambda: x.take(indices),
        "compress": lambda: x[mask],
        "uniform": lambda: generator.random(x.size, dtype=np.float32),
    }


def in_torch(torch, x, indices, mask):
    return {
        "sort": lambda: torch.sort(x).values,
        "argsort": lambda: torch.argsort(x, stable=True),
        "take": lambda: x.take(indices),
        "compress": lambda: x[mask],
        "uniform": lambda: torch.rand(x.shape, device="cuda"),
    }


def finished(action, wait):
    return lambda: wait(action())


def find_peers(device, data):
    """For each: its operations, how to wait for one, and how to read a result."""
    if not device.startswith("cuda"):
        return {"NumPy": (in_numpy_or_cupy(np, *data), id, np.asarray)}
    modules = gpu_peers(device)
    if len(modules) < 2:
        return {}
    cupy, torch = modules.values()
    arrays = [cupy.asarray(values) for values in data]
    wait = lambda _: torch.cuda.synchronize()  # noqa: E731
    return {
        "CuPy": (in_numpy_or_cupy(cupy, *arrays), wait, cupy.asnumpy),
        "PyTorch": (in_torch(torch, *map(torch.from_dlpack, arrays)), wait, None),
    }


def bench_half_product(client, random):
    wide = client.upload(random.standard_normal((SIDE, SIDE), np.float32))
    narrow = wide.astype(np.float16)
    actions = {"metald": lambda: (narrow @ narrow).dtype, "in float32": lambda: (wide @ wide).dtype}
    report(f"float16 matmul of {SIDE} squared", time_in_turns(actions, rounds=5))


def bench(_, device):
    count, turns = (100_000_000, (1, 11)) if device.startswith("cuda") else (10_000_000, (1,))
    random = np.random.default_rng(5)
    x = random.standard_normal(count, np.float32)
    data = x, random.integers(0, count, count), x > 0
    peers = find_peers(device, data)
    with import_package().connect(device=device) as client:
        ours = in_metald(client, *map(client.upload, data))
        for name, action in ours.items() if peers else ():
            # `run` waits for its job. For an operator, asking for the result's dtype does.
            wait = id if name == "uniform" else lambda result: result.dtype
            actions = {"metald": finished(action, wait)}
            actions |= {peer: finished(each[name], wait) for peer, (each, wait, _) in peers.items()}
            for calls in turns:
                title = f"{name} of {count // 10**6}M, {calls} in a turn"
                report(title, time_in_turns(actions, calls, rounds=5))
            theirs, _, read = next(iter(peers.values()))
            if name == "uniform":
                assert abs(float(action().mean()) - 0.5) < 1e-3
            else:
                assert np.array_equal(action().read(), read(theirs[name]())), f"{name} is wrong"
        if device == "cpu":
            bench_half_product(client, random)
