"""Adding 1,024 resident floats, from processes in C: see ../load.c."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from support.daemons import BUILD

from .measure import describe, in_turns, report

ROUNDS = 7
SECONDS = 0.15
CLIENTS = 8


class Crowd:
    """Processes of one kind, which work at the same time."""

    def __init__(self, count, kind, in_flight, environment):
        command = [BUILD / "tests" / "bench", "--load", kind, str(in_flight)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.processes = [subprocess.Popen(command, env=environment, **pipes) for _ in range(count)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.stdin.close()
        statuses = [process.wait() for process in self.processes]
        assert not any(statuses), "a process failed, or its results were wrong"

    def work(self, seconds=SECONDS):
        """A row for each: its jobs, its seconds, the median for one, and its processor seconds."""
        for process in self.processes:
            print(seconds, file=process.stdin)
        return np.array([process.stdout.readline().split() for process in self.processes], float)

    def latency(self):
        return self.work()[0, 2]

    def rate(self):
        start = time.perf_counter()
        return self.work()[:, 0].sum() / (time.perf_counter() - start)


def jobs(daemon, device, count, in_flight, kind="kernel"):
    return Crowd(count, kind, in_flight, daemon.environment | {"METALD_DEVICE": device})


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def report_cores(daemon, device, crowd):
    if not Path("/proc/self/stat").exists():
        return
    pids = {"front": daemon.process.pid, "worker": daemon.device_status(device)["worker_pid"]}
    before = {name: processor_seconds(pid) for name, pid in pids.items()}
    _, seconds, _, own = crowd.work(1)[0]
    used = {"client": own} | {name: processor_seconds(pids[name]) - before[name] for name in pids}
    print("    cores kept busy:", ", ".join(f"{name} {used[name] / seconds:.2f}" for name in used))


def bench_one_job(daemon, device, peer, peer_kind, target):
    for kind, title in [("kernel", "a user's kernel"), ("builtin", "the built-in")]:
        with jobs(daemon, device, 1, 1, kind) as ours, Crowd(1, peer_kind, 1, None) as theirs:
            figures = in_turns({"metald": ours.latency, peer: theirs.latency}, ROUNDS)
            report(f"One small job after another, {title}", figures, target)
            if kind == "kernel":
                report_cores(daemon, device, ours)


@contextmanager
def mps_environment():
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "CUDA_MPS_PIPE_DIRECTORY": folder,
            "CUDA_MPS_LOG_DIRECTORY": folder,
        }
        subprocess.run(["nvidia-cuda-mps-control", "-d"], env=environment, check=True)
        try:
            yield environment
        finally:
            subprocess.run(["nvidia-cuda-mps-control"], input=b"quit\n", env=environment)


def report_mps():
    if not shutil.which("nvidia-cuda-mps-control"):
        print("    CUDA MPS: skipped, since it is not installed")
        return
    with mps_environment() as environment:
        for in_flight, title in [(1, "waiting for each"), (64, "back to back")]:
            with Crowd(CLIENTS, "cuda", in_flight, environment) as crowd:
                rates = in_turns({"MPS": crowd.rate}, ROUNDS)["MPS"]
            print("    " + describe(f"8 processes under CUDA MPS, {title}:", rates, "/s"))


def bench_crowds(daemon, device):
    for title, in_flight, peer, processes, target in [
        ("8 processes, each waiting for one job after another", 1, "a context each", CLIENTS, 12),
        ("8 processes with 64 jobs in flight each", 64, "one process back to back", 1, 1),
    ]:
        with ExitStack() as stack:
            ours = stack.enter_context(jobs(daemon, device, CLIENTS, in_flight))
            theirs = stack.enter_context(Crowd(processes, "cuda", in_flight, None))
            figures = in_turns({"metald": ours.rate, peer: theirs.rate}, ROUNDS)
        report(title, figures, target, "/s")
        with jobs(daemon, device, CLIENTS, in_flight, "builtin") as ours:
            rates = in_turns({"built-in": ours.rate}, ROUNDS)["built-in"]
        print("    " + describe("with the built-in:", rates, "/s"))
    report_mps()


def bench(daemon, device):
    if device == "cpu":
        bench_one_job(daemon, device, "an echo over a Unix socket", "echo", 1 / 4)
    elif device == "cuda:0":
        bench_one_job(daemon, device, "a bare launch and wait", "cuda", 1 / 2.5)
        bench_crowds(daemon, device)
