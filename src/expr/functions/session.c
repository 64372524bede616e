/* session.c: functions whose values come from the session or the clock. */
#include "base/time_zone.h"
#include "expr/coercion.h"
#include "expr/function.h"
#include "expr/functions/secret_reference.h"

static const Expr *resolve_now(Resolution *call)
{
    ExprContext *context = call->context;
    context->reads_session = true;
    const Expr *now =
        expr_integer(context, type_of(TYPE_TIMESTAMP), context->runtime->statement_micros);
    return expr_fold(context,
                     expr_coerce(context, now, usage_result(&call->function->usage, NULL)));
}

enum { SESSION_USER, SESSION_DATABASE, SESSION_CATALOG, SESSION_ZONE, SESSION_VERSION };

static const Expr *resolve_name(Resolution *call)
{
    const Runtime *runtime = call->context->runtime;
    const char *const names[] = {runtime->user_name, runtime->database, "spark_catalog",
                                 time_zone_name(runtime->time_zone), SILT_VERSION};
    const char *name = names[call->function->variant];
    call->context->reads_session = true;
    return name ? expr_string(call->context, text_of(name))
                : expr_null(call->context, type_of(TYPE_STRING));
}

/* The rows of a statement are one partition. */
static const Expr *resolve_partition(Resolution *call)
{
    return expr_integer(call->context, type_of(TYPE_INT), 0);
}

/* The binder answers wherever rows come from files, which leaves a table's own definition. */
static const Expr *resolve_file_name(Resolution *call)
{
    return REFUSE(call->context, ERROR_UNSUPPORTED_FEATURE, "input_file_name cannot stand here");
}

/* The binder allows it only where the reference will be expanded. */
static const Expr *resolve_secret(Resolution *call)
{
    ExprContext *context = call->context;
    const Vector *scope = constant_argument(call, 0),
                 *key = scope ? constant_argument(call, 1) : NULL;
    if (!key) return NULL;
    if (vector_is_null(scope, 0) || vector_is_null(key, 0))
        return REFUSE(context, ERROR_INVALID_PARAMETER_VALUE, "secret takes no NULL");
    const char *reference = secret_reference(vector_text(scope, 0), vector_text(key, 0),
                                             context->arena, context->error);
    return reference ? expr_string(context, text_of(reference)) : NULL;
}

/* clang-format off */
const ScalarFunction session_functions[] = {
    {{"current_timestamp now getdate", "", "timestamp", "When the statement began."},
     .resolve = resolve_now},
    {{"localtimestamp", "", "timestamp_ntz", "The statement's start on the session's clocks."},
     .resolve = resolve_now},
    {{"current_date curdate", "", "date", "The day on which the statement began."},
     .resolve = resolve_now},
    {{"current_timezone", "", "string", "The session's time zone."},
     .resolve = resolve_name, .variant = SESSION_ZONE},
    {{"current_user session_user user", "", "string", "The user's name."},
     .resolve = resolve_name, .variant = SESSION_USER},
    {{"current_database current_schema", "", "string", "The database in use."},
     .resolve = resolve_name, .variant = SESSION_DATABASE},
    {{"current_catalog", "", "string", "The name of the one catalog."},
     .resolve = resolve_name, .variant = SESSION_CATALOG},
    {{"version", "", "string", "The version of silt."},
     .resolve = resolve_name, .variant = SESSION_VERSION},
    {{"input_file_name", "", "string", "The URL of the row's file; empty if it has none."},
     .resolve = resolve_file_name},
    {{"secret", "scope string, key string", "string",
      "In a credential of `read_kafka`: the environment variable `SILT_SECRET_SCOPE_KEY`."},
     .resolve = resolve_secret},
    {{"spark_partition_id", "", "int", "0, as all rows are one partition."},
     .resolve = resolve_partition},
    {{0}},
};
/* clang-format on */
