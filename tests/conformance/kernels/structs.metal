#include <metal_stdlib>
using namespace metal;

#include <simd/simd.h>

enum Slots { SlotCloud = 3 };
enum class Mood : short { calm, wild };

typedef struct {
    vector_float3 position;
    float mass;
    uchar tag;
} Particle;

namespace shapes {
template <typename T, int N> struct Ring {
    T items[N];
    short used;

    T last() const device { return items[used - 1]; }
};
} // namespace shapes

struct Cloud {
    bool active;
    Particle particles[2];
    shapes::Ring<half2, 3> ring;
    Mood mood;
    matrix_float3x3 frame;
    long counts[2][2], total;
};

kernel void weigh(device Particle *particles, constant float &gravity, uint index [[thread_position_in_grid]])
{
    particles[index].position.z -= gravity * particles[index].mass;
    particles[index].tag += 1;
}

kernel void summarise(device Cloud &cloud [[buffer(SlotCloud)]], device int &factor)
{
    cloud.active = !cloud.active;
    cloud.particles[0].position = cloud.frame * cloud.particles[1].position;
    cloud.particles[0].mass = cloud.ring.last().y;
    cloud.mood = Mood::wild;
    cloud.total = (cloud.counts[0][1] + cloud.counts[1][0]) * factor;
}

kernel void layouts(device const float3 *a, device const half3 *b, device const packed_float3 *c,
                    device const bool3 *d, device const float3x3 *e, device const float3x2 *f,
                    device const long2 *g, device const packed_uchar3 *h)
{
}
