/* Arrays are buffers, so a dispatch gets textures that are copied from them, and back. These need
 * the caller's autorelease pool. */
#pragma once

#include "daemon/backends/metal/encoder.h"

/* What Metal would end the process over. */
bool texture_check(const MetalDevice *device, const MetalSlot *slot, TextureFormat format,
                   Error *error);

/* Metal has no pixel format with three channels, so these pass through the channel copier. */
static inline bool texture_needs_widening(TextureFormat format)
{
    return format.channels == 3;
}

/* A texture or a sampler, which serves its binding in every round. */
typedef struct Resource {
    Id object;
    Id widened; /* the buffer with four channels, where one is needed */
} Resource;

/* These make the resource if it is still zeroed, and return false if Metal refuses. */
bool texture_add_upload(Encoder *encoder, Resource *resource, const MetalSlot *slot,
                        TextureFormat format, BufferPlace pixels);
bool sampler_prepare(const Encoder *encoder, Resource *resource, SamplerState state);

void texture_add_download(Encoder *encoder, const Resource *resource, const MetalSlot *slot,
                          TextureFormat format, BufferPlace pixels);

/* The command buffer keeps what it uses. */
void resource_release(Resource *resource);
