/* On the CPU everything is inlined into the kernel's loop, so that it can be vectorised. For
 * helpers with loops that are called many times over, as in big-integer arithmetic, that takes
 * minutes and gains nothing, so those are kept out of line. */
#include "daemon/msl/rewrite.h"

#include "daemon/support/memory.h"

#define MOST_COPIES 16

static bool has_loop(const Tokens *tokens, Span code)
{
    for (size_t index = code.begin; index < code.end; index++) {
        if (token_is_one_of(tokens, index, "for while")) {
            return true;
        }
    }
    return false;
}

/* A template's loops are usually short and of fixed length, and meant to be unrolled in place. */
static bool may_stay_out_of_line(const Tokens *tokens, const Function *function)
{
    for (size_t index = function->whole.begin; index < function->name; index++) {
        if (token_is_one_of(tokens, index, "always_inline __always_inline__")) {
            return false;
        }
    }
    return function->role == ROLE_HELPER && !function->is_template && !function->record &&
           has_loop(tokens, function_code(tokens, function));
}

static size_t *copies_of(const Table *counts, Text name)
{
    return table_get(counts, digest_of(name).low);
}

static void count_calls(const Tokens *tokens, Span code, size_t copies, const Table *counts)
{
    for (size_t index = code.begin; index < code.end; index++) {
        size_t *count = token_is_word(tokens, index) && token_is(tokens, index + 1, "(")
                            ? copies_of(counts, token_text(tokens, index))
                            : NULL;
        if (count) {
            *count = smaller(*count + copies, MOST_COPIES + 1);
        }
    }
}

void rewrite_inlining(Draft *draft)
{
    const Tokens *tokens = draft->tokens;
    const Outline *outline = draft->outline;
    size_t *storage = allocate((outline->function_count + 1) * sizeof *storage);
    Table counts = {0};
    for (size_t index = 0; index < outline->function_count; index++) {
        Text name = token_text(tokens, outline->functions[index].name);
        table_put(&counts, digest_of(name).low, &storage[index]);
    }
    /* Backwards, since callers come after what they call. Operators are counted as one copy. */
    for (size_t index = outline->function_count; index-- > 0;) {
        const Function *function = &outline->functions[index];
        bool is_root = function == draft->kernel->function || function->role == ROLE_IMPLICIT;
        size_t copies = is_root ? 1 : *copies_of(&counts, token_text(tokens, function->name));
        if (copies > MOST_COPIES && may_stay_out_of_line(tokens, function)) {
            draft_insert_before(draft, token_skip_decorations(tokens, function->specifiers),
                                "METALD_OUT_OF_LINE");
        }
        count_calls(tokens, function_code(tokens, function), copies, &counts);
    }
    table_free(&counts);
    free(storage);
}
