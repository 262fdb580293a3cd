// Math for the compiler to evaluate, as in `constant float root = sqrt(2.0);`. NVRTC has no code
// that runs before a kernel, so such a value must be a constant expression. These work in double,
// and round to within one unit of a float. Where an argument is outside a function's domain or too
// large to reduce, the evaluation fails, and with it the compile.
#pragma once

#include "traits.hpp"

namespace metald::constant {

constexpr double pi = 3.14159265358979323846;
constexpr double log_of_2 = 0.69314718055994530942;
constexpr double log_of_10 = 2.30258509299404568402;
constexpr int series_terms = 30;

// Not constexpr, on purpose.
inline double argument_out_of_range_for_a_constant()
{
    return not_a_number();
}

constexpr double fabs(double x)
{
    return x < 0 ? -x : x;
}

constexpr double trunc(double x)
{
    return fabs(x) < 0x1p52 ? double(long(x)) : x;
}

constexpr double floor(double x)
{
    return trunc(x) > x ? trunc(x) - 1 : trunc(x);
}

constexpr double ceil(double x)
{
    return -floor(-x);
}

constexpr double round(double x)
{
    return trunc(x + (x < 0 ? -0.5 : 0.5));
}

constexpr double exp(double x)
{
    if (!(fabs(x) < 700)) {
        return x < 0 ? 0 : argument_out_of_range_for_a_constant();
    }
    const double twos = round(x / log_of_2);
    double sum = 1;
    for (int term = series_terms; term > 0; term--) {
        sum = 1 + sum * (x - twos * log_of_2) / term;
    }
    return sum * bit_cast<double>(ulong(long(twos) + 1023) << 52U);
}

constexpr double log(double x)
{
    if (!(x > 0 && x < 0x1p1000)) {
        return argument_out_of_range_for_a_constant();
    }
    const long twos = long(bit_cast<ulong>(x * 1.4142) >> 52U) - 1023;
    const double near_one = x / bit_cast<double>(ulong(twos + 1023) << 52U);
    const double ratio = (near_one - 1) / (near_one + 1);
    double sum = 0;
    for (int term = series_terms; term >= 0; term--) {
        sum = 1.0 / (2 * term + 1) + sum * ratio * ratio;
    }
    return 2 * ratio * sum + double(twos) * log_of_2;
}

constexpr double pow(double x, double y)
{
    if (y == 0 || (x == 0 && y > 0)) {
        return y == 0 ? 1 : 0;
    }
    if (x < 0 && trunc(y) == y) {
        return trunc(y / 2) == y / 2 ? pow(-x, y) : -pow(-x, y);
    }
    return exp(y * log(x));
}

constexpr double sqrt(double x)
{
    return pow(x, 0.5);
}

constexpr double exp2(double x)
{
    return exp(x * log_of_2);
}

constexpr double log2(double x)
{
    return log(x) / log_of_2;
}

constexpr double log10(double x)
{
    return log(x) / log_of_10;
}

constexpr double sin(double x)
{
    if (!(fabs(x) < 0x1p16)) {
        return argument_out_of_range_for_a_constant();
    }
    const double angle = x - round(x / (2 * pi)) * 2 * pi;
    double sum = 1;
    for (int term = series_terms; term > 0; term--) {
        sum = 1 - sum * angle * angle / (2 * term * (2 * term + 1));
    }
    return angle * sum;
}

constexpr double cos(double x)
{
    return sin(x + pi / 2);
}

constexpr double tan(double x)
{
    return sin(x) / cos(x);
}

constexpr double atan(double x)
{
    if (fabs(x) > 0.25) {
        return 2 * atan(x / (1 + sqrt(1 + x * x)));
    }
    double sum = 0;
    for (int term = series_terms; term >= 0; term--) {
        sum = 1.0 / (2 * term + 1) - sum * x * x;
    }
    return x * sum;
}

constexpr double asin(double x)
{
    return 2 * atan(x / (1 + sqrt(1 - x * x)));
}

constexpr double acos(double x)
{
    return pi / 2 - asin(x);
}

} // namespace metald::constant
