// Ripples on a pond. Each cell has the water's height now, and one step ago.
#include <metal_stdlib>
using namespace metal;

static float height_at(device const float2 *pond, int2 place, uint2 size)
{
    uint2 inside = uint2(clamp(place, int2(0), int2(size) - 1));
    return pond[inside.y * size.x + inside.x].x;
}

// One step of the wave equation, with a little friction. The banks reflect.
kernel void advance(device const float2 *pond, device float2 *next,
                    uint2 at [[thread_position_in_grid]], uint2 size [[threads_per_grid]])
{
    int2 place = int2(at);
    float2 own = pond[at.y * size.x + at.x];
    float around = height_at(pond, place + int2(1, 0), size) +
                   height_at(pond, place - int2(1, 0), size) +
                   height_at(pond, place + int2(0, 1), size) +
                   height_at(pond, place - int2(0, 1), size);
    float height = own.x + 0.994f * (own.x - own.y) + 0.25f * (around - 4 * own.x);
    next[at.y * size.x + at.x] = float2(height, own.x);
}

// A dent with a rim, which together leave the level as it was.
kernel void drip(device float2 *pond, constant float2 &centre,
                 uint2 at [[thread_position_in_grid]], uint2 size [[threads_per_grid]])
{
    float spread = distance_squared(float2(at), centre) / 40;
    pond[at.y * size.x + at.x] += 6 * (spread - 1) * exp(-spread);
}

// Lights the surface from the top left.
kernel void shade(device const float2 *pond, texture2d<float, access::write> picture,
                  uint2 at [[thread_position_in_grid]], uint2 size [[threads_per_grid]])
{
    int2 place = int2(at);
    float2 before = float2(height_at(pond, place - int2(1, 0), size),
                           height_at(pond, place - int2(0, 1), size));
    float2 after = float2(height_at(pond, place + int2(1, 0), size),
                          height_at(pond, place + int2(0, 1), size));
    float3 normal = normalize(float3(before - after, 0.6f));
    float light = saturate(dot(normal, normalize(float3(-1, -1, 1.5f))));
    float3 water = mix(float3(0, 0.08f, 0.2f), float3(0.1f, 0.55f, 0.8f), light * light);
    picture.write(float4(water + 0.6f * pow(light, 24.0f), 1), at);
}
