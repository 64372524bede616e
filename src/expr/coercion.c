#include "expr/coercion.h"

#include "base/decimal.h"
#include "expr/construct.h"
#include "expr/variant_cast.h"

int type_whole_digits(const Type *type)
{
    static const int digits[] = {
        [TYPE_TINYINT] = 3, [TYPE_SMALLINT] = 5, [TYPE_INT] = 10, [TYPE_BIGINT] = 20};
    return type->id == TYPE_DECIMAL ? type->precision - type->scale : digits[type->id];
}

static bool same_shape(const Type *left, const Type *right)
{
    return left->id == right->id && left->field_count == right->field_count;
}

static bool scalar_is_assignable(const Type *from, const Type *to)
{
    return from->id == to->id || to->id == TYPE_STRING ||
           (type_is_numeric(from) && type_is_numeric(to)) ||
           (type_is_datetime(from) && type_is_datetime(to));
}

static bool scalar_is_castable(const Type *from, const Type *to)
{
    if (scalar_is_assignable(from, to)) return true;
    if (from->id == TYPE_STRING) return to->id != TYPE_VOID;
    /* The rest go both ways between a number and something else. */
    const Type *number = type_is_numeric(from) ? from : to, *other = number == from ? to : from;
    return type_is_numeric(number) && (other->id == TYPE_BOOLEAN || other->id == TYPE_TIMESTAMP ||
                                       (type_is_interval(other) && type_is_exact(number)));
}

bool type_has_only_string_keys(const Type *type)
{
    if (type->id == TYPE_MAP && type->fields[0].type->id != TYPE_STRING) return false;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!type_has_only_string_keys(type->fields[i].type)) return false;
    }
    return true;
}

bool cast_is_allowed(const Type *from, const Type *to, CastMode mode)
{
    if (from->id == TYPE_VOID) return true;
    if (!type_is_nested(from) && !type_is_nested(to)) {
        return mode == CAST_ASSIGNMENT ? scalar_is_assignable(from, to)
                                       : scalar_is_castable(from, to);
    }
    if (to->id == TYPE_STRING ||
        (to->id == TYPE_VARIANT && from->id != TYPE_VARIANT && type_fits_variant(from, false)) ||
        (from->id == TYPE_VARIANT && to->id != TYPE_VARIANT && type_fits_variant(to, true))) {
        return mode != CAST_ASSIGNMENT;
    }
    if (!same_shape(from, to)) return false;
    for (uint32_t i = 0; i < from->field_count; i++) {
        if (!cast_is_allowed(from->fields[i].type, to->fields[i].type, mode)) return false;
    }
    /* A key cannot become NULL. */
    return mode != CAST_TRY || from->id != TYPE_MAP ||
           !cast_may_fail(from->fields[0].type, to->fields[0].type);
}

bool cast_is_implicit(const Type *from, const Type *to)
{
    return (from->id == TYPE_STRING && !type_is_nested(to)) ||
           cast_is_allowed(from, to, CAST_ASSIGNMENT);
}

static bool exact_is_wider(const Type *from, const Type *to)
{
    return type_is_exact(from) && type_is_exact(to) && to->scale >= from->scale &&
           (to->id == TYPE_DECIMAL || from->id != TYPE_DECIMAL) &&
           type_whole_digits(to) >= type_whole_digits(from);
}

bool cast_is_lossless(const Type *from, const Type *to)
{
    if (to->id == TYPE_DOUBLE) {
        return type_is_floating(from) || (type_is_integer(from) && from->id != TYPE_BIGINT);
    }
    return exact_is_wider(from, to);
}

bool cast_may_fail(const Type *from, const Type *to)
{
    if (from->id == TYPE_VOID || to->id == TYPE_STRING) return false;
    if (from->id == TYPE_VARIANT || to->id == TYPE_VARIANT) return from->id != to->id;
    if (to->id == TYPE_BINARY) return false;
    if (type_is_nested(from)) {
        for (uint32_t i = 0; i < from->field_count; i++) {
            if (cast_may_fail(from->fields[i].type, to->fields[i].type)) return true;
        }
        return false;
    }
    if (from->id == TYPE_STRING) return true;
    if (to->id == TYPE_DECIMAL) return !exact_is_wider(from, to);
    return !(from->id == to->id || from->id == TYPE_BOOLEAN || to->id == TYPE_BOOLEAN ||
             type_is_floating(to) || exact_is_wider(from, to) ||
             (type_is_timestamp(from) && type_is_datetime(to)));
}

/* Past 38 digits, those after the point give way. */
static const Type *wider_decimal(const Type *left, const Type *right, Arena *arena, Error *error)
{
    const int whole = MAX(type_whole_digits(left), type_whole_digits(right));
    const int scale = MIN(MAX(left->scale, right->scale), DECIMAL_MAX_PRECISION - whole);
    return type_decimal(whole + scale, scale, arena, error);
}

static const Type *common_with_string(const Type *other)
{
    if (type_is_integer(other)) return type_of(TYPE_BIGINT);
    if (type_is_numeric(other)) return type_of(TYPE_DOUBLE);
    return type_is_nested(other) || type_is_any_interval(other) ? NULL : other;
}

static Status find_common(const Type *left, const Type *right, Unification unification,
                          Arena *arena, const Type **out, Error *error);

static Status common_nested(const Type *left, const Type *right, Unification unification,
                            Arena *arena, const Type **out, Error *error)
{
    Field *fields = ARENA_NEW(arena, Field, left->field_count, error);
    NEED(fields);
    for (uint32_t i = 0; i < left->field_count; i++) {
        const Field *first = &left->fields[i], *second = &right->fields[i];
        fields[i] = (Field){first->name, .not_null = first->not_null && second->not_null};
        if (left->id == TYPE_STRUCT && unification == UNIFY_VALUES &&
            !name_equal(first->name, second->name)) {
            return STATUS_OK;
        }
        TRY(find_common(first->type, second->type, unification, arena, &fields[i].type, error));
        if (!fields[i].type) return STATUS_OK;
    }
    NEED(*out = type_nested(left->id, fields, left->field_count, arena, error));
    return STATUS_OK;
}

static Status find_common(const Type *left, const Type *right, Unification unification,
                          Arena *arena, const Type **out, Error *error)
{
    const Type *lower = left->id <= right->id ? left : right, *upper = lower == left ? right : left;
    *out = NULL;
    if (left == right || lower->id == TYPE_VOID ||
        (type_is_integer(lower) && type_is_integer(upper))) {
        *out = upper;
    } else if (type_is_nested(upper)) {
        if (same_shape(left, right))
            TRY(common_nested(left, right, unification, arena, out, error));
    } else if (type_equal(left, right)) {
        *out = left;
    } else if (left->id == TYPE_STRING || right->id == TYPE_STRING) {
        *out = common_with_string(left->id == TYPE_STRING ? right : left);
    } else if (type_is_exact(lower) && type_is_exact(upper)) {
        NEED(*out = wider_decimal(left, right, arena, error));
    } else if (type_is_numeric(lower) && type_is_numeric(upper)) {
        *out = type_of(TYPE_DOUBLE);
    } else if (type_is_datetime(lower) && type_is_datetime(upper)) {
        *out = lower->id == TYPE_TIMESTAMP ? lower : upper;
    } else if (type_is_interval(left) && left->id == right->id) {
        NEED(*out = type_interval(MIN(left->first_unit, right->first_unit),
                                  MAX(left->last_unit, right->last_unit), arena, error));
    }
    return STATUS_OK;
}

Status type_common(const Type *left, const Type *right, Arena *arena, const Type **out,
                   Error *error)
{
    return find_common(left, right, UNIFY_VALUES, arena, out, error);
}

const Type *expr_decimal_type(ExprContext *context, const Expr *operand)
{
    const Type *type = operand->type;
    if (type->id == TYPE_DECIMAL) return type;
    const bool own_digits = operand->kind == EXPR_LITERAL && !operand->written &&
                            !expr_is_null_literal(operand) && type->id != TYPE_TINYINT;
    const int precision = own_digits ? decimal_digit_count(vector_integer(operand->literal, 0))
                                     : type_whole_digits(type);
    return type_decimal(precision, 0, context->arena, context->error);
}

const Expr *expr_as_decimal(ExprContext *context, const Expr *number)
{
    const Type *type = number->type;
    if (type->id == TYPE_DECIMAL) return number;
    const int scale = type->id == TYPE_DOUBLE ? 15 : type->id == TYPE_FLOAT ? 7 : 0;
    const int precision = scale ? 2 * scale : type_whole_digits(type);
    return expr_coerce(context, number,
                       type_decimal(precision, scale, context->arena, context->error));
}

const Type *expr_unify(ExprContext *context, const char *what, const Expr **exprs, uint32_t count,
                       Unification unification)
{
    const Type *common = type_of(TYPE_VOID);
    for (uint32_t i = 0; i < count; i++) {
        if (!exprs[i]) return NULL;
        const Type *wider;
        TRY_OR_NULL(find_common(common, exprs[i]->type, unification, context->arena, &wider,
                                context->error));
        if (!wider) {
            return REFUSE(context, ERROR_DATATYPE_MISMATCH, "%s have no common type: %s and %s",
                          what, type_name(common).text, type_name(exprs[i]->type).text);
        }
        common = wider;
    }
    if (unification == UNIFY_OPERANDS && !type_is_ordered(common)) {
        return REFUSE(context, ERROR_DATATYPE_MISMATCH, "%s are of type %s, which has no order",
                      what, type_name(common).text);
    }
    for (uint32_t i = 0; i < count; i++) {
        exprs[i] = expr_coerce(context, exprs[i], common);
        if (!exprs[i]) return NULL;
    }
    return common;
}
