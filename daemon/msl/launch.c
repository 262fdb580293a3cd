#include "daemon/msl/launch.h"

#define LARGE_BUFFER_SIZE (2 * MIB)

_Static_assert(sizeof(LaunchGeometry) % LAUNCH_SLOT_SIZE == 0, "the slots follow without a gap");
_Static_assert(sizeof(uint64_t) + sizeof(TextureFormat) == LAUNCH_SLOT_SIZE &&
                   sizeof(SamplerState) <= sizeof(TextureFormat),
               "either fits behind the pointer");
_Static_assert(MAX_PARAMETERS <= 64, "a layout has a bit for each");

LaunchLayout launch_layout_of(const Signature *signature)
{
    LaunchLayout layout = {.slot_count = signature->parameter_count};
    for (size_t index = 0; index < layout.slot_count; index++) {
        layout.by_value |=
            (uint64_t)((signature->parameters[index].flags & PARAMETER_BY_VALUE) != 0) << index;
    }
    return layout;
}

static void link_value(char *value, size_t slot, Links links, const uint64_t *addresses)
{
    for (const Binding *target = links.begin; target < links.end; target++) {
        uint64_t address = addresses[target->region] + target->offset;
        if (target->link.holder == slot) {
            memcpy(value + target->link.offset, &address, sizeof address);
        }
    }
}

static void weigh_buffers(LaunchGeometry *geometry, const Work *work, const Step *step)
{
    for (size_t index = 0; index < step->binding_count; index++) {
        const Binding *binding = &work->bindings[step->first_binding + index];
        if (binding->kind == BINDING_REGION) {
            geometry->has_huge_buffers |= binding->size >= HUGE_BUFFER_SIZE;
            geometry->large_buffers += binding->size >= LARGE_BUFFER_SIZE;
        }
    }
}

void launch_pack(Launch *launch, LaunchLayout layout, const Work *work, const Step *step,
                 const uint64_t *addresses)
{
    launch->geometry = (LaunchGeometry){0};
    weigh_buffers(&launch->geometry, work, step);
    for (size_t axis = 0; axis < 3; axis++) {
        launch->geometry.threads[axis] = step->grid.threads[axis];
        launch->geometry.group_size[axis] = step->grid.group_size[axis];
        launch->geometry.groups[axis] =
            (unsigned)divide_up(step->grid.threads[axis], step->grid.group_size[axis]);
        launch->geometry.has_smaller_groups |=
            step->grid.threads[axis] % step->grid.group_size[axis];
    }
    launch->threadgroup_bytes = 0;
    launch->reads_values_from_memory = false;
    char *slot = launch->slots;
    for (size_t index = 0; index < layout.slot_count; index++) {
        const Binding *binding = &work->bindings[step->first_binding + index];
        size_t size = LAUNCH_SLOT_SIZE + (layout.by_value >> index & 1 ? LAUNCH_VALUE_SIZE : 0);
        uint64_t word = 0;
        memset(slot, 0, size);
        if (binding->kind == BINDING_REGION) {
            word = addresses[binding->region] + binding->offset;
            launch->reads_values_from_memory |= size > LAUNCH_SLOT_SIZE;
        } else if (binding->kind == BINDING_VALUE) {
            memcpy(slot + LAUNCH_SLOT_SIZE, work->values + binding->offset,
                   smaller(binding->size, size - LAUNCH_SLOT_SIZE));
            link_value(slot + LAUNCH_SLOT_SIZE, index, step_links(work, step, layout.slot_count),
                       addresses);
        } else if (binding->kind == BINDING_THREADGROUP) {
            word = launch->threadgroup_bytes;
            launch->threadgroup_bytes += (uint32_t)binding->size;
        }
        memcpy(slot, &word, sizeof word);
        memcpy(slot + sizeof word, &binding->texture, sizeof binding->texture);
        slot += size;
    }
}

void launch_point_slot(Launch *launch, LaunchLayout layout, size_t slot, uint64_t address)
{
    launch->reads_values_from_memory = true;
    size_t values_before = (size_t)__builtin_popcountll(layout.by_value & ((1ULL << slot) - 1));
    memcpy(launch->slots + slot * LAUNCH_SLOT_SIZE + values_before * LAUNCH_VALUE_SIZE, &address,
           sizeof address);
}

size_t launch_size(LaunchLayout layout)
{
    return sizeof(LaunchGeometry) + layout.slot_count * LAUNCH_SLOT_SIZE +
           (size_t)__builtin_popcountll(layout.by_value) * LAUNCH_VALUE_SIZE;
}
