// Which bin of a histogram a value belongs in. NumPy compares values with edges of a type that
// Metal may lack, so each edge is turned into a threshold: the least Value that is not below it.
// The planner defines:
//   VALUE_TYPE   the type in which elements are compared
//   IS_FLOAT     whether that is float
#pragma once

#include "reals.h"

typedef VALUE_TYPE Value;

struct Edge {
    Real place;
    ulong is_exact; // else an integer is rounded to a double before it is compared with this
};

struct Threshold {
    Value value;
    bool exists;
};

#if IS_FLOAT

static Threshold least_from(Edge edge)
{
    return Threshold{float_ceiling(edge.place), true};
}

static Threshold greatest_up_to(Edge edge)
{
    return Threshold{-float_ceiling(negated(edge.place)), true};
}

static float distance_from(Value low, Value value)
{
    return value - low;
}

#else

static Whole least_whole_from(Real place, bool is_exact)
{
    return is_exact ? whole_ceiling(place) : whole_ceiling_as_double(place);
}

// `is_least` says on which side of the number the Values that count lie.
static Threshold clamp_to_values(Whole whole, bool is_least)
{
    const Value limit =
        whole.is_negative ? numeric_limits<Value>::min() : numeric_limits<Value>::max();
    const ulong reach = whole.is_negative ? 0 - ulong(limit) : ulong(limit);
    if (whole.is_huge || whole.magnitude > reach) {
        return Threshold{limit, whole.is_negative == is_least};
    }
    return Threshold{Value(whole.is_negative ? 0 - whole.magnitude : whole.magnitude), true};
}

static Threshold least_from(Edge edge)
{
    return clamp_to_values(least_whole_from(edge.place, edge.is_exact != 0), true);
}

static Threshold greatest_up_to(Edge edge)
{
    Whole whole = least_whole_from(negated(edge.place), edge.is_exact != 0);
    whole.is_negative = !whole.is_negative;
    return clamp_to_values(whole, false);
}

static float distance_from(Value low, Value value)
{
    return sizeof(Value) == 8 ? float(ulong(value) - ulong(low)) : float(uint(value) - uint(low));
}

#endif

struct Bins {
    Value low; // values from this up to `high` are counted
    Value high;
    uint last; // the last bin that has a threshold
    uint guesses_well;
    float shift;
    float scale;
};

// The number of the threshold nearest to a value that is at least `low`, if bins are about even.
// It never falls as values rise. So if it is right at each threshold and just below, it is right
// everywhere, and that is what `guesses_well` says.
static uint guess_threshold(Bins bins, Value value)
{
    const float place = (distance_from(bins.low, value) + bins.shift) * bins.scale;
    return uint(int(max(min(place, 2e9f), 0.0f)));
}

static bool is_guessed_well(Bins bins, Value threshold, uint number)
{
    const Value first = max(threshold, bins.low);
    const Value below = IS_FLOAT ? threshold : Value(threshold - 1);
    return (first > bins.high || guess_threshold(bins, first) >= number) &&
           (threshold <= bins.low || guess_threshold(bins, below) <= number);
}

static bool is_counted(Bins bins, Value value)
{
    return (value >= bins.low) & (value <= bins.high);
}

// Here and below, `thresholds` is a pointer into any address space.
template <typename Thresholds>
static uint bin_from_guess(Bins bins, Thresholds thresholds, Value value, uint guess)
{
    const uint number = min(guess, bins.last);
    return number - uint(value < thresholds[number]);
}

// A step of a binary search among the `left` bins from `bin` on. It leaves left - left / 2.
template <typename Thresholds>
static uint narrow_search(Thresholds thresholds, Value value, uint bin, uint left)
{
    return bin + uint(value >= thresholds[bin + left / 2]) * (left / 2);
}

template <typename Thresholds>
static uint find_bin(Bins bins, Thresholds thresholds, Value value)
{
    if (bins.guesses_well) {
        return bin_from_guess(bins, thresholds, value, guess_threshold(bins, value));
    }
    uint bin = 0;
    for (uint left = bins.last + 1; left > 1; left -= left / 2) {
        bin = narrow_search(thresholds, value, bin, left);
    }
    return bin;
}
