// Threads of a group that wait for each other run as fibers, all on one CPU thread.
#pragma once

#include "thread.hpp"

namespace metald {

// Where a lane is in the program: a chain of calls and loop iterations that lives on its stack.
// The place of the SIMD call alone would not do. Lanes can be at the same call of a helper that
// they entered from two places, or at the same call in different rounds of a loop.
struct Site {
    const Site *outer = nullptr;
    uint iteration = 0;
    uint place = 0;
    uint depth = 0; // 0 for the kernel itself, which all lanes share and no chain includes

    METALD_INLINE constexpr Site at(uint inner_place) const
    {
        return {depth > 0 ? this : nullptr, 0, inner_place, depth + 1};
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
    void (*resume)(Context *previous, Context *own);
};

// Inline, with every register declared as lost, so that the compiler saves only the live ones.
// Returns `from`, which arrives in a register: it is the `to` of whoever switches back. A context
// that starts with a function gets it as the second argument.
METALD_INLINE Context *switch_context(Context *from, Context *to)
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
    return to;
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
    return next;
#else
#error "the CPU device supports x86-64 and arm64"
#endif
}

class Scheduler;

struct alignas(64) Fiber : Context {
    Fiber *next; // to which it switches when it stops
    Scheduler *scheduler;
    uint index;
    uint lane;
    uint lane_bit;
    Triple local; // kept, since it takes two divisions
};

// The fiber that a CPU thread is in. In a loaded module each look at a thread's variable is a call,
// so g++ gives it a register. clang cannot, and a check may stop without restoring one.
#if !defined(METALD_SYNCHRONIZES) || defined(__clang__) || defined(METALD_CHECKS_ACCESSES)
static thread_local Fiber *running;
#elif defined(__x86_64__)
register Fiber *running asm("r15");
#else
register Fiber *running asm("x28");
#endif

// Each switch needs only the fiber that the last one left in a register. Were that read from a
// stack, they would wait for each other's cache misses.
METALD_INLINE void switch_to_next_fiber()
{
    Fiber *own = running;
    __builtin_prefetch(own->next->next->stack);
    running = static_cast<Fiber *>(switch_context(own, own->next));
}

} // namespace metald
