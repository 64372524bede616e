/* describe_log.c: what a table's log says: DESCRIBE DETAIL, DESCRIBE HISTORY and table_files(). */
#include "command/catalog_names.h"

#include "command/cluster_keys.h"
#include "command/result.h"
#include "delta/features.h"
#include "delta/history.h"
#include "delta/json_values.h"
#include "delta/log_entry.h"
#include "delta/statistics.h"
#include "sql/parse.h"

static void result_millis(Result *result, int64_t millis)
{
    int64_t micros;
    result_integer(result, __builtin_mul_overflow(millis, 1000, &micros) ? ABSENT : micros);
}

static Status find_partition_names(Command *command, const Metadata *metadata, NameList *out)
{
    for (uint32_t i = 0; i < metadata->partition_columns.count; i++) {
        const Field *field = &metadata->schema->fields[metadata->partition_columns.items[i]];
        TRY(LIST_APPEND(command->arena, command->error, out, field->name));
    }
    return STATUS_OK;
}

Status command_describe_detail(Command *command, const Statement *statement)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    const Snapshot *snapshot = bind_snapshot(&command->binder, &statement->name, NULL);
    NEED(snapshot);
    const Metadata *metadata = &snapshot->metadata;
    ResolvedName found;
    TRY(bind_name(&command->binder, &statement->name, true, &found));
    const char *name = metadata->name;
    if (!found.is_path) {
        NEED(name = arena_printf(arena, error, CATALOG_NAME ".%s.%s", found.entry.database,
                                 found.entry.name));
    }
    LogListing log;
    TRY(history_list(snapshot, arena, &log, error));
    NameList partition_names = {0}, features;
    TRY(find_partition_names(command, metadata, &partition_names));
    TRY(protocol_features(&snapshot->protocol, arena, &features, error));
    ClusterKeys keys;
    NameList key_names;
    TRY(clustering_keys(snapshot, arena, &keys, error));
    TRY(spell_keys(command, &keys, &key_names));

    Result result = result_begin(
        command, "format STRING, id STRING, name STRING, description STRING, location STRING, "
                 "createdAt TIMESTAMP, lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, "
                 "clusteringColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT, "
                 "properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT, "
                 "tableFeatures ARRAY<STRING>");
    result_string(&result, "delta");
    result_string(&result, metadata->id);
    result_string(&result, name);
    result_string(&result, metadata->description);
    result_string(&result, snapshot->folder);
    result_millis(&result, metadata->created_millis);
    result_millis(&result,
                  log.commits.count ? log.commits.items[log.commits.count - 1].millis : ABSENT);
    result_names(&result, &partition_names);
    result_names(&result, &key_names);
    result_integer(&result, snapshot->files.count);
    result_integer(&result, (int64_t)snapshot->size);
    result_properties(&result, &metadata->configuration);
    result_integer(&result, snapshot->protocol.reader_version);
    result_integer(&result, snapshot->protocol.writer_version);
    result_names(&result, &features);
    return result_finish(&result);
}

#define HISTORY_COLUMNS                                                                            \
    "version BIGINT, timestamp TIMESTAMP, userId STRING, userName STRING, operation STRING, "      \
    "operationParameters MAP<STRING, STRING>, "                                                    \
    "job STRUCT<jobId: STRING, jobName: STRING, jobRunId: STRING, runId: STRING, "                 \
    "jobOwnerId: STRING, triggerType: STRING>, "                                                   \
    "notebook STRUCT<notebookId: STRING>, clusterId STRING, readVersion BIGINT, "                  \
    "isolationLevel STRING, isBlindAppend BOOLEAN, operationMetrics MAP<STRING, STRING>, "         \
    "userMetadata STRING, engineInfo STRING"

/* The columns after `version` and `timestamp` are the members of commitInfo with their names. */
enum { FIRST_INFO_COLUMN = 2 };

static Status append_commit(Builder *rows, const Snapshot *snapshot, CommitTime commit,
                            Arena *scratch, Error *error)
{
    const char *path = log_file_path(snapshot->folder, commit.version, "json", scratch, error);
    NEED(path);
    const Json *info;
    TRY(commit_info_read(snapshot->runtime->store, path, scratch, &info, error));
    TRY(builder_append_integer(rows->children[0], commit.version, error));
    TRY(builder_append_integer(rows->children[1], (Int128)commit.millis * 1000, error));
    const Type *type = rows->vector.type;
    for (uint32_t i = FIRST_INFO_COLUMN; i < type->field_count; i++) {
        TRY(builder_append_json(rows->children[i], json_member(info, type->fields[i].name), error));
    }
    return builder_close_row(rows, error);
}

Status command_describe_history(Command *command, const Statement *statement)
{
    Error *error = command->error;
    const Snapshot *snapshot = bind_snapshot(&command->binder, &statement->name, NULL);
    NEED(snapshot);
    LogListing log;
    TRY(history_list(snapshot, command->arena, &log, error));
    Arena *scratch = arena_child(command->arena, error);
    NEED(scratch);
    Result result = result_begin(command, HISTORY_COLUMNS);
    NEED(result.rows);
    const int64_t shown =
        statement->limit < 0 ? log.commits.count : MIN(statement->limit, log.commits.count);
    const LogReading reading = {command->runtime->store,
                                snapshot->folder,
                                "json",
                                snapshot->version,
                                snapshot->version - shown + 1,
                                arena_child(command->arena, error)};
    NEED(reading.ahead);
    for (uint32_t i = log.commits.count; i-- && result.rows->vector.count != statement->limit;) {
        TRY(runtime_check_canceled(command->runtime, error));
        arena_reset(scratch);
        TRY(history_look_ahead(&reading, log.commits.items[i].version, error));
        TRY(append_commit(result.rows, snapshot, log.commits.items[i], scratch, error));
    }
    return result_finish(&result);
}

/* An empty value is NULL. */
static Status copy_partition(const TextMap *values, Arena *arena, Properties *out, Error *error)
{
    for (uint32_t i = 0; i < values->count; i++) {
        const TextPair *pair = &values->items[i];
        Property property = {0};
        NEED(property.key = arena_text(arena, pair->key, error));
        if (pair->value.length) NEED(property.value = arena_text(arena, pair->value, error));
        TRY(LIST_APPEND(arena, error, out, property));
    }
    return STATUS_OK;
}

Plan *plan_table_files(Binder *binder, const TableArguments *arguments)
{
    Command *command = command_of(binder);
    const char *text = bind_text_argument(binder, &arguments->items[0]);
    if (!text) return NULL;
    Name name;
    TRY_OR_NULL(sql_parse_name(&binder->planner.exprs, text_of(text), &name));
    const Snapshot *snapshot = bind_snapshot(binder, &name, NULL);
    if (!snapshot) return NULL;
    const Text *stats = statistics_as_json(command->runtime, &snapshot->metadata, &snapshot->files,
                                           command->arena, command->error);
    if (!stats) return NULL;

    Result result = result_begin(command, "path STRING, size_bytes BIGINT, num_records BIGINT, "
                                          "deleted_records BIGINT, partition MAP<STRING, STRING>, "
                                          "stats STRING");
    for (uint32_t i = 0; i < snapshot->files.count; i++) {
        const FileAction *file = snapshot->files.items[i];
        Properties partition = {0};
        TRY_OR_NULL(
            copy_partition(&file->partition_values, command->arena, &partition, command->error));
        result_text(&result, file->decoded_path);
        result_integer(&result, file->size);
        result_integer(&result, file->record_count);
        result_integer(&result, file->deletion_vector ? file->deletion_vector->cardinality : 0);
        result_properties(&result, &partition);
        result_text(&result, stats[i]);
    }
    return result_plan(&result);
}
