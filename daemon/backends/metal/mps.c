#include "daemon/backends/metal/mps.h"

#include "daemon/backends/product.h"
#include "daemon/support/log.h"

#include <pthread.h>

/* Each product of a batch is encoded by itself, so for many our kernel's one dispatch is better. */
#define MOST_PRODUCTS 64

static bool is_loaded;

static void load(void)
{
    Error error = {0};
    is_loaded = objc_load_performance_shaders(&error);
    if (!is_loaded) {
        log_line("matmul on Metal uses its own, slower kernel: %s", error_message(&error));
    }
    error_clear(&error);
}

/* Only float32, since Apple does not say in what precision halves are added. */
static bool is_suitable(Id gpu, const Product *product)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (product->dtype != DTYPE_FLOAT32 || product_count(product) > MOST_PRODUCTS) {
        return false;
    }
    pthread_once(&once, load);
    return is_loaded && objc.performance_shaders_support(gpu);
}

static Id new_matrix(BufferPlace place, uint64_t offset, uint64_t rows, uint64_t columns)
{
    Id descriptor = send_matrix_describe(objc.get_class("MPSMatrixDescriptor"), rows, columns,
                                         columns * sizeof(float), MATRIX_FLOAT32);
    return send_matrix_init(send_class_alloc(objc.get_class("MPSMatrix")), place.buffer,
                            place.offset + offset, descriptor);
}

static bool add_one_product(const Encoder *encoder, Id multiplication, const Product *product,
                            const BufferPlace places[PRODUCT_SHAPE], uint64_t number)
{
    ProductOffsets offsets = product_offsets(product, number);
    Id left =
        new_matrix(places[PRODUCT_LEFT], offsets.of[PRODUCT_LEFT], product->rows, product->depth);
    Id right = new_matrix(places[PRODUCT_RIGHT], offsets.of[PRODUCT_RIGHT], product->depth,
                          product->columns);
    Id result = new_matrix(places[PRODUCT_RESULT], offsets.of[PRODUCT_RESULT], product->rows,
                           product->columns);
    bool are_made = left && right && result;
    if (are_made) {
        send_multiplication_encode(multiplication, encoder->commands, left, right, result);
    }
    send_object_release(left);
    send_object_release(right);
    send_object_release(result);
    return are_made;
}

bool mps_add_product(Encoder *encoder, const Work *work, const Step *step)
{
    Product product = product_of_step(work, step);
    if (encoder->failed || !is_suitable(encoder->gpu, &product)) {
        return false;
    }
    BufferPlace places[PRODUCT_SHAPE];
    for (size_t slot = 0; slot < PRODUCT_SHAPE; slot++) {
        places[slot] = encoder_place_of(work, &work->bindings[step->first_binding + slot]);
    }
    /* It opens an encoder of its own. */
    encoder_finish(encoder);
    Id multiplication =
        send_multiplication_init(send_class_alloc(objc.get_class("MPSMatrixMultiplication")),
                                 encoder->gpu, product.rows, product.columns, product.depth);
    bool sound = multiplication != NULL;
    for (uint64_t number = 0; sound && number < product_count(&product); number++) {
        sound = add_one_product(encoder, multiplication, &product, places, number);
    }
    send_object_release(multiplication);
    return sound;
}
