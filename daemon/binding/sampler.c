/* A sampler parameter takes a map with the names that a constexpr sampler has in the source. */
#include "daemon/binding/texture.h"

/* In the order of AddressMode and BorderColor. */
#define ADDRESS_MODES "clamp_to_edge repeat mirrored_repeat clamp_to_zero clamp_to_border"
#define BORDER_COLORS "transparent_black opaque_black opaque_white"
#define FILTERS "nearest linear"

typedef struct Option {
    const char *name;
    const char *choices;
    size_t offset; /* of the bytes that it sets in a SamplerState */
    size_t count;
} Option;

_Static_assert(offsetof(SamplerState, minifies_linearly) ==
                   offsetof(SamplerState, magnifies_linearly) + 1,
               "'filter' sets both");

/* The narrower ones come later, and so win. */
static const Option options[] = {
    {"coord", "normalized pixel", offsetof(SamplerState, counts_pixels), 1},
    {"filter", FILTERS, offsetof(SamplerState, magnifies_linearly), 2},
    {"mag_filter", FILTERS, offsetof(SamplerState, magnifies_linearly), 1},
    {"min_filter", FILTERS, offsetof(SamplerState, minifies_linearly), 1},
    {"address", ADDRESS_MODES, offsetof(SamplerState, address), 3},
    {"s_address", ADDRESS_MODES, offsetof(SamplerState, address), 1},
    {"t_address", ADDRESS_MODES, offsetof(SamplerState, address) + 1, 1},
    {"r_address", ADDRESS_MODES, offsetof(SamplerState, address) + 2, 1},
    {"border_color", BORDER_COLORS, offsetof(SamplerState, border), 1},
};

static bool read_option(const Option *option, const Object *given, SamplerState *state,
                        Error *error)
{
    const char *next = option->choices;
    for (int number = 0; *next; number++) {
        Text choice = {next, strcspn(next, " ")};
        if (text_equal(choice, object_text(given))) {
            memset((char *)state + option->offset, number, option->count);
            return true;
        }
        next += choice.size + (next[choice.size] == ' ');
    }
    return FAIL(error, ERROR_BAD_ARGUMENT, "a sampler's '%s' is one of: %s", option->name,
                option->choices);
}

static bool check_name(Text name, Error *error)
{
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        if (text_is(name, options[index].name)) {
            return true;
        }
    }
    error_set(error, ERROR_BAD_ARGUMENT, "a sampler has no '%.*s'; it has", TEXT_ARGS(name));
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        buffer_printf(&error->message, "%s %s", index > 0 ? "," : "", options[index].name);
    }
    return false;
}

/* Metal does not say what these would do. */
static bool check_combination(const SamplerState *state, Error *error)
{
    bool wraps = memchr(state->address, ADDRESS_REPEAT, sizeof state->address) ||
                 memchr(state->address, ADDRESS_MIRROR, sizeof state->address);
    if (state->counts_pixels && (wraps || state->magnifies_linearly != state->minifies_linearly)) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "a sampler with pixel coordinates must clamp, and have only one filter");
    }
    bool has_two_borders = state->border != BORDER_TRANSPARENT_BLACK &&
                           memchr(state->address, ADDRESS_ZERO, sizeof state->address) &&
                           memchr(state->address, ADDRESS_BORDER, sizeof state->address);
    return !has_two_borders || FAIL(error, ERROR_BAD_ARGUMENT,
                                    "beside clamp_to_zero, a border must be transparent_black");
}

bool sampler_read(const Value *value, SamplerState *state, Error *error)
{
    const Object *map = value->literal;
    if (!object_is(map, MSGPACK_OBJECT_MAP)) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "a sampler takes a map, such as {} or {\"filter\": \"linear\"}");
    }
    for (size_t index = 0; index < object_count(map); index++) {
        if (!check_name(object_text(&map->via.map.ptr[index].key), error)) {
            return false;
        }
    }
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        const Object *given = object_get(map, options[index].name);
        if (given && !read_option(&options[index], given, state, error)) {
            return false;
        }
    }
    return check_combination(state, error);
}
