// Stable sorts of the rows of [rows, length], in rising order. Longer rows take a pass for each byte
// of their keys, from the lowest: each tile counts its digits, the counts are added up, and each
// tile moves its elements to their places. The planner defines:
//   BITS_TYPE       unsigned, and as large as an element
//   IS_SIGNED
//   INFINITY_BITS   of a float; 0 for an integer
//   HAS_POSITIONS   whether each element takes along where it came from
//   TILE            the elements in one
#include "pieces.h"

typedef BITS_TYPE Bits;

#define DIGITS 256

// Keys are in the order of their elements. Both zeros have one key, and every NaN has the last.
static Bits key_of(Bits bits)
{
    constexpr Bits sign = Bits(1) << (8 * sizeof(Bits) - 1);
    if (INFINITY_BITS == 0) {
        return IS_SIGNED ? Bits(bits ^ sign) : bits;
    }
    const Bits size = bits & Bits(~sign);
    const Bits ordered = bits != size ? Bits(sign - size) : Bits(sign + size);
    return size > Bits(INFINITY_BITS) ? Bits(~Bits(0)) : ordered;
}

struct Sorting {
    ulong rows;
    ulong length; // under 2^32
    ulong tiles;  // in a row
    uint shift;
    uchar is_first; // so an element's position is its place
    uchar writes_elements;
    uchar writes_indices; // as long, in place of positions
};

static uint digit_of(Bits bits, uint shift)
{
    return uint(key_of(bits) >> shift) % DIGITS;
}

static void write_position(device uint *positions, ulong place, uint position, bool is_index)
{
    if (is_index) {
        ((device ulong *)positions)[place] = position;
    } else {
        positions[place] = position;
    }
}

// For short rows: an element's place is the count of those that go before it.
kernel void sort_by_counting(device const Bits *input [[buffer(0)]],
                             device Bits *output [[buffer(1)]],
                             device uint *positions [[buffer(2)]],
                             constant Sorting &sorting [[buffer(3)]],
                             constant ulong &first [[buffer(4)]],
                             uint position [[thread_position_in_grid]])
{
    const uint length = uint(sorting.length);
    const Span span = find_span(first + position, sorting.rows * length);
    FOR_EACH_PIECE(piece, span, length)
    {
        device const Bits *row = input + piece.row * length;
        for (uint own = uint(piece.column); own < uint(piece.column + piece.count); own++) {
            const Bits key = key_of(row[own]);
            uint place = 0;
            for (uint other = 0; other < length; other++) {
                const Bits rival = key_of(row[other]);
                place += (rival < key) | ((rival == key) & (other < own));
            }
            if (sorting.writes_elements) {
                output[piece.row * length + place] = row[own];
            }
            if (HAS_POSITIONS) {
                write_position(positions, piece.row * length + place, own, sorting.writes_indices);
            }
        }
    }
}

// The counts are [rows, DIGITS, tiles], so that their running totals along a row are places in it.
struct Tile {
    ulong row_start;
    uint start; // in its row
    uint count;
    ulong row_counts;
    ulong number; // in its row
};

static Tile find_tile(constant Sorting &sorting, ulong number)
{
    const Cell cell = find_cell(number, sorting.tiles);
    return Tile{cell.row * sorting.length, uint(cell.column * TILE),
                uint(min(sorting.length - cell.column * TILE, ulong(TILE))),
                cell.row * DIGITS * sorting.tiles, cell.column};
}

static ulong place_of_count(Tile tile, constant Sorting &sorting, uint digit)
{
    return tile.row_counts + digit * sorting.tiles + tile.number;
}

static uint first_place(device const uint *totals, Tile tile, constant Sorting &sorting, uint digit)
{
    return digit == 0 && tile.number == 0 ? 0 : totals[place_of_count(tile, sorting, digit) - 1];
}

#if !IS_GPU

// A thread for each tile.
kernel void count_digits(device const Bits *input [[buffer(0)]], device uint *counts [[buffer(1)]],
                         constant Sorting &sorting [[buffer(2)]],
                         constant ulong &first [[buffer(3)]],
                         uint position [[thread_position_in_grid]])
{
    const Tile tile = find_tile(sorting, first + position);
    device const Bits *elements = input + tile.row_start + tile.start;
    const uint shift = sorting.shift;
    // Two sets, so that neighbours with one digit do not wait for each other.
    uint own[2][DIGITS] = {};
    for (uint index = 0; index < tile.count; index++) {
        own[index % 2][digit_of(elements[index], shift)]++;
    }
    for (uint digit = 0; digit < DIGITS; digit++) {
        counts[place_of_count(tile, sorting, digit)] = own[0][digit] + own[1][digit];
    }
}

kernel void move_by_digits(device const Bits *input [[buffer(0)]],
                           device Bits *output [[buffer(1)]],
                           device const uint *positions [[buffer(2)]],
                           device uint *moved_positions [[buffer(3)]],
                           device const uint *totals [[buffer(4)]],
                           constant Sorting &sorting [[buffer(5)]],
                           constant ulong &first [[buffer(6)]],
                           uint position [[thread_position_in_grid]])
{
    const Tile tile = find_tile(sorting, first + position);
    const Sorting own = sorting;
    uint places[DIGITS];
    for (uint digit = 0; digit < DIGITS; digit++) {
        places[digit] = first_place(totals, tile, sorting, digit);
    }
    for (uint index = tile.start; index - tile.start < tile.count; index++) {
        const Bits bits = input[tile.row_start + index];
        const ulong place = tile.row_start + places[digit_of(bits, own.shift)]++;
        if (!HAS_POSITIONS || own.writes_elements) {
            output[place] = bits;
        }
        if (HAS_POSITIONS) {
            write_position(moved_positions, place,
                           own.is_first ? index : positions[tile.row_start + index],
                           own.writes_indices);
        }
    }
}

#else

// A group for each tile, which has a thread for each digit.
#define GROUP_SIZE DIGITS
#define SHARE (TILE / GROUP_SIZE)

// An element that has the last key. Of a float it is a NaN.
#define GREATEST Bits(Bits(~Bits(0)) >> IS_SIGNED)

// Places past the tile's end get the last key, and so stay at the end.
static void read_share(device const Bits *tile, uint start, uint stride, uint count,
                       thread Bits *elements)
{
    device const Bits *own = tile + start;
    if (count == TILE) {
        for (uint turn = 0; turn < SHARE; turn++) {
            elements[turn] = own[turn * stride];
        }
        return;
    }
    for (uint turn = 0; turn < SHARE; turn++) {
        elements[turn] = start + turn * stride < count ? own[turn * stride] : GREATEST;
    }
}

[[max_total_threads_per_threadgroup(GROUP_SIZE)]]
kernel void count_digits(device const Bits *input [[buffer(0)]], device uint *counts [[buffer(1)]],
                         constant Sorting &sorting [[buffer(2)]],
                         constant ulong &first [[buffer(3)]],
                         uint position [[thread_position_in_grid]])
{
    threadgroup atomic_uint own[DIGITS];
    const uint member = position % GROUP_SIZE;
    const Tile tile = find_tile(sorting, (first + position) / GROUP_SIZE);
    const uint shift = sorting.shift;
    Bits elements[SHARE];
    read_share(input + tile.row_start + tile.start, member, GROUP_SIZE, tile.count, elements);
    atomic_store_explicit(&own[member], 0, memory_order_relaxed);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint turn = 0; turn < SHARE; turn++) {
        atomic_fetch_add_explicit(&own[digit_of(elements[turn], shift)], 1, memory_order_relaxed);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    counts[place_of_count(tile, sorting, member)] =
        atomic_load_explicit(&own[member], memory_order_relaxed) -
        (member == DIGITS - 1 ? TILE - tile.count : 0);
}

// Neighbouring threads, in teams of TEAM_SIZE, each rank one part of the tile, a row at a time. A
// team has a word for each digit. Its upper half counts the digit so far, and its lower half has a bit
// for each member that has the digit in this row.
#define TEAM_SIZE 16
#define TEAMS (GROUP_SIZE / TEAM_SIZE)
#define ONE_MORE (1u << TEAM_SIZE)

// So that two teams' words for one digit are in different banks.
#define TEAM_STRIDE (DIGITS + TEAM_SIZE)

static void wait_for_team(uint width)
{
    if (width >= TEAM_SIZE) {
        simdgroup_barrier(mem_flags::mem_threadgroup);
    } else {
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }
}

// How many elements of this digit the team has had before this one.
static uint rank_in_team(threadgroup uint *word, uint lane, uint width)
{
    threadgroup atomic_uint *shared = (threadgroup atomic_uint *)word;
    atomic_fetch_add_explicit(shared, ONE_MORE | 1u << lane, memory_order_relaxed);
    wait_for_team(width);
    const uint seen = *word;
    const uint from_here = popcount(seen % ONE_MORE >> lane);
    wait_for_team(width);
    if (from_here == 1) {
        *word = seen & ~(ONE_MORE - 1);
    }
    wait_for_team(width);
    return seen / ONE_MORE - from_here;
}

// The tile is first sorted in threadgroup memory, so that neighbouring threads write neighbouring
// places.
[[max_total_threads_per_threadgroup(GROUP_SIZE)]]
kernel void move_by_digits(device const Bits *input [[buffer(0)]],
                           device Bits *output [[buffer(1)]],
                           device const uint *positions [[buffer(2)]],
                           device uint *moved_positions [[buffer(3)]],
                           device const uint *totals [[buffer(4)]],
                           constant Sorting &sorting [[buffer(5)]],
                           constant ulong &first [[buffer(6)]],
                           uint position [[thread_position_in_grid]],
                           uint width [[threads_per_simdgroup]])
{
    typedef conditional_t<sizeof(Bits) == 8, ulong, uint> Slot;
    constexpr uint slots_for_words = TEAMS * TEAM_STRIDE * sizeof(uint) / sizeof(Slot);
    threadgroup Slot sorted[TILE > slots_for_words ? TILE : slots_for_words];
    threadgroup uint *words = (threadgroup uint *)sorted; // until the ranks are known
    threadgroup uint simd_totals[GROUP_SIZE / 4];
    threadgroup uint offsets[DIGITS]; // from a place in the sorted tile to that in the row

    const Sorting own = sorting;
    const uint member = position % GROUP_SIZE;
    const uint lane = member % TEAM_SIZE;
    const uint team = member / TEAM_SIZE;
    const Tile tile = find_tile(sorting, (first + position) / GROUP_SIZE);
    const uint own_start = team * TEAM_SIZE * SHARE + lane;
    const ulong own_place = tile.row_start + tile.start + own_start;

    Bits elements[SHARE];
    read_share(input + tile.row_start + tile.start, own_start, TEAM_SIZE, tile.count, elements);
    const uint place_in_row = first_place(totals, tile, sorting, member);
    for (uint each = 0; each < TEAMS; each++) {
        words[each * TEAM_STRIDE + member] = 0;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);

    // Each has its word's index in the upper half, to save registers.
    uint ranks[SHARE];
    for (uint turn = 0; turn < SHARE; turn++) {
        const uint word = team * TEAM_STRIDE + digit_of(elements[turn], own.shift);
        ranks[turn] = word << 16 | rank_in_team(&words[word], lane, width);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);

    uint counts[TEAMS];
    uint total = 0;
    for (uint each = 0; each < TEAMS; each++) {
        counts[each] = total;
        total += words[each * TEAM_STRIDE + member] / ONE_MORE;
    }
    uint start = simd_prefix_exclusive_sum(total);
    if (member % width == width - 1) {
        simd_totals[member / width] = start + total;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint each = 0; each < GROUP_SIZE / width; each++) {
        start += each < member / width ? simd_totals[each] : 0;
    }
    offsets[member] = place_in_row - start;
    for (uint each = 0; each < TEAMS; each++) {
        words[each * TEAM_STRIDE + member] = start + counts[each];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);

    for (uint turn = 0; turn < SHARE; turn++) {
        ranks[turn] = words[ranks[turn] >> 16] + (ranks[turn] & 0xFFFF);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint turn = 0; turn < SHARE; turn++) {
        sorted[ranks[turn]] = elements[turn];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    uint places[SHARE];
    const uint written = own.writes_elements ? tile.count : 0;
    for (uint turn = 0; turn < SHARE; turn++) {
        const uint index = turn * GROUP_SIZE + member;
        const Bits bits = Bits(sorted[index]);
        places[turn] = offsets[digit_of(bits, own.shift)] + index;
        if (index < written) {
            (output + tile.row_start)[places[turn]] = bits;
        }
    }
#if HAS_POSITIONS
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint turn = 0; turn < SHARE; turn++) {
        const uint index = own_start + turn * TEAM_SIZE;
        sorted[ranks[turn]] = own.is_first || index >= tile.count ? tile.start + index
                                                            : positions[own_place + turn * TEAM_SIZE];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint turn = 0; turn < SHARE; turn++) {
        const uint index = turn * GROUP_SIZE + member;
        if (index < tile.count) {
            write_position(moved_positions, tile.row_start + places[turn], uint(sorted[index]),
                           own.writes_indices);
        }
    }
#endif
}

#endif
