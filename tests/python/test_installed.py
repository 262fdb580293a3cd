"""The package as pip installs it, in new environments outside the checkout. It needs PyPI."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.daemons import BUILD, ROOT
from support.package import IS_SANITIZED
from support.pages import blocks, shell_block
from support.sources import commit_working_tree, copy_objects

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="the plain build's run covers it")
linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="a Mac's wheel uses Homebrew's libraries"
)

FIRST_JOB = """
import metald
client = metald.connect(device="cpu")
library = client.load("kernel void twice(device int &x) { x *= 2; }")
print(client.run("add", [1, 2], [3, 4])["out"], library.twice(21), client.status()["pid"])
"""


@pytest.fixture(autouse=True)
def _keep_bytecode(monkeypatch):
    """pip is told to compile nothing, so each module is compiled at its first import."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(folder):
    """Returns its Python. It has no pip, which takes seconds to install."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder / "bin" / "python"


@pytest.fixture(scope="module")
def pip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pip")
    run(sys.executable, "-m", "venv", folder)
    command = [folder / "bin" / "python", "-m", "pip", "--disable-pip-version-check"]
    probe = [*command, "download", "--retries=1", "--no-deps", "-d", folder, "hatchling"]
    if subprocess.run(probe, capture_output=True).returncode != 0:
        assert "pypi" not in os.environ.get("METALD_REQUIRE", "").split(), "PyPI is out of reach"
        pytest.skip("PyPI is out of reach")
    return command


def install(pip, python, *packages, **options):
    run(*pip, "--python", python, "install", "--no-compile", *packages, **options)


@pytest.fixture(scope="module")
def wheel(pip):
    printed = run("make", "-s", "wheel", f"BUILD={BUILD}", f"PYTHON={pip[0]}", cwd=ROOT)
    return ROOT / printed.splitlines()[-1]


@pytest.fixture(scope="module")
def python(pip, wheel, tmp_path_factory):
    """With the wheel, and what the manual's examples use."""
    python = new_environment(tmp_path_factory.mktemp("wheel") / "an environment")
    install(pip, python, wheel, "dask[array,distributed]", "pillow", "ml_dtypes")
    return python


def check_first_job(daemon, python, folder):
    """No daemon runs, and none is on PATH."""
    *printed, pid = daemon.execute(python, "-c", FIRST_JOB, cwd=folder).stdout.split()
    assert printed == ["[4", "6]", "42"]
    if sys.platform == "linux":
        assert Path(f"/proc/{pid}/exe").resolve().is_relative_to(python.parents[1])
    metalctl = python.with_name("metalctl")
    assert daemon.execute(metalctl, "run", "sum", "[1,2]", "--device", "cpu").stdout == "3\n"
    daemon.execute(metalctl, "run", "add", 1, 2, "-o", folder / "3.npz", "--device", "cpu")
    assert (
        daemon.execute(metalctl, "run", "sum", folder / "3.npz", "--device", "cpu").stdout == "3\n"
    )
    daemon.execute(metalctl, "stop")
    daemon.execute(metalctl, "status", status=3)


def test_the_wheel(python, new_daemon, tmp_path):
    check_first_job(new_daemon(), python, tmp_path)
    assert list(python.parents[1].glob("lib/*/site-packages/metald/py.typed"))
    (facts,) = python.parents[1].glob("lib/*/site-packages/metald-*.dist-info/WHEEL")
    assert "Tag: cp310-abi3-" in facts.read_text()
    assert (
        "[pytest11]\nmetald = metald.pytest_plugin"
        in facts.with_name("entry_points.txt").read_text()
    )


def test_metalctl_is_the_program_and_starts_the_wheels_daemon(python, new_daemon):
    metalctl = python.with_name("metalctl")
    assert metalctl.read_bytes()[:4] in (b"\x7fELF", b"\xcf\xfa\xed\xfe")
    daemon = new_daemon("device = cpu")
    assert daemon.execute(metalctl, "run", "sum", "[11,12,13]").stdout == "36\n"
    assert daemon.program().is_relative_to(python.parents[1].resolve())


@linux_only
def test_the_programs_are_stripped_and_need_only_the_c_library(python):
    top = python.parents[1]
    (package,) = top.glob("lib/*/site-packages/metald_programs")
    programs = [package / "bin/metald", package / "lib/_metald.abi3.so", top / "bin/metalctl"]
    for program in (*programs, top / "libexec/metald/libmetald-zip.so"):
        found = dict(re.findall(r"(\w+)\.so\S* => (.*)", run("ldd", program)))
        outside = {name for name, path in found.items() if not path.startswith(str(top))}
        assert {"libc"} <= outside <= {"libc", "libm", "libdl", "librt", "libpthread"}
        assert not re.search(r"\.symtab|\.debug_info", run("readelf", "--sections", program))


@linux_only
def test_auditwheel_agrees_with_the_tag(pip, wheel):
    run(*pip, "install", "--no-compile", "auditwheel")
    report = " ".join(run(pip[0], "-m", "auditwheel", "show", wheel).split())
    tag = wheel.stem.split("-")[-1]
    assert tag.startswith("manylinux_")
    assert f'is consistent with the following platform tag: "{tag}"' in report


@linux_only
def test_each_library_has_its_notice(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        parts = {name: name.partition(".dist-info/licenses/")[2] for name in names}
        texts = {part: archive.read(name) for name, part in parts.items() if part}
    assert texts["LICENSE"] == (ROOT / "LICENSE").read_bytes()
    assert b"Independent JPEG Group" in texts["NOTICE"]
    libraries = set(re.findall(r"/(lib\w+)\.so\.", "\n".join(names)))
    assert {"libuv", "libzip", "libjpeg"} <= libraries
    for library in libraries:
        own = b"".join(text for name, text in texts.items() if name.startswith(f"{library}/"))
        assert b"copyright" in own.lower(), library


def test_a_git_url(pip, new_daemon, tmp_path):
    repository = commit_working_tree(tmp_path / "repository")
    build = copy_objects(BUILD, tmp_path / "build")
    python = new_environment(tmp_path / "environment")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("METALD_", "MAKE"))}
    url = f"git+file://{repository}#subdirectory=client/python"
    install(pip, python, url, env=inherited | {"CFLAGS": "-O0", "METALD_BUILD": str(build)})
    shutil.rmtree(repository)
    shutil.rmtree(build)
    check_first_job(new_daemon(), python, tmp_path)


def type_steps(daemon, steps, python, folder, **variables):
    """In a shell where `python` and `pip` are those of an environment. It ends at a failure."""
    path = f"{python.parent}{os.pathsep}{daemon.environment['PATH']}"
    variables |= {"PATH": path, "CFLAGS": "-O0", "MAKEFLAGS": ""}
    return daemon.execute("bash", "-ec", steps, cwd=folder, env=variables).stdout


@pytest.mark.usefixtures("pip")
@pytest.mark.parametrize(
    ("page", "folder"), [("tutorial.md", "metald"), ("installing.md", "metald"), ("testing.md", "")]
)
def test_the_manuals_steps_with_pip(new_daemon, tmp_path, page, folder):
    work, environment = tmp_path / "work", tmp_path / "environment"
    commit_working_tree(work / "metald")
    build = copy_objects(BUILD, tmp_path / "build")
    run(sys.executable, "-m", "venv", environment)
    for block in blocks(ROOT / "docs" / "testing.md"):
        if block.file:
            (work / block.file).write_text(block.text)
    # HOME stays as it is, since pip's settings are there.
    steps = shell_block(page, "pip install").replace("~/", f"{tmp_path}/")
    steps += "metalctl run sum '[11, 12, 13]'"
    daemon = new_daemon("device = cpu")
    python = environment / "bin" / "python"
    printed = type_steps(daemon, steps, python, work / folder, METALD_BUILD=str(build))
    assert printed.endswith("\n36\n")
    assert daemon.program().is_relative_to(tmp_path.resolve())


def test_dask_with_a_daemon_for_each_worker(python, new_daemon, tmp_path):
    own, *nodes = (new_daemon("device = cpu") for _ in range(3))
    program = Path(__file__).with_name("dask_cluster.py")
    own.execute(python, program, *(node.home for node in nodes), cwd=tmp_path)
    counts = [len(node.json("history", "--limit", 100)) for node in nodes]
    assert min(counts) >= 4
    assert len({daemon.status()["pid"] for daemon in (own, *nodes)}) == 3


@pytest.mark.parametrize(
    ("path", "source"), [("docs/python.md", "kernels.metal"), ("README.md", "square.metal")]
)
def test_the_manual(python, new_daemon, tmp_path, path, source):
    """Its examples are one program, and each `print` has its output as a comment."""
    page = (ROOT / path).read_text()
    (tmp_path / source).write_text(re.search(r"```metal\n(.*?)```", page, re.S)[1])
    program = "\n".join(re.findall(r"```python\n(.*?)```", page, re.S))
    (tmp_path / "manual.py").write_text(program)
    done = new_daemon("device = cpu").execute(python, "-W", "error", "manual.py", cwd=tmp_path)
    assert done.stdout.splitlines() == re.findall(r"print\(.*\)  # (.*)", program)


def test_two_programs_share_a_pond(python, new_daemon, tmp_path):
    daemon = new_daemon("device = cpu").start()
    folder = ROOT / "client" / "examples" / "ripples"
    draw = [python, folder / "draw.py", tmp_path, "--count"]
    assert "start simulate.py" in daemon.execute(*draw, 1, status=1).stderr
    command = [python, folder / "simulate.py", "--size", "96", "64", "--pause", "0.01"]
    daemon.execute(*command, "--drops", 2)
    daemon.execute(*draw, 2)
    daemon.execute(python, Path(__file__).with_name("check_pond.py"), tmp_path / "pond-002.png")

    with subprocess.Popen(command, env=daemon.environment) as simulation:
        try:
            daemon.execute(*draw, 20)
        finally:
            simulation.terminate()
    # The second simulation starts from a calm pond with the same rain, so its first two pictures
    # repeat those of the first. They are missing if they were dropped before anyone looked.
    pictures = {int(path.stem[-3:]): path.read_bytes() for path in tmp_path.glob("*.png")}
    for number in pictures.keys() & {3, 4}:
        assert pictures.pop(number) == pictures[number - 2]
    assert len(set(pictures.values())) == len(pictures) >= 20


def test_the_manuals_steps_for_the_pond(pip, python, new_daemon, tmp_path):
    (tmp_path / "client").symlink_to(ROOT / "client")
    # The page sleeps until the first stage should be there. A busy machine may need longer.
    functions = f"""
        pip() {{ {shlex.join(map(str, [*pip, "--python", python]))} "$@"; }}
        sleep() {{ until metalctl streams | grep -q waves; do kill -0 $!; command sleep 1; done; }}
        trap 'kill $(jobs -p) || true' EXIT
    """
    daemon = new_daemon("device = cpu").start()
    type_steps(daemon, functions + shell_block("python.md", "ripples"), python, tmp_path)
    assert len({path.read_bytes() for path in tmp_path.glob("pictures/*.png")}) == 10
    assert daemon.json("arrays") == []
