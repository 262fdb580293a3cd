/*
 * The one interface to a kind of device, shaped after Metal. Nothing outside a back end's folder
 * depends on which one it is.
 *
 * Only workers and probes call a back end; the front loads no GPU library. A worker opens one
 * device and keeps it until it exits. Handles are the back end's own objects. The worker releases
 * one only when no unfinished work uses it.
 */
#pragma once

#include "daemon/backends/signature.h"
#include "daemon/backends/work.h"
#include "daemon/support/digest.h"
#include "proto/paths.h"

#include <stdatomic.h>

/* Plain bytes, as they pass between processes of the same build. */
typedef struct BackendSettings {
    Path cache_folder;
    Path compiler; /* of C++ */
    Path nvrtc;    /* empty to search for it */
    uint64_t cache_size;
    double compile_timeout;
    uint64_t cpu_threads; /* 0 for one a core */
} BackendSettings;

/* Plain bytes too. */
typedef struct DeviceInfo {
    char name[32]; /* such as "cuda:0" */
    char description[128];
    char problem[512];   /* why it cannot be used, and the remedy; empty if it can */
    uint32_t preference; /* the default device has the highest */
    bool is_gpu;
    bool wakes_when_idle; /* its driver has a thread that never rests */
    bool has_own_memory;  /* resident arrays come from memory_create, not from host memory */
    bool started_groups_keep_running; /* so a group may wait for one that started before it */
    uint64_t memory_size;
    uint32_t compute_units;
    uint32_t max_group_extents[3];
    uint32_t threadgroup_memory; /* bytes for a group */
    uint32_t batch_limit;        /* the most works for one submit */

    /* How our declarations of the system's interface compare with its own, where it can say. */
    struct {
        uint32_t calls;
        uint32_t compared;
        char differences[1024]; /* one a line */
    } interface;
} DeviceInfo;

#define MAX_DEVICES_PER_BACKEND 16

/* Sizes of device memory are multiples of this. */
#define DEVICE_MEMORY_GRANULE (2 * MIB)

typedef enum MemoryKind {
    MEMORY_HOST,
    MEMORY_DEVICE
} MemoryKind;

typedef struct Constant {
    Text name; /* or its index, in digits */
    size_t count;
    Number values[4];
} Constant;

typedef struct PipelineRequest {
    const char *kernel;
    const Constant *constants;
    size_t constant_count;
} PipelineRequest;

typedef struct PipelineReport {
    Signature signature; /* finished; the caller frees it, also after a failure */
    bool compiled;       /* false if it came from the cache on disk */
} PipelineReport;

/* How far the device has come on a lane, in a page of its own that the front can still read after
 * the worker has died. A back end that has the device write the works' numbers here says so. A
 * fault is then known to lie in the work after `finished`, or in one up to `joined`. */
typedef struct LaneProgress {
    _Alignas(4096) _Atomic uint32_t finished;
    _Atomic uint32_t joined; /* the last of several works that began as one */
    atomic_bool is_exact;
} LaneProgress;

typedef struct LaneOptions {
    bool overtakes; /* its works go ahead of, or beside, those of the other lane */
    LaneProgress *progress;
} LaneOptions;

typedef struct Backend {
    const char *name;

    /* Its compiles cannot be killed, so the worker is replaced if one overruns. It is also if a
     * build fails with ERROR_INTERRUPTED, which says that this process has lost its compiler. */
    bool compiles_in_process;

    /* Runs in a process of its own. With no device, it lists one that has a problem. */
    size_t (*list_devices)(const BackendSettings *settings,
                           DeviceInfo devices[MAX_DEVICES_PER_BACKEND]);

    /* `settings` outlives the device. */
    void *(*device_open)(const BackendSettings *settings, size_t index, Error *error);

    /* These are called on several threads at once, also for one library, and only library_open
     * must be quick.
     * `source` is whole, with its macros defined, and outlives the library. A library puts off
     * its work, and errors, until it is asked for something. Pipelines outlive it. */
    void *(*library_open)(void *device, Text source, bool fast_math);
    bool (*library_kernels)(void *library, Container *names, Error *error);
    void (*library_close)(void *library);
    void *(*pipeline_create)(void *library, const PipelineRequest *request, PipelineReport *report,
                             Error *error);
    void (*pipeline_destroy)(void *pipeline);

    /* These may be called on any thread, while the others run. The descriptors stay the caller's.
     * The front keeps them, so memory outlives a worker and the next one imports it. */
    void *(*memory_import)(void *device, MemoryKind kind, int descriptor, uint64_t size,
                           Error *error);
    void *(*memory_create)(void *device, uint64_t size, int *descriptor,
                           Error *error); /* NULL without own memory */
    void (*memory_release)(void *memory);
    /* Copies to or from the caller's memory, on a lane's thread while no work is in flight. */
    bool (*memory_copy)(void *memory, uint64_t offset, void *host, uint64_t size, bool to_host,
                        Error *error);

    /* A lane runs works in order, with several in flight. A device has two, each with a thread that
     * submits and polls. A submit takes the first work and any number of the next, and says how
     * many. Every work that was submitted is polled, oldest first, until that says it has finished;
     * its failures, even those found at once, are in the work by then. */
    void *(*lane_open)(void *device, LaneOptions options, Error *error);
    size_t (*lane_submit)(void *lane, Work *const *works, size_t count);
    bool (*lane_poll)(void *lane, Work *work);

    /* Sleeps until the next poll would succeed. It is called on another thread, which then wakes
     * the lane's, and never while that work is being polled. NULL if submit finishes the work. */
    void (*lane_wait)(void *lane, const Work *work);

    /* The body of `metald --helper NAME`: a child process of the back end's own. May be NULL. */
    int (*helper_main)(int count, char **arguments);
} Backend;

/* Those that this system can have. Ends with NULL. */
extern const Backend *const backends[];

const Backend *backend_find(const char *name);

/* For back ends: the memory_copy of those whose memory starts with the host's Mapping of it. */
bool host_memory_copy(void *memory, uint64_t offset, void *host, uint64_t size, bool to_host,
                      Error *error);

/* For back ends: fills in a device that cannot be used. */
void device_set_problem(DeviceInfo *device, const char *format, ...) PRINTF_LIKE(2);

/* For back ends: a library's cache key, extended by all that the request says. */
Digest pipeline_request_digest(Digest library, const PipelineRequest *request);

/* For back ends: the request's value for a function constant, or NULL. */
const Constant *constant_find(const PipelineRequest *request, Text name, Text index);

/* For back ends: a value for a constant that was not given. A required one gets 1, since it is
 * often a divisor or a length. */
Constant constant_stand_in(Text name, size_t width, bool is_required);

/* For back ends: stores a constant as `width` values of `dtype`, by the rules of binding. */
bool constant_pack(const Constant *constant, Dtype dtype, size_t width, void *target, Error *error);

/* For back ends: these say that there is no such thing, and list `names`, which have commas. */
void refuse_unknown_kernel(const char *kernel, const char *names, Error *error);
void refuse_unknown_constant(const Constant *constant, const char *names, Error *error);
