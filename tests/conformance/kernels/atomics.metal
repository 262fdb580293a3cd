#include <metal_stdlib>
using namespace metal;

kernel void histogram(device const uchar *values, device atomic_uint *bins,
                      uint index [[thread_position_in_grid]], uint local [[thread_index_in_threadgroup]],
                      uint size [[threads_per_threadgroup]])
{
    threadgroup atomic_uint own[256];
    for (uint bin = local; bin < 256; bin += size) {
        atomic_store_explicit(&own[bin], 0, memory_order_relaxed);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    atomic_fetch_add_explicit(&own[values[index]], 1, memory_order_relaxed);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint bin = local; bin < 256; bin += size) {
        atomic_fetch_add_explicit(bins + bin, atomic_load_explicit(own + bin, memory_order_relaxed),
                                  memory_order_relaxed);
    }
}

struct Tally {
    atomic_int lowest, highest, down, product;
    atomic_uint any_bits, all_bits, parity;
    atomic_float total;
    atomic_bool seen;
};

kernel void tally(device const int *values, volatile device Tally &result, uint index [[thread_position_in_grid]])
{
    const int value = values[index];
    atomic_fetch_min_explicit(&result.lowest, value, memory_order_relaxed);
    atomic_fetch_max_explicit(&result.highest, value, memory_order_relaxed);
    atomic_fetch_sub_explicit(&result.down, value, memory_order_relaxed);
    atomic_fetch_or_explicit(&result.any_bits, uint(value) & 0xff0f, memory_order_relaxed);
    atomic_fetch_and_explicit(&result.all_bits, uint(value) | 0x50, memory_order_relaxed);
    atomic_fetch_xor_explicit(&result.parity, uint(value), memory_order_relaxed);
    atomic_fetch_add_explicit(&result.total, float(value % 8), memory_order_relaxed);
    atomic_exchange_explicit(&result.seen, true, memory_order_relaxed);
    int before = atomic_load_explicit(&result.product, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&result.product, &before, int(uint(before) * uint(value | 1)),
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
}

kernel void take_tickets(device uint *counter, device uint *tickets, uint index [[thread_position_in_grid]])
{
    tickets[index] = atomic_fetch_add_explicit((device atomic_uint *)counter, 1, memory_order_relaxed);
}
