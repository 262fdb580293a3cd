/* A client that the tests link with a libmetald of another release. It runs enough jobs to ask for
 * the shortcut, then asks for things that no daemon has, and prints how each went. */
#include <metald.h>
#include <stdio.h>

#define JOBS 40

static void print_outcome(metald_status status)
{
    printf("%s: %s\n--\n", metald_status_name(status), status ? metald_error_message() : "");
}

static int add_up(metald_client *client)
{
    int32_t total = 0;
    metald_job *job = metald_builtin(client, "add");
    metald_bind_input(job, "a", METALD_INT32, METALD_SCALAR, &total);
    metald_bind_output(job, "out", METALD_INT32, METALD_SCALAR, &total);
    for (int number = 1; number <= JOBS; number++) {
        metald_bind_int(job, "b", number);
        if (metald_run(job) != METALD_OK) {
            return -1;
        }
    }
    return total;
}

int main(void)
{
    static const char new_field[] = "\x81\xa3new\x01";
    metald_client *client = metald_connect(NULL);
    printf("%s %d\n--\n", metald_version(), add_up(client));
    print_outcome(metald_request(client, "new", NULL, 0, NULL, NULL));
    print_outcome(metald_request(client, "status", new_field, sizeof new_field - 1, NULL, NULL));
    print_outcome(metald_run(metald_builtin(client, "new")));
    printf("%d\n", add_up(client));
    metald_disconnect(client);
    return 0;
}
