"""metalctl's ways to give `map` its expression."""

import json
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["map", "a * b + 1", "a=[1,2]", "b=[[10],[20]]"], [[11, 21], [21, 41]]),
        (["map", "a==b", "a=[1,2]", "b=2"], [False, True]),
        (["map", "-a", "a=[1,2]"], [-1, -2]),
        (["run", "map", "-a", "a=[1,2]"], [-1, -2]),
        (["run", "map", "a=[1,2]", "expression=-a"], [-1, -2]),
    ],
)
def test_on_the_command_line(metalctl, words, expected):
    assert json.loads(metalctl(*words).stdout) == expected


def test_submitted_and_in_the_history(metalctl):
    job = metalctl("submit", "map", "-a", "a=[1,2]").stdout.strip()
    assert json.loads(metalctl("wait", job).stdout) == [-1, -2]
    assert "expression: '-a', a: int32(2,)" in metalctl("history", job).stdout


def test_in_a_file_of_steps(metalctl):
    steps = [
        {"builtin": "map", "args": {"expression": "a / 2", "a": "x", "out": "y"}},
        {"kernel": "map", "args": ["-a", "y"], "named_args": {"a": "y"}},
    ]
    listed = {"arrays": {"x": [1, 2], "y": None}, "steps": steps, "outputs": ["y"]}
    Path("list.json").write_text(json.dumps(listed))
    assert json.loads(metalctl("batch", "list.json").stdout) == [-0.5, -1]


def test_a_users_kernel_may_be_called_map(metalctl):
    Path("map.metal").write_text("kernel void map(device int *x) { *x += 1; }")
    assert json.loads(metalctl("run", "-f", "map.metal", "map", "[1]").stdout) == [2]


def test_a_mistake_is_bad_input(metalctl):
    assert "  a + * 2\n      ^" in metalctl("map", "a + * 2", "a=1", status=2).stderr
