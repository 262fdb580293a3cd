/* Apple's GPUs, through Metal itself: plain C over the Objective-C runtime, which is loaded at run
 * time. It needs macOS 13 or later, and no compiler. */
#pragma once

#include "daemon/backends/backend.h"

extern const Backend metal_backend;
