#include "support/parquet_samples.h"

#include "base/decimal.h"
#include "store/path.h"

#include <math.h>

static uint64_t below(Sampler *sampler, uint64_t limit)
{
    return next_random(&sampler->seed) % limit;
}

static const Type *sample_nested(Fixture *fixture, TypeId id, const Field *fields, uint32_t count)
{
    const Field *copy =
        arena_copy(&fixture->arena, fields, count * sizeof *fields, &fixture->error);
    const Type *type = type_nested(id, copy, count, &fixture->arena, &fixture->error);
    assert_non_null(type);
    return type;
}

const Type *sample_struct(Fixture *fixture, const Field *fields, uint32_t count)
{
    return sample_nested(fixture, TYPE_STRUCT, fields, count);
}

static const Type *sample_type(Fixture *fixture, Sampler *sampler, int depth);

static const Type *sample_fields(Fixture *fixture, Sampler *sampler, TypeId id, uint32_t count,
                                 int depth)
{
    Field *fields = ARENA_NEW(&fixture->arena, Field, count, &fixture->error);
    for (uint32_t i = 0; i < count; i++) {
        const bool is_key = id == TYPE_MAP && i == 0;
        fields[i].name = arena_printf(&fixture->arena, &fixture->error, "f%u", i);
        fields[i].type = is_key ? type_of(TYPE_STRING) : sample_type(fixture, sampler, depth);
        fields[i].not_null = is_key || (below(sampler, 4) == 0 && fields[i].type->id != TYPE_VOID);
    }
    return sample_nested(fixture, id, fields, count);
}

static const Type *sample_type(Fixture *fixture, Sampler *sampler, int depth)
{
    if (depth > 0 && below(sampler, 2)) {
        const TypeId id = TYPE_ARRAY + below(sampler, 3);
        const uint32_t count = id == TYPE_STRUCT ? 1 + below(sampler, 3) : 1 + (id == TYPE_MAP);
        return sample_fields(fixture, sampler, id, count, depth - 1);
    }
    TypeId id = below(sampler, TYPE_BINARY);
    id += id >= TYPE_INTERVAL_CALENDAR; /* That one is written as text, and does not come back. */
    if (id == TYPE_INTERVAL_YEAR_MONTH) return type_of(TYPE_STRING);
    if (id != TYPE_DECIMAL && id != TYPE_INTERVAL_DAY_TIME) return type_of(id);
    const int precision = 1 + (int)below(sampler, DECIMAL_MAX_PRECISION);
    return type_decimal(precision, precision / 3, &fixture->arena, &fixture->error);
}

const Type *sample_schema(Fixture *fixture, Sampler *sampler, uint32_t column_count, int depth)
{
    return sample_fields(fixture, sampler, TYPE_STRUCT, column_count, depth);
}

static Status append_leaf(Builder *builder, uint64_t seed, Error *error)
{
    const Type *type = builder->vector.type;
    const uint64_t bits = next_random(&seed);
    if (type->storage == STORAGE_STRING) {
        char text[40];
        for (size_t i = 0; i < sizeof text; i++) {
            text[i] = (char)('a' + next_random(&seed) % 3);
        }
        return builder_append_text(builder, (Text){text, bits % sizeof text}, error);
    }
    if (type_is_floating(type)) {
        const double wide = bits % 997 == 0 ? NAN : (double)(int32_t)bits / 64;
        const float narrow = (float)wide;
        return builder_append_value(builder, type->id == TYPE_FLOAT ? (const void *)&narrow : &wide,
                                    error);
    }
    Int128 value = (Int128)((UInt128)next_random(&seed) << 64 | bits);
    if (type->id == TYPE_BOOLEAN) value &= 1;
    if (type->id == TYPE_DECIMAL) value %= powers_of_ten[type->precision];
    return builder_append_integer(builder, value, error);
}

static Status append_value(Builder *builder, Sampler *sampler, bool not_null, Error *error)
{
    const Type *type = builder->vector.type;
    if (type->id == TYPE_VOID || (!not_null && below(sampler, 100) < sampler->null_percent)) {
        return builder_append_null(builder, error);
    }
    if (!type_is_nested(type)) {
        return append_leaf(builder, below(sampler, sampler->cardinality), error);
    }
    for (uint64_t left = type->id == TYPE_STRUCT ? 1 : below(sampler, 4); left > 0; left--) {
        for (uint32_t i = 0; i < type->field_count; i++) {
            TRY(append_value(builder->children[i], sampler, type->fields[i].not_null, error));
        }
    }
    return builder_close_row(builder, error);
}

const Vector *sample_table(Fixture *fixture, Sampler *sampler, const Type *schema, uint32_t count)
{
    Builder *builder = builder_create(schema, count, &fixture->arena, &fixture->error);
    for (uint32_t row = 0; row < count; row++) {
        ASSERT_OK(fixture, append_value(builder, sampler, true, &fixture->error));
    }
    return &builder->vector;
}

const char *sample_path(Fixture *fixture, const char *name)
{
    return path_join(fixture->folder, name, &fixture->arena, &fixture->error);
}

ParquetWriter *sample_writer(Fixture *fixture, const char *name, const Type *schema,
                             ParquetCompression compression)
{
    Store *store = fixture->runtime.store;
    StoreWriter *target = NULL;
    ParquetWriter *writer = NULL;
    ASSERT_OK(fixture, store->create(store, sample_path(fixture, name), PUT_REPLACE,
                                     &fixture->arena, &target, &fixture->error));
    ASSERT_OK(fixture, parquet_writer_open(&fixture->runtime, schema, (ParquetOptions){compression},
                                           target, &fixture->arena, &writer, &fixture->error));
    return writer;
}

BatchList sample_batches(Fixture *fixture, const Vector *table, uint32_t start, uint32_t count)
{
    Batch batch = {table->count, table->type->field_count, table->children};
    ASSERT_OK(fixture, batch_slice(&batch, start, count, &fixture->arena, &batch, &fixture->error));
    BatchList batches = {0};
    ASSERT_OK(fixture, LIST_APPEND(&fixture->arena, &fixture->error, &batches, batch));
    return batches;
}

ParquetSummary sample_write(Fixture *fixture, const char *name, const Vector *table,
                            ParquetCompression compression)
{
    ParquetWriter *writer = sample_writer(fixture, name, table->type, compression);
    const BatchList batches = sample_batches(fixture, table, 0, table->count);
    ASSERT_OK(fixture, parquet_writer_write(writer, &(RowGroupContent){&batches}, &fixture->error));
    ParquetSummary summary = {0};
    ASSERT_OK(fixture, parquet_writer_finish(writer, &summary, &fixture->error));
    return summary;
}

Status sample_open(Fixture *fixture, const char *name, const Type *wanted, const DataFile **out)
{
    const OpenRequest request = {&(FileInfo){sample_path(fixture, name)}, .wanted = wanted};
    return parquet_format.open(&fixture->runtime, &request, &fixture->arena, out, &fixture->error);
}

static Status append_split(SplitReader *reader, Builder *table, Arena *scratch, Error *error)
{
    for (;;) {
        arena_reset(scratch);
        uint32_t count;
        TRY(reader->advance(reader, scratch, &count, error));
        if (count == 0) return STATUS_OK;
        for (uint32_t i = 0; i < table->vector.type->field_count; i++) {
            const Vector *vector;
            TRY(reader->decode(reader, i, NULL, count, scratch, &vector, error));
            TRY(builder_append_range(table->children[i], vector, 0, count, error));
        }
        for (uint32_t row = 0; row < count; row++) {
            TRY(builder_close_row(table, error));
        }
    }
}

Status sample_read(Fixture *fixture, const char *name, const Type *wanted, const Vector **table)
{
    Error *error = &fixture->error;
    const DataFile *file;
    TRY(sample_open(fixture, name, wanted, &file));
    Builder *builder = builder_create(wanted, 0, &fixture->arena, error);
    Arena *scratch = arena_child(&fixture->arena, error);
    NEED(builder && scratch);
    for (uint32_t split = 0; split < file->split_count; split++) {
        SplitReader *reader;
        TRY(file->read_split(file, split, &fixture->arena, &reader, error));
        TRY(append_split(reader, builder, scratch, error));
    }
    *table = &builder->vector;
    return STATUS_OK;
}

void assert_same_rows(const Vector *left, const Vector *right)
{
    assert_int_equal(left->count, right->count);
    for (uint32_t row = 0; row < left->count; row++) {
        if (vector_compare_rows(left, row, right, row) != 0) {
            fail_msg("row %u of %s differs", row, type_name(left->type).text);
        }
    }
}
