// One pass of a sum. The input is [outer, length, inner], and the output [outer, runs, inner]:
// the total of each run of `run` elements along `length`. The planner defines:
//   IN_TYPE, OUT_TYPE   the element types
//   TOTAL_TYPE          the type in which to add
//   CHUNK_WIDTH         for sum_by_groups: the elements in one load. Runs start at its multiples.
#include <metal_stdlib>
using namespace metal;

typedef IN_TYPE In;
typedef OUT_TYPE Out;
typedef TOTAL_TYPE Total;

struct Pass {
    ulong length;
    ulong inner;
    ulong run;
    ulong runs;
};

struct Run {
    ulong start; // in rows of `inner` elements
    uint count;
};

static Run find_run(constant Pass &pass, ulong number)
{
    const ulong outer = number / pass.runs;
    const ulong offset = (number - outer * pass.runs) * pass.run;
    return Run{outer * pass.length + offset, uint(min(pass.run, pass.length - offset))};
}

// A thread for each run of each column, so that neighbouring threads read neighbouring elements.
kernel void sum_columns(device const In *input [[buffer(0)]], device Out *output [[buffer(1)]],
                        constant Pass &pass [[buffer(2)]], constant ulong &first [[buffer(3)]],
                        uint position [[thread_position_in_grid]])
{
    const ulong index = first + position;
    const Run run = find_run(pass, index / pass.inner);
    device const In *column = input + run.start * pass.inner + index % pass.inner;
    Total total = 0;
    for (uint row = 0; row < run.count; row++) {
        total += Total(column[row * pass.inner]);
    }
    output[index] = Out(total);
}

// For a CPU, where inner is 1. Separate totals let the compiler use vector instructions without
// reordering any addition.
kernel void sum_by_threads(device const In *input [[buffer(0)]], device Out *output [[buffer(1)]],
                           constant Pass &pass [[buffer(2)]], constant ulong &first [[buffer(3)]],
                           uint position [[thread_position_in_grid]])
{
    constexpr uint lanes = 32;
    const Run run = find_run(pass, first + position);
    device const In *next = input + run.start;
    Total totals[lanes] = {};
    for (uint block = 0; block < run.count / lanes; block++, next += lanes) {
        for (uint lane = 0; lane < lanes; lane++) {
            totals[lane] += Total(next[lane]);
        }
    }
    for (uint lane = 0; lane < run.count % lanes; lane++) {
        totals[lane] += Total(next[lane]);
    }
    for (uint distance = lanes / 2; distance > 0; distance /= 2) {
        for (uint lane = 0; lane < distance; lane++) {
            totals[lane] += totals[lane + distance];
        }
    }
    output[first + position] = Out(totals[0]);
}

struct alignas(sizeof(In) * CHUNK_WIDTH) Chunk {
    In elements[CHUNK_WIDTH];
};

static Total total_of(Chunk chunk)
{
    Total total = 0;
    for (uint index = 0; index < CHUNK_WIDTH; index++) {
        total += Total(chunk.elements[index]);
    }
    return total;
}

// For a GPU, where inner is 1: a group of up to 256 threads for each run. They combine their
// totals in threadgroup memory, since Metal's SIMD functions take no 64-bit integers.
kernel void sum_by_groups(device const In *input [[buffer(0)]], device Out *output [[buffer(1)]],
                          constant Pass &pass [[buffer(2)]], constant ulong &first [[buffer(3)]],
                          uint group [[threadgroup_position_in_grid]],
                          uint member [[thread_position_in_threadgroup]],
                          uint members [[threads_per_threadgroup]])
{
    const ulong number = (first >> ctz(members)) + group;
    const Run run = find_run(pass, number);
    device const Chunk *chunks = reinterpret_cast<device const Chunk *>(input + run.start);
    const uint chunk_count = run.count / CHUNK_WIDTH;

    Total total = 0;
    uint index = member;
    // Four loads are under way before the first is needed.
    for (; index + 3 * members < chunk_count; index += 4 * members) {
        const Chunk loaded[4] = {chunks[index], chunks[index + members],
                                 chunks[index + 2 * members], chunks[index + 3 * members]};
        total += (total_of(loaded[0]) + total_of(loaded[1])) +
                 (total_of(loaded[2]) + total_of(loaded[3]));
    }
    for (; index < chunk_count; index += members) {
        total += total_of(chunks[index]);
    }
    if (member < run.count % CHUNK_WIDTH) {
        total += Total(input[run.start + chunk_count * CHUNK_WIDTH + member]);
    }

    threadgroup Total totals[256];
    totals[member] = total;
    for (uint distance = members / 2; distance > 0; distance /= 2) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        if (member < distance) {
            totals[member] += totals[member + distance];
        }
    }
    if (member == 0) {
        output[number] = Out(totals[0]);
    }
}
