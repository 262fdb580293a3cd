/* metald.conf. A file is either refused by name, or gives settings within the stated ranges. */
#include "daemon/support/config.h"
#include "tests/fuzz/fuzz.h"

static bool is_a_time(double seconds)
{
    return seconds > 0 && seconds < 1e9;
}

static void check_ranges(const Config *config)
{
    REQUIRE(is_a_time(config->timeout) && is_a_time(config->backend.compile_timeout));
    REQUIRE(is_a_time(config->keep_results));
    REQUIRE(is_a_time(config->idle_exit) || config->idle_exit == 0);
    REQUIRE(config->max_message_size >= 64 * KIB && config->max_memory >= MIB);
    REQUIRE(config->max_nesting >= 8 && config->max_nesting <= 32);
    REQUIRE(config->history_rows > 0 && config->max_queue_depth > 0 && config->max_connections > 0);
    REQUIRE(config->poll_microseconds <= 100000);
    REQUIRE(config->kernel_folder.text[0] == '/');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Paths paths = {.config = {"/folder/metald.conf"},
                                .cache_folder = {"/folder/cache"}};
    Config config;
    Error error = {0};
    bool is_parsed = config_parse(&config, &paths, (Text){(const char *)data, size}, &error);
    REQUIRE(is_parsed || strstr(error_message(&error), paths.config.text));
    if (checked(is_parsed, &error)) {
        check_ranges(&config);
    }
    return 0;
}
