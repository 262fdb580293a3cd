"""Writes recorded/VERSION from the build. `make record-release` runs it."""

import json
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from support.daemons import METALCTL, ROOT, Daemon, wait_until
from support.tools import options_by_command, output_of

from releases import interface, sessions
from releases.promises import documented_words
from releases.transcript import RawConnection, Recorder

RECORDED = Path(__file__).parent / "recorded"


@contextmanager
def running(home=None):
    """A daemon for the CPU, which starts with a copy of what is in `home`."""
    daemon = Daemon("device = cpu")
    try:
        # Without the files' times, by which a result would have expired.
        for path in filter(Path.is_file, home.rglob("*") if home else ()):
            copy = daemon.home / path.relative_to(home)
            copy.parent.mkdir(mode=0o700, exist_ok=True)
            shutil.copyfile(path, copy)
        yield daemon.start()
    finally:
        daemon.dispose()


def names(daemon):
    with RawConnection(daemon.socket) as connection:
        return {
            "fields": sessions.fields_by_method(connection),
            "options": options_by_command(METALCTL),
        }


def record_protocol(folder):
    with running() as daemon, RawConnection(daemon.socket) as connection:
        known = names(daemon)
        recorder = Recorder(connection)
        sessions.protocol(recorder)
    unasked = set(known["fields"]) - {"a step"} - {line["method"] for line in recorder.lines}
    assert not unasked, f"tests/releases/sessions.py needs a request for each of {unasked}"
    (folder / "names.json").write_text(json.dumps(known, indent=1) + "\n")
    recorder.save(folder / "requests.jsonl")


def every_setting():
    sample = (ROOT / "config" / "metald.conf").read_text()
    lines = re.findall(r"^#(\w+ =.*\n)", sample, re.MULTILINE)
    return "".join("device = cpu\n" if line == "device =\n" else line for line in lines)


def record_home(home):
    with running() as daemon, daemon.connect("cpu") as client:
        done, failed, waiting = sessions.fill_folder(client)
        with closing(sqlite3.connect(daemon.home / "history.db")) as history:
            query = "SELECT job FROM jobs WHERE job = ?"
            wait_until(lambda: history.execute(query, waiting[-1:]).fetchall())
            daemon.kill()
            for name in ("jobs", "libraries", "arrays", "streams"):
                shutil.copytree(daemon.home / name, home / name)
            with closing(sqlite3.connect(home / "history.db")) as copy:
                history.backup(copy)
        shutil.copyfile(daemon.home / "job-counter", home / "job-counter")
    with running() as daemon:
        with daemon.connect("cpu") as client:
            sessions.leave_frames(client)
        daemon.metalctl("stop")
        shutil.copytree(daemon.home / "streams", home / "streams", dirs_exist_ok=True)
    (home / "metald.conf").write_text(every_setting())
    return done, failed, waiting


def record_stored(folder):
    jobs = record_home(folder / "home")
    with running(folder / "home") as daemon, RawConnection(daemon.socket) as connection:
        recorder = Recorder(connection)
        sessions.stored(recorder, *jobs)
    recorder.save(folder / "stored.jsonl")


def main():
    version = output_of(METALCTL, "--version").split()[1]
    if f"## {version} (not yet released)" not in (ROOT / "CHANGELOG.md").read_text():
        raise SystemExit(f"CHANGELOG.md has {version} as released, so its record stays as it is.")
    target = RECORDED / version
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "record"
        folder.mkdir()
        (folder / "interface.pins").write_text(interface.describe(scratch))
        (folder / "documented.txt").write_text("\n".join(documented_words(ROOT)) + "\n")
        record_protocol(folder)
        record_stored(folder)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(folder, target)
    print(f"Recorded {target.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
