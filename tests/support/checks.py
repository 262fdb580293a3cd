"""What many tests need."""

from contextlib import contextmanager

import numpy as np
import pytest

from support.daemons import ROOT
from support.wire import RemoteError

KERNELS = ROOT / "tests" / "conformance" / "kernels"
PRELUDE = "#include <metal_stdlib>\nusing namespace metal;\n"


def source(name):
    return (KERNELS / f"{name}.metal").read_text()


def random(shape, dtype=np.float32, seed=0):
    """Floats from a normal distribution, and integers over their type's whole range."""
    generator = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(generator.standard_normal(shape), dtype)
    if dtype.kind == "b":
        return np.asarray(generator.integers(0, 2, shape), bool)
    limits = np.iinfo(dtype)
    return np.asarray(generator.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def assert_same(actual, expected):
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)


@contextmanager
def refused(code, *parts):
    """Expects an error of this code, whose message has each of the parts."""
    with pytest.raises(RemoteError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    for part in parts:
        assert part in caught.value.message, caught.value
