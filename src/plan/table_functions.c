/* table_functions.c: the functions that stand in FROM. */
#include "column/builder.h"
#include "column/value_text.h"
#include "plan/bind_internal.h"
#include "plan/definition.h"
#include "plan/table_options.h"
#include "sql/parse.h"
#include "store/path.h"

const char *bind_text_argument(Binder *binder, const TableArgument *argument)
{
    Planner *planner = &binder->planner;
    const Vector *value = argument->value;
    if (value->type->id == TYPE_STRING && !vector_is_null(value, 0)) {
        const Text text = vector_text(value, 0);
        if (!memchr(text.data, 0, text.length))
            return arena_text(planner->arena, text, planner->error);
    }
    error_set(planner->error, ERROR_DATATYPE_MISMATCH, "this table function needs a string");
    return NULL;
}

/* range(end), range(start, end[, step[, partitions]]). The last has no bearing on the rows. */
static Plan *plan_range_function(Binder *binder, const TableArguments *arguments)
{
    Error *error = binder->planner.error;
    Int128 numbers[] = {0, 0, 1, 1};
    for (uint32_t i = 0; i < arguments->count; i++) {
        const Vector *value = arguments->items[i].value;
        int64_t parsed = 0;
        const bool is_text =
            value->type->id == TYPE_STRING && parse_integer(vector_text(value, 0), &parsed);
        if (arguments->items[i].name || vector_is_null(value, 0) ||
            !(is_text || type_is_integer(value->type))) {
            error_set(error, ERROR_UNEXPECTED_INPUT_TYPE, "range takes whole numbers");
            return NULL;
        }
        numbers[i + (arguments->count == 1)] = is_text ? parsed : vector_integer(value, 0);
    }
    const Int128 step = numbers[2];
    if (step == 0) {
        error_set(error, ERROR_INVALID_PARAMETER_VALUE, "the step of range cannot be 0");
        return NULL;
    }
    const Int128 count = (numbers[1] - numbers[0] + step - (step > 0 ? 1 : -1)) / step;
    return plan_range(&binder->planner, (int64_t)numbers[0], (int64_t)step,
                      (uint64_t)MAX(count, 0));
}

Status bind_named_options(Binder *binder, const TableArguments *arguments, uint32_t first,
                          const char *complaint, Properties *out)
{
    Planner *planner = &binder->planner;
    for (uint32_t i = first; i < arguments->count; i++) {
        const TableArgument *argument = &arguments->items[i];
        if (!argument->name || vector_is_null(argument->value, 0)) {
            return FAIL(planner->error, ERROR_INVALID_OPTIONS, "%s", complaint);
        }
        Buffer text = {.memory = planner->arena->memory};
        format_value(argument->value, 0, planner->runtime->time_zone, &text);
        TRY(properties_set(out, argument->name,
                           buffer_finish(&text, planner->arena, planner->error), planner->arena,
                           planner->error));
    }
    return STATUS_OK;
}

static const char *take_option(Properties *options, const char *key)
{
    for (uint32_t i = 0; i < options->count; i++) {
        const Property option = options->items[i];
        if (!name_equal(option.key, key)) continue;
        properties_remove(options, option.key);
        return option.value;
    }
    return NULL;
}

/* Leaves `*out` as it is if the option is not given. */
static Status take_schema(Planner *planner, Properties *options, const char *key, const Type **out)
{
    const char *text = take_option(options, key);
    if (!text || (*out = sql_parse_schema(&planner->exprs, text_of(text)))) return STATUS_OK;
    planner->error->sql_position = -1;
    error_prefix(planner->error, "in the %s", key);
    return STATUS_FAILED;
}

/* The columns that inference finds, with those of `hints` in their places or after them. */
static const Type *hinted_schema(Planner *planner, const PlainFiles *set, const Type *hints)
{
    /* What inference would warn of is what the hints are there to settle. */
    Runtime *runtime = planner->runtime;
    void (*const warn)(void *, const char *) = runtime->warn;
    runtime->warn = NULL;
    const Source *source = source_of_files(runtime, set, planner->arena, planner->error);
    runtime->warn = warn;
    if (!source) return NULL;
    FieldList fields = {0};
    for (uint32_t i = 0; i < source->schema->field_count; i++) {
        Field field = source->schema->fields[i];
        const int32_t hint = type_find_field(hints, field.name);
        if (hint >= 0) field.type = hints->fields[hint].type;
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &fields, field));
    }
    for (uint32_t i = 0; i < hints->field_count; i++) {
        if (type_find_field(source->schema, hints->fields[i].name) >= 0) continue;
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &fields, hints->fields[i]));
    }
    return type_nested(TYPE_STRUCT, fields.items, fields.count, planner->arena, planner->error);
}

static Plan *plan_read_files(Binder *binder, const TableArguments *arguments)
{
    Planner *planner = &binder->planner;
    const char *path = bind_text_argument(binder, &arguments->items[0]);
    if (!path || !(path = path_resolve(path, planner->arena, planner->error))) return NULL;
    Properties options = {0};
    TRY_OR_NULL(bind_named_options(
        binder, arguments, 1, "after its path, read_files takes options such as format => 'csv'",
        &options));

    const char *format_name = take_option(&options, "format");
    const FileFormat *format = format_name ? file_format_find(format_name) : NULL;
    if (format_name && !format) {
        error_set(planner->error, ERROR_DATA_SOURCE_NOT_FOUND, "the format %s is not supported",
                  format_name);
        return NULL;
    }
    PlainFiles set = {path, format};
    const Type *hints = NULL;
    TRY_OR_NULL(take_schema(planner, &options, "schema", &set.declared));
    TRY_OR_NULL(take_schema(planner, &options, "schemaHints", &hints));
    set.options = options;
    if (hints && !(set.declared = hinted_schema(planner, &set, hints))) return NULL;
    return plan_scan(planner,
                     source_of_files(planner->runtime, &set, planner->arena, planner->error));
}

static Plan *plan_keywords(Binder *binder, const TableArguments *arguments)
{
    Planner *planner = &binder->planner;
    const Type *schema =
        sql_parse_schema(&planner->exprs, text_of("keyword STRING, reserved BOOLEAN"));
    Builder *rows = builder_create(schema, 0, planner->arena, planner->error);
    for (const char *const *keyword = sql_keywords; rows && *keyword; keyword++) {
        TRY_OR_NULL(builder_append_text(rows->children[0], text_of(*keyword), planner->error));
        TRY_OR_NULL(builder_append_integer(rows->children[1], false, planner->error));
        TRY_OR_NULL(builder_close_row(rows, planner->error));
    }
    return rows ? plan_structs(planner, &rows->vector) : NULL;
}

/* clang-format off */
static const TableFunction own_functions[] = {
    {{"range", "start bigint?, end bigint, step bigint?, partitions int?", "table",
      "A column `id` that counts up to, but not including, the end."},
     1, 4, plan_range_function},
    {{"read_files", "path string, option any...", "table",
      "The rows of files. Options are named, as in `format => 'csv'`."},
     1, UINT32_MAX, plan_read_files},
    {{"sql_keywords", "", "table", "The keywords, and whether each is reserved."},
     0, 0, plan_keywords},
    {{"table_changes", "table string, start any, end any?", "table",
      "The change data feed between two versions or times, both included."},
     2, 3, plan_table_changes},
    {{"table_changes_by_path", "path string, start any, end any?", "table",
      "The change data feed of the table at a path."},
     2, 3, plan_table_changes_by_path},
    {{"table_diff", "table string, from any, to any", "table",
      "The rows that differ between two versions or times."},
     3, 3, plan_table_diff},
    {{0}},
};
/* clang-format on */

const TableFunction *table_function_at(const Binder *binder, size_t index)
{
    const TableFunction *const lists[] = {own_functions, binder->environment->table_functions};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const TableFunction *function = lists[i]; function->plan; function++) {
            if (index-- == 0) return function;
        }
    }
    return NULL;
}

/* Offers `nearest` the names that it passes over. */
static const TableFunction *find_function(const Binder *binder, NearestName *nearest)
{
    const TableFunction *function;
    for (size_t i = 0; (function = table_function_at(binder, i)); i++) {
        if (name_equal(function->usage.names, nearest->wanted)) return function;
        nearest_name_offer(nearest, function->usage.names);
    }
    return NULL;
}

bool table_function_exists(const Binder *binder, const char *name)
{
    return find_function(binder, &(NearestName){.wanted = name}) != NULL;
}

Status bind_table_function(Binder *binder, const Node *call, Bound *out)
{
    Planner *planner = &binder->planner;
    const CatalogEntry *routine;
    TRY(find_routine(binder, call, true, &routine));
    if (routine) return bind_routine_table(binder, routine, call, out);
    NearestName nearest = {.wanted = call->text};
    const TableFunction *function = find_function(binder, &nearest);
    if (!function) {
        error_set(planner->error, ERROR_UNRESOLVABLE_TABLE_VALUED_FUNCTION,
                  "there is no table function `%s`", call->text);
        nearest_name_hint(&nearest, planner->error);
        return STATUS_FAILED;
    }
    const uint32_t count = call->arguments.count;
    if (count < function->least_arguments || count > function->most_arguments) {
        return FAIL(planner->error, ERROR_WRONG_NUM_ARGS, "`%s` cannot take %u arguments",
                    function->usage.names, count);
    }
    TableArguments arguments = {0};
    for (uint32_t i = 0; i < count; i++) {
        const Node *node = call->arguments.items[i];
        const TableArgument argument = {node->alias,
                                        bind_constant(binder, node, function->usage.names)};
        NEED(argument.value);
        TRY(LIST_APPEND(planner->arena, planner->error, &arguments, argument));
    }
    binder->runs_commands |= function->plan != plan_range_function;
    Plan *plan = function->plan(binder, &arguments);
    NEED(plan);
    const uint32_t hidden = plan->kind == PLAN_SCAN ? SCAN_EXTRA_COLUMNS : 0;
    return bind_plan(binder, plan, plan->outputs.count - hidden, out);
}
