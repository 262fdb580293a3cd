/* What the daemon and a compiled kernel agree on. It is read as C, as C++ and by NVRTC, so it
 * includes nothing. */
#ifndef METALD_ABI_H
#define METALD_ABI_H

/* A launch is a LaunchGeometry, then a slot for each parameter that takes a value. A slot is a
 * pointer (or an offset into threadgroup memory) and then any TextureFormat or SamplerState,
 * padded to LAUNCH_SLOT_SIZE. For a parameter passed by value, LAUNCH_VALUE_SIZE more bytes follow,
 * which count if the pointer is null. */
enum {
    LAUNCH_SLOT_SIZE = 16,
    LAUNCH_VALUE_SIZE = 112
};

typedef struct LaunchGeometry {
    unsigned threads[3];
    unsigned group_size[3];
    unsigned groups[3];
    unsigned first_group[3]; /* where a grid needs several launches */
    unsigned has_smaller_groups;
    unsigned has_huge_buffers;
    unsigned large_buffers; /* how many are too large for a core's own cache */
    unsigned padding;
} LaunchGeometry;

/* Launches that one block of a GPU runs in turn. It fits the 4 KiB that a kernel's arguments may
 * have. */
enum {
    CHAIN_THREADS = 1024,
    CHAIN_BYTES = 4064
};

typedef struct LaunchChain {
    unsigned count;
    unsigned stride;
    unsigned padding[2];
    char launches[CHAIN_BYTES];
} LaunchChain;

/* The most threads that the CPU runs as one loop, and the size from which a buffer counts as huge.
 * See row_subscripts.hpp. */
enum {
    LONGEST_ROW = 4096,
    HUGE_BUFFER_SIZE = 0x7fffffff - LONGEST_ROW + 1
};

/* What a CPU thread lends to the groups that it runs. */
enum {
    CPU_MAX_GROUP_SIZE = 1024,
    CPU_FIBER_STACK_SIZE = 256 * 1024
};

typedef struct CpuScratch {
    char *threadgroup_memory;
    char *fiber_stacks; /* one for each thread of a group; null unless the kernel synchronises */
} CpuScratch;

/* A run in which every access is checked. The kernel may touch `allowed`. For any other address it
 * asks `find_span`, and it stops at the first that is refused. */
typedef struct AddressSpan {
    unsigned long begin;
    unsigned long end;
} AddressSpan;

typedef struct AccessCheck {
    const AddressSpan *allowed;
    unsigned allowed_count;
    /* Gives the harmless memory around an address, or an empty span. */
    AddressSpan (*find_span)(const struct AccessCheck *check, unsigned long address);
    char *stack_top; /* of a stack for the run, which is left in mid-air at a bad access */
    /* The bad access; its size is 0 if there was none. */
    unsigned long address;
    unsigned long size;
    unsigned is_write;
    unsigned thread[3];
} AccessCheck;

/* The compiler works out a kernel's types and leaves them in the binary as rows. The first row
 * is found by its marker, and its `count` is that of the rows after it. */
enum {
    TABLE_MARKER_0 = 0x6174656d,
    TABLE_MARKER_1 = 0x7420646c,
    TABLE_MARKER_2 = 0x656c6261
};

typedef enum TableRowKind {
    ROW_GROUP_LIMIT, /* count: from [[max_total_threads_per_threadgroup]], or 0 */
    ROW_POSITION,    /* count: its axes */
    ROW_PARAMETER,   /* offset: its index; count: flags; size: a TextureKind. Its type follows. */
    ROW_SCALAR,      /* count: a TableScalar */
    ROW_ATOMIC,      /* the same */
    ROW_VECTOR,      /* count: its elements. The element's rows follow. */
    ROW_MATRIX,      /* the same, for columns */
    ROW_ARRAY,       /* the same */
    ROW_STRUCT,      /* count: its members. Their rows follow. */
    ROW_OPAQUE,
    ROW_POINTER, /* count: 1 if the rows of its target follow; name: whether that is writable */
    ROW_VOID
} TableRowKind;

typedef enum TableScalar {
    SCALAR_BOOL,
    SCALAR_SIGNED,
    SCALAR_UNSIGNED,
    SCALAR_FLOAT,
    SCALAR_BFLOAT
} TableScalar;

enum {
    ROW_WRITABLE = 1,
    ROW_REFERENCE = 2,
    ROW_BY_VALUE = 4,
    ROW_DISABLED = 8,
    ROW_TEXTURE = 16,
    ROW_SAMPLER = 32,
    ROW_WRITE_ONLY = 64
};

enum {
    TABLE_NO_INDEX = 0x7fffffff
};

typedef struct TableRow {
    unsigned kind;
    unsigned name;   /* of a struct, as the number of a token; of a parameter, its position */
    unsigned member; /* the number of a token, where the type is that of a member */
    unsigned offset;
    unsigned size;
    unsigned alignment;
    unsigned count;
} TableRow;

#endif
