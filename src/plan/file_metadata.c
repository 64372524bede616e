#include "plan/file_metadata.h"

#include "expr/construct.h"
#include "plan/bind_internal.h"

static const Expr *metadata_behind(const Planner *planner, const Expr *value)
{
    for (uint32_t i = 0; value->kind == EXPR_COLUMN && i < planner->scans.count; i++) {
        const Plan *scan = planner->scans.items[i];
        const uint32_t width = scan->scan.source->schema->field_count;
        if (value->column < scan->first_column || value->column >= scan->first_column + width) {
            continue;
        }
        const int32_t place =
            find_column(&scan->outputs, scan->first_column + width + SCAN_METADATA);
        return place < 0 ? NULL : scan->outputs.items[place];
    }
    return NULL;
}

Status find_metadata_columns(Binder *binder, const NamedColumns *columns, NamedColumns *out)
{
    *out = (NamedColumns){0};
    for (uint32_t i = 0; columns && i < columns->count; i++) {
        NamedColumn column = columns->items[i];
        const Expr *metadata = metadata_behind(&binder->planner, column.value);
        bool is_new = metadata != NULL;
        for (uint32_t j = 0; is_new && j < out->count; j++) {
            is_new = out->items[j].value != metadata;
        }
        if (!is_new) continue;
        column.name = metadata->name;
        column.value = metadata;
        column.is_hidden = false;
        TRY(bind_add_column(binder, out, column));
    }
    return STATUS_OK;
}

/* So that a column without an alias is named after the call. */
static const Expr *as_written(ExprContext *context, const Expr *value)
{
    static const WrittenCall call = {"input_file_name"};
    Expr *copy = value ? arena_copy(context->arena, value, sizeof *value, context->error) : NULL;
    if (copy) copy->written = &call;
    return copy;
}

const Expr *bind_input_file_name(Binder *binder, const Scope *scope, const Node *call)
{
    ExprContext *context = &binder->planner.exprs;
    context->sql_position = call->position;
    NamedColumns found;
    TRY_OR_NULL(find_metadata_columns(binder, scope->columns, &found));
    if (call->arguments.count) {
        error_set(context->error, ERROR_WRONG_NUM_ARGS, "input_file_name takes no argument");
    } else if (found.count == 1) {
        const Expr *path = expr_field(context, found.items[0].value, 0);
        const Expr *url = expr_call(context, "regexp_replace",
                                    EXPRS(path, expr_string(context, text_of("^file:")),
                                          expr_string(context, text_of("file://"))));
        return as_written(context, url);
    } else if (binder->planner.scans.count == 0) {
        return as_written(context, expr_string(context, text_of("")));
    } else {
        error_set(context->error, ERROR_UNSUPPORTED_FEATURE,
                  "input_file_name needs exactly one table or set of files in its own FROM");
        error_hint(context->error, "Call it inside the subquery or view, or use t._metadata.");
    }
    error_locate(context->error, call->position);
    return NULL;
}
