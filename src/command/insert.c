/* insert.c: INSERT INTO, INSERT OVERWRITE and TRUNCATE. */
#include "command/change.h"
#include "command/evolution.h"
#include "command/plain_table.h"
#include "command/row_rules.h"
#include "expr/evaluator.h"

/* A column that the statement gives. */
typedef struct {
    const char *name; /* Of the table's column, which with schema evolution may not exist yet. */
    int32_t position;
    const Expr *value;      /* NULL if it is left to its default in all rows. */
    const Expr *is_default; /* The rows in which it is; NULL for none. */
    bool is_static;         /* It comes from PARTITION (day = '2024-01-31'). */
} Given;

typedef struct {
    Write write;
    const Statement *statement;
    const Source *plain_files; /* What a table of plain files holds so far; NULL for Delta. */
    Plan *query;
    LIST(Given) columns;
    uint32_t static_count; /* Those come first. */
} Insert;

static Status add_given(Insert *insert, Given given)
{
    return LIST_APPEND(insert->write.planner->arena, insert->write.planner->error, &insert->columns,
                       given);
}

static Status bind_static_partition(Insert *insert)
{
    Write *write = &insert->write;
    Binder *binder = &write->command->binder;
    const Type *schema = write->metadata->schema;
    for (uint32_t i = 0; i < insert->statement->assignments.count; i++) {
        const Assignment *assignment = &insert->statement->assignments.items[i];
        const Name *name = &assignment->column;
        const int32_t column = type_find_field(schema, name_last(name));
        if (column < 0) return fail_unknown_field(write, schema, name_last(name), name->position);
        if (metadata_partition_position(write->metadata, (uint32_t)column) < 0) {
            return BIND_FAIL(binder, name->position, ERROR_NON_PARTITION_COLUMN,
                             "`%s` is no partition column", name_last(name));
        }
        if (!assignment->value) continue;
        const Expr *value = expr_literal(&write->planner->exprs,
                                         bind_constant(binder, assignment->value, "PARTITION"));
        NEED(value);
        TRY(add_given(insert, (Given){name_last(name), name->position, value, .is_static = true}));
    }
    insert->static_count = insert->columns.count;
    return STATUS_OK;
}

/* How many rows of a VALUES have DEFAULT in a column. */
static uint32_t count_defaults(const NodeList *rows, uint32_t column)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        const NodeList *cells = &rows->items[i]->arguments;
        count += column < cells->count && is_default_keyword(cells->items[column]);
    }
    return count;
}

/* The row with NULL for each DEFAULT, and then for each of its cells, whether it was one. */
static const Node *flag_defaults(Planner *planner, const Node *row)
{
    const uint32_t width = row->arguments.count;
    Node *nodes = ARENA_NEW(planner->arena, Node, 2 * (size_t)width + 1, planner->error);
    if (!nodes) return NULL;
    Node *flagged = nodes++;
    *flagged = (Node){NODE_ROW, row->position};
    for (uint32_t i = 0; i < 2 * width; i++) {
        const Node *cell = row->arguments.items[i < width ? i : i - width];
        if (i >= width || is_default_keyword(cell)) {
            nodes[i] = (Node){
                NODE_LITERAL, cell->position,
                .literal = i < width ? expr_null(&planner->exprs, type_of(TYPE_VOID))
                                     : expr_boolean(&planner->exprs, is_default_keyword(cell))};
            if (!nodes[i].literal) return NULL;
            cell = &nodes[i];
        }
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &flagged->arguments, cell));
    }
    return flagged;
}

static Status bind_rows(Insert *insert)
{
    Planner *planner = insert->write.planner;
    const Relation *written = insert->statement->query;
    Relation query = *written;
    bool has_defaults = false;
    if (written->kind == RELATION_VALUES) {
        for (uint32_t i = 0; i < written->rows.items[0]->arguments.count; i++) {
            has_defaults |= count_defaults(&written->rows, i) > 0;
        }
    }
    /* Rows of unequal length are left as they are, for the binder to refuse. */
    for (uint32_t i = 1; has_defaults && i < written->rows.count; i++) {
        has_defaults =
            written->rows.items[i]->arguments.count == written->rows.items[0]->arguments.count;
    }
    if (has_defaults) query.rows = (NodeList){0};
    for (uint32_t i = 0; has_defaults && i < written->rows.count; i++) {
        const Node *row = flag_defaults(planner, written->rows.items[i]);
        NEED(row);
        TRY(LIST_APPEND(planner->arena, planner->error, &query.rows, row));
    }
    NEED(insert->query = bind_query(&insert->write.command->binder, &query));
    const ExprList *outputs = &insert->query->outputs;
    const uint32_t width = has_defaults ? outputs->count / 2 : outputs->count;
    for (uint32_t i = 0; i < width; i++) {
        Given given = {outputs->items[i]->name, written->position, outputs->items[i]};
        const uint32_t defaults = has_defaults ? count_defaults(&written->rows, i) : 0;
        if (defaults) given.is_default = outputs->items[width + i];
        if (defaults && defaults == written->rows.count) given.value = NULL;
        TRY(add_given(insert, given));
    }
    return STATUS_OK;
}

static bool is_static(const Insert *insert, const char *name)
{
    for (uint32_t i = 0; i < insert->static_count; i++) {
        if (name_equal(insert->columns.items[i].name, name)) return true;
    }
    return false;
}

/* Gives the query's columns the names in the statement's list, or else those of all the columns
 * that have no value yet. With schema evolution, any further ones keep their own. */
static Status name_by_position(Insert *insert)
{
    const Statement *statement = insert->statement;
    Planner *planner = insert->write.planner;
    const Type *schema = insert->write.metadata->schema;
    NameList names = statement->columns;
    for (uint32_t i = 0; !statement->columns.count && i < schema->field_count; i++) {
        if (!is_static(insert, schema->fields[i].name))
            TRY(LIST_APPEND(planner->arena, planner->error, &names, schema->fields[i].name));
    }
    const uint32_t count = insert->columns.count - insert->static_count;
    const bool may_grow = insert->write.evolves && !statement->columns.count;
    if (count < names.count || (count > names.count && !may_grow)) {
        return BIND_FAIL(&insert->write.command->binder, statement->query->position,
                         statement->columns.count || insert->plain_files
                             ? ERROR_INSERT_COLUMN_ARITY_MISMATCH
                             : ERROR_DELTA_INSERT_COLUMN_ARITY_MISMATCH,
                         "the table takes %u columns here, but the rows have %u", names.count,
                         count);
    }
    for (uint32_t i = 0; i < names.count; i++) {
        Given *given = &insert->columns.items[insert->static_count + i];
        given->name = names.items[i];
        given->position = statement->name.position;
    }
    return STATUS_OK;
}

static FieldMatching matching_of(const Insert *insert)
{
    return insert->statement->by_name ? FIELDS_BY_NAME : FIELDS_BY_POSITION;
}

static Status evolve(Insert *insert)
{
    Write *write = &insert->write;
    const Type *schema = write->metadata->schema;
    for (uint32_t i = insert->static_count; i < insert->columns.count; i++) {
        const Given *given = &insert->columns.items[i];
        if (given->value) {
            TRY(evolve_field(write, &schema, &(NameList){(const char *[]){given->name}, 1},
                             given->value->type, matching_of(insert)));
        }
    }
    return write_adopt_schema(write, schema);
}

static Status find_column_to_set(Insert *insert, const Given *given, bool *is_given, uint32_t *out)
{
    Write *write = &insert->write;
    const int32_t column = type_find_field(write->metadata->schema, given->name);
    if (column < 0 && insert->statement->by_name) {
        error_set(write->planner->error, ERROR_DELTA_METADATA_MISMATCH,
                  "the table has no column `%s`", given->name);
        error_hint(write->planner->error, "To add it, use INSERT WITH SCHEMA EVOLUTION.");
        return STATUS_FAILED;
    }
    if (column < 0)
        return fail_unknown_field(write, write->metadata->schema, given->name, given->position);
    if (is_given[column]) {
        return BIND_FAIL(&write->command->binder, given->position, ERROR_COLUMN_ALREADY_EXISTS,
                         "`%s` is given twice", given->name);
    }
    is_given[column] = true;
    *out = (uint32_t)column;
    return STATUS_OK;
}

/* `matches` gets the tests for rows of the static partition, over the positions of the schema. */
static Status assign_values(Insert *insert, const Expr **values, ExprList *matches)
{
    Write *write = &insert->write;
    ExprContext *context = &write->planner->exprs;
    bool *is_given =
        ARENA_NEW(context->arena, bool, write->metadata->schema->field_count, context->error);
    NEED(is_given);
    for (uint32_t i = 0; i < insert->columns.count; i++) {
        const Given *given = &insert->columns.items[i];
        uint32_t column = 0;
        TRY(find_column_to_set(insert, given, is_given, &column));
        if (!given->value) continue;
        TRY(rules_allow_value(write, column, true));
        const Field *field = &write->metadata->schema->fields[column];
        const Expr *value = write_convert(write, given->value, field, matching_of(insert));
        NEED(value);
        if (given->is_default) {
            value =
                expr_form(context, EXPR_CASE,
                          EXPRS(given->is_default, write->rules->columns[column].fallback, value));
        }
        if (given->is_static) {
            /* Now, since a test that fails on every file would rule none of them out. */
            NEED(value && (value = expr_literal(context, evaluate_constant(context, value))));
            TRY(append_expr(write->planner, matches,
                            expr_compare(context, COMPARE_NOT_DISTINCT,
                                         expr_column(context, column, field->name, field->type),
                                         value)));
        }
        NEED(values[column] = value);
    }
    return STATUS_OK;
}

static bool is_plain_table(const ResolvedName *table)
{
    return table->format && !table->is_path && !table->is_temporary;
}

static Status begin(Command *command, Insert *insert)
{
    const Statement *statement = insert->statement;
    ResolvedName table;
    TRY(bind_name(&command->binder, &statement->name, true, &table));
    if (is_plain_table(&table) && !statement->condition && !statement->evolves_schema) {
        return plain_write_begin(command, &table, &insert->plain_files, &insert->write);
    }
    TRY(write_begin_on(command, statement, "WRITE", &insert->write));
    insert->write.evolves = statement_evolves(command, statement);
    return STATUS_OK;
}

Status command_insert(Command *command, const Statement *statement)
{
    Insert insert = {.statement = statement};
    Write *write = &insert.write;
    TRY(begin(command, &insert));
    TRY(bind_static_partition(&insert));
    TRY(bind_rows(&insert));
    if (!statement->by_name) TRY(name_by_position(&insert));
    if (write->evolves && !statement->columns.count) TRY(evolve(&insert));
    const Expr **values = ARENA_NEW(command->arena, const Expr *,
                                    write->metadata->schema->field_count, command->error);
    NEED(values);
    ExprList matches = {0};
    TRY(assign_values(&insert, values, &matches));
    write_follow_hint(write, statement);
    if (insert.plain_files) {
        TRY(write_rows(write, insert.query, values));
        const Expr *replaced = NULL;
        if (statement->overwrite) NEED(replaced = overwritten_partitions(write, &matches));
        return plain_write_finish(write, insert.plain_files, replaced);
    }

    const bool replaces = statement->overwrite || statement->condition;
    TRY(write_parameter(write, "mode", replaces ? "Overwrite" : "Append"));
    TRY(write_parameter(write, "partitionBy", write_partitioning(write)));
    if (statement->condition) {
        TRY(replace_where(write, statement, insert.query, values));
    } else {
        TRY(write_rows(write, insert.query, values));
        TRY(write_output_metrics(write));
        if (statement->overwrite) TRY(overwrite_partitions(write, &matches));
    }
    return write_commit(write);
}

Status command_truncate(Command *command, const Statement *statement)
{
    Write write;
    ResolvedName table;
    TRY(bind_name(&command->binder, &statement->name, true, &table));
    /* As in Spark, the files of an external table are not TRUNCATE's to delete. */
    if (is_plain_table(&table) && table.entry.kind == ENTRY_MANAGED) {
        const Source *old;
        TRY(plain_write_begin(command, &table, &old, &write));
        const Expr *all = expr_boolean(&write.planner->exprs, true);
        return all ? plain_write_finish(&write, old, all) : STATUS_FAILED;
    }
    TRY(write_begin_on(command, statement, "TRUNCATE", &write));
    TRY(transaction_remove_all(write.transaction, command->error));
    const Metric metrics[] = {{"numRemovedFiles", write.snapshot->files.count},
                              {"executionTimeMs", write_elapsed_millis(&write)}};
    TRY(write_metrics(&write, metrics, COUNT_OF(metrics)));
    return write_commit(&write);
}
