"""One tarball is made, built and installed, and these tests use it as a new user would."""

import os
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.daemons import ROOT
from support.tools import output_of

# Neither the make that runs the tests nor the tester's own installation may have a say.
KEPT = ("PATH", "HOME", "TMPDIR", "PKG_CONFIG_PATH", "DEVELOPER_DIR", "SDKROOT")
ENVIRONMENT = {name: os.environ[name] for name in KEPT if name in os.environ} | {"CFLAGS": "-O0"}


@dataclass
class Release:
    tarball: Path
    source: Path
    environment = ENVIRONMENT

    @property
    def version(self):
        return self.source.name.removeprefix("metald-")

    def make(self, *arguments, status=0, **options):
        options.setdefault("env", ENVIRONMENT)
        return output_of("make", "-s", "-C", self.source, *arguments, status=status, **options)


def with_new_files_tracked(folder):
    """An environment in which git lists the files that have not been added yet, too."""
    environment = ENVIRONMENT | {"GIT_INDEX_FILE": str(folder / "index")}
    if (ROOT / ".git").exists() and shutil.which("git"):
        subprocess.run(["git", "add", "--intent-to-add", "--all"], cwd=ROOT, env=environment)
    return environment


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    if "-fsanitize" in os.environ.get("CFLAGS", ""):
        pytest.skip("these tests make a build of their own, which no sanitizer would see")
    folder = tmp_path_factory.mktemp("release")
    environment = with_new_files_tracked(folder)
    output_of("make", "-s", "-C", ROOT, "dist", f"BUILD={folder}", env=environment)
    (tarball,) = folder.glob("dist/*.tar.gz")
    with tarfile.open(tarball) as archive:
        (top,) = {Path(name).parts[0] for name in archive.getnames()}
    unpacked = folder / "my downloads"
    unpacked.mkdir()
    output_of("tar", "-xzf", tarball, "-C", unpacked)
    made = Release(tarball, unpacked / top)
    made.make(f"-j{os.cpu_count()}")
    return made


@pytest.fixture(scope="session")
def prefix(release, tmp_path_factory):
    """An installation that no test changes."""
    folder = tmp_path_factory.mktemp("installed").resolve() / "Zoë's tools & more"
    release.make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture
def user(new_daemon):
    """Runs clients, which have to find and start a daemon themselves."""
    return new_daemon("device = cpu")


@pytest.fixture
def compile_with(tmp_path):
    """Runs a shell's line in the test's folder, with pkg-config looking in a library folder."""

    def run(line, library_folder):
        paths = [
            str(library_folder / "pkgconfig"),
            *ENVIRONMENT.get("PKG_CONFIG_PATH", "").split(":"),
        ]
        environment = ENVIRONMENT | {"PKG_CONFIG_PATH": ":".join(filter(None, paths))}
        return output_of("sh", "-c", line, cwd=tmp_path, env=environment)

    return run
