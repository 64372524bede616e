/* job.c: runs a prepared statement, once or for each row of values.
 *
 * A write for many rows is one transaction. If it is INSERT ... VALUES of nothing but markers, it
 * is one statement as well, which reads the rows as a frame and so makes few files. */
#include "api/statement.h"
#include "command/block.h"
#include "command/write.h"
#include "sql/lexer.h"

#define ROWS_VIEW "silt_parameter_rows"

typedef struct {
    SiltSession *session;
    Job *job;
    Error *error;
} Runner;

static bool is_word(Token token, const char *word)
{
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           text_equal_folded(token.text, text_of(word));
}

/* Right behind a value, `?::` is a cast. */
size_t count_places(Text sql)
{
    size_t count = 0, offset = 0;
    Token before = {TOKEN_SYMBOL};
    for (Token token; (token = lexer_next(sql, &offset)).kind != TOKEN_END; before = token) {
        if (!is_word(token, "?")) continue;
        const bool follows_value =
            (before.kind != TOKEN_SYMBOL || is_word(before, ")") || is_word(before, "]")) &&
            before.text.data + before.text.length == token.text.data;
        count += !(follows_value && is_word(lexer_next(sql, &(size_t){offset}), "::"));
    }
    return count;
}

/* Too few values are an error of the parser, but too many would go unnoticed. */
static Status check_count(const Runner *runner, const SqlParameters *values)
{
    const size_t places = count_places(runner->job->sql);
    if (values->count <= places || (places == 0 && values->items[0].name)) return STATUS_OK;
    return FAIL(runner->error, ERROR_INVALID_PARAMETER_VALUE,
                "%u values are bound, but the statement has %zu `?`", values->count, places);
}

static Status run_text(const Runner *runner, Text sql, const SqlParameters *values,
                       Receiver *receiver)
{
    Session *state = &runner->session->state;
    if (runner->session->is_canceled || (receiver && receiver->is_satisfied))
        return FAIL(runner->error, ERROR_OPERATION_CANCELED, "the statement was canceled");
    state->bound = values && values->count ? values : NULL;
    const Status status = api_execute(runner->session, sql, receiver, runner->error);
    state->bound = NULL;
    return status;
}

static Status load_values(const Runner *runner, const struct ArrowArray *array, int64_t row,
                          Arena *arena, SqlParameters *out)
{
    const ArrowColumn *schema = runner->job->rows->schema;
    *out = (SqlParameters){0};
    for (uint32_t i = 0; i < schema->child_count; i++) {
        const char *name = schema->children[i].name;
        const SqlParameter value = {
            *name ? name : NULL,
            arrow_import_field(schema, array, i, row, 1, arena, runner->error)};
        NEED(value.value);
        TRY(LIST_APPEND(arena, runner->error, out, value));
    }
    return STATUS_OK;
}

static Status run_each(const Runner *runner, Receiver *receiver)
{
    const Frame *rows = runner->job->rows;
    Arena *scratch = arena_child(&runner->job->arena, runner->error);
    NEED(scratch);
    for (uint32_t i = 0; i < rows->arrays.count; i++) {
        for (int64_t row = 0; row < rows->arrays.items[i].length; row++) {
            SqlParameters values;
            arena_reset(scratch);
            TRY(load_values(runner, &rows->arrays.items[i], row, scratch, &values));
            TRY(run_text(runner, runner->job->sql, &values, receiver));
        }
    }
    return STATUS_OK;
}

static Status write_each(const Runner *runner)
{
    Session *state = &runner->session->state;
    const bool is_own = !state->block && !state->begins_blocks;
    if (is_own) TRY(command_execute(state, text_of("BEGIN"), NULL, runner->error));
    TRY(run_each(runner, NULL));
    return is_own ? command_execute(state, text_of("COMMIT"), NULL, runner->error) : STATUS_OK;
}

/* The column of the rows that a marker stands for, or -1 if no marker is next. */
static int64_t read_marker(const Job *job, size_t *offset, uint32_t place)
{
    const ArrowColumn *schema = job->rows->schema;
    const Token sign = lexer_next(job->sql, offset);
    if (is_word(sign, "?")) return place;
    const Token name = lexer_next(job->sql, offset);
    for (uint32_t i = schema->child_count; is_word(sign, ":") && i-- > 0;) {
        if (text_is(name.text, schema->children[i].name)) return i;
    }
    return -1;
}

/* Spells the INSERT with a query in the place of its VALUES, unless it has more than markers there,
 * or markers elsewhere. */
static bool spell_bulk_insert(const Job *job, Buffer *out)
{
    size_t offset = 0;
    Token token;
    while (!is_word(token = lexer_next(job->sql, &offset), "VALUES")) {
        if (token.kind == TOKEN_END || is_word(token, "?") || is_word(token, ":")) return false;
    }
    buffer_append(out, job->sql.data, (size_t)(token.text.data - job->sql.data));
    if (!is_word(lexer_next(job->sql, &offset), "(")) return false;
    uint32_t count = 0;
    do {
        const int64_t column = read_marker(job, &offset, count++);
        if (column < 0) return false;
        buffer_printf(out, "%s c%d AS col%u", count > 1 ? "," : "SELECT", (int)column, count);
    } while (is_word(token = lexer_next(job->sql, &offset), ","));
    if (!is_word(token, ")")) return false;
    buffer_print(out, " FROM " ROWS_VIEW " AS parameters");
    for (uint32_t i = 0; i < job->rows->schema->child_count; i++) {
        buffer_printf(out, "%sc%u", i ? ", " : "(", i);
    }
    buffer_append_byte(out, ')');
    token = lexer_next(job->sql, &offset);
    return token.kind == TOKEN_END || is_word(token, ";");
}

static Status insert_in_bulk(const Runner *runner, const Buffer *sql)
{
    Session *state = &runner->session->state;
    TRY(buffer_check(sql, runner->error));
    Frame *rows = runner->job->rows;
    runner->job->rows = NULL;
    TRY(session_register(state, ROWS_VIEW, rows, runner->error));
    const Status status = run_text(runner, buffer_text(sql), NULL, NULL);
    session_unregister(state, ROWS_VIEW);
    runner->error->sql_position = -1;
    return status;
}

/* Looks at the statement only to learn its kind, so a name that needs evaluating is passed over. */
static const Vector *any_name(void *state, const Node *node)
{
    const ExprContext *context = state;
    return vector_of_text(type_of(TYPE_STRING), text_of("name"), context->arena, context->error);
}

static Status run_rows(const Runner *runner, Receiver *receiver)
{
    Job *job = runner->job;
    if (job->rows->row_count == 0) return STATUS_OK;
    ExprContext context = {&runner->session->state.runtime, &job->arena, runner->error, -1};
    SqlInputs inputs = {.has_places = true, .evaluate = any_name, .state = &context};
    TRY(load_values(runner, &job->rows->arrays.items[0], 0, &job->arena, &inputs.parameters));
    TRY(check_count(runner, &inputs.parameters));
    if (job->rows->row_count == 1) return run_text(runner, job->sql, &inputs.parameters, receiver);

    const Statement *statement = sql_parse_statement(&context, job->sql, &inputs);
    NEED(statement);
    if (!statement_changes_rows(statement)) return run_each(runner, receiver);
    Buffer *sql = buffer_create(&job->arena, runner->error);
    NEED(sql);
    const bool only_appends = statement->kind == STATEMENT_INSERT && !statement->overwrite &&
                              !statement->condition && statement->query->kind == RELATION_VALUES;
    return only_appends && spell_bulk_insert(job, sql) ? insert_in_bulk(runner, sql)
                                                       : write_each(runner);
}

static Status run_once(const Runner *runner, Receiver *receiver)
{
    TRY(check_count(runner, &runner->job->values));
    return run_text(runner, runner->job->sql, &runner->job->values, receiver);
}

Status run_job(SiltSession *session, void *job, Receiver *receiver, Error *error)
{
    const Runner runner = {session, job, error};
    const Status status =
        runner.job->rows ? run_rows(&runner, receiver) : run_once(&runner, receiver);
    /* Whatever was wrong, a transaction must not go on without this statement. */
    if (status != STATUS_OK && !(receiver && receiver->is_satisfied))
        block_abandon(&session->state, "a statement failed");
    return status;
}
