/* bind_order.c: ORDER BY, LIMIT and OFFSET. */
#include "plan/bind_internal.h"

bool is_ordinal(const Node *node)
{
    return node->kind == NODE_LITERAL && node->literal->type->id == TYPE_INT;
}

const Expr *item_at(Binder *binder, const NamedColumns *items, const Node *ordinal,
                    ErrorClass error_class)
{
    const int32_t place = (int32_t)vector_integer(ordinal->literal->literal, 0);
    if (place >= 1 && (uint32_t)place <= items->count) return items->items[place - 1].value;
    error_set(binder->planner.error, error_class, "position %d is not among the %u selected", place,
              items->count);
    error_locate(binder->planner.error, ordinal->position);
    return NULL;
}

bool is_word_all(const NodeList *nodes)
{
    const Node *node = nodes->count == 1 ? nodes->items[0] : NULL;
    return node && node->kind == NODE_NAME && node->name.parts.count == 1 &&
           name_equal(node->name.parts.items[0], "all");
}

/* ORDER BY ALL means each column of the result, unless one of them has that name. */
static bool orders_by_all(const NamedColumns *items, const Relation *order)
{
    for (uint32_t i = 0; i < items->count; i++) {
        if (name_equal(items->items[i].name, "all")) return false;
    }
    if (order->order.keys.count != 1) return false;
    const Node *key = order->order.keys.items[0].value;
    return is_word_all(&(NodeList){&key, 1});
}

Status append_sort_key(Binder *binder, SortKeyList *keys, const SortItem *item, const Expr *value)
{
    NEED(value);
    if (!type_is_ordered(value->type)) {
        return BIND_FAIL(binder, item->value->position, ERROR_DATATYPE_MISMATCH,
                         "values of type %s have no order", type_name(value->type).text);
    }
    const SortKey key = {value, item->descending, item->nulls_first};
    return LIST_APPEND(binder->planner.arena, binder->planner.error, keys, key);
}

Status bind_sort_keys(Binder *binder, const Scope *scope, const NamedColumns *items,
                      const Relation *order, SortKeyList *out)
{
    const bool by_all = orders_by_all(items, order);
    for (uint32_t i = 0; i < (by_all ? items->count : order->order.keys.count); i++) {
        const SortItem *item = &order->order.keys.items[by_all ? 0 : i];
        const Expr *value;
        if (by_all) {
            value = items->items[i].value;
        } else if (is_ordinal(item->value)) {
            value = item_at(binder, items, item->value, ERROR_ORDER_BY_POS_OUT_OF_RANGE);
        } else {
            value = bind_expression(binder, scope, item->value);
        }
        TRY(append_sort_key(binder, out, item, value));
    }
    return STATUS_OK;
}

Status add_sort(Binder *binder, Plan **plan, SortKeyList keys)
{
    for (uint32_t i = 0; i < keys.count; i++) {
        TRY(attach_subqueries(binder, plan, keys.items[i].value));
    }
    NEED(*plan = plan_sort(&binder->planner, *plan, keys));
    return STATUS_OK;
}

static Status bind_row_count(Binder *binder, const Node *node, const char *clause, int64_t *out)
{
    if (!node) return STATUS_OK;
    const Vector *value = bind_constant(binder, node, clause);
    if (!value && binder->planner.error->error_class != ERROR_NON_FOLDABLE_ARGUMENT)
        return STATUS_FAILED;
    if (!value || !type_is_integer(value->type) || vector_is_null(value, 0) ||
        vector_integer(value, 0) < 0) {
        return BIND_FAIL(binder, node->position, ERROR_INVALID_LIMIT_LIKE_EXPRESSION,
                         "%s takes a constant whole number that is not negative", clause);
    }
    *out = (int64_t)vector_integer(value, 0);
    return STATUS_OK;
}

Status bind_order(Binder *binder, const Relation *order, Bound *out)
{
    if (order->input->kind == RELATION_SELECT) {
        TRY(bind_select(binder, order->input, order, out));
    } else {
        TRY(bind_relation(binder, order->input, out));
        SortKeyList keys = {0};
        TRY(bind_sort_keys(binder, &(Scope){&out->columns, "ORDER BY"}, &out->columns, order,
                           &keys));
        TRY(add_sort(binder, &out->plan, keys));
    }
    int64_t count = NO_LIMIT;
    int64_t offset = 0;
    TRY(bind_row_count(binder, order->order.limit, "LIMIT", &count));
    TRY(bind_row_count(binder, order->order.offset, "OFFSET", &offset));
    NEED(out->plan = plan_limit(&binder->planner, out->plan, count, offset));
    return STATUS_OK;
}
