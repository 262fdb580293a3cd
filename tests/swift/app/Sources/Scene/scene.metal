#include <metal_stdlib>
using namespace metal;

struct Body {
    float3 position;
    float mass;
};

struct Flag {
    half level;
    bool on;
};

struct Everything {
    packed_float3 tight;
    float3x3 turn;
    bool3 truths;
    int grid[2][3];
    Flag in[2];
    long4 wide;
    bfloat rough;
    float many[37];
};

kernel void fall(device Body *bodies, constant float &height, uint index [[thread_position_in_grid]])
{
    bodies[index].position.y -= height * bodies[index].mass;
}

kernel void touch(device Everything &all)
{
    all.tight = all.turn * float3(all.tight);
    all.truths = !all.truths;
    all.grid[1][2] += all.grid[0][1];
    all.in[1].level += 1;
    all.in[1].on = true;
    all.wide *= 2;
    all.rough = bfloat(float(all.rough) * 2);
    all.many[36] = all.many[1] + 1;
}

kernel void lengths(device const float3 *points, device float *result, constant uint &repeat,
                    uint index [[thread_position_in_grid]])
{
    result[index] = length(points[index]) * repeat;
}

struct Spring {
    float stiffness;
    float3 rest;
};

struct Strand {
    device const Spring *springs;
    device const Body *bodies;
    device const void *unused;
    int self;
};

struct Cloth {
    Strand strands[2];
    device float *forces;
    float3 wind;
    float weights[2];
    Flag flag;
    texture2d<float> pattern;
};

kernel void pull(constant Cloth &cloth, device const Strand *spare, uint index [[thread_position_in_grid]])
{
    const Strand strand = cloth.strands[index];
    const float stretch = strand.bodies[0].position.y - strand.springs[strand.self].rest.y;
    cloth.forces[index] = stretch * strand.springs[strand.self].stiffness * cloth.weights[index] +
                          cloth.wind.z + cloth.flag.level + cloth.pattern.read(uint2(1, 0)).x +
                          spare[0].bodies[0].mass;
}
