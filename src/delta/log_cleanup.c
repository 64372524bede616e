/* log_cleanup.c: the protocol's steps for metadata cleanup. */
#include "delta/log_upkeep.h"

#include "base/system.h"
#include "delta/checkpoint.h"
#include "delta/history.h"
#include "delta/table_properties.h"
#include "store/bulk.h"
#include "store/path.h"

#define DAY_MILLIS INT64_C(86400000)
#define DEFAULT_RETENTION_MILLIS (30 * DAY_MILLIS)

/* What every service removes in one request. */
enum { REMOVAL_BATCH = 100 };

static int64_t midnight_before(int64_t age_millis)
{
    const int64_t millis = MAX(clock_wall_micros() / 1000 - age_millis, 0);
    return millis - millis % DAY_MILLIS;
}

static int64_t expiry_time(const Snapshot *snapshot)
{
    return midnight_before(table_duration_millis(&snapshot->metadata, "delta.logRetentionDuration",
                                                 DEFAULT_RETENTION_MILLIS));
}

/* Spares a long log its listing, by bisection: nothing can go until the first checkpoint after the
 * oldest commit has expired. */
static Status is_cleanup_due(const Snapshot *snapshot, Arena *scratch, bool *out, Error *error)
{
    int64_t oldest = snapshot->version;
    for (int64_t missing = -1, probe = 0; probe < oldest; probe = oldest - (oldest - missing) / 2) {
        bool exists;
        TRY(log_has_commit(snapshot->runtime->store, snapshot->folder, probe, scratch, &exists,
                           error));
        *(exists ? &oldest : &missing) = probe;
    }
    const int64_t interval = MAX(checkpoint_interval(&snapshot->metadata), 1);
    CommitTime next = {oldest + MIN(interval - oldest % interval, snapshot->version - oldest)};
    TRY(history_commit_time(snapshot, &next, scratch, error));
    *out = next.millis <= expiry_time(snapshot);
    return STATUS_OK;
}

/* The newest checkpoint up to which all commits have expired, or NULL. */
static Status find_cutoff(const Snapshot *snapshot, const LogListing *log, Arena *scratch,
                          const Checkpoint **out, Error *error)
{
    const int64_t cutoff = expiry_time(snapshot);
    int64_t expired = NO_VERSION;
    /* A remote listing has the times of the files, at no cost. */
    const bool is_timed = store_is_remote(snapshot->runtime->store, snapshot->folder) &&
                          !has_commit_times(&snapshot->metadata);
    for (uint32_t i = 0; i < log->commits.count; i++) {
        CommitTime commit = log->commits.items[i];
        if (commit.version > snapshot->version) break;
        TRY(runtime_check_canceled(snapshot->runtime, error));
        if (!is_timed) TRY(history_commit_time(snapshot, &commit, scratch, error));
        if (commit.millis > cutoff) break;
        expired = commit.version;
    }
    *out = NULL;
    for (uint32_t i = 0; i < log->checkpoints.count; i++) {
        if (log->checkpoints.items[i].version <= expired) *out = &log->checkpoints.items[i];
    }
    return STATUS_OK;
}

static bool is_superseded(const char *name, int64_t kept)
{
    int64_t version;
    const char *rest;
    if (!versioned_name_parse(name, &version, &rest)) return false;
    const Text suffix = text_of(rest);
    if (text_ends_with(suffix, "." COMPACTION_SUFFIX)) return version <= kept;
    return version < kept && (text_is(suffix, "json") || text_is(suffix, "crc") ||
                              text_starts_with(suffix, "checkpoint."));
}

static bool is_protected(const char *name, int64_t protected_version)
{
    int64_t version;
    const char *rest;
    return protected_version && versioned_name_parse(name, &version, &rest) &&
           version <= protected_version && text_starts_with(text_of(rest), "checkpoint.");
}

/* Oldest first, so that a failure leaves no gap, unless a service carries out half of a batch. That
 * gap would lie among expired versions only. Protected checkpoints are spared. */
static Status delete_before(const Snapshot *snapshot, int64_t kept, int64_t protected_version,
                            Arena *scratch, Error *error)
{
    Store *store = snapshot->runtime->store;
    const char *folder = path_join(snapshot->folder, "_delta_log", scratch, error);
    NEED(folder);
    TRY(store_check_inside(store, snapshot->folder, folder, scratch, error));
    FileList files;
    TRY(store->list(store, folder, (ListOptions){.names_only = true}, scratch, &files, error));
    NameList old = {0};
    for (uint32_t i = 0; i < files.count; i++) {
        const FileInfo *file = &files.items[i];
        const char *name = path_name(file->path);
        if (file->is_folder || !is_superseded(name, kept) ||
            is_protected(name, protected_version)) {
            continue;
        }
        TRY(LIST_APPEND(scratch, error, &old, file->path));
    }
    return store_remove_in_order(store, &old, REMOVAL_BATCH, error);
}

static Status list_used_sidecars(const Snapshot *snapshot, Arena *scratch, NameList *out,
                                 Error *error)
{
    LogListing log;
    TRY(log_list(snapshot->runtime->store, snapshot->folder, 0, false, scratch, &log, error));
    Arena *reading = arena_child(scratch, error);
    NEED(reading);
    for (uint32_t i = 0; i < log.checkpoints.count; i++) {
        arena_reset(reading);
        LogEntry top;
        TRY(checkpoint_read_top(snapshot->runtime, &log.checkpoints.items[i], reading, &top,
                                error));
        for (uint32_t j = 0; j < top.sidecars.count; j++) {
            const char *slash = strrchr(top.sidecars.items[j], '/');
            const char *name =
                arena_text(scratch, text_of(slash ? slash + 1 : top.sidecars.items[j]), error);
            NEED(name);
            TRY(LIST_APPEND(scratch, error, out, name));
        }
    }
    return STATUS_OK;
}

/* A young sidecar may belong to a checkpoint that is still being written. */
static Status delete_unused_sidecars(const Snapshot *snapshot, Arena *scratch, Error *error)
{
    Store *store = snapshot->runtime->store;
    const char *folder = log_path(snapshot->folder, SIDECAR_FOLDER, scratch, error);
    NEED(folder);
    FileList files;
    TRY(store->list(store, folder, (ListOptions){0}, scratch, &files, error));
    NameList used = {0}, unused = {0};
    if (files.count) TRY(list_used_sidecars(snapshot, scratch, &used, error));
    const int64_t cutoff = midnight_before(DAY_MILLIS);
    for (uint32_t i = 0; i < files.count; i++) {
        const FileInfo *file = &files.items[i];
        if (file->is_folder || file->modified_millis >= cutoff) continue;
        if (name_list_find(&used, path_name(file->path)) >= 0) continue;
        TRY(LIST_APPEND(scratch, error, &unused, file->path));
    }
    if (unused.count == 0) return STATUS_OK;
    TRY(store_check_inside(store, snapshot->folder, folder, scratch, error));
    /* Else a power loss could bring their checkpoints back without them. */
    NEED(folder = path_parent(folder, scratch, error));
    TRY(store->settle(store, folder, scratch, error));
    return store->remove(store, unused.items, unused.count, error);
}

static Status clean_up(const Snapshot *snapshot, Arena *scratch, Error *error)
{
    const Metadata *metadata = &snapshot->metadata;
    if (!table_flag(metadata, "delta.enableExpiredLogCleanup", true)) return STATUS_OK;
    bool is_due = snapshot->version < LONG_LOG;
    if (!is_due) TRY(is_cleanup_due(snapshot, scratch, &is_due, error));
    if (!is_due) return STATUS_OK;
    LogListing log;
    const bool with_times = store_is_remote(snapshot->runtime->store, snapshot->folder);
    TRY(log_list(snapshot->runtime->store, snapshot->folder, 0, with_times, scratch, &log, error));
    const Checkpoint *kept;
    TRY(find_cutoff(snapshot, &log, scratch, &kept, error));
    if (!kept || kept->version <= log.commits.items[0].version) return STATUS_OK;

    /* The versions from before a feature was dropped may only go all at once. */
    const int64_t protected_version = table_integer(metadata, PROTECTED_VERSION_KEY, 0);
    if (kept->version < protected_version) return STATUS_OK;
    LogEntry state;
    TRY(checkpoint_read(snapshot->runtime, snapshot->folder, kept, scratch, &state, error));
    if (state.protocol.length == 0 || state.metadata.length == 0) {
        return FAIL(error, ERROR_DELTA_STATE_RECOVER_ERROR, "%s lacks the protocol or the metadata",
                    kept->paths.items[0]);
    }
    TRY(delete_before(snapshot, kept->version, protected_version, scratch, error));
    /* Their checkpoints go last, so that no failure makes a reader replay their commits. */
    if (protected_version) TRY(delete_before(snapshot, kept->version, 0, scratch, error));
    return delete_unused_sidecars(snapshot, scratch, error);
}

/* A file that is gone on the way means that another writer is cleaning up too. */
Status log_clean_up(const Snapshot *snapshot, Arena *scratch, Error *error)
{
    const Status status = clean_up(snapshot, scratch, error);
    return status != STATUS_OK && error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : status;
}
