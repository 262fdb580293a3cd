"""See conftest.py."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.package import LIBRARY, NEEDS_PRELOAD


@pytest.mark.skipif(not NEEDS_PRELOAD, reason="only for a sanitized build")
def test_the_package_on_a_sanitized_library():
    listing = subprocess.run(["ldd", LIBRARY], capture_output=True, text=True, check=True).stdout
    (runtime,) = [line.split()[2] for line in listing.splitlines() if "libasan" in line]
    folder = Path(__file__).parent
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-c",
            folder.parent / "pytest.ini",
            folder,
            "-m",
            "not mac",
        ],
        env=os.environ | {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
