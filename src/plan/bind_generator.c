/* bind_generator.c: explode and its kin, in a select list or in FROM. */
#include "plan/bind_internal.h"

bool is_generator(const Node *node)
{
    return node->kind == NODE_CALL && !node->over && generator_exists(node->text);
}

static Status bind_generator_call(Binder *binder, const Scope *scope, const Node *call,
                                  Generator *out)
{
    Planner *planner = &binder->planner;
    if (call->distinct || call->filter || call->ignore_nulls) {
        return FAIL(planner->error, ERROR_INVALID_SQL_SYNTAX,
                    "a generator takes no DISTINCT, FILTER or IGNORE NULLS");
    }
    Scope inner = *scope;
    inner.clause = "a generator";
    inner.windows = NULL;
    ExprList arguments = {0};
    NameList names = {0};
    TRY(bind_named_values(binder, &inner, call, &arguments, &names));
    planner->exprs.sql_position = call->position;
    return generator_resolve(&planner->exprs, call->text, arguments, names.items, out);
}

Status bind_generator(Binder *binder, const Scope *scope, const Node *call, Generated *out)
{
    Planner *planner = &binder->planner;
    *out = (Generated){0};
    FieldList fields = {0};
    if (bind_generator_call(binder, scope, call, &out->generator) != STATUS_OK) {
        error_locate(planner->error, call->position);
        return STATUS_FAILED;
    }
    TRY(generator_fields(&planner->exprs, &out->generator, &fields));
    const NameList aliases = call->aliases
                                 ? *call->aliases
                                 : (NameList){(const char **)&call->alias, call->alias != NULL};
    if (aliases.count && aliases.count != fields.count) {
        return BIND_FAIL(binder, call->position, ERROR_UDTF_ALIAS_NUMBER_MISMATCH,
                         "`%s` gives %u columns, but %u names are given for them", call->text,
                         fields.count, aliases.count);
    }
    for (uint32_t i = 0; i < fields.count; i++) {
        const char *name = aliases.count ? aliases.items[i] : fields.items[i].name;
        TRY(append_expr(planner, &out->columns,
                        plan_new_column(planner, name, fields.items[i].type)));
    }
    return STATUS_OK;
}

Status generator_plan(Binder *binder, const Generated *generated, Plan **plan)
{
    TRY(attach_subqueries(binder, plan, generated->generator.list));
    NEED(*plan = plan_unnest(&binder->planner, *plan, generated->generator, generated->columns));
    return STATUS_OK;
}

Status bind_generator_table(Binder *binder, const Node *call, Bound *out)
{
    Generated generated;
    TRY(bind_generator(binder, &(Scope){0}, call, &generated));
    *out = (Bound){plan_range(&binder->planner, 0, 1, 1)};
    TRY(generator_plan(binder, &generated, &out->plan));
    return bind_add_columns(binder, &out->columns, &generated.columns);
}
