/* Packs a dispatch for a translated kernel's entry point (see runtime/abi.h). */
#pragma once

#include "daemon/backends/signature.h"
#include "daemon/backends/work.h"
#include "daemon/msl/runtime/abi.h"

/* What a pipeline keeps of its signature, to lay out its slots. */
typedef struct LaunchLayout {
    size_t slot_count;
    uint64_t by_value; /* a bit for each slot */
} LaunchLayout;

typedef struct Launch {
    _Alignas(LAUNCH_SLOT_SIZE) LaunchGeometry geometry;
    char slots[MAX_PARAMETERS * (LAUNCH_SLOT_SIZE + LAUNCH_VALUE_SIZE)];
    /* Not read by the kernel: */
    uint32_t threadgroup_bytes;
    bool reads_values_from_memory; /* a parameter that is passed by value has an address */
} Launch;

LaunchLayout launch_layout_of(const Signature *signature);

/* The bytes of a Launch that the kernel reads. */
size_t launch_size(LaunchLayout layout);

/* `addresses` has the start of each region of the work, as the device sees it. Links that
 * a value holds are filled in; those that a region holds are the caller's to write. */
void launch_pack(Launch *launch, LaunchLayout layout, const Work *work, const Step *step,
                 const uint64_t *addresses);

/* Has a parameter that was packed by value read from this address instead. */
void launch_point_slot(Launch *launch, LaunchLayout layout, size_t slot, uint64_t address);
