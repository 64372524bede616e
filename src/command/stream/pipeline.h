/* pipeline.h: keeps the tables that a script defines current, round after round.
 *
 * The script is cut into targets: each a table, view or function, with the statements that make and
 * fill it. No syntax tree is searched for what they depend on; the binder tells. A statement that
 * looks up a target which has not had its turn in this round is stopped there, before it writes,
 * and run again after that target. So whatever can name a table, in any way, is ordered right.
 *
 * All that must outlast a process is in the tables. A pipeline holds nothing but its figures. */
#ifndef SILT_COMMAND_STREAM_PIPELINE_H
#define SILT_COMMAND_STREAM_PIPELINE_H

#include "command/stream/flow.h"

/* After each round, `receiver` begins anew and gets one batch, on this thread. Unless `is_once`,
 * only a failure ends it, such as the receiver's. Errors point into `script`. */
MUST_CHECK Status pipeline_run(Session *session, Text script, bool is_once, Receiver *receiver,
                               Error *error);

/* One statement, and where it stands in the script. */
typedef struct {
    Text sql;
    int32_t position;
    const char *database;
    const TimeZone *time_zone;
    bool creates; /* The others of its target cannot run before it has. */
    bool repeats; /* In each round; else it runs once. */
    bool has_run;
    uint64_t total_rows, backlog; /* As of its last turn that did not fail. */
} Step;

typedef enum { TARGET_DUE, TARGET_OPEN, TARGET_SERVED } TargetPhase;

/* From the best to the worst. */
typedef enum { TARGET_CURRENT, TARGET_WAITING, TARGET_RETRYING } TargetHealth;

typedef struct Target Target;

struct Target {
    CatalogEntry entry; /* Tells which lookups mean it. */
    const char *name;   /* For the user. */
    LIST(Step) steps;
    bool repeats;
    bool is_readable;         /* It exists, with columns. */
    int64_t written_nanos;    /* When the last turn with a batch ended. */
    uint64_t rows_per_second; /* Between that and the one before. */

    /* Of this round */
    TargetPhase phase;
    Target *needs; /* What has stopped its statement last. */
    Turn sums;
    TargetHealth health;
    Error trouble; /* Unless it is current. */
};

typedef LIST(Target *) TargetList;

/* pipeline_script.c */

/* Runs the statements that set the session up, and sorts the others into targets. */
MUST_CHECK Status pipeline_load(Command *command, Text script, TargetList *out);

Target *pipeline_find(const TargetList *targets, const CatalogEntry *entry);

MUST_CHECK const Statement *step_parse(Command *command, const Step *step);

/* Makes the position of a statement's error one in the script, and fails. */
Status step_fail(const Step *step, Error *error);

#endif
