#include "daemon/backends/cpu/checker.h"

#include "daemon/backends/cpu/enclosure.h"
#include "daemon/backends/cpu/pipeline.h"
#include "daemon/support/memory.h"

#include <inttypes.h>

#define COPY_PART_SIZE MIB

typedef struct Trial {
    const Backend *owner;
    Work *work;
    const Step *step;
    Enclosure enclosure;
} Trial;

static bool transfer(const Trial *trial, Binding binding, void *host, bool to_host)
{
    const Region *region = &trial->work->regions[binding.region];
    return binding.size == 0 ||
           trial->owner->memory_copy(region->memory.object, region->offset + binding.offset, host,
                                     binding.size, to_host, &trial->work->error);
}

static bool transfer_cells(const Trial *trial, bool to_host)
{
    bool sound = true;
    for (size_t index = 0; sound && index < trial->enclosure.cell_count; index++) {
        const Cell *cell = &trial->enclosure.cells[index];
        if (to_host || (trial->work->regions[cell->bytes.region].flags & REGION_WRITTEN)) {
            sound = transfer(trial, cell->bytes, cell->copy, to_host);
        }
    }
    return sound;
}

/* The launch sees each binding as a region of its own, at its place in the enclosure. */
static void pack_launch(const Trial *trial, Launch *launch)
{
    Binding bindings[MAX_BINDINGS];
    uint64_t addresses[MAX_BINDINGS];
    Step step = *trial->step;
    for (uint32_t slot = 0; slot < step.binding_count; slot++) {
        bindings[slot] = trial->work->bindings[step.first_binding + slot];
        addresses[slot] = trial->enclosure.slots[slot].begin;
        if (bindings[slot].kind == BINDING_REGION) {
            bindings[slot].region = slot;
            bindings[slot].offset = 0;
        }
    }
    step.first_binding = 0;
    launch_pack(launch, ((const CpuPipeline *)step.pipeline.object)->layout,
                &(Work){.bindings = bindings, .values = trial->work->values}, &step, addresses);
}

static void link_cells(const Trial *trial, size_t parameter_count)
{
    const AddressSpan *slots = trial->enclosure.slots;
    for (size_t slot = parameter_count; slot < trial->step->binding_count; slot++) {
        PointerPlace link = trial->work->bindings[trial->step->first_binding + slot].link;
        char *holder = (char *)slots[link.holder].begin; // NOLINT(performance-no-int-to-ptr)
        if (holder) {
            memcpy(holder + link.offset, &slots[slot].begin, sizeof slots[slot].begin);
        }
    }
}

/* The caller closes the enclosure either way. */
static bool run_enclosed(Trial *trial, bool is_shifted)
{
    static Team *team;
    team = team ? team : team_start(1);
    const CpuPipeline *pipeline = trial->step->pipeline.object;
    Error *error = &trial->work->error;
    const CpuScratch *scratch = team_scratch(
        team, pipeline->needs_fibers ? (unsigned)volume_of(trial->step->grid.group_size) : 0,
        error);
    if (!scratch ||
        !enclosure_open(&trial->enclosure, &trial->work->bindings[trial->step->first_binding],
                        trial->step->binding_count, is_shifted, error) ||
        !transfer_cells(trial, true)) {
        return false;
    }
    Launch launch;
    pack_launch(trial, &launch);
    link_cells(trial, pipeline->layout.slot_count);
    pipeline->checked_entry(&launch, scratch, &trial->enclosure.check);
    return true;
}

static int64_t offset_in(const Enclosure *enclosure, size_t slot)
{
    return (int64_t)(enclosure->check.address - enclosure->slots[slot].begin);
}

/* An address does not tell which pointer it came from, however far off it is. So the kernel runs
 * again with each buffer moved by a different amount, and the access moves with one of them. */
static size_t find_culprit(const Enclosure *first, const Enclosure *second, size_t slot_count)
{
    size_t culprit = SIZE_MAX;
    for (size_t slot = 0; second->check.size > 0 && slot < slot_count; slot++) {
        bool moved_with_it =
            first->slots[slot].begin && offset_in(first, slot) == offset_in(second, slot);
        if (moved_with_it &&
            (culprit == SIZE_MAX || (offset_in(first, slot) >= 0 &&
                                     first->slots[slot].begin > first->slots[culprit].begin))) {
            culprit = slot;
        }
    }
    return culprit;
}

static const char *parameter_name(const CpuPipeline *pipeline, size_t slot)
{
    const char *name = pipeline->parameter_names.data;
    for (size_t skipped = 0; skipped < slot; skipped++) {
        name += strlen(name) + 1;
    }
    return name;
}

static void describe_place(const Trial *trial, size_t slot, Buffer *out)
{
    const CpuPipeline *pipeline = trial->step->pipeline.object;
    const Binding *binding = &trial->work->bindings[trial->step->first_binding + slot];
    int64_t offset = offset_in(&trial->enclosure, slot);
    if (slot >= pipeline->layout.slot_count) {
        buffer_printf(out,
                      "at offset %" PRId64 " of an array of %" PRIu64
                      " bytes, through the pointer at offset %u of '%.100s'",
                      offset, binding->size, binding->link.offset,
                      parameter_name(pipeline, binding->link.holder));
        return;
    }
    int64_t element_size = (int64_t)larger(pipeline->element_sizes[slot], 1);
    int64_t element = offset / element_size - (offset % element_size < 0);
    uint64_t count = binding->size / (uint64_t)element_size;
    buffer_printf(out,
                  "at offset %" PRId64 " of '%.100s' (element %" PRId64 "), which has %" PRIu64
                  " bytes (%" PRIu64 " element%s)",
                  offset, parameter_name(pipeline, slot), element, binding->size, count,
                  count == 1 ? "" : "s");
}

static void report(const Trial *trial, size_t slot)
{
    const AccessCheck *check = &trial->enclosure.check;
    const uint32_t *threads = trial->step->grid.threads;
    Error *error = &trial->work->error;
    error_set(error, ERROR_KERNEL_FAULT, "out of bounds: thread %u", check->thread[0]);
    for (size_t axis = 1; axis < (threads[2] > 1 ? 3U : threads[1] > 1 ? 2U : 1U); axis++) {
        buffer_printf(&error->message, ",%u", check->thread[axis]);
    }
    buffer_printf(&error->message, " %s %lu byte%s ", check->is_write ? "writes" : "reads",
                  check->size, check->size == 1 ? "" : "s");
    if (slot == SIZE_MAX) {
        buffer_printf(&error->message, "at the address %#lx, which comes from no buffer",
                      check->address);
    } else {
        describe_place(trial, slot, &error->message);
    }
    if (trial->work->rounds.count > 1) {
        buffer_printf(&error->message, ", in round %" PRIu64, trial->work->round);
    }
}

static void check_dispatch(Trial *trial)
{
    if (run_enclosed(trial, false) && trial->enclosure.check.size == 0) {
        transfer_cells(trial, false);
    }
    enclosure_close(&trial->enclosure);
    if (trial->enclosure.check.size > 0) {
        Trial again = {trial->owner, trial->work, trial->step};
        run_enclosed(&again, true);
        enclosure_close(&again.enclosure);
        report(trial,
               find_culprit(&trial->enclosure, &again.enclosure, trial->step->binding_count));
    }
}

static Binding part_of(Binding whole, uint64_t offset)
{
    whole.offset += offset;
    whole.size = smaller(whole.size - offset, COPY_PART_SIZE);
    return whole;
}

static void copy_or_fill(const Trial *trial)
{
    const Binding *source = &trial->work->bindings[trial->step->first_binding];
    const Binding *target = source + trial->step->binding_count - 1;
    char *part = allocate(smaller(target->size, COPY_PART_SIZE));
    bool sound = true;
    for (uint64_t done = 0; sound && done < target->size; done += COPY_PART_SIZE) {
        sound = (source == target || transfer(trial, part_of(*source, done), part, true)) &&
                transfer(trial, part_of(*target, done), part, false);
    }
    free(part);
}

void checker_run(const Backend *owner, Work *work)
{
    uint64_t start = monotonic_ns();
    for (const Step *step; !work->error.code && (step = work_next_step(work));) {
        Trial trial = {owner, work, step};
        if (step->kind == STEP_DISPATCH) {
            check_dispatch(&trial);
        } else {
            copy_or_fill(&trial);
        }
    }
    work->run_ns = monotonic_ns() - start;
}

static void *device_open(const BackendSettings *settings, size_t index, Error *error)
{
    (void)index;
    CpuTarget *target = cpu_target_create(settings, true, error);
    if (!target) {
        error_prefix(error, "a check runs on the CPU, and ");
    }
    return target;
}

const Backend checking_backend = {
    .name = "check",
    .device_open = device_open,
    .library_open = msl_library_open,
    .library_kernels = msl_library_kernels,
    .library_close = msl_library_close,
    .pipeline_create = cpu_pipeline_create,
    .pipeline_destroy = cpu_pipeline_destroy,
};
