#include "daemon/backends/cuda/device.h"

#include "daemon/backends/cuda/recording.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"

#include <errno.h>
#include <fcntl.h>

/* Addresses that stay unmapped on both sides, so that running off an end faults. */
#define GAP_SIZE (16 * MIB)

void cuda_memory_release(void *memory)
{
    CudaMemory *own = memory;
    cuda_use(own->device);
    cuda_forbid_recording();
    if (own->address && own->kind == MEMORY_HOST) {
        cuda.host_unregister(own->host.data);
    } else if (own->address) {
        cuda.unmap(own->address, own->size);
    }
    if (own->reservation) {
        cuda.address_free(own->reservation, own->size + 2 * GAP_SIZE);
    }
    cuda_allow_recording();
    mapping_close(&own->host);
    free(own);
}

static CudaMemory *memory_new(const CudaDevice *device, MemoryKind kind, uint64_t size)
{
    CudaMemory *memory = NEW(CudaMemory);
    *memory = (CudaMemory){.device = device, .kind = kind, .size = size};
    cuda_use(device);
    return memory;
}

static void *kept_if(bool sound, CudaMemory *memory)
{
    if (!sound) {
        cuda_memory_release(memory);
    }
    return sound ? memory : NULL;
}

static bool map_host_memory(CudaMemory *memory, int descriptor, Error *error)
{
    if (!mapping_open(&memory->host, descriptor, 0, memory->size)) {
        return FAIL(error, ERROR_OUT_OF_MEMORY, "cannot map %s: %s", size_text(memory->size).text,
                    strerror(errno));
    }
    Error refusal = {0};
    cuda_forbid_recording();
    CudaResult pinned =
        cuda.host_register(memory->host.data, memory->size, CUDA_HOST_REGISTER_DEVICE_MAP);
    cuda_allow_recording();
    if (!cuda_check_aside(pinned, "pin host memory", &refusal)) {
        log_line("%s; it will be copied more slowly", error_message(&refusal));
        error_clear(&refusal);
        return true;
    }
    return cuda_check_aside(cuda.host_address(&memory->address, memory->host.data, 0),
                            "address host memory", error);
}

/* The mapping keeps the allocation alive, so the handle is released either way. */
static bool map_allocation(CudaMemory *memory, CudaAllocation allocation, Error *error)
{
    const CudaAccess access = {{CUDA_LOCATION_DEVICE, memory->device->handle},
                               CUDA_ACCESS_READ_WRITE};
    cuda_forbid_recording();
    CudaResult result =
        cuda.address_reserve(&memory->reservation, memory->size + 2 * GAP_SIZE, 0, 0, 0);
    result =
        result ? result : cuda.map(memory->reservation + GAP_SIZE, memory->size, 0, allocation, 0);
    memory->address = result ? 0 : memory->reservation + GAP_SIZE;
    result = result ? result : cuda.set_access(memory->address, memory->size, &access, 1);
    cuda.allocation_release(allocation);
    cuda_allow_recording();
    return cuda_check_aside(result, "map device memory", error);
}

void *cuda_memory_import(void *device, MemoryKind kind, int descriptor, uint64_t size, Error *error)
{
    CudaMemory *memory = memory_new(device, kind, size);
    if (kind == MEMORY_HOST) {
        return kept_if(map_host_memory(memory, descriptor, error), memory);
    }
    CudaAllocation allocation;
    void *handle =
        (void *)(intptr_t)descriptor; // NOLINT(performance-no-int-to-ptr): the driver's way
    return kept_if(
        cuda_check_aside(cuda.allocation_import(&allocation, handle, CUDA_HANDLE_POSIX_DESCRIPTOR),
                         "import device memory", error) &&
            map_allocation(memory, allocation, error),
        memory);
}

void *cuda_memory_create(void *device, uint64_t size, int *descriptor, Error *error)
{
    CudaMemory *memory = memory_new(device, MEMORY_DEVICE, size);
    const CudaAllocationProperties properties = {
        .type = CUDA_ALLOCATION_PINNED,
        .handle_types = CUDA_HANDLE_POSIX_DESCRIPTOR,
        .location = {CUDA_LOCATION_DEVICE, memory->device->handle},
    };
    CudaAllocation allocation;
    if (!cuda_check_aside(cuda.allocation_create(&allocation, size, &properties, 0), "allocate",
                          error)) {
        error_prefix(error, "%s of device memory: ", size_text(size).text);
        return kept_if(false, memory);
    }
    CudaResult exported =
        cuda.allocation_export(descriptor, allocation, CUDA_HANDLE_POSIX_DESCRIPTOR, 0);
    if (exported == CUDA_OK) {
        fcntl(*descriptor, F_SETFD, FD_CLOEXEC);
    }
    return kept_if(map_allocation(memory, allocation, error) &&
                       cuda_check_aside(exported, "export device memory", error),
                   memory);
}

bool cuda_memory_copy(void *memory, uint64_t offset, void *host, uint64_t size, bool to_host,
                      Error *error)
{
    CudaMemory *own = memory;
    if (own->kind == MEMORY_HOST) {
        return host_memory_copy(&own->host, offset, host, size, to_host, error);
    }
    cuda_use(own->device);
    CudaAddress there = own->address + offset;
    CudaResult result =
        cuda.copy(to_host ? (uintptr_t)host : there, to_host ? there : (uintptr_t)host, size, NULL);
    return cuda_check(result ? result : cuda.stream_finish(NULL), "copy an array", error);
}
