"""What Metal defines and C++ leaves open, against Python's integers and the specification."""

import numpy as np
import pytest
from support.checks import assert_same, random, refused, source
from support.wire import zeros

SOURCE = source("semantics")


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def test_sizes_and_alignments(client):
    out = client.run("layouts", [zeros(6)], source=SOURCE, threads=1)["out"]
    assert out.tolist() == [[16, 16], [8, 8], [12, 4], [4, 4], [48, 16], [24, 8]]


def test_one_scalar_fills_a_matrixs_diagonal(client):
    out = client.run("diagonal", [5, zeros(1)], source=SOURCE)["out"]
    assert out.tolist() == [[[5, 0], [0, 5], [0, 0]]]


def expected_shifts(value, count):
    left = (value << count % 32) % 2**32
    return [
        left,
        signed(value, 32) >> count % 32,
        value >> (count * 3 - 3) % 32,
        signed(value << count % 64, 64),
        signed(value % 256 << count % 32, 32),
        left,
        value >> (count + 1) % 32,
        1 << (count + 1) % 32,
        value >> count % 32 > 5,
        left,
    ]


def test_shift_counts_are_masked(client):
    counts = np.arange(-70, 130, dtype=np.int32)
    values = random(len(counts), np.uint32)
    out = client.run("shifts", [values, counts, zeros(len(counts), 10)], source=SOURCE)["out"]
    assert out.tolist() == list(map(expected_shifts, values.tolist(), counts.tolist()))


def truncated_quotient(top, bottom):
    return abs(top) // abs(bottom) * (1 if (top < 0) == (bottom < 0) else -1)


def expected_divisions(top, bottom):
    if bottom == 0 or (top, bottom) == (-(2**31), -1):
        return [-7] * 7 + [bottom, bottom == 0]
    quotient = truncated_quotient(top, bottom)
    both = [quotient, top - quotient * bottom]
    unsigned = top % 2**32 // (bottom % 2**32)
    return [*both, *both, unsigned, truncated_quotient(3 * top, -bottom) * 2, quotient, bottom, 0]


def test_division_never_traps(client):
    tops = random(64, np.int32)
    bottoms = np.arange(64, dtype=np.int32) % 9 - 4
    tops[bottoms == -1] = -(2**31)
    out = client.run("divisions", [tops, bottoms, zeros(64, 9)], source=SOURCE)["out"]
    assert out.tolist() == list(map(expected_divisions, tops.tolist(), bottoms.tolist()))


def to_integers(client, values):
    arguments = [np.float32(values), zeros(len(values), 11), zeros(len(values), 5)]
    return client.run("to_integers", arguments, source=SOURCE)


def test_a_float_truncates_and_nan_gives_zero(client):
    outputs = to_integers(client, [np.nan, 0.99, -0.99, 2.5, 126.5] * 8)
    assert outputs["out"].tolist() == [[whole] * 11 for whole in [0, 0, 0, 2, 126] * 8]
    assert outputs["wide"].tolist() == [[whole] * 5 for whole in [0, 0, 0, 2, 126] * 8]


def test_a_float_out_of_range_saturates(client, device):
    if device.startswith("metal"):
        pytest.skip("the specification leaves it open")
    outputs = to_integers(client, [np.inf, -1e30, 3e9, -300.5])
    highest, lowest = 2**31 - 1, -(2**31)
    assert outputs["out"][:, :8].tolist() == [[n] * 8 for n in (highest, lowest, highest, -300)]
    assert outputs["wide"].tolist() == [
        [2**63 - 1, 2**32 - 1, 65535, 127, highest],
        [-(2**63), 0, 0, -128, lowest],
        [3 * 10**9, 3 * 10**9, 65535, 127, highest],
        [-300, 0, 0, -128, -300],
    ]


def test_a_conditional_takes_the_wider_float(client):
    small, large = random(50, np.float16), random(50, seed=1) * 2
    out = client.run("conditionals", [small, large, zeros(50, 6)], source=SOURCE)["out"]
    odd = np.arange(50) % 2
    expected = [
        np.where(small > 0, small, large),
        np.where(small > 0, small, np.float16(2049)) + np.float16(1),
        np.where(large < -1, 1, np.where(large > 1, small, large)),
        np.where(odd, large, small),
        odd,
        np.arange(50) > 0,
    ]
    assert_same(out, np.float32(expected).T)


def test_forms_that_only_look_like_those_keep_their_meaning(client):
    out = client.run("look_alikes", [3, zeros(7)], source=SOURCE, threads=1)["out"]
    assert out.tolist() == [1, 9, 6, 13, 1, 3, -2]


@pytest.mark.parametrize(
    "text",
    ["static double unused() { return 1; }", "struct S { double d; };", "constant float x = 1.0L;"],
)
def test_there_is_no_double(cpu, text):
    with refused("compile_error", "source:1: error: "):
        cpu.call("compile", source=text + "\nkernel void k() {}")
