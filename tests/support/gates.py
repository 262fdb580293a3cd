"""Keeps a device busy for as long as a test likes, so that no test depends on speed."""

import numpy as np

from support.daemons import wait_until
from support.wire import zeros

GATE = """kernel void gate(volatile device const int *open, device int *out,
constant ulong &patience)
{ for (ulong i = 0; i < patience && *open == 0; i++) {} *out += *open; }"""
NEXT = "kernel void next(device int *x, uint i [[thread_position_in_grid]]) { x[i] += 1; }"
FAULT = "kernel void fault(device int *x) { x[1L << 40] = 1; }"


def named(name, start=None, stop=None):
    return {"kind": "array", "name": name, "from": start, "to": stop}


def state_of(client, job):
    return client.call("history", job=job)[0]["state"]


def write_stalling_compiler(path):
    """A compiler that never finishes a source with the word "endless" in it."""
    path.write_text(
        '#!/bin/sh\ninput=$(cat)\ncase "$input" in *endless*) sleep 100;; esac\n'
        'printf "%s\\n" "$input" | c++ "$@"\n'
    )
    path.chmod(0o755)
    return path


class Gate:
    """A job that runs until `open` is called. On a GPU it gives up by itself after some seconds."""

    def __init__(self, client, /, out=None, **fields):
        self.client = client
        self.switch = client.new_array("shared", np.int32, (1,))
        fields |= self.as_step(zeros(1) if out is None else out)
        self.request = client.send("run", device=client.device, **fields)
        self.job = client.call("history", limit=1)[0]["job"]
        wait_until(lambda: state_of(client, self.job) == "running")

    def as_step(self, out):
        patience = 2**23 if (self.client.device or "").startswith("cuda") else 2**62
        return {
            "kernel": "gate",
            "source": GATE,
            "args": [self.switch, out, patience],
            "threads": 1,
        }

    def open(self, value=1):
        self.switch.values[0] = value

    def finish(self):
        self.open()
        return self.client.receive(self.request)


def prove(client):
    """A kernel runs alone until it has succeeded once."""
    Gate(client).finish()
    client.run("next", [1], source=NEXT)
