#include "format/parquet/writer.h"

#include "column/builder.h"
#include "format/parquet/bloom_filter.h"
#include "format/parquet/chunk_copy.h"

#include <assert.h>
#include <pthread.h>

enum {
    OUTPUT_BUFFER_SIZE = 256 << 10,
    PARALLEL_ROWS = 2 * BATCH_ROWS, /* Fewer are encoded sooner than a thread wakes. */
    LONG_GROUP_ROWS = 1 << 16,
    CLEAR_SAVING_PERCENT = 3,
};

struct EncodedRowGroup {
    int64_t row_count;
    EncodedChunk *chunks;
    Extremes *extremes; /* By the numbers of the nodes. */
};

/* The page indexes of a chunk, which wait for the end of the file. */
typedef struct {
    ColumnChunk *chunk;
    Text column_index, offset_index;
} PendingIndexes;

struct ParquetWriter {
    Runtime *runtime;
    const EncodeKernels *kernels;
    const Type *schema;
    PageCodec codec;
    const BloomOptions *bloom_filters;
    atomic_bool *wants_longer_groups;
    SchemaTree tree;
    atomic_uint_fast64_t size;

    pthread_mutex_t mutex; /* Guards all below. */
    Arena *arena;
    StoreWriter *target;
    Buffer *output; /* Gathers small pieces for one call of the target. */
    Footer footer;
    LIST(PendingIndexes) indexes;
    Extremes *extremes;
    uint64_t row_count;
    bool has_failed;
    Error failure;
};

Status parquet_compression_parse(const char *name, ParquetCompression *out, Error *error)
{
    if (name_equal(name, "snappy")) {
        *out = PARQUET_SNAPPY;
    } else if (name_equal(name, "zstd")) {
        *out = PARQUET_ZSTD;
    } else if (name_equal(name, "none") || name_equal(name, "uncompressed")) {
        *out = PARQUET_UNCOMPRESSED;
    } else {
        error_set(error, ERROR_CODEC_NOT_AVAILABLE, "cannot write Parquet compressed with '%s'",
                  name);
        error_hint(error, "Use snappy, zstd or none.");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

static Status flush_output(ParquetWriter *writer, Error *error)
{
    TRY(buffer_check(writer->output, error));
    const Text bytes = buffer_text(writer->output);
    writer->output->length = 0;
    if (bytes.length == 0) return STATUS_OK;
    return writer->target->append(writer->target, bytes.data, bytes.length, error);
}

static Status emit(ParquetWriter *writer, Text bytes, Error *error)
{
    writer->size += bytes.length;
    const bool is_large = bytes.length >= OUTPUT_BUFFER_SIZE / 4;
    if (is_large || writer->output->length + bytes.length >= OUTPUT_BUFFER_SIZE) {
        TRY(flush_output(writer, error));
    }
    if (is_large) return writer->target->append(writer->target, bytes.data, bytes.length, error);
    buffer_append_text(writer->output, bytes);
    return STATUS_OK;
}

static Status emit_index(ParquetWriter *writer, Text index, FileRange *place, Error *error)
{
    if (index.length > 0) *place = (FileRange){(int64_t)writer->size, (int64_t)index.length};
    return emit(writer, index, error);
}

static void destroy_mutex(void *mutex)
{
    pthread_mutex_destroy(mutex);
}

Status parquet_writer_open(Runtime *runtime, const Type *schema, ParquetOptions options,
                           StoreWriter *target, Arena *arena, ParquetWriter **out, Error *error)
{
    static const PageCodec codecs[] = {[PARQUET_SNAPPY] = CODEC_SNAPPY,
                                       [PARQUET_ZSTD] = CODEC_ZSTD,
                                       [PARQUET_UNCOMPRESSED] = CODEC_NONE};
    ParquetWriter *writer = ARENA_NEW(arena, ParquetWriter, 1, error);
    NEED(writer);
    writer->runtime = runtime;
    writer->kernels = KERNELS(runtime, parquet_encode_kernels);
    writer->schema = schema;
    writer->codec = codecs[options.compression];
    writer->bloom_filters = options.bloom_filters;
    writer->wants_longer_groups = options.wants_longer_groups;
    writer->target = target;
    pthread_mutex_init(&writer->mutex, NULL);
    TRY(arena_defer(arena, destroy_mutex, &writer->mutex, error));
    NEED(writer->arena = arena_child(arena, error));
    NEED(writer->output = buffer_create(arena, error));

    Footer *footer = &writer->footer;
    footer->created_by = text_of("silt version " SILT_VERSION " (build " SILT_VERSION ")");
    TRY(schema_elements_of(schema, arena, &footer->schema, error));
    TRY(schema_tree_build(&footer->schema, arena, &writer->tree, error));
    for (uint32_t i = 0; i < writer->tree.root.leaf_count; i++) {
        TRY(LIST_APPEND(arena, error, &footer->orders, ORDER_OF_TYPE));
    }
    NEED(writer->extremes = ARENA_NEW(arena, Extremes, writer->tree.node_count, error));
    *out = writer;
    return emit(writer, text_of(PARQUET_MAGIC), error);
}

bool parquet_writer_can_copy(const ParquetWriter *writer, uint32_t column, const DataFile *source,
                             uint32_t split, uint32_t source_column)
{
    const ParquetFile *file = (const ParquetFile *)source;
    return chunks_fit(&file->wanted.children[source_column], &writer->tree.root.children[column]);
}

typedef struct {
    const ParquetWriter *writer;
    const RowGroupContent *content;
    EncodedRowGroup *group;
    Arena **arenas;  /* For the results of each column. */
    uint32_t *order; /* The columns, as they are taken up. */
} Encoding;

static Status fill_column(const Encoding *encoding, size_t column, EncoderContext *context,
                          Error *error)
{
    const ParquetWriter *writer = encoding->writer;
    const RowGroupContent *content = encoding->content;
    NEED(context->page = buffer_create(context->work, error));
    NEED(context->stored = buffer_create(context->work, error));
    Shredder shredder = {context, &writer->schema->fields[column],
                         &writer->tree.root.children[column], encoding->group->extremes};
    if (content->source && content->copied[column] != PARQUET_NOT_COPIED) {
        const uint32_t copied = (uint32_t)content->copied[column];
        assert(parquet_writer_can_copy(writer, column, content->source, content->split, copied));
        return chunks_copy((const ParquetFile *)content->source, content->split, copied, &shredder,
                           encoding->group->chunks, error);
    }
    for (uint32_t i = 0; i < content->batches->count; i++) {
        const Batch *batch = &content->batches->items[i];
        if (batch->row_count == 0) continue;
        TRY(shredder_add(&shredder, batch->columns[column], batch->row_count, error));
    }
    return shredder_finish(&shredder, encoding->group->chunks, error);
}

static Status fill_indexed_column(const Encoding *encoding, size_t column, EncoderContext *context,
                                  Error *error)
{
    const ParquetWriter *writer = encoding->writer;
    const BloomOptions options =
        writer->bloom_filters ? writer->bloom_filters[column] : (BloomOptions){0};
    if (options.rate > 0) NEED(context->hashes = buffer_create(context->work, error));
    TRY(fill_column(encoding, column, context, error));
    if (!context->hashes) return STATUS_OK;
    EncodedChunk *chunk = &encoding->group->chunks[writer->tree.root.children[column].first_leaf];
    return bloom_filter_build(context->hashes, options, context->scratch, context->results,
                              &chunk->bloom_filter, error);
}

static Status encode_column(void *argument, size_t task, Error *error)
{
    const Encoding *encoding = argument;
    const uint32_t column = encoding->order[task];
    Runtime *runtime = encoding->writer->runtime;
    TRY(runtime_check_canceled(runtime, error));
    Arena work = {.memory = runtime->memory};
    Arena scratch = {.memory = runtime->memory};
    EncoderContext context = {
        .kernels = encoding->writer->kernels,
        .level_kernels = KERNELS(runtime, parquet_decode_kernels),
        .codec = encoding->writer->codec,
        .row_count = (uint64_t)encoding->group->row_count,
        .results = encoding->arenas[column],
        .work = &work,
        .scratch = &scratch,
        .codecs = {&work},
    };
    const Status status = fill_indexed_column(encoding, column, &context, error);
    arena_release(&scratch);
    arena_release(&work);
    return status;
}

/* Text and nested values take the longest, so they must not be left for last. */
static uint32_t *order_columns(const Type *schema, Arena *arena, Error *error)
{
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, schema->field_count, error);
    for (uint32_t i = 0, first = 0, last = schema->field_count; order && i < schema->field_count;
         i++) {
        const Type *type = schema->fields[i].type;
        order[type->storage == STORAGE_STRING || type_is_nested(type) ? first++ : --last] = i;
    }
    return order;
}

static void weigh_longer_groups(const ParquetWriter *writer, const EncodedRowGroup *group)
{
    if (!writer->wants_longer_groups || group->row_count < LONG_GROUP_ROWS) return;
    int64_t size = 0, saving = 0;
    for (uint32_t i = 0; i < writer->tree.root.leaf_count; i++) {
        size += group->chunks[i].metadata.pages.size;
        saving += group->chunks[i].saving;
    }
    if (saving * 100 > size * CLEAR_SAVING_PERCENT) *writer->wants_longer_groups = true;
}

Status parquet_writer_encode(const ParquetWriter *writer, const RowGroupContent *content,
                             Arena *arena, const EncodedRowGroup **out, Error *error)
{
    const uint32_t column_count = writer->schema->field_count;
    EncodedRowGroup *group = ARENA_NEW(arena, EncodedRowGroup, 1, error);
    NEED(*out = group);
    if (column_count == 0) return STATUS_OK;
    if (content->batches) group->row_count = (int64_t)batch_list_row_count(content->batches);
    if (content->source) {
        const int64_t *row_counts = content->source->zones->row_count->values;
        assert(group->row_count == 0 || group->row_count == row_counts[content->split]);
        group->row_count = row_counts[content->split];
    }
    if (group->row_count == 0) return STATUS_OK;

    Encoding encoding = {writer, content, group};
    NEED(group->chunks = ARENA_NEW(arena, EncodedChunk, writer->tree.root.leaf_count, error));
    NEED(group->extremes = ARENA_NEW(arena, Extremes, writer->tree.node_count, error));
    NEED(encoding.arenas = ARENA_ARRAY(arena, Arena *, column_count, error));
    NEED(encoding.order = order_columns(writer->schema, arena, error));
    ThreadPool *pool = group->row_count >= PARALLEL_ROWS ? writer->runtime->pool : NULL;
    for (uint32_t i = 0; i < column_count; i++) {
        NEED(encoding.arenas[i] = pool ? arena_child(arena, error) : arena);
    }
    TRY(parallel_for(pool, column_count, encode_column, &encoding, error));
    weigh_longer_groups(writer, group);
    return STATUS_OK;
}

static Status keep_indexes(ParquetWriter *writer, const EncodedChunk *encoded, ColumnChunk *chunk,
                           Error *error)
{
    if (encoded->locations.count == 0) return STATUS_OK;
    Buffer offsets = {writer->arena->memory};
    offset_index_append(&encoded->locations, chunk->pages.offset, &offsets);
    PendingIndexes indexes = {chunk, encoded->column_index, {.length = offsets.length}};
    NEED(indexes.offset_index.data = buffer_finish(&offsets, writer->arena, error));
    NEED(indexes.column_index.data = arena_text(writer->arena, encoded->column_index, error));
    return LIST_APPEND(writer->arena, error, &writer->indexes, indexes);
}

static Status append_node(ParquetWriter *writer, const SchemaNode *node,
                          const EncodedRowGroup *group, ColumnChunk *chunks, Error *error)
{
    const Extremes *extremes = &group->extremes[node->number];
    TRY(extremes_merge(&writer->extremes[node->number], extremes, working_storage(node->type),
                       writer->arena, error));
    for (uint32_t i = 0; i < node->child_count; i++) {
        TRY(append_node(writer, &node->children[i], group, chunks, error));
    }
    if (!schema_node_is_leaf(node)) return STATUS_OK;

    const EncodedChunk *encoded = &group->chunks[node->first_leaf];
    ColumnChunk *chunk = &chunks[node->first_leaf];
    *chunk = encoded->metadata;
    chunk->pages.offset = (int64_t)writer->size;
    chunk->data_offset += chunk->pages.offset;
    TRY(extremes_to_statistics(writer->kernels, extremes, node, EXACT_BOUND_LENGTH, writer->arena,
                               &chunk->statistics, error));
    TRY(emit(writer, encoded->dictionary_page, error));
    for (uint32_t i = 0; i < encoded->pieces.count; i++) {
        TRY(emit(writer, encoded->pieces.items[i], error));
    }
    return keep_indexes(writer, encoded, chunk, error);
}

static Status append_row_group(ParquetWriter *writer, const EncodedRowGroup *encoded, Error *error)
{
    RowGroup group = {encoded->row_count, {.count = writer->tree.root.leaf_count}};
    NEED(group.chunks.items = ARENA_ARRAY(writer->arena, ColumnChunk, group.chunks.count, error));
    TRY(append_node(writer, &writer->tree.root, encoded, group.chunks.items, error));
    /* Bloom filters are too large to wait for the end of the file. */
    for (uint32_t i = 0; i < group.chunks.count; i++) {
        TRY(emit_index(writer, encoded->chunks[i].bloom_filter, &group.chunks.items[i].bloom_filter,
                       error));
    }
    writer->row_count += (uint64_t)group.row_count;
    return LIST_APPEND(writer->arena, error, &writer->footer.row_groups, group);
}

static Status check_intact(const ParquetWriter *writer, Error *error)
{
    if (writer->has_failed) *error = writer->failure;
    return writer->has_failed ? STATUS_FAILED : STATUS_OK;
}

Status parquet_writer_append(ParquetWriter *writer, const EncodedRowGroup *row_group, Error *error)
{
    pthread_mutex_lock(&writer->mutex);
    if (!writer->has_failed && row_group->row_count > 0) {
        writer->has_failed = append_row_group(writer, row_group, &writer->failure) != STATUS_OK;
    }
    const Status status = check_intact(writer, error);
    pthread_mutex_unlock(&writer->mutex);
    return status;
}

Status parquet_writer_write(ParquetWriter *writer, const RowGroupContent *content, Error *error)
{
    Arena arena = {.memory = writer->runtime->memory};
    const EncodedRowGroup *encoded;
    Status status = parquet_writer_encode(writer, content, &arena, &encoded, error);
    if (status == STATUS_OK) status = parquet_writer_append(writer, encoded, error);
    arena_release(&arena);
    return status;
}

uint64_t parquet_writer_size(const ParquetWriter *writer)
{
    return writer->size;
}

static Status emit_footer(ParquetWriter *writer, Error *error)
{
    const PendingIndexes *indexes = writer->indexes.items;
    for (uint32_t i = 0; i < writer->indexes.count; i++) {
        TRY(emit_index(writer, indexes[i].column_index, &indexes[i].chunk->column_index, error));
    }
    for (uint32_t i = 0; i < writer->indexes.count; i++) {
        TRY(emit_index(writer, indexes[i].offset_index, &indexes[i].chunk->offset_index, error));
    }
    Buffer *output = writer->output;
    const size_t start = output->length;
    footer_append(&writer->footer, output);
    const size_t length = output->length - start;
    if (length > PARQUET_MAX_FOOTER_SIZE) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "a Parquet footer would be longer than %d MiB",
                    PARQUET_MAX_FOOTER_SIZE >> 20);
    }
    buffer_append(output, &(uint32_t){(uint32_t)length}, 4);
    buffer_print(output, PARQUET_MAGIC);
    writer->size += length + PARQUET_TRAILER_SIZE;
    return flush_output(writer, error);
}

static Status find_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                          Error *error)
{
    const ParquetWriter *writer = zones->source;
    const SchemaNode *node = &writer->tree.root;
    const Type *type = writer->schema;
    for (uint32_t i = 0; i < path.depth; i++) {
        if (type->id != TYPE_STRUCT) return STATUS_OK;
        type = type->fields[path.steps[i]].type;
        node = &node->children[path.steps[i]];
    }
    const Extremes *extremes = &writer->extremes[node->number];
    NEED(out->null_count =
             vector_of_value(type_of(TYPE_BIGINT), &extremes->null_count, arena, error));
    if (type_is_nested(type) || type_is_any_interval(type)) return STATUS_OK;
    NEED(out->minimum = extremes_bound(extremes, type, false, arena, error));
    NEED(out->maximum = extremes_bound(extremes, type, true, arena, error));
    return STATUS_OK;
}

Status parquet_writer_finish(ParquetWriter *writer, ParquetSummary *out, Error *error)
{
    TRY(check_intact(writer, error));
    Zones *zones = ARENA_ARRAY(writer->arena, Zones, 1, error);
    NEED(zones);
    *zones = (Zones){1, .bounds = find_bounds, .source = writer};
    NEED(zones->row_count =
             vector_of_value(type_of(TYPE_BIGINT), &writer->row_count, writer->arena, error));
    TRY(emit_footer(writer, error));
    buffer_release(writer->output);
    *out = (ParquetSummary){writer->row_count, writer->size, zones};
    return writer->target->finish(writer->target, error);
}
