#include "daemon/backends/cuda/nvrtc.h"

#include "daemon/support/symbols.h"

#include <stdio.h>
#include <unistd.h>

#define MOST_OPTIONS 16
#define FIRST_VERSION_WITH_CACHE 1209

/* Each returns 0 for success. */
typedef struct Nvrtc {
    int (*version)(int *major, int *minor);
    int (*create)(void **program, const char *source, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*compile)(void *program, int option_count, const char *const *options);
    int (*log_size)(void *program, size_t *size);
    int (*log)(void *program, char *log);
    int (*binary_size)(void *program, size_t *size);
    int (*binary)(void *program, char *binary);
    int (*destroy)(void **program);
} Nvrtc;

static Nvrtc nvrtc;
static int loaded_version;

bool nvrtc_load(const char *path, int *version, Error *error)
{
    static const Symbol symbols[] = {
        {"nvrtcVersion", offsetof(Nvrtc, version)},
        {"nvrtcCreateProgram", offsetof(Nvrtc, create)},
        {"nvrtcCompileProgram", offsetof(Nvrtc, compile)},
        {"nvrtcGetProgramLogSize", offsetof(Nvrtc, log_size)},
        {"nvrtcGetProgramLog", offsetof(Nvrtc, log)},
        {"nvrtcGetCUBINSize", offsetof(Nvrtc, binary_size)},
        {"nvrtcGetCUBIN", offsetof(Nvrtc, binary)},
        {"nvrtcDestroyProgram", offsetof(Nvrtc, destroy)},
    };
    static const char *const usual_paths[] = {
        "libnvrtc.so.13",
        "libnvrtc.so.12",
        "/usr/local/cuda/lib64/libnvrtc.so",
        "/opt/cuda/lib64/libnvrtc.so",
        NULL,
    };
    void *library = symbols_open(path[0] ? (const char *const[]){path, NULL} : usual_paths, error);
    if (!library || !symbols_load(library, symbols, COUNT_OF(symbols), &nvrtc, error)) {
        return FAIL(error, ERROR_NO_DEVICE,
                    "it needs NVRTC (%s); install the CUDA toolkit 12 or later, or set 'nvrtc' in "
                    "metald.conf, then run 'metalctl stop'",
                    error_message(error));
    }
    int major = 0;
    int minor = 0;
    nvrtc.version(&major, &minor);
    loaded_version = major * 100 + minor;
    *version = loaded_version;
    return true;
}

static bool fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                  Buffer *out)
{
    size_t size = 0;
    char *room = get_size(program, &size) == 0 ? buffer_extend(out, size) : NULL;
    return room && get(program, room) == 0;
}

bool nvrtc_compile(const char *program, const char *const *options, Buffer *binary, Buffer *log)
{
    const char *all_options[MOST_OPTIONS];
    int option_count = 0;
    for (; options[option_count] && option_count < MOST_OPTIONS - 1; option_count++) {
        all_options[option_count] = options[option_count];
    }
    /* We have our own cache, and for its own NVRTC would start the driver in every child. */
    if (loaded_version >= FIRST_VERSION_WITH_CACHE) {
        all_options[option_count++] = "-no-cache";
    }
    void *handle = NULL;
    if (nvrtc.create(&handle, program, "source", 0, NULL, NULL) != 0) {
        return false;
    }
    bool compiled = nvrtc.compile(handle, option_count, all_options) == 0 &&
                    fetch(handle, nvrtc.binary_size, nvrtc.binary, binary);
    fetch(handle, nvrtc.log_size, nvrtc.log, log);
    nvrtc.destroy(&handle);
    return compiled;
}

/* NVRTC takes only ASCII in names. A directive keeps its file's name, for the messages. */
static void spell_in_ascii(Buffer *program)
{
    Buffer spelt = {0};
    bool is_directive = false;
    for (size_t index = 0; index < program->size; index++) {
        const char *next = &program->data[index];
        is_directive = index == 0 || next[-1] == '\n' ? *next == '#' : is_directive;
        if ((unsigned char)*next < 0x80 || is_directive) {
            buffer_append(&spelt, next, 1);
        } else {
            buffer_printf(&spelt, "x%02X", (unsigned char)*next);
        }
    }
    buffer_free(program);
    *program = spelt;
}

static bool compile_standard_input(const char *const *options)
{
    Buffer program = {0};
    Buffer binary = {0};
    Buffer log = {0};
    bool was_read = buffer_read_descriptor(&program, STDIN_FILENO, GIB);
    spell_in_ascii(&program);
    bool done = was_read && !program.failed &&
                nvrtc_compile(buffer_text(&program), options, &binary, &log) &&
                fwrite(binary.data, 1, binary.size, stdout) == binary.size;
    fputs(buffer_text(&log), stderr);
    buffer_free(&program);
    buffer_free(&binary);
    buffer_free(&log);
    return done;
}

int nvrtc_helper_main(int count, char **arguments)
{
    int version = 0;
    Error error = {0};
    bool done = count > 0 && nvrtc_load(arguments[0], &version, &error);
    fputs(error_message(&error), stderr);
    error_clear(&error);
    if (done) {
        done = count == 1 ? printf("%d", version) > 0
                          : compile_standard_input((const char *const *)arguments + 1);
    }
    return done && fflush(stdout) == 0 ? 0 : 1;
}
