// Threads of a group that wait for each other run as fibers, all on one CPU thread.
#pragma once

#include "thread.hpp"

namespace metald {

// Where a lane is in the program: a chain of calls and loop iterations that lives on its stack.
// The place of the SIMD call alone would not do. Lanes can be at the same call of a helper that
// they entered from two places, or at the same call in different rounds of a loop.
struct Site {
    const Site *outer = nullptr;
    uint depth = 0;
    uint place = 0;
    uint iteration = 0;

    METALD_INLINE constexpr Site at(uint inner_place) const
    {
        return {this, depth + 1, inner_place, 0};
    }

    METALD_INLINE constexpr bool next_iteration()
    {
        iteration++;
        return false;
    }

    METALD_INLINE ulong rank() const
    {
        return ulong(place) << 32U | iteration;
    }
};

// Negative if `left` comes first in the program's execution. The outermost difference decides.
inline int compare_sites(const Site *left, const Site *right)
{
    while (left->depth > right->depth) {
        left = left->outer;
    }
    while (right->depth > left->depth) {
        right = right->outer;
    }
    int order = 0;
    for (; left; left = left->outer, right = right->outer) {
        if (left->rank() != right->rank()) {
            order = left->rank() < right->rank() ? -1 : 1;
        }
    }
    return order;
}

struct Context {
    void *stack;
    void *frame;
    void (*resume)();
};

// Inline, with every register declared as lost, so that the compiler saves only the live ones.
METALD_INLINE void switch_context(Context *from, Context *to)
{
#if defined(__x86_64__)
    asm volatile("leaq 1f(%%rip), %%rax\n"
                 "movq %%rsp, (%0)\n"
                 "movq %%rbp, 8(%0)\n"
                 "movq %%rax, 16(%0)\n"
                 "movq (%1), %%rsp\n"
                 "movq 8(%1), %%rbp\n"
                 "jmpq *16(%1)\n"
                 "1:"
                 : "+D"(from), "+S"(to)
                 :
                 : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
                   "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                   "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
#ifdef __AVX512F__
                   "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24",
                   "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2",
                   "k3", "k4", "k5", "k6", "k7",
#endif
                   "cc", "memory");
#elif defined(__aarch64__)
    register Context *saved asm("x0") = from;
    register Context *next asm("x1") = to;
    asm volatile("adr x2, 1f\n"
                 "mov x3, sp\n"
                 "stp x3, x29, [x0]\n"
                 "str x2, [x0, 16]\n"
                 "ldp x3, x29, [x1]\n"
                 "ldr x16, [x1, 16]\n"
                 "mov sp, x3\n"
                 "br x16\n"
                 "1:"
                 : "+r"(saved), "+r"(next)
                 :
                 : "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
                   "x14", "x15", "x16", "x17",
#ifndef __APPLE__
                   "x18",
#endif
#ifdef __ARM_FEATURE_SVE
                   "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10", "p11", "p12",
                   "p13", "p14", "p15",
#endif
                   "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30",
                   "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12",
                   "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23",
                   "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory");
#else
#error "the CPU device supports x86-64 and arm64"
#endif
}

enum class Waiting : uchar {
    for_barrier,
    for_lanes,
    never_again
};

struct Fiber {
    Context context;
    Waiting waiting;
    const Site *site;
    ulong offered; // its value in a SIMD call
};

// What the lanes that were released together offered. It stays until they have all stopped again.
struct Exchange {
    uint lanes;
    ulong values[simd_width];
    bool has_result; // the first lane to reduce them leaves the result for the others
    ulong result;
};

class Scheduler {
public:
    Exchange exchange;
    uint current;

    // `start` runs thread `current`, and then stops for ever.
    void run_group(uint count, char *stacks, void (*start)())
    {
        for (uint index = 0; index < count; index++) {
            fibers[index] = {
                {stack_top(stacks, index), nullptr, start}, Waiting::for_barrier, nullptr, 0};
        }
        for (uint unfinished = count; unfinished > 0;) {
            unfinished = 0;
            for (uint first = 0; first < count; first += simd_width) {
                unfinished +=
                    run_to_barrier(first, count - first < simd_width ? count - first : simd_width);
            }
        }
    }

    METALD_INLINE void stop(Waiting waiting, const Site *site = nullptr, ulong offered = 0)
    {
        Fiber &fiber = fibers[current];
        fiber.waiting = waiting;
        fiber.site = site;
        fiber.offered = offered;
        switch_context(&fiber.context, &home);
    }

private:
    Context home;
    Fiber fibers[CPU_MAX_GROUP_SIZE];

    // Staggered, or the tops of all stacks would compete for the same few cache lines.
    static void *stack_top(char *stacks, uint index)
    {
        char *top = stacks + ulong(index + 1) * CPU_FIBER_STACK_SIZE - ulong(index % 61 + 1) * 192;
#ifdef __x86_64__
        top -= sizeof(void *); // as after a call
#endif
        return top;
    }

    uint lanes_that_wait(uint first, uint width, Waiting waiting) const
    {
        uint lanes = 0;
        for (uint lane = 0; lane < width; lane++) {
            lanes |= uint(fibers[first + lane].waiting == waiting) << lane;
        }
        return lanes;
    }

    // The lanes that are furthest behind go on first, which is how diverged lanes meet again.
    uint release_earliest(uint first, uint waiting_lanes)
    {
        const Site *earliest = nullptr;
        uint lanes = 0;
        for (uint rest = waiting_lanes; rest != 0; rest &= rest - 1) {
            uint lane = __builtin_ctz(rest);
            const Fiber &fiber = fibers[first + lane];
            int order = earliest ? compare_sites(fiber.site, earliest) : -1;
            if (order < 0) {
                earliest = fiber.site;
                lanes = 0;
            }
            lanes |= uint(order <= 0) << lane;
            exchange.values[lane] = fiber.offered;
        }
        exchange.lanes = lanes;
        exchange.has_result = false;
        return lanes;
    }

    // Runs a SIMD group until each lane is at a barrier or has ended. Counts the former.
    uint run_to_barrier(uint first, uint width)
    {
        uint runnable = lanes_that_wait(first, width, Waiting::for_barrier);
        while (runnable != 0) {
            for (; runnable != 0; runnable &= runnable - 1) {
                current = first + __builtin_ctz(runnable);
                switch_context(&home, &fibers[current].context);
            }
            runnable = release_earliest(first, lanes_that_wait(first, width, Waiting::for_lanes));
        }
        return __builtin_popcount(lanes_that_wait(first, width, Waiting::for_barrier));
    }
};

// Each CPU thread's own, while it runs a kernel that synchronises.
static thread_local Scheduler *scheduler;

} // namespace metald
