/* change.c: creates, renames and drops names, and deletes the files that go with them. */
#include "base/system.h"
#include "catalog/entry_file.h"
#include "catalog/names.h"
#include "delta/log_segment.h"
#include "delta/snapshot.h"
#include "store/bulk.h"
#include "store/path.h"

#include <assert.h>

static Status check_new_name(const Catalog *catalog, const CatalogEntry *entry, Arena *arena,
                             Error *error)
{
    if (strcmp(entry->database, INFORMATION_SCHEMA) == 0) {
        return FAIL(error, ERROR_INVALID_SCHEMA_OR_RELATION_NAME,
                    INFORMATION_SCHEMA " is the catalog's own, and can only be read");
    }
    if (!entry->name) return catalog_name_check(entry->database, error);
    TRY(catalog_name_check(entry->name, error));
    CatalogEntry parent;
    return catalog_require(catalog, entry->database, NULL, arena, &parent, error);
}

/* DROP will delete the folder, so it may hold only what an unfinished CREATE has written. */
static Status check_folder_is_ours(Store *store, const char *folder, Arena *arena, Error *error)
{
    FileList files;
    const ListOptions options = {.recursive = true, .names_only = true};
    TRY(store->list(store, folder, options, arena, &files, error));
    for (uint32_t i = 0; i < files.count; i++) {
        const Text inside = text_of(files.items[i].path + strlen(folder));
        const bool is_temporary = *path_name(inside.data) == '.' && text_ends_with(inside, ".tmp");
        if (files.items[i].is_folder || is_temporary || text_ends_with(inside, OWN_FILE_SUFFIX) ||
            text_starts_with(inside, "/_delta_log/") ||
            text_starts_with(inside, "/" FLOW_STATE_FOLDER "/")) {
            continue;
        }
        bool has_become_table;
        TRY(table_exists(store->runtime, folder, &has_become_table, error));
        if (has_become_table) {
            return FAIL(error, ERROR_CONCURRENT_CATALOG_CHANGE,
                        "another writer has just created a table in %s", folder);
        }
        error_set(error, ERROR_DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION,
                  "%s is no Delta table, but holds other files, such as %s", folder,
                  inside.data + 1);
        error_hint(error, "Move them away, or give the table another name.");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

Status catalog_prepare_table(const Catalog *catalog, CatalogEntry *entry, const char *location,
                             Arena *arena, Error *error)
{
    TRY(check_new_name(catalog, entry, arena, error));
    entry->kind = location ? ENTRY_EXTERNAL : ENTRY_MANAGED;
    entry->location = location;
    if (location) return STATUS_OK;

    Store *store = catalog->runtime->store;
    NEED(entry->location = entry_own_folder(entry, arena, error));
    bool is_taken = false;
    if (entry->is_tombstone) TRY(store_exists(store, entry->location, &is_taken, error));
    if (!is_taken) return check_folder_is_ours(store, entry->location, arena, error);

    /* The folder holds a dropped table that was kept, or that is still being deleted. */
    char unique[UUID_TEXT_SIZE];
    TRY(uuid_generate(unique, error));
    NEED(entry->location = arena_printf(arena, error, "%s-%s", entry->location, unique));
    return STATUS_OK;
}

static CatalogEntry tombstone_of(const CatalogEntry *entry)
{
    return (CatalogEntry){
        .database = entry->database,
        .name = entry->name,
        .next_version = entry->next_version,
        .is_tombstone = true,
        .is_function = entry->is_function,
    };
}

/* Before a name changes, a rename of it that has begun must be kept from happening. That takes the
 * number which it would write, with an entry that changes nothing. */
static Status forestall_rename(const Catalog *catalog, const CatalogEntry *entry, Arena *arena,
                               Error *error)
{
    if (!entry->rename.name) return STATUS_OK;
    CatalogEntry target;
    TRY(catalog_find(catalog, entry->database, entry->rename.name, arena, &target, error));
    CatalogEntry same = tombstone_of(&target);
    same.is_tombstone = target.is_tombstone;
    same.next_version = entry->rename.version;
    return entry_write(catalog, &same, arena, error);
}

Status catalog_put(const Catalog *catalog, const CatalogEntry *entry, Arena *arena, Error *error)
{
    /* Only CREATE may make a folder DROP's to delete. */
    if (entry->kind == ENTRY_UNLISTED) return STATUS_OK;
    TRY(check_new_name(catalog, entry, arena, error));
    TRY(forestall_rename(catalog, entry, arena, error));
    CatalogEntry changed = *entry;
    changed.rename = (Rename){0};
    if (entry->kind == ENTRY_DATABASE && entry->location) {
        /* Its usual folder is left unsaid, so that the warehouse can move. */
        const char *usual = entry_own_folder(entry, arena, error);
        NEED(usual);
        if (strcmp(usual, entry->location) == 0) changed.location = NULL;
    }
    return entry_write(catalog, &changed, arena, error);
}

Status catalog_rename(const Catalog *catalog, const CatalogEntry *entry, const char *name,
                      Arena *arena, Error *error)
{
    assert(name);
    TRY(forestall_rename(catalog, entry, arena, error));
    CatalogEntry target;
    TRY(catalog_find(catalog, entry->database, name, arena, &target, error));
    TRY(catalog_name_check(target.name, error));
    if (target.kind != ENTRY_NONE) {
        return FAIL(error, ERROR_TABLE_OR_VIEW_ALREADY_EXISTS, "`%s` already exists", name);
    }
    CatalogEntry moved = *entry;
    if (moved.kind == ENTRY_UNLISTED) moved.kind = ENTRY_EXTERNAL;
    moved.rename = (Rename){target.name, target.next_version};
    TRY(entry_write(catalog, &moved, arena, error));

    moved.rename = (Rename){0};
    moved.renamed_from = entry->name;
    moved.name = target.name;
    moved.next_version = target.next_version;
    TRY(entry_write(catalog, &moved, arena, error));

    /* This only spares those who look the old name up a second read. */
    CatalogEntry tombstone = tombstone_of(entry);
    tombstone.next_version++;
    Error later;
    if (entry_write(catalog, &tombstone, arena, &later) != STATUS_OK &&
        later.error_class != ERROR_CONCURRENT_CATALOG_CHANGE) {
        runtime_warn(catalog->runtime, "%s is renamed, but: %s", entry->name, later.message);
    }
    return STATUS_OK;
}

/* The version in the name of a file of the log, or NO_VERSION. */
static int64_t version_of(const FileInfo *file, const char *log)
{
    int64_t version;
    const char *rest;
    return versioned_name_parse(file->path + strlen(log), &version, &rest) ? version : NO_VERSION;
}

/* The log goes first, and its newest version last of that, so that at no moment does it show an
 * older version. */
static Status delete_table(Store *store, const char *folder, Arena *arena, Error *error)
{
    FileList files, rest = {0}, logged = {0};
    const ListOptions options = {.recursive = true, .names_only = true};
    TRY(store->list(store, folder, options, arena, &files, error));
    const char *log = path_join(folder, "_delta_log/", arena, error);
    NEED(log);
    int64_t newest = NO_VERSION;
    for (uint32_t i = 0; i < files.count; i++) {
        const FileInfo *file = &files.items[i];
        const bool is_logged = !file->is_folder && text_starts_with(text_of(file->path), log);
        if (is_logged) newest = MAX(newest, version_of(file, log));
        FileList *list = is_logged ? &logged : &rest;
        TRY(LIST_APPEND(arena, error, list, *file));
    }
    NameList older = {0}, last = {0};
    for (uint32_t i = 0; i < logged.count; i++) {
        NameList *list = version_of(&logged.items[i], log) == newest ? &last : &older;
        TRY(LIST_APPEND(arena, error, list, logged.items[i].path));
    }
    TRY(store->remove(store, older.items, older.count, error));
    TRY(store->remove(store, last.items, last.count, error));
    TRY(LIST_APPEND(arena, error, &rest, (FileInfo){folder, .is_folder = true}));
    return store_remove_listed(store, &rest, arena, error);
}

/* A link in the place of a table's folder may lead anywhere. */
static Status check_is_no_link(Store *store, const CatalogEntry *table, Arena *arena, Error *error)
{
    const char *parent = store_true_path(store, table->parent_folder, arena, error);
    const char *own = path_join(parent, path_name(table->location), arena, error);
    const char *target = store_true_path(store, own, arena, error);
    NEED(target);
    if (strcmp(target, own) == 0) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_PATH, "%s is a link to %s, where silt deletes nothing",
                table->location, target);
}

/* Deletes what goes with a dropped name. Then it lifts the tombstone, unless that has a folder to
 * hide, so that a table which another program puts there later is seen. */
static Status clear_away(const Catalog *catalog, const CatalogEntry *dropped, bool purge,
                         CatalogEntry *tombstone, Arena *arena, Error *error)
{
    Store *store = catalog->runtime->store;
    const char *folder = entry_own_folder(dropped, arena, error);
    NEED(folder);
    if (dropped->kind == ENTRY_MANAGED || (dropped->kind == ENTRY_UNLISTED && purge)) {
        TRY(check_is_no_link(store, dropped, arena, error));
        TRY(delete_table(store, dropped->location, arena, error));
    } else if (dropped->kind == ENTRY_DATABASE) {
        store_remove_folders(store, &(NameList){&folder, 1});
    }
    bool hides_folder;
    TRY(entry_folder_is_occupied(catalog, dropped, folder, &hides_folder, error));
    if (!hides_folder && dropped->name) {
        const char *marker = path_join(folder, PLAIN_TABLE_MARKER, arena, error);
        NEED(marker);
        TRY(store_exists(store, marker, &hides_folder, error));
    }
    if (hides_folder) return STATUS_OK;
    tombstone->is_tombstone = false;
    tombstone->next_version++;
    return entry_write(catalog, tombstone, arena, error);
}

Status catalog_drop(const Catalog *catalog, const CatalogEntry *entry, bool purge, Arena *arena,
                    Error *error)
{
    if (entry->kind == ENTRY_DATABASE) {
        EntryList inside;
        TRY(catalog_list_contents(catalog, entry->database, arena, &inside, error));
        if (inside.count) {
            error_set(error, ERROR_SCHEMA_NOT_EMPTY, "the database %s still holds %s",
                      entry->database, inside.items[0].name);
            error_hint(error, "DROP DATABASE ... CASCADE drops all that it holds too.");
            return STATUS_FAILED;
        }
    }
    TRY(forestall_rename(catalog, entry, arena, error));
    CatalogEntry tombstone = tombstone_of(entry);
    TRY(entry_write(catalog, &tombstone, arena, error));
    if (entry->is_function) return STATUS_OK;

    const char *name = entry->name ? entry->name : entry->database;
    Error later;
    if (clear_away(catalog, entry, purge, &tombstone, arena, &later) != STATUS_OK &&
        later.error_class != ERROR_CONCURRENT_CATALOG_CHANGE) {
        runtime_warn(catalog->runtime, "%s is dropped, but not all of it was deleted: %s", name,
                     later.message);
    }
    if (entry->kind == ENTRY_UNLISTED && !purge) {
        runtime_warn(catalog->runtime,
                     "%s is dropped, but its files stay in %s: without PURGE, DROP deletes only "
                     "what CREATE TABLE made",
                     name, entry->location);
    }
    return STATUS_OK;
}
