// The runtime for the CPU, and a kernel's entry point there. The worker cuts a grid into parts
// and hands them to its threads. Geometry and arguments are copied to locals first: the compiler
// can then see that no store changes them, and vectorises the loop over x.
#pragma once

#include "cpu_target.hpp"

#include "row_subscripts.hpp"
#include "row_walk.hpp"
#include "stdlib.hpp"
#include "table.hpp"

namespace metald {

template <class Program, bool PassesRow>
METALD_INLINE void call_in_row(const typename Program::Arguments &arguments, const Thread &thread,
                               long step)
{
    if constexpr (PassesRow) {
        Program::call(arguments, thread, RowPlace{true, step});
    } else {
        Program::call(arguments, thread);
    }
}

template <class Program, bool PassesRow>
METALD_INLINE void run_turn(const typename Program::Arguments &arguments,
                            const LaunchGeometry &geometry, Strip strip, uint from, uint to)
{
    const Triple start = strip.start;
    const uint first = start.x + (from < strip.length ? from : strip.length);
    const uint end = start.x + (to < strip.length ? to : strip.length);
    for (uint x = first; x < end; x++) {
        const Thread thread = {geometry, {x, start.y, start.z}, {}, {}, {}};
        call_in_row<Program, PassesRow>(arguments, thread, long(x) - start.x);
    }
}

// For a kernel that knows nothing of groups, long pieces of the grid's rows are one loop.
template <class Program, bool PassesRow>
__attribute__((flatten)) void run_rows(const Launch<Program> &launch, uint part, uint parts)
{
    const LaunchGeometry geometry = launch.geometry;
    const auto arguments = Program::load(launch.slots, nullptr);
    const Triple threads = Triple::of(geometry.threads);
    // Parts of a long row start on a cache line, so that no two threads write the same one.
    const Range range = Range::share_of(threads, part, parts, threads.x / parts >= 1024 ? 64 : 1);
    for (RowWalk walk(launch.geometry, range); walk.next_band();) {
        for (uint done = 0; done < walk.longest; done += walk.turn_length) {
            for (uint index = 0; index < walk.count; index++) {
                run_turn<Program, PassesRow>(arguments, geometry, walk.strips[index], done,
                                             done + walk.turn_length);
            }
        }
    }
}

template <class Program, bool PassesRow>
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
                const Triple local = {x, row % size.y, row / size.y};
                call_in_row<Program, PassesRow>(arguments,
                                                Thread::in_group(geometry, group, size, local), x);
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

template <class Program, bool PassesRow = false>
void run_part(const Launch<Program> &launch, uint part, uint parts, const CpuScratch &scratch)
{
    const Range groups = Range::share_of(Triple::of(launch.geometry.groups), part, parts, 1);
    if constexpr (Program::synchronizes) {
        if (groups.begin < groups.end) {
            run_fiber_groups(launch, groups, scratch);
        }
    } else if constexpr (Program::knows_groups) {
        run_groups<Program, PassesRow>(launch, groups, scratch);
    } else {
        run_rows<Program, PassesRow>(launch, part, parts);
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
        if (launch->geometry.has_huge_buffers) {                                                   \
            metald::run_part<Program>(*launch, part, parts, *scratch);                             \
        } else {                                                                                   \
            metald::run_part<Program, Program::has_row_subscripts>(*launch, part, parts,           \
                                                                   *scratch);                      \
        }                                                                                          \
    }
