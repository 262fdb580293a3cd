"""Libraries that every client can call by name."""

import numpy as np
import pytest
from support.checks import refused
from support.gates import Gate


def adds(amount):
    return f"kernel void next(device int *x) {{ *x += {amount}; }}"


def next_of(client, kernel="mine.next", **fields):
    return int(client.run(kernel, [0], **fields)["x"])


def test_one_client_registers_and_all_call_also_after_a_restart(daemon, device):
    with daemon.connect(device) as client:
        client.call("load", name="mine", source=adds("AMOUNT"), defines=["AMOUNT=4"])
    daemon.stop()
    with daemon.start().connect(device) as client:
        assert (next_of(client), next_of(client, "next", library="mine")) == (4, 4)
        assert client.call("history", limit=2)[1]["kernel"] == "mine.next"
        steps = [{"kernel": "mine.next", "args": ["x"]}]
        fields = {"arrays": {"x": [1]}, "outputs": ["x"], "device": device}
        assert client.call("batch", steps=steps, repeat=2, **fields)["outputs"]["x"] == 9
        client.call("unload", library="mine")
        with refused("unknown_kernel", "no library 'mine'"):
            next_of(client)


def test_a_queued_job_keeps_its_version(connect):
    client = connect()
    gate = Gate(client)
    requests = []
    for amount in (1, 2):
        client.send("load", name="mine", source=adds(amount))
        requests.append(client.submit("mine.next", [0]))
    client.call("unload", library="mine")
    gate.finish()
    assert [int(client.receive(number)["outputs"]["x"]) for number in requests] == [1, 2]


def test_a_file_in_the_kernel_folder_counts_as_it_is_now(daemon):
    folder = daemon.home / "kernels"
    folder.mkdir()
    with daemon.connect() as client:
        (folder / "mine.metal").write_text('#include "amount.h"\n' + adds("AMOUNT"))
        with refused("compile_error", "amount.h", "not found"):
            next_of(client)
        for amount in (1, 2, 1, 2):
            (folder / "amount.h").write_text(f"#define AMOUNT {amount}\n")
            assert (next_of(client), next_of(client)) == (amount, amount)
        client.call("load", name="mine", source=adds(7))
        assert next_of(client) == 7
        assert [(each["name"], each["registered"]) for each in client.call("libraries")] == [
            ("mine", True)
        ]
        client.call("unload", library="mine")
        assert next_of(client) == 2
        with refused("bad_argument", "mine.metal; remove that"):
            client.call("unload", library="mine")
        (folder / "mine.metal").write_bytes(adds(1).encode("utf-16"))
        with refused("bad_argument", "UTF-8"):
            next_of(client)
        (folder / "mine.metal").unlink()
        with refused("unknown_kernel", str(folder)):
            next_of(client)


def test_the_kernel_folder_can_be_anywhere(new_daemon, tmp_path):
    (tmp_path / "mine.metal").write_bytes(b"\xef\xbb\xbf" + adds(3).encode() + b"\r\n")
    with new_daemon(f"kernel_folder = {tmp_path}").start().connect("cpu") as client:
        assert client.run("mine.next", [np.int32(1)])["x"] == 4


@pytest.mark.parametrize("name", ["", "7", "../x", "a/b", "a.b", "a" * 101])
def test_a_name_is_never_a_path(cpu, name):
    with refused("bad_argument", "a library's name"):
        cpu.call("load", name=name, source=adds(1))
    with refused("bad_argument", "library"):
        next_of(cpu, "next", library=name)
