// The neighbouring threads of a GPU's group that share a run in a row. Every thread of the group
// must make each of these calls.
#pragma once

#include "passes.h"

// For SIMD groups of as few as four lanes.
#define MOST_SIMD_GROUPS (GROUP_SIZE / 4)

struct Team {
    ulong number;
    uint size;
    uint member;
    uint lanes;      // the members that one SIMD group has
    uint lane;       // this one's place among those
    uint part;       // which of the team's SIMD groups it is in
    uint parts;      // how many of them there are
    uint first_part; // the place of the first among the whole group's
    uint simd_lane;
};

static Team find_team(uint size, ulong index, uint simd_width)
{
    const uint member = uint(index) & (size - 1);
    const uint lanes = min(size, simd_width);
    const uint first_member = uint(index) % GROUP_SIZE - member;
    return Team{index >> ctz(size),
                size,
                member,
                lanes,
                member & (lanes - 1),
                member / simd_width,
                size / simd_width,
                first_member / simd_width,
                uint(index) % simd_width};
}

// Metal's SIMD functions take neither structs nor 64-bit integers.
template <typename T>
union Words {
    T value;
    uint words[(sizeof(T) + 3) / 4];
};

template <typename T>
static T shuffle_words(T value, uint source)
{
    Words<T> copy = {value};
    for (uint index = 0; index < sizeof(copy) / 4; index++) {
        copy.words[index] = simd_shuffle(copy.words[index], ushort(source));
    }
    return copy.value;
}

// Gives each member the whole team's values, joined in an order that never changes. `scratch` has
// MOST_SIMD_GROUPS elements.
template <typename Joiner, typename T>
static T join_team(Team team, T value, threadgroup T *scratch)
{
    // This also brings together the lanes whose loops had different lengths.
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint distance = 1; distance < team.lanes; distance *= 2) {
        value = Joiner::join(value, shuffle_words(value, team.simd_lane ^ distance));
    }
    if (team.parts <= 1) {
        return value;
    }
    if (team.lane == 0) {
        scratch[team.first_part + team.part] = value;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    value = scratch[team.first_part];
    for (uint part = 1; part < team.parts; part++) {
        value = Joiner::join(value, scratch[team.first_part + part]);
    }
    return value;
}

struct Adder {
    template <typename T>
    static T join(T left, T right)
    {
        return left + right;
    }
};
