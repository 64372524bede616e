/* catalog.c: finds and lists names. */
#include "catalog/catalog.h"

#include "base/background.h"
#include "catalog/entry_file.h"
#include "catalog/names.h"
#include "delta/log_segment.h"
#include "delta/snapshot.h"
#include "store/bulk.h"
#include "store/path.h"

#include <stdlib.h>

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
    return entry_folder_is_occupied(glance->catalog, &glance->names, glance->folder,
                                    &glance->is_occupied, error);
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
    if (!catalog_name_is_valid(entry->name ? entry->name : entry->database)) return STATUS_OK;
    Runtime *runtime = catalog->runtime;
    Glance own = {catalog, *entry, entry_own_folder(entry, arena, error)};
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
    NEED(parent.database = catalog_name_fold(database, arena, error));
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
    NEED(out->name = catalog_name_fold(name, arena, error));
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
        if (catalog_name_is_valid(name)) TRY(LIST_APPEND(arena, error, names, name));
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
    NEED(out->name = catalog_name_fold(name, arena, error));
    if (parent.kind == ENTRY_NONE || !catalog_name_is_valid(out->name)) return STATUS_OK;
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
