// Where a thread is, under the names of Metal's attributes.
#pragma once

#include "abi.h"
#include "vector.hpp"

namespace metald {

constexpr uint simd_width = 32;

struct Triple {
    uint x, y, z;

    static METALD_INLINE Triple of(const uint (&values)[3])
    {
        return {values[0], values[1], values[2]};
    }

    METALD_INLINE uint volume() const
    {
        return x * y * z;
    }

    // The position of the `index`th point inside these extents, x first.
    template <class Index>
    METALD_INLINE Triple point(Index index) const
    {
        return {uint(index % x), uint(index / x % y), uint(index / x / y)};
    }
};

// The groups at the grid's far edges are really smaller.
METALD_INLINE Triple size_of_group(const LaunchGeometry &geometry, Triple group)
{
    auto along = [&](int axis, uint position) {
        uint left = geometry.threads[axis] - position * geometry.group_size[axis];
        return left < geometry.group_size[axis] ? left : geometry.group_size[axis];
    };
    return {along(0, group.x), along(1, group.y), along(2, group.z)};
}

struct Thread {
    const LaunchGeometry &geometry;
    Triple global;
    Triple group;
    Triple local;
    Triple size; // of its own group

    static METALD_INLINE Thread in_group(const LaunchGeometry &geometry, Triple group, Triple size,
                                         Triple local)
    {
        Triple full = Triple::of(geometry.group_size);
        Triple global = {group.x * full.x + local.x, group.y * full.y + local.y,
                         group.z * full.z + local.z};
        return {geometry, global, group, local, size};
    }

    METALD_INLINE Triple thread_position_in_grid() const
    {
        return global;
    }

    METALD_INLINE Triple threads_per_grid() const
    {
        return Triple::of(geometry.threads);
    }

    METALD_INLINE Triple grid_size() const
    {
        return threads_per_grid();
    }

    METALD_INLINE static Triple grid_origin()
    {
        return {};
    }

    METALD_INLINE Triple thread_position_in_threadgroup() const
    {
        return local;
    }

    METALD_INLINE Triple threadgroup_position_in_grid() const
    {
        return group;
    }

    METALD_INLINE Triple threadgroups_per_grid() const
    {
        return Triple::of(geometry.groups);
    }

    METALD_INLINE Triple threads_per_threadgroup() const
    {
        return size;
    }

    METALD_INLINE Triple dispatch_threads_per_threadgroup() const
    {
        return Triple::of(geometry.group_size);
    }

    METALD_INLINE uint thread_index_in_threadgroup() const
    {
        return (local.z * size.y + local.y) * size.x + local.x;
    }

    METALD_INLINE static uint threads_per_simdgroup()
    {
        return simd_width;
    }

    METALD_INLINE static uint thread_execution_width()
    {
        return simd_width;
    }

    METALD_INLINE uint thread_index_in_simdgroup() const
    {
        return thread_index_in_threadgroup() % simd_width;
    }

    METALD_INLINE uint simdgroup_index_in_threadgroup() const
    {
        return thread_index_in_threadgroup() / simd_width;
    }

    METALD_INLINE uint simdgroups_per_threadgroup() const
    {
        return (size.volume() + simd_width - 1) / simd_width;
    }

    METALD_INLINE uint dispatch_simdgroups_per_threadgroup() const
    {
        return (dispatch_threads_per_threadgroup().volume() + simd_width - 1) / simd_width;
    }

    METALD_INLINE uint thread_index_in_quadgroup() const
    {
        return thread_index_in_threadgroup() % 4;
    }

    METALD_INLINE uint quadgroup_index_in_threadgroup() const
    {
        return thread_index_in_threadgroup() / 4;
    }

    METALD_INLINE uint quadgroups_per_threadgroup() const
    {
        return (size.volume() + 3) / 4;
    }

    METALD_INLINE uint dispatch_quadgroups_per_threadgroup() const
    {
        return (dispatch_threads_per_threadgroup().volume() + 3) / 4;
    }
};

template <class T>
METALD_INLINE T attribute(Triple value)
{
    static_assert(is_one_of<ElementOf<T>, uint, ushort> && width_of<T> <= 3,
                  "this attribute needs uint, uint2, uint3, ushort, ushort2 or ushort3");
    if constexpr (AnyVector<T>) {
        return T::generate([&](int axis) {
            return axis == 0 ? value.x : axis == 1 ? value.y : value.z;
        });
    } else {
        return T(value.x);
    }
}

template <class T>
METALD_INLINE T attribute(uint value)
{
    static_assert(is_one_of<T, uint, ushort>, "this attribute needs uint or ushort");
    return T(value);
}

} // namespace metald
