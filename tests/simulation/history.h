/* history.h: what the actors of a run were told, and the check of the table against that. */
#ifndef SILT_SIMULATION_HISTORY_H
#define SILT_SIMULATION_HISTORY_H

#include "model.h"

enum { MOST_ATTEMPTS = 128, MOST_VERSIONS = 256, RETENTION_DAYS = 2 };

typedef enum { OUTCOME_ACKNOWLEDGED, OUTCOME_REFUSED, OUTCOME_UNKNOWN } Outcome;

typedef struct {
    ModelOperation operation;
    Outcome outcome;
    int64_t start_micros, end_micros;
    uint64_t digest; /* Of what it read. */
    int64_t version; /* That of its commit, once the check has found one; else 0. */
} Attempt;

typedef struct {
    bool is_write_serializable;
    bool is_created; /* An actor was told so, or that it has added rows. */
    Attempt attempts[MOST_ATTEMPTS];
    int attempt_count, checked_count;

    Model model; /* At the last version that was checked. */
    int64_t version;
    uint64_t digests[MOST_VERSIONS];
    int64_t earliest_micros[MOST_VERSIONS]; /* No version was committed before its own. */
} History;

/* Checks what has happened since the last call, while no fault occurs. */
void history_check(History *history, bool has_lost_power);

#endif
