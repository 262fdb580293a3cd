// Moves elements to other places, tile by tile. A tile has TILE_COLUMNS elements along axis 0, in
// which the output's are neighbours, and TILE_ROWS along axis 1. The planner defines those, and:
//   ELEMENT_TYPE   any type of the right size
//   AXIS_COUNT     at least 2
//   GROUP_SIZE     for transpose_by_groups, whose tiles have powers of two as sides; else 0
#include <metal_stdlib>
using namespace metal;

typedef ELEMENT_TYPE Element;

struct Axis {
    ulong extent;
    ulong input_stride;
    ulong output_stride;
};

struct Axes {
    Axis items[AXIS_COUNT];
};

struct Tile {
    ulong input_offset;
    ulong output_offset;
    uint columns; // fewer at the edges
    uint rows;
};

static Tile find_tile(constant Axes &axes, ulong number)
{
    Tile tile = {0, 0, TILE_COLUMNS, TILE_ROWS};
#pragma unroll
    for (int index = 0; index < AXIS_COUNT; index++) {
        const Axis axis = axes.items[index];
        const ulong side = index == 0 ? TILE_COLUMNS : index == 1 ? TILE_ROWS : 1;
        const ulong tiles = (axis.extent + side - 1) / side;
        const ulong rest = index + 1 < AXIS_COUNT ? number / tiles : 0;
        const ulong start = (number - rest * tiles) * side;
        number = rest;
        tile.input_offset += start * axis.input_stride;
        tile.output_offset += start * axis.output_stride;
        if (index == 0 && side > 1) {
            tile.columns = uint(min(side, axis.extent - start));
        } else if (index == 1 && side > 1) {
            tile.rows = uint(min(side, axis.extent - start));
        }
    }
    return tile;
}

// A thread for each tile: one that fits a CPU's cache, or on a GPU a single element.
kernel void transpose_by_threads(device const Element *input [[buffer(0)]],
                                 device Element *output [[buffer(1)]],
                                 constant Axes &axes [[buffer(2)]],
                                 constant ulong &first [[buffer(3)]],
                                 uint position [[thread_position_in_grid]])
{
    const Tile tile = find_tile(axes, first + position);
    for (uint row = 0; row < tile.rows; row++) {
        device const Element *source = input + tile.input_offset + row * axes.items[1].input_stride;
        device Element *target = output + tile.output_offset + row * axes.items[1].output_stride;
        for (ulong column = 0; column < tile.columns; column++) {
            target[column] = source[column * axes.items[0].input_stride];
        }
    }
}

#if GROUP_SIZE > 0

#define TURNS (TILE_COLUMNS * TILE_ROWS / GROUP_SIZE)

// From one column of a tile to the next. The padding spreads a row over the memory's banks.
#define PITCH (TILE_ROWS + (sizeof(Element) < 4 && TILE_ROWS > 4 ? 4 / sizeof(Element) : 1))

// In both of these, a thread's place is its first one plus a constant for each turn, so that little
// arithmetic is left. Only a tile at an edge has places to leave out.
template <bool is_whole>
static void read_tile(threadgroup Element *stage, device const Element *input, ulong stride,
                      Tile tile, uint member)
{
    const uint first_row = member % TILE_ROWS;
    const uint first_column = member / TILE_ROWS;
    device const Element *source = input + tile.input_offset + first_column * stride + first_row;
    threadgroup Element *target = stage + first_column * PITCH + first_row;
#pragma unroll
    for (uint turn = 0; turn < TURNS; turn++) {
        const uint row = turn * GROUP_SIZE % TILE_ROWS;
        const uint column = turn * GROUP_SIZE / TILE_ROWS;
        if (is_whole || (first_row + row < tile.rows && first_column + column < tile.columns)) {
            target[column * PITCH + row] = source[column * stride + row];
        }
    }
}

template <bool is_whole>
static void write_tile(threadgroup const Element *stage, device Element *output, ulong stride,
                       Tile tile, uint member)
{
    const uint first_row = member / TILE_COLUMNS;
    const uint first_column = member % TILE_COLUMNS;
    threadgroup const Element *source = stage + first_column * PITCH + first_row;
    device Element *target = output + tile.output_offset + first_row * stride + first_column;
#pragma unroll
    for (uint turn = 0; turn < TURNS; turn++) {
        const uint row = turn * GROUP_SIZE / TILE_COLUMNS;
        const uint column = turn * GROUP_SIZE % TILE_COLUMNS;
        if (is_whole || (first_row + row < tile.rows && first_column + column < tile.columns)) {
            target[row * stride + column] = source[column * PITCH + row];
        }
    }
}

// A group for each tile, where the input's elements are neighbours along axis 1. It is turned in
// threadgroup memory, so that neighbouring threads both read and write neighbouring elements.
kernel void transpose_by_groups(device const Element *input [[buffer(0)]],
                                device Element *output [[buffer(1)]],
                                constant Axes &axes [[buffer(2)]],
                                constant ulong &first [[buffer(3)]],
                                uint group [[threadgroup_position_in_grid]],
                                uint member [[thread_position_in_threadgroup]])
{
    threadgroup Element stage[TILE_COLUMNS * PITCH];
    const Tile tile = find_tile(axes, first / GROUP_SIZE + group);
    const bool is_whole = tile.rows == TILE_ROWS && tile.columns == TILE_COLUMNS;
    if (is_whole) {
        read_tile<true>(stage, input, axes.items[0].input_stride, tile, member);
    } else {
        read_tile<false>(stage, input, axes.items[0].input_stride, tile, member);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (is_whole) {
        write_tile<true>(stage, output, axes.items[1].output_stride, tile, member);
    } else {
        write_tile<false>(stage, output, axes.items[1].output_stride, tile, member);
    }
}

#endif
