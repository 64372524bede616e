/* client.h: SQL on the simulated warehouse, through the public interface. */
#ifndef SILT_SIMULATION_CLIENT_H
#define SILT_SIMULATION_CLIENT_H

#include "disk.h"

#include <silt.h>

enum { MOST_KEPT_ROWS = 256, MOST_KEPT_COLUMNS = 4, NULL_CELL = -1 };

typedef struct {
    SiltStatus status;
    size_t row_count;
    uint64_t digest; /* Of the rows' text, in any order. */
    int64_t cells[MOST_KEPT_ROWS][MOST_KEPT_COLUMNS];
    char first_row[1200];
} Answer;

SiltSession *client_open(void);

/* Runs a script up to its first error. The rows are those of its last statement. */
void client_run(SiltSession *session, const char *script, Answer *out);

/* The same where an error is a violation. */
__attribute__((format(printf, 3, 4))) void client_must(SiltSession *session, Answer *out,
                                                       const char *format, ...);

bool failed_with(const SiltSession *session, const char *error_class);

/* Whether the last error admits that. */
bool may_have_committed(const SiltSession *session);

/* What a row adds to a digest. Each cell ends in `|`. */
uint64_t digest_of_row(const char *text);

#endif
