// From the slots of a launch (see abi.h) to a kernel's arguments.
#pragma once

#include "abi.h"
#include "resources.h"
#include "types.hpp"

namespace metald {

template <int Index, class First, class... Rest>
struct TypeAt : TypeAt<Index - 1, Rest...> {};

template <class First, class... Rest>
struct TypeAt<0, First, Rest...> : Identity<First> {};

template <class... Types>
struct TypeList {
    template <int Index>
    using At = typename TypeAt<Index, Types...>::type;
};

// Only its result's type is used.
template <class... Types>
TypeList<Types...> parameter_types(void (*kernel)(Types...));

// What the table says of a texture or a sampler.
template <class Parameter>
struct Resource {
    static constexpr uint flags = 0;
    static constexpr uint kind = 0;
};

template <class Parameter>
struct Indirection {
    static_assert(sizeof(Parameter) == 0,
                  "a kernel's parameter must be a device, constant or threadgroup pointer or "
                  "reference, one texture or sampler, or have an attribute such as "
                  "[[thread_position_in_grid]]");
};

template <class T>
struct Indirection<T *> {
    using Target = T;
    static constexpr bool is_reference = false;

    static METALD_INLINE T *from(void *address)
    {
        return static_cast<T *>(address);
    }
};

template <class T>
struct Indirection<T &> {
    using Target = T;
    static constexpr bool is_reference = true;

    static METALD_INLINE T &from(void *address)
    {
        return *static_cast<T *>(address);
    }
};

// A copy stays in registers, where a reference would be read again after every store. A device
// struct is never copied, since it may end in an array that runs on past its declared length.
template <class Parameter, bool InConstantSpace>
constexpr bool passes_by_value = false;
template <class T, bool InConstantSpace>
constexpr bool passes_by_value<const T &, InConstantSpace> =
    sizeof(T) <= LAUNCH_VALUE_SIZE && alignof(T) <= LAUNCH_SLOT_SIZE &&
    is_same<T, Unqualified<T>> && (InConstantSpace || ScalarOrVector<T>);

template <class Parameter>
struct Address {
    void *address;

    METALD_INLINE Parameter get() const
    {
        return Indirection<Parameter>::from(address);
    }
};

template <class T>
struct Copy {
    T value;

    METALD_INLINE const T &get() const
    {
        return value;
    }
};

template <class Parameter, bool InConstantSpace,
          bool ByValue = passes_by_value<Parameter, InConstantSpace>>
struct alignas(LAUNCH_SLOT_SIZE) BufferSlot {
    using Argument = Address<Parameter>;
    void *address;

    METALD_INLINE Argument load(char * /*threadgroup_memory*/) const
    {
        return {address};
    }
};

template <class T, bool InConstantSpace>
struct BufferSlot<const T &, InConstantSpace, true> {
    using Argument = Copy<T>;
    const Argument *address;

    union alignas(LAUNCH_SLOT_SIZE) {
        Argument copy;
        char room[LAUNCH_VALUE_SIZE];
    };

    METALD_INLINE Argument load(char * /*threadgroup_memory*/) const
    {
        Argument result = copy;
        if (address) {
            result = *address;
        }
        return result;
    }
};

template <class Parameter>
struct alignas(LAUNCH_SLOT_SIZE) ThreadgroupSlot {
    using Argument = Address<Parameter>;
    ulong offset;

    METALD_INLINE Argument load(char *threadgroup_memory) const
    {
        return {threadgroup_memory + offset};
    }
};

// For a launch in which no value is to be read from memory.
template <class Slot>
METALD_INLINE auto load_plain(const Slot &slot, char *threadgroup_memory)
{
    if constexpr (sizeof(Slot) > LAUNCH_SLOT_SIZE) {
        return slot.copy;
    } else {
        return slot.load(threadgroup_memory);
    }
}

template <class Program>
struct Launch {
    LaunchGeometry geometry;
    typename Program::Slots slots;
};

} // namespace metald
