"""Many dispatches as one job."""

import numpy as np
import pytest
from support.checks import assert_same, random, refused, source
from support.gates import named
from support.wire import RemoteError, zeros

SPREAD = {"kernel": "spread", "args": ["now", "next", "$step"]}


def batch(client, **fields):
    return client.call("batch", source=source("lists"), device=client.device, **fields)


def spread(values, rounds):
    for step in range(rounds):
        values = np.roll(values, -1, 1) * np.uint32(3) + np.roll(values, 1, 0) + np.uint32(step)
    return values


@pytest.mark.parametrize("rounds", [1, 2, 7, 768, 10_001])
def test_a_stencil_of_many_steps_is_one_job(client, rounds):
    start = random((5, 9), np.uint32)
    result = batch(
        client,
        arrays={"now": start, "next": None},
        steps=[SPREAD],
        swap=[["now", "next"]],
        repeat=rounds,
        outputs=["now", "next"],
    )
    assert_same(result["outputs"]["now"], spread(start, rounds))
    assert_same(result["outputs"]["next"], spread(start, rounds - 1))
    assert client.call("history", job=result["job"])[0]["kernel"] == "batch: spread"


@pytest.mark.parametrize("kind", ["shared", "resident"])
@pytest.mark.parametrize("rounds", [3, 4, 1001])
def test_a_clients_array_ends_with_what_its_name_stands_for(client, kind, rounds):
    start = random((6, 1000), np.uint32)
    array = client.put(kind, start)
    arrays = {"now": array, "next": zeros(6, 1000)}
    result = batch(client, arrays=arrays, steps=[SPREAD], swap=[["now", "next"]], repeat=rounds)
    assert result["outputs"] == {}
    assert_same(client.get(array), spread(start, rounds))


@pytest.mark.parametrize("rounds", [3, 4, 5, 1000])
def test_three_arrays_take_turns(client, rounds):
    before, now = random((2, 10), np.uint32)
    outputs = batch(
        client,
        arrays={"before": before, "now": now, "next": None},
        steps=[{"kernel": "leap", "args": ["before", "now", "next"]}],
        swap=[["before", "now", "next"]],
        repeat=rounds,
        outputs=["before", "now"],
    )["outputs"]
    for _ in range(rounds):
        before, now = now, before + np.uint32(2) * now
    assert_same(outputs["before"], before)
    assert_same(outputs["now"], now)


def test_the_step_counter_has_its_parameters_type(client):
    steps = [{"kernel": "note", "args": ["log", "$step", "$step", "$step"], "threads": 1}]
    result = batch(client, arrays={"log": zeros(2000)}, steps=steps, repeat=2000, outputs=["log"])
    assert_same(result["outputs"]["log"], 2 * np.arange(2000, dtype=np.float32))
    with refused("bad_argument", "step 1", "'low'", "count to 69999"):
        batch(client, arrays={"log": zeros(70_000)}, steps=steps, repeat=70_000)


def test_setup_built_ins_constants_and_a_stored_result(client):
    values = np.arange(1000, dtype=np.uint32)
    result = batch(
        client,
        constants={"factor": 2},
        arrays={"x": values, "sum": None, "total": np.uint64(0)},
        setup=[{"kernel": "scale", "args": ["x"], "constants": {"factor": 5}}],
        steps=[
            {"kernel": "scale", "args": ["x"]},
            {"builtin": "sum", "args": {"a": "x", "out": "sum"}},
            {"builtin": "add", "args": ["total", "sum", "total"]},
        ],
        repeat=3,
        outputs=["total"],
        store={"x": "scaled"},
    )
    assert result["outputs"]["total"] == int(values.sum()) * 5 * (2 + 4 + 8)
    assert_same(client.run("add", [named("scaled"), np.uint32(0)])["out"], values * np.uint32(40))
    client.call("rm", name="scaled")


def test_structs_are_laid_out_by_their_first_parameter(client):
    bodies = [{"position": [0, 0, 0], "speed": [1, 2, index]} for index in range(2)]
    steps = [{"kernel": "move", "args": ["bodies", time]} for time in (0.5, 0.25)]
    result = batch(client, arrays={"bodies": bodies}, steps=steps, repeat=4, outputs=["bodies"])
    assert [body["position"] for body in result["outputs"]["bodies"]] == [[3, 6, 0], [3, 6, 3]]


def test_thousands_of_different_steps(client):
    steps = [{"builtin": "add", "args": ["x", index, "x"]} for index in range(3000)]
    result = batch(client, arrays={"x": [0, 1]}, steps=steps, outputs=["x"])
    assert_same(result["outputs"]["x"], np.int32([0, 1]) + sum(range(3000)))


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({"steps": [SPREAD | {"args": ["now", "nxt", 0]}]}, ["step 1", "'nxt'", "now, next"]),
        ({"steps": [SPREAD, {"kernel": "scale", "args": []}]}, ["step 2", "factor"]),
        ({"steps": [SPREAD | {"args": {"now": "now", "step": 0}}]}, ["no value", "'next'"]),
        ({"steps": [SPREAD | {"args": ["next", "now", 0]}]}, ["no value", "'now'"]),
        ({"steps": [SPREAD | {"args": ["$step", "next", 0]}]}, ["$step"]),
        ({"steps": [{"builtin": "sum", "args": ["now"]}]}, ["no value", "'out'"]),
        ({"steps": [{"builtin": "sum", "args": ["next"]}]}, ["no step has written"]),
        ({"setup": [{"args": []}]}, ["setup step 1", "'kernel' or"]),
        ({"steps": [SPREAD | {"repeat": 2}]}, ["step 1", "unknown field 'repeat'"]),
        ({"swap": ["now", "next"]}, ["'swap'", "lists"]),
        ({"swap": [["now", "now"]]}, ["'swap'", "twice"]),
        ({"swap": [["now", "next"], ["next", "now"]]}, ["'swap'", "twice"]),
        ({"swap": [["now", "spare"]]}, ["no step uses the array 'spare'"]),
        ({"outputs": ["missing"]}, ["no array 'missing'"]),
        ({"store": {"spare": "x"}}, ["no output 'spare'"]),
        ({"arrays": {"a b": 1}}, ["identifier"]),
        (
            {
                "setup": [{"builtin": "sum", "args": {"a": "spare", "out": "total"}}],
                "swap": [["now", "spare"]],
            },
            ["uint32 of shape (2, 2)", "int32 of shape (1,)"],
        ),
    ],
)
def test_mistakes_are_named(cpu, change, parts):
    arrays = {"now": np.ones((2, 2), np.uint32), "next": None, "spare": [1], "total": None}
    with pytest.raises(RemoteError, match=r"^bad_") as caught:
        batch(cpu, **({"arrays": arrays, "steps": [SPREAD]} | change))
    assert [part for part in parts if part not in caught.value.message] == []
    assert cpu.call("arrays") == []
