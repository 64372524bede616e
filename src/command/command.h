/* command.h: runs one statement.
 *
 * A command is a function with a row in the table of command.c. It does its work at once. If it
 * has rows to show, it either sets `result` to a plan or fills a table cell by cell (result.h);
 * the caller then runs that plan, or queries it if the command stands in FROM. */
#ifndef SILT_COMMAND_COMMAND_H
#define SILT_COMMAND_COMMAND_H

#include "command/session.h"
#include "exec/execute.h"

typedef struct Flow Flow;
typedef struct Sharing Sharing;
typedef struct Turn Turn;

typedef struct {
    Binder binder; /* First, so that a callback that is given the binder has the command too. */
    Session *session;
    Runtime *runtime;
    Arena *arena; /* The statement's. */
    Error *error;
    Execution *execution;
    Plan *result;
    ApplicationVersion application; /* Of an idempotent write; else its name is NULL. */
    bool is_reading_catalog;        /* For information_schema. */
    Flow *flow;             /* The batch that its write completes, or NULL; see stream/flow.h. */
    Turn *turn;             /* NULL unless a pipeline runs it; likewise. */
    const Sharing *sharing; /* NULL unless it is done in splits; see splits.h. */
} Command;

static inline Command *command_of(Binder *binder)
{
    return (Command *)binder;
}

/* Parses and runs a statement, and hands its result, if it has one, to `receiver` unless that is
 * NULL. */
MUST_CHECK Status command_execute(Session *session, Text sql, Receiver *receiver, Error *error);

/* Runs a statement that is parsed already. Its rows, if it has any, are left in `result`. */
MUST_CHECK Status command_dispatch(Command *command, const Statement *statement);

/* Runs `work` like a statement of its own inside this one: with fresh snapshots, and with memory
 * that is freed at its end. */
MUST_CHECK Status command_run_apart(Command *outer, Status (*work)(Command *, void *),
                                    void *context);

/* What the session offers the text of a statement (execute_immediate.c). */
SqlInputs command_inputs(Command *command);

/* The statement that an EXECUTE IMMEDIATE stands for. Any other, or NULL, is passed on. */
MUST_CHECK const Statement *unfold_execute_immediate(Command *command, const Statement *statement);

typedef Status CommandFunction(Command *command, const Statement *statement);

CommandFunction command_analyze;
CommandFunction command_explain;
CommandFunction command_set, command_reset;
CommandFunction command_declare, command_set_variable, command_drop_variable;
CommandFunction command_create_function, command_drop_function;
CommandFunction command_alter_view, command_alter_database;
CommandFunction command_begin, command_commit, command_rollback, command_checkpoint;
CommandFunction command_create_table, command_create_table_like, command_alter_table;
CommandFunction command_insert, command_truncate, command_write_directory;
CommandFunction command_update, command_delete, command_merge;
CommandFunction command_cache, command_uncache, command_clear_cache;
CommandFunction command_restore;
CommandFunction command_show_splits, command_run_split, command_commit_splits;
CommandFunction command_refresh_kept_table, command_create_flow, command_copy_into;
CommandFunction command_show_streams;
CommandFunction command_reorg, command_optimize;
CommandFunction command_create_database, command_drop_database, command_use;
CommandFunction command_create_view, command_drop_view, command_drop_table;
CommandFunction command_vacuum, command_verify, command_convert, command_fsck, command_generate;
CommandFunction command_show_databases, command_show_tables, command_show_views;
CommandFunction command_show_functions, command_describe_function, command_show_properties;
CommandFunction command_show_columns, command_show_create_table;
CommandFunction command_describe_database, command_describe_table, command_describe_query;
CommandFunction command_list, command_refresh, command_show_partitions;
CommandFunction command_show_catalogs, command_use_catalog;
CommandFunction command_describe_detail, command_describe_history, command_describe_layout;

/* Table functions; see TableFunction. */
Plan *plan_table_files(Binder *binder, const TableArguments *arguments);
Plan *plan_last_query_metrics(Binder *binder, const TableArguments *arguments);

/* What a session hands down to the binder; see Environment. */
extern const TableFunction command_table_functions[];
Plan *plan_information_schema(Binder *binder, const char *name);
Plan *command_plan_in_from(Binder *binder, const Statement *statement);

#endif
