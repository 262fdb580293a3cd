// Metal's math, common, relational, geometric and matrix functions.
// The target supplies METALD_LIBM, and the functions of `target` that C's library lacks.
#pragma once

#include "types.hpp"

namespace metald {

// The type that a math function works in. Whole numbers become float.
template <class... Operands>
using Real = typename Choose<Floating<ElementOf<Common<Operands...>>>, Common<Operands...>,
                             Like<float, Common<Operands...>>>::type;

// Of a NaN and a number, both give the number. Unlike fminf, these vectorise on the CPU.
template <class T>
METALD_INLINE constexpr T lesser(T left, T right)
{
    if constexpr (Floating<T>) {
        if (!__builtin_is_constant_evaluated()) {
            return target::minimum(left, right);
        }
    }
    return right < left ? right : left;
}

template <class T>
METALD_INLINE constexpr T greater(T left, T right)
{
    if constexpr (Floating<T>) {
        if (!__builtin_is_constant_evaluated()) {
            return target::maximum(left, right);
        }
    }
    return right > left ? right : left;
}

template <class T>
METALD_INLINE constexpr T magnitude(T value)
{
    if constexpr (Floating<T>) {
        return bit_cast<float>(bit_cast<uint>(float(value)) & 0x7fffffffU);
    } else {
        return value < T(0) ? T(0UL - ulong(value)) : value;
    }
}

} // namespace metald

namespace metald_source::metal {

#define METALD_REAL_1(name, expression)                                                            \
    template <metald::ScalarOrVector A>                                                            \
    METALD_INLINE auto name(A first)                                                               \
    {                                                                                              \
        return metald::apply<metald::Real<A>>([](float x) { return expression; }, first);          \
    }

#define METALD_REAL_2(name, expression)                                                            \
    template <class A, class B>                                                                    \
        requires metald::Compatible<A, B>                                                          \
    METALD_INLINE auto name(A first, B second)                                                     \
    {                                                                                              \
        return metald::apply<metald::Real<A, B>>([](float x, float y) { return expression; },      \
                                                 first, second);                                   \
    }

#define METALD_REAL_3(name, expression)                                                            \
    template <class A, class B, class C>                                                           \
        requires metald::Compatible<A, B, C>                                                       \
    METALD_INLINE auto name(A first, B second, C third)                                            \
    {                                                                                              \
        return metald::apply<metald::Real<A, B, C>>(                                               \
            [](float x, float y, float z) { return expression; }, first, second, third);           \
    }

// These keep the operands' own type, integers included.
#define METALD_SAME_1(name, expression)                                                            \
    template <metald::ScalarOrVector A>                                                            \
    METALD_INLINE constexpr auto name(A first)                                                     \
    {                                                                                              \
        return metald::apply<metald::Common<A>>([](auto x) { return expression; }, first);         \
    }

#define METALD_SAME_2(name, expression)                                                            \
    template <class A, class B>                                                                    \
        requires metald::Compatible<A, B>                                                          \
    METALD_INLINE constexpr auto name(A first, B second)                                           \
    {                                                                                              \
        return metald::apply<metald::Common<A, B>>([](auto x, auto y) { return expression; },      \
                                                   first, second);                                 \
    }

#define METALD_SAME_3(name, expression)                                                            \
    template <class A, class B, class C>                                                           \
        requires metald::Compatible<A, B, C>                                                       \
    METALD_INLINE constexpr auto name(A first, B second, C third)                                  \
    {                                                                                              \
        return metald::apply<metald::Common<A, B, C>>(                                             \
            [](auto x, auto y, auto z) { return expression; }, first, second, third);              \
    }

#define METALD_TEST(name, expression)                                                              \
    template <metald::ScalarOrVector A>                                                            \
    METALD_INLINE auto name(A first)                                                               \
    {                                                                                              \
        return metald::apply<metald::Real<A>, bool>([](auto x) { return expression; }, first);     \
    }

#define METALD_LIBM_1(name) METALD_REAL_1(name, METALD_LIBM(name)(x))
#define METALD_LIBM_2(name) METALD_REAL_2(name, METALD_LIBM(name)(x, y))

METALD_SAME_1(abs, metald::magnitude(x))
METALD_SAME_2(min, metald::lesser(x, y))
METALD_SAME_2(max, metald::greater(x, y))
METALD_SAME_3(min3, min(min(x, y), z))
METALD_SAME_3(max3, max(max(x, y), z))
METALD_SAME_3(median3, max(min(x, y), min(max(x, y), z)))
METALD_SAME_3(clamp, min(max(x, y), z))

METALD_LIBM_1(acos)
METALD_LIBM_1(acosh)
METALD_LIBM_1(asin)
METALD_LIBM_1(asinh)
METALD_LIBM_1(atan)
METALD_LIBM_1(atanh)
METALD_LIBM_1(ceil)
METALD_LIBM_1(cos)
METALD_LIBM_1(cosh)
METALD_LIBM_1(exp)
METALD_LIBM_1(exp2)
METALD_LIBM_1(fabs)
METALD_LIBM_1(floor)
METALD_LIBM_1(log)
METALD_LIBM_1(log10)
METALD_LIBM_1(log2)
METALD_LIBM_1(rint)
METALD_LIBM_1(round)
METALD_LIBM_1(sin)
METALD_LIBM_1(sinh)
METALD_LIBM_1(sqrt)
METALD_LIBM_1(tan)
METALD_LIBM_1(tanh)
METALD_LIBM_1(trunc)
METALD_LIBM_2(atan2)
METALD_LIBM_2(copysign)
METALD_LIBM_2(fdim)
METALD_LIBM_2(fmod)
METALD_LIBM_2(pow)

METALD_REAL_1(cospi, metald::target::cospi(x))
METALD_REAL_1(sinpi, metald::target::sinpi(x))
METALD_REAL_1(tanpi, metald::target::sinpi(x) / metald::target::cospi(x))
METALD_REAL_1(exp10, metald::target::exp10(x))
METALD_REAL_1(rsqrt, metald::target::rsqrt(x))
METALD_REAL_1(saturate, clamp(x, 0.0F, 1.0F))
METALD_REAL_1(sign, x > 0 ? 1.0F : x < 0 ? -1.0F : x == 0 ? x : 0.0F)
METALD_REAL_2(divide, x / y)
METALD_REAL_2(fmax, max(x, y))
METALD_REAL_2(fmin, min(x, y))
METALD_REAL_2(powr, x < 0 ? metald::not_a_number() : pow(x, y))
METALD_REAL_2(step, y < x ? 0.0F : 1.0F)
METALD_REAL_3(fma, METALD_LIBM(fma)(x, y, z))
METALD_REAL_3(fmax3, max3(x, y, z))
METALD_REAL_3(fmin3, min3(x, y, z))
METALD_REAL_3(fmedian3, median3(x, y, z))
METALD_REAL_3(mix, x + (y - x) * z)

METALD_TEST(isnan, (as_type<uint>(float(x)) & 0x7fffffffU) > 0x7f800000U)
METALD_TEST(isinf, (as_type<uint>(float(x)) & 0x7fffffffU) == 0x7f800000U)
METALD_TEST(isfinite, (as_type<uint>(float(x)) & 0x7fffffffU) < 0x7f800000U)
METALD_TEST(isnormal, isfinite(x) && abs(x) >= numeric_limits<decltype(x)>::min())
METALD_TEST(signbit, as_type<int>(float(x)) < 0)

template <class A, class B>
    requires metald::Compatible<A, B>
METALD_INLINE auto isunordered(A first, B second)
{
    return isnan(first) || isnan(second);
}

template <class A, class B>
    requires metald::Compatible<A, B>
METALD_INLINE auto isordered(A first, B second)
{
    return !isunordered(first, second);
}

// Never 1, even for a tiny negative number.
template <metald::ScalarOrVector T>
METALD_INLINE auto fract(T value)
{
    return metald::apply<metald::Real<T>>(
        [](auto x) {
            using Element = decltype(x);
            Element below_one = 1 - numeric_limits<Element>::epsilon() / 2;
            Element part = x - floor(x);
            return part > below_one ? below_one : part;
        },
        value);
}

template <class A, class B, class C>
    requires metald::Compatible<A, B, C>
METALD_INLINE auto smoothstep(A low, B high, C value)
{
    using Work = metald::Real<A, B, C>;
    Work share = saturate((Work(value) - Work(low)) / (Work(high) - Work(low)));
    return share * share * (3 - 2 * share);
}

template <metald::ScalarOrVector T>
METALD_INLINE T sincos(typename metald::Identity<T>::type angle, T &cosine)
{
    cosine = cos(angle);
    return sin(angle);
}

template <metald::ScalarOrVector T>
METALD_INLINE T modf(typename metald::Identity<T>::type value, T &whole)
{
    whole = trunc(value);
    return metald::apply<T>([](float x) { return copysign(isinf(x) ? 0.0F : x - trunc(x), x); },
                            value);
}

template <metald::ScalarOrVector T, metald::ScalarOrVector Exponent>
METALD_INLINE auto ldexp(T value, Exponent exponent)
{
    if constexpr (metald::AnyVector<T>) {
        return metald::Common<T>::generate(
            [&](int index) { return ldexp(value.lane(index), metald::lane_of(exponent, index)); });
    } else {
        return metald::Real<T>(METALD_LIBM(ldexp)(value, int(exponent)));
    }
}

template <metald::ScalarOrVector T>
METALD_INLINE auto frexp(T value, metald::Like<int, T> &exponent)
{
    if constexpr (metald::AnyVector<T>) {
        return metald::Common<T>::generate(
            [&](int index) { return frexp(value.lane(index), exponent[index]); });
    } else {
        return metald::Real<T>(METALD_LIBM(frexp)(value, &exponent));
    }
}

template <class A, class B, metald::ScalarOrVector Condition>
    requires metald::Compatible<A, B>
METALD_INLINE constexpr auto select(A if_false, B if_true, Condition condition)
{
    using Element = metald::ElementOf<metald::Common<A, B>>;
    if constexpr (metald::AnyVector<Condition>) {
        return metald::Like<Element, Condition>::generate([&](int index) {
            return select(metald::lane_of(if_false, index), metald::lane_of(if_true, index),
                          condition.lane(index));
        });
    } else {
        return condition ? metald::Common<A, B>(if_true) : metald::Common<A, B>(if_false);
    }
}

template <metald::ScalarOrVector T>
METALD_INLINE constexpr bool all(T value)
{
    return metald::fold_lanes(value, [](bool left, bool right) { return left && right; });
}

template <metald::ScalarOrVector T>
METALD_INLINE constexpr bool any(T value)
{
    return metald::fold_lanes(value, [](bool left, bool right) { return left || right; });
}

template <class A, class B>
    requires metald::VectorOperands<A, B>
METALD_INLINE constexpr auto dot(A first, B second)
{
    return metald::fold_lanes(first * second, [](auto sum, auto term) { return sum + term; });
}

template <metald::AnyVector T>
METALD_INLINE auto length_squared(T vector)
{
    return dot(vector, vector);
}

// In float, where the squares of a half vector cannot overflow.
template <metald::AnyVector T>
METALD_INLINE auto length(T vector)
{
    return metald::ElementOf<T>(sqrt(length_squared(metald::Like<float, T>(vector))));
}

template <metald::AnyVector T>
METALD_INLINE auto normalize(T vector)
{
    metald::Like<float, T> wide(vector);
    return metald::Common<T>(wide * rsqrt(length_squared(wide)));
}

template <class A, class B>
    requires metald::VectorOperands<A, B>
METALD_INLINE auto distance(A first, B second)
{
    return length(first - second);
}

template <class A, class B>
    requires metald::VectorOperands<A, B>
METALD_INLINE auto distance_squared(A first, B second)
{
    return length_squared(first - second);
}

template <class T, bool A, bool B>
METALD_INLINE constexpr vec<T, 3> cross(metald::Vector<T, 3, A> left, metald::Vector<T, 3, B> right)
{
    return {left.y * right.z - left.z * right.y, left.z * right.x - left.x * right.z,
            left.x * right.y - left.y * right.x};
}

template <metald::AnyVector T>
METALD_INLINE auto reflect(T incident, metald::Common<T> normal)
{
    return incident - 2 * dot(normal, incident) * normal;
}

template <metald::AnyVector T>
METALD_INLINE auto refract(T incident, metald::Common<T> normal, metald::ElementOf<T> ratio)
{
    auto cosine = dot(normal, incident);
    auto remainder = 1 - ratio * ratio * (1 - cosine * cosine);
    return remainder < 0 ? metald::Common<T>(0)
                         : ratio * incident - (ratio * cosine + sqrt(remainder)) * normal;
}

template <metald::AnyVector T>
METALD_INLINE auto faceforward(T normal, metald::Common<T> incident, metald::Common<T> reference)
{
    return dot(reference, incident) < 0 ? +normal : -normal;
}

template <class T, int Columns, int Rows>
METALD_INLINE constexpr auto transpose(metald::Matrix<T, Columns, Rows> source)
{
    return matrix<T, Rows, Columns>::generate([&](int row) {
        return vec<T, Columns>::generate([&](int column) { return source[column].lane(row); });
    });
}

// By expansion along the first row.
template <class T, int N>
METALD_INLINE constexpr T determinant(metald::Matrix<T, N, N> source)
{
    if constexpr (N == 2) {
        return source[0].x * source[1].y - source[1].x * source[0].y;
    } else {
        T sum = 0;
        for (int skipped = 0; skipped < N; skipped++) {
            auto minor = matrix<T, N - 1>::generate([&](int column) {
                return vec<T, N - 1>::generate(
                    [&](int row) { return source[column + (column >= skipped)].lane(row + 1); });
            });
            sum += (skipped % 2 ? -1 : 1) * source[skipped].x * determinant(minor);
        }
        return sum;
    }
}

// The precise functions are within the error bounds of the fast ones, so they serve as both.
namespace fast {
using namespace metal;
}

namespace precise {
using namespace metal;
}

} // namespace metald_source::metal
