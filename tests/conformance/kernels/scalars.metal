#include <metal_stdlib>
using namespace metal;

template <typename T>
kernel void arithmetic(device const T *a, device const T *b, device T *out,
                       uint index [[thread_position_in_grid]])
{
    out[3 * index] = a[index] + b[index];
    out[3 * index + 1] = a[index] * b[index];
    out[3 * index + 2] = max(a[index], b[index]);
}

#define INSTANTIATE(T)                                                                             \
    template [[host_name("arithmetic_" #T)]] kernel void arithmetic<T>(                            \
        device const T *, device const T *, device T *, uint);

INSTANTIATE(char)
INSTANTIATE(uchar)
INSTANTIATE(short)
INSTANTIATE(ushort)
INSTANTIATE(int)
INSTANTIATE(uint)
INSTANTIATE(long)
INSTANTIATE(ulong)
INSTANTIATE(half)
INSTANTIATE(float)

kernel void narrow(device const float *wide, device half *halves, device bfloat *brains,
                   uint index [[thread_position_in_grid]])
{
    halves[index] = half(wide[index]);
    brains[index] = bfloat(wide[index]);
}

kernel void widen(device const half *halves, device float *wide, uint index [[thread_position_in_grid]])
{
    wide[index] = halves[index];
}

constant half third = 0.3333h;
constant float weights[] = {0.25, .5, 1e1, 0x1p-2};

kernel void literals(device const float *x, device float *out)
{
    // With a double literal, the small term would survive.
    out[0] = (x[0] + 1e-9) - x[0];
    out[1] = sizeof(1.0);
    out[2] = third;
    out[3] = weights[int(x[1])];
    out[4] = sizeof(third * 2) + 10 * sizeof(third * 2.0f);
    out[5] = M_PI_F;
    out[6] = as_type<float>(0x40490fdbu);
    out[7] = char(200) < 0;
}

kernel void bits(device const uint *a, device const uint *b, device uint *out,
                 uint index [[thread_position_in_grid]])
{
    const uint x = a[index], y = b[index];
    const uint results[] = {clz(x), ctz(x), popcount(x), reverse_bits(x), mulhi(x, y),
                            uint(mulhi(int(x), int(y))), rotate(x, y), addsat(x, y), subsat(x, y),
                            uint(addsat(int(x), int(y))), hadd(x, y), rhadd(x, y), absdiff(int(x), int(y)),
                            extract_bits(x, 4, 9), uint(extract_bits(int(x), 4, 9)),
                            insert_bits(x, y, 8, 5), uint(abs(int(x) >> 1)), clamp(x, 9u, 1000000u)};
    for (uint which = 0; which < 18; which++) {
        out[index * 18 + which] = results[which];
    }
}
