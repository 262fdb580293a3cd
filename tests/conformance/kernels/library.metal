#include <metal_stdlib>
using namespace metal;

kernel void packing(device const float4 *colours, device uint *words, device float4 *unpacked,
                    uint index [[thread_position_in_grid]])
{
    const float4 colour = colours[index];
    words += index * 8;
    words[0] = pack_float_to_unorm4x8(colour);
    words[1] = pack_float_to_snorm4x8(colour);
    words[2] = pack_float_to_unorm2x16(colour.xy);
    words[3] = pack_float_to_snorm2x16(colour.xy);
    words[4] = pack_float_to_unorm10a2(colour);
    words[5] = pack_float_to_unorm565(colour.xyz);
    words[6] = pack_float_to_srgb_unorm4x8(colour);
    words[7] = pack_half_to_unorm4x8(half4(colour));
    unpacked += index * 8;
    unpacked[0] = unpack_unorm4x8_to_float(words[0]);
    unpacked[1] = unpack_snorm4x8_to_float(words[1]);
    unpacked[2] = float4(unpack_unorm2x16_to_float(words[2]), 0, 0);
    unpacked[3] = float4(unpack_snorm2x16_to_float(words[3]), 0, 0);
    unpacked[4] = unpack_unorm10a2_to_float(words[4]);
    unpacked[5] = float4(unpack_unorm565_to_float(ushort(words[5])), 0);
    unpacked[6] = unpack_unorm4x8_srgb_to_float(words[6]);
    unpacked[7] = float4(unpack_unorm4x8_to_half(words[7]));
}

kernel void neighbours(device const float2 *pairs, device float4 *out,
                       uint index [[thread_position_in_grid]])
{
    const float2 pair = pairs[index];
    int exponent;
    const float mantissa = frexp(pair.x, exponent);
    out[index] = float4(nextafter(pair.x, pair.y), nextafter(half(pair.x), half(pair.y)),
                        ilogb(pair.y), ldexp(mantissa, exponent));
}

kernel void saturating(device const long3 *operands, device long *out,
                       uint index [[thread_position_in_grid]])
{
    const long3 all = operands[index];
    out += index * 5;
    out[0] = madsat(char(all.x), char(all.y), char(all.z));
    out[1] = madsat(ushort(all.x), ushort(all.y), ushort(all.z));
    out[2] = madsat(int(all.x), int(all.y), int(all.z));
    out[3] = madsat(uint2(all.x), uint2(all.y), uint2(all.z)).y;
    out[4] = madsat(all.x, all.y, all.z);
}

template <typename T>
static int kind_of(T)
{
    return is_integral_v<T> + 2 * is_floating_point_v<T> + 4 * is_signed_v<T> + 8 * is_unsigned_v<T>;
}

kernel void traits(device float *out)
{
    const array<int, 3> items = {4, 5, 6};
    const float results[] = {
        float(kind_of(short(1))),
        float(kind_of(1u)),
        float(kind_of(1.0h)),
        is_same_v<remove_cv_t<const int>, int>,
        is_same_v<make_unsigned_t<short>, ushort>,
        is_convertible_v<half, float>,
        is_convertible_v<float2, float3>,
        numeric_limits<half>::denorm_min(),
        numeric_limits<half>::min_exponent,
        numeric_limits<float>::max_exponent,
        numeric_limits<float>::digits10,
        float(items.front() * items.back()),
    };
    for (uint index = 0; index < sizeof(results) / sizeof(float); index++) {
        out[index] = results[index];
    }
}

kernel void extremes(device const ulong *values, device atomic_ulong *bounds,
                     uint index [[thread_position_in_grid]])
{
    atomic_min_explicit(&bounds[0], values[index], memory_order_relaxed);
    atomic_max_explicit(&bounds[1], values[index], memory_order_relaxed);
}

kernel void fills(device const int *values, device int *out, uint index [[thread_position_in_grid]])
{
    const int value = values[index];
    out += index * 6;
    out[0] = simd_shuffle_and_fill_down(value, -value, 3);
    out[1] = simd_shuffle_and_fill_up(value, -value, 3);
    out[2] = simd_shuffle_and_fill_down(value, -value, 2, 8);
    out[3] = simd_shuffle_and_fill_up(int2(value), int2(-value), 2, 8).y;
    out[4] = quad_shuffle_and_fill_down(value, -value, 1);
    out[5] = quad_shuffle_and_fill_up(value, -value, 1, 2);
}
