#include "tests/metal/standin/engine.h"

#include "daemon/backends/cpu/cpu.h"
#include "daemon/backends/cpu/pipeline.h"
#include "daemon/msl/diagnostics.h"
#include "daemon/msl/preprocess.h"
#include "daemon/support/files.h"
#include "daemon/support/memory.h"
#include "proto/shared_memory.h"
#include "tests/metal/standin/controls.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#define THREADGROUP_GRANULE 16

static BackendSettings settings = {.compiler = {"c++"}, .cache_size = GIB, .compile_timeout = 300};
static void *device;
static Error opening_error;

static void open_device(void)
{
    settings.cache_folder = home_file("standin-cache");
    if (files_make_private_folder(settings.cache_folder.text, &opening_error)) {
        device = cpu_backend.device_open(&settings, 0, &opening_error);
    }
}

/* The translator's lines are "file:3: error: ..." and then "    3 | the line". It knows no
 * columns. */
static void append_as_clang(Buffer *log, Text line)
{
    size_t error = text_find(line, ": error: ");
    size_t bar = text_find(line, " | ");
    uint64_t number = 0;
    if (bar != SIZE_MAX && text_to_uint(text_trim((Text){line.data, bar}), &number)) {
        buffer_printf(log, "%.*s\n^\n", TEXT_ARGS(text_from(line, bar + strlen(" | "))));
    } else if (error != SIZE_MAX) {
        buffer_printf(log, "%.*s:1%.*s\n", (int)error, line.data,
                      TEXT_ARGS(text_from(line, error)));
    } else {
        buffer_printf(log, "%.*s\n", TEXT_ARGS(line));
    }
}

static bool fail_as_clang(Error *error)
{
    Buffer log = {0};
    Text rest = text_of(error_message(error));
    for (Text line; text_next_line(&rest, &line);) {
        append_as_clang(&log, line);
    }
    error_set(error, error->code, "%s", buffer_text(&log));
    buffer_free(&log);
    return false;
}

static bool read_declarations(EngineLibrary *library, Error *error)
{
    Text source = text_of_buffer(&library->source);
    Buffer preprocessed = {0};
    bool sound = msl_preprocess(&settings, source, &preprocessed, error);
    if (sound && !declarations_read(&library->declarations, text_of_buffer(&preprocessed), error)) {
        diagnostics_report(text_of(error_message(error)), source, error);
        sound = false;
    }
    buffer_free(&preprocessed);
    return sound;
}

bool engine_library_open(EngineLibrary *library, Text source, bool fast_math, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_device);
    if (!device) {
        error_copy(error, &opening_error);
        return false;
    }
    buffer_append_text(&library->source, "#line 1 \"program_source\"\n");
    buffer_append(&library->source, source.data, source.size);
    if (!read_declarations(library, error)) {
        return fail_as_clang(error);
    }
    library->translated =
        cpu_backend.library_open(device, text_of_buffer(&library->source), fast_math);
    return true;
}

void engine_library_close(EngineLibrary *library)
{
    if (library->translated) {
        cpu_backend.library_close(library->translated);
    }
    declarations_free(&library->declarations);
    buffer_free(&library->source);
}

static uint64_t sum_source_thread_locals(const char *file, const Elf64_Shdr *table,
                                         const Elf64_Shdr *names)
{
    const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);
    uint64_t sum = 0;
    for (size_t index = 0; index < table->sh_size / sizeof *symbols; index++) {
        const Elf64_Sym *symbol = &symbols[index];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS &&
            strstr(file + names->sh_offset + symbol->st_name, "metald_source")) {
            sum += round_up(symbol->st_size, THREADGROUP_GRANULE);
        }
    }
    return sum;
}

/* Threadgroup variables become thread-local ones, whose sizes the module's symbols tell. */
static uint64_t measure_threadgroup_variables(const CpuPipeline *pipeline)
{
    struct link_map *module = NULL;
    Buffer file = {0};
    uint64_t size = 0;
    if (dlinfo(pipeline->module, RTLD_DI_LINKMAP, (void *)&module) == 0 &&
        buffer_read_file(&file, module->l_name, GIB)) {
        const Elf64_Ehdr *header = (const void *)file.data;
        const Elf64_Shdr *sections = (const void *)(file.data + header->e_shoff);
        for (size_t index = 0; index < header->e_shnum; index++) {
            if (sections[index].sh_type == SHT_SYMTAB) {
                size += sum_source_thread_locals(file.data, &sections[index],
                                                 &sections[sections[index].sh_link]);
            }
        }
    }
    buffer_free(&file);
    return size;
}

static Constant unpack_constant(const DeclaredConstant *declared, const ConstantValue *value)
{
    Constant constant = {.name = text_of(declared->name), .count = declared->width};
    for (size_t index = 0; index < declared->width; index++) {
        constant.values[index] =
            number_load(declared->dtype, value->bytes + index * dtype_size(declared->dtype));
    }
    return constant;
}

bool engine_program_build(EngineProgram *program, const EngineLibrary *library,
                          const DeclaredFunction *function, const ConstantValue *values,
                          Error *error)
{
    Constant *constants = NULL;
    size_t count = 0;
    for (size_t index = 0; index < function->constant_count; index++) {
        if (values[index].is_set) {
            *APPEND(constants, count) =
                unpack_constant(&function->constants[index], &values[index]);
        }
    }
    PipelineRequest request = {
        .kernel = function->name, .constants = constants, .constant_count = count};
    PipelineReport report = {0};
    program->pipeline = cpu_backend.pipeline_create(library->translated, &request, &report, error);
    program->signature = report.signature;
    free(constants);
    if (!program->pipeline) {
        return fail_as_clang(error);
    }
    program->static_threadgroup_bytes = measure_threadgroup_variables(program->pipeline);
    return true;
}

void engine_program_free(EngineProgram *program)
{
    if (program->pipeline) {
        cpu_backend.pipeline_destroy(program->pipeline);
    }
    signature_free(&program->signature);
}

static Binding binding_for(const Parameter *parameter, uint32_t region,
                           const EngineArgument *argument)
{
    uint64_t size = argument->size;
    if (parameter->flags & PARAMETER_DISABLED) {
        return (Binding){.kind = BINDING_NONE};
    }
    if (parameter->kind == PARAMETER_THREADGROUP) {
        return (Binding){.kind = BINDING_THREADGROUP,
                         .size = round_up(size, THREADGROUP_ALIGNMENT)};
    }
    if (parameter->kind == PARAMETER_SAMPLER) {
        return (Binding){.kind = BINDING_SAMPLER, .sampler = argument->sampler};
    }
    return (Binding){
        .kind = BINDING_REGION, .region = region, .size = size, .texture = argument->texture};
}

static bool is_in_use(const EngineDispatch *dispatch, uint64_t address, bool is_written)
{
    const EngineArgument *resources =
        dispatch->arguments + dispatch->program->signature.parameter_count;
    for (size_t index = 0; index < dispatch->resource_count; index++) {
        if (address - (uintptr_t)resources[index].address < resources[index].size &&
            (resources[index].is_writable || !is_written)) {
            return true;
        }
    }
    return false;
}

/* On a Mac, memory that was not declared may not be resident, and its hazards are not tracked. */
static void check_pointers(const EngineDispatch *dispatch, const Type *type, const char *bytes)
{
    const Type *child = type_first_child(type);
    if (type->kind == TYPE_POINTER) {
        uint64_t address;
        memcpy(&address, bytes, sizeof address);
        REQUIRE(address == 0 || is_in_use(dispatch, address, type->is_writable),
                "the pointer '%s' leads to no buffer that useResource:usage: allows", type->member);
    }
    for (size_t index = 0; type->kind == TYPE_STRUCT && index < type->count; index++) {
        check_pointers(dispatch, child, bytes + child->offset);
        child = type_next_sibling(child);
    }
    for (size_t index = 0; type->kind == TYPE_ARRAY && index < type->count; index++) {
        check_pointers(dispatch, child, bytes + index * child->size);
    }
}

bool engine_run(const EngineDispatch *dispatch, Error *error)
{
    const Signature *signature = &dispatch->program->signature;
    Mapping mappings[MAX_PARAMETERS];
    Region regions[MAX_PARAMETERS];
    Binding bindings[MAX_PARAMETERS];
    Step step = {.kind = STEP_DISPATCH, .pipeline.object = dispatch->program->pipeline};
    memcpy(step.grid.threads, dispatch->threads, sizeof step.grid.threads);
    memcpy(step.grid.group_size, dispatch->group_size, sizeof step.grid.group_size);
    Work work = {.regions = regions,
                 .steps = &step,
                 .step_count = 1,
                 .bindings = bindings,
                 .rounds.count = 1};
    for (size_t index = 0; index < signature->parameter_count; index++) {
        const EngineArgument *argument = &dispatch->arguments[index];
        size_t region = work.region_count;
        bindings[index] = binding_for(&signature->parameters[index], (uint32_t)region, argument);
        if (bindings[index].kind == BINDING_REGION) {
            check_pointers(dispatch, parameter_type(signature, &signature->parameters[index]),
                           argument->address);
            mappings[region] = (Mapping){.data = argument->address};
            regions[region] = (Region){.memory.object = &mappings[region], .size = argument->size};
            work.region_count++;
        }
    }
    static _Thread_local void *lane;
    lane = lane ? lane : cpu_backend.lane_open(device, (LaneOptions){0}, error);
    step.binding_count = (uint32_t)signature->parameter_count;
    cpu_backend.lane_submit(lane, &(Work *){&work}, 1);
    *error = work.error;
    return error->code == ERROR_NONE;
}
