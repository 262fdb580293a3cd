// Type traits and the scalar types. No system header is included anywhere in the runtime: NVRTC
// has none, and they would multiply the time of a compile.
#pragma once

#define METALD_INLINE inline __attribute__((always_inline))

// Compilers know this class by its name and layout. NVRTC brings its own.
#ifndef __CUDACC_RTC__
namespace std {
template <class T>
class initializer_list {
    const T *items;
    decltype(sizeof(0)) count;

    constexpr initializer_list(const T *first, decltype(sizeof(0)) length)
        : items(first), count(length)
    {
    }

public:
    constexpr const T *begin() const
    {
        return items;
    }

    constexpr auto size() const
    {
        return count;
    }
};
} // namespace std
#endif

namespace metald {

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;

template <class T>
struct Identity {
    using type = T;
};

template <class T>
using Same = T;

template <class A, class B>
constexpr bool is_same = false;
template <class T>
constexpr bool is_same<T, T> = true;

template <class T, class... Choices>
constexpr bool is_one_of = (is_same<T, Choices> || ...);

template <bool Condition, class Yes, class No>
struct Choose : Identity<Yes> {};

template <class Yes, class No>
struct Choose<false, Yes, No> : Identity<No> {};

template <class T>
struct Unqualify : Identity<T> {};

template <class T>
struct Unqualify<const T> : Identity<T> {};

template <class T>
struct Unqualify<volatile T> : Identity<T> {};

template <class T>
struct Unqualify<const volatile T> : Identity<T> {};
template <class T>
using Unqualified = typename Unqualify<T>::type;

template <class T>
struct Unreference : Identity<T> {};

template <class T>
struct Unreference<T &> : Identity<T> {};

template <class T>
struct Unreference<T &&> : Identity<T> {};
template <class T>
using Plain = Unqualified<typename Unreference<T>::type>;

template <class T>
constexpr bool is_const = is_same<T, const T>;

template <int Bytes>
using Bits =
    typename Choose<Bytes == 1, uchar,
                    typename Choose<Bytes == 2, ushort,
                                    typename Choose<Bytes == 4, uint, ulong>::type>::type>::type;

template <class To, class From>
METALD_INLINE constexpr To bit_cast(From value)
{
    return __builtin_bit_cast(To, value);
}

constexpr float infinity()
{
    return bit_cast<float>(0x7f800000U);
}

constexpr float not_a_number()
{
    return bit_cast<float>(0x7fc00000U);
}

struct HalfFormat;
struct BrainFormat;
template <class Format>
struct Narrow;
using half = Narrow<HalfFormat>;
using bfloat = Narrow<BrainFormat>;

template <class T>
concept Integer = is_one_of<T, bool, char, signed char, uchar, short, ushort, int, uint, long,
                            ulong, long long, unsigned long long>;
template <class T>
concept NarrowFloat = is_one_of<T, half, bfloat>;
template <class T>
concept Floating = is_same<T, float> || NarrowFloat<T>;
template <class T>
concept Enumeration = __is_enum(T);
template <class T>
concept Scalar = Integer<T> || Floating<T> || Enumeration<T>;

template <class T>
constexpr bool is_signed =
    Floating<T> || is_one_of<T, char, signed char, short, int, long, long long>;

template <class T>
constexpr bool is_packable =
    Integer<Unqualified<T>> || Enumeration<T> || is_same<Unqualified<T>, float> || alignof(T) == 1;
template <class T, ulong N>
constexpr bool is_packable<T[N]> = is_packable<T>;

// Metal's conversion from float: it saturates and NaN gives 0, where C++ leaves both undefined.
template <class To>
METALD_INLINE constexpr To truncate_in_software(float value)
{
    constexpr To highest = To(Bits<sizeof(To)>(~0UL) >> (is_signed<To> ? 1 : 0));
    constexpr To lowest = To(~highest);
    // With masks rather than branches, which g++ would not merge again when it vectorises.
    using Wide = decltype(+To());
    const auto is_inside = uint(value > float(lowest)) & uint(value < float(highest));
    const Wide inside = Wide(bit_cast<float>(bit_cast<uint>(value) & (0U - is_inside)));
    const Wide above = Wide(0) - Wide(value >= float(highest));
    const Wide below = Wide(0) - Wide(value <= float(lowest));
    return To(inside | (above & Wide(highest)) | (below & Wide(lowest)));
}

// The target supplies it.
template <class To>
METALD_INLINE To truncate_in_hardware(float value);

template <class To, class From>
METALD_INLINE constexpr To convert(From value)
{
    if constexpr (Floating<From> && Integer<To> && !is_same<To, bool>) {
        return __builtin_is_constant_evaluated() ? truncate_in_software<To>(value)
                                                 : truncate_in_hardware<To>(value);
    } else {
        return To(value);
    }
}

} // namespace metald
