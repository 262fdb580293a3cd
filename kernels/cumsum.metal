// Running totals along `length`. Where there are several runs, each starts from the running total
// of the runs before it, which earlier passes have left in `carries` as [outer, runs, inner]. Only
// cumsum_rows_in_one_pass does without those.
//
// The output may be the input: no thread reads an element that another one writes.
// Besides what the headers need, the planner defines:
//   IN_TYPE, OUT_TYPE   the element types
//   TOTAL_TYPE          the type in which to add
#include "tiles.h"

typedef IN_TYPE In;
typedef OUT_TYPE Out;
typedef TOTAL_TYPE Total;

// Among floats it is the negative zero that changes nothing.
#define NOTHING (-Total(0))

static Total carry_into(device const Total *carries, constant Pass &pass, Strip strip, uint column)
{
    return strip.run.offset == 0 ? NOTHING
                                 : carries[(strip.number - 1) * pass.inner + strip.column + column];
}

static void add_to_chunk(thread Share<Total> &share, uint turn, Total amount)
{
    for (uint index = 0; index < CHUNK_WIDTH; index++) {
        share.values[turn][index] += amount;
    }
}

// Makes running totals of the part of a tile that one SIMD group has, and returns the last.
static Total scan_part(thread Share<Total> &share, Team team)
{
    Total totals[CHUNK_COUNT];
    for (uint turn = 0; turn < CHUNK_COUNT; turn++) {
        for (uint index = 1; index < CHUNK_WIDTH; index++) {
            share.values[turn][index] += share.values[turn][index - 1];
        }
        totals[turn] = share.values[turn][CHUNK_WIDTH - 1];
    }
    for (uint distance = 1; distance < team.lanes; distance *= 2) {
        const bool reaches = team.lane >= distance;
        for (uint turn = 0; turn < CHUNK_COUNT; turn++) {
            const Total other = shuffle_words(totals[turn], team.simd_lane - reaches * distance);
            totals[turn] += reaches ? other : NOTHING;
        }
    }
    Total running = NOTHING;
    for (uint turn = 0; turn < CHUNK_COUNT; turn++) {
        const Total before = shuffle_words(totals[turn], team.simd_lane - (team.lane > 0));
        add_to_chunk(share, turn, running + (team.lane > 0 ? before : NOTHING));
        running += shuffle_words(totals[turn], team.simd_lane | (team.lanes - 1));
    }
    return running;
}

struct TileTotals {
    Total before_part;
    Total whole;
};

static TileTotals scan_tile(thread Share<Total> &share, Team team, threadgroup Total *scratch)
{
    // This also brings together the lanes that had a row's end to read.
    threadgroup_barrier(mem_flags::mem_threadgroup);
    const Total own = scan_part(share, team);
    if (team.parts <= 1) {
        return TileTotals{NOTHING, own};
    }
    if (team.lane == 0) {
        scratch[team.first_part + team.part] = own;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    TileTotals totals = {NOTHING, NOTHING};
    for (uint part = 0; part < team.parts; part++) {
        totals.before_part = part == team.part ? totals.whole : totals.before_part;
        totals.whole += scratch[team.first_part + part];
    }
    return totals;
}

static void store_with_carry(thread Share<Total> &share, device Out *output, Tile tile, Total carry)
{
    for (uint turn = 0; turn < CHUNK_COUNT; turn++) {
        add_to_chunk(share, turn, carry);
    }
    store_share(share, output, tile);
}

// For a GPU: a team for each run, which goes through it a tile at a time.
[[max_total_threads_per_threadgroup(GROUP_SIZE)]]
kernel void cumsum_rows_by_teams(device const In *input [[buffer(0)]],
                                 device Out *output [[buffer(1)]],
                                 device const Total *carries [[buffer(2)]],
                                 constant Pass &pass [[buffer(3)]],
                                 constant ulong &first [[buffer(4)]],
                                 uint position [[thread_position_in_grid]],
                                 uint simd_width [[threads_per_simdgroup]])
{
    threadgroup Total scratch[MOST_SIMD_GROUPS];
    const Team team = find_team(pass.team, first + position, simd_width);
    const Run run = find_run(pass, team.number);
    Total carry = run.offset > 0 && run.count > 0 ? carries[team.number - 1] : NOTHING;
    for (uint number = 0; number < pass.tiles; number++) {
        const Tile tile = find_tile(pass, team, run.start, run.count, number);
        Share<Total> share;
        load_share(share, input, tile, NOTHING);
        const TileTotals totals = scan_tile(share, team, scratch);
        store_with_carry(share, output, tile, carry + totals.before_part);
        carry += totals.whole;
    }
}

// How a group tells its total to others. Each word holds 31 bits of it, and one that says that they
// are there. So neither a fence nor an atomic of 64 bits is needed.
#define NOTICE_WORDS (sizeof(Total) / 4 + 1)

static void post_notice(device atomic_uint *notice, Total total)
{
    const Words<Total> copy = {total};
    uint low_bits = 0;
    for (uint index = 0; index + 1 < NOTICE_WORDS; index++) {
        atomic_store_explicit(notice + index, copy.words[index] | 1, memory_order_relaxed);
        low_bits |= (copy.words[index] & 1) << index;
    }
    atomic_store_explicit(notice + NOTICE_WORDS - 1, low_bits << 1 | 1, memory_order_relaxed);
}

static Total await_notice(device atomic_uint *notice)
{
    uint words[NOTICE_WORDS];
    for (uint is_there = 0; !is_there;) {
        is_there = 1;
        for (uint index = 0; index < NOTICE_WORDS; index++) {
            words[index] = atomic_load_explicit(notice + index, memory_order_relaxed);
            is_there &= words[index];
        }
    }
    Words<Total> copy = {NOTHING};
    for (uint index = 0; index + 1 < NOTICE_WORDS; index++) {
        copy.words[index] = (words[index] & ~1u) | (words[NOTICE_WORDS - 1] >> (index + 1) & 1);
    }
    return copy.value;
}

// Returns the total of a row's tiles before this one, which has the given `number` and `notice`.
// They are taken in windows of GROUP_SIZE. The last of a window posts the total of the row so far,
// and the others only their own. So what is added to what never depends on who was ready first.
static Total look_back(device atomic_uint *notice, ulong number, Total own, Team team,
                       threadgroup Total *scratch)
{
    const uint in_window = uint(number % GROUP_SIZE);
    const bool ends_window = in_window == GROUP_SIZE - 1;
    if (team.member == 0 && !ends_window) {
        post_notice(notice, own);
    }
    Total other = NOTHING;
    if (team.member <= in_window && team.member < number) {
        other = await_notice(notice - (team.member + 1) * NOTICE_WORDS);
    }
    const Total before = join_team<Adder>(team, other, scratch);
    if (team.member == 0 && ends_window) {
        post_notice(notice, before + own);
    }
    return before;
}

// The board holds the next ticket, and then a notice for each tile.
kernel void cumsum_clear_board(device uint *board [[buffer(0)]], constant Pass &pass [[buffer(1)]],
                               constant ulong &first [[buffer(2)]],
                               uint position [[thread_position_in_grid]])
{
    board[first + position] = 0;
}

// A group for each tile of each row, which waits for the totals of earlier tiles. Only for a device
// on which a group that has started keeps running; Apple's GPUs do not promise that. Tiles go by
// ticket and not by place in the grid, so a group waits only for ones that started before it.
// Allowing larger groups than it gets holds its registers down, so more groups run while some wait.
[[max_total_threads_per_threadgroup(4 * GROUP_SIZE)]]
kernel void cumsum_rows_in_one_pass(device const In *input [[buffer(0)]],
                                    device Out *output [[buffer(1)]],
                                    device atomic_uint *board [[buffer(2)]],
                                    constant Pass &pass [[buffer(3)]],
                                    constant ulong &first [[buffer(4)]],
                                    uint member [[thread_position_in_threadgroup]],
                                    uint simd_width [[threads_per_simdgroup]])
{
    threadgroup Total scratch[MOST_SIMD_GROUPS];
    threadgroup uint ticket;
    if (member == 0) {
        ticket = atomic_fetch_add_explicit(board, 1, memory_order_relaxed);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);

    const Team team = find_team(GROUP_SIZE, member, simd_width);
    const Division place = divide_index(ticket, pass.tiles);
    const Tile tile =
        find_tile(pass, team, place.quotient * pass.length, pass.length, place.remainder);
    Share<Total> share;
    load_share(share, input, tile, NOTHING);
    const TileTotals totals = scan_tile(share, team, scratch);
    const Total carry =
        look_back(board + 1 + ticket * NOTICE_WORDS, place.remainder, totals.whole, team, scratch);
    store_with_carry(share, output, tile, carry + totals.before_part);
}

// For a GPU: a thread for each run of a chunk of columns.
[[max_total_threads_per_threadgroup(GROUP_SIZE)]]
kernel void cumsum_columns_by_chunks(device const In *input [[buffer(0)]],
                                     device Out *output [[buffer(1)]],
                                     device const Total *carries [[buffer(2)]],
                                     constant Pass &pass [[buffer(3)]],
                                     constant ulong &first [[buffer(4)]],
                                     uint position [[thread_position_in_grid]])
{
    const Strip strip = find_strip(pass, first + position, CHUNK_WIDTH);
    Total totals[CHUNK_WIDTH];
    for (uint column = 0; column < CHUNK_WIDTH; column++) {
        totals[column] = carry_into(carries, pass, strip, column);
    }
    for (uint row = 0; row < strip.run.count; row += CHUNK_COUNT) {
        Chunk<In> chunks[CHUNK_COUNT];
        load_rows(chunks, input, pass, strip, row);
        for (uint turn = 0; turn < CHUNK_COUNT && row + turn < strip.run.count; turn++) {
            Chunk<Out> results;
            for (uint column = 0; column < CHUNK_WIDTH; column++) {
                totals[column] += Total(chunks[turn].elements[column]);
                results.elements[column] = Out(totals[column]);
            }
            store_chunk(output, start_of_row(pass, strip, row + turn), results);
        }
    }
}

// For a CPU: a thread for each run. Blocks that start from nothing round less than one long chain
// of additions does, and the processor can work on the next before it has finished one.
kernel void cumsum_rows(device const In *input [[buffer(0)]], device Out *output [[buffer(1)]],
                        device const Total *carries [[buffer(2)]],
                        constant Pass &pass [[buffer(3)]], constant ulong &first [[buffer(4)]],
                        uint position [[thread_position_in_grid]])
{
    const Run run = find_run(pass, first + position);
    const ulong end = run.start + run.count;
    Total carry = run.offset > 0 ? carries[first + position - 1] : NOTHING;
    for (ulong block = run.start; block < end; block += LANE_COUNT) {
        Total total = NOTHING;
        for (ulong place = block; place < min(block + LANE_COUNT, end); place++) {
            total += Total(input[place]);
            output[place] = Out(carry + total);
        }
        carry += total;
    }
}

// For a CPU: a thread for each strip.
kernel void cumsum_columns(device const In *input [[buffer(0)]], device Out *output [[buffer(1)]],
                           device const Total *carries [[buffer(2)]],
                           constant Pass &pass [[buffer(3)]], constant ulong &first [[buffer(4)]],
                           uint position [[thread_position_in_grid]])
{
    const Strip strip = find_strip(pass, first + position, STRIP_WIDTH);
    Total totals[STRIP_WIDTH];
    for (uint column = 0; column < strip.width; column++) {
        totals[column] = carry_into(carries, pass, strip, column);
    }
    for (uint row = 0; row < strip.run.count; row++) {
        const ulong start = start_of_row(pass, strip, row);
        for (uint column = 0; column < strip.width; column++) {
            totals[column] += Total(input[start + column]);
            output[start + column] = Out(totals[column]);
        }
    }
}
