/* rewrite.c: writes the rows of an old file, with their changes, to its replacement. */
#include "column/builder.h"
#include "exec/old_file.h"

#include <assert.h>

/* Rows of one old row group, on their way to becoming none, one or several new ones. */
typedef struct {
    OldFile *file;
    const Vector *const *values;
    uint32_t split;
    int64_t first_row;  /* The position of the row group. */
    int64_t start, end; /* Of the rows to rewrite. */
    bool may_copy;      /* They are all of the row group, and its bytes fit in memory. */
    bool is_next;       /* All rows before them are written, so they need not wait. */
    uint64_t kept_count;
    const RowChange *first_change, *end_change;
    Arena *arena;

    int64_t position; /* Of the next row to rewrite. */
    const RowChange *next_change;
    Arena *scratch;
    Arena *decoded;
    int32_t *copied;
    bool copies_any;
    BatchList rows;
    LIST(const EncodedRowGroup *) encoded;
} SplitRewrite;

static const Vector *updated_values(const SplitRewrite *split, uint32_t stored_column)
{
    const PositionList *stored = &split->file->editor->files->stored_columns;
    return split->values ? split->values[stored->items[stored_column]] : NULL;
}

/* The rows of `old` with the next changes, up to `end`, applied. */
static const Vector *apply_changes(const SplitRewrite *split, const Vector *old,
                                   const Vector *updated, const RowChange *end, Error *error)
{
    Builder *builder = builder_create(old->type, old->count, split->decoded, error);
    if (!builder) return NULL;
    uint32_t kept_from = 0;
    for (const RowChange *change = split->next_change; change < end; change++) {
        if (!updated && !change->is_deleted) continue;
        const uint32_t row = (uint32_t)(change->position - split->position);
        TRY_OR_NULL(builder_append_range(builder, old, kept_from, row - kept_from, error));
        if (!change->is_deleted)
            TRY_OR_NULL(builder_append_range(builder, updated, change->value_row, 1, error));
        kept_from = row + 1;
    }
    TRY_OR_NULL(builder_append_range(builder, old, kept_from, old->count - kept_from, error));
    return &builder->vector;
}

/* `window` begins at the split's position. */
static Status rewrite_window(SplitRewrite *split, SplitReader *reader, WindowRows window,
                             Error *error)
{
    Batch batch = {window.count, split->file->editor->files->schema->field_count};
    NEED(batch.columns = ARENA_NEW(split->decoded, const Vector *, batch.column_count, error));
    const RowChange *end = split->next_change;
    for (; end < split->end_change && end->position < split->position + window.count; end++) {
        batch.row_count -= end->is_deleted;
    }
    for (uint32_t i = 0; batch.row_count && i < batch.column_count; i++) {
        if (split->copies_any && split->copied[i] != PARQUET_NOT_COPIED) continue;
        const Vector *old;
        TRY(source_file_decode(&split->file->source, reader, i, window, split->scratch, &old,
                               error));
        NEED(batch.columns[i] = apply_changes(split, old, updated_values(split, i), end, error));
    }
    split->next_change = end;
    split->position += window.count;
    return batch.row_count ? LIST_APPEND(split->decoded, error, &split->rows, batch) : STATUS_OK;
}

/* Leaves of a whole window the rows that are to be rewritten. */
static Status narrow_window(const SplitRewrite *split, WindowRows *window, Error *error)
{
    const int64_t end = MIN(window->first_row + window->count, split->end);
    const uint32_t count = (uint32_t)MAX(end - split->position, 0);
    if (count == window->count) return STATUS_OK;
    uint32_t *rows = ARENA_ARRAY(split->scratch, uint32_t, count, error);
    NEED(rows);
    for (uint32_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)(split->position - window->first_row) + i;
    }
    *window = (WindowRows){window->first_row, rows, count};
    return STATUS_OK;
}

static Status encode_rows(SplitRewrite *split, Error *error)
{
    if (split->rows.count == 0) return STATUS_OK;
    RowGroupContent content = {&split->rows};
    if (split->copies_any)
        content =
            (RowGroupContent){&split->rows, split->file->source.data, split->split, split->copied};
    ParquetWriter *writer = split->file->replacement.writer;
    if (split->is_next) {
        TRY(parquet_writer_write(writer, &content, error));
    } else {
        const EncodedRowGroup *encoded;
        TRY(parquet_writer_encode(writer, &content, split->arena, &encoded, error));
        TRY(LIST_APPEND(split->arena, error, &split->encoded, encoded));
    }
    split->rows = (BatchList){0};
    arena_reset(split->decoded);
    return STATUS_OK;
}

static Status choose_copied_columns(SplitRewrite *split, Error *error)
{
    if (!split->may_copy || split->kept_count < (uint64_t)(split->end - split->start))
        return STATUS_OK;
    const OldFile *file = split->file;
    const TableFiles *files = file->editor->files;
    const bool has_changes = split->first_change < split->end_change;
    NEED(split->copied = ARENA_ARRAY(split->arena, int32_t, files->schema->field_count, error));
    for (uint32_t i = 0; i < files->schema->field_count; i++) {
        /* A row id that the old file only implied has to be spelled out. */
        const bool is_tracking =
            files->stored_columns.items[i] >= file->editor->table->schema->field_count;
        const bool copies = !is_tracking && !(has_changes && updated_values(split, i)) &&
                            parquet_writer_can_copy(file->replacement.writer, i, file->source.data,
                                                    split->split, i);
        split->copied[i] = copies ? (int32_t)i : PARQUET_NOT_COPIED;
        split->copies_any |= copies;
    }
    return STATUS_OK;
}

/* Others' row groups can be large. Where no chunk is copied, they are cut. One that is copied from
 * must be held whole, and if it does not fit, this stops short of its end. */
static Status read_rows(SplitRewrite *split, Arena *reading, Error *error)
{
    const TableFiles *files = split->file->editor->files;
    const DataFile *old = split->file->source.data;
    split->position = split->start;
    split->next_change = split->first_change;
    split->rows = (BatchList){0};
    NEED(split->scratch = arena_child(reading, error));
    NEED(split->decoded = arena_child(reading, error));
    SplitReader *reader;
    TRY(old->read_split(old, split->split, reading, &reader, error));
    for (int64_t next_row = split->first_row, held = 0; split->position < split->end;) {
        TRY(runtime_check_canceled(files->runtime, error));
        if (split->copies_any) {
            if (split->decoded->size / 2 > files->thread_bytes) return STATUS_OK;
        } else if (held >= LONGEST_ROW_GROUP ||
                   split->decoded->size >=
                       MIN(files->thread_bytes, files->row_group_bytes * 3 / 2)) {
            TRY(encode_rows(split, error));
            held = 0;
        }
        arena_reset(split->scratch);
        WindowRows window = {next_row};
        TRY(reader->advance(reader, split->scratch, &window.count, error));
        assert(window.count > 0);
        next_row += window.count;
        TRY(narrow_window(split, &window, error));
        if (window.count) TRY(rewrite_window(split, reader, window, error));
        held += window.count;
    }
    return encode_rows(split, error);
}

static Status rewrite_split(void *context, size_t index, Error *error)
{
    SplitRewrite *split = &((SplitRewrite *)context)[index];
    TRY(choose_copied_columns(split, error));
    Arena *reading = arena_child(split->arena, error);
    NEED(reading);
    const DataFile *old = split->file->source.data;
    if (split->file->editor->closer && old->expect_split)
        TRY(old->expect_split(old, split->split, reading, &(uint64_t){0}, error));
    TRY(read_rows(split, reading, error));
    if (split->position < split->end) {
        split->copies_any = false;
        arena_release(reading);
        TRY(read_rows(split, reading, error));
    }
    arena_release(reading);
    return STATUS_OK;
}

/* The rows of the file's deletion vector are changes like any other. */
static Status add_deleted_rows(SplitRewrite *split, const RowSet *deleted, Error *error)
{
    size_t count = (size_t)(split->end_change - split->first_change);
    for (int64_t position = split->start; position < split->end; position++) {
        count += row_set_has(deleted, (uint64_t)position);
    }
    RowChange *rows = ARENA_ARRAY(split->arena, RowChange, count, error);
    NEED(rows);
    const RowChange *next = split->first_change;
    split->first_change = rows;
    for (int64_t position = split->start; position < split->end; position++) {
        if (row_set_has(deleted, (uint64_t)position)) {
            *rows++ = (RowChange){position, .is_deleted = true};
        } else if (next < split->end_change && next->position == position) {
            *rows++ = *next++;
        }
    }
    assert(next == split->end_change);
    split->end_change = rows;
    return STATUS_OK;
}

static Status begin_replacement(OldFile *file, Error *error)
{
    const FileEditor *editor = file->editor;
    const uint32_t key_count = editor->table->partition_columns.count;
    const Vector **values = ARENA_NEW(file->arena, const Vector *, key_count, error);
    NEED(values);
    for (uint32_t i = 0; i < key_count; i++) {
        NEED(values[i] =
                 vector_slice(editor->partition_values[i], file->number, 1, file->arena, error));
    }
    return data_file_begin(editor->files, values, file->arena, &file->replacement, error);
}

/* Gives the split its changes, which are the first of `*changes`, and counts its rows. */
static Status take_changes(SplitRewrite *split, FileChanges *changes, Error *error)
{
    OldFile *file = split->file;
    split->first_change = changes->rows;
    for (; changes->count && changes->rows->position < split->end; changes->count--) {
        changes->rows++;
    }
    split->end_change = changes->rows;
    if (file->source.deleted) TRY(add_deleted_rows(split, file->source.deleted, error));
    split->kept_count = (uint64_t)(split->end - split->start);
    file->editor->copied_rows +=
        split->kept_count - (uint64_t)(split->end_change - split->first_change);
    for (const RowChange *change = split->first_change; change < split->end_change; change++) {
        split->kept_count -= change->is_deleted;
    }
    return STATUS_OK;
}

/* Encodes the splits in parallel, and appends them in order. */
static Status rewrite_splits(OldFile *file, SplitRewrite *splits, uint32_t count, Error *error)
{
    if (count == 0) return STATUS_OK;
    if (!file->replacement.writer) TRY(begin_replacement(file, error));
    TRY(parallel_for(file->editor->files->runtime->pool, count, rewrite_split, splits, error));
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t j = 0; j < splits[i].encoded.count; j++) {
            TRY(parquet_writer_append(file->replacement.writer, splits[i].encoded.items[j], error));
        }
    }
    return STATUS_OK;
}

Status rewrite_rows(OldFile *file, int64_t end, FileChanges changes, const Vector *const *values,
                    Error *error)
{
    const DataFile *old = file->source.data;
    const FileEditor *editor = file->editor;
    const uint32_t most = thread_pool_size(editor->files->runtime->pool);
    const double row_bytes = (double)source_file_size(editor->table, file->number) /
                             (double)MAX(source_file_row_count(&file->source), 1);
    Arena *arena = arena_child(file->arena, error);
    NEED(arena);
    int64_t first_row = 0;
    for (uint32_t next = 0; next < old->split_count && file->rewritten_rows < end;) {
        SplitRewrite *splits = ARENA_ARRAY(arena, SplitRewrite, most, error);
        NEED(splits);
        uint32_t count = 0;
        for (uint64_t waiting = 0; count < most && next < old->split_count; next++) {
            const int64_t row_count = (int64_t)vector_integer(old->zones->row_count, next);
            const uint64_t size = (uint64_t)(row_bytes * (double)row_count);
            if (count > 0) waiting += size;
            if (waiting > editor->waiting_bytes) break;
            SplitRewrite split = {file,
                                  values,
                                  next,
                                  first_row,
                                  file->rewritten_rows,
                                  MIN(first_row + row_count, end)};
            first_row += row_count;
            if (split.start >= split.end) continue;
            split.is_next = count == 0;
            split.may_copy =
                split.end - split.start == row_count && size / 4 <= editor->files->thread_bytes;
            NEED(split.arena = arena_child(arena, error));
            TRY(take_changes(&split, &changes, error));
            file->rewritten_rows = split.end;
            if (split.kept_count == 0) {
                arena_release(split.arena);
            } else {
                splits[count++] = split;
            }
        }
        TRY(rewrite_splits(file, splits, count, error));
        arena_release(arena);
    }
    assert(changes.count == 0);
    return STATUS_OK;
}
