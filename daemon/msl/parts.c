/* Reading the runtime is most of a small kernel's compile, so the parts of Metal's library that a
 * source cannot be using are switched off. */
#include "daemon/msl/rewrite.h"

typedef struct Part {
    const char *macro;    /* that its header tests */
    const char *prefixes; /* one of which starts each name that needs it */
} Part;

static const Part parts[] = {
    {"METALD_OMIT_PACKING", "pack_ unpack_"},
    {"METALD_OMIT_SIMD", "simd quad_"},
    {"METALD_OMIT_SIMD_MATRIX",
     "simdgroup_m simdgroup_float simdgroup_half simdgroup_bfloat simdgroup_load simdgroup_store "
     "make_filled_"},
    {"METALD_OMIT_TEXTURES", "texture1d texture2d texture3d sampler"},
    {"METALD_OMIT_TYPE_TRAITS",
     "is_ remove_ add_ make_ common_type underlying_type conjunction disjunction negation declval "
     "vec_elements _"},
};

static bool starts_with_one_of(Text word, const char *prefixes)
{
    while (*prefixes) {
        size_t size = strcspn(prefixes, " ");
        if (word.size >= size && memcmp(word.data, prefixes, size) == 0) {
            return true;
        }
        prefixes += size + (prefixes[size] == ' ');
    }
    return false;
}

static bool is_used(const Tokens *tokens, const Part *part)
{
    for (size_t index = 1; index < tokens->end; index++) {
        if (token_is_word(tokens, index) &&
            starts_with_one_of(token_text(tokens, index), part->prefixes)) {
            return true;
        }
    }
    return false;
}

/* Metal does not promise it, but a thread that polls for an earlier one mostly works on a GPU. */
static bool may_poll(const Draft *draft)
{
    static const char *const names[] = {
        "volatile",
        "atomic_load_explicit",
        "atomic_exchange_explicit",
        "atomic_compare_exchange_weak_explicit",
        "atomic_fetch_add_explicit",
        "atomic_fetch_or_explicit",
    };
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (names_has(&draft->mentioned, text_of(names[index]))) {
            return true;
        }
    }
    return false;
}

void write_omitted_parts(const Draft *draft, Buffer *out)
{
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        if (!is_used(draft->tokens, &parts[index])) {
            buffer_printf(out, "#define %s\n", parts[index].macro);
        }
    }
    if (draft->synchronizes) {
        buffer_append_text(out, "#define METALD_SYNCHRONIZES\n");
    }
    if (may_poll(draft)) {
        buffer_append_text(out, "#define METALD_MAY_POLL\n");
    }
}
