/* orc.c: ORC as a FileFormat.
 *
 * A split is a stripe, or a part of a large one that begins at an entry of its row index. A column
 * is opened when its first row is asked for, and catches up over the windows that were not. */
#include "format/binary/stated_schema.h"
#include "format/orc/column_reader.h"
#include "format/orc/statistics.h"

/* Each part of a stripe loads its dictionaries again, so parts are large and few. */
enum { LEAST_PART_ROWS = 1 << 18, MOST_PARTS = 64 };

typedef struct {
    ColumnReader *reader;
    uint64_t next_row;
} ColumnCursor;

typedef struct {
    SplitReader reader;
    const OrcSplit *split;
    OpenStripe stripe;
    ColumnCursor *columns;
    uint64_t window_start; /* In the stripe. */
    uint32_t window_rows;
} StripeReader;

static Status catch_up(const StripeReader *self, ColumnCursor *cursor, Arena *scratch, Error *error)
{
    const uint64_t stride = self->stripe.file->index_stride;
    const uint64_t entry = stride ? self->window_start / stride : 0;
    /* A seek expands a chunk again, which costs more than decoding a few rows. */
    if (entry * stride > cursor->next_row + 4 * BATCH_ROWS) {
        bool has_moved;
        TRY(orc_column_seek(cursor->reader, entry, &has_moved, error));
        if (has_moved) cursor->next_row = entry * stride;
    }
    const ArenaMark mark = arena_mark(scratch);
    while (cursor->next_row < self->window_start) {
        const uint32_t count = (uint32_t)MIN(self->window_start - cursor->next_row, BATCH_ROWS);
        const Vector *skipped;
        TRY(orc_column_read(cursor->reader, count, NULL, scratch, &skipped, error));
        arena_rewind(scratch, mark);
        cursor->next_row += count;
    }
    return STATUS_OK;
}

static Status read_window(StripeReader *self, uint32_t column, Arena *scratch, const Vector **out,
                          Error *error)
{
    ColumnCursor *cursor = &self->columns[column];
    if (!cursor->reader) {
        const OrcField *field = &self->stripe.file->wanted.children[column];
        TRY(orc_column_open(&self->stripe, field, &cursor->reader, error));
    }
    TRY(catch_up(self, cursor, scratch, error));
    cursor->next_row += self->window_rows;
    return orc_column_read(cursor->reader, self->window_rows, NULL, scratch, out, error);
}

static Status decode(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error)
{
    StripeReader *self = (StripeReader *)reader;
    const OrcFile *file = self->stripe.file;
    const OrcField *field = &file->wanted.children[column];
    if (!field->stored) {
        *out = vector_of_nulls(field->wanted, 1, scratch, error);
        *out = vector_repeat(*out, 0, count, scratch, error);
    } else if (read_window(self, column, scratch, out, error) != STATUS_OK) {
        error_prefix(error, "cannot read %s: column `%s`", file->stored->path,
                     file->wanted.wanted->fields[column].name);
        return STATUS_FAILED;
    } else if (rows) {
        *out = (*out)->form == VECTOR_FLAT ? vector_gather(*out, rows, count, scratch, error)
                                           : vector_select(*out, rows, count, scratch, error);
    }
    return *out ? STATUS_OK : STATUS_FAILED;
}

static Status advance(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error)
{
    StripeReader *self = (StripeReader *)reader;
    self->window_start += self->window_rows;
    const uint64_t left = self->split->first_row + self->split->row_count - self->window_start;
    *row_count = self->window_rows = (uint32_t)MIN(left, self->stripe.file->runtime->batch_rows);
    return STATUS_OK;
}

static Status read_split(const DataFile *data_file, uint32_t index, Arena *arena, SplitReader **out,
                         Error *error)
{
    const OrcFile *file = (const OrcFile *)data_file;
    const OrcSplit *split = &file->splits.items[index];
    StripeReader *self = ARENA_ARRAY(arena, StripeReader, 1, error);
    NEED(self);
    *self = (StripeReader){{advance, decode}, split, .window_start = split->first_row};
    NEED(self->columns = ARENA_NEW(arena, ColumnCursor, file->wanted.wanted->field_count, error));
    *out = &self->reader;
    if (orc_stripe_open(file, split->stripe, arena, &self->stripe, error) == STATUS_OK) {
        return STATUS_OK;
    }
    error_prefix(error, "cannot read %s", file->stored->path);
    return STATUS_FAILED;
}

static Status cut_into_splits(OrcFile *file, Arena *arena, Error *error)
{
    const uint64_t stride = file->index_stride;
    for (uint32_t i = 0; i < file->stripes.count; i++) {
        const uint64_t row_count = file->stripes.items[i].row_count;
        const uint64_t parts = MIN(row_count / LEAST_PART_ROWS, MOST_PARTS);
        const uint64_t step =
            stride && parts > 1 ? (row_count / parts / stride + 1) * stride : row_count;
        for (uint64_t row = 0; row < row_count; row += step) {
            TRY(LIST_APPEND(arena, error, &file->splits,
                            (OrcSplit){i, row, MIN(step, row_count - row)}));
        }
    }
    return STATUS_OK;
}

static Status open_file(Runtime *runtime, const OpenRequest *request, Arena *arena,
                        const DataFile **out, Error *error)
{
    OrcFile *file;
    TRY(orc_file_open(runtime, request->file, arena, &file, error));
    TRY(orc_file_choose(file, request->wanted, request->layout->schema, arena, error));
    TRY(cut_into_splits(file, arena, error));
    TRY(orc_file_set_zones(file, arena, error));
    file->data_file = (DataFile){file->splits.count, &file->zones, read_split};
    *out = &file->data_file;
    return STATUS_OK;
}

static Status describe(Runtime *runtime, const FileInfo *info, Arena *arena, Layout *out,
                       Error *error)
{
    OrcFile *file;
    TRY(orc_file_open(runtime, info, arena, &file, error));
    *out = (Layout){file->root.type, file->row_count};
    return STATUS_OK;
}

static Status inspect(Runtime *runtime, const FileList *files, const Properties *options,
                      const Type *declared, Arena *arena, Layout *out, Error *error)
{
    return inspect_stated_schemas(runtime, "ORC", describe, files, options, declared, arena, out,
                                  error);
}

const FileFormat orc_format = {"orc", inspect, open_file};
