// For the Metal back end: the copies that a blit cannot do, whose offsets or size are not
// multiples of 4. It is also the trivial kernel with which a new worker tries the GPU.
#include <metal_stdlib>
using namespace metal;

constant ulong bytes_per_thread = 64;

struct Span {
    ulong source_offset;
    ulong target_offset;
    ulong size;
};

kernel void copy_bytes(device const uchar *source [[buffer(0)]], device uchar *target [[buffer(1)]],
                       constant Span &span [[buffer(2)]], uint position [[thread_position_in_grid]])
{
    const ulong start = position * bytes_per_thread;
    for (ulong index = start; index < start + bytes_per_thread && index < span.size; index++) {
        target[span.target_offset + index] = source[span.source_offset + index];
    }
}
