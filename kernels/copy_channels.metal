// For the Metal back end, whose textures cannot have three channels: copies pixels, and drops their
// alpha or gives them one of 1.
#include <metal_stdlib>
using namespace metal;

struct ChannelCopy {
    ulong source_offset;
    ulong target_offset;
    ulong pixel_count;
    uint channel_size;
    uint source_channels;
    uint target_channels;
    uint one; // its bits
};

kernel void copy_channels(device const uchar *source [[buffer(0)]],
                          device uchar *target [[buffer(1)]],
                          constant ChannelCopy &copy [[buffer(2)]],
                          uint2 position [[thread_position_in_grid]],
                          uint2 threads [[threads_per_grid]])
{
    const ulong pixel = ulong(position.y) * threads.x + position.x;
    const uint source_size = copy.source_channels * copy.channel_size;
    const uint target_size = copy.target_channels * copy.channel_size;
    for (uint index = 0; pixel < copy.pixel_count && index < target_size; index++) {
        target[copy.target_offset + pixel * target_size + index] =
            index < source_size ? source[copy.source_offset + pixel * source_size + index]
                                : uchar(copy.one >> (8 * (index - source_size)));
    }
}
