"""seeds.py FOLDER writes each fuzzer's first inputs into it. Add any input that found a fault."""

import re
import subprocess
import sys
from pathlib import Path

import msgpack
import numpy as np
from support.daemons import ROOT
from support.wire import encode, zeros

WRITABLE, REFERENCE, BY_VALUE, THREADGROUP = 1, 2, 4, 16
FLOAT3 = [0, 3, "float32"]
RECORD = {"w": FLOAT3, "x": [3, 2, "int16"], "y": {"w": "bool", "x": [2, 2, "float16"]}}
A_RECORD = {"w": [1, 2.5, 3], "x": np.int8([4]), "y": {"w": True, "x": [[1, 2, 3], [4, 5, 6]]}}


def pack(value):
    return msgpack.packb(value, default=encode)


def array(number, **fields):
    return {"kind": "array", "id": number, **fields}


def decoder():
    run = {"kernel": "add", "args": [np.float32([[1, 2]]), -3], "threads": [2, 1], "timeout": 0.5}
    batch = {"arrays": {"x": None}, "steps": [{"builtin": "sum", "args": [b"raw", "x"]}]}
    yield b"\x00" + pack([0, 1, "run", [run]]) + pack([0, 2, "status", []])
    yield b"\x10" + pack([0, 2**32 - 1, "batch", [batch]])
    yield b"\x40" + pack([1, 1, {"code": "timeout", "message": "é" * 40}, msgpack.ExtType(1, b"x")])
    yield b"\xff" + pack(bytes(17_000)) + b"\x91" * 32 + b"\x01"


def kernel(parameters, arguments, **fields):
    return pack({"parameters": parameters, "args": arguments, "rank": 1} | fields)


def binder():
    yield kernel([[0, FLOAT3], [WRITABLE, [1, 3, "float16"]]], [np.ones((2, 3))])
    yield kernel([[WRITABLE, RECORD]], {"a": [A_RECORD, A_RECORD]})
    yield kernel([[REFERENCE | BY_VALUE, "uint64"], [WRITABLE, "bfloat16"]], [7, [[1, 2]]], rank=2)
    yield kernel([[WRITABLE, "void"], [0, FLOAT3]], [b"abc", array(3, raw=True)], threads=[2, 2])
    yield kernel([[WRITABLE, "int32"]], [array(2, **{"from": -4, "to": 4})])
    yield kernel([[WRITABLE, "int8"], [THREADGROUP, FLOAT3]], [zeros(9), 8], groups=2, group_size=4)
    data = {"kind": "data", "id": 1, "dtype": "float32", "shape": [4, 3]}
    yield kernel([[0, FLOAT3], [WRITABLE, "uint8"]], [data], keep_over=2)
    yield pack({"kernel": "add", "args": [np.int16([[1], [2]]), [1, 2.5, 3]]})
    yield pack({"kernel": "add", "args": [array(2), 1], "named_args": {"out": array(2)}})
    typed = zeros(3, 300) | {"dtype": "float16"}
    yield pack({"kernel": "sum", "args": {"a": typed, "axis": -1}, "gpu": True})


def config():
    sample = (ROOT / "config" / "metald.conf").read_text().splitlines()
    settings = [line[1:] for line in sample if line[1:2].isalpha()]
    yield "\n".join(settings).encode()
    yield "\ufeff# note\r\nkernel_folder = ~/é ; why\r\ntimeout: 1e-3\r[part]\nx".encode()


def rewriter():
    macros = ROOT / "daemon" / "msl" / "runtime" / "macros.h"
    command = ["c++", "-E", "-P", "-x", "c++", "-undef", "-nostdinc", "-w", "-imacros", macros, "-"]
    for path in sorted((ROOT / "tests" / "conformance" / "kernels").glob("*.metal")):
        text = re.sub(rb"(?m)^#include.*", b"", path.read_bytes())
        text = subprocess.run(command, input=text, stdout=subprocess.PIPE, check=True).stdout
        yield text
        # Short inputs run faster, and more of their mutations matter.
        for part in re.findall(rb"(?ms).*?^};?$", text):
            yield part if b"kernel " in part else part + b"\nkernel void k() {}"


for target in (decoder, binder, config, rewriter):
    folder = Path(sys.argv[1]) / target.__name__
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(target()):
        (folder / f"seed-{index}").write_bytes(seed)
