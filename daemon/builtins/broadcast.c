#include "daemon/builtins/broadcast.h"

bool broadcast_onto(Shape *result, const Shape *other)
{
    Shape both = {.rank = larger(result->rank, other->rank)};
    for (size_t back = 0; back < both.rank; back++) {
        uint64_t first = extent_from_end(result, back);
        uint64_t second = extent_from_end(other, back);
        if (first != second && first != 1 && second != 1) {
            return false;
        }
        both.extents[both.rank - 1 - back] = first == 1 ? second : first;
    }
    *result = both;
    return true;
}
