#include <metal_stdlib>
using namespace metal;

// Each thread totals `share` neighbouring values.
kernel void partial_totals(device const int *values [[buffer(0)]], device long *totals [[buffer(1)]],
                           constant uint &share [[buffer(2)]], uint index [[thread_position_in_grid]])
{
    device const int *own = values + ulong(index) * share;
    long total = 0;
    for (uint next = 0; next < share; next++) {
        total += own[next];
    }
    totals[index] = total;
}
