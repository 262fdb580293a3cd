#include "daemon/backends/cpu/enclosure.h"

#include "proto/shared_memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* As far as a 32-bit index reaches in an array of float4. Less will do where addresses are scarce.
 */
#define WIDEST_GAP (64 * GIB)
#define NARROWEST_GAP (16 * MIB)
#define STACK_SIZE (8 * MIB)

/* Takes in the cells that it overlaps. */
static void add_cell(Enclosure *enclosure, Binding bytes)
{
    for (size_t index = 0; index < enclosure->cell_count;) {
        const Binding *other = &enclosure->cells[index].bytes;
        if (!bindings_overlap(&bytes, other)) {
            index++;
            continue;
        }
        uint64_t end = larger(bytes.offset + bytes.size, other->offset + other->size);
        bytes.offset = smaller(bytes.offset, other->offset);
        bytes.size = end - bytes.offset;
        enclosure->cells[index] = enclosure->cells[--enclosure->cell_count];
    }
    enclosure->cells[enclosure->cell_count++] = (Cell){bytes, NULL};
}

/* With room for its alignment and its shift. */
static uint64_t room_for(const Cell *cell)
{
    return round_up(cell->bytes.size, SHARED_PAGE_SIZE) + (MAX_BINDINGS + 2) * SHARED_PAGE_SIZE;
}

/* Returns the gap on each side of each cell, or 0. */
static uint64_t reserve(Enclosure *enclosure)
{
    for (uint64_t gap = WIDEST_GAP; gap >= NARROWEST_GAP; gap /= 16) {
        size_t size = gap + STACK_SIZE + gap;
        for (size_t index = 0; index < enclosure->cell_count; index++) {
            size += room_for(&enclosure->cells[index]) + gap;
        }
        char *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
        if (memory != MAP_FAILED) {
            enclosure->reservation = memory;
            enclosure->reservation_size = size;
            return gap;
        }
    }
    return 0;
}

static bool place_cells(Enclosure *enclosure, uint64_t gap, bool is_shifted)
{
    char *next = enclosure->reservation + gap;
    bool is_placed = mprotect(next, STACK_SIZE, PROT_READ | PROT_WRITE) == 0;
    enclosure->check.stack_top = next + STACK_SIZE;
    next += STACK_SIZE + gap;
    for (size_t index = 0; is_placed && index < enclosure->cell_count; index++) {
        Cell *cell = &enclosure->cells[index];
        cell->copy = next + cell->bytes.offset % REGION_ALIGNMENT +
                     (is_shifted ? (index + 1) * SHARED_PAGE_SIZE : 0);
        enclosure->allowed[index] =
            (AddressSpan){(uintptr_t)cell->copy, (uintptr_t)cell->copy + cell->bytes.size};
        is_placed = mprotect(next, room_for(cell), PROT_READ | PROT_WRITE) == 0;
        next += room_for(cell) + gap;
    }
    return is_placed;
}

static AddressSpan span_of(const Enclosure *enclosure, const Binding *binding)
{
    for (size_t index = 0; binding->kind == BINDING_REGION && index < enclosure->cell_count;
         index++) {
        const Cell *cell = &enclosure->cells[index];
        const Binding *bytes = &cell->bytes;
        bool is_this_empty_one = bytes->size == 0 && bytes->region == binding->region &&
                                 bytes->offset == binding->offset;
        if (binding->size > 0 ? bindings_overlap(binding, bytes) : is_this_empty_one) {
            uintptr_t begin = (uintptr_t)cell->copy + (binding->offset - bytes->offset);
            return (AddressSpan){begin, begin + binding->size};
        }
    }
    return (AddressSpan){0, 0};
}

/* Outside the enclosure, whatever is mapped counts as the kernel's own: its constants, threadgroup
 * memory, the stacks of its fibers. */
static AddressSpan find_span(const AccessCheck *check, unsigned long address)
{
    const Enclosure *enclosure = (const Enclosure *)check;
    uintptr_t stack_top = (uintptr_t)check->stack_top;
    if (address < stack_top && address >= stack_top - STACK_SIZE) {
        return (AddressSpan){stack_top - STACK_SIZE, stack_top};
    }
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = address - address % page_size;
    bool is_own =
        address - (uintptr_t)enclosure->reservation >= enclosure->reservation_size &&
        msync((void *)page, page_size, MS_ASYNC) == 0; // NOLINT(performance-no-int-to-ptr)
    return (AddressSpan){page, is_own ? page + page_size : page};
}

bool enclosure_open(Enclosure *enclosure, const Binding *bindings, size_t count, bool is_shifted,
                    Error *error)
{
    for (size_t slot = 0; slot < count; slot++) {
        if (bindings[slot].kind == BINDING_REGION && bindings[slot].size > 0) {
            add_cell(enclosure, bindings[slot]);
        }
    }
    for (size_t slot = 0; slot < count; slot++) {
        if (bindings[slot].kind == BINDING_REGION && bindings[slot].size == 0) {
            enclosure->cells[enclosure->cell_count++] = (Cell){bindings[slot], NULL};
        }
    }
    uint64_t gap = reserve(enclosure);
    if (gap == 0 || !place_cells(enclosure, gap, is_shifted)) {
        return FAIL(error, ERROR_OUT_OF_MEMORY, "cannot copy the arrays for the check: %s",
                    strerror(errno));
    }
    for (size_t slot = 0; slot < count; slot++) {
        enclosure->slots[slot] = span_of(enclosure, &bindings[slot]);
    }
    enclosure->check.allowed = enclosure->allowed;
    enclosure->check.allowed_count = (unsigned)enclosure->cell_count;
    enclosure->check.find_span = find_span;
    return true;
}

void enclosure_close(Enclosure *enclosure)
{
    if (enclosure->reservation) {
        munmap(enclosure->reservation, enclosure->reservation_size);
    }
    enclosure->reservation = NULL;
}
