#include "daemon/msl/library.h"

#include "daemon/backends/disk_cache.h"
#include "daemon/msl/diagnostics.h"
#include "daemon/msl/preprocess.h"
#include "daemon/msl/reflect.h"
#include "daemon/msl/rewrite.h"
#include "daemon/support/embedded.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"
#include "proto/directives.h"

#include <pthread.h>

typedef struct MslLibrary {
    MslTarget *target;
    Text source;
    bool fast_math;
    Digest key;

    pthread_mutex_t lock; /* held while the rest is made; afterwards it is only read */
    bool is_parsed;
    Buffer preprocessed;
    Tokens tokens;
    Outline outline;
    Kernels kernels;
} MslLibrary;

void *msl_library_open(void *target, Text source, bool fast_math)
{
    MslLibrary *library = NEW(MslLibrary);
    *library = (MslLibrary){.target = target, .source = source, .fast_math = fast_math};
    /* The build's id stands for our headers, the rewriter and the compiler's flags. */
    library->key = digest_extend(library->target->identity, text_of(build_id));
    library->key = digest_extend(library->key, text_of(fast_math ? "fast" : "safe"));
    library->key = digest_extend(library->key, source);
    pthread_mutex_init(&library->lock, NULL);
    return library;
}

static void forget_parse(MslLibrary *library)
{
    kernels_free(&library->kernels);
    outline_free(&library->outline);
    tokens_free(&library->tokens);
    buffer_free(&library->preprocessed);
}

void msl_library_close(void *library)
{
    forget_parse(library);
    pthread_mutex_destroy(&((MslLibrary *)library)->lock);
    free(library);
}

MslTarget *msl_library_target(void *library)
{
    return ((MslLibrary *)library)->target;
}

/* Our own refusals have the form of a compiler's, and get the user's line in the same way. */
static bool show_source_line(const MslLibrary *library, Error *error)
{
    if (error->code == ERROR_COMPILE) {
        diagnostics_report(text_of(error_message(error)), library->source, error);
    }
    return false;
}

static bool parse(MslLibrary *library, Error *error)
{
    if (source_is_compiled(library->source)) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "a .metallib runs only on a Metal device; give its .metal source");
    }
    if (!msl_preprocess(library->target->settings, library->source, &library->preprocessed,
                        error)) {
        return false;
    }
    bool parsed = tokens_read(&library->tokens, text_of_buffer(&library->preprocessed), error) &&
                  outline_read(&library->outline, &library->tokens, error) &&
                  kernels_find(&library->kernels, &library->tokens, &library->outline, error);
    return parsed || show_source_line(library, error);
}

static bool parse_once(MslLibrary *library, Error *error)
{
    pthread_mutex_lock(&library->lock);
    bool parsed = library->is_parsed || parse(library, error);
    if (!parsed) {
        forget_parse(library);
    }
    library->is_parsed = parsed;
    pthread_mutex_unlock(&library->lock);
    return parsed;
}

bool msl_library_kernels(void *library, Container *names, Error *error)
{
    if (!parse_once(library, error)) {
        return false;
    }
    const Kernels *kernels = &((MslLibrary *)library)->kernels;
    for (size_t index = 0; index < kernels->count; index++) {
        encode_string(list_entry(names), kernels->items[index].name);
    }
    return true;
}

static const Kernel *find_kernel(const Kernels *kernels, const char *name, Error *error)
{
    for (size_t index = 0; index < kernels->count; index++) {
        if (strcmp(kernels->items[index].name, name) == 0) {
            return &kernels->items[index];
        }
    }
    Buffer names = {0};
    for (size_t index = 0; index < kernels->count; index++) {
        buffer_printf(&names, "%s%s", index > 0 ? ", " : "", kernels->items[index].name);
    }
    refuse_unknown_kernel(name, buffer_text(&names), error);
    buffer_free(&names);
    return NULL;
}

static bool rewrite(const MslTarget *target, Draft *draft, const PipelineRequest *request,
                    KernelInputs *inputs, Error *error)
{
    rewrite_select_kernel(draft);
    if (!rewrite_overloads(draft, error) || !rewrite_dialect(draft, error) ||
        !rewrite_words(draft, error)) {
        return false;
    }
    if (!kernel_read_inputs(draft->tokens, draft->kernel->function, inputs, error) ||
        !rewrite_constants(draft, request, error) || !rewrite_address_spaces(draft, error)) {
        return false;
    }
    rewrite_records(draft);
    rewrite_inlining(draft);
    if (!rewrite_simd_sites(draft, error)) {
        return false;
    }
    if (target->wants_row_subscripts) {
        rewrite_row_subscripts(draft, inputs);
    }
    rewrite_expressions(draft);
    return true;
}

static bool compile_draft(const MslLibrary *library, const Draft *draft, const KernelInputs *inputs,
                          Buffer *binary, Error *error)
{
    Buffer program = {0};
    write_omitted_parts(draft, &program);
    buffer_append_text(&program, "#line 1 \"" RUNTIME_FILE "\"\n");
    embedded_append(&program, library->target->runtime);
    buffer_append_text(&program, "namespace metald_source {");
    draft_write_all(draft, &program);
    buffer_append_text(&program, "\n}");
    write_entry(draft, inputs, &program);
    MslCompilation compilation = {text_of_buffer(&program), library->source, library->fast_math,
                                  draft->has_row_subscripts};
    bool compiled = program.failed
                        ? FAIL(error, ERROR_OUT_OF_MEMORY, "the source is too large to translate")
                        : library->target->compile(library->target, &compilation, binary, error);
    buffer_free(&program);
    return compiled;
}

static bool linker_names(const char *message, Text name)
{
    Buffer mangled = {0};
    Buffer plain = {0};
    buffer_printf(&mangled, "%zu%.*sE", name.size, TEXT_ARGS(name));
    buffer_printf(&plain, "`%.*s(", TEXT_ARGS(name));
    bool names = (strstr(message, "Unresolved extern") && strstr(message, buffer_text(&mangled))) ||
                 (strstr(message, "undefined reference") && strstr(message, buffer_text(&plain)));
    buffer_free(&mangled);
    buffer_free(&plain);
    return names;
}

/* Xcode links a project's .metal files, so one may call what another defines. */
static bool explain_missing_body(const MslLibrary *library, Error *error)
{
    for (size_t index = 0; index < library->outline.function_count; index++) {
        const Function *function = &library->outline.functions[index];
        Text name = token_text(&library->tokens, function->name);
        if (!function->body && linker_names(error_message(error), name)) {
            token_error(&library->tokens, function->name, error,
                        "'%.*s' is called but has no body; #include the file that defines it",
                        TEXT_ARGS(name));
            return show_source_line(library, error);
        }
    }
    return false;
}

static bool translate_and_compile(MslLibrary *library, const PipelineRequest *request,
                                  Buffer *binary, Signature *signature, Error *error)
{
    const Kernel *kernel =
        parse_once(library, error) ? find_kernel(&library->kernels, request->kernel, error) : NULL;
    if (!kernel) {
        return false;
    }
    Draft draft = draft_start(&library->tokens, &library->outline, kernel, signature);
    KernelInputs inputs = {0};
    bool built = (rewrite(library->target, &draft, request, &inputs, error) ||
                  show_source_line(library, error)) &&
                 (compile_draft(library, &draft, &inputs, binary, error) ||
                  explain_missing_body(library, error)) &&
                 (reflect_signature(&draft, &inputs, text_of_buffer(binary), error) ||
                  show_source_line(library, error));
    free(inputs.items);
    draft_free(&draft);
    return built;
}

bool msl_build(void *library, const PipelineRequest *request, MslBinary *binary,
               PipelineReport *report, Error *error)
{
    const MslTarget *target = msl_library_target(library);
    Digest key = pipeline_request_digest(((MslLibrary *)library)->key, request);
    *binary = (MslBinary){.path = disk_cache_path(target->settings, key)};
    if (disk_cache_load(target->settings, key, &binary->contents, &report->signature)) {
        return true;
    }
    report->compiled = true;
    if (!translate_and_compile(library, request, &binary->contents, &report->signature, error)) {
        return false;
    }
    if (disk_cache_store(target->settings, key, text_of_buffer(&binary->contents),
                         &report->signature, error)) {
        return true;
    }
    log_line("a pipeline was not cached: %s", error_message(error));
    error_clear(error);
    return true;
}
