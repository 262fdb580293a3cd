#include <metal_stdlib>
#include "scene.h"
using namespace metal;

// One thread for each place in the scene's array of bodies.
kernel void advance(device Scene &scene [[buffer(0)]], device int &steps [[buffer(1)]],
                    uint index [[thread_position_in_grid]])
{
    if (int(index) >= scene.body_count) {
        return;
    }
    device Body &body = scene.bodies[index];
    for (int step = 0; step < steps; step++) {
        for (int axis = 0; axis < 2; axis++) {
            for (int force = 0; force < MAX_FORCES; force++) {
                const float push = scene.forces[force].direction[axis] * scene.forces[force].strength;
                body.velocity[axis] += push / body.mass * scene.time_step;
            }
            body.position[axis] += body.velocity[axis] * scene.time_step;
        }
    }
}
