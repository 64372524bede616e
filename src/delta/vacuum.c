#include "delta/vacuum.h"

#include "delta/deletion_vector.h"
#include "delta/log_segment.h"
#include "delta/replay.h"
#include "delta/table_properties.h"
#include "store/path.h"

#include <inttypes.h>
#include <stdlib.h>

#define STILL_IN_USE INT64_MAX

/* A file that the log names, and when the table last needed it. That may be ABSENT. */
typedef struct {
    const char *path;
    int64_t millis;
} Use;

typedef struct {
    const Snapshot *snapshot;
    Store *store;
    const char *root; /* The table's folder, free of links. */
    int64_t cutoff_millis;
    LIST(Use) uses;
    const FileList *tree; /* All below a remote root, from one listing; NULL for a local one. */
    Garbage *garbage;
    Arena *arena;
    Error *error;
} Search;

int64_t vacuum_default_retention(const Metadata *metadata)
{
    const int64_t week = INT64_C(7) * 24 * 3600 * 1000;
    return table_duration_millis(metadata, "delta.deletedFileRetentionDuration", week);
}

static Status note_path(Search *search, const char *path, int64_t millis)
{
    path = store_true_path(search->store, path, search->arena, search->error);
    if (path) return LIST_APPEND(search->arena, search->error, &search->uses, (Use){path, millis});
    /* A file in a store that silt lacks, or on a strange host, is not in this folder. */
    const ErrorClass reason = search->error->error_class;
    return reason == ERROR_UNSUPPORTED_FEATURE || reason == ERROR_STORE_ACCESS_DENIED
               ? STATUS_OK
               : STATUS_FAILED;
}

static Status note_actions(Search *search, const FileActionList *files, bool only_removes)
{
    for (uint32_t i = 0; i < files->count; i++) {
        const FileAction *file = files->items[i];
        if (only_removes && !file->is_remove) continue;
        TRY(runtime_check_canceled(search->snapshot->runtime, search->error));
        const int64_t millis = file->is_remove ? file->millis : STILL_IN_USE;
        const char *path = decoded_path_resolve(search->store, search->root, file->decoded_path,
                                                search->arena, search->error);
        TRY(note_path(search, path, millis));
        if (!file->deletion_vector) continue;
        const Status status =
            deletion_vector_path(search->store, file->deletion_vector, search->root, search->arena,
                                 &path, search->error);
        if (path || status != STATUS_OK) TRY(note_path(search, path, millis));
    }
    return STATUS_OK;
}

static Status read_logged_commits(Search *search, bool is_lite, LogEntry *out)
{
    const Snapshot *snapshot = search->snapshot;
    LogListing listing;
    TRY(log_list(search->store, snapshot->folder, 0, false, search->arena, &listing,
                 search->error));
    int64_t first = snapshot->version + 1;
    for (uint32_t i = listing.commits.count; i-- > 0;) {
        if (listing.commits.items[i].version == first - 1) first--;
    }
    if (is_lite && first > 0) {
        runtime_warn(snapshot->runtime,
                     "the commits before version %" PRId64 " are gone, so VACUUM LITE may miss "
                     "files that they removed; VACUUM FULL finds those",
                     first);
    }
    return replay_read_commits(snapshot->runtime, snapshot->folder, first, snapshot->version,
                               search->arena, out, search->error);
}

/* A checkpoint forgets the tombstones that are past the table's retention; commits do not. Another
 * writer may be cleaning those up meanwhile. */
static Status note_logged_removes(Search *search, bool is_lite)
{
    enum { MOST_TRIES = 10 };
    LogEntry commits;
    for (int tries = 1; read_logged_commits(search, is_lite, &commits) != STATUS_OK; tries++) {
        if (search->error->error_class != ERROR_PATH_NOT_FOUND || tries == MOST_TRIES)
            return STATUS_FAILED;
    }
    return note_actions(search, &commits.files, true);
}

static int compare_uses(const void *left, const void *right)
{
    return strcmp(((const Use *)left)->path, ((const Use *)right)->path);
}

/* Leaves the last use of each path, in the order of the paths. */
static void merge_uses(Search *search)
{
    Use *uses = search->uses.items;
    if (!uses) return;
    qsort(uses, search->uses.count, sizeof *uses, compare_uses);
    uint32_t last = 0;
    for (uint32_t i = 1; i < search->uses.count; i++) {
        if (compare_uses(&uses[last], &uses[i]) != 0) uses[++last] = uses[i];
        uses[last].millis = MAX(uses[last].millis, uses[i].millis);
    }
    search->uses.count = last + 1;
}

/* `name` ends at a slash, if it has one. */
static bool is_hidden(const Search *search, const char *name)
{
    if (*name != '.' && *name != '_') return false;
    const Text whole = {name, strcspn(name, "/")};
    if (text_is(whole, "_change_data") || text_is(whole, "_delta_index")) return false;
    const Text key = {name, strcspn(name, "=/")};
    const Metadata *metadata = &search->snapshot->metadata;
    for (uint32_t i = 0; name[key.length] == '=' && i < metadata->partition_columns.count; i++) {
        const Field *column = &metadata->schema->fields[metadata->partition_columns.items[i]];
        if (text_is(key, column->name) || text_is(key, field_stored_name(column))) return false;
    }
    return true;
}

static Status consider_file(Search *search, const FileInfo *file, bool *is_garbage)
{
    const Use *use = search->uses.items ? bsearch(&(Use){file->path}, search->uses.items,
                                                  search->uses.count, sizeof *use, compare_uses)
                                        : NULL;
    const int64_t millis = use && use->millis != ABSENT ? use->millis : file->modified_millis;
    *is_garbage = millis <= search->cutoff_millis;
    if (!*is_garbage) return STATUS_OK;
    search->garbage->bytes += file->size;
    return LIST_APPEND(search->arena, search->error, &search->garbage->files, *file);
}

/* The position of the first entry whose path is not below `path` in byte order. */
static uint32_t tree_seek(const FileList *tree, const char *path)
{
    uint32_t low = 0;
    for (uint32_t high = tree->count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (strcmp(tree->items[middle].path, path) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* A file and a folder of one path may both be there. */
static const FileInfo *tree_find(const FileList *tree, const char *path, bool is_folder)
{
    for (uint32_t i = tree_seek(tree, path);
         i < tree->count && strcmp(tree->items[i].path, path) == 0; i++) {
        if (tree->items[i].is_folder == is_folder) return &tree->items[i];
    }
    return NULL;
}

/* A folder that is only a prefix of remote paths has the time ABSENT. */
static Status list_folder(Search *search, const char *folder, FileList *out)
{
    Arena *arena = search->arena;
    Error *error = search->error;
    const FileList *tree = search->tree;
    if (!tree)
        return search->store->list(search->store, folder, (ListOptions){0}, arena, out, error);
    *out = (FileList){0};
    const char *prefix = path_join(folder, "", arena, error);
    NEED(prefix);
    Text last_inner = {0};
    for (uint32_t i = tree_seek(tree, prefix); i < tree->count; i++) {
        FileInfo entry = tree->items[i];
        if (!text_starts_with(text_of(entry.path), prefix)) break;
        const char *slash = strchr(entry.path + strlen(prefix), '/');
        if (slash) {
            const Text inner = {entry.path, (size_t)(slash - entry.path)};
            if (text_equal(inner, last_inner)) continue;
            last_inner = inner;
            entry = (FileInfo){arena_text(arena, inner, error), 0, ABSENT, true};
            NEED(entry.path);
            if (tree_find(tree, entry.path, true)) continue;
        }
        TRY(LIST_APPEND(arena, error, out, entry));
    }
    return STATUS_OK;
}

static Status holds_table(Search *search, const char *folder, bool *out)
{
    const FileList *tree = search->tree;
    if (tree) {
        const char *log = path_join(folder, "_delta_log/", search->arena, search->error);
        NEED(log);
        const uint32_t first = tree_seek(tree, log);
        *out = first < tree->count && text_starts_with(text_of(tree->items[first].path), log);
        if (!*out) return STATUS_OK;
    }
    return table_exists(search->snapshot->runtime, folder, out, search->error);
}

static Status search_folder(Search *search, const char *folder, bool *is_emptied);

static Status consider_entry(Search *search, const FileInfo *entry, bool *is_garbage)
{
    *is_garbage = false;
    if (is_hidden(search, path_name(entry->path))) return STATUS_OK;
    const char *target = store_true_path(search->store, entry->path, search->arena, search->error);
    NEED(target);
    if (strcmp(target, entry->path) != 0) return STATUS_OK;
    if (!entry->is_folder) return consider_file(search, entry, is_garbage);

    bool is_other_table;
    TRY(holds_table(search, entry->path, &is_other_table));
    if (is_other_table) return STATUS_OK;
    TRY(search_folder(search, entry->path, is_garbage));
    if (entry->modified_millis == ABSENT) return STATUS_OK;
    *is_garbage &= entry->modified_millis <= search->cutoff_millis;
    if (!*is_garbage) return STATUS_OK;
    return LIST_APPEND(search->arena, search->error, &search->garbage->folders, entry->path);
}

static Status search_folder(Search *search, const char *folder, bool *is_emptied)
{
    TRY(runtime_check_canceled(search->snapshot->runtime, search->error));
    FileList entries;
    TRY(list_folder(search, folder, &entries));
    search->garbage->searched_folders++;
    *is_emptied = true;
    for (uint32_t i = 0; i < entries.count; i++) {
        bool is_garbage;
        TRY(consider_entry(search, &entries.items[i], &is_garbage));
        *is_emptied &= is_garbage;
    }
    return STATUS_OK;
}

/* Whether search_folder would come to a path that is free of links. */
static Status is_within_reach(Search *search, const char *path, bool *out)
{
    const size_t length = strlen(search->root);
    *out = text_starts_with(text_of(path), search->root) && path[length] == '/';
    for (const char *slash = path + length; *out && slash; slash = strchr(slash + 1, '/')) {
        bool is_other_table = false;
        if (slash > path + length) {
            const Text folder = {path, (size_t)(slash - path)};
            const char *name = arena_text(search->arena, folder, search->error);
            NEED(name);
            TRY(holds_table(search, name, &is_other_table));
        }
        *out = !is_other_table && !is_hidden(search, slash + 1);
    }
    return STATUS_OK;
}

static Status consider_path(Search *search, const char *path, bool is_folder)
{
    FileInfo info = {path, 0, ABSENT, true};
    if (search->tree) {
        const FileInfo *listed = tree_find(search->tree, path, is_folder);
        if (listed) info = *listed;
    } else if (search->store->stat(search->store, path, &info, search->error) != STATUS_OK) {
        return search->error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
    }
    bool is_garbage;
    return info.is_folder == is_folder ? consider_entry(search, &info, &is_garbage) : STATUS_OK;
}

static Status search_log(Search *search)
{
    for (uint32_t i = 0; i < search->uses.count; i++) {
        const Use *use = &search->uses.items[i];
        if (use->millis > search->cutoff_millis) continue;
        bool is_reached;
        TRY(is_within_reach(search, use->path, &is_reached));
        if (is_reached) TRY(consider_path(search, use->path, false));
    }
    const char *changes = path_join(search->root, "_change_data", search->arena, search->error);
    NEED(changes);
    return consider_path(search, changes, true);
}

Status vacuum_find(const Snapshot *snapshot, int64_t retention_millis, bool is_lite, Arena *arena,
                   Garbage *out, Error *error)
{
    *out = (Garbage){0};
    Search search = {
        .snapshot = snapshot,
        .store = snapshot->runtime->store,
        /* What was written after the snapshot was taken is unknown to it, but no garbage. */
        .cutoff_millis = snapshot->runtime->statement_micros / 1000 - retention_millis,
        .garbage = out,
        .arena = arena,
        .error = error,
    };
    NEED(search.root = store_true_path(search.store, snapshot->folder, arena, error));
    TRY(note_actions(&search, &snapshot->files, false));
    FileActionList tombstones;
    TRY(snapshot_tombstones(snapshot, arena, &tombstones, error));
    TRY(note_actions(&search, &tombstones, true));
    if (is_lite || retention_millis > vacuum_default_retention(&snapshot->metadata)) {
        TRY(note_logged_removes(&search, is_lite));
    }
    merge_uses(&search);
    FileList tree;
    if (store_is_remote(search.store, search.root)) {
        TRY(search.store->list(search.store, search.root, (ListOptions){.recursive = true}, arena,
                               &tree, error));
        search.tree = &tree;
    }
    bool is_emptied;
    return is_lite ? search_log(&search) : search_folder(&search, search.root, &is_emptied);
}
