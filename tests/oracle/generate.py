"""generate.py FOLDER FIRST_SEED COUNT writes a case for each kernel of that many programs.

tinygrad writes each kernel in Metal, and also runs it on its own CPU device. A case has the
source, the grid, and every buffer as it was before and after that run.
"""

import sys
from pathlib import Path

import numpy as np
from programs import FAMILIES, INEXACT
from tinygrad.codegen import to_program
from tinygrad.codegen.opt import tc
from tinygrad.engine.realize import get_call_arg_uops, run_linear
from tinygrad.helpers import Target
from tinygrad.renderer.cstyle import CStyleLanguage, MetalRenderer
from tinygrad.uop.ops import Ops


class SourceRenderer(MetalRenderer):
    """Without Apple's compiler, which the original loads."""

    def __init__(self):
        CStyleLanguage.__init__(self, Target("METAL", arch="Apple9"))
        self.tensor_cores = tc.metal


def contents(buffer):
    return buffer.ensure_allocated().numpy().copy()


def record(linear, call):
    program = to_program(call.src[0], SourceRenderer())
    arguments = get_call_arg_uops(call)
    buffers = [arguments[slot].buffer for slot in program.arg.globals]
    before = [contents(buffer) for buffer in buffers]
    run_linear(linear.replace(src=(call,)))
    groups, group_size = program.arg.launch_dims({})
    case = {
        "source": next(part.arg for part in program.src if part.op is Ops.SOURCE),
        "kernel": program.arg.function_name,
        "groups": groups,
        "group_size": group_size,
        "buffer_count": len(buffers),
    }
    for index, buffer in enumerate(buffers):
        case[f"after_{index}"] = contents(buffer)
        case[f"before_{index}"] = before[index]
        if program.arg.globals[index] not in program.arg.ins:
            case[f"before_{index}"] = wrong_everywhere(contents(buffer))
    return case


def wrong_everywhere(expected):
    """An output's memory may be reused, and so hold the answer before the kernel has run."""
    if expected.dtype.kind == "f":
        return np.where(np.isnan(expected), 0, np.nan).astype(expected.dtype)
    return ~expected


def write_cases(folder, seed):
    family = FAMILIES[seed % len(FAMILIES)]
    linear = family(np.random.default_rng(seed)).contiguous().schedule_linear()
    for number, call in enumerate(linear.src):
        if call.src[0].op is Ops.SINK:
            path = folder / f"{family.__name__}-{seed}-{number}.npz"
            np.savez_compressed(path, is_exact=family not in INEXACT, **record(linear, call))
        else:
            run_linear(linear.replace(src=(call,)))


def main(folder, first_seed, count):
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*-*-*.npz"):
        old.unlink()
    for seed in range(first_seed, first_seed + count):
        write_cases(folder, seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
