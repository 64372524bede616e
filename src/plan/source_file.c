#include "plan/source_file.h"

#include "delta/deletion_vector.h"

static Status open_table_file(Runtime *runtime, uint32_t file, Arena *arena, SourceFile *out,
                              Error *error)
{
    const Snapshot *snapshot = out->source->snapshot;
    out->action = snapshot->files.items[file];
    FileInfo *info = ARENA_NEW(arena, FileInfo, 1, error);
    NEED(info);
    TRY(snapshot_data_file(snapshot, file, arena, info, error));
    TRY(parquet_format.open(runtime, &(OpenRequest){info, .wanted = out->wanted}, arena, &out->data,
                            error));
    if (!out->action->deletion_vector) return STATUS_OK;
    NEED(out->deleted =
             deletion_vector_read(runtime->store, out->action->deletion_vector, snapshot->folder,
                                  source_file_row_count(out), arena, error));
    return STATUS_OK;
}

static Status open_changed_file(Runtime *runtime, uint32_t file, Arena *arena, SourceFile *out,
                                Error *error)
{
    const Source *source = out->source;
    out->change = &source->changes.items[file];
    out->action = out->change->action;
    const OpenRequest request = {&source->files.items[file], .wanted = out->wanted};
    TRY(parquet_format.open(runtime, &request, arena, &out->data, error));
    const uint64_t row_count = source_file_row_count(out);
    if (out->action->deletion_vector) {
        NEED(out->deleted = deletion_vector_read(runtime->store, out->action->deletion_vector,
                                                 source->folder, row_count, arena, error));
    }
    if (!out->change->only) return STATUS_OK;
    RowSet *only = row_set_create(row_count, arena, error);
    NEED(only);
    /* This vector selects rows and hides none. As in Spark, a row past the end is no change. */
    only->ignores_strays = true;
    TRY(deletion_vector_fill(runtime->store, out->change->only, source->folder, arena, only,
                             error));
    if (!out->deleted) NEED(out->deleted = row_set_create(row_count, arena, error));
    row_set_add_complement(out->deleted, only);
    return STATUS_OK;
}

Status source_file_open(Runtime *runtime, const Source *source, uint32_t file, const Type *wanted,
                        Arena *arena, SourceFile *out, Error *error)
{
    *out = (SourceFile){source, .wanted = wanted};
    if (!source->snapshot && !source->changes.count) {
        const OpenRequest request = {&source->files.items[file], source->layout, file, wanted};
        return source->format->open(runtime, &request, arena, &out->data, error);
    }
    const Status status = source->snapshot ? open_table_file(runtime, file, arena, out, error)
                                           : open_changed_file(runtime, file, arena, out, error);
    if (status == STATUS_OK) return STATUS_OK;
    if (error->error_class == ERROR_PATH_NOT_FOUND) {
        error->error_class = ERROR_FAILED_READ_FILE;
        error_hint(error,
                   "The log names this file, but it is gone. Most likely VACUUM removed it, "
                   "as this version is past the table's retention.%s",
                   source->snapshot ? "" : " A stream goes on only after REFRESH ... FULL.");
    }
    return STATUS_FAILED;
}

bool source_is_remote(const Runtime *runtime, const Source *source)
{
    if (source->snapshot) return store_is_remote(runtime->store, source->snapshot->folder);
    return source->files.count && store_is_remote(runtime->store, source->files.items[0].path);
}

Status source_file_expect(Runtime *runtime, const Source *source, uint32_t file, Arena *arena,
                          Error *error)
{
    if (!source->snapshot)
        return store_expect(runtime->store, &source->files.items[file], arena, error);
    FileInfo info;
    TRY(snapshot_data_file(source->snapshot, file, arena, &info, error));
    return store_expect(runtime->store, &info, arena, error);
}

bool source_file_overrides(const SourceFile *file, uint32_t column)
{
    /* The very string, as a table without a feed may have a column of that name. */
    return file->change && file->change->change_type &&
           file->wanted->fields[column].name == feed_column_names[FEED_CHANGE_TYPE];
}

uint64_t source_file_row_count(const SourceFile *file)
{
    uint64_t count = 0;
    for (uint32_t split = 0; split < file->data->split_count; split++) {
        count += (uint64_t)vector_integer(file->data->zones->row_count, split);
    }
    return count;
}

Status source_file_skip_deleted(const SourceFile *file, WindowRows *window, Arena *scratch,
                                Error *error)
{
    if (!file->deleted) return STATUS_OK;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, window->count, error);
    NEED(rows);
    uint32_t count = 0;
    for (uint32_t row = 0; row < window->count; row++) {
        rows[count] = row;
        count += !row_set_has(file->deleted, (uint64_t)window->first_row + row);
    }
    if (count < window->count) *window = (WindowRows){window->first_row, rows, count};
    return STATUS_OK;
}

Status source_file_decode(const SourceFile *file, SplitReader *reader, uint32_t column,
                          WindowRows window, Arena *scratch, const Vector **out, Error *error)
{
    if (source_file_overrides(file, column)) {
        const Vector *value = vector_of_text(type_of(TYPE_STRING),
                                             text_of(file->change->change_type), scratch, error);
        NEED(*out = vector_repeat(value, 0, window.count, scratch, error));
        return STATUS_OK;
    }
    TRY(reader->decode(reader, column, window.rows, window.count, scratch, out, error));
    const Field *tracking = file->source->tracking;
    if (!tracking) return STATUS_OK;
    const char *name = file->wanted->fields[column].name;
    const bool is_id = strcmp(name, tracking[TRACKED_ID].name) == 0;
    if (!is_id && strcmp(name, tracking[TRACKED_VERSION].name) != 0) return STATUS_OK;

    const int64_t base = is_id ? file->action->base_row_id : file->action->row_commit_version;
    /* Rows that are new in an open transaction get their ids from the file that it commits. */
    if (base == ABSENT && file->source->snapshot->is_amended) return STATUS_OK;
    if (base < 0 || base > INT64_MAX / 2) {
        return FAIL(error, ERROR_INVALID_DELTA_LOG,
                    "the table tracks rows, but the file %.*s has no row ids",
                    TEXT_ARGUMENT(file->action->decoded_path));
    }
    const Vector *stored = vector_flatten(*out, scratch, error);
    Vector *filled = vector_create(type_of(TYPE_BIGINT), window.count, scratch, error);
    NEED(stored && (*out = filled));
    for (uint32_t i = 0; i < window.count; i++) {
        const int64_t fresh =
            is_id ? base + window.first_row + (window.rows ? window.rows[i] : i) : base;
        const bool is_stored = !stored->nulls || !stored->nulls[i];
        ((int64_t *)filled->values)[i] = is_stored ? ((const int64_t *)stored->values)[i] : fresh;
    }
    return STATUS_OK;
}
