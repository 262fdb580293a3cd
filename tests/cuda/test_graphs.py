"""A list's rounds on CUDA, against a driver of the test's own: see graphs.c."""

import subprocess

import pytest
from support.daemons import BUILD

ROUNDS = 1001
COPIES = [f"{turn % 3} {(turn + ahead) % 3}" for turn in range(ROUNDS) for ahead in (1, 2)]


def submit(failing):
    command = [BUILD / "tests" / "cuda-graphs", str(failing)]
    printed = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    *copies, graphs = printed.splitlines()
    return copies, int(graphs)


def test_most_rounds_go_as_a_graph():
    assert submit(0) == (COPIES, ROUNDS // 24)


@pytest.mark.parametrize("failing", [1, 2, 3, 9, 23, 24, 25, 47, 48, "busy"])
def test_without_a_recording_every_round_is_launched_by_itself(failing):
    assert submit(failing) == (COPIES, 0)
