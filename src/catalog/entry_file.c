#include "catalog/entry_file.h"

#include "delta/json_values.h"
#include "delta/log_segment.h"
#include "delta/schema_json.h"
#include "store/path.h"

#include <inttypes.h>

/* An entry has the second only if a reader of the first would mistake it. */
enum { FORMAT_VERSION = 1, LAST_FORMAT_VERSION = 2 };

static const char *const kind_names[] = {
    [ENTRY_NONE] = "free", [ENTRY_MANAGED] = "managed",   [ENTRY_EXTERNAL] = "external",
    [ENTRY_VIEW] = "view", [ENTRY_DATABASE] = "database", [ENTRY_FUNCTION] = "function",
};

#define TOMBSTONE_KIND "dropped"

const char *entry_folder(const Catalog *catalog, const char *database, const char *name,
                         Arena *arena, Error *error)
{
    const char *root = path_join(catalog->warehouse, CATALOG_FOLDER, arena, error);
    const char *folder = path_join(root, database, arena, error);
    return name ? path_join(folder, name, arena, error) : folder;
}

static const char *own_entry_folder(const Catalog *catalog, const CatalogEntry *entry, Arena *arena,
                                    Error *error)
{
    const char *folder = entry_folder(catalog, entry->database, entry->name, arena, error);
    if (!folder || !entry->is_function) return folder;
    return arena_printf(arena, error, "%s" FUNCTION_SUFFIX, folder);
}

static const char *entry_path(const char *folder, int64_t version, Arena *arena, Error *error)
{
    return folder ? arena_printf(arena, error, "%s/%020" PRId64 ".json", folder, version) : NULL;
}

static bool is_sql(const CatalogEntry *entry)
{
    return entry->kind == ENTRY_VIEW || entry->kind == ENTRY_FUNCTION;
}

static Status parse_kind(const Json *json, CatalogEntry *entry, Error *error)
{
    int64_t version = 0;
    json_as_integer(json_member(json, "formatVersion"), &version);
    if (version != FORMAT_VERSION && version != LAST_FORMAT_VERSION) {
        return FAIL(error, ERROR_INVALID_CATALOG_ENTRY,
                    "its format version is %" PRId64 ", and this silt reads up to %d", version,
                    LAST_FORMAT_VERSION);
    }
    Text kind = text_of("");
    json_as_text(json_member(json, "kind"), &kind);
    entry->is_tombstone = text_is(kind, TOMBSTONE_KIND);
    if (entry->is_tombstone) return STATUS_OK;
    for (EntryKind i = 0; i < COUNT_OF(kind_names); i++) {
        const bool fits = i == ENTRY_NONE || ((i == ENTRY_DATABASE) == !entry->name &&
                                              (i == ENTRY_FUNCTION) == entry->is_function);
        if (!fits || !kind_names[i] || !text_is(kind, kind_names[i])) continue;
        entry->kind = i;
        return STATUS_OK;
    }
    return FAIL(error, ERROR_INVALID_CATALOG_ENTRY, "it has the unexpected kind '%.*s'",
                TEXT_ARGUMENT(kind));
}

static Status parse_plain_table(const Json *json, CatalogEntry *entry, Arena *arena, Error *error)
{
    TRY(string_from_json(json, "format", arena, &entry->format, error));
    if (!entry->format) return STATUS_OK;
    const Json *schema = json_member(json, "schema");
    if (!schema || !entry_is_table(entry)) {
        return FAIL(error, ERROR_INVALID_CATALOG_ENTRY, "it is incomplete");
    }
    TRY(schema_parse(schema->source, arena, &entry->schema, error));
    TRY(names_from_json(json_member(json, "partitionedBy"), arena, &entry->partitioned_by, error));
    return properties_from_json(json_member(json, "options"), arena, &entry->options, error);
}

static Status parse_entry(Text text, CatalogEntry *entry, Arena *arena, Error *error)
{
    const Json *json = json_parse(text, arena, error);
    NEED(json);
    TRY(parse_kind(json, entry, error));
    const char *folder = NULL;
    TRY(string_from_json(json, "folder", arena, &folder, error));
    TRY(string_from_json(json, "location", arena, &entry->location, error));
    TRY(string_from_json(json, "comment", arena, &entry->comment, error));
    TRY(string_from_json(json, "sql", arena, &entry->sql, error));
    TRY(string_from_json(json, "sqlDatabase", arena, &entry->sql_database, error));
    TRY(string_from_json(json, "sqlTimeZone", arena, &entry->sql_time_zone, error));
    TRY(names_from_json(json_member(json, "columns"), arena, &entry->columns, error));
    TRY(names_from_json(json_member(json, "queryColumns"), arena, &entry->query_columns, error));
    TRY(properties_from_json(json_member(json, "properties"), arena, &entry->properties, error));
    TRY(parse_plain_table(json, entry, arena, error));
    Rename *rename = &entry->rename;
    TRY(string_from_json(json, "renameTo", arena, &rename->name, error));
    if (rename->name && (!entry->name || strpbrk(rename->name, "/.") ||
                         !json_as_integer(json_member(json, "renameVersion"), &rename->version))) {
        return FAIL(error, ERROR_INVALID_CATALOG_ENTRY, "it announces no valid rename");
    }

    if (entry->kind == ENTRY_MANAGED) {
        /* DROP deletes this folder, so it must be one name inside the database's. */
        if (!folder || !*folder || strpbrk(folder, "/.") || strcmp(folder, CATALOG_FOLDER) == 0) {
            return FAIL(error, ERROR_INVALID_CATALOG_ENTRY, "it names no valid folder");
        }
        NEED(entry->location = path_join(entry->parent_folder, folder, arena, error));
    } else if (entry->location) {
        NEED(entry->location = path_resolve(entry->location, arena, error));
    }
    if ((entry->kind == ENTRY_EXTERNAL && !entry->location) ||
        (is_sql(entry) && !(entry->sql && entry->sql_database))) {
        return FAIL(error, ERROR_INVALID_CATALOG_ENTRY, "it is incomplete");
    }
    return STATUS_OK;
}

/* An entry that announces a rename is a tombstone as soon as the one that it names is there. */
static Status follow_rename(const Catalog *catalog, CatalogEntry *entry, Arena *arena, Error *error)
{
    if (!entry->rename.name) return STATUS_OK;
    const char *folder = entry_folder(catalog, entry->database, entry->rename.name, arena, error);
    const char *path = entry_path(folder, entry->rename.version, arena, error);
    NEED(path);
    Text text;
    if (store_read(catalog->runtime->store, path, arena, &text, error) != STATUS_OK) {
        return error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
    }
    const Json *json = json_parse(text, arena, error);
    NEED(json);
    entry->rename = (Rename){0};
    Text from;
    if (json_as_text(json_member(json, "renamedFrom"), &from) && text_is(from, entry->name)) {
        *entry = (CatalogEntry){ENTRY_NONE,           entry->database,
                                entry->name,          .next_version = entry->next_version,
                                .is_tombstone = true, .parent_folder = entry->parent_folder};
    }
    return STATUS_OK;
}

Status entry_read(const Catalog *catalog, CatalogEntry *entry, Arena *arena, Error *error)
{
    Store *store = catalog->runtime->store;
    const char *folder = own_entry_folder(catalog, entry, arena, error);
    NEED(folder);
    FileList files;
    TRY(store->list(store, folder, (ListOptions){.names_only = true}, arena, &files, error));
    for (uint32_t i = files.count; i--;) {
        const char *path = files.items[i].path, *suffix;
        int64_t version;
        if (!versioned_name_parse(path_name(path), &version, &suffix) ||
            strcmp(suffix, "json") != 0) {
            continue;
        }
        entry->next_version = version + 1;
        Text text;
        TRY(store_read(store, path, arena, &text, error));
        if (parse_entry(text, entry, arena, error) == STATUS_OK &&
            follow_rename(catalog, entry, arena, error) == STATUS_OK) {
            break;
        }
        if (error->error_class == ERROR_MALFORMED_RECORD_IN_PARSING ||
            error->error_class == ERROR_INVALID_DELTA_LOG) {
            error->error_class = ERROR_INVALID_CATALOG_ENTRY;
        }
        error_prefix(error, "the catalog entry %s", path);
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

static void write_json(const CatalogEntry *entry, Buffer *out)
{
    const bool is_tombstone = entry->kind == ENTRY_NONE && entry->is_tombstone;
    json_begin_object(out);
    json_put_integer(out, "formatVersion",
                     entry->format || entry->rename.name ? LAST_FORMAT_VERSION : FORMAT_VERSION);
    json_put_string(out, "kind", is_tombstone ? TOMBSTONE_KIND : kind_names[entry->kind]);
    if (entry->kind == ENTRY_MANAGED) {
        /* Relative, so that the warehouse can move. */
        json_put_string(out, "folder", path_name(entry->location));
    } else if (is_sql(entry)) {
        json_put_string(out, "sql", entry->sql);
        json_put_string(out, "sqlDatabase", entry->sql_database);
        json_put_string(out, "sqlTimeZone", entry->sql_time_zone);
    } else {
        json_put_string(out, "location", entry->location);
    }
    if (entry->kind == ENTRY_VIEW) {
        json_put_names(out, "columns", &entry->columns);
        json_put_names(out, "queryColumns", &entry->query_columns);
    }
    if (entry->format) {
        json_put_string(out, "format", entry->format);
        json_put_properties(out, "options", &entry->options);
        json_write_key(out, text_of("schema"));
        schema_write(entry->schema, out);
        json_put_names(out, "partitionedBy", &entry->partitioned_by);
    }
    json_put_string(out, "renameTo", entry->rename.name);
    if (entry->rename.name) json_put_integer(out, "renameVersion", entry->rename.version);
    json_put_string(out, "renamedFrom", entry->renamed_from);
    json_put_string(out, "comment", entry->comment);
    if (entry->properties.count) json_put_properties(out, "properties", &entry->properties);
    json_end_object(out);
    buffer_append_byte(out, '\n');
}

Status entry_write(const Catalog *catalog, const CatalogEntry *entry, Arena *arena, Error *error)
{
    Buffer *json = buffer_create(arena, error);
    NEED(json);
    write_json(entry, json);
    TRY(buffer_check(json, error));
    const char *path = entry_path(own_entry_folder(catalog, entry, arena, error),
                                  entry->next_version, arena, error);
    NEED(path);
    Store *store = catalog->runtime->store;
    StoreWriter *writer;
    TRY(store->create(store, path, PUT_IF_ABSENT, arena, &writer, error));
    TRY(writer->append(writer, json->data, json->length, error));
    if (writer->finish(writer, error) == STATUS_OK) {
        catalog->runtime->has_committed = true;
        return STATUS_OK;
    }
    if (error->error_class == ERROR_STORE_UNAVAILABLE || error->error_class == ERROR_IO_ERROR ||
        error->error_class == ERROR_FILE_NOT_SYNCED) {
        error->error_class = ERROR_COMMIT_STATE_UNKNOWN;
        error_prefix(error, "the catalog may or may not have been changed");
    }
    if (error->error_class != ERROR_PATH_ALREADY_EXISTS) return STATUS_FAILED;
    return FAIL(error, ERROR_CONCURRENT_CATALOG_CHANGE,
                "another writer has just created, replaced or dropped %s",
                entry->name ? entry->name : entry->database);
}
