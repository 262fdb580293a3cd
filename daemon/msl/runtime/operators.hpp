// Operators on vectors, lane by lane.
#pragma once

#include "vector.hpp"

namespace metald {

template <class A, class B>
concept VectorOperands = (AnyVector<A> || AnyVector<B>) && Compatible<A, B> &&
                         (Floating<ElementOf<Common<A, B>>> || !(Floating<A> || Floating<B>));

// Metal leaves the result of an impossible division unspecified, but never traps.
template <class T>
METALD_INLINE constexpr T safe_divisor(T dividend, T divisor)
{
    if constexpr (Integer<T>) {
        bool overflows =
            is_signed<T> && divisor == T(-1) && dividend == T(1UL << (sizeof(T) * 8 - 1));
        return divisor == 0 || overflows ? T(1) : divisor;
    } else {
        return divisor;
    }
}

template <class T>
METALD_INLINE constexpr int shift_count(T count)
{
    return int(count & T(sizeof(T) * 8 - 1));
}

#define METALD_VECTOR_OPERATOR(symbol, right_operand)                                              \
    template <class A, class B>                                                                    \
        requires VectorOperands<A, B>                                                              \
    METALD_INLINE constexpr auto operator symbol(A first, B second)                                \
    {                                                                                              \
        return apply<Common<A, B>>(                                                                \
            [](auto left, auto right) { return left symbol(right_operand); }, first, second);      \
    }                                                                                              \
    template <class A, class B>                                                                    \
        requires AnyVector<Unqualified<A>> && Compatible<Unqualified<A>, B>                        \
    METALD_INLINE constexpr A &operator symbol##=(A & first, B second)                             \
    {                                                                                              \
        first = first symbol second;                                                               \
        return first;                                                                              \
    }

METALD_VECTOR_OPERATOR(+, right)
METALD_VECTOR_OPERATOR(-, right)
METALD_VECTOR_OPERATOR(*, right)
METALD_VECTOR_OPERATOR(/, safe_divisor(left, right))
METALD_VECTOR_OPERATOR(%, safe_divisor(left, right))
METALD_VECTOR_OPERATOR(&, right)
METALD_VECTOR_OPERATOR(|, right)
METALD_VECTOR_OPERATOR(^, right)
METALD_VECTOR_OPERATOR(<<, shift_count(right))
METALD_VECTOR_OPERATOR(>>, shift_count(right))

#define METALD_VECTOR_PREDICATE(symbol)                                                            \
    template <class A, class B>                                                                    \
        requires VectorOperands<A, B>                                                              \
    METALD_INLINE constexpr auto operator symbol(A first, B second)                                \
    {                                                                                              \
        return apply<Common<A, B>, bool>([](auto left, auto right) { return left symbol right; },  \
                                         first, second);                                           \
    }

METALD_VECTOR_PREDICATE(==)
METALD_VECTOR_PREDICATE(!=)
METALD_VECTOR_PREDICATE(<)
METALD_VECTOR_PREDICATE(<=)
METALD_VECTOR_PREDICATE(>)
METALD_VECTOR_PREDICATE(>=)
METALD_VECTOR_PREDICATE(&&)
METALD_VECTOR_PREDICATE(||)

template <AnyVector T>
METALD_INLINE constexpr Common<T> operator+(T value)
{
    return value;
}

template <AnyVector T>
METALD_INLINE constexpr auto operator-(T value)
{
    return apply<Common<T>>([](auto lane) { return -lane; }, value);
}

template <AnyVector T>
METALD_INLINE constexpr auto operator~(T value)
{
    return apply<Common<T>>([](auto lane) { return ~lane; }, value);
}

template <AnyVector T>
METALD_INLINE constexpr auto operator!(T value)
{
    return apply<Common<T>, bool>([](auto lane) { return !lane; }, value);
}

#define METALD_STEP_OPERATOR(symbol, amount)                                                       \
    template <class T>                                                                             \
        requires(!is_const<T> && (AnyVector<T> || NarrowFloat<T>))                                 \
    METALD_INLINE constexpr T &operator symbol(T & value)                                          \
    {                                                                                              \
        return value += (amount);                                                                  \
    }                                                                                              \
    template <class T>                                                                             \
        requires(!is_const<T> && (AnyVector<T> || NarrowFloat<T>))                                 \
    METALD_INLINE constexpr T operator symbol(T &value, int)                                       \
    {                                                                                              \
        T before = value;                                                                          \
        value += (amount);                                                                         \
        return before;                                                                             \
    }

METALD_STEP_OPERATOR(++, 1)
METALD_STEP_OPERATOR(--, -1)

} // namespace metald
