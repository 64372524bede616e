/* copy_into.c: COPY INTO. It is a flow that is not kept, and whose one batch takes all new files.
 * The table has one ledger for all such statements. */
#include "command/evolution.h"
#include "command/result.h"
#include "command/row_rules.h"
#include "command/stream/new_files.h"
#include "format/text/options.h"
#include "plan/optimize.h"
#include "store/path.h"

enum { PREVIEW_ROWS = 50 };

typedef struct {
    const Statement *statement;
    bool forces, merges_schema;
} Copy;

static Status list_named_files(Flow *flow, const PlainFiles *set, const NameList *names,
                               Matches *out)
{
    Planner *planner = flow->planner;
    Store *store = planner->runtime->store;
    *out = (Matches){.base = set->pattern, .root = set->pattern};
    for (uint32_t i = 0; i < names->count; i++) {
        const char *path = path_join(set->pattern, names->items[i], planner->arena, planner->error);
        NEED(path && (path = path_resolve(path, planner->arena, planner->error)));
        FileInfo file;
        TRY(store->stat(store, path, &file, planner->error));
        if (file.is_folder || !path_is_within(path, set->pattern))
            return FAIL(planner->error, ERROR_INVALID_PATH, "%s is no file in %s", path,
                        set->pattern);
        bool is_repeat = false;
        for (uint32_t j = 0; j < out->files.count; j++) {
            is_repeat |= strcmp(out->files.items[j].path, path) == 0;
        }
        if (!is_repeat) TRY(LIST_APPEND(planner->arena, planner->error, &out->files, file));
    }
    return STATUS_OK;
}

static Status list_files(Flow *flow, const Statement *statement, PlainFiles *set, Matches *out)
{
    Planner *planner = flow->planner;
    Store *store = planner->runtime->store;
    if (!(set->format = file_format_find(statement->format)))
        return FAIL(planner->error, ERROR_DATA_SOURCE_NOT_FOUND, "the format %s is not supported",
                    statement->format);
    NEED(set->pattern = path_resolve(statement->location, planner->arena, planner->error));
    set->options = statement->options;
    if (statement->copy->files.count)
        return list_named_files(flow, set, &statement->copy->files, out);
    /* A folder with nothing new is no error, but a mistyped one is. A pipeline waits for it. */
    if (!flow->command->turn && !strpbrk(set->pattern, "*?[{"))
        TRY(store->stat(store, set->pattern, &(FileInfo){0}, planner->error));
    if (statement->pattern)
        NEED(set->pattern =
                 path_join(set->pattern, statement->pattern, planner->arena, planner->error));
    return plain_files_find(planner->runtime, set, planner->arena, out, planner->error);
}

/* Text is read in the types of the columns that it goes to, so that `007` stays a string. */
static const Source *open_files(Flow *flow, const Statement *statement, PlainFiles set)
{
    Planner *planner = flow->planner;
    const Source *source = source_of_files(planner->runtime, &set, planner->arena, planner->error);
    if (!source || statement->query->kind != RELATION_STREAM ||
        (set.format != &csv_format && set.format != &json_format))
        return source;
    const Type *found = source->schema, *table = flow->table->metadata.schema;
    Field *fields = arena_copy(planner->arena, found->fields, found->field_count * sizeof(Field),
                               planner->error);
    for (uint32_t i = 0; fields && i < found->field_count; i++) {
        const char *name =
            i < statement->columns.count ? statement->columns.items[i] : fields[i].name;
        const int32_t column = statement->copy->is_by_position && !statement->columns.count
                                   ? (int32_t)i
                                   : type_find_field(table, name);
        if (column >= 0 && (uint32_t)column < table->field_count &&
            !type_is_nested(table->fields[column].type))
            fields[i].type = table->fields[column].type;
    }
    if (!fields || !(set.declared = type_nested(TYPE_STRUCT, fields, found->field_count,
                                                planner->arena, planner->error)))
        return NULL;
    return type_equal(found, set.declared)
               ? source
               : source_of_files(planner->runtime, &set, planner->arena, planner->error);
}

/* Binds the query over the files that are new. `*out` stays NULL if there are none. */
static Status bind_rows(Flow *flow, Plan **out)
{
    const Copy *copy = flow->context;
    Planner *planner = flow->planner;
    PlainFiles set = {0};
    Matches matches;
    NewFiles files = {.takes_all = copy->forces};
    TRY(list_files(flow, copy->statement, &set, &matches));
    NEED(files.true_root = store_true_path(planner->runtime->store, matches.root, planner->arena,
                                           planner->error));
    TRY(ledger_open(flow, json_member(flow->before, "ledger"), &files.ledger));
    TRY(new_files_choose(&files, &matches));
    TRY(new_files_record(&files, &matches));
    if (!copy->statement->dry_run) {
        Buffer *json = buffer_create(planner->arena, planner->error);
        NEED(json);
        json_begin_object(json);
        TRY(ledger_save(&files.ledger, json));
        json_end_object(json);
        TRY(flow_state_set(flow, "ledger", buffer_finish(json, planner->arena, planner->error)));
    }
    if (matches.files.count == 0) return STATUS_OK;
    set.chosen = &matches;
    NEED(flow->given_source = open_files(flow, copy->statement, set));
    NEED(*out = bind_query(&flow->command->binder, copy->statement->query));
    return STATUS_OK;
}

/* Gives the columns the names that they have in the table. */
static Plan *name_columns(Write *write, const Statement *statement, Plan *rows)
{
    const Type *schema = write->metadata->schema;
    if (!statement->copy->is_by_position) return rows;
    const uint32_t count =
        statement->columns.count ? statement->columns.count : schema->field_count;
    if (count != rows->outputs.count) {
        error_set(write->planner->error, ERROR_COPY_INTO_SCHEMA_MISMATCH,
                  "the table takes %u columns here, but the files have %u", count,
                  rows->outputs.count);
        return NULL;
    }
    Plan *named = plan_project(write->planner, rows);
    for (uint32_t i = 0; i < count; i++) {
        const char *name =
            statement->columns.count ? statement->columns.items[i] : schema->fields[i].name;
        if (!plan_project_value(write->planner, named, name, rows->outputs.items[i])) return NULL;
    }
    return named;
}

/* `*rows` is NULL if there are none. */
static Status begin_write(Flow *flow, Write *write, Plan **rows, const Expr ***values)
{
    const Copy *copy = flow->context;
    TRY(flow_begin_write(flow, NULL, "COPY INTO", write));
    if (!*rows) return STATUS_OK;
    NEED(*rows = name_columns(write, copy->statement, *rows));
    if ((*values = match_by_name(write, *rows,
                                 copy->merges_schema ? UNKNOWN_COLUMNS_ADD : UNKNOWN_COLUMNS_FAIL)))
        return STATUS_OK;
    Error *error = flow->command->error;
    if (error->error_class != ERROR_DELTA_METADATA_MISMATCH) return STATUS_FAILED;
    error->error_class = ERROR_COPY_INTO_SCHEMA_MISMATCH;
    error_hint(
        error,
        "Add it with COPY_OPTIONS ('mergeSchema' = 'true'), or choose the columns with SELECT.");
    return STATUS_FAILED;
}

static Status load_files(Flow *flow)
{
    Plan *rows = NULL;
    const Expr **values = NULL;
    Write write;
    TRY(bind_rows(flow, &rows));
    if (flow_is_idle(flow)) return STATUS_OK;
    TRY(begin_write(flow, &write, &rows, &values));
    if (rows) TRY(write_rows(&write, rows, values));
    TRY(write_output_metrics(&write));
    return write_commit(&write);
}

/* Takes the rows through all that a load would, and shows the first of them. */
static Status validate_files(Flow *flow)
{
    const Statement *statement = ((const Copy *)flow->context)->statement;
    Command *command = flow->command;
    Planner *planner = flow->planner;
    Plan *rows = NULL;
    const Expr **values = NULL;
    Write write;
    TRY(bind_rows(flow, &rows));
    if (rows && statement->limit >= 0) NEED(rows = plan_limit(planner, rows, statement->limit, 0));
    TRY(begin_write(flow, &write, &rows, &values));
    const Type *schema = bare_type(write.metadata->schema, planner->arena, planner->error);
    SharedRows *checked = ARENA_NEW(planner->arena, SharedRows, 1, planner->error);
    NEED(schema && checked);
    if (rows) {
        NEED(rows = optimize(planner, rules_apply_to_insert(&write, rows, values)));
        TRY(execute_to_shared(command->execution, rows, checked));
    }
    NEED(command->result =
             plan_limit(planner, plan_rows(planner, schema, checked), PREVIEW_ROWS, 0));
    return STATUS_OK;
}

Status command_copy_into(Command *command, const Statement *statement)
{
    Choice forces = CHOICE_UNSET, merges = CHOICE_UNSET;
    const Option known[] = {{"force", .choice = &forces}, {"mergeSchema", .choice = &merges}, {0}};
    TRY(options_read("COPY_OPTIONS", &statement->properties, known, command->error));
    if (command->turn && forces == CHOICE_YES)
        return FAIL(command->error, ERROR_INVALID_OPTIONS,
                    "in a pipeline, force would load every file again in each round");
    Copy copy = {statement, forces == CHOICE_YES, merges == CHOICE_YES};
    FlowRequest request = {statement->name, COPY_FLOW, statement,
                           statement->dry_run ? validate_files : load_files, &copy};
    if (statement->dry_run) return flow_try(command, &request);
    FlowOutcome outcome;
    TRY(flow_run(command, &request, &outcome));
    Result result = result_begin(
        command,
        "num_affected_rows BIGINT, num_inserted_rows BIGINT, num_skipped_corrupt_files BIGINT");
    result_integer(&result, (int64_t)outcome.row_count);
    result_integer(&result, (int64_t)outcome.row_count);
    result_integer(&result, 0);
    return result_finish(&result);
}
