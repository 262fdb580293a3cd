#include <metal_stdlib>
using namespace metal;

kernel void unary(device const float *input, device float *out, uint index [[thread_position_in_grid]],
                  uint count [[threads_per_grid]])
{
    const float x = input[index];
    const float positive = fabs(x) + 0.01f, unit = x / (1 + fabs(x));
    const float results[] = {
        sin(x), cos(x), tan(unit), asin(unit), acos(unit), atan(x), sinh(x), cosh(x), tanh(x),
        asinh(x), acosh(1 + positive), atanh(unit), exp(x), exp2(x), exp10(x), log(positive),
        log2(positive), log10(positive), sqrt(positive), rsqrt(positive), sinpi(x), cospi(x),
        floor(x), ceil(x), trunc(x), fract(x), sign(x), saturate(x), pow(positive, x),
        powr(positive, 2), atan2(x, unit - 0.3f), fmod(x, 0.75f), fma(x, x, 1.0f), mix(x, 3.0f, 0.25f),
        step(0.5f, x), smoothstep(-1.0f, 1.0f, x), copysign(2.0f, x), fdim(x, 0.5f), ldexp(x, 3),
        fast::exp(x), precise::sqrt(positive), metal::median3(x, -0.5f, 0.5f)};
    for (uint which = 0; which < sizeof(results) / sizeof(float); which++) {
        out[which * count + index] = results[which];
    }
}

kernel void edges(device const float *input, device float *out, uint index [[thread_position_in_grid]])
{
    const float x = input[index];
    device float *row = out + index * 8;
    row[0] = round(x);
    row[1] = rint(x);
    row[2] = min(x, 1.0f);
    row[3] = max(1.0f, x);
    row[4] = isnan(x) + 2 * isinf(x) + 4 * isfinite(x) + 8 * signbit(x);
    row[5] = fract(x);
    row[6] = int2(float2(x)).y;
    row[7] = clamp(x, -2.0f, 2.0f);
}
