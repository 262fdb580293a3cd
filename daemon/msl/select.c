#include "daemon/msl/rewrite.h"

#include "daemon/support/memory.h"

static void mention_words(Draft *draft, Span span)
{
    for (size_t index = span.begin; index < span.end; index++) {
        if (token_is_word(draft->tokens, index)) {
            names_add(&draft->mentioned, token_text(draft->tokens, index));
        }
    }
}

/* Returns whether the declaration has just turned out to be in use. */
static bool reach(Draft *draft, bool *reached, size_t name, Span whole)
{
    if (*reached || !names_has(&draft->mentioned, token_text(draft->tokens, name))) {
        return false;
    }
    *reached = true;
    mention_words(draft, whole);
    return true;
}

/* By name alone, so it errs towards too much. Operators, constructors and the initial
 * values of members always count. */
static void mention_what_is_reached(Draft *draft)
{
    const Outline *outline = draft->outline;
    bool *reached = allocate(outline->function_count + outline->variable_count);
    for (size_t index = 0; index < outline->function_count; index++) {
        const Function *function = &outline->functions[index];
        if (function->role == ROLE_IMPLICIT || function == draft->kernel->function) {
            mention_words(draft, function->whole);
        }
        reached[index] = function->role != ROLE_HELPER &&
                         !(function->role == ROLE_KERNEL && function->is_template);
    }
    for (size_t index = 0; index < outline->record_count; index++) {
        const Record *record = &outline->records[index];
        for (size_t member = 0; member < record->initializer_count; member++) {
            mention_words(draft, record->initializers[member]);
        }
    }
    /* Backwards, since declarations come before their uses. */
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t index = outline->function_count; index-- > 0;) {
            grew |= reach(draft, &reached[index], outline->functions[index].name,
                          outline->functions[index].whole);
        }
        for (size_t index = outline->variable_count; index-- > 0;) {
            const Variable *variable = &outline->variables[index];
            grew |= reach(draft, &reached[outline->function_count + index], variable->name,
                          variable->declarator);
        }
    }
    free(reached);
}

static void keep_kernel(Draft *draft, const Function *function)
{
    const Tokens *tokens = draft->tokens;
    size_t keyword = span_find(tokens, (Span){function->whole.begin, function->name}, "kernel");
    if (keyword < function->name) {
        draft_remove(draft, keyword);
    }
    if (!function->is_template) {
        draft_replace(draft, function->name, KERNEL_PREFIX "%.*s",
                      TEXT_ARGS(token_text(tokens, function->name)));
    }
}

/* Its parameters become the prototype of another function, from which the entry takes their types.
 */
static void keep_instantiation(Draft *draft, const Instantiation *instantiation)
{
    size_t open = instantiation->parameters;
    draft_drop(draft, (Span){instantiation->whole.begin, open});
    draft_insert_before(draft, open, "void " INSTANCE_NAME);
}

static void drop_unused_template_bodies(Draft *draft)
{
    for (size_t index = 0; index < draft->outline->function_count; index++) {
        const Function *function = &draft->outline->functions[index];
        if (function->role == ROLE_KERNEL && function->is_template && function->body &&
            !names_has(&draft->mentioned, token_text(draft->tokens, function->name))) {
            draft_replace(draft, function->body, ";");
            draft_drop(draft, (Span){function->body + 1, function->whole.end});
        }
    }
}

/* A helper of the fragment functions goes with them. Other such helpers may still name it. */
static void empty_graphics_helpers(Draft *draft)
{
    const Tokens *tokens = draft->tokens;
    for (size_t position = 0; position < draft->outline->function_count; position++) {
        const Function *function = &draft->outline->functions[position];
        if (function->role != ROLE_HELPER || !function->body ||
            names_has(&draft->mentioned, token_text(tokens, function->name))) {
            continue;
        }
        Span body = {function->body + 1, function->whole.end - 1};
        for (size_t index = body.begin; index < body.end; index++) {
            if (token_is_one_of(tokens, index, "dfdx dfdy fwidth discard_fragment")) {
                draft_replace(draft, function->body, "{ while (true) {}");
                draft_drop(draft, body);
                break;
            }
        }
    }
}

void rewrite_select_kernel(Draft *draft)
{
    const Outline *outline = draft->outline;
    for (size_t index = 0; index < outline->function_count; index++) {
        const Function *function = &outline->functions[index];
        /* A template stays, since typedefs for its instantiations may name it. */
        bool stays = function == draft->kernel->function || function->is_template;
        if (function->role == ROLE_KERNEL && stays) {
            keep_kernel(draft, function);
        } else if (function->role == ROLE_KERNEL || function->role == ROLE_GRAPHICS) {
            draft_drop(draft, function->whole);
        }
    }
    for (size_t index = 0; index < outline->instantiation_count; index++) {
        const Instantiation *instantiation = &outline->instantiations[index];
        if (instantiation == draft->kernel->instantiation && instantiation->parameters) {
            keep_instantiation(draft, instantiation);
        } else {
            draft_drop(draft, instantiation->whole);
        }
    }
    if (draft->kernel->instantiation) {
        mention_words(draft, draft->kernel->instantiation->target);
    }
    mention_what_is_reached(draft);
    drop_unused_template_bodies(draft);
    empty_graphics_helpers(draft);
}
