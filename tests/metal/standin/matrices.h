/* The part of Metal Performance Shaders that multiplies dense matrices of float32. */
#pragma once

#include "tests/metal/standin/metal.h"

typedef struct MatrixProduct {
    const float *left;
    const float *right;
    float *result;
    size_t rows;
    size_t columns;
    size_t depth;
} MatrixProduct;

void matrices_multiply(const MatrixProduct *product);

EXPORTED AppleBool MPSSupportsMTLDevice(id device);
