#include "daemon/binding/alarm.h"
#include "daemon/binding/trim.h"
#include "daemon/builtins/cumsum.h"
#include "daemon/builtins/pieces.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    CONDITION,
    INPUT,
    AXIS,
    OUT,
    SIZE
};

#define GROUP_SIZE 256
#define GPU_TILE 4096
#define CPU_TILE 16384

/* The Compression of kernels/compress.metal. */
typedef struct Compression {
    uint64_t outer;
    uint64_t length;
    uint64_t inner;
    uint64_t flags;
    uint64_t tiles;
    uint64_t room;
    uint64_t is_fixed;
    uint64_t is_exact;
} Compression;

typedef struct Compress {
    Operand condition;
    Operand input;
    Operand out;
    size_t axis; /* of the result */
    Compression compression;
} Compress;

static bool add_report(Planner *planner, const Compress *compress, Binding *report, Error *error)
{
    const Compression *compression = &compress->compression;
    if (!compression->is_fixed) {
        return trim_add(planner->plan, compress->out.binding, compress->axis, report, error);
    }
    return alarm_add(planner->plan,
                     compression->is_exact
                         ? "compress: 'out' does not have the length of what the condition picks; "
                           "with 'size' it may be longer"
                         : "compress: the condition picks more than 'size'",
                     report, error);
}

static bool add_steps(Planner *planner, Compress *compress, Error *error)
{
    Compression *compression = &compress->compression;
    Binding input = compress->input.binding;
    Binding output = compress->out.binding;
    uint64_t row_size = compression->inner * dtype_size(compress->input.dtype);
    size_t unit = unit_size_for(row_size | input.offset | output.offset);
    uint64_t tile = planner->device->is_gpu ? GPU_TILE : CPU_TILE;
    compression->inner = row_size / unit;
    compression->tiles = divide_up(compression->flags, tile);
    bool is_flat = compression->outer == 1 && compression->inner == 1;
    Binding totals;
    Binding picked = output;
    Binding report;
    if (!planner_temporary(planner, compression->tiles * sizeof(uint64_t), &totals, error) ||
        !(is_flat ||
          planner_temporary(planner, compression->flags * sizeof(uint64_t), &picked, error)) ||
        !add_report(planner, compress, &report, error)) {
        return false;
    }
    Binding flags = compress->condition.binding;
    /* A bool's byte may hold any number, and counting and picking must agree on it. */
    Dtype flag =
        dtype_size(compress->condition.dtype) == 1 ? DTYPE_UINT8 : compress->condition.dtype;
    bool has_words = flag == DTYPE_UINT8 && unit_size_for(flags.offset) == 16;
    char defines[160];
    snprintf(defines, sizeof defines,
             "#define FLAG_TYPE %s\n#define UNIT_TYPE %s\n#define IS_FLAT %d\n#define TILE %" PRIu64
             "\n#define HAS_WORDS %d\n",
             dtype_metal_name(flag), unit_type(unit), is_flat, tile, has_words);
    Binding value = planner_value(planner, compression, sizeof *compression);
    uint64_t threads = compression->tiles * (planner->device->is_gpu ? GROUP_SIZE : 1);
    pieces_dispatch_threads(planner, (Dispatch){"count_picked", defines, threads,
                                                .bindings = {flags, totals, value}, 3});
    Pass along = pass_along(&(Shape){1, {compression->tiles}}, 0);
    if (compression->tiles > 1 &&
        !scan_add(planner, (Scan){{DTYPE_UINT64, DTYPE_UINT64, totals, totals}, along}, error)) {
        return false;
    }
    pieces_dispatch_threads(
        planner, (Dispatch){"report_count", defines, 1, .bindings = {totals, report, value}, 3});
    pieces_dispatch_threads(planner,
                            (Dispatch){"write_picked", defines, threads,
                                       .bindings = {flags, input, picked, totals, value}, 5});
    if (!is_flat || (compression->is_fixed && !compression->is_exact)) {
        pieces_dispatch(planner,
                        (Dispatch){"fill_output", defines,
                                   .bindings = {input, picked, output, totals, value}, 5},
                        compression->outer * compression->room * compression->inner);
    }
    return true;
}

/* Without `out` or `size`, the result has room for all, and is cut when the job has ended. */
static bool choose_room(const Planner *planner, Compress *compress, Error *error)
{
    Compression *compression = &compress->compression;
    const Value *out = planner->arguments[OUT];
    Shape size = {1, {compression->flags}};
    bool has_out = out && out->kind != VALUE_UNSIZED;
    compression->is_exact = has_out && !planner->arguments[SIZE];
    compression->is_fixed = has_out || planner->arguments[SIZE];
    if (!option_shape(planner, SIZE, &size, error)) {
        return false;
    }
    compression->room =
        compression->is_exact ? out->shape.extents[compress->axis] : size.extents[0];
    if (size.rank != 1) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'size' takes one whole number");
    }
    return compression->is_fixed || !planner->plan->is_list ||
           FAIL(error, ERROR_BAD_ARGUMENT,
                "a list's arrays keep their shapes, so give 'size', the most that is picked");
}

static bool read_shapes(const Planner *planner, Compress *compress, Error *error)
{
    const Shape *flags = &compress->condition.shape;
    size_t axis = EVERY_AXIS;
    if (!option_axis(planner, AXIS, &compress->input.shape, &axis, error)) {
        return false;
    }
    Pass pass = pass_along(&compress->input.shape, axis);
    bool is_mask = axis == EVERY_AXIS && shape_equal(flags, &compress->input.shape);
    if (!is_mask && (flags->rank != 1 || flags->extents[0] > pass.length)) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "'condition' has the shape %s, but takes one axis of up to %" PRIu64 "%s",
                    shape_text(flags).text, pass.length,
                    axis == EVERY_AXIS ? ", or the shape of 'a'" : "");
    }
    compress->compression = (Compression){pass.outer, pass.length, pass.inner, shape_count(flags)};
    compress->axis = axis == EVERY_AXIS ? 0 : axis;
    compress->out = (Operand){OUT, compress->input.dtype,
                              axis == EVERY_AXIS ? (Shape){1} : compress->input.shape};
    if (!choose_room(planner, compress, error)) {
        return false;
    }
    compress->out.shape.extents[compress->axis] = compress->compression.room;
    return planner_check_size(&compress->out, error);
}

static bool plan_compress(Planner *planner, Error *error)
{
    Compress compress = {0};
    const Compression *compression = &compress.compression;
    if (!planner_operand(planner, CONDITION, &compress.condition, error) ||
        !planner_operand(planner, INPUT, &compress.input, error) ||
        !read_shapes(planner, &compress, error)) {
        return false;
    }
    alarm_spare_output(planner->plan, planner->arguments[OUT]);
    if (!planner_input(planner, &compress.condition, false, error) ||
        !planner_input(planner, &compress.input, false, error) ||
        !planner_output(planner, &compress.out, false, error) ||
        !planner_keep_apart(planner, &compress.condition, &compress.out, error) ||
        !planner_keep_apart(planner, &compress.input, &compress.out, error)) {
        return false;
    }
    /* An empty condition is taken as one that is false. */
    if (compression->flags == 0) {
        compress.compression.flags = 1;
        compress.condition.dtype = DTYPE_BOOL;
        if (!planner_table(planner, &(bool){false}, sizeof(bool), &compress.condition.binding,
                           error)) {
            return false;
        }
    }
    return add_steps(planner, &compress, error);
}

const Builtin builtin_compress = {
    .name = "compress",
    .file = "compress.metal",
    .signature = "compress(condition, a, [axis], [out], [size])",
    .summary = "the elements where the condition holds, of the flat array or along one axis",
    .parameters = {"condition", "a", "axis", "out", "size"},
    .required = 2,
    .plan = plan_compress,
};
