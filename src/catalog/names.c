#include "catalog/names.h"

#include "catalog/entry_file.h"
#include "delta/snapshot.h"
#include "store/path.h"

/* Leaves room for a suffix within the 255 bytes that file systems allow a name. */
enum { NAME_MAX_LENGTH = 200 };

bool catalog_name_is_valid(const char *name)
{
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return length > 0 && length <= NAME_MAX_LENGTH && name[length] == '\0' &&
           strcmp(name, CATALOG_FOLDER) != 0;
}

Status catalog_name_check(const char *name, Error *error)
{
    if (catalog_name_is_valid(name)) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_SCHEMA_OR_RELATION_NAME,
                "`%s` is no valid name: one has 1 to %d ASCII letters, digits and underscores, and "
                "is not " CATALOG_FOLDER,
                name, NAME_MAX_LENGTH);
}

const char *catalog_name_fold(const char *name, Arena *arena, Error *error)
{
    char *copy = arena_text(arena, text_of(name), error);
    for (char *letter = copy; letter && *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
    }
    return copy;
}

const char *entry_own_folder(const CatalogEntry *entry, Arena *arena, Error *error)
{
    if (entry->name) return path_join(entry->parent_folder, entry->name, arena, error);
    const char *name = arena_printf(arena, error, "%s" DATABASE_SUFFIX, entry->database);
    return path_join(entry->parent_folder, name, arena, error);
}

Status entry_folder_is_occupied(const Catalog *catalog, const CatalogEntry *entry,
                                const char *folder, bool *out, Error *error)
{
    NEED(folder);
    return entry->name ? table_exists(catalog->runtime, folder, out, error)
                       : store_exists(catalog->runtime->store, folder, out, error);
}
