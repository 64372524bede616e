/* format.c: spells expressions as Spark does in the names of result columns. */
#include "column/value_text.h"
#include "expr/coercion.h"
#include "expr/function.h"

static void format_list(const Expr *const *exprs, uint32_t count, const char *separator,
                        const TimeZone *zone, Buffer *out)
{
    for (uint32_t i = 0; i < count; i++) {
        if (i) buffer_print(out, separator);
        expr_format(exprs[i], zone, out);
    }
}

/* Each $ in `layout` stands for the next argument. */
static void format_layout(const char *layout, const Expr *const *arguments, const TimeZone *zone,
                          Buffer *out)
{
    for (; *layout; layout++) {
        if (*layout == '$') {
            expr_format(*arguments++, zone, out);
        } else {
            buffer_append_byte(out, *layout);
        }
    }
}

static void capitalize(Buffer *out, size_t start)
{
    for (size_t i = start; i < out->length; i++) {
        if (out->data[i] >= 'a' && out->data[i] <= 'z') out->data[i] += 'A' - 'a';
    }
}

static void format_type_in_capitals(const Type *type, Buffer *out)
{
    const size_t start = out->length;
    type_format(type, out);
    /* The names of fields keep their case. */
    if (!type_contains(type, TYPE_STRUCT)) capitalize(out, start);
}

static void format_literal(const Vector *value, const TimeZone *zone, Buffer *out)
{
    if (vector_is_null(value, 0)) {
        buffer_print(out, "NULL");
    } else if (value->type->id == TYPE_BINARY) {
        const Text bytes = vector_text(value, 0);
        buffer_print(out, "X'");
        for (size_t i = 0; i < bytes.length; i++) {
            buffer_printf(out, "%02X", (uint8_t)bytes.data[i]);
        }
        buffer_append_byte(out, '\'');
    } else if (type_is_datetime(value->type)) {
        format_type_in_capitals(value->type, out);
        buffer_print(out, " '");
        format_value(value, 0, zone, out);
        buffer_append_byte(out, '\'');
    } else {
        format_value(value, 0, zone, out);
    }
}

static void format_cast(const Expr *expr, const TimeZone *zone, Buffer *out)
{
    if (expr->cast_mode == CAST_IMPLICIT) {
        expr_format(expr->arguments[0], zone, out);
        return;
    }
    format_layout(expr->cast_mode == CAST_TRY ? "TRY_CAST($ AS " : "CAST($ AS ", expr->arguments,
                  zone, out);
    format_type_in_capitals(expr->type, out);
    buffer_append_byte(out, ')');
}

static void format_case(const Expr *expr, const TimeZone *zone, Buffer *out)
{
    const uint32_t last = expr->argument_count - 1;
    buffer_print(out, "CASE");
    for (uint32_t i = 0; i < last; i += 2) {
        format_layout(" WHEN $ THEN $", expr->arguments + i, zone, out);
    }
    const Expr *otherwise = expr->arguments[last];
    if (otherwise->kind == EXPR_CAST && otherwise->cast_mode == CAST_IMPLICIT) {
        otherwise = otherwise->arguments[0];
    }
    format_layout(expr_is_null_literal(otherwise) ? " END" : " ELSE $ END", &otherwise, zone, out);
}

/* For + and - that move a date or a timestamp; else NULL. */
static const char *layout_of_shift(Text name, const Expr *const *sides)
{
    const bool adds = text_is(name, "+");
    if ((!adds && !text_is(name, "-")) || !type_is_datetime(sides[0]->type)) return NULL;
    if (type_is_integer(sides[1]->type)) return adds ? "date_add($, $)" : "date_sub($, $)";
    if (type_is_any_interval(sides[1]->type)) return adds ? "$ + $" : "$ - $";
    return NULL;
}

static void format_call(Text name, const Expr *const *arguments, uint32_t count,
                        const TimeZone *zone, Buffer *out)
{
    static const struct {
        const char *name;
        uint32_t count;
        const char *layout;
    } special[] = {
        {"negative", 1, "(- $)"},
        {"positive", 1, "(+ $)"},
        {"~", 1, "~$"},
        {"div", 2, "($ div $)"},
        {"like", 2, "$ LIKE $"},
        {"like", 3, "$ LIKE $ ESCAPE '$'"},
        {"||", 2, "concat($, $)"},
        {"[]", 2, "$[$]"},
        {".", 2, "$.$"},
        {"from_json", 2, "from_json($)"},
        {"from_json", 3, "from_json($)"},
        {"from_csv", 2, "from_csv($)"},
        {"from_csv", 3, "from_csv($)"},
        {"to_json", 2, "to_json($)"},
        {"to_csv", 2, "to_csv($)"},
        {"variant_get", 3, "variant_get($, $)"},
        {"try_variant_get", 3, "try_variant_get($, $)"},
        {":", 2, "variant_get($, $)"},
        {"if", 3, "(IF($, $, $))"},
        {"extract", 2, "extract($ FROM $)"},
        {"datepart", 2, "datepart($ FROM $)"},
        {"trim", 2, "TRIM(BOTH $ FROM $)"},
        {"ltrim", 2, "TRIM(LEADING $ FROM $)"},
        {"rtrim", 2, "TRIM(TRAILING $ FROM $)"},
        {"lpad", 2, "lpad($, $,  )"},
        {"rpad", 2, "rpad($, $,  )"},
        {"isnull", 1, "($ IS NULL)"},
        {"isnotnull", 1, "($ IS NOT NULL)"},
        {"ceil", 1, "CEIL($)"},
        {"floor", 1, "FLOOR($)"},
        {"log", 1, "LOG(E(), $)"},
        {"dateadd", 2, "date_add($, $)"},
        {"dateadd", 3, "timestampadd($, $, $)"},
        {"date_add", 3, "timestampadd($, $, $)"},
        {"datediff", 3, "timestampdiff($, $, $)"},
        {"date_diff", 3, "timestampdiff($, $, $)"},
        {"convert_timezone", 2, "convert_timezone(current_timezone(), $, $)"},
        {"curdate", 0, "current_date()"},
        {"current_database", 0, "current_schema()"},
        {"random", 0, "rand()"},
        {"unix_timestamp", 0, "unix_timestamp(current_timestamp(), yyyy-MM-dd HH:mm:ss)"},
    };
    static const Usage casts = {"boolean tinyint smallint int bigint float double decimal date "
                                "timestamp string binary"};
    static const Usage in_capitals = {
        "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cot csc degrees e exp expm1 hypot "
        "log log10 log1p log2 pi power radians regexp regexp_like rlike sec signum sin sinh "
        "spark_partition_id sqrt tan tanh"};
    if (count == 1 && usage_has_name(&casts, name)) {
        expr_format(arguments[0], zone, out);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(special); i++) {
        if (count != special[i].count || !text_is(name, special[i].name)) continue;
        format_layout(special[i].layout, arguments, zone, out);
        return;
    }
    const char *layout = count == 2 ? layout_of_shift(name, arguments) : NULL;
    if (layout) {
        format_layout(layout, arguments, zone, out);
        return;
    }
    if (name_is_operator(name)) {
        format_layout("($ ", arguments, zone, out);
        buffer_append_text(out, name);
        format_layout(" $)", arguments + 1, zone, out);
        return;
    }
    buffer_append_text(out, name);
    if (usage_has_name(&in_capitals, name) && !out->failed)
        capitalize(out, out->length - name.length);
    buffer_append_byte(out, '(');
    format_list(arguments, count, ", ", zone, out);
    buffer_append_byte(out, ')');
}

void expr_format(const Expr *expr, const TimeZone *zone, Buffer *out)
{
    static const char *const comparisons[] = {
        [COMPARE_EQUAL] = "($ = $)",          [COMPARE_NOT_EQUAL] = "(NOT ($ = $))",
        [COMPARE_LESS] = "($ < $)",           [COMPARE_LESS_OR_EQUAL] = "($ <= $)",
        [COMPARE_GREATER] = "($ > $)",        [COMPARE_GREATER_OR_EQUAL] = "($ >= $)",
        [COMPARE_NOT_DISTINCT] = "($ <=> $)",
    };
    const Expr *const *arguments = expr->arguments;
    const uint32_t count = expr->argument_count;
    if (expr->written) {
        const WrittenCall *call = expr->written;
        format_call(text_of(call->name), call->arguments, call->count, zone, out);
        return;
    }
    switch (expr->kind) {
    case EXPR_COLUMN:
        buffer_print(out, expr->name ? expr->name : "?");
        break;
    case EXPR_LITERAL:
        format_literal(expr->literal, zone, out);
        break;
    case EXPR_CAST:
        format_cast(expr, zone, out);
        break;
    case EXPR_FIELD:
        format_layout("$.", arguments, zone, out);
        buffer_print(out, arguments[0]->type->fields[expr->field].name);
        break;
    case EXPR_COMPARE:
        format_layout(comparisons[expr->comparison], arguments, zone, out);
        break;
    case EXPR_IN:
        format_layout("($ IN (", arguments, zone, out);
        format_list(arguments + 1, count - 1, ", ", zone, out);
        buffer_print(out, "))");
        break;
    case EXPR_IS_NULL:
        format_layout("($ IS NULL)", arguments, zone, out);
        break;
    case EXPR_NOT:
        if (arguments[0]->kind == EXPR_IS_NULL) {
            format_layout("($ IS NOT NULL)", arguments[0]->arguments, zone, out);
        } else {
            format_layout("(NOT $)", arguments, zone, out);
        }
        break;
    case EXPR_AND:
    case EXPR_OR:
        buffer_append_byte(out, '(');
        format_list(arguments, count, expr->kind == EXPR_AND ? " AND " : " OR ", zone, out);
        buffer_append_byte(out, ')');
        break;
    case EXPR_COALESCE:
        format_call(text_of("coalesce"), arguments, count, zone, out);
        break;
    case EXPR_CASE:
        format_case(expr, zone, out);
        break;
    case EXPR_CALL:
        format_call(usage_name(&expr->function->usage), arguments, count, zone, out);
        break;
    }
}
