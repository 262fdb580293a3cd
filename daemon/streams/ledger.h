/*
 * A stream's options, its counts and its named readers' places. They lie in a mapped file, so that
 * they are right after a crash of the daemon although no frame waits for the disk.
 *
 * The layout is a stored format. These functions block, and any thread may call them.
 */
#pragma once

#include "daemon/history/envelope.h"

#define LEDGER_SUFFIX ".stream"
#define NAME_SIZE 64
#define MOST_PLACES 64
#define MOST_HELD 4

/* A frame that a reader has been given, and has not acknowledged. */
typedef struct Delivery {
    uint64_t number; /* 0 if this is free */
    uint64_t dropped;
} Delivery;

typedef struct Place {
    char name[NAME_SIZE + 8]; /* empty if this is free. A stage's is its name after a '%' */
    uint64_t is_latest;
    uint64_t taken;  /* the highest number that it has been given */
    uint64_t missed; /* frames up to that which it has lost, and has not been told of */
    Delivery deliveries[MOST_HELD];
} Place;

typedef struct Ledger {
    char heading[sizeof(EnvelopeText)];
    char name[NAME_SIZE];
    char device[NAME_SIZE];
    uint64_t depth;
    uint64_t drops_when_full;
    uint64_t lease_ns;
    uint64_t is_closed;
    uint64_t last;     /* the highest number that a frame has had */
    uint64_t consumed; /* the highest that has left because no reader needed it any more */
    uint64_t queued;
    uint64_t dropped;
    Place places[MOST_PLACES];
} Ledger;

/* Each gives a mapping for ledger_close, or NULL. See mapped_file.h for a full disk. */
Ledger *ledger_create(const char *path, const Ledger *contents, Error *error);
Ledger *ledger_open(const char *path, Error *error);

/* Waits for the disk. */
void ledger_sync(Ledger *ledger);
void ledger_close(Ledger *ledger);
