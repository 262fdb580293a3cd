"""The daemon and its units under systemd's own programs."""

import codecs
import re
import subprocess
from pathlib import Path

import pytest
from support.daemons import METALD, wait_until


def activate(daemon, tool, *options):
    variables = [f"--setenv={name}" for name in daemon.environment if name.endswith("SAN_OPTIONS")]
    command = [tool, *options, f"--listen={daemon.socket}", "--setenv=METALD_HOME", *variables]
    daemon.process = subprocess.Popen(
        [*command, METALD], env=daemon.environment, stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: str(daemon.socket) in daemon.process.stderr.readline())


def test_socket_activation_and_idle_exit(new_daemon, systemd_tool):
    daemon = new_daemon("device = cpu\nidle_exit = 0.2")
    activate(daemon, systemd_tool("systemd-socket-activate"))
    inode = daemon.socket.stat().st_ino
    with daemon.connect() as connection:
        assert connection.call("status")["pid"] == daemon.process.pid
        assert daemon.json("run", "add", "[1]", "[2]")["outputs"] == {"out": [3]}
    daemon.process.communicate(timeout=60)
    assert daemon.process.returncode == 0
    assert daemon.socket.stat().st_ino == inode


def test_two_sockets_are_refused(new_daemon, systemd_tool):
    daemon = new_daemon()
    activate(daemon, systemd_tool("systemd-socket-activate"), f"--listen={daemon.home}/other")
    assert not daemon.answers()
    assert "exactly one socket" in daemon.process.communicate(timeout=60)[1]
    daemon.process = None


@pytest.mark.parametrize("kind", ["plain", "spaces", "awkward"])
def test_systemd_reads_the_units_as_they_were_meant(new_account, systemd_tool, awkward_name, kind):
    tool = systemd_tool("systemd-analyze")
    name = {"plain": "home", "spaces": "a b&<c> %h", "awkward": awkward_name}[kind]
    account = new_account("systemd")
    account.move_to(name)
    program = account.root / f"{name} bin"
    program.symlink_to(METALD.resolve())
    units = []
    for file in account.service("print", env={"METALD_BIN": str(program)})["files"]:
        units.append(account.root / Path(file["path"]).name)
        units[-1].write_text(file["text"])

    def verify(**environment):
        environment["XDG_RUNTIME_DIR"] = str(account.state)
        return account.execute(tool, "--user", "verify", *units, env=environment)

    assert verify().stderr == ""
    # At this level it prints the settings as it understood them.
    understood = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    [escaped] = re.findall("ListenStream: (.*)", understood)
    assert codecs.decode(escaped, "unicode_escape").encode("latin-1") == bytes(account.socket)
    for line in [
        f"Environment: METALD_HOME={account.home}",
        "SocketMode: 0600",
        "DirectoryMode: 0700",
        "KillMode: mixed",
    ]:
        assert re.search(rf"^\s*{re.escape(line)}$", understood, re.MULTILINE), line
