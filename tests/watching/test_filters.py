"""Choosing rows of the history, through the protocol and on the command line."""

import random
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from support.checks import refused
from support.daemons import METALCTL, wait_until
from support.footprint import MIB, is_sanitized, memory_of, needs_proc
from support.gates import NEXT, Gate, prove
from support.histories import MINUTE_US, NOON_US, jobs_of, open_history, store_rows


def passes(row, kernel=None, client=None, state=None, since_us=0, until_us=2**63, before=2**63):
    wanted = {"kernel": kernel, "client": client, "state": state}
    has_texts = all(text is None or text == (row[key] or "") for key, text in wanted.items())
    return has_texts and since_us <= row["time_us"] < until_us and row["job"] < before


def test_any_mix_of_filters_across_gaps_in_the_numbers(daemon):
    chance = random.Random(1)
    texts = {
        "kernel": ["add", "Add", "ad%", "é", "a", None],
        "client": ["app", "' OR 1 --"],
        "state": ["done", "failed", "cancelled"],
    }
    numbers = [*range(1, 5000), *range(15_000, 17_100), 2**52]
    rows = store_rows(
        daemon,
        [
            {"job": job, "time_us": chance.randrange(100)}
            | {key: chance.choice(values) for key, values in texts.items()}
            for job in numbers
        ],
    )
    with daemon.connect() as client:
        for _ in range(60):
            fields = {key: chance.choice(values) or "" for key, values in texts.items()}
            fields |= {"since_us": chance.randrange(50), "until_us": chance.randrange(50, 100)}
            fields["before"] = chance.choice(numbers)
            fields = dict(chance.sample(sorted(fields.items()), chance.randrange(4)))
            limit = chance.choice([0, 1, 700, 2048, 2049, 10**6])
            expected = [row for row in rows if passes(row, **fields)][:limit]
            assert jobs_of(client.call("history", limit=limit, **fields)) == jobs_of(expected)
        assert client.call("history", before=0) == client.call("history", job=5, before=5) == []
        with refused("bad_argument", "no state 'finished'", "done"):
            client.call("history", state="finished")


def test_unfinished_jobs_are_filtered_by_their_present_state(daemon):
    with daemon.connect() as client:
        prove(client)
        first = Gate(client)
        switch = client.new_array("shared", "int32", (1,))
        second = client.send("run", **first.as_step([0]) | {"args": [switch, [0], 2**62]})
        last = client.submit("next", [[1]], source=NEXT, client="last")
        with open_history(daemon) as database:
            stored = "SELECT count(*) FROM jobs WHERE state = 'queued'"
            wait_until(lambda: database.execute(stored).fetchone()[0] >= 2)
        first.finish()
        wait_until(lambda: jobs_of(client.call("history", state="running")) == [first.job + 1])
        assert jobs_of(client.call("history", state="queued")) == [first.job + 2]
        assert jobs_of(client.call("history", client="last")) == [first.job + 2]
        assert jobs_of(client.call("history", state="done", limit=1)) == [first.job]
        assert jobs_of(client.call("history", before=first.job + 2, limit=1)) == [first.job + 1]
        switch.values[0] = 1
        client.receive(second)
        client.receive(last)
        assert client.call("history", state="queued") == []


def test_the_command_lines_filters(daemon):
    daemon.metalctl("run", "add", 1, 2)
    daemon.metalctl("run", "nothing", status=2)
    with daemon.connect() as client:
        client.run("add", [1, 2], client="other")
    assert jobs_of(daemon.json("history", "--kernel", "add")) == [3, 1]
    assert jobs_of(daemon.json("history", "--kernel", "add", "--client", "metalctl")) == [1]
    assert jobs_of(daemon.json("history", "--state", "failed", "--since", "1h")) == [2]
    assert jobs_of(daemon.json("history", "--client", "metalctl", "-n", 1)) == [2]
    assert daemon.metalctl("history", "--until", "1h").stdout == "No job matches.\n"


@pytest.mark.parametrize(
    ("word", "minute"),
    [
        ("2031-05-17T12:03Z", 3),
        ("2031-05-17 12:03:00.000001Z", 4),
        ("2031-05-17T14:02:59.9+02:00", 3),
        ("2031-05-17T06:35-0530", 5),
        ("2031-05-17 08:07", 7),  # in summer time
        ("2031-05-17", 0),
        ("1960-01-01", 0),
        ("2031-05-18", 10),
    ],
)
def test_dates(daemon, word, minute):
    rows = store_rows(daemon, [{"time_us": NOON_US + index * MINUTE_US} for index in range(10)])
    zone = {"TZ": "EST5EDT,M3.2.0,M11.1.0"}
    assert (
        jobs_of(daemon.json("history", "--since", word, env=zone)) == jobs_of(rows)[: 10 - minute]
    )
    assert (
        jobs_of(daemon.json("history", "--until", word, env=zone)) == jobs_of(rows)[10 - minute :]
    )


def test_ages_and_times_of_today(daemon):
    now = datetime.now(timezone.utc)
    ages = [timedelta(days=3), timedelta(hours=5), timedelta(minutes=50), timedelta(minutes=5)]
    store_rows(daemon, [{"time_us": int((now - age).timestamp() * 1e6)} for age in ages])
    hours_to_noon = 12 - now.hour
    counts = {"1s": 0, "900s": 1, "20m": 1, "70 min": 2, "1.5h": 2, "1d": 3, "99999d": 4}
    for word, count in (counts | {"10:00": 2, "06:00:00": 3}).items():
        found = daemon.json("history", "--since", word, env={"TZ": f"AAA{-hours_to_noon}"})
        assert len(found) == count, word


def test_mistakes_are_named_before_a_daemon_starts(new_daemon):
    daemon = new_daemon()
    for word in "", "10", "m", "-5m", "1e3s", "5 weeks", "2031-02-30", "31-05-17", "25:00", "9:00x":
        assert f"not '{word}'" in daemon.metalctl("history", f"--since={word}", status=2).stderr
    for words, cause in [
        (["--since", "1h", "--until", "2h"], "later than"),
        (["--csv", "--trace"], "one of"),
        (["--stats", "--trace"], "not both"),
        (["--limit", "all"], "whole number"),
        (["0"], "from 1"),
    ]:
        assert cause in daemon.metalctl("history", *words, status=2).stderr
    assert not daemon.socket.exists()


def test_no_reply_exceeds_the_message_limit_and_metalctl_loses_no_row(new_daemon):
    daemon = new_daemon("device = cpu\nmax_message_size = 64 KiB").start()
    rows = store_rows(daemon, [{"error": "x" * 2000 * (job < 300)} for job in range(3000)])
    with daemon.connect() as client, refused("limit_exceeded", "max_message_size", "'before'"):
        client.call("history")
    assert jobs_of(daemon.json("history")) == jobs_of(rows)
    assert jobs_of(daemon.json("history", "--limit", 2900)) == jobs_of(rows)[:2900]


def test_output_that_a_stop_cuts_short_is_not_taken_for_the_whole(daemon):
    store_rows(daemon, [{}] * 5000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([METALCTL, "history", "--json"], env=daemon.environment, **pipes) as run:
        assert run.stdout.read(1) == "["
        daemon.stop()
        assert not run.stdout.read().rstrip().endswith("]")
        assert "daemon" in run.stderr.read()
    assert run.returncode == 3


@needs_proc
def test_a_million_rows(new_daemon):
    count = 100_000 if is_sanitized() else 1_000_000
    daemon = new_daemon("device = cpu\nhistory_rows = 2000000\nmax_message_size = 1 MiB").start()
    daemon.stop()
    with open_history(daemon) as database, database:
        database.execute(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
            "INSERT INTO jobs (job, time_us, kernel, state, run_ns) "
            "SELECT i, i, iif(i = 1, 'rare', 'usual'), 'done', i FROM n",
            [count],
        )
    with daemon.start().connect() as client:
        searches = [client.send("history", kernel="rare") for _ in range(8)]
        assert jobs_of(client.call("history", limit=1)) == [count]
        assert client.replies == {}, "a brief query had to wait for a long one"
        assert [jobs_of(client.receive(search)) for search in searches] == [[1]] * 8
    usual, rare = daemon.json("history", "--stats")
    assert (usual["jobs"], usual["run_ns"]["p50"], rare["jobs"]) == (count - 1, count // 2 + 1, 1)
    assert is_sanitized() or memory_of(daemon.process.pid, "VmHWM") < 64 * MIB
