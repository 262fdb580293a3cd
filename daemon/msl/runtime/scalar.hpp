// What the rewriter puts around scalar expressions that C++ leaves undefined or ambiguous. Every
// value that is not concerned passes through unchanged, and none of it outlives inlining.
#pragma once

#include "operators.hpp"

namespace metald {

// An enumeration acts as its integer wherever a user's operator takes it, yet unlike the integer
// it can have operators of ours.
template <class T>
struct GuardedOf {
    enum Type : T {
    };
};

template <class T>
concept Guarded = Enumeration<T> && is_same<T, typename GuardedOf<__underlying_type(T)>::Type>;

template <class T>
concept WholeNumber = Integer<T> || (Enumeration<T> && requires(T value) { value - 1; });

template <Scalar T>
METALD_INLINE constexpr auto guarded(T value)
{
    if constexpr (Integer<T>) {
        return typename GuardedOf<typename Choose<is_same<T, bool>, int, T>::type>::Type(value);
    } else {
        return value;
    }
}

template <Guarded T>
METALD_INLINE constexpr auto unguarded(T value)
{
    return static_cast<__underlying_type(T)>(value);
}

// Scalars go by value, since a reference cannot bind to a bit field.
#define METALD_TAKE_OPERAND(symbol, scalar_result)                                                 \
    template <Scalar T>                                                                            \
    METALD_INLINE constexpr auto operator symbol(T value) const                                    \
    {                                                                                              \
        return scalar_result;                                                                      \
    }                                                                                              \
    template <class T>                                                                             \
        requires(!Scalar<Plain<T>>)                                                                \
    METALD_INLINE constexpr T &&operator symbol(T && value) const                                  \
    {                                                                                              \
        return static_cast<T &&>(value);                                                           \
    }

// `a / b` is written `a / Guard() ->* b`, `a << b` is `a << Guard() + b`, and `a /= b` is
// `a /= Guard() = b`.
struct Guard {
    METALD_TAKE_OPERAND(->*, guarded(value))
    METALD_TAKE_OPERAND(+, guarded(value))
    METALD_TAKE_OPERAND(=, guarded(value))
};

// A count may be a sum, of which the Guard has taken only the first term.
template <Guarded A, WholeNumber B>
METALD_INLINE constexpr auto operator+(A left, B right)
{
    return guarded(unguarded(left) + right);
}

template <Guarded A, WholeNumber B>
METALD_INLINE constexpr auto operator-(A left, B right)
{
    return guarded(unguarded(left) - right);
}

#define METALD_GUARDED_OPERATOR(symbol, Work, right_operand)                                       \
    template <WholeNumber A, Guarded B>                                                            \
    METALD_INLINE constexpr auto operator symbol(A first, B second)                                \
    {                                                                                              \
        const auto left = static_cast<Work>(first);                                                \
        const auto right = static_cast<Work>(second);                                              \
        return left symbol right_operand;                                                          \
    }                                                                                              \
    template <class A, Guarded B>                                                                  \
        requires Integer<Unqualified<A>>                                                           \
    METALD_INLINE constexpr A &operator symbol##=(A & first, B second)                             \
    {                                                                                              \
        first = Unqualified<A>(first symbol second);                                               \
        return first;                                                                              \
    }

METALD_GUARDED_OPERATOR(/, decltype(+first * unguarded(second)), safe_divisor(left, right))
METALD_GUARDED_OPERATOR(%, decltype(+first * unguarded(second)), safe_divisor(left, right))
METALD_GUARDED_OPERATOR(<<, decltype(+first), shift_count(right))
METALD_GUARDED_OPERATOR(>>, decltype(+first), shift_count(right))

// C++20 deprecates arithmetic between a float and an enumeration.
template <class A, Guarded B>
    requires is_same<A, float>
METALD_INLINE constexpr float operator/(A first, B second)
{
    return first / float(unguarded(second));
}

template <class To, class From>
METALD_INLINE constexpr auto convert_if_floating(From value)
{
    if constexpr (Integer<To> && Floating<From>) {
        return convert<To>(value);
    } else {
        return value;
    }
}

template <class To>
struct Converter {
    METALD_TAKE_OPERAND(=, convert_if_floating<To>(value))
};

// `target = value` is written `target = Into<decltype(target)>{} = value`.
template <class T>
using Into = Converter<typename Choose<Integer<Plain<T>>, Plain<T>, void>::type>;

struct FloatOperand {
    float value;
};

template <class From>
METALD_INLINE constexpr auto mark_if_float(From value)
{
    if constexpr (is_same<From, float>) {
        return FloatOperand{value};
    } else {
        return value;
    }
}

struct FloatMarker {
    METALD_TAKE_OPERAND(=, mark_if_float(value))
};

// `target += value` is written `target += Onto<decltype(target)>{} = value`.
template <class T>
using Onto = typename Choose<Integer<Plain<T>>, FloatMarker, Converter<void>>::type;

#define METALD_FLOAT_ASSIGNMENT(symbol)                                                            \
    template <class A>                                                                             \
    METALD_INLINE constexpr A &operator symbol##=(A & target, FloatOperand operand)                \
    {                                                                                              \
        target = convert<Unqualified<A>>(float(target) symbol operand.value);                      \
        return target;                                                                             \
    }

METALD_FLOAT_ASSIGNMENT(+)
METALD_FLOAT_ASSIGNMENT(-)
METALD_FLOAT_ASSIGNMENT(*)
METALD_FLOAT_ASSIGNMENT(/)

template <class To>
struct Converted {
    To value;

    template <class From>
    METALD_INLINE constexpr explicit Converted(From given) : value(convert<To>(given))
    {
    }

    METALD_INLINE constexpr explicit operator To() const
    {
        return value;
    }
};

// `(T)value` is written `(T)(Via<T>)value`.
template <class T>
using Via = typename Choose<Integer<Unqualified<T>>, Converted<Unqualified<T>>, T>::type;

// Only its type is used. It depends on T, so that a call with it is looked at only for a half.
template <NarrowFloat T>
float widened(T value);

template <class T>
constexpr bool is_address = false;
template <class T>
constexpr bool is_address<T *> = true;

template <class Own, class Other>
constexpr auto type_of_branch()
{
    using A = Plain<Own>;
    using B = Plain<Other>;
    if constexpr (NarrowOperands<A, B> && !is_same<A, B>) {
        return Identity<decltype(promote<A, B>())>();
    } else if constexpr (AnyVector<A> && AnyVector<B> && !is_same<A, B>) {
        return Identity<Common<A>>();
    } else if constexpr (Integer<A> && is_address<B>) {
        return Identity<B>();
    } else if constexpr (Scalar<A>) {
        return Choose<is_same<Own, A &> && is_same<Other, A &>, A &, A>();
    } else {
        return Identity<Own>();
    }
}

// The type to which one branch of a conditional is cast. Each is given as its decltype.
template <class Own, class Other>
using Branch = typename decltype(type_of_branch<Own, Other>())::type;

} // namespace metald
