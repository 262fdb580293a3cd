/* Encoders, which check each command as Metal's validation layer would, and then record it. */
#pragma once

#include "tests/metal/standin/queue.h"

id new_compute_encoder(StandinCommandBuffer *buffer);
id new_blit_encoder(StandinCommandBuffer *buffer);
