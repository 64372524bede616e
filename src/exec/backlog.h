/* backlog.h: rows that an operator sets aside because they are too much work for one thread.
 *
 * A few rows of one morsel can make most of a join's pairs. Once their source has ended, such rows
 * come back as a source of very small morsels, which all workers share. */
#ifndef SILT_EXEC_BACKLOG_H
#define SILT_EXEC_BACKLOG_H

#include "exec/collector.h"

typedef struct {
    Collector *rows;
    bool is_running;
} Backlog;

MUST_CHECK Backlog *backlog_create(Execution *execution);

/* Takes the rows of `*batch` from `start` on, and cuts them off it. It leaves them there if it is
 * running, or holds enough to keep all workers busy. */
MUST_CHECK Status backlog_take(Backlog *backlog, Worker *worker, uint32_t start,
                               const Batch **batch);

/* Pushes the rows, and forgets them. */
MUST_CHECK Status backlog_run(Backlog *backlog, Execution *execution, Operator *consumer);

#endif
