// Metal's atomics and barriers, over the target's. Operations are relaxed, as in Metal 3.1.
#pragma once

#include "types.hpp"

namespace metald_source::metal {

template <class T>
using atomic = metald::Atomic<T>;
using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_ulong = atomic<ulong>;
using atomic_float = atomic<float>;

enum memory_order {
    memory_order_relaxed
};

enum class mem_flags {
    mem_none = 0,
    mem_device = 1,
    mem_threadgroup = 2,
    mem_texture = 4
};

constexpr mem_flags operator|(mem_flags left, mem_flags right)
{
    return mem_flags(int(left) | int(right));
}

METALD_INLINE void threadgroup_barrier(mem_flags /*unused*/)
{
    metald::target::group_barrier();
}

template <class T>
METALD_INLINE T atomic_load_explicit(const volatile metald::Atomic<T> *object,
                                     memory_order /*unused*/)
{
    return metald::target::atomic_load(const_cast<T *>(&object->value));
}

#define METALD_ATOMIC(Result, name, call)                                                          \
    template <class T>                                                                             \
    METALD_INLINE Result name(volatile metald::Atomic<T> *object,                                  \
                              typename metald::Identity<T>::type operand, memory_order)            \
    {                                                                                              \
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
METALD_INLINE bool
atomic_compare_exchange_weak_explicit(volatile metald::Atomic<T> *object, T *expected,
                                      typename metald::Identity<T>::type desired,
                                      memory_order /*success*/, memory_order /*failure*/)
{
    return metald::target::atomic_compare_exchange(const_cast<T *>(&object->value), expected,
                                                   desired);
}

} // namespace metald_source::metal
