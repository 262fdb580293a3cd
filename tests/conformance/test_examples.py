"""The programs in client/examples, and the same jobs from the command line."""

import json

import numpy as np
import pytest
from support.checks import assert_same, random
from support.daemons import BUILD, EXAMPLES


@pytest.fixture
def example(shared_daemon, device):
    """Runs one, and gives the numbers after the colon of each line that it prints."""

    def run(name):
        program = BUILD / "examples" / name
        done = shared_daemon.execute(program, cwd=EXAMPLES, env={"METALD_DEVICE": device})
        assert shared_daemon.json("history", "-n", 1)[0]["device"] == device
        rows = [line.split(":")[1].replace(",", "").split() for line in done.stdout.splitlines()]
        return [[float(word) for word in row if not word.isalpha()] for row in rows]

    return run


def advanced_positions(steps):
    scene = json.loads((EXAMPLES / "scene.json").read_text())
    push = sum(np.array(force["direction"]) * force["strength"] for force in scene["forces"])
    tick = scene["time_step"]
    return [
        (
            body["position"]
            + np.array(body["velocity"]) * tick * steps
            + push / body["mass"] * tick**2 * steps * (steps + 1) / 2
        ).tolist()
        for body in scene["bodies"][: scene["body_count"]]
    ]


def test_square(example):
    assert example("square") == [np.square([1.5, 2, 3, 4]).tolist()]


def test_matrix(example):
    matrix = np.arange(1, 7).reshape(2, 3)
    assert example("matrix") == (matrix / 2).tolist() + np.fliplr(matrix).tolist()


def test_scene(example):
    assert example("scene") == advanced_positions(4)


def test_add_arrays(example):
    sums = [np.arange(length) + np.arange(length) % 7 + 0.5 for length in (1, 257, 1_000_003)]
    assert example("add_arrays") == [[values[-1], values.sum()] for values in sums]


def test_totals(example):
    total = sum(range(-1000, 10_000_000 - 1000))
    assert example("totals") == [[total], [total], [6, 15, 24]]


def test_a_struct_is_a_json_object(shared_daemon, device):
    scene = (EXAMPLES / "scene.json").read_text()
    words = [
        "-f",
        EXAMPLES / "scene.metal",
        "advance",
        scene,
        3,
        "--threads",
        4,
        "--device",
        device,
    ]
    outputs = shared_daemon.json("run", *words)["outputs"]
    assert [body["position"] for body in outputs["scene"]["bodies"][:3]] == advanced_positions(3)
    assert outputs["steps"] == 3


@pytest.mark.parametrize("length", [1, 257, 1_000_003])
def test_adding_npy_files(metalctl, device, length):
    a, b = random((2, length))
    np.save("a.npy", a)
    np.save("b.npy", b)
    metalctl(
        "run",
        "-f",
        EXAMPLES / "add_arrays.metal",
        "add_arrays",
        "a.npy",
        "b.npy",
        "-o",
        "c.npy",
        "--device",
        device,
    )
    assert_same(np.load("c.npy"), a + b)


def test_summing_ten_million_integers_from_a_file(metalctl, device):
    values = random(10_000_000, np.int32)
    np.save("values.npy", values)
    assert int(metalctl("run", "sum", "values.npy", "--device", device).stdout) == values.sum(
        dtype=int
    )
    words = [
        "partial_totals",
        "values.npy",
        "zeros:1000",
        10_000,
        "--threads",
        1000,
        "-o",
        "totals.npy",
    ]
    metalctl("run", "-f", EXAMPLES / "totals.metal", *words, "--device", device)
    assert_same(np.load("totals.npy"), values.reshape(1000, -1).sum(1, np.int64))
