/* Compiles kernels with the system's C++ compiler, and loads them. */
#pragma once

#include "daemon/backends/cpu/team.h"
#include "daemon/msl/launch.h"
#include "daemon/msl/library.h"

typedef struct CpuPipeline {
    void *module;
    void (*entry)(const void *launch, unsigned part, unsigned parts, const CpuScratch *scratch);
    LaunchLayout layout;
    bool needs_fibers;
    double thread_ns; /* what one thread of its grid took last time; 0 before the first */
} CpuPipeline;

bool cpu_target_open(MslTarget *target, const BackendSettings *settings, Error *error);

/* The Backend's calls of the same names. */
void *cpu_pipeline_create(void *library, const PipelineRequest *request, PipelineReport *report,
                          Error *error);
void cpu_pipeline_destroy(void *pipeline);
