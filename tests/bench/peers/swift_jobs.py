"""Small jobs, one after another, from Swift and from C. Each has a new scalar."""

import tempfile
from pathlib import Path

from support.daemons import ROOT
from support.package import LIBRARY
from support.swift import App, has_swift
from support.tools import output_of

from .measure import in_turns, report

SOURCE = """
kernel void shift(device float *values, constant float &amount,
                  uint index [[thread_position_in_grid]])
{ values[index] += amount; }
"""
JOBS = 5000


def bench(daemon, device):
    if not has_swift():
        print("  Swift: skipped, since it is not installed")
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        app = App.copy_of(ROOT / "tests" / "swift" / "bench", Path(folder), daemon, "release")
        app.swift("build")
        in_c = app.folder / "in_c"
        flags = ["-O2", "-I", ROOT / "client" / "include", f"-Wl,-rpath,{LIBRARY.parent}"]
        output_of("cc", *flags, in_c.with_suffix(".c"), LIBRARY, "-o", in_c)
        for kind in ("resident", "inline"):
            words = (device, SOURCE, kind, JOBS)
            sides = {
                "metald": lambda words=words: float(app.execute(app.products / "Bench", *words)),
                "from C": lambda words=words: float(daemon.execute(in_c, *words).stdout),
            }
            report(f"a job on 1,024 {kind} floats from Swift", in_turns(sides))
