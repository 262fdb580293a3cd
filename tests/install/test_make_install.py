"""make install and make uninstall."""

import os
import re
import stat
import sys

import pytest
from support.daemons import ROOT
from support.pages import shell_block

IS_MAC = sys.platform == "darwin"
SHARED = "libmetald.0.dylib" if IS_MAC else "libmetald.so.0"


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {str(path.relative_to(folder)) for path in found}


def test_the_manuals_first_job_runs(prefix, user):
    page = (ROOT / "docs" / "installing.md").read_text()
    command, shown = re.search(r"```console\n\$ (.*?)\n(.*?)```", page, re.DOTALL).groups()
    path = f"{prefix / 'bin'}:{user.environment['PATH']}"
    assert user.execute("sh", "-c", command, env={"PATH": path}).stdout == shown


def test_the_manuals_steps_to_install_and_to_remove(release, user, tmp_path):
    top = tmp_path.resolve() / ".local"
    path = f"PATH={top / 'bin'}:{release.environment['PATH']}"

    def follow(steps):
        settings = [f"{name}={value}" for name, value in release.environment.items()]
        settings += [f"HOME={top.parent}", f"METALD_HOME={user.home}", path]
        return user.execute("env", "-i", *settings, "bash", "-ec", steps, cwd=release.source).stdout

    follow(shell_block("installing.md", "make install"))
    assert follow("metalctl run add 1 2") == "3\n"
    assert user.program() == top / "bin" / "metald"
    # tests/service runs that line, where no real service manager can be reached.
    follow(re.sub("metalctl service .*", "", shell_block("installing.md", "make uninstall")))
    assert not user.answers()
    assert files_in(top) == set()


def without_code_blocks(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def anchors_of(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    text = re.sub(r"`[^`]*`", "", without_code_blocks(page))
    found = re.findall(r'\]\(([^)\s]+)|<img [^>]*src="([^"]+)"', text)
    return [link for link in map("".join, found) if not re.match(r"\w+:", link)]


def test_the_installed_manual_has_no_dead_link(prefix):
    manual = prefix / "share" / "doc" / "metald"
    links = [(page, link) for page in manual.rglob("*.md") for link in links_of(page)]
    assert len(links) > 50

    def is_alive(page, link):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        is_there = target.is_relative_to(manual) and target.exists()
        return is_there and (not anchor or target.suffix != ".md" or anchor in anchors_of(target))

    assert [(page.name, link) for page, link in links if not is_alive(page, link)] == []


def test_metalctl_finds_its_daemon_through_a_link_and_off_the_path(prefix, user, tmp_path):
    (tmp_path / "link").symlink_to(prefix / "bin" / "metalctl")
    assert user.execute(tmp_path / "link", "run", "add", 1, 2).stdout == "3\n"
    assert user.program() == prefix / "bin" / "metald"


def test_a_staged_installation_is_whole_readable_and_silent_about_its_stage(release, tmp_path):
    stage = tmp_path / "the stage"
    release.make("install", f"DESTDIR={stage}", "PREFIX=/opt/my tools", umask=0o077)
    assert {
        f"opt/my tools/{name}"
        for name in (
            *("bin/metald", "bin/metalctl", "include/metald.h", "include/metald/module.modulemap"),
            *(f"lib/{SHARED}", "lib/libmetald.a", "lib/pkgconfig/metald.pc"),
            *("share/man/man1/metalctl.1", "share/doc/metald/docs/installing.md"),
            *("lib/cmake/metald/metaldConfig.cmake", "share/doc/metald/LICENSE"),
        )
    } <= files_in(stage)
    for path in stage.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) in (0o644, 0o755), path
        assert path.is_dir() or bytes(stage) not in path.read_bytes(), path
    assert b"/opt/my tools/bin/metald" in (stage / "opt/my tools/lib" / SHARED).read_bytes()
    release.make("uninstall", f"DESTDIR={stage}", "PREFIX=/opt/my tools")
    assert files_in(stage) == set()
    assert [path for path in stage.rglob("*") if "metald" in path.name] == []


def test_uninstalling_leaves_what_is_not_ours(release, tmp_path):
    others = {"bin/other", "lib/libmetald-extras.a", "share/doc/metald/my notes"}
    for name in others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    release.make("install", f"PREFIX={tmp_path}")
    assert release.make("uninstall", f"PREFIX={tmp_path}") == ""
    assert files_in(tmp_path) == others
    assert not (tmp_path / "include" / "metald").exists()
    assert "another PREFIX" in release.make("uninstall", f"PREFIX={tmp_path}")


def test_installing_writes_nothing_into_the_source(release, tmp_path):
    """Or `sudo make install` would leave files that the user cannot replace."""

    def times():
        return {path: path.lstat().st_mtime_ns for path in release.source.rglob("*")}

    before = times()
    release.make("install", "PREFIX=~/.local", env=release.environment | {"HOME": str(tmp_path)})
    assert (tmp_path / ".local" / "bin" / "metald").exists()
    assert times() == before


def test_an_upgrade_spares_the_running_daemon_and_drops_the_other_library(release, user, tmp_path):
    release.make("install", f"PREFIX={tmp_path}")
    installed = files_in(tmp_path)
    link = tmp_path / "lib" / SHARED
    other = os.readlink(link).replace(release.version, "0.99.0")
    link.resolve().rename(link.with_name(other))
    link.unlink()
    link.symlink_to(other)
    metalctl = tmp_path / "bin" / "metalctl"
    user.execute(metalctl, "put", "kept", "[1,2]")
    assert "metalctl stop" in release.make("install", f"PREFIX={tmp_path}")
    assert files_in(tmp_path) == installed
    assert user.execute(metalctl, "run", "sum", "@kept").stdout == "3\n"


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("PREFIX=here", "PREFIX must be an absolute path"),
        ("LIBDIR=lib64", "LIBDIR must be an absolute path"),
        ("PREFIX=/a,b", "PREFIX cannot have"),
        ('BINDIR=/a"b', "BINDIR cannot have"),
        ("DATADIR=/file/share", "Cannot write in"),
    ],
)
def test_a_bad_folder_is_named_and_nothing_is_installed(release, tmp_path, setting, words):
    (tmp_path / "file").touch()
    assert words in release.make("install", f"DESTDIR={tmp_path}/", setting, status=2)
    assert files_in(tmp_path) == {"file"}
