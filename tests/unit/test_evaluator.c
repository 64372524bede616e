/* The evaluator and the aggregates over batches. Whatever the vectors' form and the instruction
 * set, each row must come out as it does when its values stand in the expression as literals. */
#include "base/kernels.h"
#include "column/builder.h"
#include "column/value_text.h"
#include "expr/aggregate.h"
#include "expr/usage.h"
#include "sql/parse.h"
#include "support/expression.h"

#include <math.h>

enum { ROWS = 301, CHOICES = 7, COLUMNS = 8 };

static const char *const columns_text = "i INT, b BIGINT, t TINYINT, d DOUBLE, m DECIMAL(15,2), "
                                        "w DECIMAL(30,4), s STRING, day DATE";

/* The last of each is in the dictionaries but in no row. */
static const char *const choices[COLUMNS][CHOICES + 1] = {
    {NULL, "0", "1", "-1", "7", "46000", "-300", "2147483647"},
    {NULL, "0", "5000000000", "-9", "7", "1", "-4000000000000", "9223372036854775807"},
    {NULL, "0", "1", "-3", "11", "7", "-11", "127"},
    {NULL, "0", "-0.0", "NaN", "1.5", "-Infinity", "7", "1e300"},
    {NULL, "0", "0.05", "-12.5", "9999999999999.99", "7", "1", "2"},
    {NULL, "0", "0.0001", "-12.5", "9999999999999999.9999", "7", "1", "2"},
    {NULL, "1", "7", "-12", " 0000000000000007", "0000000000000008", "300", "not a number"},
    {NULL, "2024-02-29", "1969-12-31", "1998-09-02", "1994-01-01", "1994-12-31", "2000-01-01",
     "9999-12-31"},
};

static const char *const expressions[] = {
    "i + t",
    "i * i",
    "1 - b",
    "b * 2",
    "t * t",
    "-t",
    "i / nullif(t, 0)",
    "b % 7",
    "b div -1",
    "d + d",
    "d * i",
    "2 / nullif(d, 0)",
    "m * (1 - m)",
    "m * (1 - m) * (1 + 0.05)",
    "w + m",
    "w - w",
    "w * m",
    "m * w",
    "w * 0.5 * w * 0",
    "m / 3",
    "w % 7",
    "i + m",
    "round(m, 1)",
    "i < t",
    "1 <= i",
    "d > 0",
    "d = d",
    "d >= i",
    "m <> w",
    "w < 7",
    "s < '7'",
    "s = s",
    "i <=> t",
    "d <=> NULL",
    "s IS NULL",
    "NOT i > 0",
    "array(i, t) < array(t)",
    "i IN (1, 7)",
    "i IN (1, 7, NULL)",
    "b IN (0, 1, 2, 3, 4, 5000000000)",
    "i IN (t, b, 46000)",
    "s IN ('a', 'b', 'c', 'd', '7', '0000000000000008')",
    "d IN (0, 1, 2, 3, 4, double('NaN'))",
    "i > 0 AND t > 0",
    "i > 0 OR t > 0 OR d > 0",
    "t <> 0 AND i / t > 1",
    "t = 0 OR i / t > 1",
    "day >= '1994-01-01' AND day < '1995-01-01' AND m BETWEEN 0.05 AND 7 AND i < 24",
    "NOT (s LIKE '%7' AND (i > 0 OR b IS NULL))",
    "CAST(s AS INT) > 1",
    "CAST(i AS BIGINT) = 7",
    "i < 3000000000",
    "m = 0.051",
    "m >= 1.000",
    "CAST(t AS DOUBLE) IN (1, 7)",
    "CASE WHEN t = 0 THEN -1 WHEN i > 0 THEN i / t ELSE i + t END",
    "CASE WHEN d > 0 THEN s END",
    "CASE WHEN i > 0 THEN CASE WHEN t > 0 THEN i + t ELSE t END ELSE i + t END",
    "coalesce(i, t, b)",
    "coalesce(s, 'none at all, really')",
    "greatest(i, t, m)",
    "if(i > 0, struct(s, i), NULL)",
    "if(i > 0, array(s, s), array())",
    "CAST(m AS DOUBLE)",
    "CAST(i AS DECIMAL(30,5))",
    "CAST(m AS DECIMAL(18,4))",
    "CAST(w AS STRING)",
    "TRY_CAST(s AS TINYINT)",
    "TRY_CAST(d AS INT)",
    "try_multiply(b, b)",
    "CAST(if(i > 0, array(s), NULL) AS ARRAY<INT>)",
    "CAST(struct(s, t) AS STRUCT<a: INT, b: STRING>)",
    "upper(s) || day",
    "s LIKE concat('%', t)",
    "s RLIKE '0+[78]$'",
    "split(s, '0', 3)",
    "regexp_replace(s || 'é日😀', r'\\W\\D\\S', '_')",
    "regexp_count(s || 'é日😀', r'[\\W]|[^a]')",
    "year(day + t)",
    "date_format(day, 'd MMM y')",
    "try_element_at(array(i, b), 2)",
    "map('k', s, 'l', NULL)['k']",
    "array(struct(i), NULL).i",
    "sort_array(array(i, t, b))",
};

typedef struct {
    Fixture *fixture;
    const Type *schema;
    Batch flat, dictionary, dense; /* `dense` has no NULLs, and so other rows. */
} Sample;

static const Vector *make_entries(Fixture *fixture, const Type *type, const char *const *texts)
{
    Builder *builder = builder_create(type, CHOICES + 1, &fixture->arena, &fixture->error);
    for (int i = 0; i <= CHOICES; i++) {
        Int128 value;
        assert_true(!texts[i] || parse_value(text_of(texts[i]), type, NULL, &value));
        ASSERT_OK(fixture, texts[i] ? builder_append_value(builder, &value, &fixture->error)
                                    : builder_append_null(builder, &fixture->error));
    }
    builder->vector.identity = runtime_new_identity(&fixture->runtime);
    return &builder->vector;
}

static Sample make_sample(Fixture *fixture)
{
    Arena *arena = &fixture->arena;
    Error *error = &fixture->error;
    ExprContext context = fixture_context(fixture);
    const Vector **columns = ARENA_NEW(arena, const Vector *, 3 * COLUMNS, error);
    const Sample sample = {fixture,
                           sql_parse_schema(&context, text_of(columns_text)),
                           {ROWS, COLUMNS, columns},
                           {ROWS, COLUMNS, columns + COLUMNS},
                           {ROWS, COLUMNS, columns + 2 * COLUMNS}};
    uint64_t seed = 7;
    for (int i = 0; i < COLUMNS; i++) {
        const Vector *entries = make_entries(fixture, sample.schema->fields[i].type, choices[i]);
        uint32_t *rows = ARENA_NEW(arena, uint32_t, 2 * ROWS, error);
        for (int row = 0; row < ROWS; row++) {
            rows[row] = next_random(&seed) % CHOICES;
            rows[ROWS + row] = 1 + next_random(&seed) % (CHOICES - 1);
        }
        sample.dictionary.columns[i] = vector_select(entries, rows, ROWS, arena, error);
        sample.flat.columns[i] = vector_gather(entries, rows, ROWS, arena, error);
        Vector without_nulls = *entries;
        without_nulls.nulls = NULL;
        sample.dense.columns[i] = vector_gather(&without_nulls, rows + ROWS, ROWS, arena, error);
    }
    return sample;
}

static const Expr *bind(const Sample *sample, const char *sql)
{
    const Expr *expr = fixture_expression(sample->fixture, sample->schema, sql);
    if (!expr) fail_msg("%s: %s", sql, sample->fixture->error.message);
    return expr;
}

static const Expr *column_to_literal(ExprContext *context, const Expr *expr, void *one_row)
{
    if (expr->kind != EXPR_COLUMN) return expr;
    return expr_literal(context, ((const Batch *)one_row)->columns[expr->column]);
}

static const Vector *evaluate_row_by_row(Fixture *fixture, const Expr *expr, const Batch *batch)
{
    ExprContext context = fixture_context(fixture);
    Builder *results = builder_create(expr->type, ROWS, context.arena, context.error);
    for (uint32_t row = 0; row < batch->row_count; row++) {
        Batch one_row;
        ASSERT_OK(fixture, batch_slice(batch, row, 1, context.arena, &one_row, context.error));
        const Vector *value =
            evaluate_constant(&context, expr_rewrite(&context, expr, column_to_literal, &one_row));
        if (!value) fail_msg("%s: %s", fixture_name(fixture, expr), fixture->error.message);
        ASSERT_OK(fixture, builder_append_range(results, value, 0, 1, context.error));
    }
    return &results->vector;
}

static void check_batch(Fixture *fixture, const Expr *expr, const Batch *batch,
                        const Vector *expected)
{
    Arena *arena = &fixture->arena;
    Error *error = &fixture->error;
    Evaluator *evaluator = evaluator_create(&fixture->runtime, &expr, 1, arena, error);
    Batch result;
    ASSERT_OK(fixture, evaluator_project(evaluator, batch, arena, &result, error));
    for (uint32_t row = 0; row < batch->row_count; row++) {
        if (vector_compare_rows(result.columns[0], row, expected, row) == 0) continue;
        fail_msg("%s is %s, not %s", fixture_name(fixture, expr),
                 fixture_spell(fixture, result.columns[0], row),
                 fixture_spell(fixture, expected, row));
    }
    if (expr->type->id != TYPE_BOOLEAN) return;
    const uint32_t *rows;
    uint32_t count, found = 0;
    ASSERT_OK(fixture, evaluator_select(evaluator, batch, arena, &rows, &count, error));
    for (uint32_t row = 0; row < batch->row_count; row++) {
        if (vector_is_null(expected, row) || !vector_integer(expected, row)) continue;
        assert_true(found < count && rows[found++] == row);
    }
    assert_int_equal(found, count);
}

static void all_forms_and_kernels_agree(void **state)
{
    Fixture *fixture = *state;
    const Sample sample = make_sample(fixture);
    ExprContext context = fixture_context(fixture);
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        const ArenaMark mark = arena_mark(&fixture->arena);
        const Expr *plain = bind(&sample, expressions[i]);
        const Vector *expected = evaluate_row_by_row(fixture, plain, &sample.flat);
        const Vector *expected_dense = evaluate_row_by_row(fixture, plain, &sample.dense);
        for (int variant = 0; variant < 4; variant++) {
            fixture->runtime.use_avx2 = variant & 1 && PROCESSOR_HAS_AVX2();
            const Expr *expr = variant & 2 ? expr_simplify(&context, plain) : plain;
            check_batch(fixture, expr, &sample.flat, expected);
            check_batch(fixture, expr, &sample.dictionary, expected);
            check_batch(fixture, expr, &sample.dense, expected_dense);
            check_batch(fixture, expr, &(Batch){0}, NULL);
        }
        arena_rewind(&fixture->arena, mark);
    }
}

static Status project(const Sample *sample, const char *sql, const Batch *input, Batch *out)
{
    Fixture *fixture = sample->fixture;
    const Expr *expr = bind(sample, sql);
    Evaluator *evaluator =
        evaluator_create(&fixture->runtime, &expr, 1, &fixture->arena, &fixture->error);
    return evaluator_project(evaluator, input, &fixture->arena, out, &fixture->error);
}

static void dictionaries_are_computed_per_entry(void **state)
{
    const Sample sample = make_sample(*state);
    Batch result;
    ASSERT_OK(sample.fixture, project(&sample, "upper(s) || '!'", &sample.dictionary, &result));
    assert_int_equal(result.columns[0]->form, VECTOR_DICTIONARY);
    assert_int_equal(result.columns[0]->base->count, CHOICES + 1);
}

static void errors_name_the_value_and_the_place(void **state)
{
    const Sample sample = make_sample(*state);
    const Error *error = &sample.fixture->error;
    Batch result;
    ASSERT_FAILS(sample.fixture,
                 project(&sample, "1 + CAST(s AS TINYINT)", &sample.dictionary, &result),
                 ERROR_CAST_INVALID_INPUT);
    assert_non_null(strstr(error->message, "'300'"));
    assert_non_null(strstr(error->hint, "try_cast"));
    assert_int_equal(error->sql_position, strlen("SELECT 1 + "));

    assert_null(fixture_expression(sample.fixture, sample.schema, "stdev(i)"));
    assert_non_null(strstr(error->hint, "stddev"));
}

static void simplifying_leaves_what_pruning_can_read(void **state)
{
    static const char *const pairs[][2] = {
        {"i > 1 + 2 AND true", "(i > 3)"},
        {"NOT CAST(i AS BIGINT) < 5L", "(i >= 5)"},
        {"m < 24", "(m < 24.00)"},
        {"CAST(i AS BIGINT) < 3000000000", "(CAST(i AS BIGINT) < 3000000000)"},
        {"day <= DATE'1998-12-01' - INTERVAL 90 DAYS", "(day <= DATE '1998-09-02')"},
        {"i = NULL", "NULL"},
        {"CASE WHEN false THEN 1 WHEN i > 0 THEN 1 / 0 WHEN true THEN 2 ELSE 3 END",
         "CASE WHEN (i > 0) THEN (1.0 / 0.0) ELSE 2.0 END"},
        {"coalesce(NULL, i, 1, t)", "coalesce(i, 1)"},
    };
    const Sample sample = make_sample(*state);
    ExprContext context = fixture_context(sample.fixture);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const Expr *simple = expr_simplify(&context, bind(&sample, pairs[i][0]));
        assert_string_equal(fixture_name(sample.fixture, simple), pairs[i][1]);
    }
}

static void a_long_list_is_a_set(void **state)
{
    enum { ITEMS = 100000 };
    const Sample sample = make_sample(*state);
    Fixture *fixture = sample.fixture;
    ExprContext context = fixture_context(fixture);
    const Expr **arguments = ARENA_NEW(context.arena, const Expr *, ITEMS + 1, context.error);
    arguments[0] = bind(&sample, "i");
    for (int i = 0; i < ITEMS; i++)
        arguments[i + 1] = expr_integer(&context, type_of(TYPE_INT), 2 * i);
    const Expr *in = expr_form(&context, EXPR_IN, arguments, ITEMS + 1);
    check_batch(fixture, in, &sample.flat,
                evaluate_row_by_row(fixture, bind(&sample, "i >= 0 AND i % 2 = 0"), &sample.flat));
}

static void trees_that_double_at_each_level_are_refused(void **state)
{
    Fixture *fixture = *state;
    ExprContext context = fixture_context(fixture);
    const Expr *expr = expr_column(&context, 0, "x", type_of(TYPE_INT));
    for (int i = 0; i < 64; i++)
        expr = expr_call(&context, "nullifzero", &expr, 1);
    assert_null(expr);
    assert_int_equal(fixture->error.error_class, ERROR_LIMIT_EXCEEDED);
}

enum { GROUPS = 3, STATE_OFFSET = 8 };

static uint8_t *new_group(Fixture *fixture, const Aggregate *aggregate)
{
    return arena_allocate_zeroed(&fixture->arena, STATE_OFFSET + aggregate->state_size,
                                 &fixture->error);
}

static void update(Fixture *fixture, const Aggregate *aggregate, const Batch *batch, States states)
{
    Arena *arena = &fixture->arena;
    Error *error = &fixture->error;
    Evaluator *evaluator = evaluator_create(&fixture->runtime, aggregate->arguments,
                                            aggregate->argument_count, arena, error);
    Batch arguments;
    ASSERT_OK(fixture, evaluator_project(evaluator, batch, arena, &arguments, error));
    ASSERT_OK(fixture, aggregate->methods->update(aggregate, arguments.columns, states, arena,
                                                  arena, error));
}

/* Over all rows: at once, or in several groups that are then merged. */
static const char *aggregate_all(Fixture *fixture, const Aggregate *aggregate, const Batch *batch,
                                 bool in_groups)
{
    uint8_t *total = new_group(fixture, aggregate);
    const States one = {&total, STATE_OFFSET, 1, true};
    if (in_groups) {
        uint8_t *groups[GROUPS + 1], *of_row[ROWS];
        for (int i = 0; i <= GROUPS; i++)
            groups[i] = new_group(fixture, aggregate);
        for (int row = 0; row < ROWS; row++)
            of_row[row] = groups[row * GROUPS / ROWS];
        update(fixture, aggregate, batch, (States){of_row, STATE_OFFSET, ROWS});
        for (int i = 0; i <= GROUPS; i++) {
            ASSERT_OK(fixture, aggregate->methods->merge(aggregate, &groups[i], one,
                                                         &fixture->arena, &fixture->error));
        }
    } else {
        update(fixture, aggregate, batch, (States){&total, STATE_OFFSET, ROWS, true});
    }
    const Vector *result;
    ASSERT_OK(fixture, aggregate->methods->finish(aggregate, one, &fixture->arena, &result,
                                                  &fixture->error));
    if (result->type->id != TYPE_DOUBLE) return fixture_spell(fixture, result, 0);
    return arena_printf(&fixture->arena, &fixture->error, "%.10g", fabs(vector_double(result, 0)));
}

static void aggregates_agree_however_rows_arrive(void **state)
{
    static const char *const calls[][3] = {
        {"count"},
        {"count", "i", "s"},
        {"count_if", "i > 0"},
        {"sum", "t"},
        {"sum", "b"},
        {"sum", "m"},
        {"sum", "w"},
        {"try_sum", "w"},
        {"sum", "1"},
        {"sum", "double(i)"},
        {"avg", "b"},
        {"avg", "m"},
        {"min", "t"},
        {"max", "d"},
        {"min", "d"},
        {"max", "w"},
        {"min", "s"},
        {"max", "day"},
        {"max", "struct(i, s)"},
        {"min_by", "s", "b"},
        {"max_by", "array(i)", "s"},
        {"first", "s"},
        {"last", "s", "true"},
        {"bool_or", "i > 7"},
        {"stddev", "i"},
        {"var_pop", "t"},
        {"collect_list", "s"},
        {"collect_set", "array(t, i)"},
    };
    const Sample sample = make_sample(*state);
    Fixture *fixture = sample.fixture;
    ExprContext context = fixture_context(fixture);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const Expr *arguments[2];
        uint32_t count = 0;
        for (; count < 2 && calls[i][count + 1]; count++)
            arguments[count] = bind(&sample, calls[i][count + 1]);
        const Aggregate *aggregate =
            aggregate_resolve(&context, calls[i][0], arguments, count, false);
        assert_non_null(aggregate);
        const char *expected = aggregate_all(fixture, aggregate, &sample.flat, true);
        const char *expected_dense = aggregate_all(fixture, aggregate, &sample.dense, true);
        for (int avx2 = 0; avx2 < 2; avx2++) {
            fixture->runtime.use_avx2 = avx2 && PROCESSOR_HAS_AVX2();
            assert_string_equal(aggregate_all(fixture, aggregate, &sample.flat, false), expected);
            assert_string_equal(aggregate_all(fixture, aggregate, &sample.dictionary, false),
                                expected);
            assert_string_equal(aggregate_all(fixture, aggregate, &sample.dictionary, true),
                                expected);
            assert_string_equal(aggregate_all(fixture, aggregate, &sample.dense, false),
                                expected_dense);
        }
    }
}

/* Every function meets every mix of a few types: it is refused, fails on a value, or gives a vector
 * of the type that it promised. */
static void any_call_is_refused_or_runs(void **state)
{
    static const char *const operands[] = {"i",
                                           "b",
                                           "d",
                                           "w",
                                           "s",
                                           "day",
                                           "NULL",
                                           "i > 0",
                                           "2",
                                           "'day'",
                                           "timestamp(day)",
                                           "array(s)",
                                           "map(1, i)",
                                           "struct(i)",
                                           "INTERVAL 1 YEAR * t",
                                           "INTERVAL 1 HOUR * i",
                                           "binary(s)"};
    const Sample sample = make_sample(*state);
    Fixture *fixture = sample.fixture;
    ExprContext context = fixture_context(fixture);
    const Expr *bound[COUNT_OF(operands)];
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        bound[i] = bind(&sample, operands[i]);
    Batch rows, result;
    ASSERT_OK(fixture, batch_slice(&sample.flat, 0, 6, context.arena, &rows, context.error));
    fixture->memory.limit = 1 << 23;
    uint64_t seed = 8;
    const Usage *usage;
    for (size_t i = 0; (usage = usage_at(i)); i++) {
        const char *name = arena_text(context.arena, usage_name(usage), context.error);
        for (int trial = 0, runs = 0; !aggregate_exists(name) && trial < 400 && runs < 25;
             trial++) {
            const Expr *arguments[4];
            const uint32_t count = next_random(&seed) % (COUNT_OF(arguments) + 1);
            for (uint32_t j = 0; j < count; j++)
                arguments[j] = bound[next_random(&seed) % COUNT_OF(bound)];
            if (usage_fit(usage, arguments, count) <= FIT_WRONG_TYPE) continue;
            runs++;
            const ArenaMark mark = arena_mark(context.arena);
            const Expr *expr = expr_call(&context, name, arguments, count);
            Evaluator *evaluator =
                expr ? evaluator_create(context.runtime, &expr, 1, context.arena, context.error)
                     : NULL;
            if (evaluator && evaluator_project(evaluator, &rows, context.arena, &result,
                                               context.error) == STATUS_OK) {
                assert_true(type_equal(result.columns[0]->type, expr->type));
                assert_true(vector_copy(result.columns[0], context.arena, context.error) ||
                            fixture->error.error_class == ERROR_MEMORY_LIMIT_EXCEEDED);
            } else if (evaluator && fixture->error.error_class != ERROR_MEMORY_LIMIT_EXCEEDED) {
                if (!expr_may_fail(expr)) fail_msg("%s: %s", name, fixture->error.message);
            }
            arena_rewind(context.arena, mark);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(all_forms_and_kernels_agree),
        FIXTURE_TEST(dictionaries_are_computed_per_entry),
        FIXTURE_TEST(errors_name_the_value_and_the_place),
        FIXTURE_TEST(simplifying_leaves_what_pruning_can_read),
        FIXTURE_TEST(a_long_list_is_a_set),
        FIXTURE_TEST(trees_that_double_at_each_level_are_refused),
        FIXTURE_TEST(aggregates_agree_however_rows_arrive),
        FIXTURE_TEST(any_call_is_refused_or_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
