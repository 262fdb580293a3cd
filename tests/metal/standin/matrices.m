#include "tests/metal/standin/matrices.h"

#include "daemon/support/memory.h"
#include "tests/metal/standin/buffer.h"
#include "tests/metal/standin/queue.h"

typedef uint32_t MPSDataType;

enum {
    DATA_TYPE_FLOAT32 = 0x10000020
};

@interface MPSMatrixDescriptor : NSObject {
@public
    NSUInteger _rows;
    NSUInteger _columns;
}
+ (id)matrixDescriptorWithRows:(NSUInteger)rows
                       columns:(NSUInteger)columns
                      rowBytes:(NSUInteger)rowBytes
                      dataType:(MPSDataType)dataType;
@end

@interface MPSMatrix : NSObject {
@public
    StandinBuffer *_buffer;
    float *_elements;
    NSUInteger _rows;
    NSUInteger _columns;
}
- (id)initWithBuffer:(id)buffer offset:(NSUInteger)offset descriptor:(id)descriptor;
@end

@interface MPSMatrixMultiplication : NSObject {
    MatrixProduct _sides;
}
- (id)initWithDevice:(id)device
          resultRows:(NSUInteger)rows
       resultColumns:(NSUInteger)columns
     interiorColumns:(NSUInteger)depth;
- (void)encodeToCommandBuffer:(id)commands
                   leftMatrix:(id)left
                  rightMatrix:(id)right
                 resultMatrix:(id)result;
@end

AppleBool MPSSupportsMTLDevice(id device)
{
    require_instance(device, "StandinDevice", "MPSSupportsMTLDevice");
    return (AppleBool)!fault_is_set("no-mps");
}

void matrices_multiply(const MatrixProduct *product)
{
    for (size_t index = 0; index < product->rows * product->columns; index++) {
        const float *row = product->left + index / product->columns * product->depth;
        const float *column = product->right + index % product->columns;
        double total = 0;
        for (size_t level = 0; level < product->depth; level++) {
            total += (double)row[level] * (double)column[level * product->columns];
        }
        product->result[index] = (float)total;
    }
}

/* The command buffer keeps the matrix's memory, but not the matrix. */
static float *use_matrix(StandinCommandBuffer *commands, id object, size_t rows, size_t columns)
{
    require_instance(object, "MPSMatrix", "encodeToCommandBuffer:");
    MPSMatrix *matrix = object;
    REQUIRE(matrix->_rows == rows && matrix->_columns == columns,
            "a matrix of %lu x %lu was given where the product needs %zu x %zu", matrix->_rows,
            matrix->_columns, rows, columns);
    own(commands, [matrix->_buffer retain]);
    return matrix->_elements;
}

static bool overlaps_result(const MatrixProduct *product, const float *elements, size_t count)
{
    return elements < product->result + product->rows * product->columns &&
           product->result < elements + count;
}

@implementation MPSMatrixDescriptor

+ (id)matrixDescriptorWithRows:(NSUInteger)rows
                       columns:(NSUInteger)columns
                      rowBytes:(NSUInteger)rowBytes
                      dataType:(MPSDataType)dataType
{
    REQUIRE(rows > 0 && columns > 0, "a matrix cannot be empty");
    REQUIRE(dataType == DATA_TYPE_FLOAT32 && rowBytes == columns * sizeof(float),
            "the stand-in has only dense matrices of float32");
    MPSMatrixDescriptor *descriptor = [MPSMatrixDescriptor new];
    descriptor->_rows = rows;
    descriptor->_columns = columns;
    return [descriptor autorelease];
}

@end

@implementation MPSMatrix

- (id)initWithBuffer:(id)buffer offset:(NSUInteger)offset descriptor:(id)descriptor
{
    require_instance(buffer, "StandinBuffer", sel_getName(_cmd));
    require_instance(descriptor, "MPSMatrixDescriptor", sel_getName(_cmd));
    _buffer = own(self, [buffer retain]);
    _rows = ((MPSMatrixDescriptor *)descriptor)->_rows;
    _columns = ((MPSMatrixDescriptor *)descriptor)->_columns;
    REQUIRE(offset % sizeof(float) == 0, "a matrix's offset, %lu, is not aligned", offset);
    REQUIRE(offset + _rows * _columns * sizeof(float) <= _buffer->_length,
            "a matrix runs past the end of its buffer");
    _elements = (float *)(_buffer->_bytes + offset);
    return self;
}

@end

@implementation MPSMatrixMultiplication

- (id)initWithDevice:(id)device
          resultRows:(NSUInteger)rows
       resultColumns:(NSUInteger)columns
     interiorColumns:(NSUInteger)depth
{
    REQUIRE(MPSSupportsMTLDevice(device), "MPS was used on a device that it does not support");
    _sides = (MatrixProduct){.rows = rows, .columns = columns, .depth = depth};
    return self;
}

- (void)encodeToCommandBuffer:(id)commands
                   leftMatrix:(id)left
                  rightMatrix:(id)right
                 resultMatrix:(id)result
{
    require_instance(commands, "StandinCommandBuffer", sel_getName(_cmd));
    StandinCommandBuffer *buffer = commands;
    [[buffer computeCommandEncoder] endEncoding];
    MatrixProduct product = _sides;
    product.left = use_matrix(buffer, left, product.rows, product.depth);
    product.right = use_matrix(buffer, right, product.depth, product.columns);
    product.result = use_matrix(buffer, result, product.rows, product.columns);
    REQUIRE(!overlaps_result(&product, product.left, product.rows * product.depth) &&
                !overlaps_result(&product, product.right, product.depth * product.columns),
            "a product's result overlaps an operand");
    *APPEND(buffer->_commands, buffer->_commandCount) =
        (Command){COMMAND_MULTIPLY, .product = product};
    buffer->_counts.products++;
}

@end
