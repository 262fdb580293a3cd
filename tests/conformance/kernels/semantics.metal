#include <metal_stdlib>
using namespace metal;

kernel void layouts(device uint2 *out)
{
    out[0] = uint2(sizeof(float3), alignof(float3));
    out[1] = uint2(sizeof(half3), alignof(half3));
    out[2] = uint2(sizeof(packed_float3), alignof(packed_float3));
    out[3] = uint2(sizeof(bool3), alignof(bool3));
    out[4] = uint2(sizeof(float3x3), alignof(float3x3));
    out[5] = uint2(sizeof(float3x2), alignof(float3x2));
}

kernel void diagonal(constant float &value, device float3x2 *out)
{
    *out = float3x2(value);
}

template <typename T>
struct Pair {
    T first, second;
};

// The operands are sums and products, to show that they stay grouped as they were written.
kernel void shifts(device const uint *values, device const int *counts, device long *out,
                   uint index [[thread_position_in_grid]])
{
    const uint value = values[index];
    const int count = counts[index];
    const Pair<Pair<uint>> nested = {{value, 1}, {2, 3}};
    uint left = value, right = value;
    left <<= count;
    right >>= count + 1;
    out += index * 10;
    out[0] = value << count;
    out[1] = int(value) >> count;
    out[2] = nested.first.first>>count * 2 - 3 + count;
    out[3] = long(value) << count;
    out[4] = uchar(value) << count;
    out[5] = left;
    out[6] = right;
    out[7] = 1u << 1 + count;
    out[8] = 5 < value>>count;
    out[9] = (uint2(value) << count).y;
}

struct Fraction {
    int top, bottom;
};

static Fraction operator/(Fraction left, int right)
{
    return {left.top, left.bottom * right};
}

// What a division by zero gives is unspecified, so those lanes store -7 instead.
kernel void divisions(device const int *tops, device const int *bottoms, device long *out,
                      uint index [[thread_position_in_grid]])
{
    const int top = tops[index], bottom = bottoms[index];
    int quotient = top, remainder = top;
    quotient /= bottom;
    remainder %= bottom;
    const long results[] = {top / bottom,
                            top % bottom,
                            quotient,
                            remainder,
                            uint(top) / bottom,
                            3L * top / -long(bottom) * 2,
                            (int2(top) / bottom).y};
    const bool is_unspecified = bottom == 0 || (top == INT_MIN && bottom == -1);
    for (int column = 0; column < 7; column++) {
        out[index * 9 + column] = results[column];
        if (is_unspecified) {
            out[index * 9 + column] = -7;
        }
    }
    out[index * 9 + 7] = (Fraction{1, 1} / bottom).bottom;
    out[index * 9 + 8] = isinf(1.0f / bottom);
}

typedef int Count;

static int returned(float value)
{
    return value;
}

template <typename T, typename From>
static T converted(From value)
{
    return T(value);
}

kernel void to_integers(device const float *values, device int *out, device long *wide,
                        uint index [[thread_position_in_grid]])
{
    const float value = values[index];
    const int unused = 0, declared = value;
    Pair<int> pair;
    pair.second = value + unused;
    out += index * 11;
    out[0] = int(value);
    out[1] = (int)value;
    out[2] = static_cast<Count>(value);
    out[3] = value;
    out[4] = declared;
    out[5] = pair.second;
    out[6] = returned(value);
    out[7] = converted<int>(value);
    out[8] = -(Count)-value;
    out[9] = int2(float2(value)).y;
    out[10] += value;
    wide += index * 5;
    wide[0] = long(value);
    wide[1] = uint(value);
    wide[2] = (unsigned short)value;
    wide[3] = char(value);
    wide[4] = int(half(value));
}

// Each result tells by its rounding in which type the conditional was worked out.
kernel void conditionals(device const half *halves, device const float *floats, device float *out,
                         uint index [[thread_position_in_grid]])
{
    const half small = halves[index];
    const float large = floats[index];
    const packed_float3 packed = float3(large);
    float first = 0, second = 0;
    (index % 2 ? first : second) = 1;
    device const float *maybe = index ? floats : 0;
    out += index * 6;
    out[0] = small > 0 ? small : large;
    out[1] = (small > 0 ? small : 2049) + half(1);
    out[2] = large < -1 ? 1 : large > 1 ? small : large;
    out[3] = (index % 2 ? packed : float3(small)).z;
    out[4] = first;
    out[5] = maybe != nullptr;
}

struct Fields {
    uint low : 4, high : 12;
};

static void store(device float *target, float value)
{
    *target = value;
}

template <int Count>
struct Sized {
    static constexpr constant int count = Count;
};

// Forms that look like those above, and must keep their meaning.
kernel void look_alikes(constant int &three, device float *out)
{
    enum { one = 1, two = one << one };
    const Fields fields = {5, 9};
    const float2x2 matrix(6);
    float rows[1][2] = {{1, 2}};
    thread float (*row)[2] = rows;
    const bool is_set = 0.5f;
    three > 0 ? store(out, 1) : store(out, 2);
    out[1] = three > 0 ? fields.high : fields.low;
    out[2] = Sized<8 / two>::count + Sized<(8 >> two)>::count;
    out[3] = sizeof(int) * three + (int)sizeof(half) / two;
    out[4] = one < three && three > 4 >> one;
    out[5] = (*row)[1] + is_set;
    out[6] = (-matrix / three)[1][1];
}
