/* Statistics and partition values: what is read is safe, and what is written holds. */
#include "column/value_text.h"
#include "delta/statistics.h"
#include "support/delta_fixture.h"

#define OWN "own" OWN_FILE_SUFFIX
#define STATS(rows, minimum, maximum, nulls, more)                                                 \
    ",'stats':'{`numRecords`:" #rows ",`minValues`:{`c`:" minimum "},`maxValues`:{`c`:" maximum    \
    "},`nullCount`:{`c`:" #nulls "}" more "}'"
#define TABLE(type) PLAIN_PROTOCOL METADATA(FIELD("c", type), "", "")
#define PARTITIONED(type)                                                                          \
    PLAIN_PROTOCOL METADATA(FIELD("c", type) "," FIELD("d", "long"), "'c'", "")
#define PARTITION(path, value)                                                                     \
    ADD_WITH(path, ",'partitionValues':{'c':" value "},'stats':'{`numRecords`:1}'")

static const ColumnPath first_column = {(const uint32_t[]){0}, 1};

static const char *spell(Fixture *fixture, const Vector *vector)
{
    Buffer text = {.memory = &fixture->memory};
    for (uint32_t row = 0; vector && row < vector->count; row++) {
        if (row) buffer_append_byte(&text, '|');
        format_value(vector, row, NULL, &text);
    }
    return buffer_finish(&text, &fixture->arena, &fixture->error);
}

static Bounds bounds_in(Fixture *fixture, const char *commit)
{
    put_commit(fixture, 0, commit);
    const Zones *zones = &open_table(fixture)->zones;
    Bounds bounds = {0};
    ASSERT_OK(fixture,
              zones->bounds(zones, first_column, &fixture->arena, &bounds, &fixture->error));
    return bounds;
}

static void missing_or_malformed_statistics_are_unknown(void **state)
{
    Fixture *fixture = *state;
    const Bounds bounds = bounds_in(
        fixture, TABLE("long") ADD("none")
                     ADD_WITH("other", ",'stats':'{`numRecords`:1,`minValues`:{`x`:1}}'")
                         ADD_WITH("cut", ",'stats':'{`minValues`:{`c`:1},`maxV'")
                             ADD_WITH("odd", STATS(1, "`low`", "1e17", -1, ""))
                                 ADD_WITH("exact", STATS(2, "-1", "9007199254740993", 1, "")));
    assert_string_equal(spell(fixture, bounds.minimum), "null|null|null|null|-1");
    assert_string_equal(spell(fixture, bounds.maximum), "null|null|null|null|9007199254740993");
    assert_string_equal(spell(fixture, bounds.null_count), "null|null|null|null|1");
    assert_true(snapshot_row_count(open_table(fixture), NULL) == ABSENT);
    assert_int_equal(snapshot_row_count(open_table(fixture), (const uint8_t[]){0, 1, 0, 0, 1}), 3);
}

static void bounds_are_widened_for_what_writers_lose(void **state)
{
    Fixture *fixture = *state;
    Bounds bounds = bounds_in(
        fixture, TABLE("timestamp") ADD_WITH(OWN, STATS(1, "`2024-01-01T01:00:00.123+01:00`",
                                                        "`2024-01-01T00:00:00.123Z`", 0, "")));
    assert_string_equal(spell(fixture, bounds.minimum), "2024-01-01 00:00:00.123");
    assert_string_equal(spell(fixture, bounds.maximum), "2024-01-01 00:00:00.124");

    bounds = bounds_in(fixture, TABLE("double") ADD_WITH("a", STATS(1, "1.5", "2.5", 0, ""))
                                    ADD_WITH("b", STATS(1, "`NaN`", "NaN", 0, ""))
                                        ADD_WITH(OWN, STATS(1, "1.5", "2.5", 0, "")));
    assert_string_equal(spell(fixture, bounds.minimum), "1.5|null|1.5");
    assert_string_equal(spell(fixture, bounds.maximum), "null|null|2.5");

    /* 12345678901234567.89 as a double. */
    bounds = bounds_in(fixture,
                       TABLE("decimal(20,2)") ADD_WITH(
                           "a", STATS(1, "1.2345678901234568e16", "1.2345678901234568e16", 0, ""))
                           ADD_WITH("b", STATS(1, "0.1", "99.99", 0, "")));
    assert_true(vector_integer(bounds.minimum, 0) <= 1234567890123456789);
    assert_true(vector_integer(bounds.maximum, 0) >= 1234567890123456889);
    assert_true(vector_integer(bounds.minimum, 1) == 10 &&
                vector_integer(bounds.maximum, 1) == 9999);

    bounds = bounds_in(fixture, TABLE("string") ADD_WITH("a", STATS(1, "`ab`", "`ab`", 0, ""))
                                    ADD_WITH("b", STATS(1, "`ab`", "`ab\xEF\xBF\xBD`", 0, "")));
    assert_true(text_compare(vector_text(bounds.maximum, 0), text_of("abz")) > 0);
    assert_true(text_compare(vector_text(bounds.maximum, 1), text_of("ab\xF0\x9F\x98\x80")) > 0);
    assert_true(text_compare(vector_text(bounds.maximum, 1), text_of("ac")) < 0);
}

static void null_counts_are_believed_only_where_they_are_sure(void **state)
{
    Fixture *fixture = *state;
    const Bounds bounds = bounds_in(
        fixture, TABLE("long") ADD_WITH("a", STATS(5, "1", "2", 0, ""))
                     ADD_WITH(OWN, STATS(5, "1", "2", 0, ",`tightBounds`:false"))
                         ADD_WITH("b", STATS(5, "1", "2", 3, ",`tightBounds`:false"))
                             ADD_WITH("c", STATS(5, "1", "2", 5, ",`tightBounds`:false")));
    assert_string_equal(spell(fixture, bounds.null_count), "null|0|null|5");
}

static void extremes_come_from_the_log_only_where_it_is_exact(void **state)
{
    static const struct {
        const char *commit;
        const char *minimum, *maximum; /* Empty if the log cannot tell. */
    } cases[] = {
        {TABLE("long") ADD_WITH("a", STATS(2, "3", "4", 0, "")) ADD_WITH(
             "b", STATS(2, "-1", "0", 1, "")) ADD_WITH("c", STATS(2, "null", "null", 2, "")),
         "-1", "4"},
        {TABLE("long"), "null", "null"},
        {TABLE("long") ADD_WITH("a", STATS(2, "3", "4", 0, "")) ADD("b"), "", ""},
        {TABLE("long") ADD_WITH("a", STATS(2, "3", "4", 0, ",`tightBounds`:false")), "", ""},
        {TABLE("long") ADD_WITH(
             "a", STATS(2, "3", "4", 0, "") ",'deletionVector':{'storageType':'i','pathOrInlineDv':"
                                            "'x','sizeInBytes':1,'cardinality':1}"),
         "", ""},
        {TABLE("date") ADD_WITH("a", STATS(2, "`2020-01-01`", "`2021-01-01`", 0, "")), "2020-01-01",
         "2021-01-01"},
        {TABLE("double") ADD_WITH("a", STATS(2, "1.5", "2.5", 0, "")), "1.5", ""},
        {TABLE("double") ADD_WITH(OWN, STATS(2, "-0.0", "2.5", 0, "")), "", "2.5"},
        {TABLE("string") ADD_WITH(OWN, STATS(2, "`a`", "`b`", 0, "")), "", ""},
        {TABLE("decimal(5,1)") ADD_WITH("a", STATS(2, "1.5", "2.5", 0, "")), "", ""},
        {TABLE("timestamp") ADD_WITH(OWN, STATS(2, "`2020-01-01`", "`2021-01-01`", 0, "")), "", ""},
        {PARTITIONED("string") PARTITION("a", "'x'") PARTITION("b", "null") PARTITION("c", "'y'")
             ADD_WITH("d", ",'partitionValues':{'c':'z'},'stats':'{`numRecords`:0}'"),
         "x", "y"},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_commit(fixture, 0, cases[i].commit);
        for (Extreme extreme = EXTREME_MINIMUM; extreme <= EXTREME_MAXIMUM; extreme++) {
            const Vector *value;
            ASSERT_OK(fixture, snapshot_extreme(open_table(fixture), NULL, first_column, extreme,
                                                &fixture->arena, &value, &fixture->error));
            assert_string_equal(spell(fixture, value),
                                extreme == EXTREME_MINIMUM ? cases[i].minimum : cases[i].maximum);
        }
    }
}

static void partition_values_come_from_the_log(void **state)
{
    Fixture *fixture = *state;
    Bounds bounds = bounds_in(fixture, PARTITIONED("string") PARTITION("c=wrong/a", "' x'")
                                           PARTITION("b", "''") PARTITION("c", "null") ADD("d"));
    assert_string_equal(spell(fixture, bounds.value), " x|null|null|null");
    bounds = bounds_in(fixture,
                       PARTITIONED("timestamp") PARTITION("a", "'1970-01-02 00:00:00.5'")
                           PARTITION("b", "'1970-01-02T00:00:00.500000Z'") PARTITION("c", "''"));
    assert_string_equal(spell(fixture, bounds.value),
                        "1970-01-02 00:00:00.5|1970-01-02 00:00:00.5|null");

    put_commit(fixture, 0, PARTITIONED("integer") PARTITION("a", "'one'"));
    const Zones *zones = &open_table(fixture)->zones;
    ASSERT_FAILS(fixture,
                 zones->bounds(zones, first_column, &fixture->arena, &bounds, &fixture->error),
                 ERROR_DELTA_PARTITION_COLUMN_CAST_FAILED);
}

static Status same_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                          Error *error)
{
    *out = (Bounds){.minimum = zones->source, .maximum = zones->source};
    return STATUS_OK;
}

/* The statistics of a file in which every column holds just `text`. */
static const char *written_for(Fixture *fixture, const char *commit, const char *text)
{
    put_commit(fixture, 0, commit);
    const Metadata *metadata = &open_table(fixture)->metadata;
    const Type *type = metadata->schema->fields[0].type;
    Int128 value;
    assert_true(parse_value(text_of(text), type, NULL, &value));
    const Zones zones = {
        1, vector_of_integer(type_of(TYPE_BIGINT), 1, &fixture->arena, &fixture->error),
        same_bounds, vector_of_value(type, &value, &fixture->arena, &fixture->error)};
    Buffer json = {.memory = &fixture->memory};
    ASSERT_OK(fixture, statistics_write(metadata, &(FieldPointers){0}, &zones, &fixture->arena,
                                        &json, &fixture->error));
    return buffer_finish(&json, &fixture->arena, &fixture->error);
}

#define WRITTEN(minimum, maximum)                                                                  \
    "{\"numRecords\":1,\"minValues\":{" minimum "},\"maxValues\":{" maximum "},\"nullCount\":{}}"
#define C(value) "\"c\":" value
#define SHORT_STRINGS                                                                              \
    PLAIN_PROTOCOL METADATA(FIELD("c", "string"), "", "'delta.dataSkippingStringPrefixLength':'2'")
#define THREE_COLUMNS(configuration)                                                               \
    PLAIN_PROTOCOL METADATA(FIELD("a", "long") "," FIELD("b", "long") "," FIELD("c", "long"),      \
                            "'a'", configuration)
#define LAST "\xF4\x8F\xBF\xBF"

static void written_bounds_hold_or_are_left_out(void **state)
{
    static const char *const cases[][3] = {
        {TABLE("timestamp"), "1969-12-31 23:59:59.999999",
         WRITTEN(C("\"1969-12-31T23:59:59.999Z\""), C("\"1969-12-31T23:59:59.999Z\""))},
        {TABLE("date"), "+10000-01-01", WRITTEN("", "")},
        {TABLE("double"), "NaN", WRITTEN("", "")},
        {TABLE("float"), "Infinity", WRITTEN("", "")},
        {TABLE("binary"), "ab", WRITTEN("", "")},
        {TABLE("decimal(38,2)"), "12345678901234567890.01",
         WRITTEN(C("12345678901234567890.01"), C("12345678901234567890.01"))},
        {SHORT_STRINGS, "ab", WRITTEN(C("\"ab\""), C("\"ab\""))},
        {SHORT_STRINGS, "abc", WRITTEN(C("\"ab\""), C("\"ab\x7F\""))},
        {SHORT_STRINGS, "äöü", WRITTEN(C("\"äö\""), C("\"äö" LAST "\""))},
        {SHORT_STRINGS, "ab" LAST "z", WRITTEN(C("\"ab\""), C("\"ab" LAST "\x7F\""))},
        {SHORT_STRINGS, "a\xFF", WRITTEN("", "")},
        {THREE_COLUMNS("'delta.dataSkippingNumIndexedCols':'1'"), "7",
         WRITTEN("\"b\":7", "\"b\":7")},
        {THREE_COLUMNS("'delta.dataSkippingStatsColumns':'bb, C'"), "7", WRITTEN(C("7"), C("7"))},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(written_for(*state, cases[i][0], cases[i][1]), cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(missing_or_malformed_statistics_are_unknown),
        FIXTURE_TEST(bounds_are_widened_for_what_writers_lose),
        FIXTURE_TEST(null_counts_are_believed_only_where_they_are_sure),
        FIXTURE_TEST(extremes_come_from_the_log_only_where_it_is_exact),
        FIXTURE_TEST(partition_values_come_from_the_log),
        FIXTURE_TEST(written_bounds_hold_or_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
