#include "expr/function.h"

#include "expr/aggregate_function.h"
#include "expr/evaluator.h"
#include "expr/generator.h"
#include "expr/lambda.h"
#include "expr/window_function.h"

static const struct {
    const char *title;
    const ScalarFunction *rows;
} families[] = {
    {"Arithmetic and bits", arithmetic_functions},
    {"Conditions", conditional_functions},
    {"Conversions", conversion_functions},
    {"Mathematics", math_functions},

    {"Strings", string_functions},
    {"Strings", word_functions},
    {"Patterns", pattern_functions},
    {"Numbers as text", number_template_functions},
    {"Numbers as text", format_number_functions},
    {"Numbers as text", printf_functions},
    {"Encodings", encoding_functions},
    {"URLs", url_functions},
    {"Hashes", hash_functions},
    {"Hashes", digest_functions},

    {"Dates and timestamps", datetime_functions},
    {"Dates and timestamps", datetime_text_functions},
    {"Intervals and date arithmetic", timespan_functions},
    {"Intervals and date arithmetic", interval_functions},

    {"Arrays, maps and structs", nested_functions},
    {"Arrays, maps and structs", array_functions},
    {"Arrays, maps and structs", sequence_functions},
    {"Arrays, maps and structs", map_functions},
    {"Lambdas", higher_order_functions},
    {"JSON and VARIANT", json_functions},
    {"JSON and VARIANT", json_path_functions},
    {"JSON and VARIANT", variant_functions},
    {"CSV", csv_functions},
    {"", order_key_functions},

    {"Avro", avro_functions},
    {"Groups and time windows", time_window_functions},

    {"Session", session_functions},
    {"Chance", random_functions},
};

/* The functions that are not scalar. `at` gives NULL past the last. */
static const struct {
    const char *title;
    const Usage *(*at)(size_t index);
} other_families[] = {
    {"Aggregates", aggregate_usage_at},
    {"Windows", window_usage_at},
    {"Groups and time windows", grouping_usage_at},
    {"Generators", generator_usage_at},
};

static const Usage *find_usage(size_t index, const char **title)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        *title = families[i].title;
        for (const ScalarFunction *function = families[i].rows; function->usage.names; function++) {
            if (function->usage.description && index-- == 0) return &function->usage;
        }
    }
    for (size_t i = 0; i < COUNT_OF(other_families); i++) {
        *title = other_families[i].title;
        for (size_t row = 0; other_families[i].at(row); row++) {
            if (index-- == 0) return other_families[i].at(row);
        }
    }
    return NULL;
}

const Usage *usage_at(size_t index)
{
    const char *title;
    return find_usage(index, &title);
}

const char *usage_family_at(size_t index)
{
    const char *title;
    return find_usage(index, &title) ? title : NULL;
}

static const ScalarFunction *find_overload(const char *name, const Expr *const *arguments,
                                           uint32_t count)
{
    const ScalarFunction *best = NULL;
    Fit best_fit = FIT_WRONG_COUNT;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const ScalarFunction *function = families[i].rows; function->usage.names; function++) {
            if (!usage_find_name(&function->usage, name).length) continue;
            const Fit fit = usage_fit(&function->usage, arguments, count);
            if (fit == FIT_EXACT) return function;
            if (best && fit <= best_fit) continue;
            best = function;
            best_fit = fit;
        }
    }
    return best;
}

bool function_exists(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const ScalarFunction *function = families[i].rows; function->usage.names; function++) {
            if (usage_find_name(&function->usage, name).length) return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(other_families); i++) {
        for (size_t row = 0; other_families[i].at(row); row++) {
            if (usage_find_name(other_families[i].at(row), name).length) return true;
        }
    }
    return false;
}

void *refuse_unknown_function(ExprContext *context, const char *name)
{
    NameList names = {0};
    TRY_OR_NULL(function_names(&names, context->arena, context->error));
    NearestName nearest = {.wanted = name};
    for (uint32_t i = 0; i < names.count; i++) {
        nearest_name_offer(&nearest, names.items[i]);
    }
    error_set(context->error, ERROR_UNRESOLVED_ROUTINE, "there is no function named `%s`", name);
    nearest_name_hint(&nearest, context->error);
    error_locate(context->error, context->sql_position);
    return NULL;
}

const Expr *expr_written_as(ExprContext *context, const Expr *expr, WrittenCall call)
{
    if (!expr) return NULL;
    Expr named = *expr;
    if (call.count) {
        call.arguments = arena_copy(context->arena, call.arguments,
                                    call.count * sizeof *call.arguments, context->error);
        if (!call.arguments) return NULL;
    }
    named.written = arena_copy(context->arena, &call, sizeof call, context->error);
    return named.written ? arena_copy(context->arena, &named, sizeof named, context->error) : NULL;
}

const Expr *expr_call(ExprContext *context, const char *name, const Expr *const *arguments,
                      uint32_t count)
{
    return expr_call_with_lambdas(context, name, arguments, NULL, count);
}

const Expr *expr_call_with_lambdas(ExprContext *context, const char *name,
                                   const Expr *const *arguments, const LambdaSource *const *sources,
                                   uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!arguments[i]) return NULL;
    }
    const ScalarFunction *function = find_overload(name, arguments, count);
    if (!function) return refuse_unknown_function(context, name);
    const Usage *usage = &function->usage;
    for (uint32_t i = 0; sources && i < count; i++) {
        if (!sources[i] || usage_takes_lambda(usage, i)) continue;
        return REFUSE(context, ERROR_INVALID_LAMBDA_FUNCTION_CALL,
                      "argument %u of %s cannot be a lambda", i + 1, name);
    }
    TRY_OR_NULL(usage_complete(context, usage, NULL, &arguments, &count));
    name = arena_text(context->arena, usage_find_name(usage, name), context->error);
    const Expr **cast = name ? usage_apply(context, usage, name, arguments, count) : NULL;
    if (!cast) return NULL;
    for (uint32_t i = 0; function->flags & CASTS_NOTHING && i < count; i++) {
        const Type *given = arguments[i]->type;
        if (given->id == cast[i]->type->id || given->id == TYPE_VOID) continue;
        return REFUSE(context, ERROR_DATATYPE_MISMATCH, "argument %u of %s cannot be %s", i + 1,
                      name, type_name(given).text);
    }

    Resolution call = {context, name, function, function->flags, cast, count, sources};
    if (sources) {
        call.written =
            arena_copy(context->arena, arguments, count * sizeof *arguments, context->error);
        if (!(arguments = call.written)) return NULL;
    }
    const Expr *expr =
        function->resolve ? function->resolve(&call) : resolved(&call, usage_result(usage, cast));
    if (!expr) return NULL;
    if (expr->kind == EXPR_CALL && !expr->written && !sources &&
        text_is(usage_name(&expr->function->usage), name)) {
        return expr;
    }
    return expr_written_as(context, expr, (WrittenCall){name, arguments, count});
}

const Expr *expr_call_by_names(ExprContext *context, const char *name, const Expr *const *arguments,
                               const char *const *names, uint32_t count)
{
    const ScalarFunction *function = find_overload(name, arguments, count);
    if (!function) return refuse_unknown_function(context, name);
    if (!(function->flags & TAKES_NAMES)) {
        return REFUSE(context, ERROR_NAMED_PARAMETERS_NOT_SUPPORTED,
                      "the function `%s` takes no named arguments", name);
    }
    TRY_OR_NULL(usage_complete(context, &function->usage, names, &arguments, &count));
    return expr_call(context, name, arguments, count);
}

const Expr *resolved(const Resolution *call, const Type *type)
{
    return expr_node(call->context, (Expr){EXPR_CALL, type, .argument_count = call->count,
                                           .arguments = call->arguments, .function = call->function,
                                           .call_flags = call->flags});
}

const Expr *resolved_as(Resolution *call, const ScalarFunction *function, const Type *type)
{
    call->function = function;
    call->flags = function->flags | (call->flags & LENIENT);
    return resolved(call, type);
}

const Expr *refuse_types(const Resolution *call)
{
    Buffer types = {.memory = call->context->arena->memory};
    for (uint32_t i = 0; i < call->count; i++) {
        if (i) buffer_print(&types, i + 1 == call->count ? " and " : ", ");
        type_format(call->arguments[i]->type, &types);
    }
    error_set(call->context->error, ERROR_DATATYPE_MISMATCH, "%s does not apply to %.*s",
              call->name, TEXT_ARGUMENT(buffer_text(&types)));
    error_locate(call->context->error, call->context->sql_position);
    buffer_release(&types);
    return NULL;
}

const Vector *constant_argument(const Resolution *call, uint32_t argument)
{
    if (!expr_is_constant(call->arguments[argument])) {
        return REFUSE(call->context, ERROR_DATATYPE_MISMATCH,
                      "argument %u of %s must be a constant", argument + 1, call->name);
    }
    return evaluate_constant(call->context, call->arguments[argument]);
}
