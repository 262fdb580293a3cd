/*
 * What a kernel takes, as plain data: the same for every back end. A back end fills one in, the
 * worker sends it to the front, and the front binds values by it.
 *
 * A zeroed Signature is empty, and its holder frees it. It owns its strings.
 */
#pragma once

#include "daemon/msl/runtime/resources.h"
#include "proto/decode.h"
#include "proto/encode.h"

typedef enum TypeKind {
    TYPE_SCALAR,
    TYPE_VECTOR, /* these three have one child, repeated `count` times without gaps */
    TYPE_MATRIX,
    TYPE_ARRAY,
    TYPE_STRUCT,  /* `count` children */
    TYPE_OPAQUE,  /* its members are unknown, so it passes only as raw bytes */
    TYPE_POINTER, /* inside a struct; its target is its child if `count` is 1, and else unknown */
    TYPE_VOID,
    TYPE_KIND_COUNT
} TypeKind;

/* A node of a tree that is stored in prefix order: a type's children follow it. */
typedef struct Type {
    TypeKind kind;
    Dtype dtype; /* of a scalar */
    uint32_t size;
    uint32_t alignment;
    uint32_t count;
    uint32_t offset;  /* in the parent, for a struct's member */
    uint32_t span;    /* the nodes of its tree, itself included; set by signature_finish */
    bool is_writable; /* of a pointer: the kernel may write its target */
    char *name;       /* as in Metal: "float3", "Particle[16]" */
    char *member;     /* empty unless it is a struct's member */
} Type;

static inline const Type *type_first_child(const Type *type)
{
    return type + 1;
}

static inline const Type *type_next_sibling(const Type *type)
{
    return type + type->span;
}

static inline bool type_is_sequence(const Type *type)
{
    return type->kind == TYPE_VECTOR || type->kind == TYPE_MATRIX || type->kind == TYPE_ARRAY;
}

typedef enum ParameterKind {
    PARAMETER_BUFFER,
    PARAMETER_THREADGROUP,
    PARAMETER_TEXTURE, /* its type is that of a channel */
    PARAMETER_SAMPLER, /* its type is void */
    PARAMETER_KIND_COUNT
} ParameterKind;

typedef enum ParameterFlag {
    PARAMETER_WRITABLE = 1 << 0,
    PARAMETER_REFERENCE = 1 << 1, /* known to be one; without it, it may be either */
    PARAMETER_BY_VALUE = 1 << 2,  /* one element, which the back end takes as BINDING_VALUE too */
    PARAMETER_DISABLED = 1 << 3,  /* a function constant turns it off */
    PARAMETER_WRITE_ONLY = 1 << 4 /* of a texture */
} ParameterFlag;

typedef struct Parameter {
    char *name;
    ParameterKind kind;
    uint32_t index; /* the n of [[buffer(n)]] or the like */
    uint32_t flags;
    uint32_t type; /* of one element, as an index into the signature's types */
    TextureKind texture;
} Parameter;

/* Metal has this many buffer slots, and as many for threadgroup memory. */
#define MAX_INDEX 31
#define MAX_TEXTURE_INDEX 128
#define MAX_SAMPLER_INDEX 16
#define MAX_PARAMETERS (2 * MAX_INDEX)
#define MAX_TYPE_DEPTH 24

typedef struct Signature {
    Parameter *parameters; /* in the order of their declaration, or else of their indices */
    size_t parameter_count;
    Type *types;
    size_t type_count;
    uint32_t position_rank;  /* the axes of the thread's position; 0 if unknown or unused */
    uint32_t max_group_size; /* threads */
    uint32_t static_threadgroup_bytes; /* where the back end can tell */
    bool uses_threadgroup_memory;
    bool position_is_unknown; /* so arrays of several axes do not say what the grid is */

    /* Function constants that it needs and did not get, with commas. It was built with stand-ins
     * for them, to show that it compiles, and must not run. */
    Buffer missing_constants;
} Signature;

/* A parameter's type is the next one added. The pointers are valid until the next addition. */
Parameter *signature_add_parameter(Signature *signature, Text name, ParameterKind kind,
                                   uint32_t index, uint32_t flags);

/* A type without a name gets Metal's when the signature is finished. */
Type *signature_add_type(Signature *signature, Type type, Text name, Text member);

/* Checks that every type is whole and lies inside its parent, which all later use relies on. */
bool signature_finish(Signature *signature, Error *error);

void signature_add_missing_constant(Signature *signature, Text name);

/* As in Metal: "buffer", "texture2d". */
const char *parameter_kind_name(ParameterKind kind);
const char *texture_kind_name(TextureKind kind);

void signature_free(Signature *signature);

void signature_encode(const Signature *signature, Buffer *out);

/* The result is finished. */
bool signature_decode(const Object *object, Signature *signature, Error *error);

static inline const Type *parameter_type(const Signature *signature, const Parameter *parameter)
{
    return &signature->types[parameter->type];
}
