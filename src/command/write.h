/* write.h: what the statements that write a table share: its transaction, the conversion and the
 * checks of new values, and the row of history. */
#ifndef SILT_COMMAND_WRITE_H
#define SILT_COMMAND_WRITE_H

#include "command/command.h"
#include "exec/data_file.h"
#include "expr/stored_values.h"

typedef struct RowRules RowRules;

typedef struct {
    Command *command;
    Planner *planner;
    const Snapshot *snapshot; /* NULL for a new table. */
    Transaction *transaction;
    const Metadata *metadata;
    TableFiles *files;
    Operation operation;
    int64_t start_nanos;
    RowRules *rules;         /* NULL until they are needed; see row_rules.h. */
    const Snapshot *evolved; /* For scans alone: `snapshot` under a new schema, or NULL. */
    bool evolves;            /* See evolution.h. Then a struct may also lack some of its fields. */
} Write;

/* INSERT, UPDATE, DELETE, MERGE and TRUNCATE. */
bool statement_changes_rows(const Statement *statement);

/* Whether the settings make the write an idempotent one that `snapshot` has already; that is NULL
 * for a new table. Otherwise write_begin will record what they say. */
MUST_CHECK Status write_find_repeat(Command *command, const Snapshot *snapshot, bool *is_repeat);

/* The same for the table whose rows a statement changes, if it is such a statement. */
MUST_CHECK Status statement_find_repeat(Command *command, const Statement *statement,
                                        bool *is_repeat);

/* Begins a write to `snapshot`, or if that is NULL, to a new table in `folder`. With `metadata`,
 * the table gets that. */
MUST_CHECK Status write_begin(Command *command, const Snapshot *snapshot, const char *folder,
                              const Metadata *metadata, const char *operation, Write *out);

/* The same for the existing table that a statement names. */
MUST_CHECK Status write_begin_on(Command *command, const Statement *statement,
                                 const char *operation, Write *out);

/* Appends the rows of `plan`. `values` has one for each column of the table, made by write_convert,
 * or NULL to leave the column out. */
MUST_CHECK Status write_rows(Write *write, Plan *plan, const Expr *const *values);

/* Before write_rows: asks for as many files as the statement's hint says. An optimized write
 * ignores the hint, and so makes few large files. */
void write_follow_hint(Write *write, const Statement *statement);

/* Passes a NULL `value` on. */
MUST_CHECK Status write_parameter(Write *write, const char *name, const char *value);

/* Sets the parameter `properties` to a JSON object. */
MUST_CHECK Status write_properties_parameter(Write *write, const Properties *properties);

/* The names of the partition columns, as a JSON array. */
MUST_CHECK const char *write_partitioning(Write *write);

typedef struct {
    const char *name;
    uint64_t value;
} Metric;

MUST_CHECK Status write_metrics(Write *write, const Metric *metrics, size_t count);

/* Those of a plain write: its files, rows and bytes. */
MUST_CHECK Status write_output_metrics(Write *write);

uint64_t write_elapsed_millis(const Write *write);

/* Records what the statement's scans read of the table, and commits. */
MUST_CHECK Status write_commit(Write *write);

/* New values (new_values.c) */

/* `value` as it is stored in `field`. Passes a NULL value on. */
MUST_CHECK const Expr *write_convert(Write *write, const Expr *value, const Field *field,
                                     FieldMatching matching);

/* A check of the rows where `applies` is true, or of all if that is NULL. */
MUST_CHECK Plan *write_add_check(Write *write, Plan *plan, Check check, const Expr *applies);

/* Adds the checks that a column of `plan` must pass to be stored in `field`, in the rows where
 * `applies` is true, or in all if that is NULL. Passes a NULL plan or column on. */
MUST_CHECK Plan *write_check(Write *write, Plan *plan, const Expr *column, const Field *field,
                             const Expr *applies);

#endif
