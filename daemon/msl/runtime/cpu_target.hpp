// What the standard library needs from the CPU.
#pragma once

#include "scheduler.hpp"

#define METALD_LIBM(name) __builtin_##name##f
#define METALD_OUT_OF_LINE __attribute__((noinline))
#define METALD_UNROLL
#define METALD_OFFSET(Struct, member) __builtin_offsetof(Struct, member)

// A CPU thread runs one group at a time, so its own variables are the group's.
#define METALD_THREADGROUP static thread_local

namespace metald {

#if defined(__aarch64__)
#define METALD_NATIVE_HALF __fp16
#elif defined(__F16C__) && defined(__FLT16_MAX__)
#define METALD_NATIVE_HALF _Float16
#endif

METALD_INLINE float HalfFormat::widen_in_hardware(ushort bits)
{
#ifdef METALD_NATIVE_HALF
    METALD_NATIVE_HALF native;
    __builtin_memcpy(&native, &bits, sizeof bits);
    return native;
#else
    return widen_in_software(bits);
#endif
}

METALD_INLINE ushort HalfFormat::narrow_in_hardware(float value)
{
#ifdef METALD_NATIVE_HALF
    auto native = static_cast<METALD_NATIVE_HALF>(value);
    ushort bits;
    __builtin_memcpy(&bits, &native, sizeof bits);
    return bits;
#else
    return narrow_in_software(value);
#endif
}

template <class To>
METALD_INLINE To truncate_in_hardware(float value)
{
    return truncate_in_software<To>(value);
}

namespace target {

METALD_INLINE float minimum(float left, float right)
{
    return right < left || __builtin_isnan(left) ? right : left;
}

METALD_INLINE float maximum(float left, float right)
{
    return right > left || __builtin_isnan(left) ? right : left;
}

// Reduced to a quarter turn first, so that whole and half arguments give exact results.
inline float sine_of_half_turns(double half_turns)
{
    double reduced = __builtin_remainder(half_turns, 2);
    if (__builtin_fabs(reduced) > 0.5) {
        reduced = __builtin_copysign(1, reduced) - reduced;
    }
    return float(__builtin_sin(reduced * 3.14159265358979323846));
}

METALD_INLINE float sinpi(float value)
{
    return sine_of_half_turns(value);
}

METALD_INLINE float cospi(float value)
{
    return sine_of_half_turns(__builtin_remainder(value, 2) + 0.5);
}

METALD_INLINE float exp10(float value)
{
    return __builtin_powf(10, value);
}

METALD_INLINE float rsqrt(float value)
{
    return 1 / __builtin_sqrtf(value);
}

METALD_INLINE int leading_zeros(ulong bits)
{
    return bits ? __builtin_clzl(bits) : 64;
}

METALD_INLINE int count_ones(ulong bits)
{
    return __builtin_popcountl(bits);
}

METALD_INLINE ulong reverse_bits(ulong bits)
{
    bits = (bits & 0x5555555555555555UL) << 1U | (bits >> 1U & 0x5555555555555555UL);
    bits = (bits & 0x3333333333333333UL) << 2U | (bits >> 2U & 0x3333333333333333UL);
    bits = (bits & 0x0f0f0f0f0f0f0f0fUL) << 4U | (bits >> 4U & 0x0f0f0f0f0f0f0f0fUL);
    return __builtin_bswap64(bits);
}

METALD_INLINE ulong high_product(ulong left, ulong right)
{
    return ulong(__uint128_t(left) * right >> 64U);
}

template <class T>
METALD_INLINE T atomic_load(T *object)
{
    T value;
    __atomic_load(object, &value, __ATOMIC_RELAXED);
    return value;
}

template <class T>
METALD_INLINE void atomic_store(T *object, T value)
{
    __atomic_store(object, &value, __ATOMIC_RELAXED);
}

template <class T>
METALD_INLINE bool atomic_compare_exchange(T *object, T *expected, T desired)
{
    return __atomic_compare_exchange(object, expected, &desired, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED);
}

template <class T>
METALD_INLINE T atomic_update(T *object, auto update)
{
    T before = atomic_load(object);
    while (!atomic_compare_exchange(object, &before, T(update(before)))) {
    }
    return before;
}

template <class T>
METALD_INLINE T atomic_exchange(T *object, T operand)
{
    return atomic_update(object, [=](T /*before*/) { return operand; });
}

template <class T>
METALD_INLINE T atomic_add(T *object, T operand)
{
    if constexpr (Integer<T>) {
        return __atomic_fetch_add(object, operand, __ATOMIC_RELAXED);
    } else {
        return atomic_update(object, [=](T before) { return before + operand; });
    }
}

template <class T>
METALD_INLINE T atomic_and(T *object, T operand)
{
    return __atomic_fetch_and(object, operand, __ATOMIC_RELAXED);
}

template <class T>
METALD_INLINE T atomic_or(T *object, T operand)
{
    return __atomic_fetch_or(object, operand, __ATOMIC_RELAXED);
}

template <class T>
METALD_INLINE T atomic_xor(T *object, T operand)
{
    return __atomic_fetch_xor(object, operand, __ATOMIC_RELAXED);
}

template <Integer T>
METALD_INLINE T atomic_min(T *object, T operand)
{
    return atomic_update(object, [=](T before) { return operand < before ? operand : before; });
}

template <Integer T>
METALD_INLINE T atomic_max(T *object, T operand)
{
    return atomic_update(object, [=](T before) { return operand > before ? operand : before; });
}

METALD_INLINE void fence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

METALD_INLINE void group_fence()
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

METALD_INLINE void group_barrier()
{
    switch_to_next_fiber();
}

METALD_INLINE uint lane()
{
    return running->lane;
}

// Offers a value, and returns once the lanes that are together with this one have too.
template <class T>
METALD_INLINE Exchange &meet(const Site &site, T value)
{
    running->scheduler->wait_for_lanes(site, bit_cast<Bits<sizeof(T)>>(value));
    return running->scheduler->exchange;
}

template <class T>
METALD_INLINE T offered_as(ulong bits)
{
    return bit_cast<T>(Bits<sizeof(T)>(bits));
}

METALD_INLINE void simd_barrier(const Site &site)
{
    meet(site, 0);
}

// After every other site, so that lanes which wait here let all the others catch up.
constexpr Site whole_simd_group = {nullptr, 0, ~0U, 1};

METALD_INLINE void whole_simd_barrier()
{
    meet(whole_simd_group, 0);
}

// A value of each lane of the SIMD group, which can be read until this lane next waits.
template <class T>
struct Shared {
    const Exchange &exchange;

    METALD_INLINE T from(uint source) const
    {
        return exchange.lanes >> source & 1U ? offered_as<T>(exchange.values[source]) : T();
    }
};

template <class T>
METALD_INLINE Shared<T> share(T value)
{
    return {meet(whole_simd_group, value)};
}

template <class T>
METALD_INLINE T shuffle(const Site &site, T value, uint source)
{
    const Exchange &exchange = meet(site, value);
    return exchange.lanes >> source & 1U ? offered_as<T>(exchange.values[source]) : value;
}

template <class T>
T fold_offers(const Exchange &exchange, auto combine, uint lanes)
{
    T result = offered_as<T>(exchange.values[__builtin_ctz(lanes)]);
    for (uint rest = lanes & (lanes - 1); rest != 0; rest &= rest - 1) {
        result = combine(result, offered_as<T>(exchange.values[__builtin_ctz(rest)]));
    }
    return result;
}

// Combines the active ones of `lanes` in order. `fallback` is the result if there are none.
template <class T>
METALD_INLINE T fold(const Site &site, T value, auto combine, T fallback, uint lanes)
{
    const Exchange &exchange = meet(site, value);
    return exchange.lanes & lanes ? fold_offers<T>(exchange, combine, exchange.lanes & lanes)
                                  : fallback;
}

// In the same order as on CUDA, so that floats round alike.
template <class T>
T reduce_offers(const Exchange &exchange, auto combine)
{
    if (exchange.lanes != ~0U) {
        return fold_offers<T>(exchange, combine, exchange.lanes);
    }
    T values[simd_width];
    for (uint lane = 0; lane < simd_width; lane++) {
        values[lane] = offered_as<T>(exchange.values[lane]);
    }
#pragma GCC unroll 5
    for (uint distance = simd_width / 2; distance > 0; distance /= 2) {
        for (uint lane = 0; lane < distance; lane++) {
            values[lane] = combine(values[lane], values[lane + distance]);
        }
    }
    return values[0];
}

template <class T>
METALD_INLINE T reduce(const Site &site, T value, auto combine)
{
    Exchange &exchange = meet(site, value);
    if (!exchange.has_result) {
        exchange.result = bit_cast<Bits<sizeof(T)>>(reduce_offers<T>(exchange, combine));
        exchange.has_result = true;
    }
    return offered_as<T>(exchange.result);
}

METALD_INLINE uint ballot(const Site &site, bool vote)
{
    return reduce(site, uint(vote) << lane(), [](uint left, uint right) { return left | right; });
}

} // namespace target
} // namespace metald
