#include "catalog/catalog.h"

#include "base/background.h"
#include "base/system.h"
#include "catalog/entry_file.h"
#include "delta/log_segment.h"
#include "delta/snapshot.h"
#include "store/bulk.h"
#include "store/path.h"

#include <assert.h>
#include <stdlib.h>

#define DATABASE_SUFFIX ".db"

/* Leaves room for a suffix within the 255 bytes that file systems allow a name. */
enum { NAME_MAX_LENGTH = 200 };

static bool is_valid_name(const char *name)
{
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return length > 0 && length <= NAME_MAX_LENGTH && name[length] == '\0' &&
           strcmp(name, CATALOG_FOLDER) != 0;
}

static Status check_name(const char *name, Error *error)
{
    if (is_valid_name(name)) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_SCHEMA_OR_RELATION_NAME,
                "`%s` is no valid name: one has 1 to %d ASCII letters, digits and underscores, and "
                "is not " CATALOG_FOLDER,
                name, NAME_MAX_LENGTH);
}

static const char *lower_case(const char *name, Arena *arena, Error *error)
{
    char *copy = arena_text(arena, text_of(name), error);
    for (char *letter = copy; letter && *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
    }
    return copy;
}

/* The folder that the name stands for unless an entry says otherwise. */
static const char *own_folder(const CatalogEntry *entry, Arena *arena, Error *error)
{
    if (entry->name) return path_join(entry->parent_folder, entry->name, arena, error);
    const char *name = arena_printf(arena, error, "%s" DATABASE_SUFFIX, entry->database);
    return path_join(entry->parent_folder, name, arena, error);
}

/* Whether that folder would be found under the name. */
static Status is_occupied(const Catalog *catalog, const CatalogEntry *entry, const char *folder,
                          bool *out, Error *error)
{
    NEED(folder);
    return entry->name ? table_exists(catalog->runtime, folder, out, error)
                       : store_exists(catalog->runtime->store, folder, out, error);
}

/* A look into the folder of a name. In an object store it is taken while the entry is read. */
typedef struct {
    const Catalog *catalog;
    CatalogEntry names;
    const char *folder;
    Errand errand;
    bool is_occupied;
} Glance;

static Status take_glance(void *context, Error *error)
{
    Glance *glance = context;
    return is_occupied(glance->catalog, &glance->names, glance->folder, &glance->is_occupied,
                       error);
}

static Status await_glance(Glance *glance, Error *error)
{
    return glance->errand.background ? errand_wait(&glance->errand, error)
                                     : take_glance(glance, error);
}

static Status resolve_entry(Glance *own, CatalogEntry *entry, Arena *arena, Error *error)
{
    const Catalog *catalog = own->catalog;
    TRY(entry_read(catalog, entry, arena, error));
    if (entry->kind == ENTRY_MANAGED && !entry->format) {
        Glance other = {catalog, own->names, entry->location};
        Glance *glance = strcmp(entry->location, own->folder) == 0 ? own : &other;
        TRY(await_glance(glance, error));
        if (!glance->is_occupied) entry->kind = ENTRY_NONE;
    }
    if (entry->kind == ENTRY_NONE) entry->location = NULL;
    if (entry->kind == ENTRY_NONE && !entry->is_tombstone) {
        TRY(await_glance(own, error));
        if (own->is_occupied) {
            entry->kind = entry->name ? ENTRY_UNLISTED : ENTRY_DATABASE;
            entry->location = own->folder;
        }
    } else if (entry->kind == ENTRY_DATABASE && !entry->location) {
        entry->location = own->folder;
    }
    return STATUS_OK;
}

/* `entry` has its names and its `parent_folder`. */
static Status look_up(const Catalog *catalog, CatalogEntry *entry, bool will_open, Arena *arena,
                      Error *error)
{
    if (!is_valid_name(entry->name ? entry->name : entry->database)) return STATUS_OK;
    Runtime *runtime = catalog->runtime;
    Glance own = {catalog, *entry, own_folder(entry, arena, error)};
    NEED(own.folder);
    if (entry->name && store_is_remote(runtime->store, own.folder)) {
        /* The glance takes one of these hints, and the opening of the table the other. */
        if (will_open) {
            TRY(log_expect_hint(runtime->store, own.folder, arena, error));
            TRY(log_expect_hint(runtime->store, own.folder, arena, error));
        }
        errand_start(&own.errand, runtime->background, take_glance, &own);
    }
    const Status status = resolve_entry(&own, entry, arena, error);
    errand_drop(&own.errand);
    return status;
}

static Status find(const Catalog *catalog, const char *database, const char *name, bool will_open,
                   Arena *arena, CatalogEntry *out, Error *error)
{
    CatalogEntry parent = {.parent_folder = catalog->warehouse};
    NEED(parent.database = lower_case(database, arena, error));
    if (strcmp(parent.database, DEFAULT_DATABASE) == 0) {
        parent.kind = ENTRY_DATABASE;
        parent.location = catalog->warehouse;
    } else {
        TRY(look_up(catalog, &parent, false, arena, error));
    }
    if (!name) {
        *out = parent;
        return STATUS_OK;
    }
    *out = (CatalogEntry){.database = parent.database, .parent_folder = parent.location};
    NEED(out->name = lower_case(name, arena, error));
    return parent.kind == ENTRY_NONE ? STATUS_OK : look_up(catalog, out, will_open, arena, error);
}

Status catalog_find(const Catalog *catalog, const char *database, const char *name, Arena *arena,
                    CatalogEntry *out, Error *error)
{
    return find(catalog, database, name, false, arena, out, error);
}

/* Adds the names of the folders in `folder` that end in `suffix`, without it. */
static Status list_names(Store *store, const char *folder, const char *suffix, Arena *arena,
                         NameList *names, Error *error)
{
    NEED(folder);
    FileList files;
    TRY(store->list(store, folder, (ListOptions){.names_only = true}, arena, &files, error));
    for (uint32_t i = 0; i < files.count; i++) {
        Text text = text_of(path_name(files.items[i].path));
        if (!files.items[i].is_folder || !text_ends_with(text, suffix)) continue;
        text.length -= strlen(suffix);
        const char *name = arena_text(arena, text, error);
        NEED(name);
        if (is_valid_name(name)) TRY(LIST_APPEND(arena, error, names, name));
    }
    return STATUS_OK;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

typedef struct {
    const char *name;
    Arena *arena;
    CatalogEntry entry;
} Sighting;

/* Names that are looked up side by side. */
typedef struct {
    const Catalog *catalog;
    const char *database; /* NULL if they are those of databases. */
    Sighting *sightings;
} Survey;

static Status sight(void *context, size_t index, Error *error)
{
    const Survey *survey = context;
    Sighting *one = &survey->sightings[index];
    return catalog_find(survey->catalog, survey->database ? survey->database : one->name,
                        survey->database ? one->name : NULL, one->arena, &one->entry, error);
}

Status catalog_list(const Catalog *catalog, const char *database, Arena *arena, EntryList *out,
                    Error *error)
{
    Store *store = catalog->runtime->store;
    NameList names = {0};
    if (database) {
        CatalogEntry parent;
        TRY(catalog_require(catalog, database, NULL, arena, &parent, error));
        TRY(list_names(store, parent.location, "", arena, &names, error));
        TRY(list_names(store, entry_folder(catalog, parent.database, NULL, arena, error), "", arena,
                       &names, error));
    } else {
        TRY(LIST_APPEND(arena, error, &names, DEFAULT_DATABASE));
        TRY(list_names(store, catalog->warehouse, DATABASE_SUFFIX, arena, &names, error));
        TRY(list_names(store, path_join(catalog->warehouse, CATALOG_FOLDER, arena, error), "",
                       arena, &names, error));
    }
    if (names.count) qsort(names.items, names.count, sizeof *names.items, compare_names);

    ThreadPool *pool = store_waiting_pool(store, catalog->warehouse);
    Survey survey = {catalog, database, ARENA_NEW(arena, Sighting, names.count, error)};
    NEED(survey.sightings);
    uint32_t count = 0;
    for (uint32_t i = 0; i < names.count; i++) {
        if (i > 0 && strcmp(names.items[i], names.items[i - 1]) == 0) continue;
        survey.sightings[count].name = names.items[i];
        NEED(survey.sightings[count++].arena = pool ? arena_child(arena, error) : arena);
    }
    TRY(parallel_for(pool, count, sight, &survey, error));
    *out = (EntryList){0};
    for (uint32_t i = 0; i < count; i++) {
        const CatalogEntry *entry = &survey.sightings[i].entry;
        if (entry->kind != ENTRY_NONE) TRY(LIST_APPEND(arena, error, out, *entry));
    }
    return STATUS_OK;
}

Status catalog_find_function(const Catalog *catalog, const char *database, const char *name,
                             Arena *arena, CatalogEntry *out, Error *error)
{
    CatalogEntry parent;
    TRY(catalog_find(catalog, database, NULL, arena, &parent, error));
    *out = (CatalogEntry){.database = parent.database, .is_function = true};
    NEED(out->name = lower_case(name, arena, error));
    if (parent.kind == ENTRY_NONE || !is_valid_name(out->name)) return STATUS_OK;
    return entry_read(catalog, out, arena, error);
}

static Status append_functions(const Catalog *catalog, const char *database, Arena *arena,
                               EntryList *out, Error *error)
{
    CatalogEntry parent;
    TRY(catalog_require(catalog, database, NULL, arena, &parent, error));
    const char *folder = entry_folder(catalog, parent.database, NULL, arena, error);
    NameList names = {0};
    TRY(list_names(catalog->runtime->store, folder, FUNCTION_SUFFIX, arena, &names, error));
    for (uint32_t i = 0; i < names.count; i++) {
        CatalogEntry entry;
        TRY(catalog_find_function(catalog, database, names.items[i], arena, &entry, error));
        if (entry.kind != ENTRY_NONE) TRY(LIST_APPEND(arena, error, out, entry));
    }
    return STATUS_OK;
}

Status catalog_list_functions(const Catalog *catalog, const char *database, Arena *arena,
                              EntryList *out, Error *error)
{
    *out = (EntryList){0};
    return append_functions(catalog, database, arena, out, error);
}

Status catalog_list_contents(const Catalog *catalog, const char *database, Arena *arena,
                             EntryList *out, Error *error)
{
    TRY(catalog_list(catalog, database, arena, out, error));
    return append_functions(catalog, database, arena, out, error);
}

/* The error stands whether or not a hint can be found. */
static void hint_nearest(const Catalog *catalog, const CatalogEntry *missing, Arena *arena,
                         Error *error)
{
    Error listing_error;
    EntryList entries;
    if (catalog_list(catalog, missing->name ? missing->database : NULL, arena, &entries,
                     &listing_error) != STATUS_OK) {
        if (listing_error.error_class == ERROR_SCHEMA_NOT_FOUND) {
            error_hint(error, "There is no database %s. %s", missing->database, listing_error.hint);
        }
        return;
    }
    NearestName nearest = {.wanted = missing->name ? missing->name : missing->database};
    for (uint32_t i = 0; i < entries.count; i++) {
        const CatalogEntry *entry = &entries.items[i];
        nearest_name_offer(&nearest, entry->name ? entry->name : entry->database);
    }
    nearest_name_hint(&nearest, error);
}

Status catalog_require(const Catalog *catalog, const char *database, const char *name, Arena *arena,
                       CatalogEntry *out, Error *error)
{
    TRY(find(catalog, database, name, true, arena, out, error));
    if (out->kind != ENTRY_NONE) return STATUS_OK;
    if (name) {
        error_set(error, ERROR_TABLE_OR_VIEW_NOT_FOUND, "there is no table or view %s.%s in %s",
                  out->database, out->name, catalog->warehouse);
    } else {
        error_set(error, ERROR_SCHEMA_NOT_FOUND, "there is no database %s in %s", out->database,
                  catalog->warehouse);
    }
    hint_nearest(catalog, out, arena, error);
    return STATUS_FAILED;
}

static Status check_new_name(const Catalog *catalog, const CatalogEntry *entry, Arena *arena,
                             Error *error)
{
    if (strcmp(entry->database, INFORMATION_SCHEMA) == 0) {
        return FAIL(error, ERROR_INVALID_SCHEMA_OR_RELATION_NAME,
                    INFORMATION_SCHEMA " is the catalog's own, and can only be read");
    }
    if (!entry->name) return check_name(entry->database, error);
    TRY(check_name(entry->name, error));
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
    NEED(entry->location = own_folder(entry, arena, error));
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
        const char *usual = own_folder(entry, arena, error);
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
    TRY(check_name(target.name, error));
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

/* Deletes what goes with a dropped name. Then it lifts the tombstone, unless that has a folder to
 * hide, so that a table which another program puts there later is seen. */
static Status clear_away(const Catalog *catalog, const CatalogEntry *dropped, bool purge,
                         CatalogEntry *tombstone, Arena *arena, Error *error)
{
    Store *store = catalog->runtime->store;
    const char *folder = own_folder(dropped, arena, error);
    NEED(folder);
    if (dropped->kind == ENTRY_MANAGED || (dropped->kind == ENTRY_UNLISTED && purge)) {
        TRY(delete_table(store, dropped->location, arena, error));
    } else if (dropped->kind == ENTRY_DATABASE) {
        store_remove_folders(store, &(NameList){&folder, 1});
    }
    bool hides_folder;
    TRY(is_occupied(catalog, dropped, folder, &hides_folder, error));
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
