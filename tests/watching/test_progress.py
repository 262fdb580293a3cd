"""The progress line. Work is held up for as long as a test looks, so none depends on speed."""

import os
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from support.daemons import wait_until
from support.gates import NEXT, Gate, prove, write_stalling_compiler
from support.histories import store_rows
from support.terminals import Terminal, width_of

MIB = 2**20
SPIN = "kernel void spin(volatile device int *x) { while (*x == 0) {} }"
LONGER_THAN_THE_QUIET_SECONDS = 1


class Narrows:
    """A forwarded socket that passes only so many bytes each way, until it is opened."""

    def __init__(self, daemon, allowance):
        self.daemon = daemon
        self.allowance = allowance
        self.opened = threading.Event()
        self.env = {"METALD_SOCKET": str(daemon.home / "forwarded")}
        self.sockets = ExitStack()
        self.listener = self.sockets.enter_context(socket.socket(socket.AF_UNIX))
        self.listener.bind(self.env["METALD_SOCKET"])
        self.listener.listen()
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.opened.set()
        self.sockets.close()

    def accept(self):
        with suppress(OSError):
            while near := self.sockets.enter_context(self.listener.accept()[0]):
                far = self.sockets.enter_context(self.daemon.connect()).socket
                for ends in (near, far), (far, near):
                    threading.Thread(target=self.forward, args=ends, daemon=True).start()

    def forward(self, source, target):
        passed = 0
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
                passed += len(data)
                if passed >= self.allowance:
                    self.opened.wait()
            target.shutdown(socket.SHUT_WR)


@pytest.fixture
def gate(daemon):
    with daemon.connect() as client:
        prove(client)
        client.run("add", [1, 2])
        gate = Gate(client)
        yield gate
        gate.open()


def test_a_run_says_that_it_is_queued_and_leaves_no_trace(daemon, gate):
    with Terminal(daemon, "run", "add", 1, 2, stdout=subprocess.PIPE) as terminal:
        terminal.wait_for(rf"^job {gate.job + 1} on cpu: queued with 1 other job  \(.*s\)$")
        gate.open()
        assert terminal.finish() == 0
        assert terminal.process.stdout.read() == b"3\n"
        (line,) = terminal.screen.text().splitlines()
        assert line.startswith(f"job {gate.job + 1} on cpu: threads")
        assert "queued" not in line


def test_a_wait_follows_its_job_from_the_queue_to_the_device(daemon, gate, tmp_path):
    (tmp_path / "spin.metal").write_text(SPIN)
    job = daemon.json("submit", "-f", tmp_path / "spin.metal", "spin", "[0]", "--timeout", 2)["job"]
    with Terminal(daemon, "wait", job) as terminal:
        terminal.wait_for(f"^job {job} on cpu: queued")
        gate.open()
        terminal.wait_for(f"^job {job} on cpu: running")
        assert terminal.finish() == 1
        assert terminal.screen.text().startswith("metalctl: ")


def test_compiling(new_daemon, tmp_path):
    compiler = write_stalling_compiler(tmp_path / "compiler")
    daemon = new_daemon(f"device = cpu\ncompiler = {compiler}").start()
    source = tmp_path / "next.metal"
    source.write_text(NEXT + "\nconstant int endless = 1;")
    with Terminal(daemon, "run", "-f", source, "next", "[1]") as terminal:
        terminal.wait_for("^job 1 on cpu: compiling")
    with Terminal(daemon, "compile", source) as terminal:
        terminal.wait_for("^compiling")


def test_a_transfer_each_way(daemon, tmp_path):
    values = np.arange(8 * MIB, dtype=np.int32)
    np.save(tmp_path / "in.npy", values)
    for words, shown in [
        (["put", "x", tmp_path / "in.npy"], r"^sending  \[#{10,12}-+\]  [56]\d% of 32.0 MiB"),
        (["get", "x", "-o", tmp_path / "out.npy"], r"\[#{9,10}-+\]  (49|50)% of 32(.0)? MiB"),
    ]:
        (daemon.home / "forwarded").unlink(missing_ok=True)
        narrows = Narrows(daemon, 16 * MIB)
        with narrows, Terminal(daemon, *words, env=narrows.env) as terminal:
            terminal.wait_for(shown)
            terminal.resize(25, 10)
            terminal.wait_until(lambda text: width_of(text) < 25)
            narrows.opened.set()
            assert terminal.finish() == 0
            assert "%" not in terminal.screen.text()
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), values)


def test_reading_and_writing_a_file(daemon, tmp_path):
    """Both are pipes, which go as fast as the test lets them."""
    np.save(tmp_path / "whole.npy", np.arange(8 * MIB, dtype=np.int32))
    whole = (tmp_path / "whole.npy").read_bytes()
    given, result = tmp_path / "in.npy", tmp_path / "out.npy"
    os.mkfifo(given)
    os.mkfifo(result)
    with Terminal(daemon, "run", "add", given, 0, "-o", result) as terminal:
        terminal.resize(200, 10)
        with given.open("wb") as feed:
            feed.write(whole[: 10 * MIB])
            terminal.wait_for(r"^reading .*in\.npy .*8(\.0)? MiB")
            feed.write(whole[10 * MIB :])
        with result.open("rb") as drain:
            terminal.wait_for(r"^writing .*out\.npy .*% of 32(\.0)? MiB")
            assert drain.read() == whole
        assert terminal.finish() == 0
        assert "MiB" not in terminal.screen.text()


def test_a_long_history(daemon):
    store_rows(daemon, [{}] * 20_000)
    narrows = Narrows(daemon, MIB)
    with narrows, Terminal(daemon, "history", "--stats", env=narrows.env) as terminal:
        terminal.wait_for(r"^reading the history  \d{4} jobs")
        narrows.opened.set()
        terminal.wait_for(r"\AKERNEL .*\nk +cpu +20000 ")


def test_nothing_is_drawn_where_it_would_be_in_the_way(daemon, gate):
    words = ("run", "add", 1, 2)
    with ExitStack() as stack:
        terminals = [
            stack.enter_context(Terminal(daemon, *words, **options))
            for options in (
                {"stderr": subprocess.PIPE},
                {"env": {"TERM": "dumb"}},
                {"script": '"$@" & wait'},
            )
        ]
        wait_until(lambda: daemon.status()["jobs_unfinished"] == 4)
        time.sleep(LONGER_THAN_THE_QUIET_SECONDS)
        gate.open()
        for terminal in terminals:
            assert terminal.finish() == 0
            assert terminal.received.startswith("3\r\n")
        assert terminals[0].process.stderr.read().startswith(b"job ")


def test_nothing_is_drawn_in_the_first_half_second(daemon, gate):
    started = time.monotonic()
    with Terminal(daemon, "run", "add", 1, 2) as terminal:
        terminal.wait_until(lambda _: terminal.received)
        assert time.monotonic() - started >= 0.5
