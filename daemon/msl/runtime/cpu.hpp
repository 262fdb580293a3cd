// The runtime for the CPU, and a kernel's entry point there. The worker cuts a grid into parts
// and hands them to its threads. Geometry and arguments are copied to locals first: the compiler
// can then see that no store changes them, and vectorises the loop over x.
#pragma once

#include "cpu_target.hpp"

#include "stdlib.hpp"
#include "table.hpp"

namespace metald {

struct Range {
    ulong begin;
    ulong end;

    static Range share_of(Triple extents, uint part, uint parts, ulong granule)
    {
        ulong total = ulong(extents.x) * extents.y * extents.z;
        ulong each = ((total - 1) / parts / granule + 1) * granule;
        return {each * part, each * (part + 1) < total ? each * (part + 1) : total};
    }
};

// For a kernel that knows nothing of groups, whole rows of the grid are one loop.
template <class Program>
__attribute__((flatten)) void run_rows(const Launch<Program> &launch, uint part, uint parts)
{
    const LaunchGeometry geometry = launch.geometry;
    const auto arguments = Program::load(launch.slots, nullptr);
    const Triple threads = Triple::of(geometry.threads);
    // Parts of a long row start on a cache line, so that no two threads write the same one.
    Range range = Range::share_of(threads, part, parts, threads.x / parts >= 1024 ? 64 : 1);
    while (range.begin < range.end) {
        const Triple start = threads.point(range.begin);
        const ulong left = range.end - range.begin;
        const uint end = left < threads.x - start.x ? start.x + uint(left) : threads.x;
        for (uint x = start.x; x < end; x++) {
            Program::call(arguments, Thread{geometry, {x, start.y, start.z}, {}, {}, {}});
        }
        range.begin += end - start.x;
    }
}

template <class Program>
__attribute__((flatten)) void run_groups(const Launch<Program> &launch, Range range,
                                         const CpuScratch &scratch)
{
    const LaunchGeometry geometry = launch.geometry;
    const auto arguments = Program::load(launch.slots, scratch.threadgroup_memory);
    for (ulong index = range.begin; index < range.end; index++) {
        const Triple group = Triple::of(geometry.groups).point(index);
        const Triple size = size_of_group(geometry, group);
        for (uint row = 0; row < size.y * size.z; row++) {
            for (uint x = 0; x < size.x; x++) {
                Program::call(arguments, Thread::in_group(geometry, group, size,
                                                          {x, row % size.y, row / size.y}));
            }
        }
    }
}

template <class Program>
struct FiberGroup : Scheduler {
    const Launch<Program> *launch;
    char *threadgroup_memory;
    Triple group;
    Triple size = {};

    __attribute__((flatten)) static void run_threads(Context * /*previous*/, Context *own)
    {
        running = static_cast<Fiber *>(own);
        while (true) {
            const auto *self = static_cast<FiberGroup *>(running->scheduler);
            const auto arguments = Program::load(self->launch->slots, self->threadgroup_memory);
            Program::call(arguments, Thread::in_group(self->launch->geometry, self->group,
                                                      self->size, running->local));
            running->scheduler->finish();
        }
    }

    void run(ulong index)
    {
        group = Triple::of(launch->geometry.groups).point(index);
        const Triple wanted = size_of_group(launch->geometry, group);
        if (wanted.x != size.x || wanted.y != size.y || wanted.z != size.z) {
            size = wanted;
            place_fibers(size);
        }
        run_group(size.volume());
    }
};

template <class Program>
void run_fiber_groups(const Launch<Program> &launch, Range range, const CpuScratch &scratch)
{
    Fiber *const before = running; // where that is a register, it is the caller's
    FiberGroup<Program> fibers;
    fibers.launch = &launch;
    fibers.threadgroup_memory = scratch.threadgroup_memory;
    fibers.create_fibers(Triple::of(launch.geometry.group_size).volume(), scratch.fiber_stacks,
                         FiberGroup<Program>::run_threads);
    for (ulong index = range.begin; index < range.end; index++) {
        fibers.run(index);
    }
    running = before;
}

template <class Program>
void run_part(const Launch<Program> &launch, uint part, uint parts, const CpuScratch &scratch)
{
    const Range groups = Range::share_of(Triple::of(launch.geometry.groups), part, parts, 1);
    if constexpr (Program::synchronizes) {
        if (groups.begin < groups.end) {
            run_fiber_groups(launch, groups, scratch);
        }
    } else if constexpr (Program::knows_groups) {
        run_groups(launch, groups, scratch);
    } else {
        run_rows(launch, part, parts);
    }
}

} // namespace metald

#define METALD_EXPORT extern "C" __attribute__((visibility("default")))

#define METALD_FACTS(Program)                                                                      \
    METALD_EXPORT const metald::TableOf<Program> metald_table = metald::table_of<Program>();       \
    METALD_EXPORT const bool metald_needs_fibers = Program::synchronizes;

#define METALD_ENTRY(Program)                                                                      \
    METALD_FACTS(Program)                                                                          \
    METALD_EXPORT void metald_entry(const metald::Launch<Program> *launch, unsigned part,          \
                                    unsigned parts, const CpuScratch *scratch)                     \
    {                                                                                              \
        metald::run_part<Program>(*launch, part, parts, *scratch);                                 \
    }
