// The runtime for NVIDIA GPUs, and a kernel's entry point there.
#pragma once

#include "cuda_target.hpp"

#include "stdlib.hpp"
#include "table.hpp"

namespace metald {

// Every block has the full size. In an edge group the threads that exist are the block's first,
// so that they fill whole warps as in Metal, and the others leave at once.
template <class Program>
METALD_INLINE void run_thread(const Launch<Program> &launch, char *threadgroup_memory)
{
    const LaunchGeometry &geometry = launch.geometry;
    Triple first = Triple::of(geometry.first_group);
    Triple group = {first.x + blockIdx.x, first.y + blockIdx.y, first.z + blockIdx.z};
    Triple size = Triple::of(geometry.group_size);
    Triple local = {threadIdx.x, threadIdx.y, threadIdx.z};
    if (geometry.has_smaller_groups) {
        size = size_of_group(geometry, group);
        if (Program::synchronizes && (size.x != blockDim.x || size.y != blockDim.y)) {
            local = size.point((local.z * blockDim.y + local.y) * blockDim.x + local.x);
        }
        if (local.x >= size.x || local.y >= size.y || local.z >= size.z) {
            return;
        }
    }
    Program::call(Program::load(launch.slots, threadgroup_memory),
                  Thread::in_group(geometry, group, size, local));
}

// The usual launch, without the tests for the others, which cost a brief kernel up to a sixth of
// its time: the whole grid, in whole groups, which have one axis if the kernel's positions do.
template <class Program>
METALD_INLINE void run_plain_thread(const Launch<Program> &launch, char *threadgroup_memory)
{
    constexpr bool is_flat = Program::is_flat;
    const Triple size = {blockDim.x, is_flat ? 1 : blockDim.y, is_flat ? 1 : blockDim.z};
    const Triple local = {threadIdx.x, is_flat ? 0 : threadIdx.y, is_flat ? 0 : threadIdx.z};
    const Triple group = {blockIdx.x, blockIdx.y, blockIdx.z};
    const Triple global = {group.x * size.x + local.x, group.y * size.y + local.y,
                           group.z * size.z + local.z};
    Program::call(Program::load_plain(launch.slots, threadgroup_memory),
                  Thread{launch.geometry, global, group, local, size});
}

// Only a kernel that knows nothing of groups can have its threads dealt out anew.
template <class Program>
constexpr bool can_be_chained =
    !Program::synchronizes && !Program::knows_groups &&
    (Program::group_limit == 0 || Program::group_limit >= CHAIN_THREADS);

struct alignas(LAUNCH_SLOT_SIZE) AlignedChain : LaunchChain {};

template <class Program>
METALD_INLINE void run_chain(const AlignedChain &chain)
{
    if constexpr (can_be_chained<Program>) {
        for (uint turn = 0; turn < chain.count; turn++) {
            const auto &launch =
                *reinterpret_cast<const Launch<Program> *>(chain.launches + turn * chain.stride);
            const Triple grid = Triple::of(launch.geometry.threads);
#pragma unroll 1
            for (uint index = threadIdx.x; index < grid.volume(); index += CHAIN_THREADS) {
                const Triple global =
                    grid.y * grid.z == 1 ? Triple{index, 0, 0} : grid.point(index);
                Program::call(Program::load(launch.slots, nullptr),
                              Thread{launch.geometry, global, {}, {}, {}});
            }
            __syncthreads();
        }
    }
}

} // namespace metald

extern __shared__ __align__(32) char metald_threadgroup_memory[];

// The bound holds registers to what a group of that size may have, so that any such group runs.
#define METALD_KERNEL(Program, name, run)                                                          \
    extern "C" __global__ void __launch_bounds__(Program::group_limit ? Program::group_limit       \
                                                                      : 1024)                      \
        name(const __grid_constant__ metald::Launch<Program> launch)                               \
    {                                                                                              \
        metald::run<Program>(launch, metald_threadgroup_memory);                                   \
    }

#ifdef METALD_WITH_FAST_ENTRIES
// The chain's bound tells the daemon whether there is anything in it.
#define METALD_FAST_KERNELS(Program)                                                               \
    METALD_KERNEL(Program, metald_plain_entry, run_plain_thread)                                   \
    extern "C" __global__ void __launch_bounds__(metald::can_be_chained<Program> ? CHAIN_THREADS   \
                                                                                 : 1)              \
        metald_chain_entry(const __grid_constant__ metald::AlignedChain chain)                     \
    {                                                                                              \
        metald::run_chain<Program>(chain);                                                         \
    }
#else
#define METALD_FAST_KERNELS(Program)
#endif

#define METALD_ENTRY(Program)                                                                      \
    extern "C" {                                                                                   \
    __device__ metald::TableOf<Program> metald_table = metald::table_of<Program>();                \
    }                                                                                              \
    METALD_KERNEL(Program, metald_entry, run_thread)                                               \
    METALD_FAST_KERNELS(Program)
