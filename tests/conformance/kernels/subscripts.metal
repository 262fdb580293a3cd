#include <metal_stdlib>
using namespace metal;

kernel void neighbours(device const int *image, device int *out, uint2 size [[threads_per_grid]],
                       uint2 place [[thread_position_in_grid]])
{
    uint index = place.y * size.x + place.x;
    if (place.x > 0 && place.y > 0 && place.x < size.x - 1 && place.y < size.y - 1) {
        out[index] += image[index - 1] + 2 * image[index + 1] + 3 * image[index - size.x] +
                      4 * image[index + size.x];
    }
}

// The sum passes 2^32 between the last thread that is left out and the first that is not.
kernel void wrapping(device const int *values, device int *out, constant uint &shift,
                     uint index [[thread_position_in_grid]])
{
    if (index >= -shift) {
        out[index] = values[index + shift];
    }
}

kernel void wrapping_in_groups(device const int *values, device int *out, constant uint &shift,
                               uint group [[threadgroup_position_in_grid]],
                               uint size [[dispatch_threads_per_threadgroup]],
                               uint own [[thread_position_in_threadgroup]])
{
    uint index = group * size + own;
    if (index >= -shift) {
        out[index] = values[index + shift];
    }
}

template <typename T>
void mirror(thread T &index, uint count)
{
    index = T(count) - 1 - index;
}

// Each index seems to go up with the thread's, and really goes down.
kernel void mirrored(device const int *values, device int *out, uint count [[threads_per_grid]],
                     uint index [[thread_position_in_grid]])
{
    uint from_start = index + 0;
    int from_end = int(index + count);
    mirror(from_start, count);
    mirror(from_end, count);
    device const int *end = values + count;
    out[index] = values[from_start] + 2 * end[from_end];
}

struct TellsTypes {
    int operator[](int index) const { return 1000 + index; }
    int operator[](uint index) const { return 2000 + index; }
    int operator[](long index) const { return 3000 + index; }
};

kernel void overloaded(device int *out, uint index [[thread_position_in_grid]])
{
    TellsTypes teller;
    out[index + 0] = teller[index + 1] + teller[int(index) + 1];
}

constant uint offsets[] = {10, 20, 30};

kernel void shadowed(device int *out, uint position [[thread_position_in_grid]])
{
    uint index = position + 0;
    int total = 0;
    {
        constexpr uint first = 0, index = 2;
        static_assert(offsets[index + first] == 30, "the inner one is a constant");
        total += offsets[index + first];
    }
    out[index] = total + index;
}

kernel void with_lambda(device int *out, uint index [[thread_position_in_grid]])
{
    auto store = [out, index](int value) { out[index + 0] = value; };
    store(index + 30);
}

template <typename T>
kernel void numbered(device T *out, uint index [[thread_position_in_grid]])
{
    out[index + 0] = index + 30;
}

typedef decltype(numbered<int>) Numbered;
template [[host_name("by_typedef")]] kernel Numbered numbered<int>;
template [[host_name("by_parameters")]] kernel void numbered<uint>(device uint *, uint);

kernel void add_place(device uint *out, uint3 size [[threads_per_grid]], uint3 place [[thread_position_in_grid]])
{
    uint index = (place.z * size.y + place.y) * size.x + place.x;
    out[index] += index + 1;
}
