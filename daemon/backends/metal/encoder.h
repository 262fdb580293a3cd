/* Writes steps into one command buffer. It needs the caller's autorelease pool. */
#pragma once

#include "daemon/backends/metal/device.h"

/* Zero all but `commands` and `byte_copier`. At most one of the encoders is open. */
typedef struct Encoder {
    Id commands;
    Id byte_copier; /* the pipeline state of copy_bytes.metal */
    Id compute;
    Id blit;
    bool failed; /* Metal gave no encoder */
} Encoder;

typedef struct BufferPlace {
    Id buffer;
    UInteger offset;
} BufferPlace;

/* Metal ends the process over a step that it cannot take, so this comes before any is encoded. */
bool encoder_check_work(const MetalDevice *device, const Work *work, Error *error);

void encoder_add_work(Encoder *encoder, Work *work);
void encoder_add_byte_copy(Encoder *encoder, BufferPlace source, BufferPlace target, uint64_t size);

/* Before the commit. */
void encoder_finish(Encoder *encoder);
