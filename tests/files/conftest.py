"""Kernels that hand their values back, in the folder that metalctl runs in."""

from pathlib import Path

import pytest

KERNELS = """
#include <metal_stdlib>
using namespace metal;
#define KEEP(T) kernel void keep_##T(device T *x) {}
KEEP(bool) KEEP(char) KEEP(uchar) KEEP(ushort) KEEP(int) KEEP(long) KEEP(ulong)
KEEP(half) KEEP(bfloat) KEEP(float) KEEP(float3) KEEP(uchar4)

struct Point { float x; float y; int count; };
struct Spin { half rate; bool flipped; };
struct Body { float3 position; ulong id; Spin spins[2]; };
KEEP(Point) KEEP(Body)

kernel void both(device float *x, device int *y, uint i [[thread_position_in_grid]])
{ y[i] = x[i]; }
kernel void first(device const float *x, device float &out) { out = x[0]; }
kernel void colours(texture2d<float> in, texture2d<float, access::write> out,
                    uint2 at [[thread_position_in_grid]])
{ out.write(in.read(at), at); }
"""


@pytest.fixture
def run(metalctl):
    Path("keep.metal").write_text(KERNELS)
    return lambda *words, **options: metalctl("run", "-f", "keep.metal", *words, **options)
