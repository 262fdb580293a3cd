// out = a + b. The planner defines:
//   A_TYPE, B_TYPE, OUT_TYPE   the element types
//   A_STEP, B_STEP             for add_flat: 1 for an array, 0 for a single value
//   AXIS_COUNT                 for add_broadcast
#include <metal_stdlib>
using namespace metal;

typedef A_TYPE A;
typedef B_TYPE B;
typedef OUT_TYPE Out;

// As in NumPy, both operands take the result's type first.
static Out sum_of(A a, B b)
{
    return Out(Out(a) + Out(b));
}

kernel void add_flat(device const A *a [[buffer(0)]], device const B *b [[buffer(1)]],
                     device Out *out [[buffer(2)]], constant ulong &first [[buffer(3)]],
                     uint position [[thread_position_in_grid]])
{
    const ulong index = first + position;
    out[index] = sum_of(a[index * A_STEP], b[index * B_STEP]);
}

// An axis of the result, and how far each operand moves along it: 0 where it is repeated.
struct Axis {
    ulong extent;
    ulong a_stride;
    ulong b_stride;
};

// `axes` starts with the last one.
kernel void add_broadcast(device const A *a [[buffer(0)]], device const B *b [[buffer(1)]],
                          device Out *out [[buffer(2)]], constant Axis *axes [[buffer(3)]],
                          constant ulong &first [[buffer(4)]],
                          uint position [[thread_position_in_grid]])
{
    const ulong index = first + position;
    ulong rest = index;
    ulong a_index = 0;
    ulong b_index = 0;
    for (uint axis = 0; axis < AXIS_COUNT; axis++) {
        const ulong along = axis + 1 < AXIS_COUNT ? rest % axes[axis].extent : rest;
        a_index += along * axes[axis].a_stride;
        b_index += along * axes[axis].b_stride;
        rest /= axes[axis].extent;
    }
    out[index] = sum_of(a[a_index], b[b_index]);
}
