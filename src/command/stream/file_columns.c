#include "command/stream/file_columns.h"

#include "command/evolution.h"
#include "delta/type_widening.h"
#include "plan/bind_internal.h"

/* These convert each value as they read it, and so rescue single values themselves. */
static bool is_text(const FileFormat *format)
{
    return format == &json_format || format == &csv_format;
}

/* Fields that `found` has in a struct, at any depth, go after those that `known` has. */
static const Type *add_new_fields(Planner *planner, const Type *known, const Type *found)
{
    if (known->id != found->id || !type_is_nested(known)) return known;
    FieldList fields = {0};
    for (uint32_t i = 0; i < known->field_count; i++) {
        Field field = known->fields[i];
        const int32_t twin =
            known->id == TYPE_STRUCT ? type_find_field(found, field.name) : (int32_t)i;
        if (twin >= 0 &&
            !(field.type = add_new_fields(planner, field.type, found->fields[twin].type)))
            return NULL;
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &fields, field));
    }
    for (uint32_t i = 0; known->id == TYPE_STRUCT && i < found->field_count; i++) {
        if (type_find_field(known, found->fields[i].name) < 0)
            TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &fields, found->fields[i]));
    }
    return type_nested(known->id, fields.items, fields.count, planner->arena, planner->error);
}

/* Whether reading stored values as `known` loses nothing. */
static bool fits(const Type *stored, const Type *known)
{
    if (!type_is_nested(stored) || stored->id != known->id)
        return stored->id == TYPE_VOID || type_equal(stored, known) || type_widens(stored, known);
    for (uint32_t i = 0; i < stored->field_count; i++) {
        const int32_t twin =
            stored->id == TYPE_STRUCT ? type_find_field(known, stored->fields[i].name) : (int32_t)i;
        if (twin < 0 || !fits(stored->fields[i].type, known->fields[twin].type)) return false;
    }
    return true;
}

/* `schema`, with the type from `types` for each column that is there and that `test` accepts. */
static const Type *retype(Planner *planner, const Type *schema, const Type *types,
                          bool (*test)(const Type *, const Type *))
{
    Field *fields = arena_copy(planner->arena, schema->fields, schema->field_count * sizeof(Field),
                               planner->error);
    for (uint32_t i = 0; fields && i < schema->field_count; i++) {
        const int32_t twin = type_find_field(types, fields[i].name);
        if (twin >= 0 && (!test || test(fields[i].type, types->fields[twin].type)))
            fields[i].type = types->fields[twin].type;
    }
    return fields ? type_nested(TYPE_STRUCT, fields, schema->field_count, planner->arena,
                                planner->error)
                  : NULL;
}

static Status add_rescued_column(Planner *planner, FileColumns *columns)
{
    if (!columns->rescued_name) return STATUS_OK;
    const Field field = {columns->rescued_name, type_of(TYPE_STRING)};
    NEED(columns->known = add_new_fields(planner, columns->known,
                                         &(Type){TYPE_STRUCT, .fields = &field, .field_count = 1}));
    return STATUS_OK;
}

static Status learn_columns(Planner *planner, FileColumns *columns, const Source *source)
{
    const Type *found = bare_type(source->schema, planner->arena, planner->error);
    NEED(found);
    if (columns->hints) {
        NEED(found = retype(planner, found, columns->hints, NULL));
        NEED(found = add_new_fields(planner, found, columns->hints));
    }
    if (!columns->known) columns->known = found;
    TRY(add_rescued_column(planner, columns));
    const Type *grown = add_new_fields(planner, columns->known, found);
    NEED(grown);
    if (columns->new_columns == NEW_COLUMNS_ADD) columns->known = grown;
    if (columns->new_columns != NEW_COLUMNS_FAIL || type_equal(grown, columns->known))
        return STATUS_OK;
    error_set(planner->error, ERROR_UNKNOWN_FIELD_EXCEPTION,
              "the new files of %s have columns that the stream has not seen: %s", source->name,
              type_name(found).text);
    error_hint(planner->error, "Move those files away, or choose another schemaEvolutionMode.");
    return STATUS_FAILED;
}

/* Files whose own schemas disagree go into different batches. Once there are known columns, a doubt
 * about a guessed type is not worth a warning. */
static const Source *infer_columns(Planner *planner, const PlainFiles *set, bool is_quiet,
                                   Matches *matches)
{
    Runtime *runtime = planner->runtime;
    void (*const warn)(void *, const char *) = runtime->warn;
    if (is_quiet) runtime->warn = NULL;
    const Source *source;
    while (!(source = source_of_files(runtime, set, planner->arena, planner->error)) &&
           planner->error->error_class == ERROR_CANNOT_MERGE_SCHEMAS && matches->files.count > 1) {
        matches->files.count /= 2;
    }
    runtime->warn = warn;
    return source;
}

static bool has_types_of(const Type *found, const Type *known)
{
    for (uint32_t i = 0; i < found->field_count; i++) {
        const int32_t twin = type_find_field(known, found->fields[i].name);
        if (twin < 0 || !type_equal(found->fields[i].type, known->fields[twin].type)) return false;
    }
    return true;
}

static const Source *open_files(Planner *planner, FileColumns *columns, PlainFiles set,
                                Matches *matches)
{
    const bool rescues_text = columns->rescued_name && is_text(set.format);
    if (rescues_text)
        TRY_OR_NULL(properties_set(&set.options, "rescuedDataColumn", columns->rescued_name,
                                   planner->arena, planner->error));
    /* Columns that were learned from headers are found by name, whatever stands in their place. */
    if (set.format == &csv_format && !columns->is_declared &&
        !properties_get_folded(&set.options, "enforceSchema"))
        TRY_OR_NULL(
            properties_set(&set.options, "enforceSchema", "false", planner->arena, planner->error));
    if (columns->known) TRY_OR_NULL(add_rescued_column(planner, columns));
    const bool is_settled = columns->is_declared && columns->new_columns == NEW_COLUMNS_RESCUE &&
                            (rescues_text || !columns->rescued_name);
    set.declared = columns->known;
    if (matches->files.count && !is_settled) {
        set.declared = NULL;
        const Source *source = infer_columns(planner, &set, columns->known != NULL, matches);
        if (!source || learn_columns(planner, columns, source) != STATUS_OK) return NULL;
        if (has_types_of(source->schema, columns->known)) return source;
        set.declared = is_text(set.format) || !columns->rescued_name
                           ? columns->known
                           : retype(planner, source->schema, columns->known, fits);
        if (!set.declared) return NULL;
    }
    return source_of_files(planner->runtime, &set, planner->arena, planner->error);
}

/* The scan's columns that have no place among the known ones, as JSON; NULL in a row where they all
 * are. `*out` is NULL if there are none. */
static Status rescue_columns(Planner *planner, const Type *known, const Plan *scan,
                             const Expr **out)
{
    ExprContext *context = &planner->exprs;
    const uint32_t width = scan->scan.source->schema->field_count;
    ExprList members = {0}, presences = {0};
    for (uint32_t i = 0; i < width; i++) {
        const Expr *column = scan->outputs.items[i];
        const int32_t twin = type_find_field(known, column->name);
        if (twin >= 0 && type_equal(column->type, known->fields[twin].type)) continue;
        TRY(append_expr(planner, &members, expr_string(context, text_of(column->name))));
        TRY(append_expr(planner, &members, column));
        TRY(append_expr(planner, &presences, expr_not(context, expr_is_null(context, column))));
    }
    *out = NULL;
    if (presences.count == 0) return STATUS_OK;
    TRY(append_expr(planner, &members, expr_string(context, text_of("_file_path"))));
    TRY(append_expr(planner, &members,
                    expr_field(context, scan->outputs.items[width + SCAN_METADATA], 0)));
    const Expr *json =
        expr_call(context, "to_json",
                  EXPRS(expr_call(context, "named_struct", members.items, members.count)));
    NEED(*out = expr_form(context, EXPR_CASE,
                          EXPRS(expr_form(context, EXPR_OR, presences.items, presences.count), json,
                                expr_null(context, type_of(TYPE_STRING)))));
    return STATUS_OK;
}

Status bind_file_rows(Flow *flow, FileColumns *columns, PlainFiles set, Matches *matches,
                      Bound *out)
{
    Planner *planner = flow->planner;
    Plan *scan = plan_scan(planner, open_files(planner, columns, set, matches));
    const Expr *rescued;
    /* The scan's own columns stay, by which `_metadata` is found. */
    *out = (Bound){plan_extend(planner, scan)};
    NEED(out->plan);
    TRY(rescue_columns(planner, columns->known, scan, &rescued));
    const Type *read = scan->scan.source->schema;
    for (uint32_t i = 0; i < columns->known->field_count; i++) {
        const Field *field = &columns->known->fields[i];
        const int32_t place = type_find_field(read, field->name);
        const bool is_read = place >= 0 && type_equal(read->fields[place].type, field->type);
        const Expr *value =
            is_read ? scan->outputs.items[place] : expr_null(&planner->exprs, field->type);
        if (rescued && columns->rescued_name && name_equal(field->name, columns->rescued_name))
            value = expr_form(&planner->exprs, EXPR_COALESCE, EXPRS(rescued, value));
        if (value && value->kind != EXPR_COLUMN)
            value = plan_project_value(planner, out->plan, field->name, value);
        TRY(bind_add_column(&flow->command->binder, &out->columns,
                            (NamedColumn){.name = field->name, .value = value}));
    }
    return STATUS_OK;
}
