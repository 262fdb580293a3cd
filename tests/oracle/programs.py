"""Random tensor programs. Each is a function of a NumPy generator.

A rounding error may not decide a branch, or two right answers could differ by any amount. So a
program either is smooth, or compares and truncates only numbers that are exact.
"""

import numpy as np
from tinygrad import Tensor, dtypes

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
EXTENTS = [1, 3, 4, 7, 8, 16, 17, 32, 48, 64]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def some_shape(random):
    return [pick(random, EXTENTS) for _ in range(random.integers(2, 4))]


def floats(random, shape):
    return Tensor(random.uniform(-1, 1, shape).astype("float32")).realize()


def whole(random, shape, dtype, bound=100):
    least = 0 if dtype.startswith("u") else -bound
    return Tensor(random.integers(least, bound, shape).astype(dtype)).realize()


def moved(random, x):
    axis = int(random.integers(x.ndim))
    moves = [
        lambda: x.permute(random.permutation(x.ndim).tolist()),
        lambda: x.flip(axis),
        lambda: x.pad([(int(random.integers(3)), int(random.integers(3))) for _ in x.shape]),
        lambda: x[..., :: int(random.integers(1, 4))],
        lambda: x.cat(x.flip(axis), dim=axis),
        lambda: x.roll(2, axis),
        lambda: x.tril(),
    ]
    return pick(random, moves)()


def chained(random, steps, operand):
    x = moved(random, operand(some_shape(random)))
    for _ in range(random.integers(2, 6)):
        shape = [extent if random.random() < 0.8 else 1 for extent in x.shape]
        x = pick(random, steps)(x, operand(shape))
    return x


def smooth(random):
    steps = [
        lambda x, y: x.sin() * y,
        lambda x, y: x.cos() - y,
        lambda x, y: x.tanh() + y.exp(),
        lambda x, y: (x.abs() + 1).log() * y,
        lambda x, y: (x * x + 1).sqrt().maximum(y),
        lambda x, y: x.sigmoid() / (y + 2),
        lambda x, y: x.gelu() + y.erf(),
        lambda x, y: (y > 0).where(x.relu(), y.atan()),
        lambda x, y: (y + 2).pow(x.clip(-2, 2)),
    ]
    return chained(random, steps, lambda shape: floats(random, shape))


def integer(random):
    dtype = pick(random, INTEGERS)
    steps = [
        lambda x, y: x + y,
        lambda x, y: (x % 11) * (y % 7),
        lambda x, y: x // (y.abs() + 1),
        lambda x, y: x % (y.abs() + 1),
        lambda x, y: (x ^ y) | (y >> 2),
        lambda x, y: (x & 15) << 3,
        lambda x, y: (x < y).where(~x, y // 3),
        lambda x, y: x.maximum(y).minimum(90),
    ]
    return chained(random, steps, lambda shape: whole(random, shape, dtype))


def casts(random):
    steps = [
        lambda x, y: (x / 4).round() + (y / 8).floor(),
        lambda x, y: (x / 2).cast(dtypes.int16).float() - y,
        lambda x, y: x.cast(dtypes.int32).cast(pick(random, INTEGERS[:4])).float() % 128,
        lambda x, y: (x * 37).cast(dtypes.bfloat16).float() / 32,
        lambda x, y: (x * 0.125).half().float() + y.bool().float(),
        lambda x, y: (x.abs() + 1).bitcast(dtypes.uint32).rshift(20).float() - 1000,
        lambda x, y: (x.half() / 2).trunc().maximum(y.half()).float(),
    ]
    return chained(random, steps, lambda shape: whole(random, shape, "float32"))


def reduction(random):
    shape = [pick(random, EXTENTS), pick(random, [33, 256, 1000, 4096])]
    x = moved(random, whole(random, shape, pick(random, ["float32", "int32", "int16", "uint8"])))
    axis = pick(random, [None, 0, 1, 1])
    return pick(random, [x.sum, x.max, x.min, x.argmax, (x > 98).any])(axis)


def normalised(random):
    x = floats(random, [pick(random, EXTENTS), pick(random, [10, 64, 256, 1024])])
    return pick(random, [x.softmax, x.log_softmax, x.layernorm, x.std, x.logsumexp])(-1)


def product(random):
    """Sides that are multiples of 8 make tinygrad use simdgroup_matrix."""
    rows, inner, columns = (pick(random, [8, 16, 24, 32, 64, 64, 13]) for _ in range(3))
    dtype = pick(random, ["float32", "float32", "float16", "int32"])
    left = whole(random, [rows, inner], dtype, 5)
    right = whole(random, [columns, inner], dtype, 5)
    return (left @ right.T).relu()


def window(random):
    image = floats(random, [2, 4, pick(random, [9, 16]), pick(random, [12, 17])])
    windows = [
        lambda: image.conv2d(floats(random, [8, 4, 3, 3]), padding=1),
        lambda: image.conv2d(floats(random, [4, 1, 3, 2]), stride=2, groups=4),
        lambda: image.max_pool2d(3, stride=2, padding=1),
        lambda: image.avg_pool2d(2),
        lambda: image.interpolate((7, 20)),
    ]
    return pick(random, windows)()


def indexed(random):
    length = pick(random, [8, 50, 300])
    x = whole(random, [length, pick(random, EXTENTS)], pick(random, ["float32", "int64"]))
    places = Tensor(random.integers(0, length, 20).astype(np.int32)).realize()
    return pick(
        random, [lambda: x[places], lambda: x.cumsum(0), lambda: places.one_hot(length).int()]
    )()


def hashed(random):
    counter, key = (whole(random, some_shape(random)[:1] * 2, "uint64", 2**63) for _ in range(2))
    return counter.threefry(key[:1, :1].expand(counter.shape))


FAMILIES = [smooth, integer, casts, reduction, normalised, product, window, indexed, hashed]
INEXACT = [smooth, normalised, window]
