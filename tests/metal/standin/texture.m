#include "tests/metal/standin/texture.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_SIDE 16384
#define LONGEST_DEPTH 2048

/* A new texture's contents are undefined, so nothing may rely on zeros. */
#define RUBBISH 0xa5

enum {
    TYPE_2D = 2,
    FORMAT_RGBA8_UNORM = 70,
    STORAGE_MODE_MANAGED = 1,
    STORAGE_MODE_PRIVATE = 2
};

// clang-format off
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a method, not an expression
#define SETTER(name, Type, target) - (void)name:(Type)value { target = value; }

@interface MTLTextureDescriptor : NSObject {
  @public
    NSUInteger _type, _format, _width, _height, _depth, _layers, _storage, _usage;
}
@end

@implementation MTLTextureDescriptor
SETTER(setTextureType, NSUInteger, _type)
SETTER(setPixelFormat, NSUInteger, _format)
SETTER(setWidth, NSUInteger, _width)
SETTER(setHeight, NSUInteger, _height)
SETTER(setDepth, NSUInteger, _depth)
SETTER(setArrayLength, NSUInteger, _layers)
SETTER(setStorageMode, NSUInteger, _storage)
SETTER(setUsage, NSUInteger, _usage)

- (id)init
{
    _type = TYPE_2D;
    _format = FORMAT_RGBA8_UNORM;
    _width = _height = _depth = _layers = 1;
    _storage = STORAGE_MODE_MANAGED;
    _usage = USAGE_SHADER_READ;
    return [super init];
}
@end

@interface MTLSamplerDescriptor : NSObject {
  @public
    NSUInteger _minFilter, _magFilter, _addresses[3], _border;
    AppleBool _isNormalized;
}
@end

@implementation MTLSamplerDescriptor
SETTER(setMinFilter, NSUInteger, _minFilter)
SETTER(setMagFilter, NSUInteger, _magFilter)
SETTER(setSAddressMode, NSUInteger, _addresses[0])
SETTER(setTAddressMode, NSUInteger, _addresses[1])
SETTER(setRAddressMode, NSUInteger, _addresses[2])
SETTER(setBorderColor, NSUInteger, _border)
SETTER(setNormalizedCoordinates, AppleBool, _isNormalized)

- (id)init
{
    _isNormalized = true;
    return [super init];
}
@end
// clang-format on

@implementation StandinTexture

- (void)dealloc
{
    free(_bytes);
    [super dealloc];
}

@end

@implementation StandinSampler
@end

NSUInteger texture_type_of(TextureKind kind)
{
    static const NSUInteger types[TEXTURE_KIND_COUNT] = {
        [TEXTURE_1D] = 0, [TEXTURE_2D] = TYPE_2D, [TEXTURE_2D_ARRAY] = 3, [TEXTURE_3D] = 7};
    return types[kind];
}

static void read_pixel_format(StandinTexture *texture, NSUInteger number)
{
    /* The formats with 1, 2 and 4 channels. */
    static const struct {
        ChannelStorage storage;
        NSUInteger size;
        NSUInteger numbers[3];
    } families[] = {
        {CHANNEL_NORMALIZED8, 1, {10, 30, 70}}, {CHANNEL_UINT8, 1, {13, 33, 73}},
        {CHANNEL_INT8, 1, {14, 34, 74}},        {CHANNEL_UINT16, 2, {23, 63, 113}},
        {CHANNEL_INT16, 2, {24, 64, 114}},      {CHANNEL_FLOAT16, 2, {25, 65, 115}},
        {CHANNEL_UINT32, 4, {53, 103, 123}},    {CHANNEL_INT32, 4, {54, 104, 124}},
        {CHANNEL_FLOAT32, 4, {55, 105, 125}},
    };

    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (size_t doublings = 0; doublings < 3; doublings++) {
            if (families[family].numbers[doublings] == number) {
                texture->_format.storage = (unsigned char)families[family].storage;
                texture->_format.channels = (unsigned char)(1 << doublings);
                texture->_pixelSize = families[family].size << doublings;
                return;
            }
        }
    }
    violation("the pixel format %lu is not known here", number);
}

static void read_extents(StandinTexture *texture, const MTLTextureDescriptor *wanted)
{
    TextureKind kind = texture->_kind;
    NSUInteger side = kind == TEXTURE_3D ? LONGEST_DEPTH : LONGEST_SIDE;
    const NSUInteger extents[] = {wanted->_width, wanted->_height, wanted->_depth, wanted->_layers};
    const NSUInteger limits[] = {side, kind == TEXTURE_1D ? 1 : side, kind == TEXTURE_3D ? side : 1,
                                 kind == TEXTURE_2D_ARRAY ? LONGEST_DEPTH : 1};
    for (size_t axis = 0; axis < COUNT_OF(extents); axis++) {
        REQUIRE(extents[axis] >= 1 && extents[axis] <= limits[axis],
                "a texture's extent of %lu is not from 1 to %lu", extents[axis], limits[axis]);
    }
    texture->_format.extents[0] = (unsigned short)wanted->_width;
    texture->_format.extents[1] = (unsigned short)wanted->_height;
    texture->_format.extents[2] = (unsigned short)(wanted->_depth * wanted->_layers);
}

id new_texture(id descriptor)
{
    require_instance(descriptor, "MTLTextureDescriptor", "newTextureWithDescriptor:");
    const MTLTextureDescriptor *wanted = descriptor;
    REQUIRE(wanted->_storage == STORAGE_MODE_PRIVATE,
            "only private textures behave alike on every Mac");
    StandinTexture *texture = [StandinTexture new];
    while (texture_type_of(texture->_kind) != wanted->_type) {
        texture->_kind++;
        REQUIRE(texture->_kind < TEXTURE_KIND_COUNT, "the texture type %lu is not known here",
                wanted->_type);
    }
    read_pixel_format(texture, wanted->_format);
    read_extents(texture, wanted);
    texture->_usage = wanted->_usage;
    size_t size =
        texture->_pixelSize * wanted->_width * wanted->_height * texture->_format.extents[2];
    texture->_bytes = fault_is_set("no-texture-memory") ? NULL : malloc(size);
    if (!texture->_bytes) {
        [texture release];
        return nil;
    }
    memset(texture->_bytes, RUBBISH, size);
    return texture;
}

static unsigned char address_mode(NSUInteger number)
{
    static const unsigned char from_2[] = {ADDRESS_REPEAT, ADDRESS_MIRROR, ADDRESS_ZERO,
                                           ADDRESS_BORDER};
    REQUIRE(number != 1 && number < 2 + COUNT_OF(from_2), "the address mode %lu is not known here",
            number);
    return number == 0 ? ADDRESS_EDGE : from_2[number - 2];
}

id new_sampler(id descriptor)
{
    static const unsigned char borders[] = {BORDER_TRANSPARENT_BLACK, BORDER_OPAQUE_BLACK,
                                            BORDER_OPAQUE_WHITE};
    require_instance(descriptor, "MTLSamplerDescriptor", "newSamplerStateWithDescriptor:");
    const MTLSamplerDescriptor *wanted = descriptor;
    REQUIRE(wanted->_minFilter <= 1 && wanted->_magFilter <= 1 &&
                wanted->_border < COUNT_OF(borders),
            "a sampler's filter or border colour is unknown");
    REQUIRE(wanted->_isNormalized || wanted->_minFilter == wanted->_magFilter,
            "a sampler with pixel coordinates has two filters");
    StandinSampler *sampler = [StandinSampler new];
    sampler->_state = (SamplerState){.border = borders[wanted->_border],
                                     .magnifies_linearly = (unsigned char)wanted->_magFilter,
                                     .minifies_linearly = (unsigned char)wanted->_minFilter,
                                     .counts_pixels = !wanted->_isNormalized};
    for (size_t axis = 0; axis < 3; axis++) {
        unsigned char mode = address_mode(wanted->_addresses[axis]);
        REQUIRE(wanted->_isNormalized || (mode != ADDRESS_REPEAT && mode != ADDRESS_MIRROR),
                "a sampler with pixel coordinates repeats");
        sampler->_state.address[axis] = mode;
    }
    return sampler;
}
