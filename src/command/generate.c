/* generate.c: GENERATE symlink_format_manifest, which lists each partition's live files for engines
 * that read Parquet but no Delta log. */
#include "command/command.h"

#include "delta/column_mapping.h"
#include "delta/partitions.h"
#include "store/path.h"

#include <stdlib.h>

typedef struct {
    const char *manifest;
    const char *file;
} Line;

static int compare_manifests(const void *left, const void *right)
{
    return strcmp(((const Line *)left)->manifest, ((const Line *)right)->manifest);
}

/* Writers spell one partition value in several ways, so each is read and spelled anew. */
static const char *manifest_path(const Snapshot *snapshot, uint32_t file, const char *root,
                                 Arena *arena, Error *error)
{
    const Metadata *metadata = &snapshot->metadata;
    const PositionList *columns = &metadata->partition_columns;
    const Vector **values = ARENA_NEW(arena, const Vector *, columns->count, error);
    if (!values) return NULL;
    const FileActionList only = {&snapshot->files.items[file], 1};
    for (uint32_t i = 0; i < columns->count; i++) {
        const Field *column = &metadata->schema->fields[columns->items[i]];
        TRY_OR_NULL(
            partition_column_read(snapshot->runtime, column, &only, arena, &values[i], error));
    }
    TextMap spelled;
    TRY_OR_NULL(partition_values_spell(metadata, values, arena, &spelled, error));
    Buffer path = {.memory = arena->memory};
    buffer_printf(&path, "%s/", root);
    partition_folders_write(&spelled, store_is_remote(snapshot->runtime->store, root), &path);
    buffer_print(&path, "manifest");
    return buffer_finish(&path, arena, error);
}

static Status describe_file(const Snapshot *snapshot, uint32_t file, const char *root, Arena *arena,
                            Line *out, Error *error)
{
    NEED(out->file = snapshot_file_path(snapshot, file, arena, error));
    if (snapshot->files.items[file]->deletion_vector) {
        error_set(error, ERROR_DELTA_UNSUPPORTED_GENERATE_WITH_DELETION_VECTORS,
                  "%s has deleted rows, which a manifest would show", out->file);
        error_hint(error, "Run REORG TABLE ... APPLY (PURGE) first.");
        return STATUS_FAILED;
    }
    if (strpbrk(out->file, "\r\n")) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "a manifest cannot hold a path with a line break: %s", out->file);
    }
    NEED(out->manifest = manifest_path(snapshot, file, root, arena, error));
    return STATUS_OK;
}

static Status write_manifests(Store *store, const char *folder, const Line *lines, uint32_t count,
                              Arena *arena, Error *error)
{
    Buffer *content = buffer_create(arena, error);
    NEED(content);
    for (uint32_t i = 0; i < count; i++) {
        buffer_printf(content, "%s%s\n", path_scheme_prefix(lines[i].file), lines[i].file);
        if (i + 1 < count && compare_manifests(&lines[i], &lines[i + 1]) == 0) continue;
        TRY(buffer_check(content, error));
        TRY(store_check_inside(store, folder, lines[i].manifest, arena, error));
        TRY(store_put(store, lines[i].manifest, PUT_REPLACE, buffer_text(content), arena, error));
        content->length = 0;
    }
    return STATUS_OK;
}

static Status remove_stale_manifests(Store *store, const char *root, const Line *lines,
                                     uint32_t count, Arena *arena, Error *error)
{
    FileList found;
    const ListOptions options = {.recursive = true, .names_only = true};
    TRY(store->list(store, root, options, arena, &found, error));
    for (uint32_t i = 0; i < found.count; i++) {
        const char *path = found.items[i].path;
        if (strcmp(path_name(path), "manifest") != 0) continue;
        if (bsearch(&(Line){path}, lines, count, sizeof *lines, compare_manifests)) continue;
        TRY(store_remove(store, path, error));
    }
    return STATUS_OK;
}

Status command_generate(Command *command, const Statement *statement)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    Store *store = command->runtime->store;
    const Snapshot *snapshot = bind_snapshot(&command->binder, &statement->name, NULL);
    NEED(snapshot);
    if (column_mapping_mode(&snapshot->metadata) != MAPPING_NONE) {
        return FAIL(error, ERROR_DELTA_UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING,
                    "the table has column mapping, so its files know its columns by other names");
    }
    const uint32_t count = snapshot->files.count;
    const char *root = path_join(snapshot->folder, "_symlink_format_manifest", arena, error);
    Line *lines = root ? ARENA_NEW(arena, Line, count, error) : NULL;
    NEED(lines);
    TRY(store_check_inside(store, snapshot->folder, root, arena, error));
    for (uint32_t file = 0; file < count; file++) {
        TRY(describe_file(snapshot, file, root, arena, &lines[file], error));
    }
    qsort(lines, count, sizeof *lines, compare_manifests);
    TRY(write_manifests(store, snapshot->folder, lines, count, arena, error));
    TRY(remove_stale_manifests(store, root, lines, count, arena, error));
    if (count > 0) return STATUS_OK;

    /* Readers take an empty manifest for an empty table, and a missing one for a fault. */
    const char *path = path_join(root, "manifest", arena, error);
    NEED(path);
    return store_put(store, path, PUT_REPLACE, text_of(""), arena, error);
}
