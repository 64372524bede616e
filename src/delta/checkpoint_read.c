/* checkpoint_read.c: actions from Parquet. Files and their row groups are read in parallel. File
 * actions come straight from the vectors; the few others go by way of JSON. */
#include "delta/checkpoint.h"

#include "delta/checkpoint_schema.h"
#include "format/format.h"

/* One row group of one file. */
struct CheckpointPart {
    FileInfo file;
    uint32_t split;
};

/* What one task reads into. */
typedef struct {
    Arena *arena;
    LogEntry entry;
} Piece;

static Status open_parquet(Runtime *runtime, const FileInfo *info, const Type *wanted, Arena *arena,
                           const DataFile **out, Error *error)
{
    /* By its path alone, which keeps the log and its statistics out of the disk cache. */
    const OpenRequest request = {.file = &(FileInfo){info->path}, .wanted = wanted};
    return parquet_format.open(runtime, &request, arena, out, error);
}

static bool is_null(const Vector *flat, uint32_t row)
{
    return flat->nulls && flat->nulls[row];
}

static int64_t integer_at(const Vector *flat, uint32_t row)
{
    return is_null(flat, row) ? ABSENT : (int64_t)vector_integer(flat, row);
}

static Status copy_text(const Vector *flat, uint32_t row, Arena *arena, Text *out, Error *error)
{
    *out = (Text){0};
    if (is_null(flat, row)) return STATUS_OK;
    *out = vector_text(flat, row);
    NEED(out->data = arena_copy(arena, out->data, out->length, error));
    return STATUS_OK;
}

static Status copy_map(const Vector *flat, uint32_t row, Arena *arena, TextMap *out, Error *error)
{
    const Span span = ((const Span *)flat->values)[row];
    if (is_null(flat, row) || span.length == 0) return STATUS_OK;
    NEED(out->items = ARENA_ARRAY(arena, TextPair, span.length, error));
    out->count = out->capacity = span.length;
    for (uint32_t i = 0; i < span.length; i++) {
        TRY(copy_text(flat->children[0], span.offset + i, arena, &out->items[i].key, error));
        TRY(copy_text(flat->children[1], span.offset + i, arena, &out->items[i].value, error));
    }
    return STATUS_OK;
}

static Status copy_deletion_vector(const Vector *flat, uint32_t row, Arena *arena,
                                   const DeletionVector **out, Error *error)
{
    const Vector *const *fields = flat->children;
    /* Some writers fill the struct of a file without one with empty values. */
    if (is_null(fields[DELETION_STORAGE_TYPE], row) ||
        vector_text(fields[DELETION_STORAGE_TYPE], row).length == 0) {
        return STATUS_OK;
    }
    DeletionVector vector = {
        .offset = integer_at(fields[DELETION_OFFSET], row),
        .size = integer_at(fields[DELETION_SIZE], row),
        .cardinality = integer_at(fields[DELETION_COUNT], row),
    };
    TRY(copy_text(fields[DELETION_STORAGE_TYPE], row, arena, &vector.storage_type, error));
    TRY(copy_text(fields[DELETION_LOCATION], row, arena, &vector.location, error));
    NEED(*out = arena_copy(arena, &vector, sizeof vector, error));
    return STATUS_OK;
}

static Status copy_file_action(const Vector *const *fields, uint32_t row, Arena *arena,
                               FileAction *file, Error *error)
{
    TRY(copy_text(fields[FILE_PATH], row, arena, &file->path, error));
    TRY(copy_map(fields[FILE_PARTITION_VALUES], row, arena, &file->partition_values, error));
    TRY(copy_deletion_vector(fields[FILE_DELETION_VECTOR], row, arena, &file->deletion_vector,
                             error));
    file->size = integer_at(fields[FILE_SIZE], row);
    file->millis = integer_at(fields[FILE_MILLIS], row);
    file->base_row_id = integer_at(fields[FILE_BASE_ROW_ID], row);
    file->row_commit_version = integer_at(fields[FILE_ROW_COMMIT_VERSION], row);
    if (!file->is_remove) {
        TRY(copy_map(fields[ADD_TAGS], row, arena, &file->tags, error));
        TRY(copy_text(fields[ADD_CLUSTERING_PROVIDER], row, arena, &file->clustering_provider,
                      error));
        TRY(copy_text(fields[ADD_STATS], row, arena, &file->stats, error));
        file->record_count = integer_at(fields[ADD_PARSED_STATS]->children[0], row);
    }
    return file_action_finish(file, arena, error);
}

/* `first_row` is where the vector starts in the part. */
static Status take_file_actions(const Vector *actions, bool is_remove, const CheckpointPart *part,
                                uint32_t first_row, Piece *piece, Error *error)
{
    for (uint32_t row = 0; row < actions->count; row++) {
        if (is_null(actions, row)) continue;
        FileAction *file = ARENA_ARRAY(piece->arena, FileAction, 1, error);
        NEED(file);
        *file = file_action_empty(is_remove);
        TRY(copy_file_action(actions->children, row, piece->arena, file, error));
        if (!file->stats.data && file->record_count != ABSENT) {
            file->stats_part = part;
            file->stats_row = first_row + row;
        }
        TRY(LIST_APPEND(piece->arena, error, &piece->entry.files, file));
    }
    return STATUS_OK;
}

static Status take_other_actions(const Vector *actions, const char *name, Arena *scratch,
                                 Piece *piece, Error *error)
{
    Buffer *lines = buffer_create(scratch, error);
    NEED(lines);
    for (uint32_t row = 0; row < actions->count; row++) {
        if (is_null(actions, row)) continue;
        action_begin(name, lines);
        json_write_value(lines, actions, row, &(JsonStyle){0});
        action_end(lines);
    }
    TRY(buffer_check(lines, error));
    return log_entry_parse(buffer_text(lines), piece->arena, &piece->entry, error);
}

static Status decode_flat(SplitReader *reader, uint32_t column, uint32_t count, Arena *scratch,
                          const Vector **out, Error *error)
{
    TRY(reader->decode(reader, column, NULL, count, scratch, out, error));
    NEED(*out = vector_flatten(*out, scratch, error));
    return STATUS_OK;
}

typedef struct {
    Runtime *runtime;
    const DataFile *file;
    FileInfo info;
    Piece *pieces;
} FileRead;

static Status read_split(const FileRead *read, uint32_t split, Arena *arena, Error *error)
{
    Piece *piece = &read->pieces[split];
    const CheckpointPart *part =
        arena_copy(piece->arena, &(CheckpointPart){read->info, split}, sizeof *part, error);
    NEED(part);
    SplitReader *reader;
    TRY(read->file->read_split(read->file, split, arena, &reader, error));
    Arena *scratch = arena_child(arena, error);
    NEED(scratch);
    for (uint32_t first_row = 0, count;; first_row += count) {
        arena_reset(scratch);
        TRY(runtime_check_canceled(read->runtime, error));
        TRY(reader->advance(reader, scratch, &count, error));
        if (count == 0) return STATUS_OK;
        for (uint32_t column = 0; column < checkpoint_read_schema.field_count; column++) {
            const Vector *actions;
            TRY(decode_flat(reader, column, count, scratch, &actions, error));
            if (column == COLUMN_ADD || column == COLUMN_REMOVE) {
                TRY(take_file_actions(actions, column == COLUMN_REMOVE, part, first_row, piece,
                                      error));
            } else {
                const char *name = checkpoint_read_schema.fields[column].name;
                TRY(take_other_actions(actions, name, scratch, piece, error));
            }
        }
    }
}

static Status read_split_task(void *context, size_t index, Error *error)
{
    const FileRead *read = context;
    Arena arena = {.memory = read->runtime->memory};
    const Status status = read_split(read, (uint32_t)index, &arena, error);
    arena_release(&arena);
    return status;
}

/* Runs a task per piece, and appends what they read to `out`, in order. */
static Status read_pieces(Runtime *runtime, uint32_t count, Task task, void *context,
                          Piece **pieces, Arena *arena, LogEntry *out, Error *error)
{
    NEED(*pieces = ARENA_NEW(arena, Piece, count, error));
    for (uint32_t i = 0; i < count; i++) {
        NEED((*pieces)[i].arena = arena_child(arena, error));
    }
    TRY(parallel_for(runtime->pool, count, task, context, error));
    for (uint32_t i = 0; i < count; i++) {
        TRY(log_entry_append(out, &(*pieces)[i].entry, arena, error));
    }
    return STATUS_OK;
}

static Status read_file(Runtime *runtime, const char *path, Arena *scratch, Piece *piece,
                        Error *error)
{
    Store *store = runtime->store;
    if (text_ends_with(text_of(path), ".json")) {
        return log_entry_read(store, path, scratch, piece->arena, &piece->entry, error);
    }
    FileRead read = {.runtime = runtime};
    NEED(path = arena_text(piece->arena, text_of(path), error));
    TRY(store->stat(store, path, &read.info, error));
    TRY(open_parquet(runtime, &read.info, &checkpoint_read_schema, scratch, &read.file, error));
    return read_pieces(runtime, read.file->split_count, read_split_task, &read, &read.pieces,
                       piece->arena, &piece->entry, error);
}

typedef struct {
    Runtime *runtime;
    const NameList *paths;
    Piece *pieces;
} FilesRead;

static Status read_file_task(void *context, size_t index, Error *error)
{
    const FilesRead *read = context;
    Arena scratch = {.memory = read->runtime->memory};
    const Status status =
        read_file(read->runtime, read->paths->items[index], &scratch, &read->pieces[index], error);
    arena_release(&scratch);
    return status;
}

static Status read_files(Runtime *runtime, const NameList *paths, Arena *arena, LogEntry *out,
                         Error *error)
{
    FilesRead read = {runtime, paths};
    return read_pieces(runtime, paths->count, read_file_task, &read, &read.pieces, arena, out,
                       error);
}

Status checkpoint_read_top(Runtime *runtime, const Checkpoint *checkpoint, Arena *arena,
                           LogEntry *out, Error *error)
{
    *out = (LogEntry){0};
    return read_files(runtime, &checkpoint->paths, arena, out, error);
}

Status checkpoint_read(Runtime *runtime, const char *folder, const Checkpoint *checkpoint,
                       Arena *arena, LogEntry *out, Error *error)
{
    TRY(checkpoint_read_top(runtime, checkpoint, arena, out, error));
    if (out->sidecars.count == 0) return STATUS_OK;

    NameList sidecars = out->sidecars;
    out->sidecars = (NameList){0};
    const char *home = log_path(folder, SIDECAR_FOLDER, arena, error);
    Arena *expecting = arena_child(arena, error);
    NEED(home && expecting);
    for (uint32_t i = 0; i < sidecars.count; i++) {
        NEED(sidecars.items[i] = decoded_path_resolve(runtime->store, home,
                                                      text_of(sidecars.items[i]), arena, error));
        TRY(store_expect(runtime->store, &(FileInfo){sidecars.items[i]}, expecting, error));
    }
    TRY(read_files(runtime, &sidecars, arena, out, error));
    arena_release(expecting);
    return STATUS_OK;
}

typedef struct {
    Runtime *runtime;
    const Type *wanted;
    const FileActionList *files;
    uint32_t next; /* The first of the files that is still to do. */
    Arena *arena;
    Text *stats;
} StatsRead;

/* Spells the statistics of the next files, as far as they lie in this window of the part. */
static Status take_stats(StatsRead *read, const CheckpointPart *part, const Vector *stats,
                         uint32_t first_row, Buffer *json, Error *error)
{
    for (; read->next < read->files->count; read->next++) {
        const FileAction *file = read->files->items[read->next];
        if (!file->stats_part) continue;
        const uint32_t row = file->stats_row - first_row;
        if (file->stats_part != part || row >= stats->count) break;
        json->length = 0;
        json_write_value(json, stats, row, &(JsonStyle){0});
        TRY(buffer_check(json, error));
        const char *copy = arena_copy(read->arena, json->data, json->length, error);
        NEED(copy);
        read->stats[read->next] = (Text){copy, json->length};
    }
    return STATUS_OK;
}

static Status read_stats_of_part(StatsRead *read, Arena *arena, Error *error)
{
    const CheckpointPart *part = read->files->items[read->next]->stats_part;
    FileInfo now;
    TRY(read->runtime->store->stat(read->runtime->store, part->file.path, &now, error));
    if (now.size != part->file.size || now.modified_millis != part->file.modified_millis) {
        return FAIL(error, ERROR_FAILED_READ_FILE, "%s has been replaced", now.path);
    }
    const DataFile *file;
    TRY(open_parquet(read->runtime, &part->file, read->wanted, arena, &file, error));
    if (part->split >= file->split_count) {
        return FAIL(error, ERROR_FAILED_READ_FILE, "%s has been replaced", now.path);
    }
    SplitReader *reader;
    TRY(file->read_split(file, part->split, arena, &reader, error));
    Buffer *json = buffer_create(arena, error);
    Arena *scratch = json ? arena_child(arena, error) : NULL;
    NEED(scratch);
    for (uint32_t first_row = 0, count;; first_row += count) {
        arena_reset(scratch);
        TRY(runtime_check_canceled(read->runtime, error));
        TRY(reader->advance(reader, scratch, &count, error));
        if (count == 0) return STATUS_OK;
        const Vector *add;
        TRY(decode_flat(reader, 0, count, scratch, &add, error));
        TRY(take_stats(read, part, add->children[0], first_row, json, error));
    }
}

Status checkpoint_read_stats(Runtime *runtime, const FileActionList *files, const Type *type,
                             Arena *arena, Text *stats, Error *error)
{
    const Field parsed = {"stats_parsed", type};
    const Field add = {"add", type_nested(TYPE_STRUCT, &parsed, 1, arena, error)};
    NEED(add.type);
    StatsRead read = {runtime, .files = files, .arena = arena, .stats = stats};
    NEED(read.wanted = type_nested(TYPE_STRUCT, &add, 1, arena, error));
    while (read.next < files->count) {
        const uint32_t first = read.next;
        if (files->items[first]->stats_part) {
            Arena scratch = {.memory = arena->memory};
            const Status status = read_stats_of_part(&read, &scratch, error);
            arena_release(&scratch);
            TRY(status);
        }
        read.next = MAX(read.next, first + 1);
    }
    return STATUS_OK;
}
