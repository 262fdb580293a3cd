// Random floats from Philox 4x32 with ten rounds (Salmon, Moraes, Dror and Shaw, 2011). Its key is
// the seed, and its counter the number of a block of four results, so no thread needs any state.
// Besides what the headers need, the planner defines SEED_TYPE, IS_NORMAL, IS_ALIGNED if the output
// can take a whole block at once, and TURNS, the blocks that a thread makes.
#include "pieces.h"
#include "series.h"

struct Distribution {
    ulong count;
    float offset;
    float scale;
    float least; // of a uniform one, whatever the rounding
    float most;
};

struct Block {
    uint words[4];
};

static Block philox(ulong number, ulong seed)
{
    uint a = uint(number), b = uint(number >> 32), c = IS_NORMAL, d = 0;
    uint low_key = uint(seed), high_key = uint(seed >> 32);
    for (uint round = 0; round < 10; round++) {
        const uint left = a, right = c;
        a = mulhi(right, 0xCD9E8D57u) ^ b ^ low_key;
        b = right * 0xCD9E8D57u;
        c = mulhi(left, 0xD2511F53u) ^ d ^ high_key;
        d = left * 0xD2511F53u;
        low_key += 0x9E3779B9u;
        high_key += 0xBB67AE85u;
    }
    return Block{{a, b, c, d}};
}

// From 0 up to 1, and exact.
static float fraction_of(uint word)
{
    return float(int(word >> 8)) * 0x1p-24f;
}

// Box and Muller's. All 32 bits go into the radius, so that the tails reach 6.7 deviations.
static float2 normal_pair(uint for_radius, uint for_angle)
{
    const float radius = sqrt(-2 * series::logarithm((float(for_radius) + 0.5f) * 0x1p-32f));
    const float turns = 2 * fraction_of(for_angle);
    return float2(radius * cospi(turns), radius * sinpi(turns));
}

static float4 draw(ulong number, ulong seed, Distribution distribution)
{
    const Block block = philox(number, seed);
    const float4 scale = distribution.scale;
    const float4 offset = distribution.offset;
    if (IS_NORMAL) {
        return fma(float4(normal_pair(block.words[0], block.words[1]),
                          normal_pair(block.words[2], block.words[3])),
                   scale, offset);
    }
    const float4 fractions = float4(fraction_of(block.words[0]), fraction_of(block.words[1]),
                                    fraction_of(block.words[2]), fraction_of(block.words[3]));
    const float4 drawn = fma(fractions, scale, offset);
    const float4 raised = select(drawn, float4(distribution.least), drawn < distribution.least);
    return select(raised, float4(distribution.most), raised > distribution.most);
}

static void write_block(device float *output, ulong count, ulong number, float4 block)
{
    if (IS_ALIGNED && 4 * number + 4 <= count) {
        ((device float4 *)output)[number] = block;
        return;
    }
    for (uint index = 0; index < 4; index++) {
        if (4 * number + index < count) {
            output[4 * number + index] = block[index];
        }
    }
}

kernel void draw_numbers(device float *output [[buffer(0)]], constant SEED_TYPE &seed [[buffer(1)]],
                         constant Distribution &distribution [[buffer(2)]],
                         constant ulong &first [[buffer(3)]],
                         uint position [[thread_position_in_grid]])
{
    const Distribution own = distribution;
    const ulong key = ulong(seed);
    const ulong stride = ((own.count + 3) / 4 + TURNS - 1) / TURNS;
    for (uint turn = 0; turn < TURNS; turn++) {
        const ulong number = first + position + turn * stride;
        write_block(output, own.count, number, draw(number, key, own));
    }
}
