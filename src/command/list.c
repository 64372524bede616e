/* list.c: the statements that look at files and not into them: LIST, SHOW PARTITIONS and REFRESH.
 */
#include "column/value_text.h"
#include "command/catalog_names.h"
#include "command/result.h"
#include "delta/partitions.h"
#include "expr/evaluator.h"
#include "store/path.h"

#include <stdlib.h>

Status command_list(Command *command, const Statement *statement)
{
    Store *store = command->runtime->store;
    Arena *arena = command->arena;
    Error *error = command->error;
    const char *path = path_resolve(statement->location, arena, error);
    NEED(path);
    FileInfo own;
    TRY(store->stat(store, path, &own, error));
    FileList files = {&own, 1};
    if (own.is_folder) TRY(store->list(store, path, (ListOptions){0}, arena, &files, error));
    if (statement->limit >= 0) files.count = (uint32_t)MIN(statement->limit, files.count);
    Result result =
        result_begin(command, "path STRING, name STRING, size BIGINT, modification_time BIGINT");
    for (uint32_t i = 0; i < files.count; i++) {
        const FileInfo *file = &files.items[i];
        const char *url = arena_printf(arena, error, "%s%s%s", path_scheme_prefix(path), file->path,
                                       file->is_folder ? "/" : "");
        NEED(url);
        result_string(&result, url);
        result_string(&result, url + strlen(path_scheme_prefix(path)) +
                                   (path_name(file->path) - file->path));
        result_integer(&result, file->is_folder ? 0 : (int64_t)file->size);
        result_integer(&result, file->modified_millis);
    }
    return result_finish(&result);
}

/* No listing outlasts its statement, so there is nothing to forget. */
Status command_refresh(Command *command, const Statement *statement)
{
    ResolvedName table;
    TRY(bind_name(&command->binder, &statement->name, true, &table));
    bool is_kept = statement->full;
    if (!is_kept && !table.format && table.entry.kind != ENTRY_VIEW) {
        const Snapshot *snapshot = bind_snapshot(&command->binder, &statement->name, NULL);
        NEED(snapshot);
        is_kept = properties_get(&snapshot->metadata.configuration, KIND_PROPERTY);
    }
    if (is_kept && command->session->block)
        return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE,
                    "a table cannot be refreshed inside a transaction");
    return is_kept ? command_refresh_kept_table(command, statement) : STATUS_OK;
}

/* Marks the files that lack the values of a PARTITION clause. */
static Status keep_matches(Command *command, const Source *source, const Assignment *wanted,
                           bool *is_left_out)
{
    const char *name = name_last(&wanted->column);
    const int32_t column = type_find_field(source->schema, name);
    if (column < 0 || !source_is_partition_column(source, (uint32_t)column)) {
        return BIND_FAIL(&command->binder, wanted->column.position, ERROR_NON_PARTITION_COLUMN,
                         "`%s` is no partition column", name);
    }
    if (!wanted->value) return STATUS_OK;
    ExprContext *context = &command->binder.planner.exprs;
    const Vector *values =
        source_partition_values(source, (uint32_t)column, command->arena, command->error);
    NEED(values);
    const Expr *cast = expr_cast(
        context, expr_literal(context, bind_constant(&command->binder, wanted->value, "PARTITION")),
        values->type, CAST_EXPLICIT);
    const Vector *value = cast ? evaluate_constant(context, cast) : NULL;
    NEED(value);
    for (uint32_t file = 0; file < values->count; file++) {
        is_left_out[file] |= vector_compare_rows(values, file, value, 0) != 0;
    }
    return STATUS_OK;
}

static const char *spell_partition(Command *command, const Source *source,
                                   const Vector *const *values, uint32_t file, Buffer *value)
{
    Buffer text = {.memory = command->arena->memory};
    for (uint32_t i = 0; i < source->partition_columns.count; i++) {
        value->length = 0;
        format_value(values[i], file, command->runtime->time_zone, value);
        TextPair pair = {text_of(source->schema->fields[source->partition_columns.items[i]].name)};
        if (!vector_is_null(values[i], file)) pair.value = buffer_text(value);
        partition_folders_write(&(TextMap){&pair, 1}, false, &text);
    }
    text.failed |= value->failed;
    if (text.length) text.length--; /* The last slash. */
    return buffer_finish(&text, command->arena, command->error);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

Status command_show_partitions(Command *command, const Statement *statement)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    ResolvedName found;
    TRY(bind_name(&command->binder, &statement->name, true, &found));
    if (found.entry.kind == ENTRY_VIEW) {
        return BIND_FAIL(&command->binder, statement->name.position, ERROR_EXPECT_TABLE_NOT_VIEW,
                         "`%s` is a view, which has no partitions", found.entry.name);
    }
    Bound table;
    TRY(bind_table(&command->binder, &statement->name, NULL, &table));
    const Source *source = table.plan->kind == PLAN_SCAN ? table.plan->scan.source : NULL;
    if (!source || source->partition_columns.count == 0) {
        return BIND_FAIL(&command->binder, statement->name.position,
                         ERROR_INVALID_PARTITION_OPERATION, "`%s` is no partitioned table",
                         name_last(&statement->name));
    }
    const PositionList *keys = &source->partition_columns;
    const Vector **values = ARENA_NEW(arena, const Vector *, keys->count, error);
    bool *is_left_out = ARENA_NEW(arena, bool, source->zones->count, error);
    Buffer *scratch = buffer_create(arena, error);
    NEED(values && is_left_out && scratch);
    for (uint32_t i = 0; i < keys->count; i++) {
        NEED(values[i] = source_partition_values(source, keys->items[i], arena, error));
    }
    for (uint32_t i = 0; i < statement->assignments.count; i++) {
        TRY(keep_matches(command, source, &statement->assignments.items[i], is_left_out));
    }
    NameList names = {0};
    for (uint32_t file = 0; file < source->zones->count; file++) {
        if (is_left_out[file]) continue;
        const char *name = spell_partition(command, source, values, file, scratch);
        NEED(name);
        TRY(LIST_APPEND(arena, error, &names, name));
    }
    if (names.count) qsort(names.items, names.count, sizeof *names.items, compare_names);
    Result result = result_begin(command, "partition STRING");
    for (uint32_t i = 0; i < names.count; i++) {
        if (i == 0 || strcmp(names.items[i], names.items[i - 1]) != 0) {
            result_string(&result, names.items[i]);
        }
    }
    return result_finish(&result);
}
