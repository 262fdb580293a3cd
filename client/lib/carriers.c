#include "client/lib/carriers.h"

#include "client/lib/array.h"
#include "client/lib/copy.h"

#define SMALLEST_CARRIED (256 * KIB)
#define MOST_KEPT 32
#define MOST_KEPT_BYTES GIB

static metald_array *carrier_at(const ListNode *node)
{
    return LIST_ITEM(node, metald_array, carrier_node);
}

static void free_first(List *carriers)
{
    metald_array_free(carrier_at(list_shift(carriers)));
}

static uint64_t count_bytes(const List *carriers)
{
    uint64_t bytes = 0;
    LIST_EACH(node, carriers) {
        bytes += carrier_at(node)->size;
    }
    return bytes;
}

void carriers_trim(metald_client *client)
{
    while (client->spoilt_carriers.first) {
        free_first(&client->spoilt_carriers);
    }
    while (client->idle_carriers.count > MOST_KEPT ||
           count_bytes(&client->idle_carriers) > MOST_KEPT_BYTES) {
        free_first(&client->idle_carriers);
    }
}

bool carriers_give_way(metald_client *client)
{
    bool had_any = client->idle_carriers.first != NULL;
    while (client->idle_carriers.first) {
        free_first(&client->idle_carriers);
    }
    return had_any;
}

/* The others keep their order. */
static metald_array *take_of_size(List *carriers, size_t size)
{
    metald_array *found = NULL;
    List others = {0};
    for (ListNode *node; (node = list_shift(carriers));) {
        if (!found && carrier_at(node)->size == size) {
            found = carrier_at(node);
        } else {
            list_append(&others, node);
        }
    }
    list_append_all(carriers, &others);
    return found;
}

/* NULL sends the data through the socket, where a limit that it meets gets its proper error. */
static metald_array *take_carrier(metald_client *client, size_t size)
{
    metald_array *idle = take_of_size(&client->idle_carriers, size);
    if (idle || client->cannot_share) {
        return idle;
    }
    metald_array *carrier = metald_array_shared(client, METALD_RAW, METALD_SHAPE(size));
    client->cannot_share = !carrier && metald_error() == METALD_BAD_REQUEST;
    return carrier;
}

static void load_argument(metald_client *client, Argument *argument)
{
    size_t size = shape_count(&argument->shape) * dtype_size(argument->dtype);
    if (size < SMALLEST_CARRIED) {
        return;
    }
    if (argument->direction & DIRECTION_IN) {
        argument->input_carrier = take_carrier(client, size);
        if (!argument->input_carrier) {
            return;
        }
        copy_in_parallel(argument->input_carrier->mapping.data, argument->data, size);
    }
    if (argument->direction & DIRECTION_OUT) {
        argument->output_carrier = take_carrier(client, size);
    }
}

void carriers_load(metald_job *job)
{
    carriers_trim(job->client);
    LIST_EACH(node, &job->arguments) {
        load_argument(job->client, LIST_ITEM(node, Argument, node));
    }
}

static void put_away(metald_array **carrier, List *carriers)
{
    if (*carrier) {
        list_append(carriers, &(*carrier)->carrier_node);
    }
    *carrier = NULL;
}

void carriers_unload(metald_job *job, bool is_done)
{
    List *carriers = is_done ? &job->client->idle_carriers : &job->client->spoilt_carriers;
    LIST_EACH(node, &job->arguments) {
        put_away(&LIST_ITEM(node, Argument, node)->input_carrier, carriers);
        put_away(&LIST_ITEM(node, Argument, node)->output_carrier, carriers);
    }
}
