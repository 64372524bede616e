/* replay.c: the state before the commits is reconciled already, so only the commits' actions go
 * into a hash set, and each older file costs one look into it. */
#include "delta/replay.h"

#include "delta/column_mapping.h"
#include "delta/features.h"
#include "delta/statistics.h"
#include "delta/type_widening.h"

#include <inttypes.h>
#include <stdlib.h>

/* Fewer commits are read sooner than a thread starts. */
enum { LOCAL_COMMITS_PER_TASK = 32 };

typedef struct {
    Arena *arena;
    LogEntry entry;
} CommitRun;

typedef struct {
    Runtime *runtime;
    const char *folder;
    int64_t first, last;
    int64_t per_task;
    CommitRun *runs;
} CommitsRead;

static Status read_run(const CommitsRead *read, size_t index, Arena *scratch, Error *error)
{
    CommitRun *run = &read->runs[index];
    const int64_t first = read->first + (int64_t)index * read->per_task;
    const int64_t count = MIN(read->last - first + 1, read->per_task);
    for (int64_t version = first; version < first + count; version++) {
        arena_reset(scratch);
        const char *path = log_file_path(read->folder, version, "json", scratch, error);
        NEED(path);
        TRY(log_entry_read(read->runtime->store, path, scratch, run->arena, &run->entry, error));
    }
    return STATUS_OK;
}

static Status read_run_task(void *context, size_t index, Error *error)
{
    const CommitsRead *read = context;
    TRY(runtime_check_canceled(read->runtime, error));
    Arena scratch = {.memory = read->runtime->memory};
    const Status status = read_run(read, index, &scratch, error);
    arena_release(&scratch);
    return status;
}

Status replay_read_commits(Runtime *runtime, const char *folder, int64_t first, int64_t last,
                           Arena *arena, LogEntry *out, Error *error)
{
    const int64_t per_task = store_is_remote(runtime->store, folder) ? 1 : LOCAL_COMMITS_PER_TASK;
    const size_t count = (size_t)((last - first + per_task) / per_task);
    CommitsRead read = {runtime, folder, first, last, per_task};
    NEED(read.runs = ARENA_NEW(arena, CommitRun, count, error));
    for (size_t i = 0; i < count; i++) {
        NEED(read.runs[i].arena = arena_child(arena, error));
    }
    TRY(parallel_for(store_pool(runtime->store, folder), count, read_run_task, &read, error));
    *out = (LogEntry){0};
    for (size_t i = 0; i < count; i++) {
        TRY(log_entry_append(out, &read.runs[i].entry, arena, error));
    }
    return STATUS_OK;
}

/* The lines of a compaction have no order, so one that names a file twice does not tell its fate.
 */
static Status read_compaction(Store *store, const char *path, Arena *scratch, Arena *arena,
                              LogEntry *out, Error *error)
{
    TRY(log_entry_read(store, path, scratch, arena, out, error));
    FileSet files;
    TRY(file_set_create(&out->files, scratch, &files, error));
    for (uint32_t i = 0; i < out->files.count; i++) {
        if (file_set_find(&files, out->files.items[i]) == out->files.items[i]) continue;
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "%s names a file twice", path);
    }
    return STATUS_OK;
}

Status replay_read_segment(Runtime *runtime, const char *folder, const LogSegment *segment,
                           Arena *scratch, Arena *arena, LogEntry *out, Error *error)
{
    *out = (LogEntry){0};
    Arena *reading = arena_child(scratch, error);
    NEED(reading);
    int64_t next = segment->checkpoint.version + 1;
    LogEntry commits;
    for (uint32_t i = 0; i < segment->compactions.count; i++) {
        arena_reset(reading);
        const Compaction compaction = segment->compactions.items[i];
        const char *path = log_compaction_path(folder, compaction, reading, error);
        NEED(path);
        LogEntry compacted = {0};
        if (read_compaction(runtime->store, path, reading, arena, &compacted, error) != STATUS_OK) {
            if (!error_is_in_file(error)) return STATUS_FAILED;
            runtime_warn(runtime, "passed over a log compaction: %s", error->message);
            continue;
        }
        TRY(replay_read_commits(runtime, folder, next, compaction.first - 1, arena, &commits,
                                error));
        TRY(log_entry_append(out, &commits, arena, error));
        TRY(log_entry_append(out, &compacted, arena, error));
        next = compaction.last + 1;
    }
    TRY(replay_read_commits(runtime, folder, next, segment->version, arena, &commits, error));
    return log_entry_append(out, &commits, arena, error);
}

/* The file actions of a checkpoint or of some commits, as they were read. */
typedef struct ActionRun {
    const struct ActionRun *before;
    FileActionList files;
} ActionRun;

static Status add_run(Snapshot *snapshot, const FileActionList *files, Arena *layer, Error *error)
{
    NEED(snapshot->runs =
             arena_copy(layer, &(ActionRun){snapshot->runs, *files}, sizeof(ActionRun), error));
    return STATUS_OK;
}

Status snapshot_tombstones(const Snapshot *snapshot, Arena *arena, FileActionList *out,
                           Error *error)
{
    LIST(const ActionRun *) runs = {0};
    for (const ActionRun *run = snapshot->runs; run; run = run->before) {
        TRY(LIST_APPEND(arena, error, &runs, run));
    }
    FileActionList actions = {0};
    while (runs.count) {
        const ActionRun *run = runs.items[--runs.count];
        for (uint32_t i = 0; i < run->files.count; i++) {
            /* An add matters only where it can follow a remove. */
            if (run->before || run->files.items[i]->is_remove)
                TRY(LIST_APPEND(arena, error, &actions, run->files.items[i]));
        }
    }
    FileSet newest;
    TRY(file_set_create(&actions, arena, &newest, error));
    *out = (FileActionList){0};
    for (uint32_t i = 0; i < actions.count; i++) {
        const FileAction *file = actions.items[i];
        if (file->is_remove && file_set_find(&newest, file) == file)
            TRY(LIST_APPEND(arena, error, out, file));
    }
    return STATUS_OK;
}

/* Takes the adds of `files` on which `newest` has no later word. */
static Status keep_files(Snapshot *snapshot, const FileActionList *files, const FileSet *newest,
                         Arena *arena, Error *error)
{
    for (uint32_t i = 0; i < files->count; i++) {
        const FileAction *file = files->items[i];
        if (file->is_remove) continue;
        const FileAction *last = file_set_find(newest, file);
        if (last && last != file) continue;
        TRY(LIST_APPEND(arena, error, &snapshot->files, file));
        snapshot->size += (uint64_t)file->size;
        snapshot->counts.files++;
        if (!file->deletion_vector) continue;
        snapshot->counts.vectors++;
        snapshot->counts.deleted_rows += file->deletion_vector->cardinality;
    }
    return STATUS_OK;
}

/* An action that has a name, and its place in the log. */
typedef struct {
    const char *name;
    uint32_t order;
    const void *action;
} Named;

typedef LIST(Named) NamedList;

static int compare_named(const void *left_pointer, const void *right_pointer)
{
    const Named *left = left_pointer, *right = right_pointer;
    const int by_name = strcmp(left->name, right->name);
    return by_name ? by_name : (left->order > right->order) - (left->order < right->order);
}

static void keep_last_of_each_name(NamedList *list)
{
    if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_named);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const bool is_last =
            i + 1 == list->count || strcmp(list->items[i].name, list->items[i + 1].name) != 0;
        if (is_last) list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

/* The last action of each name in `before` and `commits`, removed domains included. */
static Status keep_named_actions(const LogEntry *before, const LogEntry *commits, Arena *arena,
                                 LogEntry *out, Error *error)
{
    NamedList applications = {0}, domains = {0};
    const LogEntry *const entries[] = {before, commits};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        for (uint32_t j = 0; j < entries[i]->applications.count; j++) {
            const ApplicationVersion *item = &entries[i]->applications.items[j];
            TRY(LIST_APPEND(arena, error, &applications,
                            (Named){item->application, applications.count, item}));
        }
        for (uint32_t j = 0; j < entries[i]->domains.count; j++) {
            const Domain *item = &entries[i]->domains.items[j];
            TRY(LIST_APPEND(arena, error, &domains, (Named){item->name, domains.count, item}));
        }
    }
    keep_last_of_each_name(&applications);
    keep_last_of_each_name(&domains);
    for (uint32_t i = 0; i < applications.count; i++) {
        const ApplicationVersion *item = applications.items[i].action;
        TRY(LIST_APPEND(arena, error, &out->applications, *item));
    }
    for (uint32_t i = 0; i < domains.count; i++) {
        const Domain *item = domains.items[i].action;
        TRY(LIST_APPEND(arena, error, &out->domains, *item));
    }
    return STATUS_OK;
}

Status replay_reconcile(LogEntry *commits, Arena *arena, Error *error)
{
    LogEntry net = {.protocol = commits->protocol, .metadata = commits->metadata};
    TRY(keep_named_actions(&(LogEntry){0}, commits, arena, &net, error));
    FileSet newest;
    TRY(file_set_create(&commits->files, arena, &newest, error));
    for (uint32_t i = 0; i < commits->files.count; i++) {
        const FileAction *file = commits->files.items[i];
        if (file_set_find(&newest, file) == file) TRY(LIST_APPEND(arena, error, &net.files, file));
    }
    *commits = net;
    return STATUS_OK;
}

static Status take_definition(Snapshot *snapshot, const LogEntry *before, const LogEntry *commits,
                              Arena *arena, Error *error)
{
    snapshot->protocol_json = commits->protocol.length ? commits->protocol : before->protocol;
    snapshot->metadata_json = commits->metadata.length ? commits->metadata : before->metadata;
    if (snapshot->protocol_json.length) {
        TRY(protocol_parse(snapshot->protocol_json, arena, &snapshot->protocol, error));
        TRY(features_check_read(&snapshot->protocol, NULL, error));
    }
    if (snapshot->protocol_json.length == 0 || snapshot->metadata_json.length == 0) {
        return FAIL(error, ERROR_DELTA_STATE_RECOVER_ERROR,
                    "the log has no %s action up to version %" PRId64,
                    snapshot->protocol_json.length ? "metaData" : "protocol", snapshot->version);
    }
    TRY(metadata_parse(snapshot->metadata_json, arena, &snapshot->metadata, error));
    TRY(column_mapping_resolve(&snapshot->protocol, &snapshot->metadata, arena, error));
    TRY(type_changes_check(snapshot->metadata.schema, arena, error));
    return features_check_read(&snapshot->protocol, &snapshot->metadata, error);
}

Status replay_build(Snapshot *snapshot, const LogEntry *checkpoint, const Snapshot *earlier,
                    const LogEntry *commits, Arena *layer, Arena *arena, Error *error)
{
    const LogEntry before =
        checkpoint ? *checkpoint
                   : (LogEntry){
                         .files = earlier->is_outline ? (FileActionList){0} : earlier->files,
                         .applications = earlier->applications,
                         .domains = earlier->domains,
                         .protocol = earlier->protocol_json,
                         .metadata = earlier->metadata_json,
                     };
    if (take_definition(snapshot, &before, commits, arena, error) != STATUS_OK) {
        error_prefix(error, "%s", snapshot->folder);
        return STATUS_FAILED;
    }
    LogEntry named = {0};
    TRY(keep_named_actions(&before, commits, arena, &named, error));
    snapshot->applications = named.applications;
    for (uint32_t i = 0; i < named.domains.count; i++) {
        const Domain *domain = &named.domains.items[i];
        if (!domain->is_removed) TRY(LIST_APPEND(arena, error, &snapshot->domains, *domain));
    }

    if (earlier && earlier->is_outline) {
        snapshot->is_outline = true;
        snapshot->size = earlier->size;
        snapshot->counts = earlier->counts;
    }
    snapshot->runs = earlier ? earlier->runs : NULL;
    if (checkpoint) TRY(add_run(snapshot, &checkpoint->files, layer, error));
    TRY(add_run(snapshot, &commits->files, layer, error));
    FileSet newest;
    TRY(file_set_create(&commits->files, arena, &newest, error));
    TRY(keep_files(snapshot, &before.files, &newest, arena, error));

    TRY(keep_files(snapshot, &commits->files, &newest, arena, error));
    return file_zones_create(snapshot->runtime, &snapshot->metadata, &snapshot->files, arena,
                             &snapshot->zones, error);
}
