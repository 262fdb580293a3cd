#include "daemon/msl/rewrite.h"

/* A template, so that it is compiled only for the structs that a kernel takes. */
static void write_describer(const Draft *draft, const Record *record, Buffer *out)
{
    size_t count = record->is_opaque ? 0 : record->member_count;
    buffer_printf(out,
                  "template <class MetaldSelf, class MetaldTable> static constexpr void "
                  "metald_describe(MetaldTable &metald_table, ::TableRow metald_row) { "
                  "metald_table.add_as(metald_row, %s, %zu, %zu);",
                  record->is_opaque ? "::ROW_OPAQUE" : "::ROW_STRUCT", count, record->name);
    for (size_t index = 0; index < count; index++) {
        size_t member = record->members[index];
        Buffer name = {0};
        draft_write_span(draft, (Span){member, member + 1}, &name);
        buffer_printf(out,
                      " metald_table.template member<decltype(MetaldSelf::%s)>(%zu, "
                      "METALD_OFFSET(MetaldSelf, %s));",
                      buffer_text(&name), member, buffer_text(&name));
        buffer_free(&name);
    }
    buffer_append_text(out, " }");
}

/* Every `.xy` was rewritten as a swizzle, so a member of such a name answers to that too. */
static void write_swizzle_hooks(Text name, Buffer *out)
{
    static const char *const forms[][2] = {{"read", "const"}, {"read", ""}, {"write", ""}};
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        buffer_printf(out, " constexpr auto &metald_%s(", forms[form][0]);
        write_swizzle_letters(name, out);
        buffer_printf(out, ") %s { return %.*s; }", forms[form][1], TEXT_ARGS(name));
    }
}

/* clang refuses member functions in a struct that has only a typedef's name. */
static void tag_if_unnamed(Draft *draft, const Record *record)
{
    if (record->name > record->body &&
        token_is_one_of(draft->tokens, record->body - 1, "struct class union ) ]")) {
        draft_insert_before(draft, record->body, " unnamed_struct_%zu ", record->body);
    }
}

void rewrite_records(Draft *draft)
{
    for (size_t position = 0; position < draft->outline->record_count; position++) {
        const Record *record = &draft->outline->records[position];
        Buffer added = {0};
        tag_if_unnamed(draft, record);
        write_describer(draft, record, &added);
        for (size_t index = 0; index < record->member_count; index++) {
            Text name = token_text(draft->tokens, record->members[index]);
            /* g++ leaves our vectors and halves at their usual alignment, with only a warning. */
            if (record->is_packed) {
                buffer_printf(&added,
                              " static_assert(::metald::is_packable<decltype(%.*s)>, \"on this "
                              "device a packed struct can hold only integers and floats\");",
                              TEXT_ARGS(name));
            }
            if (is_swizzle_name(name)) {
                write_swizzle_hooks(name, &added);
            }
        }
        draft_insert_before(draft, token_partner(draft->tokens, record->body), "public: %s",
                            buffer_text(&added));
        buffer_free(&added);
    }
}
