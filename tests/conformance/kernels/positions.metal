#include <metal_stdlib>
using namespace metal;

// Each thread writes every attribute, at its own place in the grid.
struct Seen {
    packed_uint3 grid_size, local, group, groups, size, dispatch_size;
    uint index, lane, simdgroup, simdgroups, dispatch_simdgroups, width, execution_width;
    uint quad_lane, quadgroup, quadgroups, dispatch_quadgroups;
};

kernel void attributes(device Seen *seen, uint3 position [[thread_position_in_grid]],
                       uint3 grid_size [[threads_per_grid]],
                       ushort3 local [[thread_position_in_threadgroup]],
                       uint3 group [[threadgroup_position_in_grid]],
                       uint3 groups [[threadgroups_per_grid]], uint3 size [[threads_per_threadgroup]],
                       uint3 dispatch_size [[dispatch_threads_per_threadgroup]],
                       uint index [[thread_index_in_threadgroup]],
                       ushort lane [[thread_index_in_simdgroup]],
                       uint simdgroup [[simdgroup_index_in_threadgroup]],
                       uint simdgroups [[simdgroups_per_threadgroup]],
                       uint dispatch_simdgroups [[dispatch_simdgroups_per_threadgroup]],
                       uint width [[threads_per_simdgroup]],
                       uint execution_width [[thread_execution_width]],
                       uint quad_lane [[thread_index_in_quadgroup]],
                       uint quadgroup [[quadgroup_index_in_threadgroup]],
                       uint quadgroups [[quadgroups_per_threadgroup]],
                       uint dispatch_quadgroups [[dispatch_quadgroups_per_threadgroup]])
{
#ifdef WITH_BARRIER
    threadgroup_barrier(mem_flags::mem_none);
#endif
    seen[(position.z * grid_size.y + position.y) * grid_size.x + position.x] =
        Seen{grid_size, uint3(local), group, groups, size, dispatch_size, index, lane, simdgroup,
             simdgroups, dispatch_simdgroups, width, execution_width, quad_lane, quadgroup,
             quadgroups, dispatch_quadgroups};
}

// A thread beyond the grid, or one that ran twice, shows in the counts. The last is for strays.
kernel void count_visits(device atomic_uint *visits, uint3 position [[thread_position_in_grid]],
                         uint3 size [[threads_per_grid]])
{
    const uint place = (position.z * size.y + position.y) * size.x + position.x;
    const uint stray = size.x * size.y * size.z;
    atomic_fetch_add_explicit(&visits[all(position < size) ? place : stray], 1u, memory_order_relaxed);
}

kernel void coordinates(device const uchar *image, device uint2 *out,
                        uint2 position [[thread_position_in_grid]], uint2 size [[threads_per_grid]])
{
    out[position.y * size.x + position.x] = position + image[position.y * size.x + position.x];
}
