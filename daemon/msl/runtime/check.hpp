// The runtime for --check: the CPU's, with a function that the compiler calls before each access
// to memory. One thread runs the whole grid in order, so the first bad access is always the same.
#pragma once

#define METALD_CHECKS_ACCESSES

#include "cpu.hpp"

// Whatever these call must not be checked in turn, so they call nothing that is not theirs.
#define METALD_UNCHECKED __attribute__((noinline, no_sanitize("address", "kernel-address")))

namespace metald {

struct Watch {
    AccessCheck *check;
    AddressSpan recent[8]; // of the kernel's own memory: stacks, constants, threadgroup memory
    uint next_recent;
    Triple positions[CPU_MAX_GROUP_SIZE]; // by fiber
    const void *launch;
    const CpuScratch *scratch;
    Context caller;
    Context runner;
};

// A worker checks one job at a time.
static Watch watch;

METALD_UNCHECKED static bool is_inside(const AddressSpan *spans, uint count, ulong address,
                                       ulong size)
{
    for (const AddressSpan *span = spans; span < spans + count; span++) {
        if (address >= span->begin && address < span->end && size <= span->end - address) {
            return true;
        }
    }
    return false;
}

METALD_UNCHECKED static void leave_run()
{
    running = nullptr;
    switch_context(&watch.runner, &watch.caller);
}

METALD_UNCHECKED static void check_access(ulong address, ulong size, bool is_write)
{
    constexpr uint recent_count = sizeof watch.recent / sizeof watch.recent[0];
    AccessCheck *check = watch.check;
    if (!check || size == 0 || is_inside(check->allowed, check->allowed_count, address, size) ||
        is_inside(watch.recent, recent_count, address, 1)) {
        return;
    }
    AddressSpan found = check->find_span(check, address);
    if (found.begin < found.end) {
        AddressSpan &oldest = watch.recent[watch.next_recent++ % recent_count];
        oldest.begin = found.begin;
        oldest.end = found.end;
        return;
    }
    const Triple &position = watch.positions[running ? running->index : 0];
    check->address = address;
    check->size = size;
    check->is_write = is_write;
    check->thread[0] = position.x;
    check->thread[1] = position.y;
    check->thread[2] = position.z;
    leave_run();
}

METALD_UNCHECKED static void note_position(uint x, uint y, uint z)
{
    Triple &position = watch.positions[running ? running->index : 0];
    position.x = x;
    position.y = y;
    position.z = z;
}

template <class Program>
struct Watched : Program {
    static METALD_INLINE void call(const typename Program::Arguments &arguments,
                                   const Thread &position)
    {
        note_position(position.global.x, position.global.y, position.global.z);
        Program::call(arguments, position);
    }

    static void run_and_leave(Context * /*previous*/, Context * /*own*/)
    {
        run_part<Watched>(*static_cast<const Launch<Watched> *>(watch.launch), 0, 1,
                          *watch.scratch);
        leave_run();
    }
};

METALD_UNCHECKED static void run_checked(const void *launch, const CpuScratch *scratch,
                                         AccessCheck *check, decltype(Context::resume) body)
{
    for (AddressSpan &span : watch.recent) {
        span.end = 0;
    }
    watch.check = check;
    watch.launch = launch;
    watch.scratch = scratch;
    watch.runner.stack = check->stack_top;
#ifdef __x86_64__
    watch.runner.stack = check->stack_top - sizeof(void *); // as after a call
#endif
    watch.runner.frame = nullptr;
    watch.runner.resume = body;
    switch_context(&watch.caller, &watch.runner);
    watch.check = nullptr;
}

// The bytes are volatile, or the compiler would make each loop a call of the function that it is
// in.
METALD_UNCHECKED static void *move_bytes(void *target, const void *source, ulong size)
{
    check_access(ulong(source), size, false);
    check_access(ulong(target), size, true);
    for (ulong done = 0; done < size; done++) {
        ulong index = ulong(target) < ulong(source) ? done : size - 1 - done;
        static_cast<volatile char *>(target)[index] = static_cast<const char *>(source)[index];
    }
    return target;
}

METALD_UNCHECKED static void *set_bytes(void *target, int value, ulong size)
{
    check_access(ulong(target), size, true);
    for (ulong index = 0; index < size; index++) {
        static_cast<volatile char *>(target)[index] = char(value);
    }
    return target;
}

} // namespace metald

// The compilers' names for these. gcc adds _noabort, and clang does unless it is told as we tell
// it.
#define METALD_HOOK extern "C" __attribute__((used, visibility("hidden"))) METALD_UNCHECKED

#define METALD_ACCESS_HOOK(name, size, is_write, ...)                                              \
    METALD_HOOK void name(void *address __VA_OPT__(, ) __VA_ARGS__)                                \
    {                                                                                              \
        metald::check_access(metald::ulong(address), size, is_write);                              \
    }

#define METALD_ACCESS_HOOKS(suffix, size, ...)                                                     \
    METALD_ACCESS_HOOK(__asan_load##suffix, size, false, __VA_ARGS__)                              \
    METALD_ACCESS_HOOK(__asan_load##suffix##_noabort, size, false, __VA_ARGS__)                    \
    METALD_ACCESS_HOOK(__asan_store##suffix, size, true, __VA_ARGS__)                              \
    METALD_ACCESS_HOOK(__asan_store##suffix##_noabort, size, true, __VA_ARGS__)

METALD_ACCESS_HOOKS(1, 1)
METALD_ACCESS_HOOKS(2, 2)
METALD_ACCESS_HOOKS(4, 4)
METALD_ACCESS_HOOKS(8, 8)
METALD_ACCESS_HOOKS(16, 16)
METALD_ACCESS_HOOKS(N, size, long size)

// Large structs are copied and cleared by these.
#define METALD_BYTES_HOOK(name, function, Operand)                                                 \
    METALD_HOOK void *name(void *target, Operand operand, unsigned long size)                      \
    {                                                                                              \
        return metald::function(target, operand, size);                                            \
    }                                                                                              \
    METALD_HOOK void *__asan_##name(void *target, Operand operand, unsigned long size)             \
    {                                                                                              \
        return metald::function(target, operand, size);                                            \
    }

METALD_BYTES_HOOK(memcpy, move_bytes, const void *)
METALD_BYTES_HOOK(memmove, move_bytes, const void *)
METALD_BYTES_HOOK(memset, set_bytes, int)

METALD_HOOK void __asan_handle_no_return()
{
}

#undef METALD_ENTRY
#define METALD_ENTRY(Program)                                                                      \
    METALD_FACTS(Program)                                                                          \
    METALD_EXPORT void metald_checked_entry(const void *launch, const CpuScratch *scratch,         \
                                            AccessCheck *check)                                    \
    {                                                                                              \
        metald::run_checked(launch, scratch, check, metald::Watched<Program>::run_and_leave);      \
    }
