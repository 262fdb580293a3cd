"""Installing and removing the service, and how clients and the daemon treat a manager's socket."""

import errno
import os
import plistlib
import pwd
import shutil
import socket
import stat
from pathlib import Path

import pytest
from support.daemons import METALCTL, METALD, is_alive
from support.pages import shell_block


def adds(account):
    return account.json("run", "add", "[1]", "[2]", "--device", "cpu")["outputs"] == {"out": [3]}


def is_served_by_manager(account):
    return account.status()["pid"] == account.starts()[-1]


def starts_its_own_daemon(account):
    account.json("history")
    return account.status()["pid"] not in account.starts()


def test_install_serve_and_uninstall(account):
    files = account.service("install")["files"]
    assert all(Path(file["path"]).read_text() == file["text"] for file in files)
    assert stat.S_IMODE(account.home.stat().st_mode) == 0o700
    assert stat.S_IMODE(account.socket.stat().st_mode) == 0o600
    assert adds(account)
    assert is_served_by_manager(account)

    assert account.service("uninstall")["files"] == files
    assert not account.job()
    assert not is_alive(account.starts()[-1])
    assert not list(Path(files[0]["path"]).parent.iterdir())
    assert not (account.state / "enabled").exists()
    assert starts_its_own_daemon(account)

    unmanaged = account.status()["pid"]
    assert account.service("uninstall")["files"] == []
    assert account.status()["pid"] == unmanaged


@pytest.mark.parametrize("account", ["systemd"], indirect=True)
def test_the_manuals_steps(account):
    path = {"PATH": f"{METALCTL.parent}:{account.environment['PATH']}"}
    is_loaded = []
    for line in shell_block("service.md", "service print").splitlines():
        account.execute("sh", "-c", line, env=path)
        is_loaded.append(bool(account.job()))
    assert is_loaded == [False, True, False]


def test_installing_over_a_running_daemon_and_again(account):
    account.start()
    account.service("install")
    assert account.process.wait(60) == 0
    first = account.status()["pid"]
    account.service("install")
    assert not is_alive(first)
    assert is_served_by_manager(account)


def test_it_takes_force_to_cost_another_program_its_array(account):
    for action in ("install", "uninstall"):
        account.json("arrays")
        with account.connect("cpu") as client:
            client.call("put", name=action, value=[1])
            client.new_array("resident", "int32", (1,))
            assert "1 resident array" in account.service(action, status=2)["error"]["message"]
            account.service(action, "--force")
        assert account.json("get", action)["value"] == [1]


def test_awkward_paths_reach_the_daemon(account, awkward_name):
    account.move_to(awkward_name)
    program = account.root / f"{awkward_name} bin"
    program.symlink_to(METALD.resolve())
    account.service("install", env={"METALD_BIN": str(program)})
    assert account.json("status")["history"] == str(account.home / "history.db")
    assert is_served_by_manager(account)


def test_the_usual_places_reach_the_daemon(account):
    del account.environment["METALD_HOME"]
    account.environment["XDG_STATE_HOME"] = str(account.root / "state")
    account.service("install")
    status = account.json("status")
    assert status["pid"] == account.starts()[-1]
    assert status["history"] == f"{account.root}/state/metald/history.db"
    assert status["config"] == f"{account.root}/user/.config/metald/metald.conf"


def test_moving_the_service_frees_the_old_folder(account):
    account.service("install")
    account.move_to("second")
    account.service("install")
    assert is_served_by_manager(account)
    account.move_to("home")
    assert starts_its_own_daemon(account)


def test_stop_leaves_the_socket_and_status_wakes_the_daemon(account):
    account.service("install")
    inode = account.socket.stat().st_ino
    assert "starts it again" in account.metalctl("stop").stdout
    assert "no daemon is running" in account.metalctl("stop", status=3).stderr
    assert len(account.starts()) == 1
    assert "Service: " in account.metalctl("status").stdout
    assert len(account.starts()) == 2
    assert account.socket.stat().st_ino == inode


@pytest.mark.parametrize("has_link", [True, False])
def test_a_daemon_started_by_hand_leaves_a_managers_socket(account, has_link):
    account.service("install")
    account.metalctl("stop")
    if not has_link:
        (account.home / "service").unlink()
    assert "already running" in account.execute(METALD, status=1).stderr
    account.execute(METALD, "--background")
    assert is_served_by_manager(account)


def test_a_stopping_daemon_leaves_a_socket_that_replaced_its_own(daemon):
    daemon.socket.unlink()
    with socket.socket(socket.AF_UNIX) as managers:
        managers.bind(str(daemon.socket))
        daemon.stop()
        assert daemon.socket.exists()


def test_a_silent_service_is_reported_and_can_be_repaired(account):
    account.service("install")
    account.shut_down_manager()
    for command in ["history"], ["status"]:
        assert "metalctl service install" in account.metalctl(*command, status=3).stderr
    assert "is not answering" in account.execute(METALD, "--background", status=1).stderr
    assert not account.answers()
    account.service("install")
    assert is_served_by_manager(account)


def test_a_service_deleted_by_hand_owns_nothing(account):
    files = account.service("install")["files"]
    account.shut_down_manager()
    shutil.rmtree(Path(files[0]["path"]).parent)
    assert starts_its_own_daemon(account)


def test_uninstalling_needs_no_manager(account):
    account.service("install")
    account.shut_down_manager()
    (account.state / "unreachable").touch()
    assert account.service("uninstall")["files"]
    assert starts_its_own_daemon(account)


def test_nothing_changes_without_a_manager(account):
    account.start()
    (account.state / "unreachable").touch()
    assert "Failed to connect" in account.service("install", status=1)["error"]["message"]
    missing = account.service("install", status=1, env={"PATH": str(account.home)})
    assert "No such file" in missing["error"]["message"]
    assert account.status()["pid"] == account.process.pid
    assert not list(account.root.glob("user/**/*metald*"))


def test_a_refused_installation_is_undone(account):
    (account.state / "refuses").touch()
    assert "is not installed" in account.service("install", status=1)["error"]["message"]
    assert not any(Path(file["path"]).exists() for file in account.service("print")["files"])
    assert starts_its_own_daemon(account)


def test_a_missing_program_is_refused(account):
    reply = account.service("install", status=2, env={"METALD_BIN": str(account.root / "none")})
    assert "is not a program" in reply["error"]["message"]


def test_a_bad_configuration_reaches_the_client(account):
    account.service("install")
    account.metalctl("stop")
    account.configure("idle_exit = soon")
    assert "metald.conf:2: 'idle_exit'" in account.metalctl("history", status=3).stderr
    assert len(account.starts()) == 2
    assert "metald.conf:2" in account.service("install", status=3)["error"]["message"]
    assert not account.job()


def test_an_agent_loads_even_if_it_was_disabled(launchd):
    (launchd.state / "disabled").touch()
    launchd.service("install")
    assert launchd.job() == f"gui/{os.getuid()}/local.metald"


def test_an_agent_without_a_login_at_the_screen(launchd):
    (launchd.state / "no-gui").touch()
    [file] = launchd.service("install")["files"]
    assert launchd.job() == f"user/{os.getuid()}/local.metald"
    assert plistlib.loads(Path(file["path"]).read_bytes())["LimitLoadToSessionType"] == "Background"
    (launchd.state / "no-gui").unlink()
    launchd.service("install")
    assert launchd.job() == f"gui/{os.getuid()}/local.metald"


def test_a_launch_daemon(launchd):
    name = pwd.getpwuid(os.getuid()).pw_name
    launchd.service("install", "--user", name)
    assert launchd.job() == f"system/local.metald.{name}"
    assert is_served_by_manager(launchd)
    for action in "install", "uninstall":
        assert "another service" in launchd.service(action, status=2)["error"]["message"]
    launchd.service("uninstall", "--user", name)
    assert not launchd.job()
    assert starts_its_own_daemon(launchd)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can install for another user")
def test_root_installs_a_launch_daemon_for_another_user(launchd):
    user = pwd.getpwnam("nobody")
    os.chown(launchd.root, user.pw_uid, user.pw_gid)
    launchd.environment["METALD_BIN"] = shutil.copy(METALD, launchd.root)
    for _ in range(2):
        [file] = launchd.service("install", "--user", "nobody")["files"]
    assert Path(file["path"]).stat().st_uid == 0
    for name in ".", "service", "metald.sock", "metald.lock":
        assert (launchd.home / name).lstat().st_uid == user.pw_uid
    launchd.service("uninstall", "--user", "nobody")
    assert not (launchd.home / "service").is_symlink()
    assert not launchd.job()


@pytest.mark.parametrize("code", [errno.ESRCH, errno.ENOENT])
def test_a_daemon_that_launchd_did_not_start_makes_its_own_socket(launchd, code):
    launchd.environment["LD_PRELOAD"] = str(launchd.state / "liblaunch.so")
    launchd.environment["FAKE_LAUNCHD_ERROR"] = str(code)
    launchd.start().stop()
    assert not launchd.socket.exists()


def test_another_failure_of_launchd_is_reported(launchd):
    environment = {
        "LD_PRELOAD": str(launchd.state / "liblaunch.so"),
        "FAKE_LAUNCHD_ERROR": str(errno.EALREADY),
    }
    assert "does not hand over" in launchd.execute(METALD, status=1, env=environment).stderr
