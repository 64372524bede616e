/* conditional.c: functions that choose among their arguments. Most are other names for a form. */
#include "column/builder.h"
#include "expr/coercion.h"
#include "expr/compare.h"
#include "expr/function.h"

#include <math.h>

static const Expr *resolve_form(Resolution *call)
{
    return expr_form(call->context, (ExprKind)call->function->variant, call->arguments,
                     call->count);
}

static const Expr *resolve_nvl2(Resolution *call)
{
    const Expr **arguments = call->arguments;
    return expr_form(call->context, EXPR_CASE,
                     EXPRS(expr_is_null(call->context, arguments[0]), arguments[2], arguments[1]));
}

static const Expr *second_or_zero(const Resolution *call)
{
    return call->count > 1 ? call->arguments[1] : expr_integer(call->context, type_of(TYPE_INT), 0);
}

static const Expr *resolve_nullif(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr *value = call->arguments[0];
    const Expr *equal = expr_compare(context, COMPARE_EQUAL, value, second_or_zero(call));
    return expr_form(context, EXPR_CASE, EXPRS(equal, expr_null(context, value->type), value));
}

static const Expr *resolve_zeroifnull(Resolution *call)
{
    return expr_form(call->context, EXPR_COALESCE, EXPRS(call->arguments[0], second_or_zero(call)));
}

static const Expr *resolve_decode(Resolution *call)
{
    /* With no default, the subject's place goes to a NULL at the end. */
    ExprContext *context = call->context;
    const Expr *subject = call->arguments[0], **branches = call->arguments;
    const uint32_t count = call->count - 1;
    memmove(branches, branches + 1, count * sizeof *branches);
    for (uint32_t i = 0; i + 1 < count; i += 2) {
        branches[i] = expr_compare(context, COMPARE_NOT_DISTINCT, subject, branches[i]);
        if (!branches[i]) return NULL;
    }
    branches[count] = expr_null(context, type_of(TYPE_VOID));
    return expr_form(context, EXPR_CASE, branches, count | 1);
}

static const Expr *resolve_null_test(Resolution *call)
{
    const Expr *test = expr_is_null(call->context, call->arguments[0]);
    return call->function->variant ? test : expr_not(call->context, test);
}

static const Expr *resolve_equal_null(Resolution *call)
{
    return expr_compare(call->context, COMPARE_NOT_DISTINCT, call->arguments[0],
                        call->arguments[1]);
}

ROW_KERNEL(is_nan)
{
    return return_integer(call, row,
                          !call_is_null(call, 0, row) && isnan(call_double(call, 0, row)));
}

static const Expr *resolve_nanvl(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr *value = call->arguments[0], *otherwise = call->arguments[1];
    const Type *other = otherwise->type;
    if (!cast_is_implicit(other, type_of(TYPE_DOUBLE))) return refuse_types(call);
    if (other->id != TYPE_VOID && other->id != TYPE_FLOAT)
        otherwise = expr_coerce(context, otherwise, type_of(TYPE_DOUBLE));
    return expr_form(context, EXPR_CASE,
                     EXPRS(expr_call(context, "isnan", &value, 1), otherwise, value));
}

/* The variant is the Comparison that wins. The arguments go one after the other into one vector, in
 * which `winners` names a row for each of the result's. */
static Status extreme(Call *call)
{
    const uint32_t count = call->count;
    Builder *all = builder_create(call->result->type, 2 * count, call->scratch, call->error);
    uint32_t *winners = ARENA_ARRAY(call->scratch, uint32_t, count, call->error);
    uint8_t *wins = arena_allocate(call->scratch, count, call->error);
    NEED(all && winners && wins);
    all->borrows_strings = true;
    const Vector *best = NULL;
    for (uint32_t i = 0; i < call->argument_count; i++) {
        const Vector *other = call->arguments[i];
        const uint32_t start = all->vector.count, step = other->form == VECTOR_FLAT;
        TRY(builder_append_range(all, other, 0, step ? count : 1, call->error));
        if (best) compare_vectors(call, (Comparison)call->variant, other, best, wins);
        const uint8_t *nulls = all->vector.nulls;
        for (uint32_t row = 0; row < count; row++) {
            const uint32_t rival = start + row * step;
            if (!best) {
                winners[row] = rival;
                continue;
            }
            const bool won =
                nulls ? (nulls[rival] ^ 1) & (wins[row] | nulls[winners[row]]) : wins[row];
            winners[row] += won * (rival - winners[row]);
        }
        NEED(best = vector_gather(&all->vector, winners, count, call->scratch, call->error));
    }
    return return_vector(call, best);
}

static const Expr *resolve_extreme(Resolution *call)
{
    /* Here alone, a string does not turn into the type of the others. */
    bool has_string = false, has_other = false;
    for (uint32_t i = 0; i < call->count; i++) {
        const TypeId id = call->arguments[i]->type->id;
        has_string |= id == TYPE_STRING;
        has_other |= id != TYPE_STRING && id != TYPE_VOID;
    }
    if (has_string && has_other) return refuse_types(call);
    return resolved(call, expr_unify(call->context, "the arguments", call->arguments, call->count,
                                     UNIFY_OPERANDS));
}

static Status raise_error(Call *call)
{
    const bool has_message = !call_is_null(call, 0, 0);
    return FAIL(call->error, ERROR_USER_RAISED_EXCEPTION, "%.*s",
                TEXT_ARGUMENT(has_message ? call_text(call, 0, 0) : text_of("null")));
}

static const Expr *resolve_assert_true(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr *message = call->arguments[call->count - 1];
    if (call->count == 1) {
        Buffer *text = buffer_create(context->arena, context->error);
        if (!text) return NULL;
        expr_format(call->arguments[0], context->runtime->time_zone, text);
        buffer_print(text, " is not true");
        TRY_OR_NULL(buffer_check(text, context->error));
        message = expr_string(context, buffer_text(text));
    }
    return expr_form(context, EXPR_CASE,
                     EXPRS(call->arguments[0], expr_null(context, type_of(TYPE_VOID)),
                           expr_call(context, "raise_error", &message, 1)));
}

/* clang-format off */
const ScalarFunction conditional_functions[] = {
    {{"coalesce", "value any...", "common type", "The first value that is not NULL."},
     .resolve = resolve_form, .variant = EXPR_COALESCE},
    {{"nvl ifnull", "value any, otherwise any", "common type", "The value, unless it is NULL."},
     .resolve = resolve_form, .variant = EXPR_COALESCE},
    {{"if iff", "condition any, then any, otherwise any", "common type", "One of two values."},
     .resolve = resolve_form, .variant = EXPR_CASE},
    {{"nvl2", "tested any, present any, absent any", "common type",
      "One of two values, by whether the first is NULL."}, .resolve = resolve_nvl2},
    {{"nullif", "value any, other any", "same", "NULL if the two are equal, else the first."},
     .resolve = resolve_nullif},
    {{"nullifzero", "value any", "same", "NULL in place of 0."}, .resolve = resolve_nullif},
    {{"zeroifnull", "value any", "number", "0 in place of NULL."}, .resolve = resolve_zeroifnull},
    {{"decode", "value any, key any, result any, more any...?", "common type",
      "The result after the first equal key, or else a last argument."}, .resolve = resolve_decode},
    {{"isnull", "value any", "boolean", "IS NULL."}, .resolve = resolve_null_test, .variant = true},
    {{"isnotnull", "value any", "boolean", "IS NOT NULL."}, .resolve = resolve_null_test},
    {{"equal_null", "left any, right any", "boolean", "Equality under which NULL equals NULL."},
     .resolve = resolve_equal_null},
    {{"isnan", "x double", "boolean", "Whether it is NaN."}, is_nan, TAKES_NULLS | SAFE},
    {{"nanvl", "x double, otherwise double", "double", "The value, unless it is NaN."},
     .resolve = resolve_nanvl},
    {{"nanvl", "x float, otherwise any", "float or double", "The value, unless it is NaN."},
     .resolve = resolve_nanvl},
    {{"greatest", "first ordered, other ordered...", "common type", "The greatest, NULLs aside."},
     extreme, TAKES_NULLS | SAFE, resolve_extreme, COMPARE_GREATER},
    {{"least", "first ordered, other ordered...", "common type", "The least, NULLs aside."},
     extreme, TAKES_NULLS | SAFE, resolve_extreme, COMPARE_LESS},
    {{"raise_error", "message string", "void", "Fails with that message."},
     raise_error, TAKES_NULLS},
    {{"assert_true", "condition boolean, message string?", "void", "Fails unless it is true."},
     .resolve = resolve_assert_true},
    {{0}},
};
/* clang-format on */
