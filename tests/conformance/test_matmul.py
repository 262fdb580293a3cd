"""matmul against NumPy, by the platform's BLAS and by its own kernels."""

import ctypes.util
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from support.checks import assert_same, random, refused
from support.daemons import Daemon
from support.gates import named
from support.wire import BFloat16

SHAPES = [
    ((67, 130), (130, 259)),
    ((64, 16), (16, 128)),
    ((9, 2100), (2100, 8)),
    ((1, 1), (1, 1)),
    ((33, 1), (1, 20)),
    ((50,), (50,)),
    ((50,), (50, 21)),
    ((21, 50), (50,)),
    ((3, 21, 50), (50,)),
    ((50,), (3, 50, 21)),
    ((2, 3, 9, 5), (5, 17)),
    ((9, 5), (2, 3, 5, 17)),
    ((300, 2, 3), (300, 3, 4)),
    ((2, 1, 9, 5), (3, 5, 17)),
    ((3, 4, 9, 5), (3, 1, 5, 17)),
    ((2, 1, 2, 1, 9, 5), (3, 1, 3, 5, 17)),
    ((4, 0), (0, 5)),
    ((0,), (0,)),
    ((0, 3), (3, 5)),
    ((0, 2, 3), (3, 5)),
]


@pytest.fixture(scope="module")
def daemon_without_blas():
    daemon = Daemon("blas = off").start()
    yield daemon
    daemon.dispose()


@pytest.fixture(params=["blas", "kernel"])
def either(request, device):
    """A connection for each device, with its BLAS and without."""
    name = "shared_daemon" if request.param == "blas" else "daemon_without_blas"
    with request.getfixturevalue(name).connect(device) as connection:
        yield connection


def small_wholes(shape, dtype=np.float32, seed=0):
    """Their products add up without rounding, in whichever order."""
    return np.random.default_rng(seed).integers(-8, 9, shape).astype(dtype)


def check(client, a, b, **fields):
    assert_same(client.run("matmul", [a, b], **fields)["out"], a @ b)


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_shapes(either, shapes):
    check(either, small_wholes(shapes[0]), small_wholes(shapes[1], seed=1))


@pytest.mark.parametrize("seed", range(5))
def test_random_shapes_and_types(client, seed):
    generator = np.random.default_rng(seed)
    rows, depth, columns = generator.integers(1, 80, 3)
    batches = np.where(generator.random((2, 2)) < 0.4, 1, [2, 3])
    dtypes = generator.choice(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"], 2)
    a = random((*batches[0], rows, depth), dtypes[0], seed)
    check(client, a, random((*batches[1], depth, columns), dtypes[1], seed + 1))


@pytest.mark.parametrize("dtype", ["uint16", "uint64"])
def test_integers_wrap(client, dtype):
    check(client, random((20, 70), dtype), random((70, 30), dtype, seed=1))


def test_bools(client):
    check(client, random((20, 300)) > 1.5, random((300, 30), seed=1) > 1.5)


def test_mixed_floats(client):
    check(client, small_wholes((20, 70), np.float16), small_wholes((70, 30), seed=1))


def test_float32_has_all_its_bits(either):
    a, b = random((200, 300)), random((300, 100), seed=1)
    exact = a.astype(np.float64) @ b
    # TF32 would be a hundred times further off.
    assert np.abs(either.run("matmul", [a, b])["out"] - exact).max() < 1e-4


def test_narrow_floats_are_added_in_float32(either):
    a, b = np.abs(small_wholes((2, 24, 3000)))
    exact = a @ b.T
    halves = [a.astype(np.float16), b.T.astype(np.float16)]
    assert_same(either.run("matmul", halves)["out"], exact.astype(np.float16))
    result = either.run("matmul", [BFloat16(a), BFloat16(b.T)])["out"]
    assert_same(result.values, BFloat16.nearest(exact).values)


def test_a_long_dot_product_is_accurate(daemon_without_blas, device):
    values = np.abs(random(3_000_000))
    with daemon_without_blas.connect(device) as client:
        result = client.run("matmul", [values, values])["out"]
    assert result == pytest.approx(np.square(values, dtype=np.float64).sum(), rel=1e-5)


@pytest.mark.parametrize("columns", [1, 20])
def test_nan_spreads_from_the_operands_but_not_from_out(either, columns):
    a, b = small_wholes((20, 21)), small_wholes((21, columns), seed=1)
    a[3, 20] = np.nan
    a[5, 0] = np.inf
    out = either.put("resident", np.full((20, columns), np.nan, np.float32))
    either.run("matmul", [a, b, out])
    with np.errstate(invalid="ignore"):
        assert_same(either.get(out), (a[:, :, None] * b).sum(1))


def test_unaligned_slices(either):
    values = small_wholes((28, 9))
    either.call("put", name="sliced", value=values, device=either.device)
    either.run("matmul", [named("sliced", start, start + 9) for start in (1, 10, 19)])
    values[19:] = values[1:10] @ values[10:19]
    assert_same(either.call("get", name="sliced")["value"], values)
    either.call("rm", name="sliced")


def test_in_place_in_a_long_command_list(either):
    x = small_wholes((20, 31))
    shift = np.roll(np.eye(31, dtype=np.float32), 1, axis=1)
    steps = [{"builtin": "matmul", "args": ["x", "shift", "x"]}]
    fields = {"steps": steps, "repeat": 1000, "outputs": ["x"], "device": either.device}
    result = either.call("batch", arrays={"x": x, "shift": shift}, **fields)
    assert_same(result["outputs"]["x"], np.roll(x, 1000, axis=1))


def test_no_access_is_out_of_bounds(client):
    check(client, small_wholes((2, 67, 19)), small_wholes((2, 19, 65), seed=1), check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("setting", ["on", "off"])
def test_blas_is_loaded_by_the_first_product_that_it_suits(new_daemon, device, setting):
    library = {"cpu": "openblas", "cuda": "cublas"}.get(device.split(":")[0])
    if not library or not ctypes.util.find_library(library):
        assert library not in os.environ.get("METALD_REQUIRE", "").split()
        pytest.skip("there is no such library to watch")
    daemon = new_daemon(f"blas = {setting}").start()

    def is_loaded_after(dtype):
        with daemon.connect(device) as client:
            check(client, small_wholes((9, 9), dtype), small_wholes((9, 9), dtype))
        worker = daemon.device_status(device)["worker_pid"]
        return f"lib{library}" in Path(f"/proc/{worker}/maps").read_text()

    assert not is_loaded_after(np.int32)
    assert is_loaded_after(np.float32) == (setting == "on")


@pytest.mark.parametrize(
    ("shapes", "part"),
    [
        (((2, 3), (2, 3)), "as long as a column"),
        (((3,), (4,)), "as long as a column"),
        (((2, 1, 3), (4, 3, 1)), "do not broadcast"),
        (((), (3,)), "mul"),
    ],
)
def test_shapes_that_do_not_fit(cpu, shapes, part):
    with refused("bad_argument", f"{shapes[0]} and {shapes[1]}", part):
        cpu.run("matmul", [random(shapes[0]), random(shapes[1])])


def test_a_result_too_large_for_any_memory(cpu):
    a, b = ({"kind": "zeros", "shape": shape} for shape in ([2**40, 0], [0, 2**40]))
    with refused("bad_argument", "too large"):
        cpu.run("matmul", [a, b])
