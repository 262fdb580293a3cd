// Which fibers of a group may run. A SIMD group runs until each of its lanes is at a barrier or has
// ended, and then the next one does. The lanes that may run are chained, so that each switches
// straight to the one after it, and only the last comes back here.
#pragma once

#include "fiber.hpp"

namespace metald {

// What the lanes that were released together offered. It stays until they have all stopped again.
struct Exchange {
    ulong values[simd_width];
    uint lanes;
    bool has_result; // the first lane to reduce them leaves the result for the others
    ulong result;
};

class Scheduler {
public:
    Exchange exchange;

    // `body` runs a thread and calls `finish`, over and over: once for each group.
    void create_fibers(uint count, char *stacks, decltype(Context::resume) body)
    {
        home.next = &home;
        for (uint index = 0; index < count; index++) {
            const Context start = {stack_top(stacks, index), nullptr, body};
            const uint lane = index % simd_width;
            fibers[index] = {start, nullptr, this, index, lane, 1U << lane, {}};
            simd_groups[index / simd_width].chained = 0;
        }
    }

    void place_fibers(Triple size)
    {
        Fiber *fiber = fibers;
        for (uint row = 0; row < size.y * size.z; row++) {
            for (uint x = 0; x < size.x; x++) {
                fiber++->local = {x, row % size.y, row / size.y};
            }
        }
    }

    void run_group(uint count)
    {
        for (uint first = 0; first < count; first += simd_width) {
            const uint missing = count - first < simd_width ? first + simd_width - count : 0;
            simd_groups[first / simd_width].unfinished = ~0U >> missing;
        }
        for (uint unfinished = ~0U; unfinished != 0;) {
            unfinished = 0;
            for (uint index = 0; index * simd_width < count; index++) {
                unfinished |= run_to_barrier(index);
            }
        }
    }

    METALD_INLINE void wait_for_lanes(const Site &site, ulong offered)
    {
        const Fiber &own = *running;
        sites[own.lane] = &site;
        offers[own.lane] = offered;
        waiting_lanes |= own.lane_bit;
        switch_to_next_fiber();
    }

    METALD_INLINE void finish()
    {
        finished_lanes |= running->lane_bit;
        switch_to_next_fiber();
    }

private:
    struct SimdGroup {
        uint unfinished;
        uint chained; // mostly the same lanes run again, and their chain is still good
    };

    // Of the SIMD group that is running. A lane that stops and is in neither set is at a barrier.
    uint waiting_lanes;
    uint finished_lanes;
    const Site *sites[simd_width];
    ulong offers[simd_width];

    SimdGroup simd_groups[CPU_MAX_GROUP_SIZE / simd_width];
    Fiber home;
    Fiber fibers[CPU_MAX_GROUP_SIZE];

    // Staggered, or the tops of all stacks would compete for the same few cache lines.
    static void *stack_top(char *stacks, uint index)
    {
        char *top = stacks + ulong(index + 1) * CPU_FIBER_STACK_SIZE - ulong(index % 64 + 1) * 192;
#ifdef __x86_64__
        top -= sizeof(void *); // as after a call
#endif
        return top;
    }

    void chain(Fiber *first, uint lanes)
    {
        for (uint rest = lanes; rest != 0;) {
            Fiber &fiber = first[__builtin_ctz(rest)];
            rest &= rest - 1;
            fiber.next = rest != 0 ? &first[__builtin_ctz(rest)] : &home;
        }
    }

    void run_lanes(uint index, uint lanes)
    {
        Fiber *first = &fibers[ulong(index) * simd_width];
        if (simd_groups[index].chained != lanes) {
            simd_groups[index].chained = lanes;
            chain(first, lanes);
        }
        switch_context(&home, &first[__builtin_ctz(lanes)]);
    }

    // The lanes that are furthest behind go on first, which is how diverged lanes meet again.
    uint earliest_lanes() const
    {
        const Site *earliest = sites[__builtin_ctz(waiting_lanes)];
        uint lanes = waiting_lanes;
        for (uint rest = lanes & (lanes - 1); rest != 0; rest &= rest - 1) {
            const uint lane = __builtin_ctz(rest);
            const int order = compare_sites(sites[lane], earliest);
            if (order < 0) {
                earliest = sites[lane];
                lanes = rest;
            } else if (order > 0) {
                lanes &= ~(1U << lane);
            }
        }
        return lanes;
    }

    uint release_earliest()
    {
        exchange.lanes = earliest_lanes();
        exchange.has_result = false;
        __builtin_memcpy(exchange.values, offers, sizeof offers);
        waiting_lanes &= ~exchange.lanes;
        return exchange.lanes;
    }

    // Returns the lanes that have not ended.
    uint run_to_barrier(uint index)
    {
        waiting_lanes = 0;
        finished_lanes = 0;
        for (uint runnable = simd_groups[index].unfinished; runnable != 0;) {
            run_lanes(index, runnable);
            runnable = waiting_lanes != 0 ? release_earliest() : 0;
        }
        simd_groups[index].unfinished &= ~finished_lanes;
        return simd_groups[index].unfinished;
    }
};

} // namespace metald
