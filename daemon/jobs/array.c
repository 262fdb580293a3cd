#include "daemon/jobs/array.h"

#include "daemon/jobs/engine.h"
#include "daemon/support/memory.h"

Array *array_promise(ArrayKind kind, Device *device)
{
    Array *array = NEW(Array);
    *array = (Array){.references = 1, .kind = kind, .state = ARRAY_PROMISED, .device = device};
    return array;
}

bool array_allocate(Array *array, Pool *pool, Dtype dtype, const Shape *shape, Error *error)
{
    uint64_t size = shape_count(shape) * dtype_size(dtype);
    if (!pool_take(pool, size, &array->block, error)) {
        return false;
    }
    array->state = ARRAY_MADE;
    array->dtype = dtype;
    array->shape = *shape;
    array->size = size;
    waiters_move(&array->waiters, &pool->engine->woken);
    return true;
}

void array_forsake(Array *array, Engine *engine, uint64_t job)
{
    array->state = ARRAY_FORSAKEN;
    array->damaged_by = job;
    waiters_move(&array->waiters, &engine->woken);
}

Array *array_create(Pool *pool, ArrayKind kind, Dtype dtype, const Shape *shape, Error *error)
{
    Array *array = array_promise(kind, NULL);
    if (!array_allocate(array, pool, dtype, shape, error)) {
        array_release(array);
        return NULL;
    }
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
    while (array && --array->references == 0) {
        Array *replaced = array->replaced;
        if (array->block.slab) {
            pool_give_back(&array->block);
        }
        if (array->element_holder) {
            pipeline_release(array->element_holder);
        }
        free(array);
        array = replaced;
    }
}
