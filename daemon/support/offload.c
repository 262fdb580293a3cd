#include "daemon/support/offload.h"

#include "daemon/support/memory.h"

typedef struct Offloaded {
    uv_work_t request;
    void (*work)(void *context);
    void (*done)(void *context);
    void *context;
} Offloaded;

static void run_work(uv_work_t *request)
{
    const Offloaded *offloaded = request->data;
    offloaded->work(offloaded->context);
}

static void run_done(uv_work_t *request, int status)
{
    (void)status;
    Offloaded *offloaded = request->data;
    if (offloaded->done) {
        offloaded->done(offloaded->context);
    }
    free(offloaded);
}

void offload(uv_loop_t *loop, uint64_t size, void (*work)(void *context),
             void (*done)(void *context), void *context)
{
    if (size <= OFFLOAD_SIZE) {
        work(context);
        if (done) {
            done(context);
        }
        return;
    }
    Offloaded *offloaded = NEW(Offloaded);
    *offloaded =
        (Offloaded){.request.data = offloaded, .work = work, .done = done, .context = context};
    uv_queue_work(loop, &offloaded->request, run_work, run_done);
}

void offload_free(uv_loop_t *loop, Buffer *buffer)
{
    Buffer taken = buffer_take(buffer);
    offload(loop, taken.capacity / FREE_SPEEDUP, free, NULL, taken.data);
}
