/* Matrix products by Metal Performance Shaders, which are loaded at the first one. It needs the
 * caller's autorelease pool. */
#pragma once

#include "daemon/backends/metal/encoder.h"

/* For a step with CALL_MATMUL. False if the step's kernel must do it. */
bool mps_add_product(Encoder *encoder, const Work *work, const Step *step);
