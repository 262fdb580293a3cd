#include "daemon/compiler/compile.h"

#include "daemon/compiler/clang.h"
#include "daemon/compiler/front_end.h"
#include "daemon/compiler/passes/passes.h"
#include "daemon/support/memory.h"

#include <stdatomic.h>
#include <stdio.h>

/* On a Mac too the object is ELF, for our own loader. There register 18 is the system's. */
#ifdef __aarch64__
#define CPU_TRIPLE "aarch64-unknown-linux-gnu"
#define CPU_FEATURES "+reserve-x18,-sve,-sme"
#else
#define CPU_TRIPLE "x86_64-unknown-linux-gnu"
#define CPU_FEATURES "+64bit"
#endif

struct Compile {
    const BackendSettings *settings;
    const Toolchain *toolchain;
    Program program;
    Buffer features;
};

static bool open_for_gpu(Compile *compile, Text bitcode, Error *error)
{
    /* The driver compiles PTX for any GPU from its own on. */
    static const uint32_t known[] = {70, 75, 80, 86, 89, 90};
    char processor[16] = "";
    for (size_t index = 0;
         index < COUNT_OF(known) && known[index] <= compile->toolchain->capability; index++) {
        snprintf(processor, sizeof processor, "sm_%u", known[index]);
    }
    return ir_open(&compile->program.ir, bitcode, "nvptx64-nvidia-cuda", processor, "+ptx81",
                   error);
}

static bool open_for_cpu(Compile *compile, Text bitcode, Error *error)
{
    char *processor = llvm.GetHostCPUName();
    char *features = llvm.GetHostCPUFeatures();
    /* Where gathers are slow, they are still quicker than a branch for each lane. */
    buffer_printf(&compile->features, "%s%s" CPU_FEATURES "%s", features, features[0] ? "," : "",
                  strstr(features, "+avx2") ? ",+fast-gather" : "");
    compile->program.features = buffer_text(&compile->features);
    bool is_open = ir_open(&compile->program.ir, bitcode, CPU_TRIPLE, processor,
                           compile->program.features, error);
    llvm.DisposeMessage(features);
    llvm.DisposeMessage(processor);
    return is_open;
}

static void append_words(IrValue constant, Buffer *table)
{
    int64_t number;
    if (ir_is_number(constant, &number)) {
        buffer_append(table, &number, ir_bits(constant) / 8);
        return;
    }
    for (unsigned index = 0; llvm.GetAggregateElement(constant, index); index++) {
        append_words(llvm.GetAggregateElement(constant, index), table);
    }
}

Compile *compile_begin(const BackendSettings *settings, const Toolchain *toolchain, Text source,
                       Error *error)
{
    Buffer bitcode = {0};
    if (!front_end_compile(settings, toolchain, source, &bitcode, error) ||
        !clang_load_llvm(toolchain, error)) {
        buffer_free(&bitcode);
        return NULL;
    }
    Compile *compile = NEW(Compile);
    *compile = (Compile){
        settings,
        toolchain,
        {.is_gpu = toolchain->capability > 0, .has_tensor_cores = toolchain->capability >= 80}};
    bool is_open = (compile->program.is_gpu ? open_for_gpu : open_for_cpu)(
        compile, text_of_buffer(&bitcode), error);
    buffer_free(&bitcode);
    if (!is_open) {
        compile_free(compile);
    }
    return is_open ? compile : NULL;
}

void compile_read_table(const Compile *compile, const char *name, Buffer *table)
{
    IrValue rows = llvm.GetNamedGlobal(compile->program.ir.module, name);
    if (rows && llvm.GetInitializer(rows)) {
        append_words(llvm.GetInitializer(rows), table);
    }
}

/* LLVM takes these once for a process, and a compiler's process has one kernel. */
static void tune(const Program *program)
{
    static atomic_flag is_tuned = ATOMIC_FLAG_INIT;
    const char *options[8] = {"metald"};
    int count = 1;
    if (program->is_gpu || !program->is_builtin) {
        options[count++] = program->is_gpu ? "-unroll-threshold=1200" : "-unroll-threshold=400";
    }
    if (program->is_gpu) {
        options[count++] = "-unroll-partial-threshold=400";
        /* That would join a vector's last store with one of another branch, and so split it. */
        options[count++] = "-sink-common-insts=false";
    }
    if (!atomic_flag_test_and_set(&is_tuned)) {
        llvm.ParseCommandLineOptions(count, options, "");
    }
}

bool compile_finish(Compile *compile, const PipelineRequest *request, bool fast_math,
                    bool forbids_fusing, const AddressSpace *parameter_spaces, Signature *signature,
                    Buffer *encoded, Error *error)
{
    Program *program = &compile->program;
    Code code = {.facts.bounds = request->bounds};
    program->is_builtin = request->is_builtin;
    program->is_strict = compile->settings->is_strict;
    program->check = request->check;
    program->fast_math = fast_math;
    /* Fusing is what a GPU is expected to do. On the CPU it would make results depend on the
     * processor. */
    program->may_fuse = (program->is_gpu || fast_math) && !forbids_fusing;
    program->signature = signature;
    program->parameter_spaces = parameter_spaces;
    program->code = &code;
    program->error = error;
    tune(program);
    Buffer entry_points = {0};
    bool is_compiled =
        (!program->is_gpu ||
         front_end_cuda_entries(compile->settings, compile->toolchain, &entry_points, error)) &&
        passes_run(program, text_of_buffer(&entry_points));
    if (is_compiled) {
        code_encode(&code, encoded);
    }
    program->code = NULL;
    buffer_free(&entry_points);
    code_free(&code);
    return is_compiled;
}

void compile_free(Compile *compile)
{
    if (compile) {
        ir_close(&compile->program.ir);
        buffer_free(&compile->features);
        table_free(&compile->program.files);
        free(compile);
    }
}
