#include "delta/actions.h"

#include "column/value_text.h"
#include "format/json/json.h"
#include "store/path.h"
#include "store/store.h"

uint64_t metadata_identity(const Metadata *metadata)
{
    return hash_mix(hash_text(text_of(metadata->id)), (uint64_t)metadata->created_millis) | 1;
}

int32_t metadata_partition_position(const Metadata *metadata, uint32_t column)
{
    for (uint32_t i = 0; i < metadata->partition_columns.count; i++) {
        if (metadata->partition_columns.items[i] == column) return (int32_t)i;
    }
    return -1;
}

/* Writers spell one local path as /a, file:/a and file:///a. */
static Text without_file_scheme(Text uri)
{
    if (text_starts_with(uri, "file:///")) return text_slice(uri, strlen("file://"), uri.length);
    if (text_starts_with(uri, "file:/") && !text_starts_with(uri, "file://")) {
        return text_slice(uri, strlen("file:"), uri.length);
    }
    return uri;
}

Status uri_decode(Text uri, Arena *arena, Text *out, Error *error)
{
    *out = without_file_scheme(uri);
    if (out->length && memchr(out->data, '%', out->length)) {
        Buffer decoded = {.memory = arena->memory};
        percent_decode(*out, &decoded);
        out->length = decoded.length;
        NEED(out->data = buffer_finish(&decoded, arena, error));
    }
    if (out->length == 0 || memchr(out->data, '\0', out->length)) {
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "a path is missing, or holds a zero byte");
    }
    return STATUS_OK;
}

static bool is_escaped_in_uri(uint8_t byte)
{
    const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
    return !is_letter && !strchr("0123456789-._~/=", byte);
}

Status uri_encode(const char *path, Arena *arena, Text *out, Error *error)
{
    NEED(path);
    Buffer uri = {.memory = arena->memory};
    /* With one slash: Spark matches the files that it scans to the log's by their exact URI. */
    buffer_print(&uri, path_scheme_prefix(path));
    const Text root = strstr(path, ":/") ? path_root(path) : (Text){0};
    buffer_append_text(&uri, root);
    percent_encode(text_of(path + root.length), is_escaped_in_uri, &uri);
    out->length = uri.length;
    NEED(out->data = buffer_finish(&uri, arena, error));
    return STATUS_OK;
}

const char *decoded_path_resolve(Store *store, const char *folder, Text path, Arena *arena,
                                 Error *error)
{
    const char *name = arena_text(arena, path, error);
    if (!name) return NULL;
    const char *slash = strchr(name, '/');
    const bool has_root = slash && (slash == name || slash[-1] == ':');
    if (!has_root) return path_join(folder, name, arena, error);
    const char *resolved = path_resolve(name, arena, error);
    if (resolved && store->check_lead)
        TRY_OR_NULL(store->check_lead(store, folder, resolved, arena, error));
    return resolved;
}

static Status identify(FileAction *file, Arena *arena, Error *error)
{
    TRY(uri_decode(file->path, arena, &file->decoded_path, error));
    file->identity_hash = hash_text(file->decoded_path);
    if (file->deletion_vector) {
        file->identity_hash =
            hash_mix(file->identity_hash, hash_text(file->deletion_vector->location));
    }
    return STATUS_OK;
}

bool file_action_same(const FileAction *left, const FileAction *right)
{
    if (left->identity_hash != right->identity_hash ||
        !text_equal(left->decoded_path, right->decoded_path)) {
        return false;
    }
    const DeletionVector *first = left->deletion_vector, *second = right->deletion_vector;
    if (!first || !second) return first == second;
    return text_equal(first->storage_type, second->storage_type) &&
           text_equal(first->location, second->location) && first->offset == second->offset;
}

/* Statistics that do not parse are unknown, not an error. */
static int64_t stats_record_count(Text stats, Arena *arena)
{
    Error ignored;
    JsonCursor cursor = json_cursor(stats);
    cursor.allows_non_finite = true;
    if (json_enter(&cursor, JSON_OBJECT, &ignored) != STATUS_OK) return ABSENT;
    for (;;) {
        Text key, value;
        bool found;
        if (json_next_member(&cursor, arena, &key, &found, &ignored) != STATUS_OK || !found ||
            json_skip(&cursor, &value, &ignored) != STATUS_OK) {
            return ABSENT;
        }
        int64_t count;
        if (text_is(key, "numRecords")) return parse_integer(value, &count) ? count : ABSENT;
    }
}

Status file_action_finish(FileAction *file, Arena *arena, Error *error)
{
    TRY(identify(file, arena, error));
    if (!file->is_remove && file->size < 0) {
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "the size of %.*s is missing or negative",
                    TEXT_ARGUMENT(file->path));
    }
    if (file->stats.data) file->record_count = stats_record_count(file->stats, arena);
    if (file->record_count < 0) file->record_count = ABSENT;
    return STATUS_OK;
}

int64_t file_action_row_count(const FileAction *file)
{
    const int64_t deleted = file->deletion_vector ? file->deletion_vector->cardinality : 0;
    return deleted >= 0 && deleted <= file->record_count ? file->record_count - deleted : ABSENT;
}

static const FileAction **find_slot(const FileSet *set, const FileAction *file)
{
    size_t slot = (file->identity_hash >> 32) & set->mask;
    while (set->slots[slot] && !file_action_same(set->slots[slot], file)) {
        slot = (slot + 1) & set->mask;
    }
    return &set->slots[slot];
}

Status file_set_create(const FileActionList *files, Arena *arena, FileSet *out, Error *error)
{
    /* A small set is kept sparse, as every file of a large table will be looked up in it. */
    const size_t size = power_of_two_above(2 * (uint64_t)files->count + 256);
    out->mask = size - 1;
    NEED(out->slots = ARENA_NEW(arena, const FileAction *, size, error));
    for (uint32_t i = 0; i < files->count; i++) {
        *find_slot(out, files->items[i]) = files->items[i];
    }
    return STATUS_OK;
}

const FileAction *file_set_find(const FileSet *set, const FileAction *file)
{
    return *find_slot(set, file);
}
