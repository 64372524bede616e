#include "expr/usage.h"

#include "column/value_text.h"
#include "expr/coercion.h"
#include "expr/construct.h"

#include <assert.h>

/* Takes the text before the next `separator` off `*list`. */
static Text next_item(const char **list, char separator)
{
    const char *start = *list, *end = strchrnul(start, separator);
    if (end > start && end[-1] == '\'' && *end == ',' && end[1] == '\'')
        end += 2; /* The default ','. */
    *list = end + strspn(end, ", ");
    return (Text){start, (size_t)(end - start)};
}

Text usage_name(const Usage *usage)
{
    const char *names = usage->names;
    return next_item(&names, ' ');
}

static Text find_synonym(const Usage *usage, Text wanted)
{
    for (const char *names = usage->names; *names;) {
        const Text synonym = next_item(&names, ' ');
        if (synonym.length == wanted.length && text_equal_folded(synonym, wanted)) return synonym;
    }
    return (Text){0};
}

Text usage_find_name(const Usage *usage, const char *name)
{
    return find_synonym(usage, text_of(name));
}

bool usage_has_name(const Usage *usage, Text name)
{
    return find_synonym(usage, name).length > 0;
}

Status function_names(NameList *names, Arena *arena, Error *error)
{
    const Usage *usage;
    for (size_t i = 0; (usage = usage_at(i)); i++) {
        for (const char *rest = usage->names; *rest;) {
            const Text synonym = next_item(&rest, ' ');
            if (name_is_operator(synonym)) continue;
            const char *name = arena_text(arena, synonym, error);
            NEED(name);
            if (name_list_find(names, name) < 0) TRY(LIST_APPEND(arena, error, names, name));
        }
    }
    return STATUS_OK;
}

static const Type *plain_type(Text name)
{
    static const struct {
        const char *name;
        TypeId id;
    } types[] = {
        {"string", TYPE_STRING},
        {"int", TYPE_INT},
        {"bigint", TYPE_BIGINT},
        {"double", TYPE_DOUBLE},
        {"boolean", TYPE_BOOLEAN},
        {"date", TYPE_DATE},
        {"timestamp", TYPE_TIMESTAMP},
        {"timestamp_ntz", TYPE_TIMESTAMP_NTZ},
        {"binary", TYPE_BINARY},
        {"tinyint", TYPE_TINYINT},
        {"smallint", TYPE_SMALLINT},
        {"float", TYPE_FLOAT},
        {"void", TYPE_VOID},
        {"variant", TYPE_VARIANT},
        {"calendar_interval", TYPE_INTERVAL_CALENDAR},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_is(name, types[i].name)) return type_of(types[i].id);
    }
    return NULL;
}

const Type *usage_result(const Usage *usage, const Expr *const *arguments)
{
    const Text result = text_of(usage->result);
    return text_is(result, "same") ? arguments[0]->type : plain_type(result);
}

static const Type *cast_if_implicit(const Type *given, TypeId wanted)
{
    return cast_is_implicit(given, type_of(wanted)) ? type_of(wanted) : NULL;
}

/* What a bare NULL becomes where a list is wanted. */
static const Type void_type = {TYPE_VOID, STORAGE_INT8};
static const Field void_fields[] = {
    {"element", &void_type}, {"key", &void_type}, {"value", &void_type}};
static const Type array_of_voids = {TYPE_ARRAY, STORAGE_LIST, .field_count = 1,
                                    .fields = void_fields};
static const Type map_of_voids = {TYPE_MAP, STORAGE_LIST, .field_count = 2,
                                  .fields = void_fields + 1};

/* The type that an argument takes as a parameter of `wanted`, or NULL if it does not fit. */
static const Type *accepted_type(Text wanted, const Type *given)
{
    const Type *plain = plain_type(wanted);
    if (plain) return cast_if_implicit(given, plain->id);
    const bool is_void = given->id == TYPE_VOID;
    if (text_is(wanted, "any") || text_is(wanted, "lambda")) return given;
    if (text_is(wanted, "ordered")) return type_is_ordered(given) ? given : NULL;
    if (text_is(wanted, "numeric")) {
        return type_is_numeric(given) ? given : cast_if_implicit(given, TYPE_DOUBLE);
    }
    if (text_is(wanted, "integral")) {
        return type_is_integer(given) ? given : is_void ? type_of(TYPE_INT) : NULL;
    }
    if (text_is(wanted, "bytes")) {
        return given->id == TYPE_BINARY ? given : cast_if_implicit(given, TYPE_STRING);
    }
    if (text_is(wanted, "datetime")) {
        return type_is_datetime(given) ? given : cast_if_implicit(given, TYPE_TIMESTAMP);
    }
    if (text_is(wanted, "interval")) return type_is_interval(given) ? given : NULL;
    assert(text_is(wanted, "array") || text_is(wanted, "map"));
    const TypeId id = text_is(wanted, "map") ? TYPE_MAP : TYPE_ARRAY;
    if (is_void) return id == TYPE_MAP ? &map_of_voids : &array_of_voids;
    return given->id == id ? given : NULL;
}

typedef struct {
    Text name, type;
    Text default_value; /* Empty if there is none. */
    bool optional, repeats;
} Parameter;

/* Stays on a parameter that repeats. */
static Parameter next_parameter(const char **list)
{
    const char *rest = *list;
    Parameter parameter = {.name = next_item(&rest, ' ')};
    const Text type = next_item(&rest, ',');
    parameter.type = (Text){type.data, strcspn(type.data, "?., ")};
    if (type.data[parameter.type.length] == ' ') {
        parameter.default_value =
            text_slice(type, parameter.type.length + strlen(" = "), type.length);
    }
    parameter.optional = text_ends_with(type, "?") || parameter.default_value.length;
    parameter.repeats = type.data[parameter.type.length] == '.';
    if (!parameter.repeats) *list = rest;
    return parameter;
}

static bool takes_count(const Usage *usage, uint32_t count)
{
    const char *rest = usage->parameters;
    for (uint32_t i = 0; *rest; i++) {
        const Parameter parameter = next_parameter(&rest);
        if (i == count) return parameter.optional;
        if (parameter.repeats || (!*rest && i + 1 == count)) return true;
    }
    return count == 0;
}

bool usage_takes_lambda(const Usage *usage, uint32_t argument)
{
    const char *rest = usage->parameters;
    for (uint32_t i = 0; i < argument && *rest; i++)
        next_parameter(&rest);
    return *rest && text_is(next_parameter(&rest).type, "lambda");
}

Fit usage_fit(const Usage *usage, const Expr *const *arguments, uint32_t count)
{
    if (!takes_count(usage, count)) return FIT_WRONG_COUNT;
    Fit fit = FIT_EXACT;
    const char *rest = usage->parameters;
    for (uint32_t i = 0; i < count; i++) {
        const Type *type = accepted_type(next_parameter(&rest).type, arguments[i]->type);
        if (!type) return FIT_WRONG_TYPE;
        if (type->id != arguments[i]->type->id)
            fit = MIN(fit, i ? FIT_OTHERS_CAST : FIT_FIRST_CAST);
    }
    return fit;
}

static const Expr **refuse_call(ExprContext *context, const Usage *usage, const char *name)
{
    if (!name_is_operator(text_of(name))) {
        error_hint(context->error, "call it as %s(%s)", name, usage->parameters);
    }
    error_locate(context->error, context->sql_position);
    return NULL;
}

static const Expr *default_literal(ExprContext *context, Text written)
{
    if (written.data[0] == '\'')
        return expr_string(context, text_slice(written, 1, written.length - 1));
    if (text_is(written, "NULL")) return expr_null(context, type_of(TYPE_VOID));
    if (text_is(written, "true")) return expr_boolean(context, true);
    const char *point = memchr(written.data, '.', written.length);
    const int scale = point ? (int)(written.data + written.length - point - 1) : 0;
    const Type *type =
        point ? type_decimal(DECIMAL_INT64_PRECISION, scale, context->arena, context->error)
              : type_of(TYPE_INT);
    Int128 value = 0;
    parse_decimal(written, DECIMAL_INT64_PRECISION, scale, &value);
    return type ? expr_integer(context, type, value) : NULL;
}

static Status check_names(const Usage *usage, const char *const *names, uint32_t count,
                          Error *error)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!names[i]) {
            if (i == 0 || !names[i - 1]) continue;
            return FAIL(error, ERROR_UNEXPECTED_POSITIONAL_ARGUMENT,
                        "an argument without a name follows `%s`", names[i - 1]);
        }
        uint32_t place = 0;
        for (const char *rest = usage->parameters;; place++) {
            if (!*rest) {
                return FAIL(error, ERROR_UNRECOGNIZED_PARAMETER_NAME,
                            "`%s` is none of the parameters (%s)", names[i], usage->parameters);
            }
            if (text_equal_folded(next_parameter(&rest).name, text_of(names[i]))) break;
        }
        for (uint32_t j = 0; j < i; j++) {
            if (names[j] ? !name_equal(names[j], names[i]) : j != place) continue;
            return FAIL(error, ERROR_DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT,
                        "the parameter `%s` is given twice", names[i]);
        }
    }
    return STATUS_OK;
}

Status usage_complete(ExprContext *context, const Usage *usage, const char *const *names,
                      const Expr *const **arguments, uint32_t *count)
{
    if (!strchr(usage->parameters, '=') || (!names && !takes_count(usage, *count)))
        return STATUS_OK;
    if (names) TRY(check_names(usage, names, *count, context->error));
    ExprList all = {0};
    for (const char *rest = usage->parameters; *rest;) {
        const Parameter parameter = next_parameter(&rest);
        const Expr *value = NULL;
        for (uint32_t i = 0; i < *count; i++) {
            if (names && names[i] ? text_equal_folded(parameter.name, text_of(names[i]))
                                  : i == all.count)
                value = (*arguments)[i];
        }
        if (!value && !parameter.default_value.length) {
            return FAIL(context->error, ERROR_REQUIRED_PARAMETER_NOT_FOUND,
                        "the parameter `%.*s` has no value", TEXT_ARGUMENT(parameter.name));
        }
        if (!value) NEED(value = default_literal(context, parameter.default_value));
        TRY(LIST_APPEND(context->arena, context->error, &all, value));
    }
    *arguments = all.items;
    *count = all.count;
    return STATUS_OK;
}

const Expr **usage_apply(ExprContext *context, const Usage *usage, const char *name,
                         const Expr *const *arguments, uint32_t count)
{
    if (!takes_count(usage, count)) {
        error_set(context->error, ERROR_WRONG_NUM_ARGS, "%s does not take %u argument%s", name,
                  count, count == 1 ? "" : "s");
        return refuse_call(context, usage, name);
    }
    const Expr **cast = ARENA_ARRAY(context->arena, const Expr *, count, context->error);
    if (!cast) return NULL;
    const char *rest = usage->parameters;
    for (uint32_t i = 0; i < count; i++) {
        const Parameter parameter = next_parameter(&rest);
        const Type *type = accepted_type(parameter.type, arguments[i]->type);
        if (!type) {
            error_set(context->error, ERROR_DATATYPE_MISMATCH,
                      "argument %u of %s must be %.*s, but it is %s", i + 1, name,
                      TEXT_ARGUMENT(parameter.type), type_name(arguments[i]->type).text);
            return refuse_call(context, usage, name);
        }
        cast[i] = expr_coerce(context, arguments[i], type);
        if (!cast[i]) return NULL;
    }
    return cast;
}
