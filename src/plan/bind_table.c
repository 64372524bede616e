/* bind_table.c: what the name of a table stands for: a view, a Delta table, or files. */
#include "expr/evaluator.h"
#include "format/arrow/frame.h"
#include "plan/bind_internal.h"
#include "plan/char_type.h"
#include "plan/definition.h"
#include "plan/generated_partitions.h"
#include "store/path.h"

/* `delta.x` is a path unless `x` could be a table's name and there is such a database. */
static Status names_a_path(Binder *binder, const Name *name, bool *out)
{
    const char *prefix = name->parts.items[0];
    *out = name->parts.count == 2 && (name_equal(prefix, "delta") || file_format_find(prefix));
    if (!*out || strpbrk(name_last(name), "/.")) return STATUS_OK;
    CatalogEntry database;
    TRY(catalog_find(&binder->environment->catalog, prefix, NULL, binder->planner.arena, &database,
                     binder->planner.error));
    *out = database.kind == ENTRY_NONE;
    return STATUS_OK;
}

/* A name means one thing throughout a statement, and costs its round trips once. */
static Status require_entry(Binder *binder, const char *database, const char *name,
                            CatalogEntry *out)
{
    Planner *planner = &binder->planner;
    Recent *recent = binder->environment->recent;
    EntryList *known = recent->is_in_use ? &recent->entries : &binder->required_entries;
    Arena *arena = recent->is_in_use ? &recent->arena : planner->arena;
    for (uint32_t i = 0; i < known->count; i++) {
        *out = known->items[i];
        if (name_equal(out->database, database) && name_equal(out->name, name)) return STATUS_OK;
    }
    TRY(catalog_require(&binder->environment->catalog, database, name, arena, out, planner->error));
    return LIST_APPEND(arena, planner->error, known, *out);
}

Status bind_announce(Binder *binder, const CatalogEntry *entry)
{
    const Environment *environment = binder->environment;
    if (!environment->watch) return STATUS_OK;
    return environment->watch(environment->watch_context, entry, binder->planner.error);
}

static Status look_up(Binder *binder, const Name *name, bool must_exist, ResolvedName *out)
{
    Planner *planner = &binder->planner;
    *out = (ResolvedName){0};
    TRY(names_a_path(binder, name, &out->is_path));
    if (out->is_path) {
        out->entry.kind = ENTRY_EXTERNAL;
        out->format = file_format_find(name->parts.items[0]);
        NEED(out->entry.location = path_resolve(name_last(name), planner->arena, planner->error));
        return STATUS_OK;
    }
    const uint32_t count = name->parts.count;
    if (count > 3 || (count == 3 && !catalog_has_name(name->parts.items[0]))) {
        return FAIL(
            planner->error, ERROR_REQUIRES_SINGLE_PART_NAMESPACE,
            "a table is named by its database and itself, in the one catalog " CATALOG_NAME);
    }
    const char *database = count > 1 ? name->parts.items[count - 2] : binder->database;
    TRY(bind_announce(binder, &(CatalogEntry){.database = database, .name = name_last(name)}));
    TRY(must_exist ? require_entry(binder, database, name_last(name), &out->entry)
                   : catalog_find(&binder->environment->catalog, database, name_last(name),
                                  planner->arena, &out->entry, planner->error));
    if (!out->entry.format || (out->format = file_format_find(out->entry.format))) return STATUS_OK;
    return FAIL(planner->error, ERROR_DATA_SOURCE_NOT_FOUND, "the format %s is not supported",
                out->entry.format);
}

Status bind_stored_name(Binder *binder, const Name *name, bool must_exist, ResolvedName *out)
{
    if (look_up(binder, name, must_exist, out) == STATUS_OK &&
        bind_announce(binder, &out->entry) == STATUS_OK)
        return STATUS_OK;
    error_locate(binder->planner.error, name->position);
    return STATUS_FAILED;
}

Status bind_name(Binder *binder, const Name *name, bool must_exist, ResolvedName *out)
{
    const EntryList *views = &binder->environment->temporary_views;
    NearestName nearest = {.wanted = name_last(name)};
    const bool may_be_temporary =
        name->parts.count == 1 &&
        (!binder->temporary_views || name_list_find(binder->temporary_views, name_last(name)) >= 0);
    for (uint32_t i = 0; may_be_temporary && i < views->count; i++) {
        if (name_equal(views->items[i].name, name_last(name))) {
            TRY(check_temporary_use(binder, "view", name_last(name)));
            *out = (ResolvedName){views->items[i], .is_temporary = true};
            if (out->entry.format) out->format = file_format_find(out->entry.format);
            return STATUS_OK;
        }
        nearest_name_offer(&nearest, views->items[i].name);
    }
    if (bind_stored_name(binder, name, must_exist, out) == STATUS_OK) return STATUS_OK;
    if (!*binder->planner.error->hint) nearest_name_hint(&nearest, binder->planner.error);
    return STATUS_FAILED;
}

static Status bind_as_of(Binder *binder, const TimeTravel *travel, AsOf *out)
{
    const Node *node = travel->version ? travel->version : travel->timestamp;
    const Vector *value = bind_constant(binder, node, "AS OF");
    NEED(value);
    ExprContext *context = &binder->planner.exprs;
    const TypeId given = value->type->id;
    const bool is_apt = given == TYPE_STRING ||
                        (travel->version ? type_is_integer(value->type)
                                         : given == TYPE_DATE || type_is_timestamp(value->type));
    if (is_apt) {
        const Type *type = type_of(travel->version ? TYPE_BIGINT : TYPE_TIMESTAMP);
        const Expr *cast = expr_cast(context, expr_literal(context, value), type, CAST_TRY);
        NEED(cast && (value = evaluate_constant(context, cast)));
    }
    if (!is_apt || vector_is_null(value, 0)) {
        return BIND_FAIL(binder, node->position,
                         travel->version ? ERROR_INVALID_TIME_TRAVEL_SPEC
                                         : ERROR_INVALID_TIME_TRAVEL_TIMESTAMP_EXPR,
                         "this is not a %s", travel->version ? "version" : "timestamp");
    }
    *out = (AsOf){travel->version ? AS_OF_VERSION : AS_OF_TIMESTAMP,
                  (int64_t)vector_integer(value, 0)};
    return STATUS_OK;
}

static bool travels(const TimeTravel *travel)
{
    return travel && (travel->version || travel->timestamp);
}

static bool is_pinned(const Binder *binder, const char *folder)
{
    return binder->pinned && strcmp(binder->pinned->folder, folder) == 0;
}

static const Snapshot **find_latest(const Binder *binder, const char *folder)
{
    for (uint32_t i = 0; i < binder->latest_snapshots.count; i++) {
        const Snapshot **snapshot = &binder->latest_snapshots.items[i];
        if (strcmp((*snapshot)->folder, folder) == 0) return snapshot;
    }
    return NULL;
}

const Snapshot *bind_snapshot_to_append(Binder *binder, const char *folder)
{
    Planner *planner = &binder->planner;
    if (is_pinned(binder, folder)) return binder->pinned;
    const Snapshot **known = find_latest(binder, folder), *snapshot;
    if (known) return *known;
    TRY_OR_NULL(snapshot_open_to_append(planner->runtime, binder->environment->snapshots, folder,
                                        planner->arena, &snapshot, planner->error));
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &binder->latest_snapshots, snapshot));
    return snapshot;
}

const Snapshot *bind_snapshot_at(Binder *binder, const char *folder, const TimeTravel *travel)
{
    Planner *planner = &binder->planner;
    if (is_pinned(binder, folder)) return binder->pinned;
    AsOf as_of = {0};
    if (travels(travel)) TRY_OR_NULL(bind_as_of(binder, travel, &as_of));
    const Snapshot **known = travels(travel) ? NULL : find_latest(binder, folder);
    if (known) {
        TRY_OR_NULL(snapshot_complete(*known, planner->arena, known, planner->error));
        return *known;
    }
    const Snapshot *snapshot;
    const Environment *environment = binder->environment;
    if (!travels(travel) && environment->recent->is_in_use) {
        TRY_OR_NULL(recent_snapshot(environment->recent, planner->runtime, environment->snapshots,
                                    folder, &snapshot, planner->error));
    } else {
        TRY_OR_NULL(snapshot_open(planner->runtime, environment->snapshots, folder, as_of,
                                  planner->arena, &snapshot, planner->error));
    }
    if (!travels(travel)) {
        TRY_OR_NULL(
            LIST_APPEND(planner->arena, planner->error, &binder->latest_snapshots, snapshot));
    }
    return snapshot;
}

const Snapshot *bind_snapshot(Binder *binder, const Name *name, const TimeTravel *as_of)
{
    ResolvedName resolved;
    TRY_OR_NULL(bind_name(binder, name, true, &resolved));
    const Snapshot *snapshot = NULL;
    if (resolved.entry.kind == ENTRY_VIEW) {
        error_set(binder->planner.error, ERROR_EXPECT_TABLE_NOT_VIEW,
                  "`%s` is a view, but this needs a Delta table", name_last(name));
    } else if (resolved.format) {
        error_set(binder->planner.error, ERROR_DELTA_MISSING_DELTA_TABLE,
                  "these are plain %s files, but this needs a Delta table", resolved.format->name);
    } else {
        snapshot = bind_snapshot_at(binder, resolved.entry.location, as_of);
    }
    if (!snapshot) error_locate(binder->planner.error, name->position);
    return snapshot;
}

Plan *bind_view_query(Binder *binder, const CatalogEntry *view, const Relation *query, bool is_new)
{
    Binder outside;
    if (!query || definition_enter(binder, view, is_new, &outside) != STATUS_OK) return NULL;
    Plan *plan = bind_query(binder, query);
    definition_leave(binder, &outside);
    return plan;
}

/* A view of `*` keeps the columns that it was made with, even if its table gains or reorders some.
 */
static Status find_view_columns(Binder *binder, const CatalogEntry *view, Plan *plan, Bound *out)
{
    Bound all;
    TRY(bind_plan(binder, plan, plan->outputs.count, &all));
    *out = (Bound){plan};
    for (uint32_t i = 0; i < view->query_columns.count; i++) {
        const char *name = view->query_columns.items[i];
        NamedColumn *column = all.columns.items;
        const NamedColumn *end = column + all.columns.count;
        while (column < end && (column->is_hidden || !name_equal(column->name, name))) {
            column++;
        }
        if (column == end) {
            return FAIL(binder->planner.error, ERROR_INCOMPATIBLE_VIEW_SCHEMA_CHANGE,
                        "the query of the view `%s` no longer gives `%s`; create the view again",
                        view->name, name);
        }
        TRY(bind_add_column(binder, &out->columns, *column));
        column->is_hidden = true;
    }
    return STATUS_OK;
}

static Status bind_view(Binder *binder, const CatalogEntry *view, int32_t position, Bound *out)
{
    Planner *planner = &binder->planner;
    Plan *plan =
        bind_view_query(binder, view, definition_parse_view(binder, view, position), false);
    if (!plan) {
        if (binder->open_definitions.count == 0)
            error_prefix(planner->error, "in the view `%s`", view->name);
        error_locate(planner->error, position);
        return STATUS_FAILED;
    }
    TRY(find_view_columns(binder, view, plan, out));
    return bind_alias(binder, out, view->name, &view->columns, position);
}

static Status bind_frame(Binder *binder, Frame *frame, Bound *out)
{
    /* A stream of unknown length should not be the side of a join that is held in memory. */
    enum { GUESSED_ROWS = 100 * 1000 * 1000 };
    Planner *planner = &binder->planner;
    const SharedRows rows = {.frame = frame,
                             .row_count = frame->is_kept ? frame->row_count : GUESSED_ROWS};
    const Type *schema = frame->schema->type;
    Plan *plan =
        plan_rows(planner, schema, arena_copy(planner->arena, &rows, sizeof rows, planner->error));
    return bind_plan(binder, plan, schema->field_count, out);
}

const Source *bind_files(Binder *binder, const ResolvedName *name)
{
    const CatalogEntry *entry = &name->entry;
    const bool is_table = !name->is_path && !name->is_temporary;
    const PlainFiles set = {entry->location, name->format, entry->options, entry->schema,
                            is_table ? &entry->partitioned_by : NULL};
    return source_of_files(binder->planner.runtime, &set, binder->planner.arena,
                           binder->planner.error);
}

static void qualify(Bound *bound, const char *database, const char *table)
{
    for (uint32_t i = 0; i < bound->columns.count; i++) {
        bound->columns.items[i].database = database;
        bound->columns.items[i].table = table;
    }
}

bool is_in_information_schema(const Name *name)
{
    const char *const *parts = name->parts.items;
    const uint32_t count = name->parts.count;
    const bool has_catalog =
        count == 3 && (catalog_has_name(parts[0]) || name_equal(parts[0], "system"));
    return (count == 2 || has_catalog) && name_equal(parts[count - 2], INFORMATION_SCHEMA);
}

Status bind_table(Binder *binder, const Name *name, const TimeTravel *as_of, Bound *out)
{
    Planner *planner = &binder->planner;
    if (is_in_information_schema(name) && !travels(as_of)) {
        binder->runs_commands = true;
        Plan *plan = binder->environment->plan_information(binder, name_last(name));
        TRY(bind_plan(binder, plan, plan ? plan->outputs.count : 0, out));
        qualify(out, INFORMATION_SCHEMA, name_last(name));
        return STATUS_OK;
    }
    ResolvedName resolved;
    TRY(bind_name(binder, name, true, &resolved));
    const CatalogEntry *entry = &resolved.entry;
    if (travels(as_of) && (entry->kind == ENTRY_VIEW || resolved.format)) {
        return BIND_FAIL(binder, name->position, ERROR_UNSUPPORTED_FEATURE,
                         "only a Delta table has earlier versions");
    }
    if (entry->frame) {
        TRY(bind_frame(binder, entry->frame, out));
    } else if (entry->kind == ENTRY_VIEW && !resolved.format) {
        TRY(bind_view(binder, entry, name->position, out));
    } else {
        const Source *source =
            resolved.format ? bind_files(binder, &resolved)
                            : source_of_snapshot(bind_snapshot_at(binder, entry->location, as_of),
                                                 name_last(name), planner->arena, planner->error);
        NEED(source);
        TRY(bind_plan(binder, plan_scan(planner, source), source->schema->field_count, out));
        TRY(bind_generated_partitions(binder, out->plan));
        for (uint32_t i = 0; i < source->schema->field_count; i++) {
            const CharType type = char_type_of(&source->schema->fields[i]);
            if (type.is_padded)
                TRY(note_padded_column(binder, out->columns.items[i].value, type.length));
        }
    }
    qualify(out, resolved.is_path ? name->parts.items[0] : entry->database, name_last(name));
    return STATUS_OK;
}
