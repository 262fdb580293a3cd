/* A library's kernels and their types, as the writers of bindings need them. It borrows its texts
 * from the daemon's reply and from the options. For the main thread only. */
#pragma once

#include "proto/wire/decode.h"

typedef enum NodeKind {
    NODE_SCALAR,
    NODE_VECTOR,
    NODE_MATRIX,
    NODE_ARRAY,
    NODE_STRUCT, /* this and the rest have `count` parts */
    NODE_POINTER,
    NODE_OTHER /* such as a texture, a union or void */
} NodeKind;

/* A type is followed by its parts, as in the protocol's layout. */
typedef struct Node {
    NodeKind kind;
    Text name;
    Text member;
    uint64_t offset; /* in its struct */
    uint64_t size;
    uint64_t count;
    Dtype dtype;
    bool is_writable; /* what a pointer or a texture leads to */
    size_t span;      /* the nodes of this type and of all its parts */
    size_t homonyms;  /* the earlier structs that have its name and another layout */
} Node;

typedef struct Parameter {
    Text name;
    bool is_threadgroup;
    bool is_texture;
    bool is_writable;
    bool is_single; /* a reference to one element */
    Node *element;  /* NULL unless it is a buffer of nothing but numbers */
    Node *holder;   /* in its place, for structs that hold pointers, textures or samplers */
} Parameter;

typedef struct Kernel {
    Text name;
    Text signature;
    Parameter *parameters;
    size_t parameter_count;
} Kernel;

typedef struct Model {
    Text name; /* of its file or folder, without the suffix */
    Text source;
    const char *const *defines; /* ends with NULL */
    Kernel *kernels;
    size_t kernel_count;
    const Node **structs; /* each once, and after those that it holds */
    size_t struct_count;
} Model;

/* Fills in the kernels and the structs from the list that the method "kernels" gave. It is false
 * without memory. The caller frees the model either way. */
bool model_read(Model *model, const Object *kernels);
void model_free(Model *model);

static inline const Node *node_after(const Node *node)
{
    return node + node->span;
}

/* Whether it is nothing but numbers, and so can have Metal's layout in any language. */
bool node_is_plain(const Node *node);

/* Whether it is a vector with the alignment of its components. */
bool node_is_packed(const Node *node);

/* Writes a name with '_' for what an identifier cannot have, and after one that is `reserved`. */
void write_identifier(Buffer *out, Text name, const char *reserved);
void write_struct_name(Buffer *out, const Node *node, const char *reserved);
