/* parquet.c: Parquet as a FileFormat. */
#include "column/builder.h"
#include "format/binary/stated_schema.h"
#include "format/parquet/bounds.h"
#include "format/parquet/split_reader.h"
#include "format/parquet/writer.h"

static Status describe(Runtime *runtime, const FileInfo *info, Arena *arena, Layout *out,
                       Error *error)
{
    ParquetFile *file;
    TRY(parquet_file_open(runtime, info, arena, &file, error));
    out->schema = file->tree.root.type;
    for (uint32_t i = 0; i < file->footer.row_groups.count; i++) {
        out->estimated_rows += (uint64_t)file->footer.row_groups.items[i].row_count;
    }
    return STATUS_OK;
}

static Status inspect(Runtime *runtime, const FileList *files, const Properties *options,
                      const Type *declared, Arena *arena, Layout *out, Error *error)
{
    return inspect_stated_schemas(runtime, "Parquet", describe, files, options, declared, arena,
                                  out, error);
}

static Status open_file(Runtime *runtime, const OpenRequest *request, Arena *arena,
                        const DataFile **out, Error *error)
{
    ParquetFile *file;
    TRY(parquet_file_open(runtime, request->file, arena, &file, error));
    TRY(parquet_file_choose(file, request->wanted, arena, error));
    TRY(parquet_file_set_zones(file, arena, error));
    file->data_file =
        (DataFile){file->zones.count, &file->zones, parquet_read_split,
                   file->stored->expect ? parquet_expect_split : NULL, parquet_page_zones};
    *out = &file->data_file;
    return STATUS_OK;
}

/* Gathers copies of batches until they make a row group. */
typedef struct {
    BatchWriter batch_writer;
    ParquetWriter *writer;
    Arena *held;
    BatchList batches;
    uint64_t row_count;
} StreamWriter;

enum { STREAM_GROUP_ROWS = 128 * BATCH_ROWS, STREAM_GROUP_BYTES = 64 << 20 };

static Status write_held(StreamWriter *stream, Error *error)
{
    TRY(parquet_writer_write(stream->writer, &(RowGroupContent){&stream->batches}, error));
    arena_reset(stream->held);
    stream->batches = (BatchList){0};
    stream->row_count = 0;
    return STATUS_OK;
}

static Status write_batch(BatchWriter *batch_writer, const Batch *batch, Error *error)
{
    StreamWriter *stream = (StreamWriter *)batch_writer;
    TRY(batch_list_append_copy(&stream->batches, batch, stream->held, error));
    stream->row_count += batch->row_count;
    const bool is_full =
        stream->row_count >= STREAM_GROUP_ROWS || stream->held->size >= STREAM_GROUP_BYTES;
    return is_full ? write_held(stream, error) : STATUS_OK;
}

static Status finish_stream(BatchWriter *batch_writer, Error *error)
{
    StreamWriter *stream = (StreamWriter *)batch_writer;
    TRY(write_held(stream, error));
    arena_release(stream->held);
    ParquetSummary summary;
    return parquet_writer_finish(stream->writer, &summary, error);
}

/* A struct that comes from a table still has the names and ids of that table's files. */
static const Type *without_mapping(const Type *type, Arena *arena, Error *error)
{
    if (!type_is_nested(type)) return type;
    Field *fields = ARENA_NEW(arena, Field, type->field_count, error);
    for (uint32_t i = 0; fields && i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        fields[i] =
            (Field){field->name, without_mapping(field->type, arena, error), field->not_null};
        if (!fields[i].type) return NULL;
    }
    return fields ? type_nested(type->id, fields, type->field_count, arena, error) : NULL;
}

static Status create(Runtime *runtime, const Type *schema, const Properties *options,
                     StoreWriter *target, Arena *arena, BatchWriter **out, Error *error)
{
    ParquetOptions chosen = {0};
    for (uint32_t i = 0; options && i < options->count; i++) {
        const Property *option = &options->items[i];
        if (!name_equal(option->key, "compression")) {
            return FAIL(error, ERROR_INVALID_OPTIONS,
                        "`%s` is not an option for writing Parquet; only compression is",
                        option->key);
        }
        TRY(parquet_compression_parse(option->value, &chosen.compression, error));
    }
    StreamWriter *stream = ARENA_NEW(arena, StreamWriter, 1, error);
    NEED(stream);
    stream->batch_writer = (BatchWriter){write_batch, finish_stream};
    NEED(stream->held = arena_child(arena, error));
    NEED(schema = without_mapping(schema, arena, error));
    *out = &stream->batch_writer;
    return parquet_writer_open(runtime, schema, chosen, target, arena, &stream->writer, error);
}

const FileFormat parquet_format = {"parquet", inspect, open_file, create};
