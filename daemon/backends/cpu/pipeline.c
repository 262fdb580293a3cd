#include "daemon/backends/cpu/pipeline.h"

#include "daemon/backends/disk_cache.h"
#include "daemon/msl/preprocess.h"
#include "daemon/support/memory.h"

#include <dlfcn.h>
#include <errno.h>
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
#endif
    /* A function that ends without its return must not run on into whatever follows it. */
    "-fsanitize=return",
    "-fsanitize-undefined-trap-on-error",
};

static const char *const safe_math_flags[] = {"-ffp-contract=off"};

/* Not -ffast-math, which would also flush subnormals for every other kernel in the process. */
static const char *const fast_math_flags[] = {"-ffp-contract=fast", "-fassociative-math",
                                              "-freciprocal-math", "-fno-signed-zeros"};

static const char **add_flags(const char **next, const char *const *flags, size_t count)
{
    memcpy((void *)next, (const void *)flags, count * sizeof *flags);
    return next + count;
}

static bool compile(const MslTarget *target, const MslCompilation *compilation, Buffer *binary,
                    Error *error)
{
    Path output;
    if (!disk_cache_scratch_file(target->settings, &output, error)) {
        return false;
    }
    const char *files[] = {"-", "-o", output.text, "-lm", NULL};
    const char *arguments[1 + COUNT_OF(common_flags) + COUNT_OF(fast_math_flags) +
                          COUNT_OF(files)] = {target->settings->compiler.text};
    const char **next = add_flags(arguments + 1, common_flags, COUNT_OF(common_flags));
    next = compilation->fast_math ? add_flags(next, fast_math_flags, COUNT_OF(fast_math_flags))
                                  : add_flags(next, safe_math_flags, COUNT_OF(safe_math_flags));
    add_flags(next, files, COUNT_OF(files));
    ProcessResult result;
    bool compiled = msl_run_compiler(target->settings, arguments, compilation->program,
                                     compilation->source, &result, error) &&
                    (buffer_read_file(binary, output.text, GIB) ||
                     FAIL(error, ERROR_SYSTEM, "cannot read %s: %s", output.text, strerror(errno)));
    process_result_free(&result);
    unlink(output.text);
    return compiled;
}

bool cpu_target_open(MslTarget *target, const BackendSettings *settings, Error *error)
{
    Buffer identity = {0};
    bool works = msl_identify_compiler(settings, THIS_PROCESSOR, &identity, error);
    *target = (MslTarget){settings, "cpu.hpp", digest_of(text_of_buffer(&identity)), compile, true};
    buffer_free(&identity);
    return works;
}

static CpuPipeline *load(const char *path, const Signature *signature, Error *error)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *entry = module ? dlsym(module, "metald_entry") : NULL;
    const bool *needs_fibers = entry ? dlsym(module, "metald_needs_fibers") : NULL;
    if (!needs_fibers) {
        error_set(error, ERROR_COMPILE, "cannot load the compiled kernel: %s", dlerror());
        if (module) {
            dlclose(module);
        }
        return NULL;
    }
    CpuPipeline *pipeline = NEW(CpuPipeline);
    *pipeline = (CpuPipeline){
        .module = module, .layout = launch_layout_of(signature), .needs_fibers = *needs_fibers};
    memcpy((void *)&pipeline->entry, (const void *)&entry, sizeof entry);
    return pipeline;
}

void *cpu_pipeline_create(void *library, const PipelineRequest *request, PipelineReport *report,
                          Error *error)
{
    MslBinary binary;
    bool built = msl_build(library, request, &binary, report, error);
    buffer_free(&binary.contents);
    return built ? load(binary.path.text, &report->signature, error) : NULL;
}

void cpu_pipeline_destroy(void *pipeline)
{
    dlclose(((CpuPipeline *)pipeline)->module);
    free(pipeline);
}
