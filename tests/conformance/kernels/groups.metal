#include <metal_stdlib>
using namespace metal;

kernel void tree_sum(device const int *input, device int *totals, uint index [[thread_position_in_grid]],
                     uint local [[thread_position_in_threadgroup]], uint size [[threads_per_threadgroup]],
                     uint group [[threadgroup_position_in_grid]])
{
    threadgroup int partial[1024];
    partial[local] = input[index];
    for (uint stride = 512; stride > 0; stride /= 2) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        if (local < stride && local + stride < size) {
            partial[local] += partial[local + stride];
        }
    }
    if (local == 0) {
        totals[group] = partial[0];
    }
}

constant constexpr uint TILE = 8;

static void wait_for_group()
{
    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
}

kernel void tiled_product(device const float *a, device const float *b, device float *c,
                          constant uint &inner, uint2 position [[thread_position_in_grid]],
                          uint2 local [[thread_position_in_threadgroup]], uint2 size [[threads_per_grid]])
{
    threadgroup float left[TILE][TILE], right[TILE][TILE];
    float total = 0;
    for (uint start = 0; start < inner; start += TILE) {
        left[local.y][local.x] = a[position.y * inner + start + local.x];
        right[local.y][local.x] = b[(start + local.y) * size.x + position.x];
        wait_for_group();
#pragma unroll
        for (uint step = 0; step < TILE; step++) {
            total += left[local.y][step] * right[step][local.x];
        }
        wait_for_group();
    }
    c[position.y * size.x + position.x] = total;
}

kernel void reverse_both(device float4 *vectors, device short *numbers,
                         threadgroup short *small [[threadgroup(0)]],
                         threadgroup float4 *large [[threadgroup(1)]],
                         uint index [[thread_position_in_grid]], uint local [[thread_index_in_threadgroup]],
                         uint size [[threads_per_threadgroup]])
{
    small[local] = numbers[index];
    large[local] = vectors[index];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    numbers[index] = small[size - 1 - local];
    vectors[index] = large[size - 1 - local];
}

// The pointer is each thread's own, and threads that have returned hold up nobody.
kernel void rotate_first_half(device int *values, uint local [[thread_index_in_threadgroup]])
{
    threadgroup int *mine, tile[64];
    if (local >= 40) {
        return;
    }
    mine = tile + local;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    *mine = values[local];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    values[local] = tile[(local + 1) % 40];
}
