#include "column/value_text.h"
#include "format/json/json.h"
#include "support/text_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#define MALFORMED "MALFORMED_RECORD_IN_PARSING: "

static const char *read_with(Fixture *fixture, const char *text, const char *const *options)
{
    return read_text_files(fixture, (TextRead){&csv_format, {text_of(text)}, options});
}

static const char *read_as(Fixture *fixture, const char *text, const Type *declared)
{
    return read_text_files(fixture, (TextRead){&csv_format, {text_of(text)}, NULL, declared});
}

static const char clean[] = "struct<id:bigint,name:string,price:double>\n"
                            "[1,\"Åsa\",2.5]\n[2,\"Bo\",null]";

static void files_as_people_save_them_read_alike(void **state)
{
    static const char *const files[] = {
        "id,name,price\n1,Åsa,2.5\n2,Bo,\n",
        "id,name,price\r\n1,Åsa,2.5\r\n2,Bo,",
        "id,name,price\r1,Åsa,2.5\r2,Bo,\r",
        "\xEF\xBB\xBF\"id\",\"name\",\"price\"\n\"1\",\"Åsa\",\"2.5\"\n\"2\",\"Bo\",\"\"\n",
        "id;name;price\n1;Åsa;2,5\n2;Bo;\n",
        "id\tname\tprice\n1\tÅsa\t2.5\n2\tBo\t\n",
        "id|name|price|\n1|Åsa|2.5|\n2|Bo||\n",
        "id,name,price\n1,Åsa,2.5,\n2,Bo,,\n",
        "sep=~\r\nid~name~price\r\n1~Åsa~2.5\r\n2~Bo~\r\n",
        "\n id , name , price \n\n1, \"Åsa\" , 2.5\n  \n,,\n2,Bo, \n\n",
        "Prices, in euros\nid;name;price\n1;Åsa;2,5\n2;Bo;\n",
        "Prices,,\n,,\nShop,north,\nid,name,price\n1,Åsa,2.5\n2,Bo,\n",
        "# exported today\nid,name,price\n1,Åsa,25e-1\n+2,Bo,\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_string_equal(read_with(*state, files[i], NULL), clean);
    }
}

static void a_type_is_chosen_only_if_it_loses_nothing(void **state)
{
    static const char *const cases[][2] = {
        {"0\n-12\n9223372036854775807\n-9223372036854775808", "bigint"},
        {"1\n9223372036854775808", "decimal(38,0)"},
        {"1\n123456789012345678901234567890123456789", "string"},
        {"1\n.5\n5.\n1e3\n-inf\nNaN", "double"},
        {"0.5\n9007199254740993", "string"},
        {"1e999", "string"},
        {"1e-999", "string"},
        {"12\n012", "string"},
        {"00.5", "string"},
        {"+4930123456", "string"},
        {"1.2.3", "string"},
        {"12d", "string"},
        {"NaN", "string"},
        {"-", "string"},
        {"TRUE\nfalse", "boolean"},
        {"true\n1", "string"},
        {"2024-02-29", "date"},
        {"2023-02-29", "string"},
        {"2024-02-29\n2024-03-01T10:00:00.5+01:00\n2024-03-01 9:30", "timestamp"},
        {"2024-02-29 or later", "string"},
        {"12:30:00", "string"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char file[128], expected[64];
        snprintf(file, sizeof file, "v\n%s\n", cases[i][0]);
        snprintf(expected, sizeof expected, "struct<v:%s>", cases[i][1]);
        assert_starts_with(read_with(*state, file, OPTIONS("header", "true")), expected);
    }
    assert_string_equal(read_with(*state, "a;b\n2,5;1.250\n", NULL),
                        "struct<a:double,b:string>\n[2.5,\"1.250\"]");
    assert_starts_with(read_with(*state, "a\tb\n1,250\t1\n", NULL), "struct<a:string,b:bigint>");
}

static void note_warning(void *warnings, const char *message)
{
    buffer_printf(warnings, "%s\n", message);
}

static void text_where_values_were_expected_gives_a_warning(void **state)
{
    Fixture *fixture = *state;
    Buffer *warnings = buffer_create(&fixture->arena, &fixture->error);
    fixture->runtime.warn = note_warning;
    fixture->runtime.warn_context = warnings;
    read_with(fixture, "zip,name,version,phone\n10115,Åsa,1.2.3,555-123-4567\n01067,7,2,3\n", NULL);
    assert_int_equal(warnings->length, 0);
    read_with(fixture, "n|day|sum\n1|31/01/2024|1,234.50\nn/a|01/02/2024|7\n",
              OPTIONS("header", "true"));
    const char *text = arena_text(&fixture->arena, buffer_text(warnings), &fixture->error);
    assert_non_null(strstr(text, "`n` is read as STRING, because it holds 'n/a'"));
    assert_non_null(strstr(text, "`day` is read as STRING, because it holds '31/01/2024'"));
    assert_non_null(strstr(text, "`sum` is read as STRING, because it holds '1,234.50'"));
}

static void headers_are_told_from_data(void **state)
{
    static const char *const cases[][2] = {
        {"1,x\n2,y\n", "struct<_c0:bigint,_c1:string>\n[1,"},
        {"007,x\n012,y\n", "struct<_c0:string,_c1:string>\n[\"007\","},
        {"1,n/a\n2,5\n", "struct<_c0:bigint,_c1:string>\n[1,"},
        {"1;2,5\n2;3,5\n", "struct<_c0:bigint,_c1:double>\n[1,2.5]"},
        {"a,b\nc,d\n", "struct<a:string,b:string>"},
        {"shop,2023,2024\nnorth,5,7\n", "struct<shop:string,2023:bigint,2024:bigint>"},
        {",a,A,a1\n1,2,3,4\n", "struct<_c0:bigint,a11:bigint,A2:bigint,a1:bigint>"},
        {"id,tags\n1,a;b;c\n2,d;e;f\n", "struct<id:bigint,tags:string>"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_starts_with(read_with(*state, cases[i][0], NULL), cases[i][1]);
    }
}

static void faults_name_their_line(void **state)
{
    static const char *const cases[][2] = {
        {"a,b\n1,2\n\n3,4,5\n", MALFORMED "a, line 4: the row has 3 cells"},
        {"a,b\r\n1,\"x\r\ny\"\r\n3\r\n", MALFORMED "a, line 4: the row has 1 cell,"},
        {"a,b\n1,2\n3,\"open\n4,5\n", MALFORMED "a, line 3: a quote is never closed"},
        {"a,b\n1,2\n3,\"x\"y\n4,5\n", MALFORMED "a, line 3: a quoted cell goes on"},
        {"\"a,b\n", MALFORMED "a, line 1: a quote is never closed"},
        {"a,b\n1,2\n3,caf\xE9\n", MALFORMED "a, line 3: the text is not in the encoding"},
        {"a,b\n3,caf\xC3", MALFORMED "a, line 2: the text is not in the encoding"},
        {"name\nLee, Sam\nRay, Kim\n", MALFORMED "a, line 2: the row has 2 cells"},
        {"\n\n", "UNABLE_TO_INFER_SCHEMA: a is empty"},
        {"", "UNABLE_TO_INFER_SCHEMA: a is empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_starts_with(read_with(*state, cases[i][0], NULL), cases[i][1]);
    }
}

static void options_are_honoured_or_refused(void **state)
{
    assert_string_equal(read_with(*state, "id,name,price\n1,\xC5sa,2.5\n2,Bo,NA\n",
                                  OPTIONS("encoding", "latin1", "nullValue", "NA")),
                        clean);
    assert_string_equal(
        read_with(*state, "x,\"y\nid,name,price\n#,\"\n1,'Åsa',2.5\n#,'\n2,Bo\n",
                  OPTIONS("skipRows", "1", "comment", "#", "quote", "'", "mode", "permissive")),
        clean);
    assert_string_equal(read_with(*state, "a\n\"x\\\"y\\\\\"\n", OPTIONS("escape", "\\")),
                        "struct<a:string>\n[\"x\\\"y\\\\\"]");
    assert_string_equal(
        read_with(*state, "a,b\n x , 1\n",
                  OPTIONS("ignoreLeadingWhiteSpace", "true", "inferSchema", "false")),
        "struct<a:string,b:string>\n[\"x \",\"1\"]");
    assert_string_equal(
        read_with(*state, "d,t\n03/02/2024,3.2.2024 10:00\n",
                  OPTIONS("dateFormat", "dd/MM/yyyy", "timestampFormat", "d.M.yyyy HH:mm",
                          "timeZone", "+01:00")),
        "struct<d:date,t:timestamp>\n[\"2024-02-03\",\"2024-02-03T09:00:00.000Z\"]");
    assert_starts_with(read_with(*state, "a\n", OPTIONS("heder", "true")), "INVALID_OPTIONS");
    assert_starts_with(read_with(*state, "a\n", OPTIONS("sep", "")), "INVALID_OPTIONS");
    assert_starts_with(read_with(*state, "a\n", OPTIONS("encoding", "none")), "INVALID_OPTIONS");
}

static void a_declared_schema_is_matched_by_name_or_position(void **state)
{
    Fixture *fixture = *state;
    const Type *money = type_decimal(5, 2, &fixture->arena, &fixture->error);
    const Type *schema = STRUCT_OF(fixture, {"id", type_of(TYPE_INT)}, {"price", money});
    const char *expected = "struct<id:int,price:decimal(5,2)>\n[1,2.50]\n[-2,999.00]";
    assert_string_equal(read_as(fixture, "1,2.5\n-2,999\n", schema), expected);
    assert_string_equal(read_as(fixture, "n,cost\n1,2.5\n-2,999\n", schema), expected);
    assert_string_equal(read_as(fixture, "Price,x,ID\n2.5,,1\n999,,-2\n", schema), expected);
    assert_starts_with(read_as(fixture, "price,n\n2.5,1\n", schema), MALFORMED "a: the header");
    assert_starts_with(read_as(fixture, "1,2.5\n2,1000\n", schema), MALFORMED "a, line 2: '1000'");
    assert_starts_with(read_as(fixture, "1,2\n1.5,2\n", schema), MALFORMED "a, line 2: '1.5'");
}

static void files_are_united_by_name(void **state)
{
    const TextRead read = {&csv_format,
                           {text_of("a,b\n1,x\n"), text_of("2,y\n"), text_of("c;A\nz;2,5\n")}};
    assert_string_equal(read_text_files(*state, read),
                        "struct<a:double,b:string,c:string>\n"
                        "[1.0,\"x\",null]\n[2.0,\"y\",null]\n[2.5,null,\"z\"]");
}

/* Cells that look like rows make the chunks of the survey guess wrong. */
static Text random_file(Fixture *fixture, uint64_t seed, const char **expected)
{
    static const char *const pieces[] = {"x",  "é",  "\n7,y,1.5\n", ",",
                                         "\"", "\r", "東京",        "a longer piece of text "};
    Buffer *file = buffer_create(&fixture->arena, &fixture->error);
    Buffer *cell = buffer_create(&fixture->arena, &fixture->error);
    Buffer rows = {.memory = &fixture->memory};
    buffer_print(file, "id,note,x\n");
    buffer_print(&rows, "struct<id:bigint,note:string,x:double>");
    const bool is_tame = seed % 2;
    for (int row = 0; row < 1500; row++) {
        cell->length = 0;
        buffer_print(cell, "t");
        for (uint64_t left = next_random(&seed) % (row == 700 ? 4000 : 8); left; left--) {
            buffer_print(cell, pieces[next_random(&seed) % (is_tame ? 2 : COUNT_OF(pieces))]);
        }
        const int id = (int)(next_random(&seed) % 1000000000 >> next_random(&seed) % 30);
        const bool is_quoted =
            strpbrk(arena_text(&fixture->arena, buffer_text(cell), &fixture->error), ",\r\n") !=
            NULL;
        buffer_printf(file, "%d,%s", id, is_quoted ? "\"" : "");
        for (size_t i = 0; i < cell->length; i++) {
            if (is_quoted && cell->data[i] == '"') buffer_append_byte(file, '"');
            buffer_append_byte(file, cell->data[i]);
        }
        buffer_printf(file, "%s,%d.25%s", is_quoted ? "\"" : "", row, row % 3 ? "\n" : "\r\n");
        buffer_printf(&rows, "\n[%d", id);
        json_write_string(&rows, buffer_text(cell));
        buffer_printf(&rows, ",%d.25]", row);
    }
    *expected = buffer_finish(&rows, &fixture->arena, &fixture->error);
    return buffer_text(file);
}

static void splits_fall_between_records(void **state)
{
    for (uint64_t seed = 1; seed <= 6; seed++) {
        const char *expected;
        const Text file = random_file(*state, seed, &expected);
        assert_string_equal(read_text_files(*state, (TextRead){&csv_format, {file}}), expected);
    }
}

static void a_late_fault_is_found_on_its_line(void **state)
{
    Fixture *fixture = *state;
    Buffer *file = buffer_create(&fixture->arena, &fixture->error);
    for (int line = 1; line <= 9000; line++) {
        buffer_print(file, line == 7001 || line == 8500 ? "1,2,3\n" : "10,20\n");
    }
    assert_starts_with(read_text_files(fixture, (TextRead){&csv_format, {buffer_text(file)}}),
                       MALFORMED "a, line 7001:");
}

static void short_numbers_agree_with_strtod(void **state)
{
    Fixture *fixture = *state;
    Buffer *file = buffer_create(&fixture->arena, &fixture->error);
    uint64_t seed = 7;
    for (int i = 0; i < 2000; i++) {
        const int digits = 1 + i % 6;
        const int fraction = (int)(next_random(&seed) % 1000000) >> 4 * (6 - digits);
        buffer_printf(file, "%d.%0*d\n", (int)(next_random(&seed) % 100), digits, fraction);
    }
    const char *text = arena_text(&fixture->arena, buffer_text(file), &fixture->error);
    const char *result = read_with(fixture, text, NULL);
    for (char *end; *text; text = end + 1) {
        result = strchr(result, '[') + 1;
        assert_true(strtod(text, &end) == strtod(result, NULL));
    }
}

static void dates_and_short_texts_read_back(void **state)
{
    Fixture *fixture = *state;
    Buffer *file = buffer_create(&fixture->arena, &fixture->error);
    buffer_print(file, "day,text\n");
    for (int32_t days = -719528; days<2932896; days += days> 11000 && days < 11400 ? 1 : 1999) {
        format_date(days, file);
        buffer_printf(file, ",%.*s\n", 1 + abs(days) % 16, "abcdefghijklmnop");
    }
    const char *text = arena_text(&fixture->arena, buffer_text(file), &fixture->error);
    const TextRead read = {&csv_format, {text_of(text)}};
    assert_starts_with(read_text_files(fixture, read), "struct<day:date,text:string>");
    assert_string_equal(convert_text_files(fixture, read, &csv_format, NULL), text);
}

static void append_gzip(Text text, Buffer *out)
{
    z_stream zlib = {.next_in = (Bytef *)text.data, .avail_in = (uInt)text.length};
    assert_int_equal(deflateInit2(&zlib, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    zlib.avail_out = (uInt)deflateBound(&zlib, text.length);
    zlib.next_out = (Bytef *)buffer_reserve(out, zlib.avail_out);
    assert_int_equal(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    out->length += zlib.total_out;
    deflateEnd(&zlib);
}

static void append_zstd(Text text, Buffer *out)
{
    const size_t room = ZSTD_compressBound(text.length);
    out->length += ZSTD_compress(buffer_reserve(out, room), room, text.data, text.length, 1);
}

static void compressed_files_are_read_whole_or_refused(void **state)
{
    Fixture *fixture = *state;
    const char *expected;
    const Text file = random_file(fixture, 2, &expected);
    for (int i = 0; i < 2; i++) {
        Buffer *packed = buffer_create(&fixture->arena, &fixture->error);
        (i ? append_zstd : append_gzip)(text_slice(file, 0, 1000), packed);
        (i ? append_zstd : append_gzip)(text_slice(file, 1000, file.length), packed);
        TextRead read = {&csv_format, {buffer_text(packed)}};
        assert_string_equal(read_text_files(fixture, read), expected);
        read.contents[0].length -= 2;
        assert_string_equal(read_text_files(fixture, read),
                            "FAILED_READ_FILE: cannot decompress a: it ends early");
    }
}

static void utf16_needs_its_name(void **state)
{
    TextRead read = {&csv_format, {{"a\0\n\0z\0", 6}}};
    assert_starts_with(read_text_files(*state, read), MALFORMED "a, line 1:");
    read.options = OPTIONS("encoding", "UTF-16LE");
    assert_string_equal(read_text_files(*state, read), "struct<a:string>\n[\"z\"]");
    read.contents[0].length--;
    assert_starts_with(read_text_files(*state, read), MALFORMED "a, line 2:");
}

static void the_writer_quotes_what_needs_it(void **state)
{
    const TextRead read = {&json_format,
                           {text_of("{\"a,b\":\"x\\\"y\",\"n\":1.5,\"l\":[1,2]} {\"a,b\":\"\"} {}"
                                    "{\"a,b\":\"1\\n2\"} {\"a,b\":\" z\"}")}};
    assert_string_equal(convert_text_files(*state, read, &csv_format, NULL),
                        "\"a,b\",n,l\n\"x\"\"y\",1.5,\"[1,2]\"\n\"\",,\n,,\"\"\n\"1\n2\",,\n"
                        "\" z\",,\n");
    assert_starts_with(
        convert_text_files(*state, read, &csv_format, OPTIONS("sep", "\t", "header", "false")),
        "\"x\"\"y\"\t1.5\t[1,2]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(files_as_people_save_them_read_alike),
        FIXTURE_TEST(a_type_is_chosen_only_if_it_loses_nothing),
        FIXTURE_TEST(text_where_values_were_expected_gives_a_warning),
        FIXTURE_TEST(headers_are_told_from_data),
        FIXTURE_TEST(faults_name_their_line),
        FIXTURE_TEST(options_are_honoured_or_refused),
        FIXTURE_TEST(a_declared_schema_is_matched_by_name_or_position),
        FIXTURE_TEST(files_are_united_by_name),
        FIXTURE_TEST(splits_fall_between_records),
        FIXTURE_TEST(a_late_fault_is_found_on_its_line),
        FIXTURE_TEST(short_numbers_agree_with_strtod),
        FIXTURE_TEST(dates_and_short_texts_read_back),
        FIXTURE_TEST(compressed_files_are_read_whole_or_refused),
        FIXTURE_TEST(utf16_needs_its_name),
        FIXTURE_TEST(the_writer_quotes_what_needs_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
