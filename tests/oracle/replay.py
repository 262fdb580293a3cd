"""Runs the cases that generate.py wrote into the folder METALD_ORACLE_CASES, on every device.

It needs no tinygrad. Its name keeps it out of `make test`, which has no such folder.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from support.checks import assert_same

CASES = sorted(Path(os.environ["METALD_ORACLE_CASES"]).glob("*.npz"))
TOLERANCE = 2e-5


def test_there_are_cases():
    assert CASES


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_kernel_gives_what_tinygrad_got(client, path):
    with np.load(path) as file:
        case = dict(file)
    count = int(case["buffer_count"])
    buffers = [client.put("resident", case[f"before_{index}"]) for index in range(count)]
    client.run(
        str(case["kernel"]),
        buffers,
        source=str(case["source"]),
        groups=case["groups"].tolist(),
        group_size=case["group_size"].tolist(),
    )
    for index, buffer in enumerate(buffers):
        expected = case[f"after_{index}"]
        if case["is_exact"] or expected.dtype.kind != "f":
            assert_same(client.get(buffer), expected)
        else:
            np.testing.assert_allclose(client.get(buffer), expected, TOLERANCE, TOLERANCE)
