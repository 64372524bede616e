/* The parts of the Parquet reader that silt's own files do not reach, against the examples of the
 * format's specification and against libraries. */
#include "support/fixture.h"

#include "base/calendar.h"
#include "format/binary/snappy.h"
#include "format/binary/snappy_write.h"
#include "format/parquet/bounds.h"
#include "format/parquet/encode_kernels.h"
#include "format/parquet/encodings.h"

#include <math.h>
#include <snappy-c.h>

#define BYTES(literal) ((Text){literal, sizeof(literal) - 1})

/* A copy with exactly the padding that decoders may rely on. */
static ByteReader padded(Fixture *fixture, Text bytes)
{
    char *copy =
        arena_allocate_zeroed(&fixture->arena, bytes.length + PAGE_PADDING, &fixture->error);
    return bytes_reader(memcpy(copy, bytes.data, bytes.length), bytes.length);
}

static void bits_unpack_at_every_width_and_start(void **state)
{
    Fixture *fixture = *state;
    uint64_t seed = 1;
    uint64_t words[64];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        words[i] = next_random(&seed);
    }
    for (int pass = 0; pass < 2; pass++, fixture->runtime.use_avx2 = false) {
        const DecodeKernels *kernels = KERNELS(&fixture->runtime, parquet_decode_kernels);
        const EncodeKernels *encoder = KERNELS(&fixture->runtime, parquet_encode_kernels);
        for (uint32_t width = 1; width <= 32; width++) {
            enum { COUNT = 64 };
            const uint8_t *packed = padded(fixture, (Text){(char *)words, COUNT / 8 * width}).next;
            uint32_t expected[COUNT] = {0};
            for (uint32_t bit = 0; bit < COUNT * width; bit++) {
                expected[bit / width] |= (uint32_t)(packed[bit / 8] >> bit % 8 & 1) << bit % width;
            }
            for (uint32_t first = 0; first < 20; first++) {
                const uint32_t count = COUNT - first - first % 3;
                uint32_t found[COUNT];
                uint32_t greatest = 0;
                for (uint32_t i = 0; i < count; i++) {
                    greatest = MAX(greatest, expected[first + i]);
                }
                assert_int_equal(kernels->unpack(packed, width, first, count, found), greatest);
                assert_memory_equal(found, expected + first, count * sizeof *found);
            }
            if (width > 16) continue;
            uint8_t again[2 * COUNT + ENCODE_SLACK];
            encoder->pack(expected, COUNT / 8, width, again);
            assert_memory_equal(again, packed, COUNT / 8 * width);
        }
    }
}

static void runs_follow_the_specification(void **state)
{
    Fixture *fixture = *state;
    const DecodeKernels *kernels = KERNELS(&fixture->runtime, parquet_decode_kernels);
    /* Its example of 0 to 7 in three bits each, and then three times 5. */
    const RunReader start = {padded(fixture, BYTES("\x03\x88\xc6\xfa\x06\x05")), 3};
    uint32_t found[12];
    RunReader runs = start;
    assert_true(runs_read(&runs, kernels, 11, 8, found));
    assert_memory_equal(found, ((uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 5, 5, 5}), 44);
    assert_false(runs_skip(&runs, 1));
    runs = start;
    assert_true(runs_pick(&runs, (uint32_t[]){102, 107, 109}, 100, 3, 8, found));
    assert_memory_equal(found, ((uint32_t[]){2, 7, 5}), 12);
    runs = start;
    assert_false(runs_read(&runs, kernels, 8, 7, found));
}

static Status make_plain(Fixture *fixture, PhysicalType physical, PageEncoding encoding,
                         uint32_t count, ByteReader *values)
{
    return values_make_plain(KERNELS(&fixture->runtime, parquet_decode_kernels),
                             &(SchemaElement){.physical = physical}, encoding, count, values,
                             &(PageSpace){0}, &fixture->arena, &fixture->arena, &fixture->error);
}

static void other_encodings_become_plain(void **state)
{
    Fixture *fixture = *state;
    /* The specification's examples, in blocks of one miniblock of eight. */
    const struct {
        PhysicalType physical;
        PageEncoding encoding;
        uint32_t count;
        Text encoded, plain;
    } cases[] = {
        {PHYSICAL_INT32, ENCODING_DELTA_BINARY_PACKED, 8, BYTES("\x08\x01\x08\x0e\x03\x02\xc0\x3f"),
         BYTES("\7\0\0\0\5\0\0\0\3\0\0\0\1\0\0\0\2\0\0\0\3\0\0\0\4\0\0\0\5\0\0\0")},
        {PHYSICAL_BYTE_ARRAY, ENCODING_DELTA_LENGTH_BYTE_ARRAY, 4,
         BYTES("\x08\x01\x04\x0a\x00\x01\x02HelloWorldFoobarABCDEF"),
         BYTES("\5\0\0\0Hello\5\0\0\0World\6\0\0\0Foobar\6\0\0\0ABCDEF")},
        {PHYSICAL_BYTE_ARRAY, ENCODING_DELTA_BYTE_ARRAY, 4,
         BYTES(
             "\x08\x01\x04\x00\x03\x03\x44\x01\0\x08\x01\x04\x08\x03\x03\x70\0\0axislebabbleyhood"),
         BYTES("\4\0\0\0axis\4\0\0\0axle\6\0\0\0babble\10\0\0\0babyhood")},
        {PHYSICAL_FLOAT, ENCODING_BYTE_STREAM_SPLIT, 3,
         BYTES("\xaa\x00\xa3\xbb\x11\xb4\xcc\x22\xc5\xdd\x33\xd6"),
         BYTES("\xaa\xbb\xcc\xdd\x00\x11\x22\x33\xa3\xb4\xc5\xd6")},
        {PHYSICAL_BOOLEAN, ENCODING_RLE, 5, BYTES("\4\0\0\0\4\1\3\5"), BYTES("\1\1\1\0\1")},
    };
    fixture->memory.limit = 16 << 20;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
#define MAKE_PLAIN(values)                                                                         \
    make_plain(fixture, cases[i].physical, cases[i].encoding, cases[i].count, values)
        const Text encoded = cases[i].encoded;
        ByteReader values = padded(fixture, encoded);
        ASSERT_OK(fixture, MAKE_PLAIN(&values));
        assert_true(
            text_equal((Text){(const char *)values.next, bytes_left(&values)}, cases[i].plain));
        for (size_t length = 0; length < encoded.length; length++) {
            values = padded(fixture, text_slice(encoded, 0, length));
            ASSERT_FAILS(fixture, MAKE_PLAIN(&values), ERROR_FAILED_READ_FILE);
        }
        for (size_t bit = 0; bit < 8 * encoded.length; bit++) {
            values = padded(fixture, encoded);
            ((uint8_t *)values.next)[bit / 8] ^= 1 << bit % 8;
            if (MAKE_PLAIN(&values) == STATUS_OK) continue;
            assert_int_equal(fixture->error.error_class, ERROR_FAILED_READ_FILE);
        }
#undef MAKE_PLAIN
    }
}

static void check_snappy(Fixture *fixture, Text stream, size_t size)
{
    const ArenaMark mark = arena_mark(&fixture->arena);
    char *expected = arena_allocate(&fixture->arena, size, &fixture->error);
    uint8_t *found = arena_allocate(&fixture->arena, size + PAGE_PADDING, &fixture->error);
    size_t produced = size;
    const bool is_valid =
        snappy_uncompress(stream.data, stream.length, expected, &produced) == SNAPPY_OK &&
        produced == size;
    stream.data = (const char *)padded(fixture, stream).next;
    assert_int_equal(snappy_expand(stream, found, size), is_valid);
    if (is_valid) assert_int_equal(memcmp(found, expected, size), 0);
    arena_rewind(&fixture->arena, mark);
}

static void the_library_expands_compressed_words(void **state)
{
    Fixture *fixture = *state;
    uint64_t seed = 1;
    for (int round = 0; round < 260; round++) {
        const size_t size = round < 20 ? (size_t)round : next_random(&seed) % 150000;
        const size_t room = snappy_max_compressed_length(size);
        char *raw = arena_allocate_zeroed(&fixture->arena, size + PAGE_PADDING, &fixture->error);
        char *stream = arena_allocate(&fixture->arena, room, &fixture->error);
        char *again = arena_allocate(&fixture->arena, size, &fixture->error);
        /* Of every width, with runs and repeated stretches. */
        for (size_t at = size % 8; at < size; at += 8) {
            const size_t back = (size_t)8 << round % 11;
            const bool repeats = at >= back && next_random(&seed) % 16 < (uint64_t)round % 17;
            store_uint64(raw + at,
                         repeats ? load_uint64(raw + at - back) : next_random(&seed) >> round % 64);
        }
        const size_t length = (round % 3 ? snappy_compress_words : snappy_compress_text)(
            (Text){raw, size}, (uint8_t *)stream);
        size_t produced = size;
        assert_int_equal(snappy_uncompress(stream, length, again, &produced), SNAPPY_OK);
        assert_true(text_equal((Text){again, produced}, (Text){raw, size}));
        check_snappy(fixture, (Text){stream, length}, size);
        stream[next_random(&seed) % length] ^= (char)(1 << round % 8);
        check_snappy(fixture, (Text){stream, length}, size);
    }
}

/* In an Avro file a checksum follows the stream, and it may look like one more element. */
static void snappy_ignores_what_follows_the_stream(void **state)
{
    uint8_t stream[16 + PAGE_PADDING] = "\x0d\x1c"
                                        "abcdefgh\x01\x08\x00z";
    const Text input = {(const char *)stream, 14};
    for (int follower = 0; follower < 256; follower++) {
        stream[input.length] = (uint8_t)follower;
        stream[input.length + 1] = 8;
        uint8_t found[13 + PAGE_PADDING];
        assert_true(snappy_expand(input, found, 13));
        assert_memory_equal(found, "abcdefghabcdz", 13);
    }
}

static void snappy_agrees_with_its_library(void **state)
{
    Fixture *fixture = *state;
    /* Compressors make no copy with a distance of four bytes. */
    check_snappy(fixture, BYTES("\x07\x04xy\x13\x02\0\0\0"), 7);
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        char raw[3000 + PAGE_PADDING] = {0};
        const size_t size = next_random(&seed) % (sizeof raw - PAGE_PADDING);
        for (size_t done = 0; done < size;) {
            const size_t distance = next_random(&seed) % (round % 2 ? 20 : 2500);
            for (size_t left = 1 + next_random(&seed) % (round + 1); left && done < size; left--) {
                raw[done] =
                    distance && distance <= done ? raw[done - distance] : (char)next_random(&seed);
                done++;
            }
        }
        char stream[2 * sizeof raw];
        size_t length = snappy_compress_text((Text){raw, size}, (uint8_t *)stream);
        char again[sizeof raw];
        size_t produced = size;
        assert_int_equal(snappy_uncompress(stream, length, again, &produced), SNAPPY_OK);
        assert_true(text_equal((Text){again, produced}, (Text){raw, size}));
        length = sizeof stream;
        assert_int_equal(snappy_compress(raw, size, stream, &length), SNAPPY_OK);
        check_snappy(fixture, (Text){stream, length}, size);
        check_snappy(fixture, (Text){stream, length - 1}, size);
        for (int trial = 0; trial < 20; trial++) {
            const uint64_t bit = next_random(&seed) % (8 * length);
            stream[bit / 8] ^= (char)(1 << bit % 8);
            check_snappy(fixture, (Text){stream, length}, size);
            stream[bit / 8] ^= (char)(1 << bit % 8);
        }
    }
}

static SchemaElement group(const char *name, Repetition repetition, int32_t children,
                           AnnotationKind kind)
{
    return (SchemaElement){text_of(name), repetition, true, children, .annotation = {kind}};
}

static SchemaElement leaf(const char *name, Repetition repetition)
{
    return (SchemaElement){text_of(name), repetition, .physical = PHYSICAL_INT32};
}

static Status build_tree(Fixture *fixture, SchemaElement *elements, uint32_t count, SchemaTree *out)
{
    return schema_tree_build(&(SchemaElements){elements, count}, &fixture->arena, out,
                             &fixture->error);
}

static void legacy_lists_follow_the_specification(void **state)
{
    Fixture *fixture = *state;
    const Repetition many = REPETITION_REPEATED;
    const SchemaElement root = group("schema", 0, 1, 0);
    const SchemaElement list = group("l", REPETITION_OPTIONAL, 1, ANNOTATION_LIST);
    struct {
        const char *type;
        uint32_t count;
        SchemaElement elements[5];
    } cases[] = {
        {"array<int>", 2, {root, leaf("l", many)}},
        {"array<int>", 3, {root, list, leaf("element", many)}},
        {"array<struct<a:int,b:int>>",
         5,
         {root, list, group("e", many, 2, 0), leaf("a", 0), leaf("b", 0)}},
        {"array<array<int>>",
         4,
         {root, list, group("array", many, 1, ANNOTATION_LIST), leaf("array", many)}},
        {"array<struct<a:int>>", 4, {root, list, group("array", many, 1, 0), leaf("a", 0)}},
        {"array<struct<a:int>>", 4, {root, list, group("l_tuple", many, 1, 0), leaf("a", 0)}},
        {"array<int>", 4, {root, list, group("bag", many, 1, 0), leaf("a", REPETITION_OPTIONAL)}},
        {"map<int,void>",
         4,
         {root, group("m", 0, 1, ANNOTATION_MAP), group("map", many, 1, 0), leaf("k", 0)}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SchemaTree tree;
        ASSERT_FAILS(fixture, build_tree(fixture, cases[i].elements, cases[i].count - 1, &tree),
                     ERROR_CANNOT_READ_FILE_FOOTER);
        ASSERT_OK(fixture, build_tree(fixture, cases[i].elements, cases[i].count, &tree));
        assert_string_equal(type_name(tree.root.type->fields[0].type).text, cases[i].type);
    }

    SchemaElement deep[TYPE_MAX_DEPTH + 2];
    for (size_t i = 0; i < COUNT_OF(deep); i++) {
        deep[i] = i + 1 < COUNT_OF(deep) ? group("g", REPETITION_OPTIONAL, 1, 0) : leaf("a", 0);
    }
    SchemaTree tree;
    ASSERT_OK(fixture, build_tree(fixture, deep + 1, COUNT_OF(deep) - 1, &tree));
    ASSERT_FAILS(fixture, build_tree(fixture, deep, COUNT_OF(deep), &tree), ERROR_LIMIT_EXCEEDED);
}

/* A file of one optional leaf and one chunk, of which there is only the footer. */
static ParquetFile *footer_of(Fixture *fixture, PhysicalType physical, Annotation annotation)
{
    Arena *arena = &fixture->arena;
    Error *error = &fixture->error;
    ParquetFile *file = ARENA_NEW(arena, ParquetFile, 1, error);
    SchemaElement column = leaf("a", REPETITION_OPTIONAL);
    column.physical = physical;
    column.annotation = annotation;
    RowGroup rows = {10};
    ASSERT_OK(fixture, LIST_APPEND(arena, error, &rows.chunks, (ColumnChunk){.entry_count = 10}));
    ASSERT_OK(fixture, LIST_APPEND(arena, error, &file->footer.row_groups, rows));
    ASSERT_OK(fixture, LIST_APPEND(arena, error, &file->footer.orders, ORDER_OF_TYPE));
    ASSERT_OK(fixture, LIST_APPEND(arena, error, &file->footer.schema, group("schema", 0, 1, 0)));
    ASSERT_OK(fixture, LIST_APPEND(arena, error, &file->footer.schema, column));
    ASSERT_OK(fixture, schema_tree_build(&file->footer.schema, arena, &file->tree, error));
    return file;
}

static Status convert_one(Fixture *fixture, const ParquetFile *file, int64_t value, void *out)
{
    const SchemaNode *column = file->tree.root.children;
    Conversion conversion;
    assert_true(conversion_plan(KERNELS(&fixture->runtime, parquet_decode_kernels), &file->footer,
                                column, column->type, &conversion));
    return conversion_run(&conversion, padded(fixture, (Text){(char *)&value, 8}).next, 1, out,
                          &fixture->arena, &fixture->error);
}

static void the_legacy_calendar_keeps_year_month_and_day(void **state)
{
    Fixture *fixture = *state;
    /* Julian dates, by their Julian day numbers. */
    const struct {
        int64_t number;
        CivilDate date;
    } cases[] = {{2299161, {1582, 10, 15}}, {2299160, {1582, 10, 4}}, {1721424, {1, 1, 1}},
                 {2086308, {1000, 1, 1}},   {2086367, {1000, 3, 1}},  {2086368, {1000, 3, 1}}};
    ParquetFile *dates = footer_of(fixture, PHYSICAL_INT32, (Annotation){ANNOTATION_DATE});
    ParquetFile *times =
        footer_of(fixture, PHYSICAL_INT64,
                  (Annotation){ANNOTATION_TIMESTAMP, .is_utc = true, .tick = TICK_MILLIS});
    times->footer.spark_version = text_of("3.5.1");
    times->footer.spark_legacy_datetime = true;
    int64_t micros = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int64_t stored = cases[i].number - 2440588;
        int32_t day = 0;
        dates->footer.spark_version = text_of("3.0.0");
        ASSERT_OK(fixture, convert_one(fixture, dates, stored, &day));
        assert_int_equal(day, stored);
        dates->footer.spark_version = text_of("2.4.8");
        ASSERT_OK(fixture, convert_one(fixture, dates, stored, &day));
        assert_int_equal(day, days_from_civil(cases[i].date));
        ASSERT_OK(fixture, convert_one(fixture, times, stored * 86400000 + 5, &micros));
        assert_int_equal(micros, day * MICROS_PER_DAY + 5000);
    }
    times->footer.spark_time_zone = text_of("Europe/Paris");
    ASSERT_OK(fixture, convert_one(fixture, times, -1, &micros));
    ASSERT_FAILS(fixture, convert_one(fixture, times, -3000000000000, &micros),
                 ERROR_UNSUPPORTED_FEATURE);
    ASSERT_FAILS(fixture, convert_one(fixture, times, INT64_MAX, &micros), ERROR_FAILED_READ_FILE);
}

static void doubtful_bounds_are_not_trusted(void **state)
{
    Fixture *fixture = *state;
    const Text one = {(const char *)&(double){1}, 8};
    const Text nan = {(const char *)&(double){NAN}, 8};
    const ChunkStatistics old = {.signed_minimum = one, .signed_maximum = one};
    const struct {
        PhysicalType physical;
        ChunkStatistics statistics;
        int trusted_count; /* 1 for the minimum alone. */
        bool lacks_order;
        Annotation annotation;
    } cases[] = {
        {PHYSICAL_DOUBLE, {one, one, .nan_count = 0}, 2},
        {PHYSICAL_DOUBLE, {one, one, .nan_count = -1}, 0},
        {PHYSICAL_DOUBLE, {one, one, .nan_count = 3}, 1},
        {PHYSICAL_DOUBLE, {one, nan, .nan_count = 10}, 0},
        {PHYSICAL_INT64, old, 2, true},
        {PHYSICAL_INT64, old, 0, false, {ANNOTATION_INTEGER, .bit_width = 64, .is_unsigned = true}},
        {PHYSICAL_BYTE_ARRAY, old, 0},
        {PHYSICAL_BYTE_ARRAY, {one, one}, 2},
        {PHYSICAL_BYTE_ARRAY, {one, one}, 0, true},
        {PHYSICAL_BYTE_ARRAY, {one, one}, 0, false, {ANNOTATION_OTHER}},
        {PHYSICAL_BYTE_ARRAY, {one, one}, 0, false, {ANNOTATION_DECIMAL, .precision = 25}},
        {PHYSICAL_INT96, {one, one}, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ParquetFile *file = footer_of(fixture, cases[i].physical, cases[i].annotation);
        file->footer.row_groups.items[0].chunks.items[0].statistics = cases[i].statistics;
        file->footer.orders.count = !cases[i].lacks_order;
        const ChunkStatistics trusted = trusted_statistics(file, 0, file->tree.root.children);
        assert_int_equal(trusted.minimum.data != NULL, cases[i].trusted_count >= 1);
        assert_int_equal(trusted.maximum.data != NULL, cases[i].trusted_count == 2);
    }
}

static void null_counts_of_polars_are_not_trusted(void **state)
{
    ParquetFile *file = footer_of(*state, PHYSICAL_INT32, (Annotation){0});
    ChunkStatistics *stated = &file->footer.row_groups.items[0].chunks.items[0].statistics;
    stated->null_count = 10;
    assert_int_equal(trusted_statistics(file, 0, file->tree.root.children).null_count, 10);
    file->footer.created_by = text_of("Polars");
    assert_int_equal(trusted_statistics(file, 0, file->tree.root.children).null_count, -1);
    stated->null_count = 0;
    assert_int_equal(trusted_statistics(file, 0, file->tree.root.children).null_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(bits_unpack_at_every_width_and_start),
        FIXTURE_TEST(runs_follow_the_specification),
        FIXTURE_TEST(other_encodings_become_plain),
        FIXTURE_TEST(snappy_agrees_with_its_library),
        FIXTURE_TEST(snappy_ignores_what_follows_the_stream),
        FIXTURE_TEST(the_library_expands_compressed_words),
        FIXTURE_TEST(legacy_lists_follow_the_specification),
        FIXTURE_TEST(the_legacy_calendar_keeps_year_month_and_day),
        FIXTURE_TEST(doubtful_bounds_are_not_trusted),
        FIXTURE_TEST(null_counts_of_polars_are_not_trusted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
