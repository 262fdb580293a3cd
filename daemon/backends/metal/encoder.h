/* Writes steps into one command buffer. It needs the caller's autorelease pool. */
#pragma once

#include "daemon/backends/metal/device.h"

/* Zero all but the first four. At most one of the encoders is open. */
typedef struct Encoder {
    Id gpu;
    Id commands;
    Id byte_copier;    /* the pipeline state of copy_bytes.metal */
    Id channel_copier; /* that of copy_channels.metal, if any work needs it */
    Id compute;
    Id blit;
    bool failed; /* Metal gave no encoder */
} Encoder;

typedef struct BufferPlace {
    Id buffer;
    UInteger offset;
} BufferPlace;

BufferPlace encoder_place_of(const Work *work, const Binding *binding);

/* Metal ends the process over a step that it cannot take, so this comes before any is encoded. */
bool encoder_check_work(const MetalDevice *device, const Work *work, Error *error);

bool encoder_needs_channel_copier(const Work *work);

/* These end the other encoder if that is open. */
Id encoder_compute(Encoder *encoder);
Id encoder_blit(Encoder *encoder);

/* If Metal has no memory for a texture, the work gets that error and its later steps are left out.
 */
void encoder_add_work(Encoder *encoder, Work *work);
void encoder_add_byte_copy(Encoder *encoder, BufferPlace source, BufferPlace target, uint64_t size);

/* Before the commit. */
void encoder_finish(Encoder *encoder);
