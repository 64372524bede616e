#include "exec/data_file.h"

#include "column/value_text.h"
#include "delta/bloom_index.h"
#include "delta/row_tracking.h"
#include "store/path.h"

enum {
    DEFAULT_FILE_SIZE = 128 << 20,
    LEAST_ROW_GROUP_BYTES = 256 << 10,
    LOCAL_FILE_BYTES = 256 << 10
};

/* Rows are held about three times on their way into a file: staged, sorted and encoded. A statement
 * may write change data too, and its plan needs the other half of the memory. */
static size_t thread_bytes(const Runtime *runtime)
{
    const size_t limit = runtime->memory->limit ? runtime->memory->limit : SIZE_MAX;
    return MAX(limit / 16 / thread_pool_size(runtime->pool), (size_t)LEAST_ROW_GROUP_BYTES);
}

static Status describe_rows(TableFiles *files, const Metadata *metadata, Arena *arena, Error *error)
{
    const Field change_type = {"_change_type", type_of(TYPE_STRING)};
    const Field *extra = files->kind == FILES_OF_CHANGE_DATA ? &change_type : NULL;
    if (files->kind == FILES_OF_CHANGED_ROWS)
        TRY(row_tracking_fields(metadata, arena, &extra, error));
    const uint32_t width = metadata->schema->field_count;
    files->row_width = width;
    if (extra) files->row_width += files->kind == FILES_OF_CHANGE_DATA ? 1 : TRACKED_COLUMNS;
    FieldList fields = {0};
    for (uint32_t i = 0; i < files->row_width; i++) {
        if (i < width && !metadata_stores_column(metadata, i)) continue;
        TRY(LIST_APPEND(arena, error, &fields,
                        extra && i >= width ? extra[i - width] : metadata->schema->fields[i]));
        TRY(LIST_APPEND(arena, error, &files->stored_columns, i));
    }
    NEED(files->schema = type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error));
    if (files->kind == FILES_OF_CHANGE_DATA) return STATUS_OK;
    BloomOptions *filters = ARENA_NEW(arena, BloomOptions, fields.count, error);
    NEED(files->options.bloom_filters = filters);
    for (uint32_t i = 0; i < fields.count; i++) {
        filters[i] = bloom_index_of(&fields.items[i]);
    }
    return STATUS_OK;
}

TableFiles *table_files_create(Runtime *runtime, Transaction *transaction, FileKind kind,
                               Arena *arena, Error *error)
{
    const Metadata *metadata = transaction_metadata(transaction);
    TableFiles *files = ARENA_NEW(arena, TableFiles, 1, error);
    if (!files) return NULL;
    files->runtime = runtime;
    files->transaction = transaction;
    files->thread_bytes = thread_bytes(runtime);
    files->row_group_bytes = MIN(files->thread_bytes, (size_t)ROW_GROUP_BYTES);
    files->open_file_bytes = store_is_remote(runtime->store, transaction_folder(transaction))
                                 ? STORE_PART_SIZE
                                 : LOCAL_FILE_BYTES;
    files->target_size = DEFAULT_FILE_SIZE;
    const char *size = properties_get(&metadata->configuration, "delta.targetFileSize");
    if (size && !parse_byte_size(text_of(size), &files->target_size)) {
        error_set(error, ERROR_INVALID_CONF_VALUE,
                  "delta.targetFileSize is '%s', not a size such as 256mb", size);
        return NULL;
    }
    const char *most_rows = runtime_setting(runtime, "files.maxRecordsPerFile");
    int64_t count = 0;
    const bool is_limited = most_rows && parse_integer(text_of(most_rows), &count) && count > 0;
    files->most_rows = is_limited ? (uint64_t)count : UINT64_MAX;
    const char *codec = properties_get(&metadata->configuration, "delta.parquet.compression.codec");
    if (!codec) codec = runtime_setting(runtime, "parquet.compression.codec");
    if (codec) TRY_OR_NULL(parquet_compression_parse(codec, &files->options.compression, error));

    files->options.wants_longer_groups = &files->wants_longer_groups;
    files->kind = kind;
    return describe_rows(files, metadata, arena, error) == STATUS_OK ? files : NULL;
}

Status data_file_begin(TableFiles *files, const Vector *const *partition_values, Arena *arena,
                       NewDataFile *out, Error *error)
{
    *out = (NewDataFile){files,
                         transaction_name_file(files->transaction, partition_values,
                                               files->kind == FILES_OF_CHANGE_DATA, arena, error),
                         partition_values};
    const char *path = path_join(transaction_folder(files->transaction), out->path, arena, error);
    NEED(out->full_path = path);
    Store *store = files->runtime->store;
    StoreWriter *target;
    TRY(store->create(store, path, PUT_REPLACE, arena, &target, error));
    return parquet_writer_open(files->runtime, files->schema, files->options, target, arena,
                               &out->writer, error);
}

Status data_file_record(const NewDataFile *file, const ParquetSummary *summary, Error *error)
{
    TableFiles *files = file->files;
    files->file_count++;
    files->bytes += summary->size;
    files->rows += summary->row_count;
    const NewFile added = {file->path, summary->size, file->partition_values, summary->zones,
                           files->kind == FILES_OF_CHANGE_DATA};
    return transaction_add_file(files->transaction, &added, error);
}

void data_file_discard(const NewDataFile *file)
{
    Store *store = file->files->runtime->store;
    Error ignored; /* VACUUM takes what stays. */
    store_remove(store, file->full_path, &ignored);
}

Status data_file_finish(NewDataFile *file, Error *error)
{
    ParquetSummary summary;
    TRY(parquet_writer_finish(file->writer, &summary, error));
    return data_file_record(file, &summary, error);
}
