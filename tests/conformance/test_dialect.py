"""The forms of declaration that public Metal sources use."""

import numpy as np
import pytest
from support.checks import refused, source
from support.wire import zeros

SOURCE = source("dialect")
EXTENSIONS = source("extensions")


@pytest.fixture
def translated(client, device):
    if device.startswith("metal"):
        pytest.skip("this concerns the translator alone")
    return client


def test_declarations_that_cpp20_refuses(client):
    block = np.float16([0.5, 3]).tobytes() + bytes([8, 0, 0, 0])
    out = client.run("declarations", [block, zeros(8)], source=SOURCE, threads=1)["out"]
    assert out.tolist() == [7, 21, 2.5, 24, 6, 7, 3, 8]


def test_volatile_values_and_conversions_to_and_from_half(client):
    outputs = client.run("conversions", [1, [1, 2, 3, 4], zeros(4)], source=SOURCE, threads=1)
    assert outputs["scalar"] == 3
    assert outputs["vector"].tolist() == [4, 5, 6, 7]
    assert outputs["out"].tolist() == [7, 0.5, 1, 5]


def test_overloaded_kernel_templates_and_a_limit_that_depends_on_them(client):
    assert client.run("sized_by_argument", source=SOURCE)["out"] == 24
    assert client.run("sized_by_value", {"value": 5}, source=SOURCE)["out"] == 5
    with refused("bad_argument", "49", "48"):
        client.run("sized_by_argument", [zeros(49)], source=SOURCE, group_size=49)


def test_threadgroup_variables_start_afresh_in_each_group(client):
    out = client.run("initial_values", source=SOURCE, threads=480, group_size=48)["out"]
    assert out.tolist() == [108, 109, 107] * 160


def test_simd_calls_through_function_objects_and_template_arguments(client):
    out = client.run("indirect_calls", source=SOURCE, threads=32)["out"]
    assert out.tolist() == [[20, 10, 32, 64]] * 10 + [[1044, -1, 32, 64]] * 22


@pytest.mark.parametrize("x", [1.25, 9.5])
def test_program_scope_constants_call_functions(translated, x):
    expected = [
        *(x**0.5, x**-0.5, np.exp(x), 2**x, 10**x, np.log(x), np.log2(x), np.log10(x), x**-2.5),
        *(-(x**3), np.sin(x), np.cos(x), np.tan(x), np.arctan(x), np.arcsin(1 / x)),
        *(np.arccos(-1 / x), np.floor(-x), np.ceil(x), np.floor(x + 0.5), np.hypot(x, 1), x**3),
        *(3, 29 + 3 + 3),
    ]
    fields = {"source": EXTENSIONS, "constants": {"given": x}, "threads": len(expected)}
    np.testing.assert_allclose(translated.run("constants", **fields)["out"], expected, rtol=3e-7)


def test_overloads_added_to_the_library_and_apples_built_ins(translated):
    fields = {"source": EXTENSIONS, "threads": 32}
    out = translated.run("internals", [1.001, zeros(32, 6)], **fields)["out"]
    lane = np.arange(32)
    trailing_zeros = np.log2((lane + 32) & -(lane + 32))
    columns = [np.exp(1.001), 2, 32 + lane, 99, trailing_zeros, 3200 + 5 * (lane < 5)]
    np.testing.assert_allclose(out, np.transpose(np.broadcast_arrays(*columns)), rtol=1e-6)


def test_fences_order_plain_memory(translated):
    fields = {"source": EXTENSIONS, "groups": 3000, "group_size": 1}
    assert translated.run("fenced_sum", [zeros(3000), 0, 0], **fields)["total"] == 3000 * 3001 // 2


@pytest.mark.parametrize(
    ("text", "part"),
    [
        (
            "struct S { template <class T> T f() { return 1; } template <> int f<int>() "
            "{ return 2; } }; kernel void k(device int *x) { *x = S().f<int>(); }",
            "'f' is specialised inside its struct",
        ),
        (
            "struct S { int n; S() { n = metal::simd_sum(1); } }; kernel void k() { S s; }",
            "SIMD call inside a constructor",
        ),
        (
            "template <int N> kernel void k() {} template <class T> kernel void k() {} "
            'template [[host_name("one")]] kernel void k<1>();',
            "overloaded kernel templates",
        ),
        ("constant float x = metal::log(-1.0f); kernel void k() {}", "out_of_range"),
    ],
)
def test_what_cannot_be_translated_faithfully_is_refused(cpu, text, part):
    with refused("compile_error", "source:1: error: ", part):
        cpu.call("compile", source=text)


def test_metal_4_tensor_operations_are_refused_by_name(cpu):
    text = """#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
    kernel void k() { auto shape = mpp::tensor_ops::matmul2d_descriptor(8, 8, 8); }"""
    with refused("compile_error", "source:2: error: 'mpp' is not supported"):
        cpu.call("compile", source=text)
