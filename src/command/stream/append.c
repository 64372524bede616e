/* append.c: the flows that add the rows of a query, or merge them. */
#include "command/change.h"
#include "command/evolution.h"
#include "command/row_rules.h"
#include "command/stream/flow.h"

UnknownColumns flow_unknown_columns(const Flow *flow)
{
    const Statement *table = flow->table_definition.statement;
    if (!table) return UNKNOWN_COLUMNS_FAIL;
    return table->fields.count ? UNKNOWN_COLUMNS_IGNORE : UNKNOWN_COLUMNS_ADD;
}

static Status grow_table(Write *write, const Plan *rows)
{
    const Type *schema = write->metadata->schema;
    write->evolves = true;
    for (uint32_t i = 0; i < rows->outputs.count; i++) {
        const Expr *column = rows->outputs.items[i];
        TRY(evolve_field(write, &schema, &(NameList){(const char *[]){column->name}, 1},
                         column->type, FIELDS_BY_NAME));
    }
    return write->snapshot ? write_adopt_schema(write, schema) : STATUS_OK;
}

/* A misspelled name would otherwise fill a column with NULL. */
static Status check_all_given(Write *write, const Expr *const *values)
{
    const RowRules *rules = rules_of(write);
    NEED(rules);
    const Type *schema = write->metadata->schema;
    for (uint32_t i = 0; i < schema->field_count; i++) {
        const Field *field = &schema->fields[i];
        if (values[i] || rules->columns[i].is_generated || rules->columns[i].is_identity ||
            properties_get(&field->metadata, DEFAULT_KEY))
            continue;
        return FAIL(write->command->error, ERROR_DELTA_METADATA_MISMATCH,
                    "the query does not give the declared column `%s`", field->name);
    }
    return STATUS_OK;
}

const Expr **match_by_name(Write *write, const Plan *rows, UnknownColumns unknown)
{
    Command *command = write->command;
    if (unknown == UNKNOWN_COLUMNS_ADD) TRY_OR_NULL(grow_table(write, rows));
    const Type *schema = write->metadata->schema;
    const Expr **values =
        ARENA_NEW(command->arena, const Expr *, schema->field_count, command->error);
    for (uint32_t i = 0; values && i < rows->outputs.count; i++) {
        const Expr *column = rows->outputs.items[i];
        const int32_t place = type_find_field(schema, column->name);
        if (place < 0 && unknown == UNKNOWN_COLUMNS_IGNORE) continue;
        if (place < 0 || values[place]) {
            error_set(command->error,
                      place < 0 ? ERROR_DELTA_METADATA_MISMATCH : ERROR_COLUMN_ALREADY_EXISTS,
                      place < 0 ? "the table has no column `%s`" : "two columns are named `%s`",
                      column->name);
            return NULL;
        }
        TRY_OR_NULL(rules_allow_value(write, (uint32_t)place, true));
        if (!(values[place] = write_convert(write, column, &schema->fields[place], FIELDS_BY_NAME)))
            return NULL;
    }
    return values;
}

Status flow_write_rows(Flow *flow, Write *write, Plan *rows)
{
    const UnknownColumns unknown = flow_unknown_columns(flow);
    const Expr **values = match_by_name(write, rows, unknown);
    NEED(values);
    if (unknown == UNKNOWN_COLUMNS_IGNORE &&
        flow->definition.statement == flow->table_definition.statement)
        TRY(check_all_given(write, values));
    return write_rows(write, rows, values);
}

Status append_rows(Flow *flow)
{
    const Statement *statement = flow->definition.statement;
    Bound rows = {0};
    if (statement->query) {
        flow->method = "append";
        TRY(flow_bind_rows(flow, statement->query, false, &rows));
    }
    if (flow_is_idle(flow)) return STATUS_OK;
    Write write;
    TRY(flow_begin_write(flow, rows.plan, "STREAMING UPDATE", &write));
    TRY(write_parameter(&write, "outputMode", flow->is_full ? "Complete" : "Append"));
    if (rows.plan) TRY(flow_write_rows(flow, &write, rows.plan));
    TRY(write_output_metrics(&write));
    return write_commit(&write);
}

Status merge_rows(Flow *flow)
{
    Statement merge = *flow->definition.statement;
    if (!merge.alias) merge.alias = name_last(&merge.name);
    merge.name = flow_table_name(flow);
    flow->method = "merge";
    if (merge.with) TRY(bind_common_tables(&flow->command->binder, merge.with));
    Bound source;
    TRY(flow_bind_rows(flow, merge.query, true, &source));
    if (flow_is_idle(flow)) return STATUS_OK;
    for (uint32_t i = 0; i < merge.clauses.count; i++) {
        if (merge.clauses.items[i].when != WHEN_NOT_MATCHED_BY_SOURCE) continue;
        return BIND_FAIL(&flow->command->binder, merge.clauses.items[i].position,
                         ERROR_UNSUPPORTED_STREAMING_OPERATION,
                         "a batch of a stream cannot tell which rows are NOT MATCHED BY SOURCE");
    }
    return merge_bound_source(flow->command, &merge, &source);
}
