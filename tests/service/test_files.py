"""What `metalctl service print` writes, and the samples in config/."""

import os
import plistlib
import pwd
import re
from pathlib import Path

import pytest
from support.daemons import METALD, ROOT

DRAIN_SECONDS = 5 + 3


@pytest.mark.parametrize(("manager", "home"), [("launchd", "/Users"), ("systemd", "/home")])
def test_the_samples_are_what_print_gives(new_account, manager, home):
    environment = {
        "HOME": f"{home}/alice",
        "METALD_HOME": f"{home}/alice/metald",
        "METALD_BIN": "/usr/local/bin/metald",
    }
    account = new_account(manager)
    files = account.service("print", env=environment)["files"]
    plain = account.metalctl("service", "print", f"--{manager}", env=environment).stdout
    assert files
    for file in files:
        assert file["text"] == (ROOT / "config" / Path(file["path"]).name).read_text()
        assert file["text"] in plain


def test_the_plist_reads_back(new_account, awkward_name):
    account = new_account("launchd")
    account.move_to(awkward_name)
    program = f"/opt/{awkward_name}/metald"
    text = account.metalctl("service", "print", "--launchd", env={"METALD_BIN": program}).stdout
    job = plistlib.loads(text.encode())
    assert job.pop("ExitTimeOut") > DRAIN_SECONDS
    assert job == {
        "Label": "local.metald",
        "ProgramArguments": [program],
        "EnvironmentVariables": {"METALD_HOME": str(account.home)},
        "Sockets": {"Listener": {"SockPathName": str(account.socket), "SockPathMode": 0o600}},
        "ProcessType": "Interactive",
        "ThrottleInterval": 1,
    }
    assert not account.home.exists()
    assert not (account.root / "user").exists()


def test_a_launch_daemon_has_its_users_folders(new_account):
    user = pwd.getpwnam("daemon")
    unset = {"METALD_HOME": "", "METALD_LAUNCH_DAEMONS": "", "XDG_STATE_HOME": "/of/the/caller"}
    [file] = new_account("launchd").service("print", "--user", "daemon", env=unset)["files"]
    job = plistlib.loads(file["text"].encode())
    socket = job["Sockets"]["Listener"]
    assert file["path"] == "/Library/LaunchDaemons/local.metald.daemon.plist"
    assert job["UserName"] == "daemon"
    assert job["EnvironmentVariables"] == {"HOME": user.pw_dir}
    assert socket["SockPathName"].startswith(user.pw_dir)
    assert (socket["SockPathOwner"], socket["SockPathGroup"]) == (user.pw_uid, user.pw_gid)


def test_a_link_on_path_names_the_program(new_account):
    account = new_account("launchd")
    (account.state / "metald").symlink_to(METALD.resolve())
    [file] = account.service("print")["files"]
    assert plistlib.loads(file["text"].encode())["ProgramArguments"] == [f"{account.state}/metald"]


@pytest.mark.parametrize("manager", ["launchd", "systemd"])
@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("METALD_HOME", "/tmp/two\nlines", "control characters"),
        ("METALD_HOME", os.fsdecode(b"/tmp/\xff"), "UTF-8"),
        ("METALD_BIN", "/tmp/a\tb", "control characters"),
        ("METALD_HOME", "/tmp/" + "long" * 30, "shorter"),
        ("METALD_HOME", "/no/such/../folder", "without '..'"),
        ("METALD_BIN", "no-such-program", "cannot find the daemon"),
    ],
)
def test_what_cannot_be_expressed_is_refused(new_account, manager, variable, value, complaint):
    reply = new_account(manager).service("print", env={variable: value}, status=2)
    assert complaint in reply["error"]["message"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "usage"),
        (["start"], "install, uninstall or print"),
        (["print", "--launchd", "--systemd"], "not both"),
        (["print", "--systemd", "--user", "daemon"], "--user is for launchd"),
        (["print", "--launchd", "--user", "no-such-user"], "there is no user"),
    ],
)
def test_bad_usage(new_account, arguments, complaint):
    assert complaint in new_account("launchd").metalctl("service", *arguments, status=2).stderr


def test_the_sample_configuration_has_every_key_and_works(new_daemon):
    sample = (ROOT / "config" / "metald.conf").read_text()
    assert all(line.startswith("#") for line in sample.splitlines() if line)
    table = (ROOT / "daemon" / "support" / "config.c").read_text()
    keys = re.findall(r'^    {"(\w+)", KEY_', table, re.MULTILINE)
    assert sorted(re.findall(r"^#(\w+) =", sample, re.MULTILINE)) == sorted(keys)
    daemon = new_daemon(re.sub(r"^#(?=\w)", "", sample, flags=re.MULTILINE)).start()
    assert daemon.json("run", "add", "[1]", "[2]", "--device", "cpu")["outputs"] == {"out": [3]}
