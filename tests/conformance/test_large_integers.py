"""Integers that meet floats, or integers of the other sign, lose no more than in NumPy 2."""

import itertools
import operator

import numpy as np
import pytest
from support.checks import assert_same, random, refused
from support.expressions import by_numpy, check_in_one_kernel, run_map

WIDE = ["int32", "uint32", "int64", "uint64"]
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def edges(dtype):
    limits = np.iinfo(dtype)
    middles = [0, 3, 1000, 2**24, 10**8, 46340**2, 1_700_000_000, 2**31, 2**32, 2**53, 2**63]
    near = {sign * middle + step for middle in middles for sign in (1, -1) for step in (-1, 0, 1)}
    near |= {limits.min, limits.max}
    return np.array(sorted(n for n in near if limits.min <= n <= limits.max), dtype)


def pairs(left, right):
    a, b = np.meshgrid(left, right)
    return {"a": a.ravel(), "b": b.ravel()}


def test_a_time_stamp_is_after_the_second_before(client):
    x = np.int32([1_699_999_999, 1_700_000_000, 1_700_000_001])
    assert_same(run_map(client, "x > 1.7e9", x=x), [False, False, True])
    assert_same(client.run("sub", [x, 1.7e9])["out"], np.float32([-1, 0, 1]))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", *WIDE])
def test_comparisons_with_a_float_number(client, dtype):
    a = np.bool_([0, 1]) if dtype == "bool" else edges(dtype)
    expressions = [f"a {symbol} s" for symbol in COMPARISONS] + ["s < a"]
    packed = " | ".join(f"({text}) << {bit}" for bit, text in enumerate(expressions))
    exact = a.astype(np.float64)
    for s in [1.7e9, 1700000000.5, 1.00000001, 2.99999999, -1e-60, 2.0**63, 1e300, -np.inf, np.nan]:
        expected = by_numpy(packed, a=exact, s=s)
        np.testing.assert_array_equal(run_map(client, packed, a=a, s=s), expected, str(s))
    assert_same(run_map(client, "a >= 3.00000001", a=a), exact >= 3.00000001)


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("real", ["float32", "float64"])
def test_operations_with_an_array_of_floats(client, dtype, real):
    others = [*edges("int64"), 1700000000.5, 0.1, -2.5, -0.0, np.inf, -np.inf, np.nan]
    expressions = [f"a {symbol} b" for symbol in [*COMPARISONS, "+", "-", "*", "/", "//", "%"]]
    expressions += [f"{call} - a" for call in ("min(a, b)", "max(a, b)", "where(a & 1, a, b)")]
    expressions += [f"{name}(a / b) % 7" for name in ("floor", "ceil", "trunc", "round", "abs")]
    expressions += [f"{name}(a * b)" for name in ("sign", "isnan", "isinf", "isfinite", "bool")]
    check_in_one_kernel(client, expressions, **pairs(edges(dtype), np.array(others, real)))


def test_a_list_of_floats_keeps_its_digits_beside_integers(client):
    x, y = [1_700_000_000, 1_700_000_001], [1_700_000_000.5, 1_700_000_001]
    assert_same(run_map(client, "x < y", x=x, y=y), [True, False])
    assert_same(run_map(client, "x < y", x=np.int8([3, 3]), y=[3.00000001, 3]), [True, False])
    assert_same(run_map(client, "x - y + (y > 0)", x=x, y=y), np.float32([0.5, 1]))


@pytest.mark.parametrize("signed", ["int8", "int64"])
def test_integers_of_the_other_sign_compare_exactly(client, signed):
    values = pairs(edges("uint64"), edges(signed))
    a, b = (array.astype(object) for array in values.values())
    for symbol in ("<", ">=", "=="):
        compare = COMPARISONS[symbol]
        both = run_map(client, f"(a {symbol} b) + 2 * (b {symbol} a)", **values)
        np.testing.assert_array_equal(both, compare(a, b) + 2 * compare(b, a))
    assert run_map(client, f"(a > -1) & (b < {2**63})", **values).all()


def test_whole_results_that_pass_through_floats(client):
    x = np.append(edges("int32"), random(2000, np.int32))
    expressions = ["x / 2", "x * 0.001", "x // 1e3", "x % 86400.0", "floor(x / 60)", "x + 0.5"]
    expressions += ["clip(x, 0, 2e9)", "where(x > 0, x, 0.0)", "round(x / 10)", "x ** 2.0"]
    expressions += ["sqrt(abs(x + 0.0))", "-(x * 1.0)"]
    check_in_one_kernel(client, [f"int64({text})" for text in expressions], x=x)


def test_whole_powers_of_floats_are_exact(client):
    """Integers give the expected values, since NumPy's own power is inexact with AVX-512."""
    x = np.arange(1000, dtype=np.int32)
    assert_same(run_map(client, "int64(x ** 5.0)", x=x), x.astype(np.int64) ** 5)
    assert_same(run_map(client, "int64(10.0 ** x)", x=x[:16]), 10 ** x[:16].astype(np.int64))


def test_logarithms_count_digits(client):
    x = np.int64([base**k + step for base in (2, 10) for k in range(1, 15) for step in (-1, 0, 1)])
    digits = [len(str(number)) - 1 for number in x.tolist()]
    bits = [number.bit_length() - 1 for number in x.tolist()]
    assert_same(run_map(client, "floor(log10(x))", x=x), np.float32(digits))
    assert_same(run_map(client, "floor(log2(x))", x=x), np.float32(bits))


def test_functions_of_large_integers(client):
    x = np.concatenate([edges("int64"), random(500, np.int32), random(500, np.int64)])
    for text in ("sin(x)", "cos(x * 0.1)"):
        np.testing.assert_allclose(run_map(client, text, x=x), by_numpy(text, x=x), 0, 5e-7)
    names = ["sqrt", "log", "log2", "log10", "log1p", "tanh", "arctan"]
    expressions = [f"{name}(x)" for name in names] + ["arctan2(x, 3)", "abs(x + 0.5) ** 0.25"]
    names = ["exp", "exp2", "expm1", "sinh", "cosh", "arcsin", "arccos", "tan"]
    expressions += [f"{name}(x % 7 / 8)" for name in names] + ["log(1 + 1 / (x % 10**9))"]
    check_in_one_kernel(client, expressions, 2e-6, x=x)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "uint64"])
def test_a_cast_saturates(client, dtype):
    limits = np.iinfo(dtype)
    x = edges("int64")
    expected = [min(max(int(n * 2.5), limits.min), limits.max) for n in x.tolist()]
    assert run_map(client, f"{dtype}(x * s)", x=x, s=2.5).tolist() == expected
    assert not run_map(client, f"{dtype}(x * s)", x=x, s=np.nan).any()


def test_numbers_alone(client):
    assert run_map(client, "n > 1.7e9", n=1_700_000_001)
    assert not run_map(client, "0.1 + 0.2 == 0.3")
    assert run_map(client, "int32(s) + int32(2.99999999)", s=1_700_000_001.5) == 1_700_000_003
    assert run_map(client, "max(n, 0.5) - 1.7e9", n=1_700_000_001) == 1


def test_a_number_among_a_lists_arrays_is_not_rounded_beside_integers(client):
    def after(limit, given):
        args = {"expression": "x > t", "x": "x", "t": given, "out": "y"}
        arrays = {"x": [1_700_000_001, 1_700_000_002], "t": limit, "y": None}
        fields = {"steps": [{"builtin": "map", "args": args}], "device": client.device}
        return client.call("batch", arrays=arrays, outputs=["y"], **fields)["outputs"]["y"].tolist()

    assert after(1.7e9, "t") == [True, True]
    assert after(0, 1_700_000_001.5) == [False, True]
    with refused("bad_argument", "'t'", "in the step itself"):
        after(1_700_000_001.5, "t")


@pytest.mark.parametrize("dtype", ["int16", "uint32", "int64"])
def test_the_mean_of_equal_integers_is_that_integer(client, dtype):
    values = np.arange(1, 30_000, 371).astype(dtype) * (1 if dtype[0] == "u" else -1)
    rows = np.repeat(values[:, None], 100_003, axis=1)
    assert_same(client.run("mean", {"a": rows, "axis": 1})["out"], np.float32(values))


@pytest.mark.parametrize(("whole", "real"), [("int32", "float32"), ("uint64", "float16")])
def test_a_product_of_integers_and_floats(client, whole, real):
    a = (1_700_000_000 + random((20, 30), np.int8).astype(np.int32)).astype(whole)
    differences = (np.eye(30, 29) - np.eye(30, 29, -1)).astype(real)
    expected = np.float32(-np.diff(a.astype(np.int64)))
    assert_same(client.run("matmul", [a, differences])["out"], expected)
    assert_same(client.run("matmul", [differences.T.copy(), a[0]])["out"], expected[0])


def test_floats_alone_stay_float32(client):
    x = np.float32([1.7e9, 0.1])
    assert_same(run_map(client, "(x == 1700000001) | (x == 0.1)", x=x), [True, True])
    assert_same(run_map(client, "float32(n) - 1.7e9", n=[1_700_000_001]), np.float32([0]))


def test_a_number_beyond_float32_is_only_compared(cpu):
    with refused("bad_argument", "does not fit float32"):
        run_map(cpu, "x * 1e300", x=[1])


def test_doubles_are_right_to_the_last_bit(client):
    """An integer factor makes the arithmetic that of doubles, which Metal has in software."""
    generator = np.random.default_rng(0)
    special = [
        0,
        -0.0,
        5e-324,
        2.0**-1022,
        1,
        1 + 2.0**-52,
        1 - 2.0**-53,
        3,
        2.0**52 - 0.5,
        1.7e308,
    ]
    special = np.array(list(itertools.product([*special, np.inf, np.nan], [1, -1]))).prod(axis=1)
    anywhere = random((2, 20_000), np.uint64).view(np.float64)
    near = generator.standard_normal((2, 20_000)) * 2.0 ** generator.integers(0, 60, (2, 20_000))
    a, b = np.concatenate([list(pairs(special, special).values()), anywhere, near, near // 1], 1)
    for text in ["A + b", "A - b", "A * b", "A / b", "A % b", "A // b", "sqrt(A)", "round(A)"]:
        with np.errstate(all="ignore"):
            expected = eval(text, vars(np) | {"A": a, "b": b})
        own = text.replace("A", "(a * one)")
        check = f"({own} == e) | isnan({own}) & isnan(e * one)"
        values = {"a": a, "e": expected, "one": np.int32([1])} | ({"b": b} if "b" in text else {})
        wrong = ~run_map(client, check, **values)
        assert not wrong.any(), (text, a[wrong][:3], b[wrong][:3])
