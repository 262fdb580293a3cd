#include "daemon/jobs/engine.h"

#include "daemon/jobs/names.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"
#include "daemon/worker/probe.h"

typedef struct FoundDevice {
    const char *backend;
    size_t index;
    DeviceInfo info;
} FoundDevice;

void engine_open(Engine *engine, uv_loop_t *loop, const Config *config)
{
    *engine = (Engine){.loop = loop, .config = config};
    FoundDevice *found = NULL;
    size_t found_count = 0;
    for (const Backend *const *backend = backends; *backend; backend++) {
        DeviceInfo listed[MAX_DEVICES_PER_BACKEND];
        size_t count = probe_devices((*backend)->name, &config->backend, listed);
        for (size_t index = 0; index < count; index++) {
            *APPEND(found, found_count) = (FoundDevice){(*backend)->name, index, listed[index]};
        }
    }
    engine->devices = allocate(found_count * sizeof(Device));
    for (; engine->device_count < found_count; engine->device_count++) {
        const FoundDevice *device = &found[engine->device_count];
        device_open(&engine->devices[engine->device_count], engine, device->backend, device->index,
                    &device->info);
        log_line("device %s: %s%s", device->info.name,
                 device->info.problem[0] ? "unavailable: " : device->info.description,
                 device->info.problem);
    }
    free(found);
    engine->commons = owner_create(engine, "named arrays", 0);
}

static Device *best_device(Engine *engine, Error *error)
{
    Device *best = NULL;
    for (Device *device = engine->devices; device < engine->devices + engine->device_count;
         device++) {
        if (!device->info.problem[0] &&
            (!best || device->info.preference > best->info.preference)) {
            best = device;
        }
    }
    if (!best) {
        error_set(error, ERROR_NO_DEVICE, "no device is available");
        for (size_t index = 0; index < engine->device_count; index++) {
            buffer_printf(&error->message, "\n  %s: %s", engine->devices[index].info.name,
                          engine->devices[index].info.problem);
        }
    }
    return best;
}

/* "cuda" is cuda:0. A back end that found nothing answers to every number, to say why. */
static bool answers_to(const Device *device, Text name)
{
    size_t colon = smaller(text_find(name, ":"), name.size);
    uint64_t index = 0;
    bool is_well_formed = colon == name.size || text_to_uint(text_from(name, colon + 1), &index);
    bool found_nothing = device->info.problem[0] && strcmp(device->info.name, device->backend) == 0;
    return is_well_formed && text_is((Text){name.data, colon}, device->backend) &&
           (index == device->index || found_nothing);
}

Device *engine_find_device(Engine *engine, Text name, Error *error)
{
    name = name.size > 0 ? name : text_of(engine->config->device.text);
    if (name.size == 0) {
        return best_device(engine, error);
    }
    for (Device *device = engine->devices; device < engine->devices + engine->device_count;
         device++) {
        if (!answers_to(device, name)) {
            continue;
        }
        if (device->info.problem[0]) {
            error_set(error, ERROR_NO_DEVICE, "the device %.*s is unavailable: %s", TEXT_ARGS(name),
                      device->info.problem);
        }
        return device->info.problem[0] ? NULL : device;
    }
    error_set(error, ERROR_NO_DEVICE, "there is no device '%.*s' here; the devices are",
              TEXT_ARGS(name));
    for (size_t index = 0; index < engine->device_count; index++) {
        const DeviceInfo *info = &engine->devices[index].info;
        buffer_printf(&error->message, "%s %s%s", index > 0 ? "," : "", info->name,
                      info->problem[0] ? " (unavailable)" : "");
    }
    return NULL;
}

bool engine_turn(Engine *engine, bool before_sleep)
{
    bool made_progress = false;
    /* A job that ends on one device can release one on another, so this goes on until none does. */
    for (bool again = true; again; made_progress |= again) {
        again = waiters_wake(&engine->woken);
        for (Device *device = engine->devices; device < engine->devices + engine->device_count;
             device++) {
            again |= device->supervisor && supervisor_collect(device->supervisor, before_sleep);
            again |= queue_dispatch(device);
        }
    }
    return made_progress;
}

uint64_t engine_poll_window_ns(const Engine *engine)
{
    /* Not for jobs on the CPU, which have a better use for the core. */
    bool awaits_gpu = false;
    for (size_t index = 0; index < engine->device_count; index++) {
        awaits_gpu |= engine->devices[index].info.is_gpu &&
                      queue_count_in_flight(&engine->devices[index].queue) > 0;
    }
    return engine->config->poll_microseconds * 1000 * (awaits_gpu ? BUSY_POLL_FACTOR : 1);
}

size_t engine_unfinished_jobs(const Engine *engine)
{
    size_t count = 0;
    for (size_t index = 0; index < engine->device_count; index++) {
        count += engine->devices[index].unfinished_jobs;
    }
    return count;
}

void engine_close(Engine *engine)
{
    for (size_t index = 0; index < engine->device_count; index++) {
        device_close(&engine->devices[index]);
    }
}

bool engine_has_workers(const Engine *engine)
{
    bool has_workers = false;
    for (size_t index = 0; index < engine->device_count; index++) {
        has_workers |= engine->devices[index].supervisor != NULL;
    }
    return has_workers;
}

void engine_free(Engine *engine)
{
    names_free(engine);
    owner_leave(engine->commons);
    for (size_t index = 0; index < engine->device_count; index++) {
        device_free(&engine->devices[index]);
    }
    uv_run(engine->loop, UV_RUN_NOWAIT);
    free(engine->devices);
}
