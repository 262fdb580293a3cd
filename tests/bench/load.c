/* `bench --load KIND IN_FLIGHT`: one process that does small jobs for peers/small_jobs.py. For each
 * number of seconds that it reads, it works that long and prints the jobs,
 * the seconds, the median seconds for one, and its own processor seconds. */
#include "tests/bench/bench.h"

#include "tests/bench/bare_cuda.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define COUNT 1024
#define BLOCK 256
#define MOST_IN_FLIGHT 64
#define MOST_SAMPLES 100000
#define ECHO_SIZE 128

typedef struct Load {
    size_t in_flight;
    float inputs[2][COUNT];
    metald_job *jobs[MOST_IN_FLIGHT];
    metald_array *sums[MOST_IN_FLIGHT];
    void *stream;
    void *add;
    CudaAddress arrays[3];
    int socket;
} Load;

typedef struct Kind {
    const char *name;
    void (*open)(Load *load);
    void (*do_job)(Load *load, size_t number);
    void (*finish)(Load *load, size_t count); /* waits for the last of them */
    void (*check)(Load *load);
} Kind;

static metald_array *resident_copy(metald_client *client, const float *values)
{
    metald_array *array = metald_array_resident(client, METALD_FLOAT32, METALD_SHAPE(COUNT));
    require(!values || metald_array_write(array, 0, values, COUNT * sizeof *values) == METALD_OK,
            "writing an array");
    return array;
}

static void open_jobs(Load *load, bool is_builtin)
{
    metald_client *client = connect_to(NULL);
    metald_array *arrays[3] = {resident_copy(client, load->inputs[0]),
                               resident_copy(client, load->inputs[1])};
    for (size_t index = 0; index < load->in_flight; index++) {
        arrays[2] = resident_copy(client, NULL);
        load->sums[index] = arrays[2];
        load->jobs[index] =
            is_builtin ? metald_builtin(client, "add") : new_add_job(client, arrays);
        for (size_t parameter = 0; is_builtin && parameter < 3; parameter++) {
            metald_bind_array(load->jobs[index], NULL, arrays[parameter]);
        }
    }
}

static void open_kernel(Load *load)
{
    open_jobs(load, false);
}

static void open_builtin(Load *load)
{
    open_jobs(load, true);
}

static void submit_job(Load *load, size_t number)
{
    require(metald_submit(load->jobs[number % load->in_flight]) == METALD_OK, "submitting");
    if (number + 1 >= load->in_flight) {
        require(metald_wait(load->jobs[(number + 1) % load->in_flight]) == METALD_OK, "a job");
    }
}

static void finish_jobs(Load *load, size_t count)
{
    for (size_t index = 0; index < smaller(count, load->in_flight); index++) {
        require(metald_wait(load->jobs[index]) == METALD_OK, "a job");
    }
}

static void check_jobs(Load *load)
{
    for (size_t index = 0; index < load->in_flight; index++) {
        require(is_sum_of(metald_array_map(load->sums[index], false), load->inputs[0],
                          load->inputs[1], COUNT),
                "checking the sums");
    }
}

static void open_bare(Load *load)
{
    static const char source[] =
        "extern \"C\" __global__ void add(const float *a, const float *b, float *sum) {\n"
        "    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    sum[index] = a[index] + b[index];\n"
        "}\n";
    bare_cuda_open();
    check_cuda(cuda.stream_create(&load->stream, CUDA_STREAM_NON_BLOCKING, 0));
    check_cuda(cuda.module_function(&load->add, bare_cuda_load(source), "add"));
    for (size_t index = 0; index < 3; index++) {
        check_cuda(cuda.allocate(&load->arrays[index], sizeof load->inputs[0], load->stream));
    }
    for (size_t index = 0; index < 2; index++) {
        check_cuda(cuda.copy(load->arrays[index], (uintptr_t)load->inputs[index],
                             sizeof load->inputs[0], load->stream));
    }
}

static void finish_launches(Load *load, size_t count)
{
    (void)count;
    check_cuda(cuda.stream_finish(load->stream));
}

/* With more than one in flight, the launches go back to back. */
static void launch(Load *load, size_t number)
{
    void *parameters[] = {&load->arrays[0], &load->arrays[1], &load->arrays[2]};
    check_cuda(cuda.launch(load->add, COUNT / BLOCK, 1, 1, BLOCK, 1, 1, 0, load->stream, parameters,
                           NULL));
    if (load->in_flight == 1) {
        finish_launches(load, number);
    }
}

static void check_launches(Load *load)
{
    float sums[COUNT];
    check_cuda(cuda.copy((uintptr_t)sums, load->arrays[2], sizeof sums, load->stream));
    finish_launches(load, 0);
    require(is_sum_of(sums, load->inputs[0], load->inputs[1], COUNT), "checking the sums");
}

static void open_echo(Load *load)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "making a socket");
    pid_t child = fork();
    require(child >= 0, "starting a process");
    close(ends[child == 0]);
    load->socket = ends[child != 0];
    char bytes[ECHO_SIZE];
    while (child == 0) {
        ssize_t count = read(load->socket, bytes, sizeof bytes);
        if (count <= 0 || write(load->socket, bytes, (size_t)count) != count) {
            _exit(0);
        }
    }
}

static void echo(Load *load, size_t number)
{
    (void)number;
    require(write(load->socket, load->inputs[0], ECHO_SIZE) == ECHO_SIZE &&
                read(load->socket, load->inputs[1], ECHO_SIZE) == ECHO_SIZE,
            "an echo");
}

static void check_echo(Load *load)
{
    require(memcmp((char *)load->inputs[0], (char *)load->inputs[1], ECHO_SIZE) == 0,
            "checking the echo");
}

static const Kind kinds[] = {
    {"kernel", open_kernel, submit_job, finish_jobs, check_jobs},
    {"builtin", open_builtin, submit_job, finish_jobs, check_jobs},
    {"cuda", open_bare, launch, finish_launches, check_launches},
    {"echo", open_echo, echo, NULL, check_echo},
};

static void work_for(const Kind *kind, Load *load, double seconds)
{
    static double samples[MOST_SAMPLES];
    uint64_t start = monotonic_ns();
    uint64_t processor_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    size_t count = 0;
    for (uint64_t last = start; count < load->in_flight || (double)(last - start) < seconds * 1e9;
         count++) {
        kind->do_job(load, count);
        uint64_t now = monotonic_ns();
        samples[count % MOST_SAMPLES] = (double)(now - last) / 1e9;
        last = now;
    }
    if (kind->finish) {
        kind->finish(load, count);
    }
    double elapsed = seconds_since(start);
    double processor = (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - processor_start) / 1e9;
    printf("%zu %g %g %g\n", count, elapsed, percentile(samples, smaller(count, MOST_SAMPLES), 0.5),
           processor);
    fflush(stdout);
}

int run_load(const char *kind_name, const char *in_flight)
{
    static Load load;
    const Kind *kind = kinds;
    while (kind < kinds + COUNT_OF(kinds) && strcmp(kind->name, kind_name) != 0) {
        kind++;
    }
    load.in_flight = strtoul(in_flight, NULL, 10);
    require(kind < kinds + COUNT_OF(kinds) && load.in_flight - 1 < MOST_IN_FLIGHT,
            "reading the arguments");
    fill_floats(load.inputs[0], COUNT, (uint64_t)getpid());
    fill_floats(load.inputs[1], COUNT, 1);
    kind->open(&load);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        work_for(kind, &load, strtod(line, NULL));
    }
    kind->check(&load);
    return 0;
}
