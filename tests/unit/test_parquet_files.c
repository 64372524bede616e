/* Whole Parquet files: what is written is read back, in full and in part, and damage is noticed. */
#include "support/parquet_samples.h"

#include "base/kernels.h"
#include "format/parquet/file.h"

#include <stdio.h>

#define SCHEMA(fixture, ...)                                                                       \
    sample_struct(fixture, (Field[]){__VA_ARGS__}, COUNT_OF(((Field[]){__VA_ARGS__})))

static void use_avx2(Fixture *fixture, bool wanted)
{
    fixture->runtime.use_avx2 = wanted && PROCESSOR_HAS_AVX2();
}

static const Vector *read_all(Fixture *fixture, const char *name, const Type *wanted)
{
    const Vector *table = NULL;
    ASSERT_OK(fixture, sample_read(fixture, name, wanted, &table));
    return table;
}

static const DataFile *open_file(Fixture *fixture, const char *name, const Type *wanted)
{
    const DataFile *file = NULL;
    ASSERT_OK(fixture, sample_open(fixture, name, wanted, &file));
    return file;
}

static Bounds bounds_at(Fixture *fixture, const Zones *zones, const uint32_t *steps, uint32_t depth)
{
    Bounds bounds = {0};
    ASSERT_OK(fixture, zones->bounds(zones, (ColumnPath){steps, depth}, &fixture->arena, &bounds,
                                     &fixture->error));
    return bounds;
}

/* Holds the first zone against the rows themselves. A known bound must be the very extreme. */
static void check_bounds(Fixture *fixture, const Zones *zones, bool is_complete,
                         const Vector *vector, uint32_t *steps, uint32_t depth)
{
    for (uint32_t i = 0; vector->type->id == TYPE_STRUCT && i < vector->type->field_count; i++) {
        steps[depth] = i;
        check_bounds(fixture, zones, is_complete, vector->children[i], steps, depth + 1);
    }
    uint32_t null_count = 0;
    uint32_t ends[2] = {0, 0};
    for (uint32_t row = 0; row < vector->count; row++) {
        null_count += vector_is_null(vector, row);
        if (vector_is_null(vector, row) || type_is_nested(vector->type)) continue;
        if (vector_is_null(vector, ends[0]) ||
            vector_compare_rows(vector, row, vector, ends[0]) < 0) {
            ends[0] = row;
        }
        if (vector_compare_rows(vector, row, vector, ends[1]) > 0) ends[1] = row;
    }
    const Bounds bounds = bounds_at(fixture, zones, steps, depth);
    if (is_complete || (bounds.null_count && !vector_is_null(bounds.null_count, 0))) {
        assert_int_equal(vector_integer(bounds.null_count, 0), null_count);
    }
    const Vector *found[] = {bounds.minimum, bounds.maximum};
    for (int end = 0; end < 2 && !type_is_nested(vector->type); end++) {
        if (!is_complete && (!found[end] || vector_is_null(found[end], 0))) continue;
        assert_int_equal(vector_compare_rows(found[end], 0, vector, ends[end]), 0);
    }
}

/* Asks for all, most, few or none of each window's rows, differently for each column. */
static void check_selections(Fixture *fixture, const DataFile *file, const Vector *table,
                             uint64_t seed)
{
    static const uint32_t per_thousand[] = {0, 0, 5, 100, 500, 980, 1000};
    Error *error = &fixture->error;
    Arena *scratch = arena_child(&fixture->arena, error);
    SplitReader *reader = NULL;
    ASSERT_OK(fixture, file->read_split(file, 0, &fixture->arena, &reader, error));
    for (uint32_t start = 0, window = 0; start < table->count; start += window) {
        arena_reset(scratch);
        ASSERT_OK(fixture, reader->advance(reader, scratch, &window, error));
        for (uint32_t column = 0; column < table->type->field_count; column++) {
            const uint32_t share = per_thousand[next_random(&seed) % COUNT_OF(per_thousand)];
            uint32_t rows[BATCH_ROWS];
            uint32_t count = 0;
            for (uint32_t row = 0; row < window; row++) {
                if (next_random(&seed) % 1000 < share) rows[count++] = row;
            }
            const Vector *vector = NULL;
            ASSERT_OK(fixture,
                      reader->decode(reader, column, rows, count, scratch, &vector, error));
            const Vector *all =
                vector_slice(table->children[column], start, window, scratch, error);
            assert_same_rows(vector, vector_select(all, rows, count, scratch, error));
        }
    }
}

static void random_tables_come_back(void **state)
{
    Fixture *fixture = *state;
    static const uint32_t null_percents[] = {0, 3, 50, 0, 97, 10, 100};
    static const uint64_t cardinalities[] = {1, 5, 300, 9000, UINT64_MAX};
    for (uint32_t round = 0; round < 35; round++) {
        const ArenaMark mark = arena_mark(&fixture->arena);
        Sampler sampler = {round, null_percents[round % 7], cardinalities[round % 5]};
        const bool has_many_pages = round % 6 == 3;
        const Type *schema = sample_schema(fixture, &sampler, 5, has_many_pages ? 1 : 3);
        const uint32_t count = has_many_pages ? 35000 : 1 + round * 29;
        const Vector *table = sample_table(fixture, &sampler, schema, count);
        use_avx2(fixture, round & 1);
        const ParquetSummary summary = sample_write(fixture, "t", table, round % 4 % 3);
        assert_int_equal(summary.row_count, count);
        uint32_t steps[8];
        check_bounds(fixture, summary.zones, true, table, steps, 0);

        use_avx2(fixture, round & 2);
        fixture->runtime.batch_rows = has_many_pages ? 1999 : 100;
        assert_same_rows(read_all(fixture, "t", schema), table);
        const DataFile *file = open_file(fixture, "t", schema);
        assert_int_equal(((const ParquetFile *)file)->stored->size, summary.size);
        check_bounds(fixture, file->zones, false, table, steps, 0);
        check_selections(fixture, file, table, round);
        arena_rewind(&fixture->arena, mark);
    }
}

static void vectors_of_any_form_are_written(void **state)
{
    Fixture *fixture = *state;
    Arena *arena = &fixture->arena;
    Error *error = &fixture->error;
    Sampler sampler = {1, 20, 50};
    const Type *schema = sample_schema(fixture, &sampler, 12, 2);
    const Vector *base = sample_table(fixture, &sampler, schema, 40);
    uint32_t rows[2500];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rows[i] = next_random(&sampler.seed) % base->count;
    }
    const Vector *parts[] = {vector_select(base, rows, COUNT_OF(rows), arena, error),
                             vector_slice(base, 3, 0, arena, error),
                             vector_repeat(base, 7, 2100, arena, error)};
    Builder *expected = builder_create(schema, 0, arena, error);
    BatchList batches = {0};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        const Batch batch = {parts[part]->count, 12, ARENA_NEW(arena, const Vector *, 12, error)};
        for (uint32_t i = 0; i < batch.column_count; i++) {
            batch.columns[i] = vector_field(parts[part], i, arena, error);
        }
        ASSERT_OK(fixture, LIST_APPEND(arena, error, &batches, batch));
        ASSERT_OK(fixture, builder_append_range(expected, parts[part], 0, batch.row_count, error));
    }
    ParquetWriter *writer = sample_writer(fixture, "t", schema, PARQUET_SNAPPY);
    ASSERT_OK(fixture, parquet_writer_write(writer, &(RowGroupContent){&batches}, error));
    ASSERT_OK(fixture, parquet_writer_finish(writer, &(ParquetSummary){0}, error));
    assert_same_rows(read_all(fixture, "t", schema), &expected->vector);
}

static Vector *table_of(Fixture *fixture, const Vector *column)
{
    const Type *schema = SCHEMA(fixture, {"a", column->type});
    Vector *table = vector_create(schema, column->count, &fixture->arena, &fixture->error);
    table->children[0] = column;
    return table;
}

static void a_growing_dictionary_is_left_midway(void **state)
{
    Fixture *fixture = *state;
    Builder *keys = builder_create(type_of(TYPE_STRING), 0, &fixture->arena, &fixture->error);
    for (uint32_t row = 0; row < 50000; row++) {
        char text[32];
        snprintf(text, sizeof text, "a sorted key, %06u", row / 4);
        ASSERT_OK(fixture, row % 19 ? builder_append_text(keys, text_of(text), &fixture->error)
                                    : builder_append_null(keys, &fixture->error));
    }
    const Vector *table = table_of(fixture, &keys->vector);
    sample_write(fixture, "t", table, PARQUET_SNAPPY);
    fixture->runtime.batch_rows = 1500;
    assert_same_rows(read_all(fixture, "t", table->type), table);

    const DataFile *file = open_file(fixture, "t", table->type);
    SplitReader *reader = NULL;
    ASSERT_OK(fixture, file->read_split(file, 0, &fixture->arena, &reader, &fixture->error));
    const Vector *windows[34];
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        uint32_t count = 0;
        ASSERT_OK(fixture, reader->advance(reader, &fixture->arena, &count, &fixture->error));
        ASSERT_OK(fixture,
                  reader->decode(reader, 0, i == 1 ? &(uint32_t){0} : NULL, i == 1 ? 1 : count,
                                 &fixture->arena, &windows[i], &fixture->error));
    }
    assert_int_equal(windows[0]->form, VECTOR_DICTIONARY);
    assert_int_equal(windows[33]->form, VECTOR_FLAT);
    assert_int_not_equal(windows[0]->base->identity, 0);
    assert_int_equal(windows[0]->base->identity, windows[2]->base->identity);
    assert_int_not_equal(windows[0]->base->identity, windows[1]->base->identity);
    assert_null(windows[1]->base->nulls);
}

static void pages_that_are_not_asked_for_are_not_read(void **state)
{
    Fixture *fixture = *state;
    Error *error = &fixture->error;
    const Type *number = type_of(TYPE_BIGINT);
    const Type *schema =
        SCHEMA(fixture, {"a", number}, {"b", type_array(number, &fixture->arena, error)});
    const Vector *table = sample_table(fixture, &(Sampler){1, 5, UINT64_MAX}, schema, 100000);
    const ParquetSummary summary = sample_write(fixture, "t", table, PARQUET_UNCOMPRESSED);
    const DataFile *file = open_file(fixture, "t", schema);
    SplitReader *reader = NULL;
    ASSERT_OK(fixture, file->read_split(file, 0, &fixture->arena, &reader, error));
    uint32_t count = 0;
    for (int window = 0; window <= 45; window++) {
        ASSERT_OK(fixture, reader->advance(reader, &fixture->arena, &count, error));
    }
    for (uint32_t column = 0; column < 2; column++) {
        const Vector *vector = NULL;
        ASSERT_OK(fixture, reader->decode(reader, column, &(uint32_t){9}, 1, &fixture->arena,
                                          &vector, error));
        assert_int_equal(vector_compare_rows(vector, 0, table->children[column], 45 * count + 9),
                         0);
    }
    assert_in_range(fixture->runtime.bytes_read, 1, summary.size / 5);
}

static void fields_are_found_by_id_or_name(void **state)
{
    Fixture *fixture = *state;
    const Type *number = type_of(TYPE_INT);
    const Type *schema = SCHEMA(fixture, {"x", number, .field_id = 1}, {"X", number, .field_id = 2},
                                {"y", number, .physical_name = "col-3", .field_id = 3},
                                {"s", SCHEMA(fixture, {"p", number}, {"q", number})});
    const Vector *table = sample_table(fixture, &(Sampler){1, 30, 1000}, schema, 50);
    sample_write(fixture, "t", table, PARQUET_SNAPPY);
    const Vector *found = read_all(
        fixture, "t",
        SCHEMA(fixture, {"X", number}, {"x", number, .field_id = 3, .is_found_by_id = true},
               {"z", number, .physical_name = "COL-3"},
               {"x", number, .field_id = 9, .is_found_by_id = true},
               {"s", SCHEMA(fixture, {"new", number}, {"Q", number, .field_id = 7})},
               {"s", SCHEMA(fixture, {"new", number})}));
    const Vector *nulls = vector_of_nulls(number, 50, &fixture->arena, &fixture->error);
    assert_same_rows(found->children[0], table->children[1]);
    assert_same_rows(found->children[1], table->children[2]);
    assert_same_rows(found->children[2], table->children[2]);
    assert_same_rows(found->children[3], nulls);
    assert_same_rows(found->children[4]->children[0], nulls);
    assert_same_rows(found->children[4]->children[1], table->children[3]->children[1]);
    assert_memory_equal(found->children[5]->nulls, table->children[3]->nulls, 50);
}

static void narrow_types_widen_and_others_are_refused(void **state)
{
    Fixture *fixture = *state;
    Arena *arena = &fixture->arena;
    Error *error = &fixture->error;
    const struct {
        const Type *stored, *wanted;
        int64_t result; /* Of -7, or 0 for a refusal. */
    } cases[] = {
        {type_of(TYPE_TINYINT), type_of(TYPE_INT), -7},
        {type_of(TYPE_INT), type_of(TYPE_BIGINT), -7},
        {type_of(TYPE_INT), type_of(TYPE_DOUBLE), -7},
        {type_of(TYPE_INT), type_decimal(12, 2, arena, error), -700},
        {type_of(TYPE_BIGINT), type_decimal(23, 3, arena, error), -7000},
        {type_decimal(5, 1, arena, error), type_decimal(30, 2, arena, error), -70},
        {type_of(TYPE_DATE), type_of(TYPE_TIMESTAMP_NTZ), -7 * INT64_C(86400000000)},
        {type_of(TYPE_BIGINT), type_of(TYPE_INT)},
        {type_of(TYPE_BIGINT), type_of(TYPE_DOUBLE)},
        {type_of(TYPE_INT), type_of(TYPE_STRING)},
        {type_of(TYPE_INT), type_array(type_of(TYPE_INT), arena, error)},
        {type_decimal(5, 2, arena, error), type_decimal(9, 1, arena, error)},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Vector *stored = vector_of_integer(cases[i].stored, -7, arena, error);
        sample_write(fixture, "t", table_of(fixture, stored), PARQUET_SNAPPY);
        const Type *wanted = SCHEMA(fixture, {"a", cases[i].wanted});
        if (cases[i].result == 0) {
            ASSERT_FAILS(fixture, sample_read(fixture, "t", wanted, &stored),
                         ERROR_FAILED_READ_FILE);
            assert_non_null(strstr(error->message, "column `a`"));
            continue;
        }
        const Vector *expected =
            cases[i].wanted->id == TYPE_DOUBLE
                ? vector_of_value(cases[i].wanted, &(double){-7}, arena, error)
                : vector_of_integer(cases[i].wanted, cases[i].result, arena, error);
        assert_same_rows(read_all(fixture, "t", wanted)->children[0], expected);
        const Zones *zones = open_file(fixture, "t", wanted)->zones;
        assert_same_rows(bounds_at(fixture, zones, &(uint32_t){0}, 1).maximum, expected);
    }
}

static void a_null_in_a_required_field_is_refused(void **state)
{
    Fixture *fixture = *state;
    const Type *number = type_of(TYPE_INT);
    const Type *loose = SCHEMA(fixture, {"s", SCHEMA(fixture, {"inner", number})});
    const Type *strict = SCHEMA(fixture, {"s", SCHEMA(fixture, {"inner", number, true})});
    const Vector *table = sample_table(fixture, &(Sampler){1, 30, 9}, loose, 50);
    const BatchList batches = sample_batches(fixture, table, 0, 50);
    ParquetWriter *writer = sample_writer(fixture, "t", strict, PARQUET_SNAPPY);
    ASSERT_FAILS(fixture,
                 parquet_writer_write(writer, &(RowGroupContent){&batches}, &fixture->error),
                 ERROR_NOT_NULL_ASSERT_VIOLATION);
    assert_non_null(strstr(fixture->error.message, "`inner`"));
}

static void long_strings_get_short_bounds(void **state)
{
    Fixture *fixture = *state;
    const struct {
        const char *unit, *last_of_maximum;
        size_t minimum_length;
    } cases[] = {{"a", "b", 1024}, {"€", "₭", 1023}, {"\xf4\x8f\xbf\xbf", NULL, 1024}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer *text = buffer_create(&fixture->arena, &fixture->error);
        while (text->length < (i == 0 ? 3 << 20 : 2000)) {
            buffer_print(text, cases[i].unit);
        }
        const Vector *table =
            table_of(fixture, vector_of_text(type_of(TYPE_STRING), buffer_text(text),
                                             &fixture->arena, &fixture->error));
        const Zones *zones = sample_write(fixture, "t", table, PARQUET_SNAPPY).zones;
        assert_same_rows(read_all(fixture, "t", table->type), table);
        const Bounds bounds = bounds_at(fixture, zones, &(uint32_t){0}, 1);
        assert_true(text_equal(vector_text(bounds.minimum, 0),
                               text_slice(buffer_text(text), 0, cases[i].minimum_length)));
        assert_true(cases[i].last_of_maximum
                        ? text_ends_with(vector_text(bounds.maximum, 0), cases[i].last_of_maximum)
                        : vector_is_null(bounds.maximum, 0));
    }
}

static void copied_chunks_keep_rows_and_statistics(void **state)
{
    Fixture *fixture = *state;
    for (uint32_t round = 0; round < 6; round++) {
        Sampler sampler = {100 + round, 15, round % 2 ? 20 : UINT64_MAX};
        const Type *schema = sample_schema(fixture, &sampler, 8, round ? 2 : 1);
        const Vector *table = sample_table(fixture, &sampler, schema, round ? 300 : 20000);
        sample_write(fixture, "source", table, PARQUET_ZSTD);
        const DataFile *source = open_file(fixture, "source", schema);

        ParquetWriter *writer = sample_writer(fixture, "copy", schema, PARQUET_SNAPPY);
        int32_t copied[8];
        for (uint32_t i = 0; i < 8; i++) {
            const bool can_copy = parquet_writer_can_copy(writer, i, source, 0, i);
            assert_int_equal(can_copy, !type_contains(schema->fields[i].type, TYPE_VOID));
            copied[i] = can_copy && i != round ? (int32_t)i : PARQUET_NOT_COPIED;
        }
        const BatchList batches = sample_batches(fixture, table, 0, table->count);
        const RowGroupContent content = {&batches, source, 0, copied};
        ASSERT_OK(fixture, parquet_writer_write(writer, &content, &fixture->error));
        ParquetSummary summary = {0};
        ASSERT_OK(fixture, parquet_writer_finish(writer, &summary, &fixture->error));
        uint32_t steps[8];
        check_bounds(fixture, summary.zones, true, table, steps, 0);
        assert_same_rows(read_all(fixture, "copy", schema), table);

        const ParquetFile *copy = (const ParquetFile *)open_file(fixture, "copy", schema);
        check_selections(fixture, &copy->data_file, table, round);
        for (uint32_t i = 0; i < 8; i++) {
            const ColumnChunk *chunk = parquet_file_chunk(copy, 0, &copy->tree.root.children[i]);
            assert_int_equal(chunk->codec, copied[i] < 0 ? CODEC_SNAPPY : CODEC_ZSTD);
            assert_int_not_equal(chunk->offset_index.offset, 0);
        }
    }
}

static void chunks_of_another_shape_are_not_copied(void **state)
{
    Fixture *fixture = *state;
    const Type *number = type_of(TYPE_INT);
    const Type *stored =
        SCHEMA(fixture, {"a", number}, {"b", number}, {"c", type_of(TYPE_TIMESTAMP)},
               {"d", SCHEMA(fixture, {"p", number})});
    const Type *wanted =
        SCHEMA(fixture, {"a", type_of(TYPE_BIGINT)}, {"b", number, true},
               {"c", type_of(TYPE_TIMESTAMP_NTZ)},
               {"d", SCHEMA(fixture, {"p", number}, {"q", number})}, {"e", number});
    sample_write(fixture, "source", sample_table(fixture, &(Sampler){1, 0, 9}, stored, 5), 0);
    const DataFile *source = open_file(fixture, "source", wanted);
    const ParquetWriter *writer = sample_writer(fixture, "copy", wanted, PARQUET_SNAPPY);
    for (uint32_t i = 0; i < wanted->field_count; i++) {
        assert_false(parquet_writer_can_copy(writer, i, source, 0, i));
    }
}

static Status write_group(void *context, size_t index, Error *error)
{
    void **arguments = context;
    return parquet_writer_write(arguments[0], &(RowGroupContent){arguments[1]}, error);
}

static void threads_share_a_file(void **state)
{
    Fixture *fixture = *state;
    Sampler sampler = {5, 10, 100};
    const Type *schema = sample_schema(fixture, &sampler, 3, 1);
    const Vector *table = sample_table(fixture, &sampler, schema, 4500);
    BatchList batches = sample_batches(fixture, table, 0, table->count);
    void *arguments[] = {sample_writer(fixture, "t", schema, PARQUET_SNAPPY), &batches};
    ASSERT_OK(fixture,
              parallel_for(fixture->runtime.pool, 8, write_group, arguments, &fixture->error));
    ASSERT_OK(fixture, parquet_writer_finish(arguments[0], &(ParquetSummary){0}, &fixture->error));
    const Vector *found = read_all(fixture, "t", schema);
    assert_int_equal(found->count, 8 * table->count);
    for (uint32_t start = 0; start < found->count; start += table->count) {
        assert_same_rows(vector_slice(found, start, table->count, &fixture->arena, &fixture->error),
                         table);
    }
}

/* Not through the store, which would wait for the disk each time. */
static Status read_altered(Fixture *fixture, Text bytes, const Type *schema, const Vector **out)
{
    FILE *file = fopen(sample_path(fixture, "altered"), "wb");
    assert_int_equal(fwrite(bytes.data, 1, bytes.length, file), bytes.length);
    assert_int_equal(fclose(file), 0);
    const Status status = sample_read(fixture, "altered", schema, out);
    if (status != STATUS_OK) assert_non_null(strstr(fixture->error.message, "/altered"));
    return status;
}

/* The field of a page header that holds the checksum becomes one that readers pass over. */
static void drop_checksums(const ParquetFile *file, char *bytes)
{
    const RowGroup *group = &file->footer.row_groups.items[0];
    const FileRange last = group->chunks.items[group->chunks.count - 1].pages;
    for (char *page = bytes + PARQUET_MAGIC_SIZE; page < bytes + last.offset + last.size;) {
        ByteReader in = bytes_reader(page, (size_t)(bytes + file->footer_offset - page));
        ByteReader fields = in;
        const PageHeader header = page_header_parse(&in);
        for (ThriftField field = {0}; field.id < 3 && thrift_next(&fields, &field);) {
            thrift_skip(&fields, field);
        }
        /* In place of the checksum, the field before it again, as a varint of the same length. */
        uint8_t *checksum = (uint8_t *)fields.next;
        bytes_take(&fields, 1);
        bytes_varint(&fields);
        const size_t length = (size_t)(fields.next - checksum);
        assert_true(length >= 5);
        checksum[0] = THRIFT_I32;
        checksum[1] = 3 * 2;
        for (size_t i = 2; i < length; i++) {
            const uint64_t bits = (uint64_t)header.compressed_size * 2 >> 7 * (i - 2) & 0x7f;
            checksum[i] = (uint8_t)(bits | (i + 1 < length ? 0x80 : 0));
        }
        checksum[length] += 0x10;
        page = (char *)in.next + header.compressed_size;
    }
}

static void damage_is_an_error_and_never_a_crash(void **state)
{
    Fixture *fixture = *state;
    fixture->memory.limit = 64 << 20;
    for (uint32_t round = 0; round < 4; round++) {
        Sampler sampler = {20 + round, 20, round < 2 ? 6 : UINT64_MAX};
        const Type *schema = sample_schema(fixture, &sampler, 4, 2);
        const Vector *table = sample_table(fixture, &sampler, schema, 40);
        sample_write(fixture, "t", table, round % 2 ? PARQUET_SNAPPY : PARQUET_UNCOMPRESSED);
        const ParquetFile *file = (const ParquetFile *)open_file(fixture, "t", schema);
        const size_t size = file->stored->size;
        char *bytes = arena_copy(&fixture->arena, file->tail, size, &fixture->error);
        const Vector *found = NULL;
        ASSERT_FAILS(fixture,
                     read_altered(fixture, (Text){bytes, round * size / 4}, schema, &found),
                     ERROR_CANNOT_READ_FILE_FOOTER);

        const ColumnChunk *chunk = &file->footer.row_groups.items[0].chunks.items[0];
        bytes[chunk->pages.offset + chunk->pages.size - 1] ^= 1;
        ASSERT_FAILS(fixture, read_altered(fixture, (Text){bytes, size}, schema, &found),
                     ERROR_FAILED_READ_FILE);
        assert_non_null(strstr(fixture->error.message, "checksum"));
        bytes[chunk->pages.offset + chunk->pages.size - 1] ^= 1;

        /* Without checksums the damage reaches the decoders. */
        drop_checksums(file, bytes);
        ASSERT_OK(fixture, read_altered(fixture, (Text){bytes, size}, schema, &found));
        assert_same_rows(found, table);
        uint32_t refusals = 0;
        for (int trial = 0; trial < 400; trial++) {
            const ArenaMark mark = arena_mark(&fixture->arena);
            const uint64_t bit = next_random(&sampler.seed) % (8 * size);
            bytes[bit / 8] ^= (char)(1 << bit % 8);
            use_avx2(fixture, trial % 2);
            refusals += read_altered(fixture, (Text){bytes, size}, schema, &found) != STATUS_OK;
            bytes[bit / 8] ^= (char)(1 << bit % 8);
            arena_rewind(&fixture->arena, mark);
        }
        assert_true(refusals > 0);
    }
}

static void schemas_merge_unless_told_not_to(void **state)
{
    Fixture *fixture = *state;
    const Type *number = type_of(TYPE_INT);
    const Type *schemas[] = {
        SCHEMA(fixture, {"a", number}, {"s", SCHEMA(fixture, {"p", number})}),
        SCHEMA(fixture, {"S", SCHEMA(fixture, {"q", number})}, {"b", type_of(TYPE_DATE)}),
        SCHEMA(fixture, {"a", type_of(TYPE_STRING)}),
    };
    FileInfo files[3];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char name[] = {(char)('0' + i), 0};
        const Vector *table = sample_table(fixture, &(Sampler){1, 0, 9}, schemas[i], 5);
        files[i] =
            (FileInfo){sample_path(fixture, name), sample_write(fixture, name, table, 0).size};
    }
    const Properties merging = {&(Property){"mergeschema", "TRUE"}, 1};
    const Properties first_only = {&(Property){"mergeSchema", "false"}, 1};
    const Properties unknown = {&(Property){"header", "true"}, 1};
    Layout layout = {0};
#define INSPECT(count, options)                                                                    \
    parquet_format.inspect(&fixture->runtime, &(FileList){files, count}, options, NULL,            \
                           &fixture->arena, &layout, &fixture->error)
    ASSERT_OK(fixture, INSPECT(3, &first_only));
    assert_true(type_equal(layout.schema, schemas[0]));
    ASSERT_OK(fixture, INSPECT(2, &merging));
    assert_string_equal(type_name(layout.schema).text,
                        "struct<a:int,s:struct<p:int,q:int>,b:date>");
    assert_int_equal(layout.estimated_rows, 10);
    ASSERT_FAILS(fixture, INSPECT(3, &merging), ERROR_CANNOT_MERGE_SCHEMAS);
    ASSERT_FAILS(fixture, INSPECT(1, &unknown), ERROR_INVALID_OPTIONS);
#undef INSPECT
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(random_tables_come_back),
        FIXTURE_TEST(vectors_of_any_form_are_written),
        FIXTURE_TEST(a_growing_dictionary_is_left_midway),
        FIXTURE_TEST(pages_that_are_not_asked_for_are_not_read),
        FIXTURE_TEST(fields_are_found_by_id_or_name),
        FIXTURE_TEST(narrow_types_widen_and_others_are_refused),
        FIXTURE_TEST(a_null_in_a_required_field_is_refused),
        FIXTURE_TEST(long_strings_get_short_bounds),
        FIXTURE_TEST(copied_chunks_keep_rows_and_statistics),
        FIXTURE_TEST(chunks_of_another_shape_are_not_copied),
        FIXTURE_TEST(threads_share_a_file),
        FIXTURE_TEST(damage_is_an_error_and_never_a_crash),
        FIXTURE_TEST(schemas_merge_unless_told_not_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
