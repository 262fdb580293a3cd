"""What is written reads back, arrives whole or not at all, and fits where it goes."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support.checks import assert_same, random
from support.daemons import METALCTL, wait_until
from support.footprint import is_sanitized

INTEGERS = {"bool": "?", "char": "i1", "long": "i8", "ulong": "u8"}


def hard_values(name):
    """As bytes. Text has one NaN, so there is no other among them."""
    if name in INTEGERS:
        values = random(400, INTEGERS[name])
        if name != "bool":
            values[:2] = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
        return values.tobytes()
    every = np.arange(2**16, dtype=np.uint32)
    values = {
        "half": every.astype(np.uint16).view(np.float16),
        "bfloat": (every << 16).view(np.float32),
        "float": np.append(every << 16, random(2**14, np.uint32)).view(np.float32),
    }[name]
    values[np.isnan(values)] = np.nan
    return (values.view(np.uint16)[1::2] if name == "bfloat" else values).tobytes()


@pytest.mark.parametrize("name", [*INTEGERS, "half", "bfloat", "float"])
def test_every_format_reads_back_to_the_same_bits(metalctl, run, name):
    Path("in.bin").write_bytes(hard_values(name))
    metalctl("put", "hard", "raw:in.bin", "--type", name)
    files = ["a.npy", "a.npz", "a.json", "a.csv", "a.TSV", "a.txt", "raw:a.bin"]
    metalctl("get", "hard", *[word for file in files for word in ("-o", file)])
    Path("printed").write_text(metalctl("get", "hard").stdout)
    metalctl("rm", "hard")
    for file in [*files, "printed"]:
        done = run(f"keep_{name}", file, "-o", "raw:out.bin")
        assert Path("out.bin").read_bytes() == hard_values(name), file
        assert "warning" not in done.stderr


def test_numpy_reads_the_tables(run):
    values = random((5, 3), np.float16)
    np.save("in.npy", values)
    run("keep_half", "in.npy", "-o", "out.csv", "-o", "out.tsv")
    assert_same(np.loadtxt("out.csv", np.float32, delimiter=","), np.float32(values))
    assert_same(np.loadtxt("out.tsv", np.float32, delimiter="\t"), np.float32(values))
    assert "shape (1, 1, 1)" in run("keep_int", "[[[1]]]", "-o", "out.csv", status=2).stderr


def test_structs_go_through_a_table(run):
    spins = [{"rate": 0.5, "flipped": True}, {"rate": "-Infinity", "flipped": False}]
    bodies = [{"position": [1.5, 2, 3], "id": 2**64 - 1, "spins": spins}] * 2
    run("keep_Body", json.dumps(bodies), "-o", "out.csv")
    assert Path("out.csv").read_text().startswith("position[0],position[1],position[2],id,spins[0]")
    assert json.loads(run("keep_Body", "out.csv").stdout) == bodies
    assert "holds structs" in run("keep_Body", "out.csv", "-o", "raw:out.bin", status=2).stderr


@pytest.mark.parametrize("place", ["-", "csv:-", "json:-", "png:-", "npz:/dev/stdout"])
def test_each_format_pipes_into_the_next_metalctl(metalctl, run, place):
    piped = run("keep_uchar", "[[1, 2, 3], [4, 5, 250]]", "-o", place, text=False).stdout
    assert metalctl("run", "sum", "-", input=piped, text=False).stdout == b"265\n"


def test_standard_output_holds_one_thing(run):
    assert run("both", "[1.5]", "-o", "x=x.npy").stdout == "[1]\n"
    done = run("both", "[1.5]", "-o", "y=csv:-")
    assert (done.stdout, "'x' is not shown" in done.stderr) == ("1\n", True)
    assert "cannot both" in run("keep_int", "1", "-o", "-", "--json", status=2).stderr


def on_a_terminal(daemon, *words):
    ours, theirs = pty.openpty()
    command = [METALCTL, "run", "-f", "keep.metal", *words]
    shown = b""
    with subprocess.Popen(
        command, stdout=theirs, stderr=subprocess.PIPE, env=daemon.environment
    ) as child:
        os.close(theirs)
        with suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
        os.close(ours)
        return shown.decode().splitlines(), child.stderr.read().decode()


def test_an_output_too_large_for_the_reply_is_printed_in_parts(new_daemon, run):
    daemon = new_daemon("device = cpu\nmax_message_size = 5 MiB").start()
    np.save("in.npy", np.arange(1_500_000, dtype=np.int32))
    lines, _ = on_a_terminal(daemon, "keep_int", "in.npy")
    assert lines == ["[      0,       1,       2, ..., 1499997, 1499998, 1499999]"]
    assert json.loads(daemon.metalctl("run", "add", "in.npy", 0).stdout) == list(range(1_500_000))


def test_a_terminal_gets_little_and_no_bytes(shared_daemon, run):
    np.save("in.npy", np.arange(2000))
    lines, _ = on_a_terminal(shared_daemon, "keep_int", "in.npy")
    assert lines == ["[   0,    1,    2, ..., 1997, 1998, 1999]"]
    assert len(json.loads(run("keep_int", "in.npy").stdout)) == 2000
    lines, _ = on_a_terminal(shared_daemon, "keep_Point", "zeros:500")
    assert (len(lines), lines[3], lines[6]) == (7, " ...,", ' {"x": 0.0, "y": 0.0, "count": 0}]')
    lines, complaint = on_a_terminal(shared_daemon, "keep_int", "1", "-o", "-")
    assert (lines, "not for a terminal" in complaint) == ([], True)


@pytest.mark.parametrize("exists", [False, True])
def test_a_link_stays_and_its_file_is_written(run, exists):
    Path("far/away").mkdir(parents=True)
    Path("out.csv").symlink_to("far/next")
    Path("far/next").symlink_to("away/real")
    if exists:
        Path("far/away/real").touch(0o600)
    run("keep_int", "[1, 2]", "-o", "out.csv")
    assert Path("out.csv").is_symlink()
    assert Path("far/next").is_symlink()
    assert Path("far/away/real").read_text() == "1\n2\n"
    assert not exists or Path("far/away/real").stat().st_mode & 0o777 == 0o600
    words = ["-o", "x=out.csv", "-o", "y=csv:far/../far/away/real"]
    assert "two outputs" in run("both", "[1]", *words, status=2).stderr


def test_links_that_lead_nowhere_and_the_longest_name(run):
    Path("loop.npy").symlink_to("loop.npy")
    Path("lost.npy").symlink_to("absent/file")
    assert "symbolic links" in run("keep_int", "1", "-o", "loop.npy", status=2).stderr
    assert "No such file" in run("keep_int", "1", "-o", "lost.npy", status=2).stderr
    run("keep_int", "1", "-o", "a" * 251 + ".npy")
    assert np.load("a" * 251 + ".npy") == 1


@pytest.mark.parametrize("name", ["out.npz", "out.csv", "out.json", "out.png", "raw:out"])
def test_a_failed_write_leaves_every_file_as_it_was(run, name):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    np.save("in.npy", random((100, 100), np.uint8))
    Path(name.removeprefix("raw:")).write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run("keep_uchar", "in.npy", "-o", name, status=2, preexec_fn=limit_files)
    assert "File too large" in done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_writing_and_leaves_nothing(shared_daemon, run, number):
    """Nobody reads the second file, so metalctl waits with the first one written aside."""
    os.mkfifo("pipe.npy")
    command = [METALCTL, "run", "-f", "keep.metal", "both", "[1]", "-ox=x.npy", "-oy=pipe.npy"]
    with subprocess.Popen(
        command,
        env=shared_daemon.environment,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as child:
        try:
            wait_until(lambda: len(os.listdir()) == 3)
            child.send_signal(number)
            assert child.wait(30) == -number
        finally:
            child.kill()
    assert sorted(os.listdir()) == ["keep.metal", "pipe.npy"]


# A child's peak starts as its parent's size, so a small process stands between.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@pytest.mark.parametrize("fortran_order", [False, True])
def test_a_large_array_is_in_memory_once(daemon, tmp_path, fortran_order):
    if is_sanitized():
        pytest.skip("a sanitizer keeps freed memory")
    given, result = tmp_path / "in.npy", tmp_path / "out.npy"
    values = np.lib.format.open_memmap(given, "w+", np.int32, (9000, 9000), fortran_order)
    values[::1000, ::999] = random((9, 10), np.int16)
    values.flush()
    command = [METALCTL, "run", "add", given, 1, "-o", result]
    peak = int(daemon.execute(sys.executable, "-c", PEAK, *command).stdout)
    assert peak * (1 if sys.platform == "darwin" else 1024) <= 1.2 * values.nbytes
    assert np.array_equal(np.load(result, "r")[::500], values[::500] + 1)
    given.unlink()
    result.unlink()
