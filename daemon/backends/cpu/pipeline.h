/* Compiles kernels with the system's C++ compiler, and loads them. */
#pragma once

#include "daemon/backends/cpu/team.h"
#include "daemon/msl/launch.h"
#include "daemon/msl/library.h"

typedef struct CpuTarget {
    MslTarget msl;
    bool checks_accesses; /* its kernels have the entry point of runtime/check.hpp */
    bool is_clang;
} CpuTarget;

typedef struct CpuPipeline {
    void *module;
    void (*entry)(const void *launch, unsigned part, unsigned parts, const CpuScratch *scratch);
    void (*checked_entry)(const void *launch, const CpuScratch *scratch, AccessCheck *check);
    LaunchLayout layout;
    bool needs_fibers;
    _Atomic double thread_ns; /* what one thread of its grid took last time; 0 before the first */
    Buffer parameter_names;   /* for the reports of a check; each ends in a NUL */
    uint32_t element_sizes[MAX_PARAMETERS];
} CpuPipeline;

/* Blocks while it tries the compiler. The caller frees the result. */
CpuTarget *cpu_target_create(const BackendSettings *settings, bool checks_accesses, Error *error);

/* The Backend's calls of the same names. */
void *cpu_pipeline_create(void *library, const PipelineRequest *request, PipelineReport *report,
                          Error *error);
void cpu_pipeline_destroy(void *pipeline);
