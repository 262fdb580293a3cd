// Metal's vectors: layout, constructors and swizzles.
#pragma once

#include "narrow.hpp"

namespace metald {

template <class T, int N, bool Packed = false>
struct Vector;

template <class T>
struct VectorTraits {
    using Element = T;
    static constexpr int width = Scalar<T> ? 1 : 0;
};

template <class T, int N, bool Packed>
struct VectorTraits<Vector<T, N, Packed>> {
    using Element = T;
    static constexpr int width = N;
};

template <class T>
using ElementOf = typename VectorTraits<T>::Element;
template <class T>
constexpr int width_of = VectorTraits<T>::width;
template <class T>
concept AnyVector = (width_of<T> > 1);
template <class T>
concept ScalarOrVector = (width_of<T> > 0);

// A scalar or vector of T, as wide as Model.
template <class T, class Model>
using Like = typename Choose<AnyVector<Model>, Vector<T, width_of<Model>>, T>::type;

// A scalar is the same in every lane.
template <class T>
METALD_INLINE constexpr auto lane_of(const T &value, int index)
{
    if constexpr (AnyVector<T>) {
        return value.lane(index);
    } else {
        return value;
    }
}

template <class First, class... Rest>
METALD_INLINE constexpr auto lane_of_parts(int index, auto to_element, const First &first,
                                           const Rest &...rest)
{
    if constexpr (sizeof...(Rest) > 0) {
        if (index >= width_of<First>) {
            return lane_of_parts(index - width_of<First>, to_element, rest...);
        }
    }
    return to_element(lane_of(first, index));
}

template <class T, int N, bool Packed>
struct Lanes;

template <class T, bool Packed>
struct Lanes<T, 2, Packed> {
    union {
        T x, r;
    };

    union {
        T y, g;
    };

    Lanes() = default;

    METALD_INLINE constexpr Lanes(auto make, int /*unused*/) : x(make(0)), y(make(1))
    {
    }
};

template <class T>
struct Lanes<T, 3, true> {
    union {
        T x, r;
    };

    union {
        T y, g;
    };

    union {
        T z, b;
    };

    Lanes() = default;

    METALD_INLINE constexpr Lanes(auto make, int /*unused*/) : x(make(0)), y(make(1)), z(make(2))
    {
    }
};

// With a real fourth member, compilers move the whole vector in one access.
template <class T>
struct Lanes<T, 3, false> {
    union {
        T x, r;
    };

    union {
        T y, g;
    };

    union {
        T z, b;
    };

    T padding;

    Lanes() = default;

    METALD_INLINE constexpr Lanes(auto make, int /*unused*/)
        : x(make(0)), y(make(1)), z(make(2)), padding()
    {
    }
};

template <class T, bool Packed>
struct Lanes<T, 4, Packed> {
    union {
        T x, r;
    };

    union {
        T y, g;
    };

    union {
        T z, b;
    };

    union {
        T w, a;
    };

    Lanes() = default;

    METALD_INLINE constexpr Lanes(auto make, int /*unused*/)
        : x(make(0)), y(make(1)), z(make(2)), w(make(3))
    {
    }
};

// The rewriter turns `v.xy` into `v.metald_read(Letters<'x', 'y'>())`, or into metald_write where
// it is assigned to. It gives the same two functions to a struct with a member of such a name.
template <char... Names>
struct Letters {};

constexpr int lane_named(char name)
{
    return name == 'x' || name == 'r'   ? 0
           : name == 'y' || name == 'g' ? 1
           : name == 'z' || name == 'b' ? 2
                                        : 3;
}

template <class Whole, int... Indices>
struct Swizzle;

template <class Maker>
struct EachLane {
    Maker make;
};

template <class T, int N, bool Packed>
struct alignas(Packed ? sizeof(T) : sizeof(Lanes<T, N, Packed>)) Vector : Lanes<T, N, Packed> {
    Vector() = default;

    template <class Maker>
    METALD_INLINE constexpr explicit Vector(EachLane<Maker> each)
        : Lanes<T, N, Packed>(each.make, 0)
    {
    }

    template <Scalar U>
    METALD_INLINE constexpr Vector(U value) : Vector(generate([&](int) { return value; }))
    {
    }

    template <class U, bool OtherPacked>
    METALD_INLINE constexpr explicit(!is_same<T, U>) Vector(Vector<U, N, OtherPacked> other)
        : Vector(generate([&](int index) { return other.lane(index); }))
    {
    }

    template <ScalarOrVector... Parts>
        requires(sizeof...(Parts) > 1 && (width_of<Parts> + ...) == N)
    METALD_INLINE constexpr Vector(Parts... parts)
        : Vector(generate([&](int index) {
              return lane_of_parts(index, [](auto value) { return convert<T>(value); }, parts...);
          }))
    {
    }

    // These two are templates, so that the type stays trivially copyable.
    template <class Other>
        requires is_one_of<Other, volatile Vector, const volatile Vector>
    METALD_INLINE Vector(Other &other)
        : Vector(generate(
              [&](int index) { return T(reinterpret_cast<const volatile T *>(&other)[index]); }))
    {
    }

    template <class = void>
    METALD_INLINE void operator=(Vector value) volatile
    {
        for (int index = 0; index < N; index++) {
            reinterpret_cast<volatile T *>(this)[index] = value.lane(index);
        }
    }

    struct Listed {
        T value;

        template <Scalar U>
        METALD_INLINE constexpr Listed(U given) : value(convert<T>(given))
        {
        }
    };

    // In braces, the components that are left out are zero: {1} is not (1).
    METALD_INLINE constexpr Vector(std::initializer_list<Listed> list)
        : Vector(generate([&](int index) {
              return ulong(index) < list.size() ? list.begin()[index].value : T(0);
          }))
    {
    }

    static METALD_INLINE constexpr Vector generate(auto make)
    {
        auto converted = [&](int index) {
            return convert<T>(make(index));
        };
        return Vector(EachLane<decltype(converted)>{converted});
    }

    // For an index that is a constant after inlining: it keeps the vector in registers.
    METALD_INLINE constexpr T lane(int index) const
    {
        if constexpr (N > 3) {
            if (index == 3) {
                return this->w;
            }
        }
        if constexpr (N > 2) {
            if (index == 2) {
                return this->z;
            }
        }
        return index == 0 ? this->x : this->y;
    }

    METALD_INLINE T &operator[](int index)
    {
        return reinterpret_cast<T *>(this)[index];
    }

    // Const, like a swizzle's value, so that assigning to a part of one fails to compile.
    METALD_INLINE constexpr const T operator[](int index) const
    {
        return __builtin_is_constant_evaluated() ? lane(index)
                                                 : reinterpret_cast<const T *>(this)[index];
    }

    template <char... Names>
    METALD_INLINE constexpr const Vector<T, sizeof...(Names)>
    metald_read(Letters<Names...> /*unused*/) const
    {
        static_assert(((lane_named(Names) < N) && ...), "the vector has no such component");
        return Vector<T, sizeof...(Names)>(lane(lane_named(Names))...);
    }

    template <char... Names>
    METALD_INLINE auto metald_write(Letters<Names...> /*unused*/)
    {
        static_assert(((lane_named(Names) < N) && ...), "the vector has no such component");
        static_assert(((1 << lane_named(Names)) + ...) == ((1 << lane_named(Names)) | ...),
                      "a component is assigned twice");
        return Swizzle<Vector, lane_named(Names)...>{*this};
    }
};

#define METALD_SWIZZLE_ASSIGNMENT(symbol)                                                          \
    template <class Other>                                                                         \
    METALD_INLINE Value operator symbol##=(Other other)                                            \
    {                                                                                              \
        return *this = Value(whole.lane(Indices)...) symbol other;                                 \
    }

template <class Whole, int... Indices>
struct Swizzle {
    using Value = Vector<ElementOf<Whole>, sizeof...(Indices)>;
    Whole &whole;

    METALD_INLINE Value operator=(Value value)
    {
        int next = 0;
        ((whole[Indices] = value.lane(next++)), ...);
        return value;
    }

    METALD_SWIZZLE_ASSIGNMENT(+)
    METALD_SWIZZLE_ASSIGNMENT(-)
    METALD_SWIZZLE_ASSIGNMENT(*)
    METALD_SWIZZLE_ASSIGNMENT(/)
    METALD_SWIZZLE_ASSIGNMENT(%)
    METALD_SWIZZLE_ASSIGNMENT(&)
    METALD_SWIZZLE_ASSIGNMENT(|)
    METALD_SWIZZLE_ASSIGNMENT(^)
    METALD_SWIZZLE_ASSIGNMENT(<<)
    METALD_SWIZZLE_ASSIGNMENT(>>)
};

// The type that a function of several operands works in: the vector's if there is one.
template <class A, class... Rest>
struct CommonOf : Identity<Like<ElementOf<A>, A>> {};

template <class A, class B>
constexpr auto common_of_two()
{
    if constexpr (AnyVector<A> || is_same<A, B>) {
        return Like<ElementOf<A>, A>();
    } else if constexpr (AnyVector<B>) {
        return Like<ElementOf<B>, B>();
    } else {
        return promote<A, B>();
    }
}

template <class A, class B, class... Rest>
struct CommonOf<A, B, Rest...> : CommonOf<decltype(common_of_two<A, B>()), Rest...> {};

template <class... Operands>
using Common = typename CommonOf<Operands...>::type;

// Scalars mix with anything. Vectors mix only with vectors of the same element and width.
template <class... Operands>
concept Compatible = (ScalarOrVector<Operands> && ...) &&
                     ((Scalar<Operands> || is_same<Common<Operands>, Common<Operands...>>) && ...);

// Brings the operands to type Work, and applies `function` to each lane.
template <class Work, class Element = ElementOf<Work>, class... Operands>
METALD_INLINE constexpr Like<Element, Work> apply(auto function, Operands... operands)
{
    if constexpr (AnyVector<Work>) {
        return Like<Element, Work>::generate([&](int index) {
            return function(convert<ElementOf<Work>>(lane_of(operands, index))...);
        });
    } else {
        return Element(function(convert<Work>(operands)...));
    }
}

// Combines a vector's lanes from first to last.
template <class T>
METALD_INLINE constexpr ElementOf<T> fold_lanes(T value, auto combine)
{
    ElementOf<T> result = lane_of(value, 0);
    if constexpr (width_of < T >> 1) {
        result = combine(result, value.y);
    }
    if constexpr (width_of < T >> 2) {
        result = combine(result, value.z);
    }
    if constexpr (width_of < T >> 3) {
        result = combine(result, value.w);
    }
    return result;
}

} // namespace metald
