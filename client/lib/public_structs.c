/* Checks of the structs that a program passes, which may be of another release. */
#include "client/lib/client.h"

_Static_assert((int)METALD_FLOAT64 == DTYPE_FLOAT64 && (int)METALD_INT32 == DTYPE_INT32 &&
                   METALD_MAX_RANK == MAX_RANK,
               "the two lists have the same order");

bool read_sized_struct(void *known, size_t known_size, const void *given, Error *error)
{
    size_t size = given ? *(const size_t *)given : 0;
    memset(known, 0, known_size);
    if (given && (size < sizeof size || size > 4 * KIB)) {
        return FAIL(error, ERROR_BAD_REQUEST, "the options' 'size' must be set to their sizeof");
    }
    for (size_t offset = known_size; offset < size; offset++) {
        if (((const char *)given)[offset]) {
            return FAIL(error, ERROR_BAD_REQUEST,
                        "an option is set that libmetald " RELEASE_VERSION " does not have");
        }
    }
    if (given) {
        memcpy(known, given, smaller(size, known_size));
    }
    return true;
}

bool check_known_flags(uint64_t flags, uint64_t known, Error *error)
{
    return (flags & ~known) == 0 ||
           FAIL(error, ERROR_BAD_REQUEST,
                "a flag is set that libmetald " RELEASE_VERSION " does not have");
}

bool shape_from_public(metald_dtype dtype, const metald_shape *given, Shape *shape, Error *error)
{
    if ((unsigned)dtype >= DTYPE_COUNT) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "%d is no dtype", (int)dtype);
    }
    if (given->rank > MAX_RANK) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "the shape has %zu axes, and the limit is %d",
                    given->rank, MAX_RANK);
    }
    *shape = (Shape){.rank = given->rank};
    for (size_t axis = 0; axis < given->rank; axis++) {
        shape->extents[axis] = given->extents[axis];
    }
    uint64_t bytes;
    return shape_bytes(shape, dtype_size((Dtype)dtype), &bytes) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "the shape %s is too large", shape_text(shape).text);
}
