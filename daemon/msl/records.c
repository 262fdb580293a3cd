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

/* Makes the type of each member that may be a half or a vector depend on MetaldLater. */
static size_t defer_member_types(Draft *draft, Span members, bool is_anonymous_struct, bool edits)
{
    const Tokens *tokens = draft->tokens;
    size_t count = 0;
    while (members.begin < members.end) {
        Span member = {members.begin, span_find(tokens, members, ";")};
        size_t open = span_find(tokens, member, "{");
        size_t name = declarator_name(tokens, (Span){member.begin, span_find(tokens, member, ",")});
        if (token_is_one_of(tokens, open - 1, "struct union") &&
            token_skip(tokens, open) == member.end) {
            count += defer_member_types(draft, (Span){open + 1, member.end - 1},
                                        is_anonymous_struct || token_is(tokens, open - 1, "struct"),
                                        edits);
        } else if (is_anonymous_struct && name == member.begin + 1 &&
                   !token_is_one_of(tokens, member.begin, "float bool " INTEGER_NAMES)) {
            count++;
            if (edits) {
                draft_insert_before(draft, member.begin, "typename ::metald::Choose<true,");
                draft_insert_before(draft, name, ", MetaldLater>::type");
            }
        }
        members.begin = member.end + 1;
    }
    return count;
}

/* In an anonymous struct, g++ refuses members that have constructors, as our halves and vectors do.
 * It checks that only where it knows their types, so the record around them becomes a template. */
static bool become_template(Draft *draft, const Record *record)
{
    const Tokens *tokens = draft->tokens;
    Span members = {record->body + 1, token_partner(tokens, record->body)};
    bool is_typedef = token_is(tokens, record->whole.begin, "typedef");
    bool is_tagged = record->name == record->key + 1;
    if (record->key != record->whole.begin + is_typedef ||
        (!is_typedef && !token_is(tokens, members.end + 1, ";")) ||
        defer_member_types(draft, members, false, false) == 0) {
        return false;
    }
    defer_member_types(draft, members, false, true);
    Text key = token_text(tokens, record->key);
    if (is_typedef) {
        draft_remove(draft, record->whole.begin);
    }
    draft_replace(draft, record->key, "template <class MetaldLater> %.*s", TEXT_ARGS(key));
    for (size_t index = record->key; is_tagged && index < members.end; index++) {
        if (text_equal(token_text(tokens, index), token_text(tokens, record->name))) {
            draft_replace(draft, index, "unnamed_struct_%zu", record->body);
        }
    }
    if (!is_tagged) {
        draft_insert_before(draft, record->body, "unnamed_struct_%zu", record->body);
    }
    draft_insert_after(draft, members.end, ";");
    if (is_tagged) {
        draft_insert_after(draft, members.end, " using %.*s = unnamed_struct_%zu<void>;",
                           TEXT_ARGS(token_text(tokens, record->name)), record->body);
    }
    if (is_typedef) {
        draft_insert_after(draft, members.end, " typedef unnamed_struct_%zu<void>", record->body);
    }
    return true;
}

void rewrite_records(Draft *draft)
{
    for (size_t position = 0; position < draft->outline->record_count; position++) {
        const Record *record = &draft->outline->records[position];
        Buffer added = {0};
        if (!become_template(draft, record)) {
            tag_if_unnamed(draft, record);
        }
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
