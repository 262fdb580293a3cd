#include "daemon/backends/metal/encoder.h"

#include "daemon/backends/metal/mps.h"
#include "daemon/backends/metal/textures.h"
#include "daemon/support/memory.h"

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

static bool check_dispatch(const MetalDevice *device, const Work *work, const Step *step,
                           Error *error)
{
    const MetalPipeline *pipeline = step->pipeline.object;
    /* Rounding up instead would run threads that the kernel does not expect. */
    if (!device->has_uneven_groups && !has_whole_groups(&step->grid)) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "this GPU runs only whole groups, and groups of %ux%ux%u do not divide the "
                    "grid of %ux%ux%u",
                    step->grid.group_size[0], step->grid.group_size[1], step->grid.group_size[2],
                    step->grid.threads[0], step->grid.threads[1], step->grid.threads[2]);
    }
    if (step->binding_count > pipeline->slot_count && !device->has_plain_pointers) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "a struct that holds pointers needs argument buffers of tier 2, which this GPU "
                    "lacks");
    }
    for (size_t slot = 0; slot < pipeline->slot_count; slot++) {
        if (pipeline->slots[slot].kind == PARAMETER_TEXTURE &&
            !texture_check(device, &pipeline->slots[slot],
                           work->bindings[step->first_binding + slot].texture, error)) {
            return false;
        }
    }
    return true;
}

bool encoder_check_work(const MetalDevice *device, const Work *work, Error *error)
{
    for (const Step *step = work->steps; step < work->steps + work->step_count; step++) {
        if (step->kind == STEP_DISPATCH && !check_dispatch(device, work, step, error)) {
            return false;
        }
    }
    return true;
}

bool encoder_needs_channel_copier(const Work *work)
{
    bool needs = false;
    for (const Step *step = work->steps; step < work->steps + work->step_count; step++) {
        const MetalPipeline *pipeline = step->pipeline.object;
        for (size_t slot = 0; step->kind == STEP_DISPATCH && slot < pipeline->slot_count; slot++) {
            needs |= pipeline->slots[slot].kind == PARAMETER_TEXTURE &&
                     texture_needs_widening(work->bindings[step->first_binding + slot].texture);
        }
    }
    return needs;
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

Id encoder_compute(Encoder *encoder)
{
    return open_encoder(encoder, &encoder->compute, send_commands_compute_encoder);
}

Id encoder_blit(Encoder *encoder)
{
    return open_encoder(encoder, &encoder->blit, send_commands_blit_encoder);
}

BufferPlace encoder_place_of(const Work *work, const Binding *binding)
{
    const Region *region = &work->regions[binding->region];
    return (BufferPlace){((MetalMemory *)region->memory.object)->buffer,
                         region->offset + binding->offset};
}

static void set_argument(Id compute, const Work *work, const Binding *binding,
                         const MetalSlot *slot, const Resource *resource)
{
    UInteger index = slot->index;
    if (slot->kind == PARAMETER_TEXTURE) {
        send_compute_set_texture(compute, resource->object, index);
    } else if (binding->kind == BINDING_SAMPLER) {
        send_compute_set_sampler(compute, resource->object, index);
    } else if (binding->kind == BINDING_REGION) {
        BufferPlace place = encoder_place_of(work, binding);
        send_compute_set_buffer(compute, place.buffer, place.offset, index);
    } else if (binding->kind == BINDING_VALUE) {
        send_compute_set_bytes(compute, work->values + binding->offset, binding->size, index);
    } else if (binding->kind == BINDING_THREADGROUP) {
        send_compute_set_threadgroup_memory(compute, binding->size, index);
    }
}

/* The source is the caller's to bind. */
static void dispatch_byte_copy(Id compute, UInteger source_offset, BufferPlace target,
                               uint64_t size)
{
    const uint64_t span[3] = {source_offset, target.offset, size};
    send_compute_set_buffer(compute, target.buffer, 0, 1);
    send_compute_set_bytes(compute, span, sizeof span, 2);
    send_compute_dispatch_groups(compute,
                                 (Size){divide_up(size, BYTES_PER_THREAD * COPY_GROUP_SIZE), 1, 1},
                                 (Size){COPY_GROUP_SIZE, 1, 1});
}

/* The GPU writes those in buffers, since earlier rounds that have not run yet need other addresses
 * in the same place. */
static void write_links(Encoder *encoder, const Work *work, const Binding *bindings, Links links)
{
    for (const Binding *target = links.begin; target < links.end; target++) {
        const Binding *holder = &bindings[target->link.holder];
        BufferPlace place = encoder_place_of(work, target);
        uint64_t address = send_buffer_gpu_address(place.buffer) + place.offset;
        if (holder->kind == BINDING_VALUE) {
            memcpy(work->values + holder->offset + target->link.offset, &address, sizeof address);
            continue;
        }
        BufferPlace pointer = encoder_place_of(work, holder);
        pointer.offset += target->link.offset;
        Id compute = encoder_compute(encoder);
        send_compute_set_state(compute, encoder->byte_copier);
        send_compute_set_bytes(compute, &address, sizeof address, 0);
        dispatch_byte_copy(compute, 0, pointer, sizeof address);
    }
}

static void use_links(Id compute, const Work *work, Links links)
{
    for (const Binding *target = links.begin; target < links.end; target++) {
        bool is_written = work->regions[target->region].flags & REGION_WRITTEN;
        send_compute_use_resource(compute, encoder_place_of(work, target).buffer,
                                  USAGE_READ | (is_written ? USAGE_WRITE : 0));
    }
}

static void add_kernel(Encoder *encoder, const Work *work, const Step *step,
                       const Resource *resources)
{
    const MetalPipeline *pipeline = step->pipeline.object;
    const Binding *bindings = &work->bindings[step->first_binding];
    const uint32_t *threads = step->grid.threads;
    Size group = {step->grid.group_size[0], step->grid.group_size[1], step->grid.group_size[2]};
    Links links = step_links(work, step, pipeline->slot_count);
    write_links(encoder, work, bindings, links);
    Id compute = encoder_compute(encoder);
    bool sets_threadgroup_memory = false;
    use_links(compute, work, links);
    send_compute_set_state(compute, pipeline->state);
    for (size_t slot = 0; slot < pipeline->slot_count; slot++) {
        set_argument(compute, work, &bindings[slot], &pipeline->slots[slot], &resources[slot]);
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

/* `resources` has one for each of the step's bindings. */
static bool add_dispatch(Encoder *encoder, const Work *work, const Step *step, Resource *resources)
{
    if (step->call == CALL_MATMUL && mps_add_product(encoder, work, step)) {
        return true;
    }
    const MetalPipeline *pipeline = step->pipeline.object;
    const Binding *bindings = &work->bindings[step->first_binding];
    for (size_t index = 0; index < pipeline->slot_count; index++) {
        const MetalSlot *slot = &pipeline->slots[index];
        const Binding *binding = &bindings[index];
        if ((slot->kind == PARAMETER_TEXTURE &&
             !texture_add_upload(encoder, &resources[index], slot, binding->texture,
                                 encoder_place_of(work, binding))) ||
            (slot->kind == PARAMETER_SAMPLER &&
             !sampler_prepare(encoder, &resources[index], binding->sampler))) {
            return false;
        }
    }
    add_kernel(encoder, work, step, resources);
    for (size_t index = 0; index < pipeline->slot_count; index++) {
        const MetalSlot *slot = &pipeline->slots[index];
        if (slot->kind == PARAMETER_TEXTURE && (slot->flags & PARAMETER_WRITABLE)) {
            texture_add_download(encoder, &resources[index], slot, bindings[index].texture,
                                 encoder_place_of(work, &bindings[index]));
        }
    }
    return true;
}

void encoder_add_byte_copy(Encoder *encoder, BufferPlace source, BufferPlace target, uint64_t size)
{
    Id compute = encoder_compute(encoder);
    send_compute_set_state(compute, encoder->byte_copier);
    send_compute_set_buffer(compute, source.buffer, 0, 0);
    dispatch_byte_copy(compute, source.offset, target, size);
}

static void add_copy(Encoder *encoder, BufferPlace source, BufferPlace target, uint64_t size)
{
    uint64_t blitted =
        (source.offset | target.offset) % BLIT_GRANULE == 0 ? size - size % BLIT_GRANULE : 0;
    if (blitted > 0) {
        send_blit_copy(encoder_blit(encoder), source.buffer, source.offset, target.buffer,
                       target.offset, blitted);
    }
    source.offset += blitted;
    target.offset += blitted;
    if (blitted < size) {
        encoder_add_byte_copy(encoder, source, target, size - blitted);
    }
}

void encoder_add_work(Encoder *encoder, Work *work)
{
    size_t binding_count = 0;
    for (size_t index = 0; index < work->step_count; index++) {
        binding_count += work->steps[index].binding_count;
    }
    Resource *resources = allocate(binding_count * sizeof *resources);
    for (const Step *step; !work->error.code && (step = work_next_step(work));) {
        const Binding *bindings = &work->bindings[step->first_binding];
        if (step->kind == STEP_DISPATCH) {
            if (!add_dispatch(encoder, work, step, &resources[step->first_binding])) {
                error_set(&work->error, ERROR_OUT_OF_MEMORY,
                          "Metal cannot make a texture or a sampler");
            }
        } else if (step->kind == STEP_COPY) {
            add_copy(encoder, encoder_place_of(work, &bindings[0]),
                     encoder_place_of(work, &bindings[1]), bindings->size);
        } else {
            /* A fill is of a whole region, which has room up to the next multiple. */
            BufferPlace place = encoder_place_of(work, bindings);
            send_blit_fill(encoder_blit(encoder), place.buffer,
                           (Range){place.offset, round_up(bindings->size, BLIT_GRANULE)}, 0);
        }
    }
    for (size_t index = 0; index < binding_count; index++) {
        resource_release(&resources[index]);
    }
    free(resources);
}
