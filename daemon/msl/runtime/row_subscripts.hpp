// Subscripts that the compiler can follow along a row of threads (see row_subscripts.c).
#pragma once

#include "scalar.hpp"

namespace metald {

struct RowPlace {
    bool is_known; // a constant wherever the kernel is inlined
    long step;     // how far the thread is into its loop: less than LONGEST_ROW
};

template <class T>
constexpr bool is_memory = is_address<T>;
template <class T, ulong Length>
constexpr bool is_memory<T[Length]> = true;

// The step is taken off in 32 bits and put back in 64. For an index that goes up with the step,
// that leaves a constant plus a counter that cannot wrap. Any index keeps its value, unless it is
// within LONGEST_ROW of the largest uint or the smallest int, which only a huge buffer has room
// for.
template <class Subscripted, class Index>
METALD_INLINE constexpr auto along_row(RowPlace row, Index index)
{
    if constexpr (!is_memory<Plain<Subscripted>> || !is_one_of<Index, int, uint>) {
        return index;
    } else {
        constexpr uint margin = is_same<Index, uint> ? LONGEST_ROW : 0;
        const auto start = Index(uint(index) - uint(row.step) + margin);
        return row.is_known ? long(start) - margin + row.step : long(index);
    }
}

} // namespace metald
