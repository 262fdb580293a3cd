#include <metal_stdlib>
using namespace metal;

// A flat index sees a 2-D array as one row after another.
kernel void halve(device const float *input [[buffer(0)]], device float *output [[buffer(1)]],
                  uint index [[thread_position_in_grid]])
{
    output[index] = input[index] / 2;
}

// A uint2 position gets the array's shape: x is the column, and y the row.
kernel void mirror(device const int *input [[buffer(0)]], device int *output [[buffer(1)]],
                   uint2 position [[thread_position_in_grid]], uint2 size [[threads_per_grid]])
{
    const uint row = position.y * size.x;
    output[row + position.x] = input[row + size.x - 1 - position.x];
}
