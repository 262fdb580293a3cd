#include "daemon/backends/metal/encoder.h"

/* On macOS a blit's offsets and lengths are multiples of this. */
#define BLIT_GRANULE 4

/* Those of kernels/copy_bytes.metal. */
#define BYTES_PER_THREAD 64
#define COPY_GROUP_SIZE 64

static bool has_whole_groups(const Grid *grid)
{
    return grid->threads[0] % grid->group_size[0] == 0 &&
           grid->threads[1] % grid->group_size[1] == 0 &&
           grid->threads[2] % grid->group_size[2] == 0;
}

bool encoder_check_work(const MetalDevice *device, const Work *work, Error *error)
{
    for (size_t index = 0; index < work->step_count; index++) {
        const Step *step = &work->steps[index];
        /* Rounding up instead would run threads that the kernel does not expect. */
        if (step->kind == STEP_DISPATCH && !device->has_uneven_groups &&
            !has_whole_groups(&step->grid)) {
            return FAIL(error, ERROR_BAD_ARGUMENT,
                        "this GPU runs only whole groups, and groups of %ux%ux%u do not divide the "
                        "grid of %ux%ux%u",
                        step->grid.group_size[0], step->grid.group_size[1],
                        step->grid.group_size[2], step->grid.threads[0], step->grid.threads[1],
                        step->grid.threads[2]);
        }
    }
    return true;
}

void encoder_finish(Encoder *encoder)
{
    send_encoder_end(encoder->compute ? encoder->compute : encoder->blit);
    encoder->compute = NULL;
    encoder->blit = NULL;
}

/* A compute encoder's dispatches run one after another, and Metal orders the encoders that share
 * a buffer, so each step sees what the earlier ones wrote. */
static Id open_encoder(Encoder *encoder, Id *wanted, Id (*make)(Id commands))
{
    if (!*wanted) {
        encoder_finish(encoder);
        *wanted = make(encoder->commands);
        encoder->failed |= !*wanted;
    }
    return *wanted;
}

static Id compute_of(Encoder *encoder)
{
    return open_encoder(encoder, &encoder->compute, send_commands_compute_encoder);
}

static Id blit_of(Encoder *encoder)
{
    return open_encoder(encoder, &encoder->blit, send_commands_blit_encoder);
}

static BufferPlace place_of(const Work *work, const Binding *binding)
{
    const Region *region = &work->regions[binding->region];
    return (BufferPlace){((MetalMemory *)region->memory.object)->buffer,
                         region->offset + binding->offset};
}

static void set_argument(Id compute, const Work *work, const Binding *binding, UInteger index)
{
    if (binding->kind == BINDING_REGION) {
        BufferPlace place = place_of(work, binding);
        send_compute_set_buffer(compute, place.buffer, place.offset, index);
    } else if (binding->kind == BINDING_VALUE) {
        send_compute_set_bytes(compute, work->values + binding->offset, binding->size, index);
    } else if (binding->kind == BINDING_THREADGROUP) {
        send_compute_set_threadgroup_memory(compute, binding->size, index);
    }
}

static void add_dispatch(Encoder *encoder, const Work *work, const Step *step)
{
    const MetalPipeline *pipeline = step->pipeline.object;
    const Binding *bindings = &work->bindings[step->first_binding];
    const uint32_t *threads = step->grid.threads;
    Size group = {step->grid.group_size[0], step->grid.group_size[1], step->grid.group_size[2]};
    Id compute = compute_of(encoder);
    bool sets_threadgroup_memory = false;
    send_compute_set_state(compute, pipeline->state);
    for (size_t slot = 0; slot < pipeline->slot_count; slot++) {
        set_argument(compute, work, &bindings[slot], pipeline->indices[slot]);
        sets_threadgroup_memory |= bindings[slot].kind == BINDING_THREADGROUP;
    }
    if (has_whole_groups(&step->grid)) {
        send_compute_dispatch_groups(
            compute,
            (Size){threads[0] / group.width, threads[1] / group.height, threads[2] / group.depth},
            group);
    } else {
        send_compute_dispatch_threads(compute, (Size){threads[0], threads[1], threads[2]}, group);
    }
    /* Its lengths would stay set, and count against the next kernel's. */
    if (sets_threadgroup_memory) {
        encoder_finish(encoder);
    }
}

void encoder_add_byte_copy(Encoder *encoder, BufferPlace source, BufferPlace target, uint64_t size)
{
    const uint64_t span[3] = {source.offset, target.offset, size};
    Id compute = compute_of(encoder);
    send_compute_set_state(compute, encoder->byte_copier);
    send_compute_set_buffer(compute, source.buffer, 0, 0);
    send_compute_set_buffer(compute, target.buffer, 0, 1);
    send_compute_set_bytes(compute, span, sizeof span, 2);
    send_compute_dispatch_groups(compute,
                                 (Size){divide_up(size, BYTES_PER_THREAD * COPY_GROUP_SIZE), 1, 1},
                                 (Size){COPY_GROUP_SIZE, 1, 1});
}

static void add_copy(Encoder *encoder, BufferPlace source, BufferPlace target, uint64_t size)
{
    uint64_t blitted =
        (source.offset | target.offset) % BLIT_GRANULE == 0 ? size - size % BLIT_GRANULE : 0;
    if (blitted > 0) {
        send_blit_copy(blit_of(encoder), source.buffer, source.offset, target.buffer, target.offset,
                       blitted);
    }
    source.offset += blitted;
    target.offset += blitted;
    if (blitted < size) {
        encoder_add_byte_copy(encoder, source, target, size - blitted);
    }
}

void encoder_add_work(Encoder *encoder, Work *work)
{
    for (const Step *step; (step = work_next_step(work));) {
        const Binding *bindings = &work->bindings[step->first_binding];
        if (step->kind == STEP_DISPATCH) {
            add_dispatch(encoder, work, step);
        } else if (step->kind == STEP_COPY) {
            add_copy(encoder, place_of(work, &bindings[0]), place_of(work, &bindings[1]),
                     bindings->size);
        } else {
            /* A fill is of a whole region, which has room up to the next multiple. */
            BufferPlace place = place_of(work, bindings);
            send_blit_fill(blit_of(encoder), place.buffer,
                           (Range){place.offset, round_up(bindings->size, BLIT_GRANULE)}, 0);
        }
    }
}
