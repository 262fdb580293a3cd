#include "daemon/backends/cpu/pipeline.h"

#include "daemon/msl/preprocess.h"
#include "daemon/support/files.h"
#include "daemon/support/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Some versions of Apple's clang refuse "native" on arm64, and every such Mac can do as an M1. */
#if defined(__aarch64__) && defined(__APPLE__)
#define THIS_PROCESSOR "-mcpu=apple-m1"
#elif defined(__aarch64__)
#define THIS_PROCESSOR "-mcpu=native"
#else
#define THIS_PROCESSOR "-march=native"
#endif

static const char *const common_flags[] = {
    "-x",
    "c++",
    "-std=c++20",
    "-O3",
    THIS_PROCESSOR,
    "-shared",
    "-fPIC",
    "-pipe",
    "-Wno-attributes",
    "-nostdinc",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    /* Metal's char is signed everywhere, and kernels rely on wrapping and on pointer casts. */
    "-fsigned-char",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-Wno-narrowing",
    /* A loop that never ends must meet its timeout, not be taken out. */
    "-fno-finite-loops",
    /* Metal has neither errno nor traps, and both stand in the way of vectors. */
    "-fno-math-errno",
    "-fno-trapping-math",
/* So that a large frame hits a fiber's guard page instead of jumping over it. */
#ifndef __APPLE__
    "-fstack-clash-protection",
    /* A function without a body fails the compile, as it does on macOS, and not the load. */
    "-Wl,-z,defs",
#endif
    /* A function that ends without its return must not run on into whatever follows it. */
    "-fsanitize=return",
    "-fsanitize-undefined-trap-on-error",
};

static const char *const gcc_flags[] = {
    /* What g++ moves out of a loop with barriers, it must keep on every fiber's stack. */
    "-fira-loop-pressure",
#ifdef __aarch64__
    /* With SVE's masks, g++ 12 can turn a loop of one iteration into one of 2^32. */
    "--param=vect-partial-vector-usage=0",
#endif
};

static const char *const row_subscript_flags[] = {
    /* A stencil over a few buffers needs more than the usual ten tests that they do not overlap. */
    "--param=vect-max-version-for-alias-checks=32",
#ifdef __x86_64__
    /* Not for every kernel, since a sum that must keep its order gets slower. */
    "-mprefer-vector-width=512",
#endif
};

static const char *const safe_math_flags[] = {"-ffp-contract=off"};

/* Not -ffast-math, which would also flush subnormals for every other kernel in the process. */
static const char *const fast_math_flags[] = {"-ffp-contract=fast", "-fassociative-math",
                                              "-freciprocal-math", "-fno-signed-zeros"};

/* The compiler calls a function before each access. This is the sanitizer for operating systems,
 * which needs no library and leaves those functions to us. Apple's driver does not offer it. */
static const char *const gcc_check_flags[] = {
    "-O1",
    "-fsanitize=kernel-address",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-stack=0",
    "--param=asan-globals=0",
};
static const char *const clang_check_flags[] = {
    "-O1",
    "-Xclang",
    "-fsanitize=kernel-address",
    "-mllvm",
    "-asan-instrumentation-with-call-threshold=0",
    "-mllvm",
    "-asan-stack=0",
    "-mllvm",
    "-asan-globals=0",
};

#define ADD_FLAGS(next, flags) add_flags(next, flags, COUNT_OF(flags))

static const char **add_flags(const char **next, const char *const *flags, size_t count)
{
    memcpy((void *)next, (const void *)flags, count * sizeof *flags);
    return next + count;
}

/* Beside the compiler's own temporary files rather than in the cache, whose disk may be full. */
static bool make_scratch_file(Path *path, Error *error)
{
    const char *folder = environment_value("TMPDIR");
    folder = folder && access(folder, W_OK) == 0 ? folder : "/tmp";
    int descriptor =
        path_format(path, "%s/metald-kernel.XXXXXX", folder) ? mkostemp(path->text, O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return FAIL(error, ERROR_SYSTEM, "cannot write in %s: %s", folder, strerror(errno));
    }
    close(descriptor);
    return true;
}

static bool compile(const MslTarget *target, const MslCompilation *compilation, Buffer *binary,
                    Error *error)
{
    const CpuTarget *own = (const CpuTarget *)target;
    Path output;
    if (!make_scratch_file(&output, error)) {
        return false;
    }
    const char *files[] = {"-", "-o", output.text, "-lm", NULL};
    const char *arguments[1 + COUNT_OF(common_flags) + COUNT_OF(gcc_flags) +
                          COUNT_OF(row_subscript_flags) + COUNT_OF(fast_math_flags) +
                          COUNT_OF(clang_check_flags) + COUNT_OF(files)] = {
        target->settings->compiler.text};
    const char **next = ADD_FLAGS(arguments + 1, common_flags);
    next = own->is_clang ? next : ADD_FLAGS(next, gcc_flags);
    next = compilation->has_row_subscripts ? ADD_FLAGS(next, row_subscript_flags) : next;
    next = compilation->fast_math ? ADD_FLAGS(next, fast_math_flags)
                                  : ADD_FLAGS(next, safe_math_flags);
    if (own->checks_accesses) {
        next =
            own->is_clang ? ADD_FLAGS(next, clang_check_flags) : ADD_FLAGS(next, gcc_check_flags);
    }
    ADD_FLAGS(next, files);
    ProcessResult result;
    bool compiled = msl_run_compiler(target->settings, arguments, compilation->program,
                                     compilation->source, &result, error) &&
                    (buffer_read_file(binary, output.text, GIB) ||
                     FAIL(error, ERROR_SYSTEM, "cannot read %s: %s", output.text, strerror(errno)));
    process_result_free(&result);
    unlink(output.text);
    return compiled;
}

CpuTarget *cpu_target_create(const BackendSettings *settings, bool checks_accesses, Error *error)
{
    const char *runtime = checks_accesses ? "check.hpp" : "cpu.hpp";
    Buffer macros = {0};
    CpuTarget *target = NULL;
    if (msl_identify_compiler(settings, THIS_PROCESSOR, &macros, error)) {
        Digest identity = digest_extend(digest_of(text_of_buffer(&macros)), text_of(runtime));
        bool is_clang = strstr(buffer_text(&macros), "#define __clang__ ") != NULL;
        /* clang tests for a wrapping index by itself, before it enters a vectorised loop. */
        bool wants_row_subscripts = !is_clang && !checks_accesses;
        target = NEW(CpuTarget);
        *target = (CpuTarget){{settings, runtime, identity, compile, wants_row_subscripts},
                              checks_accesses,
                              is_clang};
    }
    buffer_free(&macros);
    return target;
}

/* The cache's file may be missing, for a full disk or because somebody has just cleared it. */
static void *open_module(const MslBinary *binary, Error *error)
{
    void *module = dlopen(binary->path.text, RTLD_NOW | RTLD_LOCAL);
    Path copy;
    if (!module && make_scratch_file(&copy, error)) {
        if (files_write(copy.text, text_of_buffer(&binary->contents), false, error)) {
            module = dlopen(copy.text, RTLD_NOW | RTLD_LOCAL);
        }
        unlink(copy.text);
    }
    if (!module && !error->code) {
        error_set(error, ERROR_COMPILE, "cannot load the compiled kernel: %s", dlerror());
    }
    return module;
}

static CpuPipeline *load(void *module, const Signature *signature, Error *error)
{
    void *entry = dlsym(module, "metald_entry");
    void *checked_entry = dlsym(module, "metald_checked_entry");
    const bool *needs_fibers = dlsym(module, "metald_needs_fibers");
    if (!needs_fibers || !(entry || checked_entry)) {
        error_set(error, ERROR_COMPILE, "the compiled kernel has no entry point");
        dlclose(module);
        return NULL;
    }
    CpuPipeline *pipeline = NEW(CpuPipeline);
    *pipeline = (CpuPipeline){
        .module = module, .layout = launch_layout_of(signature), .needs_fibers = *needs_fibers};
    memcpy((void *)&pipeline->entry, (const void *)&entry, sizeof entry);
    memcpy((void *)&pipeline->checked_entry, (const void *)&checked_entry, sizeof entry);
    for (size_t index = 0; index < signature->parameter_count; index++) {
        const Parameter *parameter = &signature->parameters[index];
        buffer_printf(&pipeline->parameter_names, "%s%c", parameter->name, '\0');
        pipeline->element_sizes[index] = parameter_type(signature, parameter)->size;
    }
    return pipeline;
}

void *cpu_pipeline_create(void *library, const PipelineRequest *request, PipelineReport *report,
                          Error *error)
{
    MslBinary binary;
    void *module =
        msl_build(library, request, &binary, report, error) ? open_module(&binary, error) : NULL;
    buffer_free(&binary.contents);
    return module ? load(module, &report->signature, error) : NULL;
}

void cpu_pipeline_destroy(void *pipeline)
{
    CpuPipeline *own = pipeline;
    dlclose(own->module);
    buffer_free(&own->parameter_names);
    free(own);
}
