// e to a power that is at most 0, or NaN. The planner defines:
//   INLINES_EXP   for a CPU, where a call to exp would keep a loop from using vector instructions
#pragma once

#include <metal_stdlib>
using namespace metal;

#if INLINES_EXP

// Taylor's series, which is good to a float's last bit or so up to half of ln 2 either way.
static float exp_near_zero(float power)
{
    float series = 1.0f / 5040;
    series = series * power + 1.0f / 720;
    series = series * power + 1.0f / 120;
    series = series * power + 1.0f / 24;
    series = series * power + 1.0f / 6;
    series = series * power + 1.0f / 2;
    return series * (power * power) + power + 1;
}

static float exp_of_negative(float power)
{
    // The first part has so few bits that its multiples are exact.
    constexpr float ln2_high = 0.693359375f;
    constexpr float ln2_low = -2.12194440e-4f;
    // Adding this leaves a whole number, in the last bits.
    constexpr float rounder = 12582912.0f;
    // The scale is too large by 2^64, so that it is a normal float even if the result is not.
    constexpr uint bias = 127 + 64;
    constexpr float unbias = 5.42101086e-20f;

    const bool vanishes = power < -104;
    const float kept = vanishes ? 0 : power;
    const float rounded = kept * M_LOG2E_F + rounder;
    const float twos = rounded - rounder;
    const float rest = kept - twos * ln2_high - twos * ln2_low;
    const float scale = as_type<float>((as_type<uint>(rounded) + bias) << 23);
    return exp_near_zero(rest) * scale * (vanishes ? 0 : unbias);
}

#else

static float exp_of_negative(float power)
{
    return exp(power);
}

#endif
