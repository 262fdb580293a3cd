"""Many clients' jobs, while clients and workers are killed. `make soak` runs this."""

import argparse
import os
import random
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from support.daemons import BUILD, Daemon
from support.footprint import MIB, assert_returns_to, baseline, is_sanitized

CLIENTS = 16
PROGRAM = BUILD / "tests" / "soak_client"
KERNELS = Path(__file__).with_name("kernels.metal")
COMMON = np.arange(96, dtype=np.uint32) ** 2
STATES = {0: "done", 11: "interrupted", 12: "cancelled"}  # by metald_status

# What the allocator may keep. A leak of the smallest block in each of a million jobs is more.
SPARE_RESIDENT = 24 * MIB
SPARE_MAPPINGS = 32


def configuration(jobs):
    return f"device = cpu\nhistory_rows = {2 * jobs + 1_000_000}"


def jobs_ended(status):
    return status["jobs_done"] + status["jobs_not_done"]


class Soak:
    def __init__(self, daemon, witness, seed):
        self.daemon = daemon
        self.witness = witness
        self.random = random.Random(seed)
        self.journal = daemon.home / "journal"
        self.clients = {}
        self.kills = Counter()

    def start_client(self, index):
        with self.journal.open("ab") as journal:
            self.clients[index] = subprocess.Popen(
                [PROGRAM, KERNELS, f"own{index}", str(self.random.getrandbits(63))],
                env=self.daemon.environment | {"METALD_DEVICE": self.witness.device},
                stdin=subprocess.PIPE,
                stdout=journal,
            )

    def kill_client(self, index):
        client = self.clients.pop(index)
        client.kill()
        client.stdin.close()
        return client.wait()

    def kill_one(self):
        if self.random.random() < 0.5:
            index = self.random.randrange(CLIENTS)
            assert self.kill_client(index) == -signal.SIGKILL, "a client had failed"
            self.start_client(index)
            self.kills["clients"] += 1
        else:
            os.kill(self.daemon.device_status(self.witness.device)["worker_pid"], signal.SIGKILL)
            self.kills["workers"] += 1
            while self.worker_deaths() < self.kills["workers"]:
                time.sleep(0.001)

    def worker_deaths(self):
        return self.daemon.device_status(self.witness.device)["worker_deaths"]

    def count_replies(self):
        """libmetald hides a second reply, so this client looks at every message that it gets."""
        expected = {self.witness.submit("add", [index, 7]): index + 7 for index in range(4)}
        while expected:
            _, number, error, result = self.witness.next_message()
            assert number in expected, f"request {number} was answered twice"
            assert not error, error
            assert result["outputs"]["out"] == expected.pop(number)

    def work(self, jobs, kills):
        """Kills come at random counts of jobs, so that a slow machine gets the same soak."""
        goal = jobs_ended(self.witness.call("status")) + jobs
        moments = sorted(goal - self.random.randrange(jobs) for _ in range(kills))
        for index in range(CLIENTS):
            self.start_client(index)
        while (ended := jobs_ended(self.witness.call("status"))) < goal or moments:
            assert all(client.poll() is None for client in self.clients.values()), "a client failed"
            if moments and ended >= moments[0]:
                moments.pop(0)
                self.kill_one()
            self.count_replies()
            time.sleep(0.01)
        for client in self.clients.values():
            client.stdin.close()
        assert [client.wait(300) for client in self.clients.values()] == [0] * CLIENTS
        self.clients.clear()

    def run(self, jobs, kills):
        self.witness.call("put", name="common", value=COMMON, device=self.witness.device)
        try:
            self.work(jobs, kills)
        finally:
            for index in list(self.clients):
                with suppress(OSError):
                    self.kill_client(index)
        assert np.array_equal(self.witness.call("get", name="common")["value"], COMMON)
        for array in self.witness.call("arrays"):
            self.witness.call("rm", name=array["name"])
        self.count_replies()

    def check_outcomes(self):
        """The daemon's counters, its history and what its clients saw must tell one story."""
        last = self.witness.call("history", limit=1)[0]["job"]
        status = self.witness.call("status")
        assert (jobs_ended(status), status["history_problem"]) == (last, None)
        with closing(sqlite3.connect(self.daemon.home / "history.db")) as database:
            states = dict(database.execute("SELECT job, state FROM jobs"))
        assert sorted(states) == list(range(1, last + 1))
        totals = Counter(states.values())
        assert set(totals) <= set(STATES.values()), totals
        assert totals["done"] == status["jobs_done"]
        assert self.kills["workers"] or not totals["interrupted"]
        assert self.worker_deaths() == self.kills["workers"]
        records = np.fromfile(self.journal, np.uint64).reshape(-1, 2).tolist()
        numbered = [(job, STATES[code]) for job, code in records if job]
        assert len(dict(numbered)) == len(numbered), "two jobs had one number"
        assert not [(job, state) for job, state in numbered if states[job] != state]
        seen = Counter(STATES[code] for _, code in records)
        assert seen <= totals, (seen, totals)
        return totals, seen


def soak(daemon, device, jobs, kills, seed):
    """Fails at anything wrong, and otherwise returns a summary."""
    with daemon.connect(device) as witness:
        trial = Soak(daemon, witness, seed)
        trial.run(jobs // 50, 0)
        before = baseline(witness)
        started = time.monotonic()
        trial.run(jobs, kills)
        seconds = time.monotonic() - started
        kept = witness.call("status")["host_memory_in_use"]
        after = assert_returns_to(witness, before)
        totals, seen = trial.check_outcomes()
    summary = (
        f"{totals.total()} jobs from {CLIENTS} clients on {device}, seed {seed}, {seconds:.0f} s\n"
        f"killed: {trial.kills['clients']} clients, {trial.kills['workers']} workers\n"
        f"history: {dict(totals)}\n"
        f"seen by clients, with no wrong result: {dict(seen)}\n"
        f"descriptors: {before.descriptors} -> {after.descriptors}\n"
        f"mappings: {before.mappings} -> {after.mappings}, "
        f"of shared memory {before.shared_mappings} -> {after.shared_mappings}\n"
        f"host_memory_in_use: {before.host_memory} -> {after.host_memory}, "
        f"after giving up {kept / MIB:.1f} MiB kept for reuse\n"
        f"resident: {before.resident / MIB:.1f} -> {after.resident / MIB:.1f} MiB"
    )
    if not is_sanitized():
        assert after.resident <= before.resident + SPARE_RESIDENT, summary
        assert after.mappings <= before.mappings + SPARE_MAPPINGS, summary
    return summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--jobs", "--kills", "--seed"):
        parser.add_argument(option, type=int, required=True)
    options = parser.parse_args()
    daemon = Daemon(configuration(options.jobs))
    try:
        with daemon.start().connect(os.environ.get("METALD_DEVICE") or "cpu") as client:
            device = client.job("add", [1, 2])["device"]
        print(soak(daemon, device, options.jobs, options.kills, options.seed))
    finally:
        daemon.dispose()


if __name__ == "__main__":
    main()
