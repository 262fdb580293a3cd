"""A disk that fills up, and a history that is damaged, while the daemon runs."""

import errno
import shutil
import subprocess

import numpy as np
import pytest
from support.checks import refused
from support.daemons import wait_until
from support.gates import NEXT, Gate, named, wait_until_saved
from support.streams import Reader, make, send
from support.tools import output_of, tool


def small_tmpfs(_):
    return ["-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs"]


def small_btrfs(folder):
    """It copies on write, so even a change to what a file holds takes room."""
    image = folder / "disk.img"
    with image.open("wb") as file:
        file.truncate(24 << 20)
    output_of(tool("mkfs.btrfs"), "--mixed", image)
    return ["-o", "loop", image]


on_btrfs = pytest.mark.parametrize("cramped", [small_btrfs], indirect=True)
on_each_file_system = pytest.mark.parametrize("cramped", [small_tmpfs, small_btrfs], indirect=True)


@pytest.fixture
def cramped(request, new_daemon):
    """A daemon whose files are on a small file system of their own."""
    daemon = new_daemon()
    daemon.disk = daemon.home / "disk"
    daemon.disk.mkdir()
    command = ["mount", *getattr(request, "param", small_tmpfs)(daemon.home), daemon.disk]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("cannot mount this file system")
    try:
        (daemon.disk / "metald.conf").write_text("device = cpu\n")
        daemon.environment["METALD_HOME"] = str(daemon.disk)
        daemon.socket = daemon.disk / "metald.sock"
        yield daemon.start()
        daemon.stop()
    finally:
        subprocess.run(["umount", "--lazy", daemon.disk], check=True)


def flush(daemon):
    subprocess.run(["sync", "--file-system", daemon.disk], check=True)


def append_until_full(file):
    """Says whether there was any room."""
    start = file.tell()
    try:
        while True:
            file.write(bytes(4096))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
    return file.tell() > start


def fill(daemon):
    """Btrfs gives back room that it had reserved when it is flushed."""
    with (daemon.disk / "ballast").open("ab", buffering=0) as ballast:
        flush(daemon)
        while append_until_full(ballast):
            flush(daemon)


def make_room(daemon):
    (daemon.disk / "ballast").unlink()
    flush(daemon)


@on_each_file_system
def test_on_a_full_disk_jobs_and_compiles_go_on_and_their_rows_wait(cramped, device):
    with cramped.connect(device) as client:
        fill(cramped)
        assert client.run("add", [1, 2])["out"] == 3
        result = client.job("next", [1], source=NEXT)
        assert (result["outputs"]["x"], result["compiled"]) == (2, True)
        assert "full" in wait_until(lambda: client.call("status")["history_problem"])
        assert "full" in cramped.metalctl("status").stdout
        assert [row["kernel"] for row in cramped.json("history")] == ["next", "add"]
        make_room(cramped)
        wait_until(lambda: client.call("status")["history_problem"] is None)
        assert [row["state"] for row in client.call("history")] == ["done", "done"]


@on_each_file_system
def test_a_history_that_was_written_just_before_the_disk_filled_is_read(cramped):
    with cramped.connect() as client:
        client.run("add", [1, 2])
        wait_until(lambda: b"add" in (cramped.disk / "history.db-wal").read_bytes())
        fill(cramped)
        assert [row["kernel"] for row in client.call("history")] == ["add"]


@pytest.mark.parametrize("has_file", [True, False])
def test_a_daemon_that_started_on_a_full_disk_shows_its_history(cramped, has_file):
    cramped.metalctl("run", "add", 1, 2)
    cramped.stop()
    if not has_file:
        (cramped.disk / "history.db").unlink()
    fill(cramped)
    cramped.start().metalctl("run", "sum", "[1]")
    kernels = [row["kernel"] for row in cramped.json("history")]
    assert kernels == (["sum", "add"] if has_file else ["sum"])


def test_on_a_full_disk_submit_refuses_and_the_job_never_runs(cramped):
    with cramped.connect() as client:
        client.call("put", name="count", value=np.int32([0]))
        job = {"kernel": "next", "source": NEXT, "args": [named("count")]}
        client.call("run", **job)
        client.call("history")
        fill(cramped)
        with refused("system_error", "not submitted", "No space") as caught:
            client.call("submit", **job)
        assert client.call("get", name="count")["value"] == 1
        make_room(cramped)
        with refused("bad_argument", "no job"):
            client.call("wait", job=caught.value.job)
        client.call("wait", job=client.call("submit", **job)["job"])
        assert client.call("get", name="count")["value"] == 2


def test_a_result_that_finds_the_disk_full_is_given_and_written_once_there_is_room(cramped):
    values = np.arange(100_000, dtype=np.int32)
    with cramped.connect() as client:
        gate = Gate(client)
        job = client.call("submit", kernel="add", args=[np.int32([[0], [1]]), values])["job"]
        client.call("history")
        fill(cramped)
        gate.finish()
        out = client.call("wait", job=job)["outputs"]["out"]
        assert np.array_equal(out, [values, values + 1])
        assert "No space" in client.call("status")["spool_problem"]
        assert f"job {job}" in cramped.metalctl("stop", status=1).stderr
        make_room(cramped)
        wait_until(lambda: (cramped.disk / "jobs" / f"{job}.result").exists())
        wait_until(lambda: client.call("status")["spool_problem"] is None)


def test_a_full_disk_makes_stop_refuse_and_a_signal_says_what_it_lost(cramped, device):
    values = np.arange(100_000, dtype=np.int32)
    with cramped.connect(device) as client:
        client.call("put", name="old", value=values, device=device)
        wait_until_saved(client)
        fill(cramped)
        client.call("put", name="new", value=values, device=device)
        client.run("next", [named("old")], source=NEXT)
    message = cramped.metalctl("stop", status=1).stderr
    assert all(part in message for part in ("@new", "No space", "--force")), message
    assert "@new" in cramped.metalctl("status").stdout
    make_room(cramped)
    cramped.metalctl("stop")
    cramped.process.wait()
    with cramped.start().connect(device) as client:
        assert np.array_equal(client.call("get", name="new")["value"], values)
        assert np.array_equal(client.call("get", name="old")["value"], values + 1)
        client.call("put", name="new", value=np.zeros(5_000_000, np.int32), device=device)
    cramped.stop()
    with cramped.start().connect() as client, refused("interrupted", "lost", "No space"):
        client.call("get", name="new")


@on_each_file_system
def test_streams_go_on_on_a_full_disk_and_are_stored_once_there_is_room(cramped):
    with cramped.connect() as client:
        make(client, "s")
        reader = Reader(client, "s", reader="r")
        fill(cramped)
        send(client, "s", 10, 20, 30)
        assert reader.take(2) == [(1, 10, 0), (2, 20, 0)]
        make_room(cramped)
        wait_until(lambda: client.call("status")["streams_problem"] is None)
        send(client, "s", 40)
    cramped.kill()
    with cramped.start().connect() as client:
        send(client, "s", 50)
        assert Reader(client, "s", reader="r").take(1) == [(5, 50, 2)]


@on_btrfs
def test_a_stream_whose_numbers_cannot_be_stored_says_so_and_makes_stop_refuse(cramped):
    with cramped.connect() as client:
        make(client, "s")
        fill(cramped)
        send(client, "s", 10)
        assert Reader(client, "s").take(1) == [(1, 10, 0)]
    for shown in (cramped.metalctl("status").stdout, cramped.metalctl("stop", status=1).stderr):
        assert "places of %s: No space" in shown
    make_room(cramped)
    cramped.metalctl("stop")
    cramped.process.wait()
    with cramped.start().connect() as client:
        assert send(client, "s", 20) == [2]


@on_each_file_system
def test_stop_refuses_while_the_frames_would_not_fit_on_the_disk(cramped):
    values = np.arange(100_000, dtype=np.int32)
    with cramped.connect() as client:
        make(client, "s")
        send(client, "s", values)
    fill(cramped)
    message = cramped.metalctl("stop", status=1).stderr
    assert all(part in message for part in ("frames in the streams", "No space", "--force")), (
        message
    )
    make_room(cramped)
    cramped.metalctl("stop")
    cramped.process.wait()
    with cramped.start().connect() as client:
        assert Reader(client, "s").take(1) == [(1, values.tolist(), 0)]


def run_many(client, count):
    numbers = []
    while len(numbers) < count:
        sent = [client.submit("add", [1, 2]) for _ in range(500)]
        numbers += [client.receive(number)["job"] for number in sent]
    return numbers


def test_job_numbers_do_not_repeat_across_crashes_on_a_full_disk(cramped):
    fill(cramped)
    numbers = []
    for count in (12_000, 500, 500):
        with cramped.connect() as client:
            numbers += run_many(client, count)
        cramped.kill()
        fill(cramped)
        cramped.start()
    assert len(set(numbers)) == 13_000


def test_a_history_that_is_damaged_while_the_daemon_runs_is_set_aside(daemon):
    history = daemon.home / "history.db"
    with daemon.connect() as client:
        last = max(run_many(client, 2000))
    # This moves the rows from the journal to the file, and out of the daemon's memory.
    daemon.stop()
    with daemon.start().connect() as client:
        rubbish = b"rubbish!" * (history.stat().st_size // 8)
        history.write_bytes(rubbish)
        # SQLite trusts the pages that it has in memory until the head of this file changes.
        with (daemon.home / "history.db-shm").open("r+b") as index:
            index.write(bytes(136))
        assert client.job("add", [1, 2])["job"] > last
        assert "corrupt" in wait_until(lambda: client.call("status")["history_problem"])
        job = client.job("add", [3, 4])["job"]
        assert [row["job"] for row in client.call("history")] == [job, job - 1]
    (kept,) = daemon.home.glob("history.db.corrupt-*[0-9]")
    assert kept.read_bytes() == rubbish
