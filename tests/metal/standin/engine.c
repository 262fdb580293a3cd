#include "tests/metal/standin/engine.h"

#include "daemon/backends/cpu/cpu.h"
#include "daemon/compiler/library.h"
#include "daemon/compiler/msl/diagnostics.h"
#include "daemon/compiler/msl/preprocess.h"
#include "daemon/kernel/kernel_log.h"
#include "daemon/support/memory.h"
#include "daemon/support/table.h"
#include "proto/wire/shared_memory.h"
#include "tests/metal/standin/controls.h"

#include <pthread.h>

static BackendSettings settings = {.cache_size = GIB, .compile_timeout = 300, .is_strict = true};
static void *device;
static Error opening_error;

static bool validates;

void engine_read_environment(void)
{
    validates = environment_value("MTL_SHADER_VALIDATION") != NULL;
}

static void open_device(void)
{
    settings.cache_folder = home_file("standin-cache");
    device = cpu_backend.device_open(&settings, 0, &opening_error);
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
    Toolchain toolchain = cpu_backend.toolchain_of(device);
    bool sound = msl_preprocess(&settings, &toolchain, source, &preprocessed, error);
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
    PipelineRequest request = {.kernel = function->name,
                               .constants = constants,
                               .constant_count = count,
                               .bounds = validates ? BOUNDS_ZERO : BOUNDS_OFF};
    PipelineReport report = {0};
    Buffer code = {0};
    program->pipeline = cpu_backend.pipeline_create(library->translated, &request, &report, error);
    if (!program->pipeline && !error->code &&
        msl_compile(library->translated, &request, &code, error)) {
        request.code = text_of_buffer(&code);
        program->pipeline =
            cpu_backend.pipeline_create(library->translated, &request, &report, error);
    }
    buffer_free(&code);
    program->signature = report.signature;
    free(constants);
    return program->pipeline || fail_as_clang(error);
}

void engine_program_free(EngineProgram *program)
{
    if (program->pipeline) {
        cpu_backend.pipeline_destroy(program->pipeline);
    }
    signature_free(&program->signature);
}

static pthread_mutex_t samplers_lock = PTHREAD_MUTEX_INITIALIZER;
static Table samplers;

void engine_note_sampler(const SamplerState *state)
{
    pthread_mutex_lock(&samplers_lock);
    table_put(&samplers, (uintptr_t)state, (void *)state);
    pthread_mutex_unlock(&samplers_lock);
}

void engine_forget_sampler(const SamplerState *state)
{
    pthread_mutex_lock(&samplers_lock);
    table_remove(&samplers, (uintptr_t)state);
    pthread_mutex_unlock(&samplers_lock);
}

static SamplerState find_sampler(uint64_t id, const char *name)
{
    pthread_mutex_lock(&samplers_lock);
    const SamplerState *found = table_get(&samplers, id);
    REQUIRE(found, "the sampler '%s' was released before its commands ended", name);
    SamplerState state = *found;
    pthread_mutex_unlock(&samplers_lock);
    return state;
}

static uint32_t usage_for(uint32_t flags)
{
    return (flags & PARAMETER_WRITE_ONLY ? 0 : USAGE_SHADER_READ) |
           (flags & PARAMETER_WRITABLE ? USAGE_SHADER_WRITE : 0) |
           (flags & PARAMETER_ATOMIC ? USAGE_SHADER_ATOMIC : 0);
}

void engine_check_texture(const EngineArgument *texture, TextureKind kind, const Type *channel,
                          uint32_t flags, const char *name)
{
    TextureFormat format = texture->texture;
    DtypeClass holds = format.storage <= CHANNEL_FLOAT32  ? CLASS_FLOAT
                       : format.storage <= CHANNEL_UINT32 ? CLASS_UNSIGNED
                                                          : CLASS_SIGNED;
    REQUIRE(texture->kind == kind && holds == dtype_class(channel->dtype),
            "the texture for '%s' has the wrong type or pixel format", name);
    uint32_t usage = usage_for(flags);
    REQUIRE((texture->usage & usage) == usage, "the texture for '%s' lacks the usage %u", name,
            usage);
    bool is_tier_1 = format.channels == 1 &&
                     (format.storage == CHANNEL_FLOAT32 || format.storage == CHANNEL_UINT32 ||
                      format.storage == CHANNEL_INT32);
    REQUIRE(!(usage & USAGE_SHADER_READ) || !(usage & USAGE_SHADER_WRITE) || is_tier_1 ||
                (format.channels != 2 && !fault_is_set("low-tiers")),
            "the pixel format of '%s' cannot be both read and written", name);
}

#define MOST_BINDINGS (MAX_PARAMETERS + MAX_LINKS)

/* A dispatch in the CPU back end's terms. Each binding has the region of the same number. */
typedef struct Translation {
    const EngineDispatch *dispatch;
    Mapping mappings[MOST_BINDINGS];
    Region regions[MOST_BINDINGS];
    Binding bindings[MOST_BINDINGS];
    uint64_t handles[MOST_BINDINGS]; /* what the structs held */
    const EngineArgument *next_item;
    uint32_t count;
} Translation;

static Binding *bind_memory(Translation *translation, char *address, uint64_t size, bool is_written)
{
    uint32_t index = translation->count++;
    translation->mappings[index] = (Mapping){.data = address};
    translation->regions[index] = (Region){.memory.object = &translation->mappings[index],
                                           .size = size,
                                           .flags = is_written ? REGION_WRITTEN : 0};
    translation->bindings[index] = (Binding){.kind = BINDING_REGION, .region = index, .size = size};
    return &translation->bindings[index];
}

static void bind_parameter(Translation *translation, const Parameter *parameter,
                           const EngineArgument *argument)
{
    Binding *binding = bind_memory(translation, argument->address, argument->size, true);
    if (parameter->flags & PARAMETER_DISABLED) {
        *binding = (Binding){.kind = BINDING_NONE};
    } else if (parameter->kind == PARAMETER_THREADGROUP) {
        *binding = (Binding){.kind = BINDING_THREADGROUP,
                             .size = round_up(argument->size, THREADGROUP_ALIGNMENT)};
    } else if (parameter->kind == PARAMETER_SAMPLER) {
        *binding = (Binding){.kind = BINDING_SAMPLER, .sampler = argument->sampler};
    } else if (parameter_is_several(parameter->kind)) {
        translation->mappings[binding->region].data = allocate(argument->size);
    } else {
        binding->texture = argument->texture;
    }
}

/* The bytes from `address` to the end of a resource in use; 0 if it lies in none. */
static uint64_t size_in_use(const EngineDispatch *dispatch, const char *address, bool is_written)
{
    const EngineArgument *resources =
        dispatch->arguments + dispatch->program->signature.parameter_count;
    for (size_t index = 0; index < dispatch->resource_count; index++) {
        uint64_t offset = (uintptr_t)address - (uintptr_t)resources[index].address;
        if (!resources[index].id && offset < resources[index].size &&
            (resources[index].is_writable || !is_written)) {
            return resources[index].size - offset;
        }
    }
    return 0;
}

static char *bytes_at(const Translation *translation, PointerPlace place)
{
    return (char *)translation->mappings[place.holder].data + place.offset;
}

/* On a Mac, memory that was not declared may not be resident, and its hazards are not tracked. */
static EngineArgument find_target(const Translation *translation, const Type *type,
                                  PointerPlace place)
{
    const EngineDispatch *dispatch = translation->dispatch;
    char *address;
    memcpy((void *)&address, bytes_at(translation, place), sizeof address);
    if (!address || type->pointee == POINTEE_SAMPLER) {
        return (EngineArgument){.size = address != NULL,
                                .sampler =
                                    address ? find_sampler((uintptr_t)address, type->member) : 0};
    }
    if (type->pointee == POINTEE_DATA) {
        uint64_t size = size_in_use(dispatch, address, type->is_writable);
        REQUIRE(size > 0, "the pointer '%s' leads to no buffer that useResource:usage: allows",
                type->member);
        return (EngineArgument){address, size};
    }
    const EngineArgument *texture =
        dispatch->arguments + dispatch->program->signature.parameter_count;
    const EngineArgument *end = texture + dispatch->resource_count;
    while (texture < end && texture->id != (uintptr_t)address) {
        texture++;
    }
    uint32_t usage = usage_for(pointer_flags(type));
    REQUIRE(texture < end && (texture->declared_usage & usage) == usage,
            "'%s' is no texture that useResource:usage: allows", type->member);
    engine_check_texture(texture, type->texture, type_first_child(type), pointer_flags(type),
                         type->member);
    return *texture;
}

static void bind_pointer(Translation *translation, const Type *type, PointerPlace place)
{
    const Signature *signature = &translation->dispatch->program->signature;
    EngineArgument target = parameter_is_several(signature->parameters[place.holder].kind)
                                ? *translation->next_item++
                                : find_target(translation, type, place);
    if (target.size == 0) {
        return;
    }
    REQUIRE(translation->count < signature->parameter_count + MAX_LINKS,
            "the stand-in takes at most %d pointers", MAX_LINKS);
    memcpy(&translation->handles[translation->count], bytes_at(translation, place),
           sizeof(uint64_t));
    Binding *binding = bind_memory(translation, target.address, target.size, type->is_writable);
    binding->link = place;
    binding->texture = target.texture;
    if (type->pointee == POINTEE_SAMPLER) {
        *binding = (Binding){.kind = BINDING_SAMPLER, .link = place, .sampler = target.sampler};
    }
}

static void bind_pointers(Translation *translation, const Type *type, uint32_t holder,
                          uint64_t offset)
{
    const Type *child = type_first_child(type);
    if (type->kind == TYPE_POINTER) {
        bind_pointer(translation, type,
                     (PointerPlace){(uint32_t)offset, (uint8_t)holder, (uint8_t)type->pointee});
    }
    for (size_t index = 0; type->kind == TYPE_STRUCT && index < type->count; index++) {
        bind_pointers(translation, child, holder, offset + child->offset);
        child = type_next_sibling(child);
    }
    for (size_t index = 0; type->kind == TYPE_ARRAY && index < type->count; index++) {
        bind_pointers(translation, child, holder, offset + index * child->size);
    }
}

bool engine_run(const EngineDispatch *dispatch, uint32_t *log, Error *report, Error *error)
{
    const Signature *signature = &dispatch->program->signature;
    Translation translation = {dispatch, .next_item = dispatch->arguments +
                                                      signature->parameter_count +
                                                      dispatch->resource_count};
    for (size_t index = 0; index < signature->parameter_count; index++) {
        static uint32_t full_log = LOG_WORDS;
        if (signature->parameters[index].flags & PARAMETER_LOG) {
            bind_memory(&translation, (char *)(log ? log : &full_log),
                        log ? LOG_BYTES : sizeof full_log, true);
        } else {
            bind_parameter(&translation, &signature->parameters[index],
                           &dispatch->arguments[index]);
        }
    }
    for (uint32_t index = 0; index < signature->parameter_count; index++) {
        if (translation.bindings[index].kind == BINDING_REGION) {
            bind_pointers(&translation, parameter_type(signature, &signature->parameters[index]),
                          index, 0);
        }
    }
    Step step = {.kind = STEP_DISPATCH,
                 .pipeline.object = dispatch->program->pipeline,
                 .binding_count = translation.count};
    memcpy(step.grid.threads, dispatch->threads, sizeof step.grid.threads);
    memcpy(step.grid.group_size, dispatch->group_size, sizeof step.grid.group_size);
    Work work = {.regions = translation.regions,
                 .region_count = translation.count,
                 .steps = &step,
                 .step_count = 1,
                 .bindings = translation.bindings,
                 .rounds.count = 1};
    static _Thread_local void *queue;
    queue = queue ? queue : cpu_backend.queue_open(device, (CommandQueueOptions){0}, error);
    cpu_backend.queue_submit(queue, &(Work *){&work}, 1);
    /* The CPU back end has put its own kind of pointer in place of each address. */
    for (size_t index = signature->parameter_count; index < translation.count; index++) {
        memcpy(bytes_at(&translation, translation.bindings[index].link),
               &translation.handles[index], sizeof(uint64_t));
    }
    for (size_t index = 0; index < signature->parameter_count; index++) {
        if (parameter_is_several(signature->parameters[index].kind)) {
            free(translation.mappings[index].data);
        }
    }
    *report = work.warning;
    *error = work.error;
    return error->code == ERROR_NONE;
}
