#include "client/cli/lookout.h"

bool lookout_open(Lookout *lookout)
{
    lookout->client =
        metald_connect(&(metald_options){.size = sizeof(metald_options), .flags = METALD_NO_START});
    return lookout->client != NULL;
}

void lookout_close(Lookout *lookout)
{
    if (lookout->client) {
        client_abandon(lookout->client, &lookout->question);
        metald_disconnect(lookout->client);
    }
    *lookout = (Lookout){0};
}

void lookout_ask(Lookout *lookout, const char *method, const char *field, uint64_t value)
{
    Container fields = client_begin(lookout->client, method);
    encode_uint(map_entry(&fields, field), value);
    client_send(lookout->client, &lookout->question);
    lookout->is_asking = true;
}

const Object *lookout_collect(Lookout *lookout, Message *reply, Error *error)
{
    Exchange *question = &lookout->question;
    client_poll(lookout->client);
    const Error *failure = question->error.code ? &question->error : &lookout->client->broken;
    if (failure->code) {
        error_copy(error, failure);
        lookout_close(lookout);
    }
    if (!lookout->is_asking || question->is_pending) {
        return NULL;
    }
    lookout->is_asking = false;
    message_free(reply);
    *reply = question->reply;
    question->reply = (Message){0};
    return object_at(&reply->root, 3);
}
