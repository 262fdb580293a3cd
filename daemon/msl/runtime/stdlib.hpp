// Metal's standard library, over a target that has been included before it. The rewriter switches
// off the parts that a source does not mention, by the METALD_OMIT_ macros of parts.c.
#pragma once

#include "atomic.hpp"
#include "geometry.hpp"
#include "integer.hpp"
#include "packing.hpp"
#include "scalar.hpp"
#include "simd.hpp"
#include "simd_matrix.hpp"
#include "texture.hpp"
#include "type_traits.hpp"
