#include <metal_stdlib>
using namespace metal;

kernel void geometry(device const float3 *a, device const packed_float3 *b, device float3 *crossed,
                     device float4 *measures, device packed_float3 *unit,
                     uint index [[thread_position_in_grid]])
{
    const float3 other = b[index];
    crossed[index] = cross(a[index], other);
    measures[index] = float4(dot(a[index], other), length(a[index]), distance(a[index], other),
                             length_squared(other));
    unit[index] = normalize(a[index] * 2 - other);
}

struct Sample {
    float2 xy;
    float4 rgba;
};

kernel void swizzles(device const float4 *input, device float4 *out)
{
    float4 v = input[0];
    out[0] = v.wzyx;
    out[1] = float4(v.rg, v.xx * 10);
    v.xy = v.yx;
    out[2] = v;
    v.wz += float2(100, 200);
    out[3] = v;
    Sample sample = {v.xy, input[0]};
    sample.xy.y = -1;
    sample.rgba.bgr *= 2;
    out[4] = float4(sample.xy, sample.rgba.a, sample.rgba.zy[1]);
    out[5] = select(float4(0), input[0], input[0] > 2);
    out[6] = float4(int4(input[0] * -1.5));
    out[7] = float4(any(v < 2), all(v > 0), float2(half2(1.5h, 2) * 3));
    out[8] = float4((uint4(1) << uint4(0, 1, 33, 4)) % 7);
}

kernel void transform(constant float3x2 &wide, constant float4x4 &square, device const float4 *points,
                      device float4 *moved, device float2 *projected, device float4 *extras,
                      uint index [[thread_position_in_grid]])
{
    moved[index] = (square * transpose(square)) * points[index];
    projected[index] = wide * points[index].xyz;
    extras[index] = float4(determinant(square), (points[index] * square).y, wide[2][1],
                           (float2x2(3) * points[index].xy).y);
}
