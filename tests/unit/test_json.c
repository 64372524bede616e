#include "format/json/json.h"
#include "support/text_files.h"

#define MALFORMED "MALFORMED_RECORD_IN_PARSING: "

/* From a copy of exactly its length, so that AddressSanitizer sees a read past the end. */
static const Json *parse(Fixture *fixture, Text text)
{
    text.data = arena_copy(&fixture->arena, text.data, text.length, &fixture->error);
    const Json *json = json_parse(text, &fixture->arena, &fixture->error);
    JsonCursor cursor = json_cursor(text);
    Error error;
    const bool is_skipped = json_skip(&cursor, NULL, &error) == STATUS_OK && json_at_end(&cursor);
    assert_int_equal(is_skipped, json != NULL);
    return json;
}

static const char document[] =
    " {\"n\": -9223372036854775808, \"big\": 9223372036854775808, \"x\": 1.50e+2, \"n\\u0061me\":"
    "\"a\\\"\\\\\\/\\n\\u00e9\\ud83d\\ude00\\ud83d!\", \"list\": [true, null, {}, []], \"no\": "
    "null}";

static void a_tree_keeps_what_was_written(void **state)
{
    const Json *json = parse(*state, text_of(document));
    assert_int_equal(json->count, 6);
    int64_t integer;
    assert_true(json_as_integer(json_member(json, "n"), &integer) && integer == INT64_MIN);
    assert_false(json_as_integer(json_member(json, "big"), &integer));
    assert_false(json_as_integer(json_member(json, "x"), &integer));
    assert_true(text_is(json_member(json, "x")->text, "1.50e+2"));
    Text text;
    assert_true(json_as_text(json_member(json, "name"), &text));
    assert_true(text_is(text, "a\"\\/\né😀\uFFFD!"));
    const Json *list = json_member(json, "list");
    bool flag;
    assert_true(json_as_boolean(list->first, &flag) && flag);
    assert_true(text_is(list->source, "[true, null, {}, []]"));
    assert_null(json_member(json, "no"));
    assert_null(json_member(json_member(json, "absent"), "n"));
}

static void only_strict_json_is_accepted(void **state)
{
    Fixture *fixture = *state;
    static const char *const invalid[] = {
        "",           "01",        "1.",    ".5",          "+1",     "1e",
        "-",          "NaN",       "nul",   "[1,]",        "[,1]",   "[1 2]",
        "{\"a\":1,}", "{\"a\" 1}", "{a:1}", "'a'",         "\"\t\"", "\"\\x\"",
        "[1}",        "{} {}",     "[[]1]", "\"\\u12g4\"", "[1]\v",  "\"12345678\n\"",
    };
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        assert_null(parse(fixture, text_of(invalid[i])));
    }
    for (size_t length = 0; length < strlen(document); length++) {
        assert_null(parse(fixture, (Text){document, length}));
    }
    assert_null(parse(fixture, text_of("[1, 2;]")));
    assert_starts_with(fixture->error.message, "invalid JSON at offset 5");

    char deep[2 * JSON_MAX_DEPTH + 2];
    memset(deep, '[', sizeof deep / 2);
    memset(deep + sizeof deep / 2, ']', sizeof deep / 2);
    assert_non_null(parse(fixture, (Text){deep + 1, sizeof deep - 2}));
    assert_null(parse(fixture, (Text){deep, sizeof deep}));
    assert_int_equal(fixture->error.error_class, ERROR_LIMIT_EXCEEDED);
}

static void every_byte_survives_the_writer(void **state)
{
    Fixture *fixture = *state;
    char bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)i;
    }
    Buffer *out = buffer_create(&fixture->arena, &fixture->error);
    json_begin_object(out);
    json_put_string(out, "colon", ":");
    json_put_string(out, "absent", NULL);
    json_put_integer(out, "n", -1);
    json_put_boolean(out, "b", true);
    assert_true(text_is(buffer_text(out), "{\"colon\":\":\",\"n\":-1,\"b\":true"));
    json_write_key(out, text_of("all"));
    json_write_string(out, (Text){bytes, sizeof bytes});
    json_end_object(out);
    const Json *all = json_member(parse(fixture, buffer_text(out)), "all");
    assert_true(text_equal(all->text, (Text){bytes, sizeof bytes}));
}

static const char *read_as(Fixture *fixture, const char *text, const Type *declared)
{
    return read_text_files(fixture, (TextRead){&json_format, {text_of(text)}, NULL, declared});
}

static void lines_and_arrays_read_alike(void **state)
{
    static const char *const files[] = {
        "{\"z\":1}\n{\"a\":\"x\",\"z\":2.5}",
        "\xEF\xBB\xBF\r\n{\"z\":1}\r\n\r\n{\"\\u0061\":\"x\",\"z\":2.5}\r\n",
        "{\n  \"z\": 1\n}\n{\n  \"a\": \"x\",\n  \"z\": 2.5\n}\n",
        " [ {\"z\":1} ,\n {\"a\":\"x\",\"z\":2.5} ]\n",
        "[]\n[{\"z\":1}]\n[]\n[{\"a\":\"x\",\"z\":2.5}]\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_string_equal(read_as(*state, files[i], NULL),
                            "struct<z:double,a:string>\n[1.0,null]\n[2.5,\"x\"]");
    }
}

static void mixed_kinds_become_text(void **state)
{
    assert_string_equal(
        read_as(*state,
                "{\"m\":{\"a b\": [1, \"\\\" \"]},\"e\":{},\"p\":[{\"x\":1},null],\"f\":NaN}\n"
                "{\"m\":1.50,\"e\":null,\"p\":[{\"y\":[]}],\"f\":-Infinity}\n",
                NULL),
        "struct<m:string,e:string,p:array<struct<x:bigint,y:array<string>>>,f:double>\n"
        "[\"{\\\"a b\\\":[1,\\\"\\\\\\\" \\\"]}\",\"{}\",[{\"x\":1,\"y\":null},null],\"NaN\"]\n"
        "[\"1.50\",null,[{\"x\":null,\"y\":[]}],\"-Infinity\"]");
}

static void faults_name_the_line_of_their_record(void **state)
{
    static const char *const cases[][2] = {
        {"{\"a\":1}\n{\"a\":2,\n{\"a\":3}\n", MALFORMED "a, line 2: invalid JSON on line 3"},
        {"{\"a\":1}\n{\"a\":", MALFORMED "a, line 2: the file ends inside"},
        {"[{\"a\":1},\n{\"a\":2},", MALFORMED "a, line 2: the file ends inside"},
        {"[{\"a\":1}\n", MALFORMED "a, line 1: the file ends inside"},
        {"{\"a\":1}\n7\n",
         MALFORMED "a, line 2: invalid JSON on line 2, column 1: expected an object"},
        {"{\"a\":1}\n{\"a\":1,\"a\":2}\n", MALFORMED "a, line 2: an object has the name `a`"},
        {"[]", "UNABLE_TO_INFER_SCHEMA"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_starts_with(read_as(*state, cases[i][0], NULL), cases[i][1]);
    }
}

static void a_declared_schema_converts_or_fails(void **state)
{
    Fixture *fixture = *state;
    const Type *map =
        type_map(type_of(TYPE_STRING), type_of(TYPE_INT), &fixture->arena, &fixture->error);
    const Type *schema = STRUCT_OF(fixture, {"m", map}, {"at", type_of(TYPE_TIMESTAMP)},
                                   {"b", type_of(TYPE_BINARY)});
    assert_string_equal(
        read_as(fixture,
                "{\"M\":{\"k\":1,\"l\":\"2\"},\"other\":[{}],\"at\":86400.5,\"b\":\"Zm9vYg==\"}\n"
                "{\"at\":\"2024-01-31T10:00:00.000001+01:00\",\"b\":\"Zm9vYmE=\"}",
                schema),
        "struct<m:map<string,int>,at:timestamp,b:binary>\n"
        "[{\"k\":1,\"l\":2},\"1970-01-02T00:00:00.500Z\",\"Zm9vYg==\"]\n"
        "[null,\"2024-01-31T09:00:00.000001Z\",\"Zm9vYmE=\"]");
    assert_starts_with(read_as(fixture, "{}\n{\"m\":{\"k\":1.5}}", schema),
                       MALFORMED "a, line 2: '1.5'");
    assert_starts_with(read_as(fixture, "{\"m\":[]}", schema), MALFORMED "a, line 1: '[]'");
    assert_starts_with(read_as(fixture, "{\"b\":\"*\"}", schema), MALFORMED "a, line 1: '*'");
    assert_starts_with(read_as(fixture, "{\"m\":{\"k\":1,\"l\":2,\"k\":3}}", schema),
                       MALFORMED "a, line 1: an object has the name `k`");
}

/* Nested objects at the start of a line make the chunks of the survey guess wrong. */
static void splits_fall_between_records(void **state)
{
    Fixture *fixture = *state;
    for (uint64_t style = 0; style < 4; style++) {
        const bool is_array = style % 2;
        Buffer *file = buffer_create(&fixture->arena, &fixture->error);
        Buffer rows = {.memory = &fixture->memory};
        buffer_print(&rows, "struct<id:bigint,l:array<struct<s:string,t:boolean>>>");
        uint64_t seed = style;
        for (int row = 0; row < 1000; row++) {
            if (is_array) buffer_print(file, row ? "," : "[");
            buffer_printf(file, "%s{\"id\":%d,\"l\":[", style == 1 ? "" : "\n", row);
            buffer_printf(&rows, "\n[%d,[", row);
            for (uint64_t i = 0, count = next_random(&seed) % 4; i < count; i++) {
                buffer_printf(file, "%s%s{\"s\":\"\\u00e9é\",\"t\":false}", i ? "," : "",
                              style < 2 ? "" : "\n");
                json_write_raw(&rows, text_of("{\"s\":\"éé\",\"t\":false}"));
            }
            buffer_print(file, "]}");
            buffer_print(&rows, "]]");
        }
        if (is_array) buffer_print(file, "]");
        assert_string_equal(read_text_files(fixture, (TextRead){&json_format, {buffer_text(file)}}),
                            buffer_finish(&rows, &fixture->arena, &fixture->error));
    }
}

static void the_writer_gives_lines_or_one_array(void **state)
{
    TextRead read = {&csv_format, {text_of("a,b\n1,\n2,x\n")}};
    assert_string_equal(convert_text_files(*state, read, &json_format, NULL),
                        "{\"a\":1,\"b\":null}\n{\"a\":2,\"b\":\"x\"}\n");
    assert_string_equal(convert_text_files(*state, read, &json_format, OPTIONS("array", "true")),
                        "[\n{\"a\":1,\"b\":null},\n{\"a\":2,\"b\":\"x\"}\n]\n");
    read.contents[0] = text_of("a,b\n");
    assert_string_equal(convert_text_files(*state, read, &json_format, OPTIONS("array", "true")),
                        "[]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_tree_keeps_what_was_written),
        FIXTURE_TEST(only_strict_json_is_accepted),
        FIXTURE_TEST(every_byte_survives_the_writer),
        FIXTURE_TEST(lines_and_arrays_read_alike),
        FIXTURE_TEST(mixed_kinds_become_text),
        FIXTURE_TEST(faults_name_the_line_of_their_record),
        FIXTURE_TEST(a_declared_schema_converts_or_fails),
        FIXTURE_TEST(splits_fall_between_records),
        FIXTURE_TEST(the_writer_gives_lines_or_one_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
