/* The passes that turn Metal into C++, in the order in which they run. A pass refuses, at the
 * user's line, whatever it cannot be sure to get right. */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/msl/draft.h"

/* A kernel is renamed, so that it can be called `dot` and still call Metal's. */
#define KERNEL_PREFIX "metald_kernel_"

#define INTEGER_KEYWORDS "char short int long signed unsigned"
#define INTEGER_NAMES                                                                              \
    INTEGER_KEYWORDS " uchar ushort uint ulong size_t ptrdiff_t int8_t uint8_t int16_t uint16_t"   \
                     " int32_t uint32_t int64_t uint64_t"

/* The function whose type is that of an instantiation which lists its parameters. */
#define INSTANCE_NAME "metald_instance"

/* Drops the other kernels and the graphics functions, and fills in `mentioned`. */
void rewrite_select_kernel(Draft *draft);

/* Drops or refuses overloads that differ only in address space. */
bool rewrite_overloads(Draft *draft, Error *error);

/* Mends the declarations that Metal's C++14 allows and C++20 does not, and runs the next. */
bool rewrite_dialect(Draft *draft, Error *error);

/* Makes constexpr what program-scope data calls, and excuses what is constexpr in name only. */
void rewrite_constexpr(Draft *draft);

/* Literals, attributes, keywords and swizzles; refuses the types that are not supported. */
bool rewrite_words(Draft *draft, Error *error);

/* Gives function constants their values. */
bool rewrite_constants(Draft *draft, const PipelineRequest *request, Error *error);

/* Erases address spaces, and gives threadgroup and program-scope variables their storage. */
bool rewrite_address_spaces(Draft *draft, Error *error);

/* Lets the compiler list each struct's members. */
void rewrite_records(Draft *draft);

/* Keeps helpers out of line where inlining them would make the compile very slow. */
void rewrite_inlining(Draft *draft);

/* Passes each SIMD call its place in the program, and finds out whether the kernel waits. */
bool rewrite_simd_sites(Draft *draft, Error *error);

/* Puts subscripts in a form that g++ can vectorise from thread to thread. For the CPU alone. */
void rewrite_row_subscripts(Draft *draft, const KernelInputs *inputs);

/* Orders a vector's arguments, and runs the next three. They repeat parts of the text with all its
 * edits, so they come last. */
void rewrite_expressions(Draft *draft);

/* Masks the counts of scalar shifts, and keeps divisions from trapping. */
void rewrite_operators(Draft *draft);

/* Makes floats saturate where they become integers. */
void rewrite_conversions(Draft *draft);

/* Gives the two branches of a conditional one type. */
void rewrite_conditionals(Draft *draft);

/* Writes what precedes the runtime: macros that leave out the parts that are not needed, and others
 * that say how the kernel's threads may wait. */
void write_omitted_parts(const Draft *draft, Buffer *out);

/* Writes what follows the source: the code that unpacks a launch and calls the kernel. */
void write_entry(const Draft *draft, const KernelInputs *inputs, Buffer *out);

/* Whether it matters to the kernel how its threads are grouped. */
bool kernel_knows_groups(const Draft *draft, const KernelInputs *inputs);

/* Whether `.name` would be a swizzle of several components, such as xy or bgra. */
bool is_swizzle_name(Text name);

/* Writes the type that stands for a swizzle's name. */
void write_swizzle_letters(Text name, Buffer *out);
