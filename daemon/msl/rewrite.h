/* The passes that turn Metal into C++, in the order in which they run. A pass refuses, at the
 * user's line, whatever it cannot be sure to get right. */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/msl/draft.h"

/* A kernel is renamed, so that it can be called `dot` and still call Metal's. */
#define KERNEL_PREFIX "metald_kernel_"

/* Drops the other kernels and the graphics functions, and fills in `mentioned`. */
void rewrite_select_kernel(Draft *draft);

/* Drops or refuses overloads that differ only in address space. */
bool rewrite_overloads(Draft *draft, Error *error);

/* Literals, attributes, keywords and swizzles; refuses the types that are not supported. */
bool rewrite_words(Draft *draft, Error *error);

/* The order of a vector's arguments, and conditionals between a half and a number. */
void rewrite_expressions(Draft *draft);

/* Gives function constants their values. */
bool rewrite_constants(Draft *draft, const PipelineRequest *request, Error *error);

/* Erases address spaces, and gives threadgroup and program-scope variables their storage. */
bool rewrite_address_spaces(Draft *draft, Error *error);

/* Lets the compiler list each struct's members. */
void rewrite_records(Draft *draft);

/* Passes each SIMD call its place in the program, and finds out whether the kernel waits. */
bool rewrite_simd_sites(Draft *draft, Error *error);

/* Writes what follows the source: the code that unpacks a launch and calls the kernel. */
void write_entry(const Draft *draft, const KernelInputs *inputs, Buffer *out);

/* Whether `.name` would be a swizzle of several components, such as xy or bgra. */
bool is_swizzle_name(Text name);

/* Writes the type that stands for a swizzle's name. */
void write_swizzle_letters(Text name, Buffer *out);
