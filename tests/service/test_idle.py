"""A managed daemon exits when idle, and nothing is lost by it."""

import time
from pathlib import Path

import pytest
from support.daemons import METALD, is_alive, wait_until
from support.terminals import Terminal


def add(connection):
    reply = connection.job("add", [[1], [2]])
    assert reply["outputs"]["out"].tolist() == [3]
    return reply["job"]


def test_it_exits_and_comes_back_with_its_history(account):
    account.configure("idle_exit = 0.1")
    account.service("install")
    with account.connect() as connection:
        process = connection.call("status")["pid"]
        first = add(connection)
        time.sleep(0.4)
        second = add(connection)
    wait_until(lambda: not is_alive(process))
    assert "stopping: idle" in account.log()
    with account.connect() as connection:
        third = add(connection)
    assert first < second < third
    rows = [(row["job"], row["state"]) for row in account.json("history")]
    assert rows == [(third, "done"), (second, "done"), (first, "done")]


def test_clients_that_connect_during_the_exit_are_served(account):
    account.configure("idle_exit = 0.01")
    account.service("install")
    processes = set()
    for step in range(60):
        with account.connect() as connection:
            processes.add(connection.call("status")["pid"])
        time.sleep(0.006 + step * 0.0003)
    assert len(processes) > 1
    assert account.log().count("stopping: idle") >= len(processes) - 1


def test_zero_turns_it_off(account):
    account.configure("idle_exit = 0")
    account.service("install")
    time.sleep(0.4)
    assert [account.status()["pid"]] == account.starts()
    assert len(account.starts()) == 1


def test_an_unmanaged_daemon_stays(new_daemon):
    daemon = new_daemon("idle_exit = 0.01").start()
    time.sleep(0.4)
    assert daemon.status()["pid"] == daemon.process.pid


@pytest.mark.parametrize("value", ["-1", "", "nan", "10 s"])
def test_a_bad_time_is_refused(new_daemon, value):
    assert "or 0 for never" in new_daemon(f"idle_exit = {value}").execute(METALD, status=1).stderr


def test_waiting_to_exit_takes_no_wake_ups(launchd):
    launchd.configure("")
    launchd.service("install")
    with launchd.connect() as connection:
        add(connection)
    [process] = launchd.starts()

    def switches():
        files = Path(f"/proc/{process}/task").glob("*/status")
        return [line for file in files for line in file.read_text().splitlines() if "ctxt" in line]

    def sleeps_through():
        before = switches()
        time.sleep(1.5)
        return before and before == switches()

    assert wait_until(sleeps_through, seconds=10)


def test_top_does_not_start_it_again(account):
    account.configure("")
    account.service("install")
    with Terminal(account, "top", "--interval", 0.05) as terminal:
        process = int(terminal.wait_for(r"process (\d+),")[1])
        account.metalctl("stop")
        terminal.wait_for("^Waiting for a daemon")
        time.sleep(1.5)
        assert "no daemon is running" in account.metalctl("stop", status=3).stderr
        assert account.json("status")["pid"] != process
        terminal.wait_for(r"process (\d+),")
