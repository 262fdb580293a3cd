/*
 * standin-driver [MISTAKE]: uses Metal to run one kernel, and prints what it learns on the way.
 * With the name of a mistake, it makes that one, and is otherwise the same. "metallib" is no
 * mistake: it takes the kernel from a compiled library.
 */
#include "tests/metal/standin/driver/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE ((Natural)16384)
#define COUNT 100
#define DATA_TYPE_FLOAT 3
#define DATA_TYPE_INT 29
#define STATUS_COMPLETED 4

static const char source[] =
    "#include <metal_stdlib>\n"
    "using namespace metal;\n"
    "constant float factor [[function_constant(3)]];\n"
    "constant bool counts [[function_constant(4)]];\n"
    "constant bool is_counted = is_function_constant_defined(counts);\n"
    "constant int unrelated [[function_constant(5)]];\n"
    "struct Shift { float by; packed_float3 way; half2x3 turn; int marks[2]; atomic_uint seen; };\n"
    "kernel void scale(device float *values [[buffer(0)]], constant Shift &shift [[buffer(1)]],\n"
    "                  device uint *count [[buffer(2), function_constant(is_counted)]],\n"
    "                  threadgroup float *spare [[threadgroup(0)]],\n"
    "                  uint i [[thread_position_in_grid]],\n"
    "                  uint lane [[thread_index_in_threadgroup]]) {\n"
    "    threadgroup float tile[32];\n"
    "    tile[lane] = values[i] * factor;\n"
    "    spare[lane] = shift.by;\n"
    "    threadgroup_barrier(mem_flags::mem_threadgroup);\n"
    "    values[i] = tile[lane] + spare[0];\n"
    "}\n";

static const char *mistake = "";

static bool makes(const char *name)
{
    return strcmp(mistake, name) == 0;
}

static Id or_exit(Id object, Id error)
{
    if (!object) {
        printf("error %ld: %s\n", ASK(long, error, "code", "q@:"),
               error ? string_of(error, "localizedDescription") : "nil");
        fflush(stdout);
        _Exit(EXIT_FAILURE);
    }
    return object;
}

static void list_devices(void)
{
    Id devices = runtime_result("MTLCopyAllDevices");
    printf("listed:");
    for (Natural index = 0; index < number_of(devices, "count"); index++) {
        printf(" low-power=%d", ASK(bool, item_at(devices, index), "isLowPower", "B@:"));
    }
    printf(".\n");
    tell(devices, "release");
}

static void describe_device(Id device)
{
    printf("device %s\n", string_of(device, makes("misspelled-selector") ? "nmae" : "name"));
    if (makes("untyped-selector")) {
        CALL(Id, "objc_msgSend", (Id, void *), device,
             CALL(void *, "sel_registerName", (const char *), "name"));
    }
    void *limit = selector("maxThreadsPerThreadgroup", "{?=QQQ}@:");
    if (makes("missing-stret")) {
        CALL(Natural, "objc_msgSend", (Id, void *), device, limit);
    }
    printf("group %lu\n", CALL(Size, "objc_msgSend_stret", (Id, void *), device, limit).depth);
}

/* On Apple's runtime too, this is how a program finds out a method's types. */
static void describe_encodings(void)
{
    typedef struct Description {
        void *name;
        const char *types;
    } Description;

    Id protocol = CALL(Id, "objc_getProtocol", (const char *), "MTLCommandEncoder");
    Description found = CALL(Description, "protocol_getMethodDescription", (Id, void *, bool, bool),
                             protocol, selector("endEncoding", "v@:"), true, true);
    printf("endEncoding %s\n", found.types ? found.types : "is unknown");
    void *method = CALL(void *, "class_getClassMethod", (Id, void *), class_named("NSString"),
                        selector("alloc", "@@:"));
    printf("alloc %s\n", CALL(const char *, "method_getTypeEncoding", (void *), method));
}

static Id new_compiled_library(Id device)
{
    char file[sizeof "MTLB" + sizeof source] = "MTLB";
    memcpy(file + sizeof "MTLB", source, sizeof source);
    Id data = CALL(Id, "dispatch_data_create", (const void *, size_t, void *, void *), file,
                   makes("cut-metallib") ? 3 : sizeof file - 1, NULL, NULL);
    Id error = NULL;
    Id library = SEND(Id, device, "newLibraryWithData:error:", "@@:@^@", (Id, Id *), data, &error);
    CALL(void, "dispatch_release", (Id), data);
    return or_exit(library, error);
}

static Id new_library(Id device)
{
    Id options = object_of(class_named("MTLCompileOptions"), "new");
    SEND(void, options, "setMathMode:", "v@:q", (long), 0);
    Id error = NULL;
    const char *text = makes("bad-source") ? "\nkernel void broken( {\n" : source;
    Id library = SEND(Id, device, "newLibraryWithSource:options:error:", "@@:@@^@", (Id, Id, Id *),
                      string_from(text), options, &error);
    tell(options, "release");
    return or_exit(library, error);
}

static void describe_constants(Id function)
{
    Id constants = object_of(object_of(function, "functionConstantsDictionary"), "allValues");
    for (Natural index = 0; index < number_of(constants, "count"); index++) {
        Id constant = item_at(constants, index);
        printf("constant %s type=%lu index=%lu required=%d\n", string_of(constant, "name"),
               number_of(constant, "type"), number_of(constant, "index"),
               ASK(bool, constant, "required", "B@:"));
    }
}

static Id new_function(Id library)
{
    Id name = string_from("scale");
    Id plain = SEND(Id, library, "newFunctionWithName:", "@@:@", (Id), name);
    describe_constants(plain);
    if (makes("unspecialised-function")) {
        return plain;
    }
    tell(plain, "release");
    Id values = object_of(class_named("MTLFunctionConstantValues"), "new");
    SEND(void, values, "setConstantValue:type:atIndex:", "v@:^vQQ",
         (const void *, Natural, Natural), &(float){3},
         makes("mistyped-constant") ? DATA_TYPE_INT : DATA_TYPE_FLOAT,
         makes("missing-constant") ? 5 : 3);
    Id error = NULL;
    Id function = SEND(Id, library, "newFunctionWithName:constantValues:error:", "@@:@@^@",
                       (Id, Id, Id *), name, values, &error);
    tell(values, "release");
    return or_exit(function, error);
}

static void describe_binding(Id binding)
{
    long type = ASK(long, binding, "type", "q@:");
    printf("binding %s type=%ld index=%lu access=%lu\n", string_of(binding, "name"), type,
           number_of(binding, "index"), number_of(binding, "access"));
    if (type != 0 && !makes("buffer-selector-on-threadgroup")) {
        return;
    }
    Id members = object_of(object_of(binding, "bufferStructType"), "members");
    for (Natural index = 0; index < number_of(members, "count"); index++) {
        Id member = item_at(members, index);
        printf("member %s type=%lu offset=%lu\n", string_of(member, "name"),
               number_of(member, "dataType"), number_of(member, "offset"));
    }
}

static Id new_pipeline(Id device)
{
    Id library = strstr(mistake, "metallib") ? new_compiled_library(device) : new_library(device);
    Id function = new_function(library);
    Id reflection = NULL;
    Id error = NULL;
    Id pipeline = SEND(Id, device,
                       "newComputePipelineStateWithFunction:options:reflection:error:", "@@:@Q^@^@",
                       (Id, Natural, Id *, Id *), function, 3, &reflection, &error);
    or_exit(pipeline, error);
    if (!makes("leak")) {
        tell(function, "release");
    }
    tell(library, "release");
    if (makes("use-after-release")) {
        object_of(library, "functionNames");
    }
    Id bindings = object_of(reflection, "bindings");
    for (Natural index = 0; index < number_of(bindings, "count"); index++) {
        describe_binding(item_at(bindings, index));
    }
    if (makes("over-release")) {
        tell(reflection, "release");
    }
    printf("static %lu\n", number_of(pipeline, "staticThreadgroupMemoryLength"));
    return pipeline;
}

static Id new_buffer(Id device, char *memory)
{
    Natural length = makes("empty-buffer") ? 0 : makes("partial-page") ? 4096 : PAGE;
    return SEND(Id, device, "newBufferWithBytesNoCopy:length:options:deallocator:", "@@:^vQQ@?",
                (void *, Natural, Natural, void *), memory + (makes("unaligned-nocopy") ? 64 : 0),
                length, 0, NULL);
}

static void bind_arguments(Id encoder, Id buffer)
{
    Natural offset = makes("misaligned-offset") ? 2 : makes("offset-past-end") ? PAGE : 0;
    if (makes("32-bit-argument")) {
        SEND(void, encoder, "setBuffer:offset:atIndex:", "v@:@QI", (Id, Natural, unsigned), buffer,
             0, 0);
    }
    SEND(void, encoder, "setBuffer:offset:atIndex:", "v@:@QQ", (Id, Natural, Natural), buffer,
         offset,
         makes("slot-31")          ? 31
         : makes("unbound-buffer") ? 7
                                   : 0);
    static const float shift[1250] = {0.5F};
    Natural length = makes("large-bytes") ? sizeof shift : makes("small-bytes") ? 4 : 48;
    SEND(void, encoder, "setBytes:length:atIndex:", "v@:^vQQ", (const void *, Natural, Natural),
         shift, length, 1);
    length = makes("odd-threadgroup-length") ? 132 : makes("threadgroup-total") ? 32768 : 128;
    SEND(void, encoder, "setThreadgroupMemoryLength:atIndex:", "v@:QQ", (Natural, Natural), length,
         0);
}

static void encode_dispatch(Id commands, Id pipeline, Id buffer)
{
    Id encoder = object_of(commands, "computeCommandEncoder");
    SEND(void, encoder, "setComputePipelineState:", "v@:@", (Id), pipeline);
    bind_arguments(encoder, buffer);
    Size grid = {COUNT, 1, makes("empty-grid") ? 0 : 1};
    Size group = {32, makes("large-group") ? 33 : 1, 1};
    SEND(void, encoder, "dispatchThreads:threadsPerThreadgroup:", "v@:{?=QQQ}{?=QQQ}", (Size, Size),
         grid, group);
    if (!makes("two-encoders")) {
        tell(encoder, "endEncoding");
    }
    if (makes("use-after-end")) {
        bind_arguments(encoder, buffer);
    }
}

/* Copies the results to the second half of the page, and clears the first of them. */
static void encode_blits(Id commands, Id buffer)
{
    Id encoder = object_of(commands, "blitCommandEncoder");
    SEND(void, encoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", "v@:@Q@QQ",
         (Id, Natural, Id, Natural, Natural), buffer, 0, buffer, PAGE / 2,
         makes("copy-past-end") ? PAGE : COUNT * sizeof(float));
    Range range = {0, makes("odd-fill") ? 3 : sizeof(float)};
    SEND(void, encoder, "fillBuffer:range:value:", "v@:@{?=QQ}C", (Id, Range, unsigned char),
         buffer, range, 0);
    if (!makes("commit-unended")) {
        tell(encoder, "endEncoding");
    }
}

static void run(Id queue, Id pipeline, Id buffer)
{
    for (int extra = 0; makes("too-many-command-buffers") && extra < 64; extra++) {
        object_of(queue, "commandBuffer");
    }
    if (makes("release-unended")) {
        object_of(object_of(queue, "commandBuffer"), "computeCommandEncoder");
    }
    Id commands = object_of(queue, "commandBuffer");
    encode_dispatch(commands, pipeline, buffer);
    encode_blits(commands, buffer);
    tell(commands, "commit");
    if (makes("double-commit")) {
        tell(commands, "commit");
    }
    tell(commands, "waitUntilCompleted");
    or_exit(number_of(commands, "status") == STATUS_COMPLETED ? commands : NULL,
            object_of(commands, "error"));
    double start = ASK(double, commands, "GPUStartTime", "d@:");
    printf("timed %d\n", start > 0 && ASK(double, commands, "GPUEndTime", "d@:") > start);
}

static bool results_are_right(const float *values)
{
    const float *copies = values + PAGE / 2 / sizeof *values;
    bool right = values[0] == 0 && values[COUNT] == COUNT;
    for (int index = 0; index < COUNT; index++) {
        right &= copies[index] == (float)index * 3 + 0.5F;
    }
    return right;
}

int main(int count, char **arguments)
{
    mistake = count > 1 ? arguments[1] : "";
    float *values = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    for (int index = 0; index <= COUNT; index++) {
        values[index] = (float)index;
    }
    void *pool = makes("no-pool") ? NULL : runtime_result("objc_autoreleasePoolPush");
    Id device = or_exit(runtime_result("MTLCreateSystemDefaultDevice"), NULL);
    list_devices();
    describe_device(device);
    describe_encodings();
    Id buffer = new_buffer(device, (char *)values);
    Id pipeline = new_pipeline(device);
    Id queue = object_of(device, "newCommandQueue");
    run(queue, pipeline, buffer);
    bool right = results_are_right(values);
    if (makes("early-unmap")) {
        munmap(values, 2 * PAGE);
    }
    tell(buffer, "release");
    tell(pipeline, "release");
    tell(queue, "release");
    tell(device, "release");
    CALL(void, "objc_autoreleasePoolPop", (void *), pool);
    puts(right ? "results are right" : "results are wrong");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
