#include "client/cli/kept.h"

#define PART_SIZE (4 * MIB)

bool kept_open(KeptOutput *kept, const Object *output, Session *session)
{
    *kept = (KeptOutput){.id = object_get(output, "id"),
                         .session = {.client = session->client},
                         .error = &session->error};
    TypedArray *array = &kept->array;
    return decode_dtype(object_get(output, "type"), &array->dtype, kept->error) &&
           decode_shape(object_get(output, "shape"), array->dtype, &array->shape, kept->error);
}

void kept_close(KeptOutput *kept)
{
    message_free(&kept->session.reply);
    error_clear(&kept->session.error);
}

Text kept_fetch(KeptOutput *kept, uint64_t offset)
{
    TypedArray *array = &kept->array;
    if (offset >= kept->offset && offset - kept->offset < array->bytes.size) {
        return text_from(array->bytes, offset - kept->offset);
    }
    uint64_t size =
        smaller(shape_count(&array->shape) * dtype_size(array->dtype) - offset, PART_SIZE);
    Container fields = session_begin(&kept->session);
    encode_object(map_entry(&fields, "id"), kept->id);
    encode_uint(map_entry(&fields, "offset"), offset);
    encode_uint(map_entry(&fields, "size"), size);
    Text part = object_text(object_get(session_call(&kept->session, "array_read"), "data"));
    if (kept->session.error.code) {
        error_copy(kept->error, &kept->session.error);
    } else if (part.size != size) {
        error_set(kept->error, ERROR_SYSTEM, "the daemon sent too little of the output");
    }
    kept->offset = offset;
    array->bytes = kept->error->code ? text_of("") : part;
    return array->bytes;
}
