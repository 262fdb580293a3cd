// Keeps what a condition picks along the middle axis of [outer, length, inner]. Each tile of the
// condition counts its true elements, the counts are added up, and each tile then writes what it
// picks. Besides what the header needs, the planner defines:
//   FLAG_TYPE   the condition's
//   UNIT_TYPE   in which `inner` is counted
//   IS_FLAT     whether elements are moved at once. Otherwise their indices are listed first
//   HAS_WORDS   whether the condition is bytes that can be read sixteen at a time
//   TILE
#include "pieces.h"

typedef FLAG_TYPE Flag;
typedef UNIT_TYPE Unit;
typedef conditional_t<IS_FLAT, Unit, ulong> Picked;

struct Compression {
    ulong outer;
    ulong length;
    ulong inner;
    ulong flags; // the condition's length
    ulong tiles;
    ulong room;     // along the output's axis
    ulong is_fixed; // so that is the axis's length. Otherwise the count is
    ulong is_exact; // so the count must be that too
};

static bool is_picked(device const Flag *condition, ulong index)
{
    return condition[index] != Flag(0);
}

static Picked pick(device const Unit *input, ulong index)
{
#if IS_FLAT
    return input[index];
#else
    return index;
#endif
}

static bool fits(constant Compression &compression, ulong count)
{
    return compression.is_exact ? count == compression.room : count <= compression.room;
}

#if !IS_GPU

// A thread for each tile.
kernel void count_picked(device const Flag *condition [[buffer(0)]],
                         device ulong *counts [[buffer(1)]],
                         constant Compression &compression [[buffer(2)]],
                         constant ulong &first [[buffer(3)]],
                         uint position [[thread_position_in_grid]])
{
    const ulong tile = first + position;
    const ulong end = min((tile + 1) * TILE, compression.flags);
    uint count = 0;
    for (ulong index = tile * TILE; index < end; index++) {
        count += is_picked(condition, index);
    }
    counts[tile] = count;
}

// Each element is written, and the next replaces it unless it was picked. That needs no branch.
kernel void write_picked(device const Flag *condition [[buffer(0)]],
                         device const Unit *input [[buffer(1)]],
                         device Picked *output [[buffer(2)]],
                         device const ulong *totals [[buffer(3)]],
                         constant Compression &compression [[buffer(4)]],
                         constant ulong &first [[buffer(5)]],
                         uint position [[thread_position_in_grid]])
{
    const ulong tile = first + position;
    const ulong end = fits(compression, totals[compression.tiles - 1]) ? totals[tile] : 0;
    for (ulong index = tile * TILE, place = tile > 0 ? totals[tile - 1] : 0; place < end; index++) {
        output[place] = pick(input, index);
        place += is_picked(condition, index);
    }
}

#else

// A group for each tile. Each SIMD group has one part of it, and takes a row of lanes at a time.
#define GROUP_SIZE 256
#define SHARE (TILE / GROUP_SIZE)
#define MOST_PARTS (GROUP_SIZE / 4)

struct Share {
    ulong start;
    uint flags;  // a bit for each turn
    uint before; // those that earlier parts pick
    uint total;
};

// The sums over the earlier parts, and over the whole group.
static uint2 add_up_parts(uint own, uint member, uint width, threadgroup uint *part_totals)
{
    const uint of_part = simd_sum(own);
    if (member % width == 0) {
        part_totals[member / width] = of_part;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    uint2 sums = 0;
    for (uint each = 0; each < GROUP_SIZE / width; each++) {
        sums.x = each == member / width ? sums.y : sums.x;
        sums.y += part_totals[each];
    }
    return sums;
}

static Share read_share(device const Flag *condition, ulong count, ulong number, uint width,
                        threadgroup uint *part_totals)
{
    const uint member = uint(number % GROUP_SIZE);
    const uint part = member / width;
    Share share = {number / GROUP_SIZE * TILE + part * width * SHARE + member % width, 0, 0, 0};
    for (uint turn = 0; turn < SHARE; turn++) {
        const ulong index = share.start + turn * width;
        share.flags |= uint(is_picked(condition, min(index, count - 1)) & (index < count)) << turn;
    }
    const uint2 sums = add_up_parts(popcount(share.flags), member, width, part_totals);
    share.before = sums.x;
    share.total = sums.y;
    return share;
}

// Any byte that is not zero is true.
static uint count_true_bytes(uint4 words)
{
    static_assert(SHARE == sizeof(uint4), "a thread counts one vector");
    const uint4 counts = popcount((words | ((words & 0x7F7F7F7Fu) + 0x7F7F7F7Fu)) & 0x80808080u);
    return counts.x + counts.y + counts.z + counts.w;
}

[[max_total_threads_per_threadgroup(GROUP_SIZE)]]
kernel void count_picked(device const Flag *condition [[buffer(0)]],
                         device ulong *counts [[buffer(1)]],
                         constant Compression &compression [[buffer(2)]],
                         constant ulong &first [[buffer(3)]],
                         uint position [[thread_position_in_grid]],
                         uint width [[threads_per_simdgroup]])
{
    threadgroup uint part_totals[MOST_PARTS];
    const ulong number = first + position;
    const ulong tile = number / GROUP_SIZE;
    uint own = 0;
    if (HAS_WORDS && (tile + 1) * TILE <= compression.flags) {
        own = count_true_bytes(((device const uint4 *)condition)[number]);
    } else {
        for (ulong index = tile * TILE + position % GROUP_SIZE;
             index < min((tile + 1) * TILE, compression.flags); index += GROUP_SIZE) {
            own += is_picked(condition, index);
        }
    }
    const uint total = add_up_parts(own, uint(number % GROUP_SIZE), width, part_totals).y;
    if (position % GROUP_SIZE == 0) {
        counts[tile] = total;
    }
}

[[max_total_threads_per_threadgroup(GROUP_SIZE)]]
kernel void write_picked(device const Flag *condition [[buffer(0)]],
                         device const Unit *input [[buffer(1)]],
                         device Picked *output [[buffer(2)]],
                         device const ulong *totals [[buffer(3)]],
                         constant Compression &compression [[buffer(4)]],
                         constant ulong &first [[buffer(5)]],
                         uint position [[thread_position_in_grid]],
                         uint width [[threads_per_simdgroup]])
{
    threadgroup uint part_totals[MOST_PARTS];
    const Share share =
        read_share(condition, compression.flags, first + position, width, part_totals);
    const uint flags = fits(compression, totals[compression.tiles - 1]) ? share.flags : 0;
    Picked picked[SHARE];
    for (uint turn = 0; turn < SHARE; turn++) {
        picked[turn] = flags >> turn & 1 ? pick(input, share.start + turn * width) : Picked(0);
    }
    const ulong earlier_lanes = (ulong(1) << position % width) - 1;
    ulong place = totals[(first + position) / GROUP_SIZE] - share.total + share.before;
    for (uint turn = 0; turn < SHARE; turn++) {
        const bool is_own = flags >> turn & 1;
        const ulong votes = ulong(simd_vote::vote_t(simd_ballot(is_own))) & ~ulong(0) >> (64 - width);
        if (is_own) {
            output[place + popcount(votes & earlier_lanes)] = picked[turn];
        }
        place += popcount(votes);
    }
}

#endif

// One thread. `report` is the count, or else the alarm.
kernel void report_count(device const ulong *totals [[buffer(0)]], device uint *report [[buffer(1)]],
                         constant Compression &compression [[buffer(2)]],
                         constant ulong &first [[buffer(3)]])
{
    const ulong count = totals[compression.tiles - 1];
    if (compression.is_fixed) {
        report[0] |= !fits(compression, count);
    } else {
        report[0] = uint(count);
        report[1] = uint(count >> 32);
    }
}

// Through all the room that the output has. In a flat one it only adds the zeros.
kernel void fill_output(device const Unit *input [[buffer(0)]],
                        device const ulong *indices [[buffer(1)]], device Unit *output [[buffer(2)]],
                        device const ulong *totals [[buffer(3)]],
                        constant Compression &compression [[buffer(4)]],
                        constant ulong &first [[buffer(5)]],
                        uint position [[thread_position_in_grid]])
{
    const ulong count = totals[compression.tiles - 1];
    const ulong kept = compression.is_fixed ? compression.room : count;
    const ulong total = compression.outer * kept * compression.inner;
    const Span span = find_span(first + position, total);
    if (span.begin >= total || !fits(compression, count)) {
        return;
    }
#if IS_FLAT
    for (ulong place = max(span.begin, count); place < span.end; place++) {
        output[place] = Unit(0);
    }
#else
    FOR_EACH_PIECE(piece, span, compression.inner)
    {
        const Cell cell = find_cell(piece.row, kept);
        const ulong row = cell.row * compression.length + indices[min(cell.column, compression.flags - 1)];
        for (ulong index = 0; index < piece.count; index++) {
            output[piece.place + index] =
                cell.column < count ? input[row * compression.inner + piece.column + index] : Unit(0);
        }
    }
#endif
}
