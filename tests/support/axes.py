"""What the tests of the built-ins that work along an axis share."""

import numpy as np

from support.gates import named

INTEGERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]

# Rows and columns that are short, odd, and long enough for several passes.
SHAPES = [(1,), (3, 3), (7, 129), (2, 40_000), (3, 20_001), (3000, 33), (4, 300, 8), (130, 1100)]


def random_shapes(count, seed, most_elements=20_000):
    generator = np.random.default_rng(seed)
    for _ in range(count):
        shares = generator.dirichlet(np.ones(generator.integers(1, 5)))
        yield tuple(int(most_elements**share) for share in shares)


def axes_of(shape):
    return [None, *range(len(shape))] if len(shape) > 1 else [None]


def along(client, kernel, values, axis=None, **others):
    arguments = {"a": values} | others | ({} if axis is None else {"axis": axis})
    return client.run(kernel, arguments).get("out")


def store(client, name, values):
    client.call("put", name=name, value=values, device=client.device)
    return named(name)


def assert_close(actual, expected, dtype, relative, absolute=0.0):
    assert (actual.dtype, actual.shape) == (np.dtype(dtype), np.shape(expected))
    errors = np.abs(actual.astype(np.float64) - np.where(np.isfinite(expected), expected, 0))
    is_close = errors <= relative * np.abs(expected) + absolute
    is_right = np.where(np.isfinite(expected), is_close, actual == expected)
    is_right |= np.isnan(actual) & np.isnan(expected)
    assert is_right.all(), (actual[~is_right][:5], np.asarray(expected)[~is_right][:5])
