// What the standard library needs from an NVIDIA GPU. A SIMD group is a warp.
#pragma once

#include "thread.hpp"

#define METALD_LIBM(name) ::name##f
#define METALD_OUT_OF_LINE
#define METALD_UNROLL _Pragma("unroll")
#define METALD_THREADGROUP __shared__
#define METALD_OFFSET(Struct, member) (unsigned long)__INTADDR__(&((Struct *)0)->member)

namespace metald {

METALD_INLINE float HalfFormat::widen_in_hardware(ushort bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

METALD_INLINE ushort HalfFormat::narrow_in_hardware(float value)
{
    ushort bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// Only the 32-bit instructions both saturate and give 0 for NaN.
template <class To>
METALD_INLINE To truncate_in_hardware(float value)
{
    if constexpr (sizeof(To) != 4) {
        return truncate_in_software<To>(value);
    } else if constexpr (is_signed<To>) {
        return __float2int_rz(value);
    } else {
        return __float2uint_rz(value);
    }
}

// The hardware knows which lanes are together, so a site holds nothing.
struct Site {
    METALD_INLINE constexpr Site at(uint /*place*/) const
    {
        return {};
    }

    METALD_INLINE constexpr bool next_iteration() const
    {
        return false;
    }
};

namespace target {

METALD_INLINE float minimum(float left, float right)
{
    return ::fminf(left, right);
}

METALD_INLINE float maximum(float left, float right)
{
    return ::fmaxf(left, right);
}

METALD_INLINE float sinpi(float value)
{
    return ::sinpif(value);
}

METALD_INLINE float cospi(float value)
{
    return ::cospif(value);
}

METALD_INLINE float exp10(float value)
{
    return ::exp10f(value);
}

METALD_INLINE float rsqrt(float value)
{
    return ::rsqrtf(value);
}

METALD_INLINE int leading_zeros(ulong bits)
{
    return __clzll(bits);
}

METALD_INLINE int count_ones(ulong bits)
{
    return __popcll(bits);
}

METALD_INLINE ulong reverse_bits(ulong bits)
{
    return __brevll(bits);
}

METALD_INLINE ulong high_product(ulong left, ulong right)
{
    return __umul64hi(left, right);
}

// CUDA's functions take `unsigned long long` where Metal has ulong.
template <class T>
using Native = typename Choose<is_same<T, ulong>, unsigned long long, T>::type;

template <class T>
METALD_INLINE T atomic_load(T *object)
{
    return *static_cast<volatile T *>(object);
}

template <class T>
METALD_INLINE void atomic_store(T *object, T value)
{
    *static_cast<volatile T *>(object) = value;
}

#define METALD_CUDA_ATOMIC(name, native)                                                           \
    template <class T>                                                                             \
    METALD_INLINE T name(T *object, T operand)                                                     \
    {                                                                                              \
        return ::native(reinterpret_cast<Native<T> *>(object), Native<T>(operand));                \
    }

METALD_CUDA_ATOMIC(atomic_exchange, atomicExch)
METALD_CUDA_ATOMIC(atomic_add, atomicAdd)
METALD_CUDA_ATOMIC(atomic_and, atomicAnd)
METALD_CUDA_ATOMIC(atomic_or, atomicOr)
METALD_CUDA_ATOMIC(atomic_xor, atomicXor)
METALD_CUDA_ATOMIC(atomic_min, atomicMin)
METALD_CUDA_ATOMIC(atomic_max, atomicMax)

template <class T>
METALD_INLINE bool atomic_compare_exchange(T *object, T *expected, T desired)
{
    using Word = Native<Bits<sizeof(T)>>;
    Word wanted = bit_cast<Word>(*expected);
    Word found = ::atomicCAS(reinterpret_cast<Word *>(object), wanted, bit_cast<Word>(desired));
    *expected = bit_cast<T>(found);
    return found == wanted;
}

// There are no atomics on one byte, so these two change the word around it.
METALD_INLINE bool atomic_exchange(bool *object, bool value)
{
    uint *word = reinterpret_cast<uint *>(reinterpret_cast<ulong>(object) & ~3UL);
    uint shift = reinterpret_cast<ulong>(object) % 4 * 8;
    uint before = value ? ::atomicOr(word, 1U << shift) : ::atomicAnd(word, ~(0xffU << shift));
    return (before >> shift & 0xffU) != 0;
}

METALD_INLINE bool atomic_compare_exchange(bool *object, bool *expected, bool desired)
{
    bool wanted = *expected;
    *expected = wanted == desired ? atomic_load(object) : atomic_exchange(object, desired);
    return *expected == wanted;
}

METALD_INLINE void fence()
{
    __threadfence();
}

METALD_INLINE void group_fence()
{
    __threadfence_block();
}

METALD_INLINE void group_barrier()
{
    __syncthreads();
}

METALD_INLINE void simd_barrier(const Site & /*site*/)
{
    __syncwarp(__activemask());
}

METALD_INLINE uint lane()
{
    uint index;
    asm("mov.u32 %0, %%laneid;" : "=r"(index));
    return index;
}

METALD_INLINE uint ballot(const Site & /*site*/, bool vote)
{
    return __ballot_sync(__activemask(), vote);
}

template <class T>
METALD_INLINE auto word_of(T value)
{
    using Word = typename Choose<sizeof(T) == 8, unsigned long long, uint>::type;
    return Word(bit_cast<Bits<sizeof(T)>>(value));
}

template <class T>
METALD_INLINE T shuffle_among(uint lanes, T value, uint source)
{
    return bit_cast<T>(Bits<sizeof(T)>(__shfl_sync(lanes, word_of(value), source)));
}

template <class T>
METALD_INLINE T butterfly(T value, uint distance)
{
    return bit_cast<T>(Bits<sizeof(T)>(__shfl_xor_sync(~0U, word_of(value), distance)));
}

METALD_INLINE void whole_simd_barrier()
{
    __syncwarp();
}

// A value of each lane of the SIMD group. Every lane must read it equally often.
template <class T>
struct Shared {
    T value;

    METALD_INLINE T from(uint source) const
    {
        return shuffle_among(~0U, value, source);
    }
};

template <class T>
METALD_INLINE Shared<T> share(T value)
{
    return {value};
}

template <class T>
METALD_INLINE T shuffle(const Site & /*site*/, T value, uint source)
{
    return shuffle_among(__activemask(), value, source);
}

template <class T>
METALD_INLINE T fold_among(uint active, T value, auto combine, T result, uint lanes)
{
    bool started = false;
    // This lane is active. A test for none would make a caller's test for all a jump table.
    uint rest = active;
    do {
        uint source = __ffs(rest) - 1;
        T other = shuffle_among(active, value, source);
        if (lanes >> source & 1U) {
            result = started ? combine(result, other) : other;
            started = true;
        }
        rest &= rest - 1;
    } while (rest != 0);
    return result;
}

// Combines the active ones of `lanes` in order. `fallback` is the result if there are none.
template <class T>
METALD_INLINE T fold(const Site & /*site*/, T value, auto combine, T fallback, uint lanes)
{
    return fold_among(__activemask(), value, combine, fallback, lanes);
}

template <class T>
METALD_INLINE T reduce(const Site & /*site*/, T value, auto combine)
{
    uint active = __activemask();
    if (__builtin_expect(active != ~0U, 0)) {
        return fold_among(active, value, combine, value, active);
    }
    for (uint distance = simd_width / 2; distance > 0; distance /= 2) {
        value = combine(value, butterfly(value, distance));
    }
    return value;
}

} // namespace target
} // namespace metald
