#include "daemon/backends/cpu/cpu.h"

#include "daemon/backends/cpu/blas.h"
#include "daemon/backends/cpu/pipeline.h"
#include "daemon/support/memory.h"
#include "daemon/support/threads.h"
#include "proto/shared_memory.h"

#include <errno.h>
#include <stdio.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

/* For a shorter part, waking another thread costs more than it saves. */
#define SHORTEST_PART_NS 20000
#define SHARED_COPY_SIZE MIB

/* More parts than threads, so that an uneven grid or a busy core does not hold up the end. */
#define PARTS_PER_THREAD 16

static unsigned thread_count(const BackendSettings *settings)
{
    return settings->cpu_threads ? (unsigned)settings->cpu_threads : available_cores();
}

static void describe_processor(char *description, size_t size)
{
    snprintf(description, size, "CPU");
#ifdef __APPLE__
    sysctlbyname("machdep.cpu.brand_string", description, &size, NULL, 0);
#else
    Buffer file = {0};
    buffer_read_file(&file, "/proc/cpuinfo", 64 * KIB);
    Text rest = text_of_buffer(&file);
    for (Text line; text_next_line(&rest, &line);) {
        if (text_starts_with(line, "model name") && text_find(line, ":") != SIZE_MAX) {
            snprintf(description, size, "%.*s",
                     TEXT_ARGS(text_trim(text_from(line, text_find(line, ":") + 1))));
            break;
        }
    }
    buffer_free(&file);
#endif
}

static size_t list_devices(const BackendSettings *settings,
                           DeviceInfo devices[MAX_DEVICES_PER_BACKEND])
{
    devices[0] = (DeviceInfo){
        .name = "cpu",
        .memory_size = physical_memory(),
        .compute_units = thread_count(settings),
        .max_group_extents = {CPU_MAX_GROUP_SIZE, CPU_MAX_GROUP_SIZE, CPU_MAX_GROUP_SIZE},
        .threadgroup_memory = CPU_THREADGROUP_MEMORY,
        .batch_limit = 1,
    };
    describe_processor(devices[0].description, sizeof devices[0].description);
    Error error = {0};
    CpuTarget *target = cpu_target_create(settings, false, &error);
    if (!target) {
        device_set_problem(&devices[0], "%s", error_message(&error));
    }
    free(target);
    error_clear(&error);
    return 1;
}

static void *device_open(const BackendSettings *settings, size_t index, Error *error)
{
    (void)index;
    return cpu_target_create(settings, false, error);
}

static void *memory_import(void *device, MemoryKind kind, int descriptor, uint64_t size,
                           Error *error)
{
    (void)device;
    (void)kind;
    Mapping *mapping = NEW(Mapping);
    if (!mapping_open(mapping, descriptor, 0, size)) {
        error_set(error, ERROR_OUT_OF_MEMORY, "cannot map %s: %s", size_text(size).text,
                  strerror(errno));
        free(mapping);
        return NULL;
    }
    mapping_prefer_huge_pages(mapping, size);
    return mapping;
}

static void memory_release(void *memory)
{
    mapping_close(memory);
    free(memory);
}

/* Each lane has threads of its own, and the system shares the cores between the two. */
static void *lane_open(void *device, LaneOptions options, Error *error)
{
    (void)options;
    (void)error;
    return team_start(thread_count(((MslTarget *)device)->settings));
}

static char *region_start(const Region *region)
{
    return ((Mapping *)region->memory.object)->data + region->offset;
}

static void link_regions(const Work *work, const Step *step, Links links, const uint64_t *addresses)
{
    for (const Binding *target = links.begin; target < links.end; target++) {
        const Binding *holder = &work->bindings[step->first_binding + target->link.holder];
        uint64_t address = addresses[target->region] + target->offset;
        if (holder->kind == BINDING_REGION) {
            memcpy(region_start(&work->regions[holder->region]) + holder->offset +
                       target->link.offset,
                   &address, sizeof address);
        }
    }
}

static unsigned count_parts(const Team *team, const CpuPipeline *pipeline, uint64_t threads)
{
    uint64_t most = smaller(threads, (uint64_t)team_size(team) * PARTS_PER_THREAD);
    double worthwhile = pipeline->thread_ns * (double)threads / SHORTEST_PART_NS;
    if (pipeline->thread_ns == 0 || worthwhile >= (double)most) {
        return (unsigned)most;
    }
    /* Whole rounds, so that no thread has a last part to itself. */
    uint64_t parts = larger((uint64_t)worthwhile, 1);
    return (unsigned)(parts < team_size(team) ? parts : parts - parts % team_size(team));
}

static bool dispatch(Team *team, const Work *work, const Step *step, const uint64_t *addresses,
                     Error *error)
{
    if (step->call == CALL_MATMUL && blas_multiply(work, step, addresses, team_size(team))) {
        return true;
    }
    CpuPipeline *pipeline = step->pipeline.object;
    Launch launch;
    launch_pack(&launch, pipeline->layout, work, step, addresses);
    link_regions(work, step, step_links(work, step, pipeline->layout.slot_count), addresses);
    uint64_t threads = volume_of(step->grid.threads);
    Task task = {
        .run_part = pipeline->entry,
        .context = &launch,
        .parts = count_parts(team, pipeline, threads),
        .fibers = pipeline->needs_fibers ? (unsigned)volume_of(step->grid.group_size) : 0,
    };
    bool done = team_run(team, &task, error);
    pipeline->thread_ns = (double)(team_work_ns(team) + 1) / (double)threads;
    return done;
}

typedef struct Copy {
    char *target;
    const char *source; /* NULL for zeros */
    uint64_t size;
} Copy;

static void copy_part(const void *context, unsigned part, unsigned parts, const CpuScratch *scratch)
{
    (void)scratch;
    const Copy *copy = context;
    uint64_t each = round_up(divide_up(copy->size, parts), REGION_ALIGNMENT);
    uint64_t start = smaller(each * part, copy->size);
    uint64_t size = smaller(each, copy->size - start);
    if (copy->source) {
        memcpy(copy->target + start, copy->source + start, size);
    } else {
        memset(copy->target + start, 0, size);
    }
}

static bool copy_or_fill(Team *team, const Work *work, const Step *step, Error *error)
{
    const Binding *source = &work->bindings[step->first_binding];
    const Binding *target = step->kind == STEP_COPY ? source + 1 : source;
    Copy copy = {region_start(&work->regions[target->region]) + target->offset, NULL, target->size};
    if (step->kind == STEP_COPY) {
        copy.source = region_start(&work->regions[source->region]) + source->offset;
    }
    unsigned parts = (unsigned)smaller(divide_up(copy.size, SHARED_COPY_SIZE), team_size(team));
    return team_run(team, &(Task){copy_part, &copy, parts, 0}, error);
}

static void run_work(Team *team, Work *work)
{
    uint64_t *addresses = allocate(work->region_count * sizeof *addresses);
    for (size_t index = 0; index < work->region_count; index++) {
        addresses[index] = (uintptr_t)region_start(&work->regions[index]);
    }
    uint64_t start = monotonic_ns();
    bool sound = true;
    for (const Step *step; sound && (step = work_next_step(work));) {
        sound = step->kind == STEP_DISPATCH ? dispatch(team, work, step, addresses, &work->error)
                                            : copy_or_fill(team, work, step, &work->error);
    }
    work->run_ns = monotonic_ns() - start;
    free(addresses);
}

static size_t lane_submit(void *lane, Work *const *works, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        run_work(lane, works[index]);
    }
    return count;
}

static bool lane_poll(void *lane, Work *work)
{
    (void)lane;
    (void)work;
    return true;
}

const Backend cpu_backend = {
    .name = "cpu",
    .list_devices = list_devices,
    .device_open = device_open,
    .library_open = msl_library_open,
    .library_kernels = msl_library_kernels,
    .library_close = msl_library_close,
    .pipeline_create = cpu_pipeline_create,
    .pipeline_destroy = cpu_pipeline_destroy,
    .memory_import = memory_import,
    .memory_release = memory_release,
    .memory_copy = host_memory_copy,
    .lane_open = lane_open,
    .lane_submit = lane_submit,
    .lane_poll = lane_poll,
};
