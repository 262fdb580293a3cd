#include "daemon/builtins/sorter.h"

#include "daemon/builtins/cumsum.h"
#include "daemon/builtins/pieces.h"

#include <inttypes.h>
#include <stdio.h>

#define DIGITS 256
#define CPU_TILE 65536

/* A tile fits the 32 KiB that a group has on Apple's GPUs. Positions take registers, which leaves
 * room for less than half of that. */
#define GPU_TILE_BYTES (28 * KIB)
#define GPU_TILE_BYTES_WITH_POSITIONS (12 * KIB)

/* Counting takes time by the square of a row's length, and passes take a count for each digit. */
#define LONGEST_COUNTED_ON_GPU 256
#define LONGEST_COUNTED_ON_CPU 96

/* The Sorting of kernels/sort.metal. */
typedef struct Sorting {
    uint64_t rows;
    uint64_t length;
    uint64_t tiles;
    uint32_t shift;
    bool is_first;
    bool writes_elements;
    bool writes_indices;
    bool unused;
} Sorting;

/* Where a pass reads or writes. */
typedef struct Side {
    Binding elements;
    Binding positions;
} Side;

/* A GPU works through a whole tile however short the row is. Each size is a kernel to compile, so
 * the smaller ones are powers of two. */
static uint64_t tile_of(const Planner *planner, const Sort *sort)
{
    if (!planner->device->is_gpu) {
        return CPU_TILE;
    }
    uint64_t bytes = sort->positions.kind ? GPU_TILE_BYTES_WITH_POSITIONS : GPU_TILE_BYTES;
    uint64_t tile = 2 * DIGITS;
    while (tile < sort->length) {
        tile *= 2;
    }
    return smaller(tile, bytes / larger(dtype_size(sort->dtype), sizeof(uint32_t)));
}

static void write_defines(const Planner *planner, const Sort *sort, char *text, size_t size)
{
    static const uint32_t infinities[DTYPE_COUNT] = {
        [DTYPE_FLOAT16] = 0x7C00, [DTYPE_BFLOAT16] = 0x7F80, [DTYPE_FLOAT32] = 0x7F800000};
    size_t element_size = dtype_size(sort->dtype);
    snprintf(text, size,
             "#define BITS_TYPE %s\n#define IS_SIGNED %d\n#define INFINITY_BITS %" PRIu32 "\n"
             "#define HAS_POSITIONS %d\n#define TILE %" PRIu64 "\n",
             element_size == sizeof(uint64_t) ? "ulong" : unit_type(element_size),
             dtype_class(sort->dtype) == CLASS_SIGNED, infinities[sort->dtype],
             sort->positions.kind != BINDING_NONE, tile_of(planner, sort));
}

/* A parameter that is not used still needs some array. */
static Side results_of(const Sort *sort)
{
    return (Side){sort->elements.kind ? sort->elements : sort->positions,
                  sort->positions.kind ? sort->positions : sort->elements};
}

static Sorting last_pass(const Planner *planner, const Sort *sort)
{
    return (Sorting){sort->rows, sort->length, divide_up(sort->length, tile_of(planner, sort)),
                     .writes_elements = sort->elements.kind != BINDING_NONE,
                     .writes_indices = sort->position_dtype == DTYPE_INT64};
}

static bool add_pass(Planner *planner, const char *defines, const Sorting *sorting, Side from,
                     Side to, Binding counts, Error *error)
{
    uint64_t threads = sorting->rows * sorting->tiles * (planner->device->is_gpu ? DIGITS : 1);
    Binding value = planner_value(planner, sorting, sizeof *sorting);
    pieces_dispatch_threads(planner, (Dispatch){"count_digits", defines, threads,
                                                .bindings = {from.elements, counts, value}, 3});
    Pass along = pass_along(&(Shape){2, {sorting->rows, DIGITS * sorting->tiles}}, 1);
    if (!scan_add(planner, (Scan){{DTYPE_UINT32, DTYPE_UINT32, counts, counts}, along}, error)) {
        return false;
    }
    pieces_dispatch_threads(planner,
                            (Dispatch){"move_by_digits", defines, threads,
                                       .bindings = {from.elements, to.elements, from.positions,
                                                    to.positions, counts, value},
                                       6});
    return true;
}

/* Passes go to and fro between two sides. The results' own memory serves as one where it can. */
static bool find_sides(Planner *planner, const Sort *sort, Side sides[2], Error *error)
{
    uint64_t count = sort->rows * sort->length;
    sides[0] = sides[1] = results_of(sort);
    if (sort->key_size > 2 && !sort->elements.kind) {
        planner_temporary(planner, sort->input.size, &sides[0].elements, error);
    }
    if (sort->key_size > 1 && !error->code) {
        planner_temporary(planner, sort->input.size, &sides[1].elements, error);
    }
    if (sort->key_size > 1 && !error->code && sort->positions.kind) {
        planner_temporary(planner, count * sizeof(uint32_t), &sides[1].positions, error);
    }
    return !error->code;
}

static bool add_passes(Planner *planner, const Sort *sort, const char *defines, Error *error)
{
    Sorting last = last_pass(planner, sort);
    Side sides[2];
    Binding counts;
    if (!find_sides(planner, sort, sides, error) ||
        !planner_temporary(planner, sort->rows * DIGITS * last.tiles * sizeof(uint32_t), &counts,
                           error)) {
        return false;
    }
    Side from = {sort->input, counts};
    for (size_t byte = 0; byte < sort->key_size; byte++) {
        size_t left = sort->key_size - 1 - byte;
        Sorting sorting = last;
        sorting.shift = (uint32_t)(8 * byte);
        sorting.is_first = byte == 0;
        sorting.writes_elements |= left > 0;
        sorting.writes_indices &= left == 0;
        if (!add_pass(planner, defines, &sorting, from, sides[left % 2], counts, error)) {
            return false;
        }
        from = sides[left % 2];
    }
    return true;
}

bool sort_add(Planner *planner, const Sort *sort, Error *error)
{
    Planner sorter = planner_of(planner, &builtin_sort);
    char defines[192];
    write_defines(planner, sort, defines, sizeof defines);
    if (sort->length >
        (planner->device->is_gpu ? LONGEST_COUNTED_ON_GPU : LONGEST_COUNTED_ON_CPU)) {
        return add_passes(&sorter, sort, defines, error);
    }
    Sorting sorting = last_pass(planner, sort);
    Side results = results_of(sort);
    Dispatch dispatch = {"sort_by_counting", defines,
                         .bindings = {sort->input, results.elements, results.positions,
                                      planner_value(planner, &sorting, sizeof sorting)},
                         4};
    pieces_dispatch(&sorter, dispatch, sort->rows * sort->length);
    return true;
}
