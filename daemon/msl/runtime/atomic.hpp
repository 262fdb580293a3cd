// Metal's atomics and barriers, over the target's.
#pragma once

#include "types.hpp"

namespace metald {

template <class T>
METALD_INLINE void initialize_for_group(T &variable, const T &value)
{
    for (ulong offset = 0; offset < sizeof(T); offset++) {
        reinterpret_cast<char *>(&variable)[offset] =
            reinterpret_cast<const char *>(&value)[offset];
    }
    target::group_barrier();
}

} // namespace metald

namespace metald_source::metal {

template <class T>
using atomic = metald::Atomic<T>;
using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_ulong = atomic<ulong>;
using atomic_float = atomic<float>;

enum memory_order {
    memory_order_relaxed = 0,
    memory_order_acquire = 2,
    memory_order_release = 3,
    memory_order_acq_rel = 4,
    memory_order_seq_cst = 5
};

// With a fixed type, since libraries cast scopes of their own to it.
enum thread_scope : int {
    thread_scope_thread = 0,
    thread_scope_threadgroup = 1,
    thread_scope_device = 2,
    thread_scope_simdgroup = 4
};

enum class mem_flags {
    mem_none = 0,
    mem_device = 1,
    mem_threadgroup = 2,
    mem_texture = 4,
    mem_threadgroup_imageblock = 8,
    mem_object_data = 16
};

constexpr mem_flags operator|(mem_flags left, mem_flags right)
{
    return mem_flags(int(left) | int(right));
}

METALD_INLINE void threadgroup_barrier(mem_flags /*unused*/)
{
    metald::target::group_barrier();
}

METALD_INLINE void atomic_thread_fence(mem_flags /*unused*/, memory_order order,
                                       thread_scope scope = thread_scope_device)
{
    if (order == memory_order_relaxed || scope == thread_scope_thread) {
        return;
    }
    if (scope == thread_scope_threadgroup || scope == thread_scope_simdgroup) {
        metald::target::group_fence();
    } else {
        metald::target::fence();
    }
}

// The target's operations are relaxed. Any stronger order gets a full fence on either side.
class MetaldOrdered {
    memory_order order;

public:
    METALD_INLINE explicit MetaldOrdered(memory_order wanted) : order(wanted)
    {
        atomic_thread_fence(mem_flags::mem_device, order);
    }

    METALD_INLINE ~MetaldOrdered()
    {
        atomic_thread_fence(mem_flags::mem_device, order);
    }
};

template <class T>
METALD_INLINE T atomic_load_explicit(const volatile metald::Atomic<T> *object, memory_order order)
{
    const MetaldOrdered ordered(order);
    return metald::target::atomic_load(const_cast<T *>(&object->value));
}

#define METALD_ATOMIC(Result, name, call)                                                          \
    template <class T>                                                                             \
    METALD_INLINE Result name(volatile metald::Atomic<T> *object,                                  \
                              typename metald::Identity<T>::type operand, memory_order order)      \
    {                                                                                              \
        const MetaldOrdered ordered(order);                                                        \
        return Result(metald::target::call(const_cast<T *>(&object->value), operand));             \
    }

METALD_ATOMIC(void, atomic_store_explicit, atomic_store)
METALD_ATOMIC(T, atomic_exchange_explicit, atomic_exchange)
METALD_ATOMIC(T, atomic_fetch_add_explicit, atomic_add)
METALD_ATOMIC(T, atomic_fetch_and_explicit, atomic_and)
METALD_ATOMIC(T, atomic_fetch_or_explicit, atomic_or)
METALD_ATOMIC(T, atomic_fetch_xor_explicit, atomic_xor)
METALD_ATOMIC(T, atomic_fetch_min_explicit, atomic_min)
METALD_ATOMIC(T, atomic_fetch_max_explicit, atomic_max)
METALD_ATOMIC(void, atomic_min_explicit, atomic_min)
METALD_ATOMIC(void, atomic_max_explicit, atomic_max)

template <class T>
METALD_INLINE T atomic_fetch_sub_explicit(volatile metald::Atomic<T> *object,
                                          typename metald::Identity<T>::type operand,
                                          memory_order order)
{
    return atomic_fetch_add_explicit(object, -operand, order);
}

template <class T>
METALD_INLINE bool atomic_compare_exchange_weak_explicit(volatile metald::Atomic<T> *object,
                                                         T *expected,
                                                         typename metald::Identity<T>::type desired,
                                                         memory_order success, memory_order failure)
{
    const MetaldOrdered ordered(success == memory_order_relaxed ? failure : success);
    return metald::target::atomic_compare_exchange(const_cast<T *>(&object->value), expected,
                                                   desired);
}

} // namespace metald_source::metal
