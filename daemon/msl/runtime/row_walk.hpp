// The order in which a CPU thread goes through its part of a grid.
#pragma once

#include "thread.hpp"

namespace metald {

struct Range {
    ulong begin;
    ulong end;

    static Range share_of(Triple extents, uint part, uint parts, ulong granule)
    {
        ulong total = ulong(extents.x) * extents.y * extents.z;
        ulong each = ((total - 1) / parts / granule + 1) * granule;
        return {each * part, each * (part + 1) < total ? each * (part + 1) : total};
    }
};

// Threads of one row; at most LONGEST_ROW.
struct Strip {
    Triple start;
    uint length;
};

// Cuts a range into bands of a few strips. A core fetches only so far ahead in each run of
// addresses, so it gets more from memory when it follows about 16 runs at once. For that, the
// strips of a band take short turns.
class RowWalk {
public:
    static constexpr uint most_strips = 8;

    Strip strips[most_strips];
    uint count;
    uint longest;
    uint turn_length = LONGEST_ROW;

    // Out of line, like the next, since a kernel may have two loops that would each compile it.
    __attribute__((noinline)) RowWalk(const LaunchGeometry &geometry, Range range)
        : threads(Triple::of(geometry.threads)), position(threads.point(range.begin)),
          left(range.begin < range.end ? range.end - range.begin : 0)
    {
// A check must find the first thread that errs, and a thread may poll for an earlier one. AMD's
// cores, which alone have SSE4a, fetch far enough ahead and are slowed by turns.
#if !defined(METALD_CHECKS_ACCESSES) && !defined(METALD_MAY_POLL) && !defined(__SSE4A__)
        const uint buffers = geometry.large_buffers;
        if (buffers > 0 && buffers <= 8 && left > LONGEST_ROW) {
            band_size = buffers > 2 ? 16 / buffers : most_strips;
            turn_length = 128;
        }
#endif
    }

    __attribute__((noinline)) bool next_band()
    {
        longest = 0;
        for (count = 0; count < band_size && left > 0; count++) {
            const uint room = left < LONGEST_ROW ? uint(left) : LONGEST_ROW;
            const uint length = threads.x - position.x < room ? threads.x - position.x : room;
            strips[count] = {position, length};
            longest = length > longest ? length : longest;
            advance(length);
        }
        return count > 0;
    }

private:
    Triple threads;
    Triple position;
    ulong left;
    uint band_size = most_strips;

    void advance(uint length)
    {
        left -= length;
        position.x += length;
        if (position.x == threads.x) {
            position.x = 0;
            position.y++;
        }
        if (position.y == threads.y) {
            position.y = 0;
            position.z++;
        }
    }
};

} // namespace metald
