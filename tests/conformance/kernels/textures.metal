#include <metal_stdlib>
using namespace metal;

constexpr sampler blending(filter::linear, address::clamp_to_zero, coord::pixel);

kernel void brighten(texture2d<half, access::write> target [[texture(0)]],
                     texture2d<half, access::read> image [[texture(1)]],
                     constant float &gain [[buffer(0)]], ushort2 at [[thread_position_in_grid]])
{
    target.write(image.read(at) * half(gain), at);
}

kernel void shift(texture2d<float> image, texture2d<float, access::write> target,
                  constant int2 &from, constant int2 &to, uint2 at [[thread_position_in_grid]])
{
    target.write(image.read(uint2(int2(at) + from)), uint2(int2(at) + to));
}

kernel void count_up(texture2d<uint, access::read_write> counts,
                     texture2d<int, access::read_write> balances,
                     uint2 at [[thread_position_in_grid]])
{
    counts.write(counts.read(at) + 100, at);
    balances.write(balances.read(at) * 2, at);
}

kernel void look_up(texture2d<float> image, sampler how [[sampler(2)]], device const float2 *points,
                    device float4 *colors, uint index [[thread_position_in_grid]])
{
    colors[index] = image.sample(how, points[index]);
}

float4 blend(texture2d<float> image, sampler how, float2 point)
{
    return image.sample(how, point, int2(1, -1));
}

kernel void fixed_samplers(texture2d<float> image, device const float2 *points,
                           device float4x4 *found, uint index [[thread_position_in_grid]])
{
    constexpr sampler tiling(s_address::repeat, t_address::mirrored_repeat, mag_filter::linear);
    const float2 point = points[index];
    found[index] = float4x4(blend(image, blending, point * 4), image.sample(tiling, point),
                            image.sample(tiling, point, level(1)),
                            image.gather(tiling, point, int2(0), component::y));
}

kernel void other_kinds(texture1d<float> line, texture3d<float> volume,
                        texture2d_array<float> stack, device const float3 *points,
                        device float4x4 *found, device uint *sizes,
                        uint index [[thread_position_in_grid]])
{
    constexpr sampler smooth(filter::linear);
    const float3 point = points[index];
    found[index] = float4x4(line.sample(smooth, point.x), volume.sample(smooth, point),
                            stack.sample(smooth, point.xy, index % 3),
                            line.read(index) + stack.gather(smooth, point.xy, 1));
    if (index == 0) {
        sizes[0] = line.get_width();
        sizes[1] = volume.get_width();
        sizes[2] = volume.get_height();
        sizes[3] = volume.get_depth();
        sizes[4] = stack.get_array_size();
        sizes[5] = stack.get_num_mip_levels();
    }
}

kernel void exchange_layers(texture3d<ushort, access::read_write> volume,
                            texture2d_array<ushort, access::read> stack,
                            texture2d_array<ushort, access::write> target,
                            uint3 at [[thread_position_in_grid]])
{
    target.write(volume.read(at), at.xy, at.z);
    volume.write(stack.read(at.xy, at.z), at);
}
