#include <metal_stdlib>
using namespace metal;

constant int scale [[function_constant(0)]];
constant float2 shift [[function_constant(1)]];
constant bool has_bias [[function_constant(2)]];
constant bool is_biased = is_function_constant_defined(has_bias) && has_bias;

kernel void specialised(device float2 *values [[buffer(0)]],
                        constant float &bias [[buffer(1), function_constant(is_biased)]],
                        uint index [[thread_position_in_grid]])
{
    values[index] = values[index] * scale + shift;
    if (is_biased) {
        values[index] += bias;
    }
}

namespace outer {
namespace inner {

struct Complex {
    float real, imaginary;

    Complex(float real, float imaginary) : real(real), imaginary{imaginary} {}

    Complex operator*(Complex other) const
    {
        return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
    }
};

inline void exchange(thread float &left, thread float &right)
{
    const float kept = left;
    left = right;
    right = kept;
}

kernel void squared(device float2 *values, uint index [[thread_position_in_grid]])
{
    Complex value(values[index].x, values[index].y);
    value = value * value;
    ::outer::inner::exchange(value.real, value.imaginary);
    values[index] = float2(value.real, value.imaginary);
}

} // namespace inner
} // namespace outer

// A kernel may have the name of a function that it calls.
[[kernel]] void dot(const device float4 *a [[buffer(2)]], device float *out, constant float4 *b [[buffer(0)]],
                    uint index [[thread_position_in_grid]])
{
    out[index] = metal::dot(a[index], b[index] * 2);
}

kernel void as_bytes(device const void *anything, device uchar *bytes, uint index [[thread_position_in_grid]])
{
    bytes[index] = static_cast<device const uchar *>(anything)[index];
}

kernel void scale_in_place(device float *values, constant float &factor, uint index [[thread_position_in_grid]])
{
    values[index] = values[index] * factor + 1;
}

#define NS_ENUM(Type, Name) enum Name : Type Name; enum Name : Type
typedef NS_ENUM(int32_t, Side) { SideLeft = 4, SideRight };

namespace shortcut = outer::inner;

static float next(thread uint &state)
{
    return ++state;
}

static float weight(Side side)
{
    switch (side) {
    case SideLeft:
        return 10;
    case SideRight:
        return 20;
    }
}

static float first_of(const device float *values) { return values[0]; }
static float first_of(constant float *values) { return values[0]; }
static float first_of(thread float *values) { return values[0]; }

struct __attribute__((packed)) Tight {
    char tag;
    float value;
};

// Each row is something that C++, left to itself, reads differently.
kernel void idioms(device const float *input, device float4 *out)
{
    uint state = 0;
    out[0] = float4(next(state), next(state), float2(next(state), next(state)));
    const float4 one = {7};
    const float4 two = {input[0], 2};
    out[1] = one + two;
    const half above = input[0], below = -above, large = input[1];
    out[2] = float4(above > 0 ? above : 0, below > 0 ? below : 0.25, below < 0 ? -1.5h : below, large == 2049);
    float own = 3;
    out[3] = float4(first_of(input), first_of(&own), weight(Side(int(own) + 2)), sizeof(Tight));
}

constant int width [[function_constant(3)]], height [[function_constant(4)]];
constant int border = 2, area = (width + border) * height;

kernel void measure(device int *out)
{
    *out = area;
}

vertex float4 corner(uint number [[vertex_id]])
{
    return float4(number);
}

fragment half4 colour(texture2d<half> image [[texture(0)]])
{
    return image.read(uint2(0));
}
