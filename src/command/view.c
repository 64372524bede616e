/* view.c: CREATE VIEW. A view is its text, which is bound anew at each use. */
#include "base/time_zone.h"
#include "command/catalog_names.h"
#include "command/plain_table.h"
#include "delta/schema_json.h"
#include "format/arrow/frame.h"
#include "store/path.h"

static Status check_columns(Command *command, const Statement *statement, const Plan *plan,
                            NameList *out)
{
    const uint32_t count = plan->outputs.count, named = statement->columns.count;
    if (named && named != count) {
        return BIND_FAIL(&command->binder, statement->name.position,
                         ERROR_CREATE_VIEW_COLUMN_ARITY_MISMATCH,
                         "the view names %u columns, but its query has %u", named, count);
    }
    *out = (NameList){0};
    for (uint32_t i = 0; i < count; i++) {
        const char *name = named ? statement->columns.items[i] : plan->outputs.items[i]->name;
        if (name_list_find(out, name) >= 0) {
            return BIND_FAIL(&command->binder, statement->name.position,
                             ERROR_COLUMN_ALREADY_EXISTS, "the view has two columns named %s",
                             name);
        }
        TRY(LIST_APPEND(command->arena, command->error, out, name));
    }
    return STATUS_OK;
}

void note_definition(const Command *command, const char *sql, CatalogEntry *entry)
{
    const TimeZone *zone = command->runtime->time_zone;
    entry->sql = sql;
    entry->sql_database = command->runtime->database;
    entry->sql_time_zone = zone ? time_zone_name(zone) : NULL;
}

/* Checks the query, and makes `view` stand for it. */
static Status define(Command *command, const Statement *statement, CatalogEntry *view)
{
    view->kind = ENTRY_VIEW;
    note_definition(command, statement->query_text, view);
    view->comment = statement->comment;
    view->properties = statement->properties;
    const Plan *plan = bind_view_query(&command->binder, view, statement->query, true);
    NEED(plan);
    view->query_columns = (NameList){0};
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        TRY(LIST_APPEND(command->arena, command->error, &view->query_columns,
                        plan->outputs.items[i]->name));
    }
    return check_columns(command, statement, plan, &view->columns);
}

/* A temporary view with USING names files, as a table does. Its columns are found at each use. */
static Status define_files(Command *command, const Statement *statement, CatalogEntry *view)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    view->kind = ENTRY_VIEW;
    TRY(plain_entry_define(command, statement, view));
    NEED(view->location =
             path_resolve(properties_get_folded(&statement->options, "path"), arena, error));
    if (statement->fields.count) {
        NEED(view->schema = type_nested(TYPE_STRUCT, statement->fields.items,
                                        statement->fields.count, arena, error));
    }
    const ResolvedName name = {*view, .is_temporary = true,
                               .format = file_format_find(view->format)};
    NEED(bind_files(&command->binder, &name));
    return STATUS_OK;
}

/* Replaces a string, unless it is NULL, by a copy. */
static Status keep_string(const char **string, Arena *arena, Error *error)
{
    if (*string) NEED(*string = arena_text(arena, text_of(*string), error));
    return STATUS_OK;
}

static Status keep_names(NameList *names, Arena *arena, Error *error)
{
    const NameList borrowed = *names;
    *names = (NameList){0};
    for (uint32_t i = 0; i < borrowed.count; i++) {
        TRY(LIST_APPEND(arena, error, names, borrowed.items[i]));
        TRY(keep_string(&names->items[i], arena, error));
    }
    return STATUS_OK;
}

static Status keep_schema(const Type **schema, Arena *arena, Error *error)
{
    if (!*schema) return STATUS_OK;
    if (!schema_can_spell(*schema)) {
        return FAIL(error, ERROR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                    "a view with USING cannot declare an interval");
    }
    Buffer text = {.memory = arena->memory};
    schema_write(*schema, &text);
    const char *json = buffer_finish(&text, arena, error);
    NEED(json);
    return schema_parse(text_of(json), arena, schema, error);
}

static Status keep_view(CatalogEntry *view, Arena *arena, Error *error)
{
    const CatalogEntry borrowed = *view;
    view->properties = view->options = (Properties){0};
    TRY(properties_merge(&view->options, &borrowed.options, arena, error));
    TRY(keep_schema(&view->schema, arena, error));
    TRY(keep_string(&view->location, arena, error));
    TRY(keep_string(&view->name, arena, error));
    TRY(keep_string(&view->sql, arena, error));
    TRY(keep_string(&view->sql_database, arena, error));
    TRY(keep_string(&view->sql_time_zone, arena, error));
    TRY(keep_string(&view->comment, arena, error));
    TRY(keep_names(&view->columns, arena, error));
    TRY(keep_names(&view->query_columns, arena, error));
    return properties_merge(&view->properties, &borrowed.properties, arena, error);
}

Status keep_temporary(Command *command, CatalogEntry *entry, EntryList *list,
                      CatalogEntry *replaced)
{
    Session *session = command->session;
    TRY(keep_view(entry, &session->arena, command->error));
    const EntryList *earlier = &session->environment.temporary_views;
    entry->temporary_views = (NameList){0};
    for (uint32_t i = 0; i < earlier->count; i++) {
        const char *name = earlier->items[i].name;
        if (earlier->items[i].frame) TRY(keep_string(&name, &session->arena, command->error));
        TRY(LIST_APPEND(&session->arena, command->error, &entry->temporary_views, name));
    }
    if (!replaced) return LIST_APPEND(&session->arena, command->error, list, *entry);
    frame_free(replaced->frame);
    *replaced = *entry;
    return STATUS_OK;
}

static Status create_temporary(Command *command, const Statement *statement)
{
    const Name *name = &statement->name;
    if (name->parts.count > 1) {
        return BIND_FAIL(&command->binder, name->position, ERROR_TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS,
                         "a temporary view belongs to no database, so its name has one part");
    }
    CatalogEntry *existing = find_temporary_view(command, name_last(name));
    if (existing && !statement->or_replace) {
        if (statement->if_exists) return STATUS_OK;
        return BIND_FAIL(&command->binder, name->position, ERROR_TEMP_TABLE_OR_VIEW_ALREADY_EXISTS,
                         "the temporary view %s already exists", existing->name);
    }
    CatalogEntry view = {.name = name_last(name)};
    TRY((statement->query ? define : define_files)(command, statement, &view));
    return keep_temporary(command, &view, &command->session->environment.temporary_views, existing);
}

static CatalogEntry *find_in_session(const Session *session, const char *name)
{
    const EntryList *views = &session->environment.temporary_views;
    for (uint32_t i = 0; i < views->count; i++) {
        if (name_equal(views->items[i].name, name)) return &views->items[i];
    }
    return NULL;
}

CatalogEntry *find_temporary_view(const Command *command, const char *name)
{
    return find_in_session(command->session, name);
}

/* The name lies in the frame, so a session can register any number of them in turn. */
Status session_register(Session *session, const char *name, Frame *frame, Error *error)
{
    NEED(frame);
    session_unregister(session, name);
    const CatalogEntry view = {ENTRY_VIEW, .name = arena_text(&frame->arena, text_of(name), error),
                               .frame = frame};
    EntryList *views = &session->environment.temporary_views;
    if (view.name && LIST_APPEND(&session->arena, error, views, view) == STATUS_OK)
        return STATUS_OK;
    frame_free(frame);
    return STATUS_FAILED;
}

void session_unregister(Session *session, const char *name)
{
    EntryList *views = &session->environment.temporary_views;
    CatalogEntry *view = find_in_session(session, name);
    if (!view) return;
    frame_free(view->frame);
    const CatalogEntry *last = &views->items[--views->count];
    memmove(view, view + 1, (size_t)(last - view) * sizeof *view);
}

Status redefine_view(Command *command, const Statement *statement, CatalogEntry *view)
{
    Statement whole = *statement;
    whole.or_replace = true;
    whole.comment = view->comment;
    whole.properties = view->properties;
    if (!view->database) return create_temporary(command, &whole);
    TRY(define(command, &whole, view));
    return catalog_put(command_catalog(command), view, command->arena, command->error);
}

Status command_create_view(Command *command, const Statement *statement)
{
    if (statement->temporary) return create_temporary(command, statement);
    Binder *binder = &command->binder;
    const int32_t position = statement->name.position;
    ResolvedName found;
    TRY(bind_stored_name(binder, &statement->name, false, &found));
    CatalogEntry *view = &found.entry;
    if (found.is_path) {
        return BIND_FAIL(binder, position, ERROR_INVALID_SCHEMA_OR_RELATION_NAME,
                         "a view needs a name, not a path");
    }
    if (view->kind != ENTRY_NONE && statement->if_exists) return STATUS_OK;
    if (view->kind != ENTRY_NONE && !statement->or_replace) {
        return BIND_FAIL(binder, position, ERROR_TABLE_OR_VIEW_ALREADY_EXISTS,
                         "%s.%s already exists", view->database, view->name);
    }
    if (entry_is_table(view)) {
        return BIND_FAIL(binder, position, ERROR_EXPECT_VIEW_NOT_TABLE,
                         "%s.%s is a table, so a view cannot replace it", view->database,
                         view->name);
    }
    TRY(define(command, statement, view));
    return catalog_put(command_catalog(command), view, command->arena, command->error);
}
