/* metald.conf, read once at the start. config/metald.conf describes each key. */
#pragma once

#include "daemon/backends/backend.h"

typedef struct Config {
    Path device; /* the default; empty for the best */
    double timeout;
    double idle_exit; /* 0 for never */
    uint64_t history_rows;
    uint64_t max_message_size;
    uint64_t max_memory;
    uint64_t poll_microseconds;
    BackendSettings backend;
} Config;

/* A missing file means the defaults. */
bool config_load(Config *config, const Paths *paths, Error *error);
