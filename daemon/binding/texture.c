#include "daemon/binding/texture.h"

#include "daemon/binding/picture.h"

#include <inttypes.h>

/* Metal's, kept on every device. */
#define LONGEST_SIDE 16384
#define LONGEST_DEPTH 2048

#define MOST_CHANNELS 4

static const struct {
    size_t rank;
    const char *axes;
} kinds[TEXTURE_KIND_COUNT] = {
    [TEXTURE_1D] = {1, "width"},
    [TEXTURE_2D] = {2, "height x width"},
    [TEXTURE_2D_ARRAY] = {3, "layers x height x width"},
    [TEXTURE_3D] = {3, "depth x height x width"},
};

/* An array keeps its own type where Metal has a pixel format for it that the kernel can use. */
static Dtype stored_dtype(const Value *value, Dtype own)
{
    Dtype given = value->has_dtype ? value->dtype : own;
    bool is_usable =
        dtype_class(own) == CLASS_FLOAT
            ? given == DTYPE_UINT8 || given == DTYPE_FLOAT16 || given == DTYPE_FLOAT32
            : dtype_class(given) == dtype_class(own) && dtype_size(given) <= dtype_size(own);
    return is_usable ? given : own;
}

static ChannelStorage storage_of(Dtype stored, Dtype own)
{
    static const ChannelStorage storages[DTYPE_COUNT] = {
        [DTYPE_FLOAT16] = CHANNEL_FLOAT16, [DTYPE_FLOAT32] = CHANNEL_FLOAT32,
        [DTYPE_UINT8] = CHANNEL_UINT8,     [DTYPE_UINT16] = CHANNEL_UINT16,
        [DTYPE_UINT32] = CHANNEL_UINT32,   [DTYPE_INT8] = CHANNEL_INT8,
        [DTYPE_INT16] = CHANNEL_INT16,     [DTYPE_INT32] = CHANNEL_INT32,
    };
    return stored == DTYPE_UINT8 && dtype_class(own) == CLASS_FLOAT ? CHANNEL_NORMALIZED8
                                                                    : storages[stored];
}

static bool check_shape(const Value *value, TextureKind kind, Error *error)
{
    const Shape *shape = &value->shape;
    size_t rank = kinds[kind].rank;
    bool has_channels = shape->rank == rank + 1 && shape->extents[rank] >= 1 &&
                        shape->extents[rank] <= MOST_CHANNELS;
    if (!value->as_raw && (shape->rank == rank || has_channels)) {
        return true;
    }
    error_set(error, ERROR_BAD_ARGUMENT,
              "a %s takes numbers in the shape %s [x 1 to 4 channels], but got %s",
              texture_kind_name(kind), kinds[kind].axes, value->as_raw ? "raw bytes" : "");
    if (!value->as_raw) {
        value_describe(value, &error->message);
    }
    return false;
}

static bool set_extents(TextureLayout *texture, TextureKind kind, Error *error)
{
    const Shape *pixels = &texture->pixels;
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t extent = axis < pixels->rank ? pixels->extents[pixels->rank - 1 - axis] : 1;
        uint64_t longest = kind == TEXTURE_3D || axis == 2 ? LONGEST_DEPTH : LONGEST_SIDE;
        if (extent > longest) {
            return FAIL(error, ERROR_BAD_ARGUMENT,
                        "a %s of %s pixels is too large: %" PRIu64 " is more than %" PRIu64,
                        texture_kind_name(kind), shape_text(pixels).text, extent, longest);
        }
        texture->format.extents[axis] = (unsigned short)extent;
    }
    return true;
}

static Recolouring recolouring_of(const Value *value, TextureKind kind, Dtype own)
{
    if (value->origin != ORIGIN_PICTURE || kind != TEXTURE_2D) {
        return RECOLOUR_NOTHING;
    }
    if (value->dtype == DTYPE_UINT16 && dtype_class(own) == CLASS_FLOAT) {
        return RECOLOUR_AND_NORMALISE;
    }
    return picture_channels(value) <= 2 ? RECOLOUR_CHANNELS : RECOLOUR_NOTHING;
}

bool texture_measure(const Value *value, const Signature *signature, const Parameter *parameter,
                     Layout *layout, TextureLayout *texture, Error *error)
{
    if (!check_shape(value, parameter->texture, error)) {
        return false;
    }
    size_t rank = kinds[parameter->texture].rank;
    Dtype own = parameter_type(signature, parameter)->dtype;
    Recolouring recolouring = recolouring_of(value, parameter->texture, own);
    Dtype stored = recolouring == RECOLOUR_AND_NORMALISE ? DTYPE_FLOAT32 : stored_dtype(value, own);
    Value numbers =
        recolouring ? picture_with_channels(value, picture_channels(value) % 2 ? 3 : 4) : *value;
    /* Zeros without a type count the parameter's elements, which are whole colours. */
    if (value->kind == VALUE_ZEROS && !value->has_dtype && value->shape.rank == rank) {
        numbers.shape.extents[numbers.shape.rank++] = MOST_CHANNELS;
    }
    texture->pixels = numbers.shape;
    texture->pixels.rank = rank;
    texture->format.channels =
        (unsigned char)(numbers.shape.rank > rank ? numbers.shape.extents[rank] : 1);
    texture->format.storage = (unsigned char)storage_of(stored, own);
    bool fits = set_extents(texture, parameter->texture, error) &&
                layout_measure(&numbers, type_of_dtype(stored), layout, error);
    layout->recolouring = recolouring;
    return fits;
}

bool texture_fit_grid(const Parameter *parameter, Shape *shape)
{
    Shape fitted = {kinds[parameter->texture].rank, {1, 1, 1}};
    for (size_t axis = 1; axis <= smaller(shape->rank, fitted.rank); axis++) {
        fitted.extents[fitted.rank - axis] = shape->extents[shape->rank - axis];
    }
    bool fits = shape_count(&fitted) == shape_count(shape);
    *shape = fits ? fitted : *shape;
    return fits;
}
