"""Histories of known content, written with Python's own sqlite3."""

import sqlite3
from contextlib import closing

# 2031-05-17T12:00:00Z
NOON_US = 1_936_785_600_000_000
MINUTE_US = 60_000_000

USUAL_ROW = {
    "time_us": NOON_US,
    "pid": 7,
    "client": "app",
    "kernel": "k",
    "device": "cpu",
    "state": "done",
    "queue_ns": 0,
    "compile_ns": 0,
    "transfer_ns": 0,
    "run_ns": 1000,
    "arguments": None,
    "error": None,
}


def open_history(daemon):
    return closing(sqlite3.connect(daemon.home / "history.db"))


def store_rows(daemon, rows):
    """Into a running daemon's empty history. Returns them in full, newest first."""
    rows = [{"job": job} | USUAL_ROW | row for job, row in enumerate(rows, 1)]
    names = list(rows[0])
    with open_history(daemon) as database, database:
        marks = ", ".join(f":{name}" for name in names)
        database.executemany(f"INSERT INTO jobs ({', '.join(names)}) VALUES ({marks})", rows)
    return rows[::-1]


def jobs_of(rows):
    return [row["job"] for row in rows]
