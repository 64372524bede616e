/* targets.c: where it can, a target runs SQL, so that what a parser accepted is also used. */
#include "fuzz.h"

#include "column/variant.h"
#include "delta/deletion_vector.h"
#include "memory_store.h"
#include "outside.h"
#include "sandbox.h"
#include "store/path.h"

#include <stdio.h>

#define TABLE_FOLDER "/table"
#define TABLE "delta.`" TABLE_FOLDER "`"
#define STOCK_FILE "/stock/rows.parquet"

void make_stock_files(SiltSession *session)
{
    /* seeds.py makes its tables of the same rows. */
    const char *rows = "SELECT CAST(id AS INT) AS id, CAST(id % 2 AS INT) AS part, "
                       "'note ' || id AS note, array(id) AS tags FROM range(4)";
    REQUIRE(silt_export_file(session, rows, strlen(rows), STOCK_FILE) == SILT_OK);
    REQUIRE(run(session, "CREATE TABLE stock AS %s", rows));
}

void fuzz_sql(SiltSession *session, Text input)
{
    run_script(session, input);
    char *copy = arena_text(&session->state.arena, input, &session->error);
    if (copy) silt_redact(copy, input.length);
}

/* Files */

/* The filters lead to statistics, page indexes and bloom filters. */
static void query_file(SiltSession *session, const char *format, Text input, const char *options)
{
    memory_store_put("/input", input);
    run(session,
        "CREATE TEMP VIEW input AS SELECT * FROM read_files('/input', format => '%s'%s);"
        "TABLE input; SELECT count(*) FROM input; SELECT * FROM input WHERE id %% 3 = 1;"
        "SELECT id FROM input WHERE id = 2 OR word LIKE 'a%%' OR day > '2001-01-01' OR price < 1",
        format, options);
}

void fuzz_parquet(SiltSession *session, Text input)
{
    query_file(session, "parquet", input, "");
}

void fuzz_avro(SiltSession *session, Text input)
{
    query_file(session, "avro", input, "");
}

void fuzz_orc(SiltSession *session, Text input)
{
    query_file(session, "orc", input, "");
}

static const char rescuing[] =
    ", rescuedDataColumn => 'rest', schema => 'id INT, word STRING, "
    "day DATE, price DECIMAL(9,2), moment TIMESTAMP, flag BOOLEAN, wide DOUBLE'";

#define TEXT_OPTIONS                                                                               \
    "", ", mode => 'PERMISSIVE'", ", mode => 'DROPMALFORMED', encoding => 'UTF-16'", rescuing,     \
        ", dateFormat => 'dd/MM/yyyy', timestampFormat => 'MMM d, yy[ h:mm a][XXX]'"

/* The size picks the options, so that an input stays a plain file. */
void fuzz_csv(SiltSession *session, Text input)
{
    static const char *const options[] = {
        TEXT_OPTIONS, ", sep => '||', comment => '#', nullValue => 'NA', skipRows => 1",
        ", escape => '\\\\', header => false, ignoreLeadingWhiteSpace => true"};
    query_file(session, "csv", input, options[input.length % COUNT_OF(options)]);
}

void fuzz_json(SiltSession *session, Text input)
{
    const char *nested = ", mode => 'PERMISSIVE', schema => 'id INT, blob BINARY, point VARIANT, "
                         "points ARRAY<STRUCT<x: INT>>, counts MAP<STRING, INT>'";
    const char *const options[] = {TEXT_OPTIONS, nested};
    query_file(session, "json", input, options[input.length % COUNT_OF(options)]);
}

/* Tables */

static const char *const table_scripts[] = {
    "SELECT * FROM " TABLE " WHERE id > 1 AND part = 1; SELECT count(*), max(id) FROM " TABLE,
    "DESCRIBE HISTORY " TABLE "; DESCRIBE DETAIL " TABLE "; DESCRIBE EXTENDED " TABLE,
    "VERIFY TABLE " TABLE "; SELECT * FROM table_changes('" TABLE "', 0)",
    "INSERT INTO " TABLE " (id, part) VALUES (7, 1); CHECKPOINT " TABLE "; TABLE " TABLE,
    "DELETE FROM " TABLE " WHERE id = 1; UPDATE " TABLE " SET note = ''",
    "VACUUM " TABLE " LITE; VACUUM " TABLE "; FSCK REPAIR TABLE " TABLE,
    "OPTIMIZE " TABLE "; RESTORE " TABLE " TO VERSION AS OF 0",
    "SELECT * FROM " TABLE " TIMESTAMP AS OF '2001-09-09 01:46:40'; GENERATE "
    "symlink_format_manifest FOR TABLE " TABLE,
    "ALTER TABLE " TABLE " ADD COLUMN more DATE; ALTER TABLE " TABLE
    " DROP FEATURE deletionVectors",
};

/* The parts after the first are named by their paths in the log's folder. */
static void use_table(SiltSession *session, const char *first_name, Text input)
{
    const char *script = table_scripts[input.length % COUNT_OF(table_scripts)];
    for (Text name = {0}, content; next_part(&input, &name, &content);) {
        char path[256];
        snprintf(path, sizeof path, TABLE_FOLDER "/_delta_log/%.*s",
                 TEXT_ARGUMENT(name.length ? name : text_of(first_name)));
        const char *resolved = path_resolve(path, &session->state.arena, &session->error);
        if (resolved && path_is_within(resolved, TABLE_FOLDER)) memory_store_put(resolved, content);
    }
    memory_store_fence(TABLE_FOLDER, STOCK_FILE);
    run(session, "TABLE " TABLE "; %s", script);
}

void fuzz_log(SiltSession *session, Text input)
{
    use_table(session, "00000000000000000000.json", input);
}

void fuzz_checkpoint(SiltSession *session, Text input)
{
    use_table(session, "00000000000000000002.checkpoint.parquet", input);
}

/* Values */

void fuzz_deletion_vector(SiltSession *session, Text input)
{
    enum { ROW_COUNT = 300000 };
    Arena *arena = &session->state.arena;
    Error *error = &session->error;
    RowSet *rows = row_set_create(ROW_COUNT, arena, error);
    RowSet *again = row_set_create(ROW_COUNT, arena, error);
    Buffer *written = buffer_create(arena, error);
    REQUIRE(rows && again && written);
    rows->ignores_strays = input.length % 2;
    if (row_set_parse(input, rows) && !rows->ignores_strays) {
        row_set_serialize(rows, written);
        REQUIRE(row_set_parse(buffer_text(written), again) && again->count == rows->count);
        REQUIRE(memcmp(rows->words, again->words, ROW_COUNT / 8) == 0);
    }

    /* The same bytes as each kind of descriptor, and as a file. */
    memory_store_put("/input", input);
    const int64_t size = (int64_t)input.length;
    const DeletionVector vectors[] = {{text_of("i"), input, ABSENT, size / 5 * 4},
                                      {text_of("u"), input, 1, size},
                                      {text_of("p"), input, 1, size},
                                      {text_of("p"), text_of("/input"), 1, MAX(size - 9, 0)}};
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        rows = deletion_vector_read(session->state.runtime.store, &vectors[i], TABLE_FOLDER,
                                    ROW_COUNT, arena, error);
        REQUIRE(!rows || rows->count == 0);
    }
}

/* The first part is the value, and the second its metadata. */
void fuzz_variant(SiltSession *session, Text input)
{
    Variant variant = {text_of(""), VARIANT_NO_KEYS};
    Text name = {0};
    if (next_part(&input, &name, &variant.value)) next_part(&input, &name, &variant.metadata);
    Arena *arena = &session->state.arena;
    Error *error = &session->error;
    variant.value.data = arena_copy(arena, variant.value.data, variant.value.length, error);
    REQUIRE(variant.value.data);
    if (variant_check(variant, error) != STATUS_OK) return;
    Builder *builder = builder_create(type_of(TYPE_VARIANT), 1, arena, error);
    REQUIRE(builder && variant_append_view(builder, variant, error) == STATUS_OK);
    REQUIRE(LIST_APPEND(arena, error, &session->state.parameters,
                        (SqlParameter){"value", &builder->vector}) == STATUS_OK);
    run(session,
        "SELECT :value, to_json(:value), schema_of_variant(:value), is_variant_null(:value),"
        " try_variant_get(:value, '$.a[1].b'), try_cast(:value AS DECIMAL(9,2)),"
        " try_cast(:value AS TIMESTAMP), try_cast(:value AS DATE), try_cast(:value AS INT),"
        " try_cast(:value AS MAP<STRING, VARIANT>), try_cast(:value AS ARRAY<STRING>),"
        " try_cast(:value AS STRUCT<a: ARRAY<DOUBLE>, b: BOOLEAN>), try_cast(:value AS BINARY);"
        "SELECT * FROM variant_explode(:value)");
}

void fuzz_time_zone(SiltSession *session, Text input)
{
    outside_set_zone(input);
    if (silt_set(session, TIME_ZONE_KEY, OUTSIDE_ZONE) == SILT_OK) {
        run(session,
            "SELECT moment, date_format(moment, 'yyyy z XXX O'), date_trunc('day', moment),"
            " CAST(CAST(moment AS TIMESTAMP_NTZ) AS TIMESTAMP), to_json(struct(moment)),"
            " moment + INTERVAL 6 MONTHS FROM (SELECT timestamp_seconds(explode(array("
            " -9e12, -3e9, 0, 1711846800, 1729990800, 4e9, 9e12))) AS moment)");
    }
    outside_set_zone((Text){0});
}
