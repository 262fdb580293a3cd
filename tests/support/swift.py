"""Swift packages that depend on this one, as its users' do."""

import os
import shutil
import sys

import pytest

from support.daemons import BUILD, ROOT
from support.sources import commit_working_tree

TOOLCHAIN = ROOT / "tests" / "swift" / "toolchain"


def has_swift():
    """Without it a test is skipped. If METALD_REQUIRE has `swift`, the toolchain installs it."""
    chroot = os.environ.get("SWIFT_CHROOT", "/var/cache/metald/swift")
    is_required = "swift" in os.environ.get("METALD_REQUIRE", "").split()
    return is_required or shutil.which("swift") or os.path.exists(f"{chroot}/packages")


needs_swift = pytest.mark.skipif(not has_swift(), reason="Swift is not installed")


class App:
    """A package that is built and run with no library path, and with `programs` on its PATH."""

    def __init__(self, folder, daemon, configuration="debug", programs=BUILD / "bin"):
        self.folder, self.daemon = folder, daemon
        self.configuration, self.programs = configuration, programs

    @classmethod
    def copy_of(cls, original, folder, daemon, configuration="debug"):
        """It gets metald by a git URL."""
        manifest = shutil.copytree(original, folder / "app") / "Package.swift"
        repository = commit_working_tree(folder / "metald")
        manifest.write_text(manifest.read_text().replace("REPOSITORY", f"file://{repository}"))
        return cls(manifest.parent, daemon, configuration)

    def execute(self, *command, status=0, cwd=None):
        path = os.pathsep.join([str(self.programs), self.daemon.environment["PATH"]])
        kept = {"PATH": path, "METALD_BUILD": str(BUILD)}
        done = self.daemon.execute(
            TOOLCHAIN, *command, status=status, env=kept, cwd=cwd or self.folder
        )
        return done.stdout + done.stderr

    def swift(self, verb, *arguments):
        # A Mac's sandbox keeps the plugin's metalctl from the daemon.
        return self.execute(
            *("swift", verb, "-c", self.configuration, *arguments),
            *["--disable-sandbox"] * (sys.platform == "darwin"),
        )

    @property
    def products(self):
        return self.folder / ".build" / self.configuration
