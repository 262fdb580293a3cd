#include "daemon/jobs/array.h"

#include "daemon/support/memory.h"

Array *array_create(Pool *pool, ArrayKind kind, Dtype dtype, const Shape *shape, Error *error)
{
    uint64_t size = shape_count(shape) * dtype_size(dtype);
    Block block;
    if (!pool_take(pool, size, &block, error)) {
        return NULL;
    }
    Array *array = NEW(Array);
    *array = (Array){.references = 1,
                     .kind = kind,
                     .dtype = dtype,
                     .shape = *shape,
                     .size = size,
                     .block = block};
    return array;
}

Array *array_create_bytes(Pool *pool, uint64_t size, Error *error)
{
    return array_create(pool, ARRAY_INLINE, DTYPE_RAW, &(Shape){1, {size}}, error);
}

Array *array_retain(Array *array)
{
    array->references++;
    return array;
}

void array_release(Array *array)
{
    if (array && --array->references == 0) {
        array_release(array->mirror);
        pool_give_back(&array->block);
        free(array);
    }
}
