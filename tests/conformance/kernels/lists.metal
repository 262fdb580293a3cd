#include <metal_stdlib>
using namespace metal;

// Integers, so that ten thousand steps give the same bits everywhere.
kernel void spread(device const uint *now, device uint *next, constant uint &step,
                   uint2 position [[thread_position_in_grid]], uint2 size [[threads_per_grid]])
{
    const uint row = position.y * size.x;
    const uint above = (position.y + size.y - 1) % size.y * size.x;
    next[row + position.x] = now[row + (position.x + 1) % size.x] * 3 + now[above + position.x] + step;
}

kernel void leap(device const uint *before, device const uint *now, device uint *next,
                 uint index [[thread_position_in_grid]])
{
    next[index] = before[index] + 2 * now[index];
}

kernel void note(device float *log, constant float &time, constant long &step, constant ushort &low)
{
    log[step] = time + low;
}

constant uint factor [[function_constant(0)]];

kernel void scale(device uint *values, uint index [[thread_position_in_grid]])
{
    values[index] *= factor;
}

struct Body {
    float3 position;
    float3 speed;
};

kernel void move(device Body *bodies, constant float &time, uint index [[thread_position_in_grid]])
{
    bodies[index].position += bodies[index].speed * time;
}
