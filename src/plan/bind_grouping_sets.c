/* bind_grouping_sets.c: ROLLUP, CUBE, GROUPING SETS, and the functions that tell their rows apart.
 *
 * Each row is joined with a small table of the sets, and grouped by its set and by those of its
 * keys that the set has. */
#include "column/builder.h"
#include "expr/construct.h"
#include "plan/bind_internal.h"

enum { MAX_KEYS = 64, MAX_SETS = 4096 };

bool is_grouping_sets(const Node *node)
{
    return node->kind == NODE_ROLLUP || node->kind == NODE_CUBE || node->kind == NODE_GROUPING_SETS;
}

static Status append_set(Binder *binder, KeySets *sets, uint64_t set)
{
    Planner *planner = &binder->planner;
    if (sets->count < MAX_SETS) return LIST_APPEND(planner->arena, planner->error, sets, set);
    return FAIL(planner->error, ERROR_GROUPING_SIZE_LIMIT_EXCEEDED,
                "there are more than %d grouping sets", MAX_SETS);
}

/* Adds a key, or each in a row of them, to the grouping and to `set`. */
static Status bind_key_set(Binder *binder, const KeyBinder *keys, const Node *node, uint64_t *set)
{
    if (is_grouping_sets(node)) {
        return BIND_FAIL(binder, node->position, ERROR_PARSE_SYNTAX_ERROR,
                         "a ROLLUP or CUBE cannot hold further sets");
    }
    const NodeList members = node->kind == NODE_ROW ? node->arguments : (NodeList){&node, 1};
    for (uint32_t i = 0; i < members.count; i++) {
        uint32_t place;
        TRY(bind_grouping_key(binder, keys, members.items[i], &place));
        if (place >= MAX_KEYS) {
            return BIND_FAIL(binder, node->position, ERROR_GROUPING_SIZE_LIMIT_EXCEEDED,
                             "grouping sets can have at most %d keys", MAX_KEYS);
        }
        *set |= UINT64_C(1) << place;
    }
    return STATUS_OK;
}

static Status expand_sets(Binder *binder, const KeyBinder *keys, const Node *node, KeySets *out)
{
    uint64_t set = 0;
    if (!is_grouping_sets(node)) {
        TRY(bind_key_set(binder, keys, node, &set));
        return append_set(binder, out, set);
    }
    for (uint32_t i = 0; i < node->listed_keys.count; i++) {
        TRY(bind_key_set(binder, keys, node->listed_keys.items[i], &(uint64_t){0}));
    }
    const uint32_t first = out->count;
    if (node->kind != NODE_GROUPING_SETS) TRY(append_set(binder, out, 0));
    for (uint32_t i = 0; i < node->arguments.count; i++) {
        if (node->kind == NODE_GROUPING_SETS) {
            TRY(expand_sets(binder, keys, node->arguments.items[i], out));
            continue;
        }
        /* A rollup extends its longest set so far, and a cube each of them. */
        set = 0;
        TRY(bind_key_set(binder, keys, node->arguments.items[i], &set));
        const uint32_t end = out->count;
        for (uint32_t j = node->kind == NODE_CUBE ? first : end - 1; j < end; j++) {
            TRY(append_set(binder, out, out->items[j] | set));
        }
    }
    return STATUS_OK;
}

Status bind_grouping_sets(Binder *binder, const KeyBinder *keys, const NodeList *groups)
{
    Grouping *grouping = keys->grouping;
    TRY(append_set(binder, &grouping->sets, 0));
    for (uint32_t i = 0; i < groups->count; i++) {
        KeySets own = {0}, product = {0};
        TRY(expand_sets(binder, keys, groups->items[i], &own));
        for (uint32_t j = 0; j < grouping->sets.count * own.count; j++) {
            TRY(append_set(binder, &product,
                           grouping->sets.items[j / own.count] | own.items[j % own.count]));
        }
        grouping->sets = product;
    }
    NEED(grouping->set_id =
             plan_new_column(&binder->planner, "grouping_id()", type_of(TYPE_BIGINT)));
    return STATUS_OK;
}

bool is_grouping_test(const Node *node)
{
    return node->kind == NODE_CALL &&
           (name_equal(node->text, "grouping") || name_equal(node->text, "grouping_id"));
}

const Expr *bind_grouping_test(Binder *binder, const Scope *scope, const Node *call)
{
    Planner *planner = &binder->planner;
    if (!scope->grouping || scope->in_aggregate) {
        return REFUSE(&planner->exprs, ERROR_UNSUPPORTED_GROUPING_EXPRESSION,
                      "`%s` cannot stand here", call->text);
    }
    Scope inner = *scope;
    inner.prefers_aliases = false;
    GroupingTest test = {.is_id = name_equal(call->text, "grouping_id")};
    TRY_OR_NULL(bind_arguments(binder, &inner, call, &test.keys));
    planner->exprs.sql_position = call->position;
    if (!test.is_id && test.keys.count != 1)
        return REFUSE(&planner->exprs, ERROR_WRONG_NUM_ARGS, "grouping takes one key");
    test.column = plan_new_column(planner, call_name(binder, call, &test.keys),
                                  type_of(test.is_id ? TYPE_BIGINT : TYPE_TINYINT));
    if (!test.column) return NULL;
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &scope->grouping->tests, test));
    return test.column;
}

/* 1 where the set with that id leaves a key out. */
static const Expr *bit_of_key(ExprContext *context, const Grouping *grouping, const Expr *id,
                              uint32_t key)
{
    const Expr *place = expr_integer(context, type_of(TYPE_INT), grouping->keys.count - 1 - key);
    return expr_call(context, "bit_get", EXPRS(id, place));
}

const Expr *answer_grouping_test(ExprContext *context, const Grouping *grouping,
                                 const GroupingTest *test)
{
    context->sql_position = test->column->sql_position;
    if (!grouping->set_id) {
        return REFUSE(context, ERROR_UNSUPPORTED_GROUPING_EXPRESSION,
                      "%s needs ROLLUP, CUBE or GROUPING SETS", test->column->name);
    }
    if (!test->is_id) {
        const int32_t key = grouping_find_key(grouping, test->keys.items[0]);
        if (key >= 0) return bit_of_key(context, grouping, grouping->set_id, (uint32_t)key);
        return REFUSE(context, ERROR_GROUPING_COLUMN_MISMATCH, "%s names no key of GROUP BY",
                      test->column->name);
    }
    bool has_all_keys = test->keys.count == grouping->keys.count;
    for (uint32_t i = 0; has_all_keys && i < test->keys.count; i++) {
        has_all_keys = expr_equal(test->keys.items[i], grouping->keys.items[i]);
    }
    if (has_all_keys || test->keys.count == 0) return grouping->set_id;
    return REFUSE(context, ERROR_GROUPING_ID_COLUMN_MISMATCH,
                  "grouping_id takes all keys in their order, or none");
}

/* A row for each set: its id, and since two sets may be equal, its number. */
static Plan *plan_sets(Planner *planner, const Grouping *grouping)
{
    const Type *number = type_of(TYPE_BIGINT);
    const Field fields[] = {{"grouping_id()", number}, {"set", number}};
    const Field *kept = arena_copy(planner->arena, fields, sizeof fields, planner->error);
    const Type *schema =
        kept ? type_nested(TYPE_STRUCT, kept, COUNT_OF(fields), planner->arena, planner->error)
             : NULL;
    Builder *rows = builder_create(schema, grouping->sets.count, planner->arena, planner->error);
    for (uint32_t i = 0; rows && i < grouping->sets.count; i++) {
        uint64_t id = 0;
        for (uint32_t key = 0; key < grouping->keys.count; key++) {
            id = id << 1 | !(grouping->sets.items[i] >> key & 1);
        }
        TRY_OR_NULL(builder_append_integer(rows->children[0], (int64_t)id, planner->error));
        TRY_OR_NULL(builder_append_integer(rows->children[1], i, planner->error));
        TRY_OR_NULL(builder_close_row(rows, planner->error));
    }
    return rows ? plan_structs(planner, &rows->vector) : NULL;
}

Status join_grouping_sets(Planner *planner, const Grouping *grouping, Plan **input, ExprList *keys,
                          ExprList *outputs)
{
    ExprContext *context = &planner->exprs;
    Plan *sets = plan_sets(planner, grouping);
    Plan *with_keys = plan_extend(planner, *input);
    NEED(sets && with_keys);
    const Expr *id = sets->outputs.items[0];
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        const Expr *key =
            plan_project_value(planner, with_keys, outputs->items[i]->name, keys->items[i]);
        const Expr *is_kept =
            expr_compare(context, COMPARE_EQUAL, bit_of_key(context, grouping, id, i),
                         expr_integer(context, type_of(TYPE_TINYINT), 0));
        NEED(keys->items[i] =
                 expr_form(context, EXPR_CASE,
                           EXPRS(is_kept, key, expr_null(context, keys->items[i]->type))));
    }
    TRY(append_exprs(planner, keys, &sets->outputs));
    TRY(append_expr(planner, outputs, grouping->set_id));
    TRY(append_expr(planner, outputs, plan_new_column(planner, "set", id->type)));
    NEED(*input = plan_join(planner, with_keys, sets, (Join){JOIN_INNER, .sql_position = -1}));
    return STATUS_OK;
}
