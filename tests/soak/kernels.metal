// Wrapping arithmetic is exact on every device, and these steps do not commute, so a job that is
// lost, repeated or out of order shows in the values.
#include <metal_stdlib>
using namespace metal;

kernel void mix(device const uint *in, constant uint &key, device uint *out,
                uint index [[thread_position_in_grid]])
{
    out[index] = in[index] * 3 + key;
}

kernel void advance(device uint *values, constant uint &key, uint index [[thread_position_in_grid]])
{
    values[index] = values[index] * 3 + key;
}
