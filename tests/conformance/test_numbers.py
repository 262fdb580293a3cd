"""Scalars, vectors, matrices and the math library, against NumPy and Python's integers."""

import numpy as np
import pytest
from support.checks import assert_same, random, source
from support.wire import BFloat16, zeros

TYPES = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "half": np.float16,
    "float": np.float32,
}


@pytest.mark.parametrize("name", TYPES)
def test_arithmetic(client, name):
    a, b = random((2, 500), TYPES[name])
    out = client.run(f"arithmetic_{name}", [a, b, zeros(500, 3)], source=source("scalars"))["out"]
    assert_same(out, np.stack([a + b, a * b, np.maximum(a, b)], axis=1))


def test_every_half_widens_exactly(client):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    wide = client.run("widen", [halves], source=source("scalars"))["wide"]
    assert_same(wide, halves.astype(np.float32))


def test_floats_narrow_to_the_nearest_with_ties_to_even(client):
    wide = random(50_000) * np.float32(2.0) ** (np.arange(50_000, dtype=np.float32) % 50 - 30)
    wide[:6] = [2049, 2051, 65519.9, 65520, np.inf, 2.0**-25]
    outputs = client.run("narrow", [wide, zeros(50_000), zeros(50_000)], source=source("scalars"))
    with np.errstate(over="ignore"):
        assert_same(outputs["halves"], wide.astype(np.float16))
    assert_same(outputs["brains"].values, BFloat16.nearest(wide).values)


def test_literals_are_float_and_char_is_signed(client):
    out = client.run("literals", [[1, 2], zeros(8)], source=source("scalars"), threads=1)["out"]
    assert_same(out, np.float32([0, 4, np.float16(0.3333), 10, 42, np.pi, np.pi, 1]))


def integer_functions(x, y):
    signed_x, signed_y = (x ^ 2**31) - 2**31, (y ^ 2**31) - 2**31
    text = f"{x:032b}"
    results = [
        32 - x.bit_length(),
        32 - len(text.rstrip("0")),
        text.count("1"),
        int(text[::-1], 2),
        x * y >> 32,
        signed_x * signed_y >> 32,
        int(text[y % 32 :] + text[: y % 32], 2),
        min(x + y, 2**32 - 1),
        max(x - y, 0),
        max(min(signed_x + signed_y, 2**31 - 1), -(2**31)),
        (x + y) // 2,
        (x + y + 1) // 2,
        abs(signed_x - signed_y),
        x >> 4 & 511,
        ((x >> 4 & 511) ^ 256) - 256,
        x & ~0x1F00 | (y & 31) << 8,
        abs(signed_x >> 1),
        min(max(x, 9), 1_000_000),
    ]
    return [result % 2**32 for result in results]


def test_integer_functions(client):
    a, b = random((2, 300), np.uint32)
    a[:4] = [0, 1, 2**31, 2**32 - 1]
    out = client.run("bits", [a, b, zeros(300, 18)], source=source("scalars"))["out"]
    assert out.tolist() == [
        integer_functions(x, y) for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]


def test_math_functions(client):
    given = random(2000) * 2
    x = given.astype(np.float64)
    positive = (np.abs(given) + np.float32(0.01)).astype(np.float64)
    unit = (given / (1 + np.abs(given))).astype(np.float64)
    share = np.clip((x + 1) / 2, 0, 1)
    expected = [
        *(np.sin(x), np.cos(x), np.tan(unit), np.arcsin(unit), np.arccos(unit), np.arctan(x)),
        *(np.sinh(x), np.cosh(x), np.tanh(x), np.arcsinh(x), np.arccosh(1 + positive)),
        *(np.arctanh(unit), np.exp(x), np.exp2(x), 10**x, np.log(positive), np.log2(positive)),
        *(np.log10(positive), np.sqrt(positive), positive**-0.5, np.sin(np.pi * x)),
        *(np.cos(np.pi * x), np.floor(x), np.ceil(x), np.trunc(x), x - np.floor(x), np.sign(x)),
        *(np.clip(x, 0, 1), positive**x, positive**2, np.arctan2(x, unit - 0.3), np.fmod(x, 0.75)),
        *(x * x + 1, x + (3 - x) / 4, x >= 0.5, share * share * (3 - 2 * share)),
        *(np.copysign(2, x), np.maximum(x - 0.5, 0), x * 8, np.exp(x), np.sqrt(positive)),
        np.clip(x, -0.5, 0.5),
    ]
    out = client.run("unary", [given, zeros(len(expected), 2000)], source=source("math"))["out"]
    np.testing.assert_allclose(out, expected, rtol=4e-6, atol=1e-6)


def test_rounding_nan_and_infinity(client):
    given = np.float32([2.5, -0.5, -1e-10, np.nan, np.inf])
    out = client.run("edges", [given, zeros(5, 8)], source=source("math"))["out"]
    below_one = np.nextafter(np.float32(1), np.float32(0))
    expected = [
        [3, 2, 1, 2.5, 4, 0.5, 2, 2],
        [-1, 0, -0.5, 1, 12, 0.5, 0, -0.5],
        [0, 0, -1e-10, 1, 12, below_one, 0, -1e-10],
        [np.nan, np.nan, 1, 1, 1, np.nan, 0, -2],
        [np.inf, np.inf, 1, np.inf, 2, np.nan, 2.0**31, 2],
    ]
    assert_same(out, np.float32(expected))


def test_three_vectors_are_padded_and_packed_as_declared(client):
    a, b = random((2, 100, 3))
    outputs = client.run("geometry", [a, b, *[zeros(100)] * 3], source=source("vectors"))
    length = np.linalg.norm
    measures = [(a * b).sum(1), length(a, axis=1), length(a - b, axis=1), (b * b).sum(1)]
    unit = (2 * a - b) / length(2 * a - b, axis=1, keepdims=True)
    np.testing.assert_allclose(outputs["crossed"], np.cross(a, b), atol=1e-5)
    np.testing.assert_allclose(outputs["measures"], np.transpose(measures), atol=1e-5)
    np.testing.assert_allclose(outputs["unit"], unit, atol=1e-5)


def test_swizzles_constructors_and_comparisons(client):
    out = client.run("swizzles", [[[1, 2, 3, 4]], zeros(9)], source=source("vectors"))["out"]
    assert out.tolist() == [
        [4, 3, 2, 1],
        [1, 2, 10, 10],
        [2, 1, 3, 4],
        [2, 1, 203, 104],
        [2, -1, 4, 4],
        [0, 0, 3, 4],
        [-1, -3, -4, -6],
        [1, 1, 4.5, 6],
        [1, 2, 2, 2],
    ]


@pytest.mark.parametrize("count", [1, 20])
def test_inner_lists_are_a_matrixs_columns(client, count):
    wide, square, points = random((2, 3)), random((4, 4), seed=1), random((count, 4), seed=2)
    arguments = [wide.T.tolist(), square.T, points, *[zeros(count)] * 3]
    outputs = client.run("transform", arguments, source=source("vectors"))
    extras = np.broadcast_arrays(
        np.linalg.det(square), (points @ square)[:, 1], wide[1, 2], points[:, 1] * 3
    )
    np.testing.assert_allclose(outputs["moved"], points @ (square @ square.T).T, atol=1e-4)
    np.testing.assert_allclose(outputs["projected"], points[:, :3] @ wide.T, atol=1e-5)
    np.testing.assert_allclose(outputs["extras"], np.transpose(extras), atol=1e-4)
