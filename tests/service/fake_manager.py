"""Stands in for launchctl and systemctl, and for the managers behind them.

Usage: fake_manager.py STATE_FOLDER launchctl|systemctl ARGUMENT...

A loaded job is a process that holds the socket, and starts the program whenever a connection waits
and it is not running. All that it knows comes from the installed files. In the state folder,
`job.json` describes it, `base.json` is the manager's own environment, `starts` has a line for each
start, and these files change its behaviour: `no-gui`, `unreachable`, `refuses`, `disabled`.
"""

import fcntl
import json
import os
import plistlib
import pwd
import re
import select
import signal
import socket
import sys
from pathlib import Path

STATE = Path(sys.argv[1])
JOB = STATE / "job.json"


def fail(status, message):
    print(message, file=sys.stderr)
    sys.exit(status)


def loaded_name():
    try:
        return json.loads(JOB.read_text())["name"]
    except FileNotFoundError:
        return None


def supervise(listener, command, environment, hand_over):
    signals = {signal.SIGTERM, signal.SIGCHLD}
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno())
    for number in signals:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, signals)
    child = None
    while True:
        ready, _, _ = select.select([woken] if child else [woken, listener], [], [])
        if woken not in ready:
            child = os.fork()
            if child == 0:
                os.execve(command[0], command, environment | hand_over(listener.fileno()))
            with (STATE / "starts").open("a") as starts:
                print(child, file=starts)
        elif signal.SIGTERM in woken.recv(64):
            break
        elif child and os.waitpid(child, os.WNOHANG)[0]:
            child = None
    if child:
        os.kill(child, signal.SIGTERM)
        os.waitpid(child, 0)


def load(name, path, mode, command, environment, hand_over):
    Path(path).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    Path(path).chmod(mode)
    listener.listen(128)
    environment = json.loads((STATE / "base.json").read_text()) | environment
    lock = (STATE / "job.lock").open("w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    process = os.fork()
    if process:
        JOB.write_text(json.dumps({"name": name, "pid": process}))
        return
    os.setsid()
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    try:
        supervise(listener, command, environment, hand_over)
    finally:
        listener.close()
        JOB.unlink(missing_ok=True)
        os._exit(0)


def unload(waits):
    if loaded_name():
        os.kill(json.loads(JOB.read_text())["pid"], signal.SIGTERM)
    if waits:
        with (STATE / "job.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)


def bootstrap(domain, path):
    job = plistlib.loads(path.read_bytes())
    session = "Background" if domain.startswith("user/") else None
    if (
        loaded_name()
        or (STATE / "refuses").exists()
        or (STATE / "disabled").exists()
        or path.name != job["Label"] + ".plist"
        or path.stat().st_mode & 0o022
        or job.get("LimitLoadToSessionType") != session
        or ("UserName" in job) != (domain == "system")
    ):
        fail(5, "Bootstrap failed: 5: Input/output error")
    [(name, entry)] = job["Sockets"].items()

    def hand_over(descriptor):
        if "UserName" in job:
            os.setuid(pwd.getpwnam(job["UserName"]).pw_uid)
        return {
            "LD_PRELOAD": str(STATE / "liblaunch.so"),
            "FAKE_LAUNCHD_JOB": str(os.getpid()),
            "FAKE_LAUNCHD_NAME": name,
            "FAKE_LAUNCHD_SOCKET": str(os.dup2(descriptor, 40)),
        }

    load(
        f"{domain}/{job['Label']}",
        entry["SockPathName"],
        entry["SockPathMode"],
        job["ProgramArguments"],
        job["EnvironmentVariables"],
        hand_over,
    )
    os.chown(entry["SockPathName"], entry.get("SockPathOwner", -1), entry.get("SockPathGroup", -1))


def launchctl(verb, target, *rest):
    domains = ["system", f"user/{os.getuid()}"]
    domains += [] if (STATE / "no-gui").exists() else [f"gui/{os.getuid()}"]
    if target not in domains and target.rpartition("/")[0] not in domains:
        fail(125, "Domain does not support specified action")
    if verb == "bootstrap":
        bootstrap(target, Path(*rest))
    elif verb == "enable":
        (STATE / "disabled").unlink(missing_ok=True)
    elif verb not in ("print", "bootout"):
        fail(64, f"Unrecognized subcommand: {verb}")
    elif target not in [*domains, loaded_name()]:
        fail(113, "Could not find service")
    elif verb == "bootout":
        unload(waits=False)


def settings(text, key):
    """With specifiers expanded, of which %% is the only one that may appear."""
    values = re.findall(f"^{key}=(.*)$", text, re.MULTILINE)
    return [re.sub("%(.?)", lambda found: {"%": "%"}[found[1]], value) for value in values]


def words(value):
    quoted = re.finditer(r""""((?:\\.|[^"\\])*)"|'([^']*)'|(\S+)""", value)
    escapes = {"\\": "\\", '"': '"'}
    return [re.sub(r"\\(.)", lambda it: escapes[it[1]], word[word.lastindex]) for word in quoted]


def start_socket_unit():
    if (STATE / "refuses").exists():
        fail(1, "Job failed. See journalctl for details.")
    unit, service = json.loads((STATE / "units.json").read_text())
    [command] = settings(service, "ExecStart")

    def hand_over(descriptor):
        os.dup2(descriptor, 3)
        os.set_inheritable(3, True)
        return {"LISTEN_PID": str(os.getpid()), "LISTEN_FDS": "1"}

    load(
        "metald.socket",
        *settings(unit, "ListenStream"),
        int(*settings(unit, "SocketMode"), 8),
        [re.sub(r"\$(\$?)", r"\1", word) for word in words(command)],
        dict(words(line)[0].split("=", 1) for line in settings(service, "Environment")),
        hand_over,
    )


def systemctl(scope, verb, *rest):
    assert scope == "--user"
    folder = Path(os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config")) / "systemd/user"
    units = [folder / "metald.socket", folder / "metald.service"]
    if verb == "daemon-reload":
        texts = [unit.read_text() for unit in units if unit.exists()]
        (STATE / "units.json").write_text(json.dumps(texts))
    elif (verb, *rest) == ("enable", "--now", "metald.socket"):
        (STATE / "enabled").touch()
        if not loaded_name():
            start_socket_unit()
    elif verb == "disable":
        (STATE / "enabled").unlink(missing_ok=True)
    elif verb in ("stop", "is-active", "reset-failed") and not loaded_name():
        fail(5, "Unit metald.socket not loaded.")
    elif verb == "stop":
        unload(waits=True)
    elif verb not in ("show-environment", "is-active", "reset-failed"):
        fail(1, f"Unknown command verb {verb}.")


if __name__ == "__main__":
    if sys.argv[2] == "shutdown":
        unload(waits=True)
    elif (STATE / "unreachable").exists():
        fail(1, "Failed to connect to the manager")
    else:
        {"launchctl": launchctl, "systemctl": systemctl}[sys.argv[2]](*sys.argv[3:])
