/* Declared once, for scene.c and scene.metal. */
#pragma once

enum {
    MAX_BODIES = 4,
    MAX_FORCES = 2
};

typedef struct {
    float position[2];
    float velocity[2];
    float mass;
} Body;

typedef struct {
    float direction[2];
    float strength;
} Force;

typedef struct {
    Body bodies[MAX_BODIES];
    Force forces[MAX_FORCES];
    int body_count;
    float time_step;
} Scene;
