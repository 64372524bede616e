/* view_plan.c: which queries can follow the changes of their table, and which files those are. */
#include "command/stream/view.h"
#include "delta/column_mapping.h"
#include "delta/log_entry.h"
#include "delta/log_segment.h"

static bool can_compare(const ExprList *columns)
{
    for (uint32_t i = 0; i < columns->count; i++) {
        if (!type_is_ordered(columns->items[i]->type)) return false;
    }
    return true;
}

static const char *analyze_scan(Plan *scan, ViewPlan *view)
{
    const Source *source = scan->scan.source;
    const uint32_t width = source->schema->field_count;
    view->table = source->snapshot;
    if (!view->table) return "the query reads no Delta table";
    const ExprList extras = {scan->outputs.items + width, scan->outputs.count - width};
    return plan_uses(view->root, &extras) ? "the query uses _metadata" : NULL;
}

/* What it makes of a row does not depend on the others. A view's rows have no order. */
static bool keeps_rows_apart(const Plan *plan)
{
    return plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER || plan->kind == PLAN_UNNEST ||
           plan->kind == PLAN_SORT;
}

const char *view_plan_analyze(Plan *root, ViewPlan *out)
{
    *out = (ViewPlan){root};
    if (plan_is_volatile(root)) return "the query depends on chance";
    for (Plan **place = &out->root;; place = &(*place)->inputs.items[0]) {
        Plan *plan = *place;
        if (plan->kind == PLAN_SCAN)
            return can_compare(&root->outputs) ? analyze_scan(plan, out)
                                               : "its maps or variants cannot be compared";
        if (keeps_rows_apart(plan)) continue;
        if (plan->kind != PLAN_AGGREGATE || out->groups)
            return "the query has more than filters, projections and one GROUP BY";
        out->groups = place;
        for (uint32_t i = 0; i < plan->aggregate.calls.count; i++) {
            if (!aggregate_can_follow_changes(&plan->aggregate.calls.items[i]))
                return "an aggregate is no plain sum, count or avg";
        }
    }
}

/* Without the columns of the feed, so that it can take the table's place in a scan. */
static const Source *source_like_table(Planner *planner, const Source *table,
                                       const ChangedFileList *files)
{
    const Source *feed =
        source_of_changes(table->snapshot, files, table->name, planner->arena, planner->error);
    Source *source = feed ? arena_copy(planner->arena, feed, sizeof *feed, planner->error) : NULL;
    if (!source) return NULL;
    source->schema = table->schema;
    source->partition_columns = table->partition_columns;
    return source;
}

Status view_plan_bind(Flow *flow, const Snapshot *table, const ChangedFileList *files,
                      ViewPlan **out)
{
    Planner *planner = flow->planner;
    Plan *plan = bind_query(&flow->command->binder, flow->definition.statement->query);
    NEED(plan && (*out = ARENA_NEW(planner->arena, ViewPlan, 1, planner->error)));
    if (view_plan_analyze(plan, *out) || (*out)->table != table)
        return FAIL(planner->error, ERROR_CONCURRENT_CATALOG_CHANGE,
                    "what the query names has just changed");
    if (!files) return STATUS_OK;
    while (plan->kind != PLAN_SCAN) {
        plan = plan->inputs.items[0];
    }
    NEED(plan->scan.source = source_like_table(planner, plan->scan.source, files));
    return STATUS_OK;
}

static Status check_metadata(Planner *planner, const Snapshot *table, Text json)
{
    Metadata metadata;
    TRY(metadata_parse(json, planner->arena, &metadata, planner->error));
    TRY(column_mapping_resolve(&table->protocol, &metadata, planner->arena, planner->error));
    if (metadata_only_grew(&metadata, &table->metadata)) return STATUS_OK;
    return FAIL(planner->error, ERROR_DELTA_SCHEMA_CHANGED,
                "the columns of its table have changed");
}

static Status read_commit(Planner *planner, const Snapshot *table, int64_t version,
                          FileActionList *added, FileActionList *removed)
{
    TRY(runtime_check_canceled(planner->runtime, planner->error));
    LogEntry entry = {0};
    const char *path =
        log_file_path(table->folder, version, "json", planner->arena, planner->error);
    NEED(path);
    TRY(log_entry_read(planner->runtime->store, path, planner->arena, planner->arena, &entry,
                       planner->error));
    if (entry.metadata.length) TRY(check_metadata(planner, table, entry.metadata));
    for (uint32_t i = 0; i < entry.files.count; i++) {
        const FileAction *file = entry.files.items[i];
        if (!file->changes_data) continue;
        if (file->size < 0 ||
            file->partition_values.count < table->metadata.partition_columns.count)
            return FAIL(planner->error, ERROR_INVALID_DELTA_LOG,
                        "the log of its table does not describe the files that it removes");
        TRY(LIST_APPEND(planner->arena, planner->error, file->is_remove ? removed : added, file));
    }
    return STATUS_OK;
}

Status find_changed_files(Flow *flow, const Snapshot *table, int64_t since, ChangedFileList *added,
                          ChangedFileList *removed)
{
    Planner *planner = flow->planner;
    *added = *removed = (ChangedFileList){0};
    for (int64_t version = since + 1; version <= table->version; version++) {
        /* The table as if it had only the files that this commit touches. Of a file that got a new
         * deletion vector, just the rows in which the two differ are read. */
        Snapshot before = *table, after = *table;
        before.files = after.files = (FileActionList){0};
        TRY(read_commit(planner, table, version, &after.files, &before.files));
        ChangedFileList files;
        TRY(changed_files_between(&before, &after, planner->arena, &(const Snapshot *){0}, &files,
                                  planner->error));
        for (uint32_t i = 0; i < files.count; i++) {
            const bool is_added = strcmp(files.items[i].change_type, "insert") == 0;
            TRY(LIST_APPEND(planner->arena, planner->error, is_added ? added : removed,
                            files.items[i]));
        }
    }
    return STATUS_OK;
}
