// half and bfloat: 16 bits in memory. Each operation is done in float and rounded once, which
// gives the correctly rounded result because float has more than twice their precision.
#pragma once

#include "traits.hpp"

namespace metald {

struct HalfFormat {
    static constexpr float widen_in_software(ushort bits)
    {
        uint magnitude = uint(bits & 0x7fffU) << 13U;
        float value = magnitude >= 0x0f800000U ? bit_cast<float>(magnitude | 0x7f800000U)
                                               : bit_cast<float>(magnitude) * 0x1p112F;
        return bit_cast<float>(bit_cast<uint>(value) | uint(bits & 0x8000U) << 16U);
    }

    static constexpr ushort narrow_in_software(float value)
    {
        uint sign = bit_cast<uint>(value) >> 16U & 0x8000U;
        uint magnitude = bit_cast<uint>(value) & 0x7fffffffU;
        if (magnitude >= 0x47800000U) {
            return ushort(sign | (magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U));
        }
        if (magnitude < 0x38800000U) {
            // Adding 0.5 leaves a float whose last bit is worth the smallest subnormal half.
            return ushort(sign | (bit_cast<uint>(bit_cast<float>(magnitude) + 0.5F) & 0x7ffU));
        }
        return ushort(sign | (magnitude - 0x38000000U + 0xfffU + (magnitude >> 13U & 1U)) >> 13U);
    }

    // The target supplies these.
    static METALD_INLINE float widen_in_hardware(ushort bits);
    static METALD_INLINE ushort narrow_in_hardware(float value);

    static METALD_INLINE constexpr float widen(ushort bits)
    {
        return __builtin_is_constant_evaluated() ? widen_in_software(bits)
                                                 : widen_in_hardware(bits);
    }

    static METALD_INLINE constexpr ushort narrow(float value)
    {
        return __builtin_is_constant_evaluated() ? narrow_in_software(value)
                                                 : narrow_in_hardware(value);
    }
};

struct BrainFormat {
    static METALD_INLINE constexpr float widen(ushort bits)
    {
        return bit_cast<float>(uint(bits) << 16U);
    }

    static METALD_INLINE constexpr ushort narrow(float value)
    {
        uint bits = bit_cast<uint>(value);
        bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
        return ushort(is_nan ? bits >> 16U | 0x40U : (bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U);
    }
};

// A user's type that converts to a number, but has no conversion of its own to Target.
template <class T, class Target>
concept ConvertsToNumber = __is_class(T) && !Scalar<T> && requires(T value) { float(value); } &&
                           !requires(T value) { value.operator Target(); };

// The members for volatile values are templates, so that the type stays trivially copyable.
template <class Format>
struct Narrow {
    ushort bits;

    Narrow() = default;

    // A half and a bfloat do not convert to each other unasked.
    template <Scalar T>
        requires(!is_same<T, Narrow>)
    METALD_INLINE constexpr explicit(NarrowFloat<T>) Narrow(T value)
        : bits(Format::narrow(float(value)))
    {
    }

    template <ConvertsToNumber<Narrow> T>
    METALD_INLINE constexpr explicit Narrow(T value) : Narrow(float(value))
    {
    }

    template <class T>
        requires is_same<T, volatile Narrow> || is_same<T, const volatile Narrow>
    METALD_INLINE Narrow(T &other) : bits(other.bits)
    {
    }

    template <ConvertsToNumber<Narrow> T>
    METALD_INLINE constexpr Narrow &operator=(T value)
    {
        return *this = Narrow(value);
    }

    template <class = void>
    METALD_INLINE void operator=(Narrow value) volatile
    {
        bits = value.bits;
    }

    METALD_INLINE operator float() const volatile
    {
        return Format::widen(bits);
    }

    METALD_INLINE constexpr operator float() const
    {
        return Format::widen(bits);
    }

    METALD_INLINE constexpr Narrow operator-() const
    {
        return bit_cast<Narrow>(ushort(bits ^ 0x8000U));
    }

    METALD_INLINE constexpr Narrow operator+() const
    {
        return *this;
    }
};

// The type of arithmetic on two scalars. An integer takes on a narrow float's type.
template <Scalar A, Scalar B>
constexpr auto promote()
{
    if constexpr (Floating<A> && (is_same<A, B> || !Floating<B>)) {
        return A();
    } else if constexpr (Floating<B> && !Floating<A>) {
        return B();
    } else if constexpr (Floating<A>) {
        return float();
    } else {
        return A() + B();
    }
}

template <class A, class B>
concept NarrowOperands = Scalar<A> && Scalar<B> && (NarrowFloat<A> || NarrowFloat<B>);

#define METALD_NARROW_OPERATOR(symbol)                                                             \
    template <class A, class B>                                                                    \
        requires NarrowOperands<A, B>                                                              \
    METALD_INLINE constexpr auto operator symbol(A left, B right)                                  \
    {                                                                                              \
        using Result = decltype(promote<A, B>());                                                  \
        return Result(float(Result(left)) symbol float(Result(right)));                            \
    }                                                                                              \
    template <class A, class B>                                                                    \
        requires NarrowOperands<Unqualified<A>, B>                                                 \
    METALD_INLINE constexpr A &operator symbol##=(A & left, B right)                               \
    {                                                                                              \
        left = convert<Unqualified<A>>(left symbol right);                                         \
        return left;                                                                               \
    }

METALD_NARROW_OPERATOR(+)
METALD_NARROW_OPERATOR(-)
METALD_NARROW_OPERATOR(*)
METALD_NARROW_OPERATOR(/)

#define METALD_NARROW_COMPARISON(symbol)                                                           \
    template <class A, class B>                                                                    \
        requires NarrowOperands<A, B>                                                              \
    METALD_INLINE constexpr bool operator symbol(A left, B right)                                  \
    {                                                                                              \
        using Work = decltype(promote<A, B>());                                                    \
        return float(Work(left)) symbol float(Work(right));                                        \
    }

METALD_NARROW_COMPARISON(==)
METALD_NARROW_COMPARISON(!=)
METALD_NARROW_COMPARISON(<)
METALD_NARROW_COMPARISON(<=)
METALD_NARROW_COMPARISON(>)
METALD_NARROW_COMPARISON(>=)

} // namespace metald
