#include "delta/history.h"

#include "column/value_text.h"
#include "delta/log_entry.h"
#include "delta/table_properties.h"
#include "store/bulk.h"

/* Any time of a commit stays within this, so that it has microseconds. */
#define LAST_MILLIS (INT64_MAX / 2000)

Status history_look_ahead(const LogReading *reading, int64_t version, Error *error)
{
    const int64_t step = reading->first <= reading->last ? 1 : -1;
    const uint32_t count = store_look_ahead(
        reading->store, reading->folder, (uint64_t)((version - reading->first) * step),
        (uint64_t)((reading->last - reading->first) * step) + 1, reading->ahead);
    for (uint32_t i = 0; i < count; i++) {
        const char *path = log_file_path(reading->folder, version + i * step, reading->suffix,
                                         reading->ahead, error);
        TRY(store_expect(reading->store, &(FileInfo){path}, reading->ahead, error));
    }
    return STATUS_OK;
}

static Status read_commit_time(const Snapshot *snapshot, CommitTime *commit, Arena *arena,
                               Error *error)
{
    const ArenaMark mark = arena_mark(arena);
    const char *path = log_file_path(snapshot->folder, commit->version, "json", arena, error);
    NEED(path);
    const Json *info;
    TRY(commit_info_read(snapshot->runtime->store, path, arena, &info, error));
    if (!json_as_integer(json_member(info, "inCommitTimestamp"), &commit->millis)) {
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "%s has no inCommitTimestamp", path);
    }
    arena_rewind(arena, mark);
    return STATUS_OK;
}

bool has_commit_times(const Metadata *metadata)
{
    return table_flag(metadata, "delta.enableInCommitTimestamps", false);
}

static int64_t first_timed_version(const Metadata *metadata)
{
    return has_commit_times(metadata) ? table_integer(metadata, FIRST_TIMED_VERSION_KEY, 0)
                                      : LATEST_VERSION;
}

Status history_commit_time(const Snapshot *snapshot, CommitTime *commit, Arena *arena, Error *error)
{
    if (commit->version >= first_timed_version(&snapshot->metadata)) {
        TRY(read_commit_time(snapshot, commit, arena, error));
    } else {
        Store *store = snapshot->runtime->store;
        const char *path = log_file_path(snapshot->folder, commit->version, "json", arena, error);
        NEED(path);
        FileInfo file;
        TRY(store->stat(store, path, &file, error));
        commit->millis = file.modified_millis;
    }
    commit->millis = MIN(commit->millis, LAST_MILLIS);
    return STATUS_OK;
}

Status history_list(const Snapshot *snapshot, Arena *arena, LogListing *out, Error *error)
{
    return history_list_from(snapshot, 0, arena, out, error);
}

Status history_list_from(const Snapshot *snapshot, int64_t first, Arena *arena, LogListing *out,
                         Error *error)
{
    enum { LOOK_BACK = 100 };
    TRY(log_list(snapshot->runtime->store, snapshot->folder, MAX(first - LOOK_BACK, 0), true, arena,
                 out, error));
    CommitList *commits = &out->commits;
    while (commits->count && commits->items[commits->count - 1].version > snapshot->version) {
        commits->count--;
    }
    const int64_t first_with_time = first_timed_version(&snapshot->metadata);
    const int64_t oldest = commits->count ? commits->items[0].version : 0;
    const LogReading reading = {
        snapshot->runtime->store,     snapshot->folder,  "json",
        MAX(first_with_time, oldest), snapshot->version, arena_child(arena, error)};
    NEED(reading.ahead);
    for (uint32_t i = 0; i < commits->count; i++) {
        CommitTime *commit = &commits->items[i];
        if (commit->version >= first_with_time) {
            TRY(history_look_ahead(&reading, commit->version, error));
            TRY(read_commit_time(snapshot, commit, arena, error));
        } else if (i > 0) {
            commit->millis = MAX(commit->millis, commit[-1].millis + 1);
        }
        commit->millis = MAX(MIN(commit->millis, LAST_MILLIS), -LAST_MILLIS);
    }
    arena_release(reading.ahead);
    return STATUS_OK;
}

static Status fail_outside(const Snapshot *latest, int64_t micros, const CommitTime *nearest,
                           Arena *arena, Error *error)
{
    const bool is_early = floor_divide(micros, 1000) < nearest->millis;
    Buffer *text = buffer_create(arena, error);
    NEED(text);
    format_timestamp(micros, latest->runtime->time_zone, text);
    buffer_printf(text, " is %s version of %s, from ",
                  is_early ? "before the earliest" : "after the latest", latest->folder);
    format_timestamp(nearest->millis * 1000, latest->runtime->time_zone, text);
    return FAIL(error,
                is_early ? ERROR_DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION
                         : ERROR_DELTA_TIMESTAMP_GREATER_THAN_COMMIT,
                "%.*s", TEXT_ARGUMENT(buffer_text(text)));
}

Status history_version_at(const Snapshot *latest, int64_t micros, Arena *arena, int64_t *version,
                          Error *error)
{
    LogListing listing;
    TRY(history_list(latest, arena, &listing, error));
    const int64_t millis = floor_divide(micros, 1000);
    const int64_t earliest = log_earliest_version(&listing);
    const CommitTime *oldest = NULL;
    for (uint32_t i = listing.commits.count; i-- && listing.commits.items[i].version >= earliest;) {
        oldest = &listing.commits.items[i];
        if (oldest->millis > millis) continue;
        if (oldest->millis < millis && i + 1 == listing.commits.count) break;
        *version = oldest->version;
        return STATUS_OK;
    }
    if (oldest) return fail_outside(latest, micros, oldest, arena, error);
    return FAIL(error, ERROR_DELTA_TRUNCATED_TRANSACTION_LOG,
                "%s has no commit left whose time is known", latest->folder);
}
