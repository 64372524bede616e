/* analyze.c: ANALYZE TABLE ... COMPUTE DELTA STATISTICS, which measures each file anew. */
#include "command/write.h"
#include "delta/measure.h"
#include "plan/source_file.h"

typedef struct {
    Write write;
    const Source *source;
    const Type *columns;
} Analysis;

static Status restate_file(const Analysis *analysis, uint32_t file, Arena *arena, Error *error)
{
    Runtime *runtime = analysis->write.command->runtime;
    SourceFile content;
    TRY(source_file_open(runtime, analysis->source, file, analysis->columns, arena, &content,
                         error));
    Zones zones;
    TRY(measure_file(runtime, content.data, analysis->columns, NULL, arena, &zones, error));
    return transaction_restate_file(analysis->write.transaction, file, &zones, arena, error);
}

static Status analyze_file(void *context, size_t file, Error *error)
{
    const Analysis *analysis = context;
    Arena arena = {.memory = analysis->write.command->runtime->memory};
    const Status status = restate_file(analysis, (uint32_t)file, &arena, error);
    arena_release(&arena);
    return status;
}

Status command_analyze(Command *command, const Statement *statement)
{
    Analysis analysis;
    Write *write = &analysis.write;
    TRY(write_begin_on(command, statement, "COMPUTE STATS", write));
    transaction_keep_data(write->transaction);
    NEED(analysis.source = source_of_snapshot(write->snapshot, name_last(&statement->name),
                                              command->arena, command->error));
    NEED(analysis.columns = metadata_data_columns(write->metadata, command->arena, command->error));
    TRY(parallel_for(command->runtime->pool, write->snapshot->files.count, analyze_file, &analysis,
                     command->error));
    /* It is no blind append, and yet no row that another writer adds matters to it. */
    const Expr *no_rows = expr_boolean(&write->planner->exprs, false);
    NEED(no_rows);
    TRY(transaction_record_read(write->transaction, no_rows, command->error));
    TRY(write_parameter(write, "predicate", "[]"));
    return write_commit(write);
}
