/* checkpoint_write.c: a snapshot with a row for each action.
 *
 * A classic checkpoint is one Parquet file. A V2 checkpoint has its adds and removes in such a
 * file, the sidecar, and the other actions in a JSON file that names it. */
#include "delta/checkpoint.h"

#include "base/system.h"
#include "column/builder.h"
#include "delta/checkpoint_schema.h"
#include "delta/json_values.h"
#include "delta/partitions.h"
#include "delta/statistics.h"
#include "delta/table_properties.h"
#include "format/parquet/writer.h"
#include "store/path.h"

enum {
    /* Small enough that several threads share the reading of a large table. */
    GROUP_ROWS = 16384,
    DEFAULT_TOMBSTONE_MILLIS = 7 * 24 * 3600 * 1000,
};

typedef struct {
    const Snapshot *snapshot;
    StatsForms forms;
    const Type *schema;
    ParquetWriter *writer;
    Arena *scratch; /* Holds the rows that are not yet written. */
    BatchList batches;
    uint32_t pending_rows;
} Output;

static Status flush(Output *output, Error *error)
{
    const RowGroupContent content = {.batches = &output->batches};
    if (output->pending_rows) TRY(parquet_writer_write(output->writer, &content, error));
    arena_reset(output->scratch);
    output->batches = (BatchList){0};
    output->pending_rows = 0;
    return STATUS_OK;
}

static Builder *begin_rows(Output *output, uint32_t column, uint32_t count, Error *error)
{
    const Type *type = output->schema->fields[column].type;
    return builder_create(type, count, output->scratch, error);
}

/* Adds rows in which all other columns are NULL. */
static Status end_rows(Output *output, uint32_t column, const Builder *rows, Error *error)
{
    Arena *arena = output->scratch;
    Batch batch = {rows->vector.count, output->schema->field_count};
    if (batch.row_count == 0) return STATUS_OK;
    NEED(batch.columns = ARENA_NEW(arena, const Vector *, batch.column_count, error));
    for (uint32_t i = 0; i < batch.column_count; i++) {
        const Vector *null = vector_of_nulls(output->schema->fields[i].type, 1, arena, error);
        NEED(batch.columns[i] = vector_repeat(null, 0, batch.row_count, arena, error));
    }
    batch.columns[column] = &rows->vector;
    output->pending_rows += batch.row_count;
    TRY(LIST_APPEND(arena, error, &output->batches, batch));
    return output->pending_rows >= GROUP_ROWS ? flush(output, error) : STATUS_OK;
}

static Status append_integer(Builder *builder, int64_t value, Error *error)
{
    return value == ABSENT ? builder_append_null(builder, error)
                           : builder_append_integer(builder, value, error);
}

/* Borrows the bytes. */
static Status append_text(Builder *builder, Text text, Error *error)
{
    if (!text.data) return builder_append_null(builder, error);
    const String string = string_view(text.data, text.length);
    return builder_append_value(builder, &string, error);
}

/* `json` holds the actions of one column, with commas between them. It is emptied. */
static Status add_json_rows(Output *output, uint32_t column, Buffer *json, Error *error)
{
    TRY(buffer_check(json, error));
    const char *array =
        arena_printf(output->scratch, error, "[%.*s]", TEXT_ARGUMENT(buffer_text(json)));
    NEED(array);
    json->length = 0;
    const Json *actions = json_parse(text_of(array), output->scratch, error);
    NEED(actions);
    Builder *rows = begin_rows(output, column, actions->count, error);
    NEED(rows);
    for (const Json *action = actions->first; action; action = action->next) {
        TRY(builder_append_json(rows, action, error));
    }
    return end_rows(output, column, rows, error);
}

static Status add_table_rows(Output *output, const Snapshot *snapshot, Buffer *json, Error *error)
{
    json_write_raw(json, snapshot->protocol_json);
    TRY(add_json_rows(output, COLUMN_PROTOCOL, json, error));
    json_write_raw(json, snapshot->metadata_json);
    TRY(add_json_rows(output, COLUMN_METADATA, json, error));
    for (uint32_t i = 0; i < snapshot->applications.count; i++) {
        application_write(&snapshot->applications.items[i], json);
    }
    TRY(add_json_rows(output, COLUMN_APPLICATION, json, error));
    for (uint32_t i = 0; i < snapshot->domains.count; i++) {
        domain_write(&snapshot->domains.items[i], json);
    }
    return add_json_rows(output, COLUMN_DOMAIN, json, error);
}

static Status append_map(Builder *builder, const TextMap *map, Error *error)
{
    for (uint32_t i = 0; i < map->count; i++) {
        TRY(append_text(builder->children[0], map->items[i].key, error));
        TRY(append_text(builder->children[1], map->items[i].value, error));
    }
    return builder_close_row(builder, error);
}

static Status append_deletion_vector(Builder *builder, const DeletionVector *vector, Error *error)
{
    if (!vector) return builder_append_null(builder, error);
    TRY(append_text(builder->children[DELETION_STORAGE_TYPE], vector->storage_type, error));
    TRY(append_text(builder->children[DELETION_LOCATION], vector->location, error));
    TRY(append_integer(builder->children[DELETION_OFFSET], vector->offset, error));
    TRY(append_integer(builder->children[DELETION_SIZE], vector->size, error));
    TRY(append_integer(builder->children[DELETION_COUNT], vector->cardinality, error));
    return builder_close_row(builder, error);
}

/* Statistics that do not parse are unknown, and so is a value that does not fit its column. */
static Status append_parsed_stats(Builder *builder, Text stats, Error *error)
{
    JsonCursor cursor = json_cursor(stats);
    cursor.allows_non_finite = true;
    const Json *tree = stats.data ? json_read_tree(&cursor, builder->arena, error) : NULL;
    if (stats.data && !tree && !error_is_in_file(error)) return STATUS_FAILED;
    return builder_append_json(builder, tree, error);
}

static Status append_parsed_partition(Builder *builder, const Snapshot *snapshot,
                                      const FileAction *file, Error *error)
{
    const Metadata *metadata = &snapshot->metadata;
    for (uint32_t i = 0; i < metadata->partition_columns.count; i++) {
        const Field *column = &metadata->schema->fields[metadata->partition_columns.items[i]];
        const Vector *value;
        TRY(partition_column_read(snapshot->runtime, column, &(FileActionList){&file, 1},
                                  builder->arena, &value, error));
        TRY(builder_append_range(builder->children[i], value, 0, 1, error));
    }
    return builder_close_row(builder, error);
}

static Status append_statistics(const Output *output, Builder **fields, const FileAction *add,
                                Text stats, Error *error)
{
    if (output->forms.as_json) TRY(append_text(*fields++, stats, error));
    if (!output->forms.as_struct) return STATUS_OK;
    TRY(append_parsed_stats(*fields++, stats, error));
    if (output->snapshot->metadata.partition_columns.count == 0) return STATUS_OK;
    return append_parsed_partition(*fields, output->snapshot, add, error);
}

static Status append_file(const Output *output, Builder *rows, const FileAction *file, Text stats,
                          Error *error)
{
    Builder **fields = rows->children;
    TRY(append_text(fields[FILE_PATH], file->path, error));
    TRY(append_map(fields[FILE_PARTITION_VALUES], &file->partition_values, error));
    TRY(append_integer(fields[FILE_SIZE], file->size, error));
    TRY(append_integer(fields[FILE_MILLIS], MAX(file->millis, 0), error));
    TRY(append_integer(fields[FILE_CHANGES_DATA], false, error));
    TRY(append_deletion_vector(fields[FILE_DELETION_VECTOR], file->deletion_vector, error));
    TRY(append_integer(fields[FILE_BASE_ROW_ID], file->base_row_id, error));
    TRY(append_integer(fields[FILE_ROW_COMMIT_VERSION], file->row_commit_version, error));
    if (file->is_remove) {
        TRY(append_integer(fields[REMOVE_IS_EXTENDED], file->size != ABSENT, error));
    } else {
        TRY(file->tags.count ? append_map(fields[ADD_TAGS], &file->tags, error)
                             : builder_append_null(fields[ADD_TAGS], error));
        TRY(append_text(fields[ADD_CLUSTERING_PROVIDER], file->clustering_provider, error));
        TRY(append_statistics(output, fields + ADD_STATS, file, stats, error));
    }
    return builder_close_row(rows, error);
}

static Status add_file_rows(Output *output, const Snapshot *snapshot, uint32_t column,
                            const FileActionList *files, Arena *arena, Error *error)
{
    const Text *stats =
        statistics_as_json(snapshot->runtime, &snapshot->metadata, files, arena, error);
    NEED(stats);
    for (uint32_t next = 0; next < files->count;) {
        TRY(runtime_check_canceled(snapshot->runtime, error));
        const uint32_t count = MIN(files->count - next, (uint32_t)BATCH_ROWS);
        Builder *rows = begin_rows(output, column, count, error);
        NEED(rows);
        for (; rows->vector.count < count; next++) {
            TRY(append_file(output, rows, files->items[next], stats[next], error));
        }
        TRY(end_rows(output, column, rows, error));
    }
    return STATUS_OK;
}

static Status find_unexpired_tombstones(const Snapshot *snapshot, Arena *arena, FileActionList *out,
                                        Error *error)
{
    const int64_t retention = table_duration_millis(
        &snapshot->metadata, "delta.deletedFileRetentionDuration", DEFAULT_TOMBSTONE_MILLIS);
    const int64_t cutoff = clock_wall_micros() / 1000 - retention;
    FileActionList all;
    TRY(snapshot_tombstones(snapshot, arena, &all, error));
    for (uint32_t i = 0; i < all.count; i++) {
        const FileAction *tombstone = all.items[i];
        if (tombstone->millis > cutoff) TRY(LIST_APPEND(arena, error, out, tombstone));
    }
    return STATUS_OK;
}

/* A table that turns JSON off gets the struct unless it turns that off too, as in Spark. */
static StatsForms choose_forms(const Metadata *metadata)
{
    const bool as_json = table_flag(metadata, "delta.checkpoint.writeStatsAsJson", true);
    return (StatsForms){as_json,
                        table_flag(metadata, "delta.checkpoint.writeStatsAsStruct", !as_json)};
}

static Status write_parquet(const Snapshot *snapshot, const char *path, bool is_sidecar,
                            Arena *arena, ParquetSummary *summary, Error *error)
{
    NEED(path);
    Runtime *runtime = snapshot->runtime;
    Output output = {snapshot, choose_forms(&snapshot->metadata)};
    const uint32_t last_column = is_sidecar ? COLUMN_REMOVE : COLUMN_DOMAIN;
    NEED(output.schema = checkpoint_write_schema(&snapshot->metadata, output.forms, last_column + 1,
                                                 arena, error));
    StoreWriter *target;
    TRY(runtime->store->create(runtime->store, path, PUT_IF_ABSENT, arena, &target, error));
    TRY(parquet_writer_open(runtime, output.schema, (ParquetOptions){0}, target, arena,
                            &output.writer, error));
    NEED(output.scratch = arena_child(arena, error));
    Buffer *json = buffer_create(arena, error);
    NEED(json);

    FileActionList tombstones = {0};
    TRY(find_unexpired_tombstones(snapshot, arena, &tombstones, error));
    if (!is_sidecar) TRY(add_table_rows(&output, snapshot, json, error));
    TRY(add_file_rows(&output, snapshot, COLUMN_ADD, &snapshot->files, arena, error));
    TRY(add_file_rows(&output, snapshot, COLUMN_REMOVE, &tombstones, arena, error));
    TRY(flush(&output, error));
    return parquet_writer_finish(output.writer, summary, error);
}

/* An object that names a file of the log. */
static Status write_file_reference(Store *store, const char *path, Buffer *json, Error *error)
{
    FileInfo file;
    TRY(store->stat(store, path, &file, error));
    json_begin_object(json);
    json_put_string(json, "path", path_name(path));
    json_put_integer(json, "sizeInBytes", (int64_t)file.size);
    json_put_integer(json, "modificationTime", file.modified_millis);
    json_end_object(json);
    return STATUS_OK;
}

/* Writes the sidecar, and then the file at `*path`. `summary` counts both. */
static Status write_v2(const Snapshot *snapshot, Arena *arena, const char **path,
                       ParquetSummary *summary, Error *error)
{
    Store *store = snapshot->runtime->store;
    char unique[UUID_TEXT_SIZE];
    TRY(uuid_generate(unique, error));
    const char *sidecar =
        log_path(snapshot->folder, arena_printf(arena, error, SIDECAR_FOLDER "/%s.parquet", unique),
                 arena, error);
    TRY(write_parquet(snapshot, sidecar, true, arena, summary, error));

    Buffer *json = buffer_create(arena, error);
    NEED(json);
    action_begin("checkpointMetadata", json);
    json_begin_object(json);
    json_put_integer(json, "version", snapshot->version);
    json_end_object(json);
    action_end(json);
    const LogEntry table = {.applications = snapshot->applications,
                            .domains = snapshot->domains,
                            .protocol = snapshot->protocol_json,
                            .metadata = snapshot->metadata_json};
    log_entry_write(&table, json);
    action_begin("sidecar", json);
    TRY(write_file_reference(store, sidecar, json, error));
    action_end(json);
    TRY(buffer_check(json, error));

    enum { SINGLE_ACTIONS = 4 }; /* checkpointMetadata, protocol, metaData and sidecar */
    summary->row_count += SINGLE_ACTIONS + table.applications.count + table.domains.count;
    summary->size += json->length;
    const char *suffix = arena_printf(arena, error, "checkpoint.%s.json", unique);
    NEED(suffix &&
         (*path = log_file_path(snapshot->folder, snapshot->version, suffix, arena, error)));
    return store_put(store, *path, PUT_IF_ABSENT, buffer_text(json), arena, error);
}

/* `v2_path` is NULL for a classic checkpoint. */
static Status write_hint(const Snapshot *snapshot, const ParquetSummary *summary,
                         const char *v2_path, Arena *arena, Error *error)
{
    Store *store = snapshot->runtime->store;
    Buffer *json = buffer_create(arena, error);
    NEED(json);
    json_begin_object(json);
    json_put_integer(json, "version", snapshot->version);
    json_put_integer(json, "size", (int64_t)summary->row_count);
    json_put_integer(json, "sizeInBytes", (int64_t)summary->size);
    json_put_integer(json, "numOfAddFiles", snapshot->files.count);
    if (v2_path) {
        json_write_key(json, text_of("v2Checkpoint"));
        TRY(write_file_reference(store, v2_path, json, error));
    }
    action_end(json);
    TRY(buffer_check(json, error));
    const char *path = log_path(snapshot->folder, "_last_checkpoint", arena, error);
    NEED(path);
    return store_put(store, path, PUT_REPLACE, buffer_text(json), arena, error);
}

static Status write_checkpoint(const Snapshot *snapshot, Arena *arena, Error *error)
{
    const char *policy =
        properties_get(&snapshot->metadata.configuration, "delta.checkpointPolicy");
    ParquetSummary summary;
    const char *v2_path = NULL;
    if (policy && name_equal(policy, "v2") &&
        name_list_find(&snapshot->protocol.reader_features, "v2Checkpoint") >= 0) {
        TRY(write_v2(snapshot, arena, &v2_path, &summary, error));
    } else {
        const char *path =
            log_file_path(snapshot->folder, snapshot->version, "checkpoint.parquet", arena, error);
        TRY(write_parquet(snapshot, path, false, arena, &summary, error));
    }
    return write_hint(snapshot, &summary, v2_path, arena, error);
}

Status checkpoint_write(const Snapshot *snapshot, Error *error)
{
    Arena arena = {.memory = snapshot->runtime->memory};
    const Status status = write_checkpoint(snapshot, &arena, error);
    arena_release(&arena);
    /* Another writer's checkpoint of that version is as good. */
    return status != STATUS_OK && error->error_class == ERROR_PATH_ALREADY_EXISTS ? STATUS_OK
                                                                                  : status;
}
