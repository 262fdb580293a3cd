// Uses each part of the CPU's runtime that depends on the processor or on the system's libraries.
#include <metal_stdlib>
using namespace metal;

kernel void cooperate(device const half *values, device half *narrowed, device atomic_uint *count,
                      device atomic_float *total, uint index [[thread_position_in_grid]],
                      uint place [[thread_position_in_threadgroup]])
{
    threadgroup float tile[1024];
    float value = values[index];
    tile[place] = sin(value) + cos(value) + exp10(value) + sinpi(value) + pow(value, 1.5f);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    float sum = simd_sum(tile[place ^ 1]) + simd_shuffle_down(value, 1);
    narrowed[index] = half(sum);
    atomic_fetch_add_explicit(count, popcount(index), memory_order_relaxed);
    atomic_fetch_add_explicit(total, sum, memory_order_relaxed);
}
