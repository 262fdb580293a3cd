"""Seeded random programs on named arrays, from several connections, against NumPy."""

import os
import signal
from contextlib import ExitStack

import numpy as np
import pytest
from support.checks import assert_same
from support.daemons import wait_until
from support.programs import LONG, NAMES, Program
from support.wire import RemoteError

REQUESTS = 300
CONNECTIONS = 4


def send_all(daemon, device, program, stack, after=lambda request, client: None):
    """Nothing is waited for, except that each request has arrived before another client's."""
    clients = [stack.enter_context(daemon.connect(device)) for _ in range(CONNECTIONS)]
    previous = clients[0]
    sent = []
    for request in program.requests(REQUESTS):
        client = program.random.choice([previous, previous, *clients])
        if client is not previous:
            previous.call("status")
        sent.append((request, client, client.send(request.method, **request.fields)))
        previous = client
        after(request, client)
    return sent


def outcome_of(client, number):
    try:
        return client.receive(number)
    except RemoteError as error:
        return error


def check_all(sent, excuses=()):
    """A request that failed counts as not made: whatever it left must stop those that read it."""
    model = {}
    unsure = set()  # names that an interrupted request held for a while
    for position, (request, client, number) in enumerate(sent):
        outcome = outcome_of(client, number)
        code = outcome.code if isinstance(outcome, RemoteError) else None
        context = f"request {position}, {request.method} {request.fields}: {outcome}"
        missing = set(request.needs) - set(model)
        if code in excuses:
            unsure |= set(request.makes)
        elif request.method == "rm" and missing and missing <= unsure:
            assert code in (None, "bad_argument"), context
        elif missing:
            assert code == "bad_argument", context
        else:
            assert code is None, context
            if (expected := request.apply(model)) is not None:
                assert_same(request.value_of(outcome), expected)


def remove_names(daemon):
    with daemon.connect() as client:
        for array in client.call("arrays"):
            if array["name"] in NAMES:
                client.call("rm", name=array["name"])


@pytest.mark.parametrize("seed", range(12))
def test_requests_take_effect_in_the_order_of_their_arrival(shared_daemon, device, seed):
    with ExitStack() as stack:
        stack.callback(remove_names, shared_daemon)
        check_all(send_all(shared_daemon, device, Program(seed, device), stack))


def test_with_dying_workers_each_is_right_or_interrupted(daemon, device):
    def maybe_kill(request, client):
        is_long = request.fields.get("repeat") == LONG
        if is_long:
            wait_until(lambda: client.call("history", limit=1)[0]["state"] != "queued")
        if is_long or program.random.random() < 1 / 200:
            status = daemon.device_status(device)
            os.kill(status["worker_pid"], signal.SIGKILL)
            wait_until(
                lambda: daemon.device_status(device)["worker_deaths"] > status["worker_deaths"]
            )
            # A device whose workers never finish anything gives up, and that is not the subject.
            assert witness.run("add", [1, 2], priority="high")["out"] == 3

    with daemon.connect(device) as witness:
        assert_same(witness.run("add", [1, 2])["out"], np.int32(3))
        for seed in range(100, 106):
            program = Program(seed, device, long_share=0.08)
            with ExitStack() as stack:
                stack.callback(remove_names, daemon)
                check_all(send_all(daemon, device, program, stack, maybe_kill), ["interrupted"])
    assert daemon.device_status(device)["worker_deaths"] > 10
