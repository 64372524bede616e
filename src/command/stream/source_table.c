/* source_table.c: a Delta table as a stream: first a snapshot of it, and then each commit.
 *
 * A position is a version, and how many of its files have been read. Those are the snapshot's files
 * in the order of their times and paths, or the files that the commit adds. */
#include "column/value_text.h"
#include "command/stream/flow.h"
#include "delta/column_mapping.h"
#include "delta/history.h"
#include "delta/log_entry.h"
#include "format/text/options.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_MOST_FILES = 1000, MOST_BATCH_COMMITS = 1000 };

typedef struct {
    Flow *flow;
    Planner *planner;
    const char *name;
    const Snapshot *latest;
    const Snapshot *reading; /* Under whose schema. */

    const char *starting_version, *starting_timestamp;
    uint32_t most_files;
    bool skips_changes, ignores_deletes, reads_feed;

    int64_t version, skipped_files;
    bool is_snapshot;
    bool has_skipped; /* Some commit that changed or deleted rows was passed over. */
    int64_t shape;    /* Of the metadata that the files before the position are known to fit. */
    ChangedFileList files;
} TableStream;

static Status read_options(TableStream *stream, Cursor *cursor)
{
    Properties options;
    TRY(cursor_options(cursor, NULL, &options));
    Choice skips = CHOICE_UNSET, ignores = CHOICE_UNSET, feed = CHOICE_UNSET;
    const Option known[] = {
        {"startingVersion", .text = &stream->starting_version},
        {"startingTimestamp", .text = &stream->starting_timestamp},
        {"maxFilesPerTrigger", .count = &stream->most_files},
        {"skipChangeCommits", .choice = &skips},
        {"ignoreDeletes", .choice = &ignores},
        {"readChangeFeed", .choice = &feed},
        {0},
    };
    Error *error = stream->planner->error;
    TRY(options_read("a Delta stream", &options, known, error));
    stream->skips_changes = skips == CHOICE_YES;
    stream->ignores_deletes = ignores == CHOICE_YES;
    stream->reads_feed = feed == CHOICE_YES;
    if (stream->most_files < 1)
        return FAIL(error, ERROR_INVALID_OPTIONS, "maxFilesPerTrigger is 1 or more");
    if (stream->starting_version && stream->starting_timestamp)
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "startingVersion and startingTimestamp cannot both be given");
    return STATUS_OK;
}

static Status find_start(TableStream *stream)
{
    Planner *planner = stream->planner;
    const Snapshot *latest = stream->latest;
    const char *version = stream->starting_version, *timestamp = stream->starting_timestamp;
    stream->is_snapshot = !version && !timestamp;
    stream->version = latest->version + !stream->is_snapshot;
    if (version && !name_equal(version, "latest") &&
        (!parse_integer(text_of(version), &stream->version) || stream->version < 0 ||
         stream->version > latest->version + 1)) {
        return FAIL(planner->error, ERROR_INVALID_OPTIONS,
                    "startingVersion is 'latest' or a version up to %" PRId64 ", not '%s'",
                    latest->version + 1, version);
    }
    if (!timestamp) return STATUS_OK;
    int64_t micros;
    if (!parse_timestamp(text_of(timestamp), planner->runtime->time_zone, &micros))
        return FAIL(planner->error, ERROR_INVALID_OPTIONS,
                    "startingTimestamp is a date or a time, not '%s'", timestamp);
    LogListing listing;
    TRY(history_list(latest, planner->arena, &listing, planner->error));
    for (uint32_t i = listing.commits.count;
         i-- && listing.commits.items[i].millis >= floor_divide(micros, 1000);) {
        stream->version = listing.commits.items[i].version;
    }
    if (stream->version <= latest->version) return STATUS_OK;
    return FAIL(planner->error, ERROR_DELTA_TIMESTAMP_GREATER_THAN_COMMIT,
                "%s has no commit at or after %s", stream->name, timestamp);
}

static Status read_position(TableStream *stream, const Json *before)
{
    Text id;
    if (!json_as_text(json_member(before, "table"), &id) ||
        !json_as_integer(json_member(before, "version"), &stream->version) ||
        !json_as_integer(json_member(before, "files"), &stream->skipped_files) ||
        stream->version < 0 || stream->skipped_files < 0) {
        return flow_state_fail(stream->flow, "position");
    }
    json_as_boolean(json_member(before, "isSnapshot"), &stream->is_snapshot);
    json_as_boolean(json_member(before, "hasSkipped"), &stream->has_skipped);
    json_as_integer(json_member(before, "shape"), &stream->shape);
    if (stream->flow->is_checking || (text_is(id, stream->latest->metadata.id) &&
                                      stream->version <= stream->latest->version + 1))
        return STATUS_OK;
    error_set(stream->planner->error, ERROR_DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE,
              "%s is not the table that the stream has been reading: it was dropped and made "
              "again, or the query names another",
              stream->name);
    return flow_fail_for_good(stream->flow);
}

static void write_position(const TableStream *stream, Buffer *out)
{
    json_put_string(out, "table", stream->latest->metadata.id);
    json_put_string(out, "folder", stream->latest->folder);
    json_put_integer(out, "version", stream->version);
    json_put_integer(out, "files", stream->skipped_files);
    json_put_boolean(out, "isSnapshot", stream->is_snapshot);
    json_put_boolean(out, "hasSkipped", stream->has_skipped);
    json_put_integer(out, "shape", stream->shape);
}

static Status fail_if_gone(const TableStream *stream, int64_t version)
{
    Error *error = stream->planner->error;
    if (error->error_class != ERROR_PATH_NOT_FOUND &&
        error->error_class != ERROR_DELTA_VERSION_NOT_FOUND &&
        error->error_class != ERROR_DELTA_VERSIONS_NOT_CONTIGUOUS &&
        error->error_class != ERROR_DELTA_TRUNCATED_TRANSACTION_LOG) {
        return STATUS_FAILED;
    }
    error_set(error, ERROR_STREAM_SOURCE_DATA_LOST,
              "the log of %s no longer holds version %" PRId64 ", which the stream has yet to read",
              stream->name, version);
    return flow_fail_for_good(stream->flow);
}

static Status open_version(const TableStream *stream, int64_t version, const Snapshot **out)
{
    Planner *planner = stream->planner;
    *out = stream->latest;
    if (version == stream->latest->version) return STATUS_OK;
    return snapshot_open(planner->runtime, NULL, stream->latest->folder,
                         (AsOf){AS_OF_VERSION, version}, planner->arena, out, planner->error);
}

static Status check_fits(const TableStream *stream, const Metadata *old)
{
    if (metadata_only_grew(old, &stream->latest->metadata)) return STATUS_OK;
    error_set(stream->planner->error, ERROR_DELTA_SCHEMA_CHANGED,
              "%s has lost a column, or changed a name, a type or its partitioning, since the "
              "stream last read it",
              stream->name);
    return flow_fail_for_good(stream->flow);
}

static int64_t shape_of(const Snapshot *snapshot)
{
    return (int64_t)(hash_text(snapshot->metadata_json) >> 1);
}

/* All files are read under the latest schema, so the one at the position must fit that. A change
 * back and forth between the two is found when its commit is read. */
static Status check_shape(TableStream *stream)
{
    const Snapshot *earlier;
    if (stream->shape == shape_of(stream->latest)) return STATUS_OK;
    const int64_t version = stream->version - (!stream->is_snapshot && stream->shape);
    if (version > stream->latest->version) {
        earlier = stream->latest;
    } else if (open_version(stream, version, &earlier) != STATUS_OK) {
        return fail_if_gone(stream, version);
    }
    stream->shape = shape_of(stream->latest);
    return check_fits(stream, &earlier->metadata);
}

/* Takes what it has room for, and tells whether that was all. */
static Status take_files(TableStream *stream, const FileActionList *files, int64_t millis,
                         bool *is_all)
{
    for (;
         (uint64_t)stream->skipped_files < files->count && stream->files.count < stream->most_files;
         stream->skipped_files++) {
        const ChangedFile file = {files->items[stream->skipped_files], NULL, "insert",
                                  stream->version, millis};
        TRY(LIST_APPEND(stream->planner->arena, stream->planner->error, &stream->files, file));
    }
    *is_all = stream->skipped_files >= files->count;
    if (!*is_all) return STATUS_OK;
    stream->version++;
    stream->skipped_files = 0;
    stream->is_snapshot = false;
    return STATUS_OK;
}

static int compare_files(const void *left, const void *right)
{
    const FileAction *one = *(const FileAction *const *)left,
                     *other = *(const FileAction *const *)right;
    if (one->millis != other->millis) return one->millis < other->millis ? -1 : 1;
    return text_compare(one->decoded_path, other->decoded_path);
}

static Status take_snapshot(TableStream *stream)
{
    Planner *planner = stream->planner;
    const Snapshot *snapshot;
    if (open_version(stream, stream->version, &snapshot) != STATUS_OK)
        return fail_if_gone(stream, stream->version);
    FileActionList files = {arena_copy(planner->arena, snapshot->files.items,
                                       snapshot->files.count * sizeof(FileAction *),
                                       planner->error),
                            snapshot->files.count};
    NEED(files.items);
    qsort(files.items, files.count, sizeof(FileAction *), compare_files);
    CommitTime commit = {stream->version};
    if (stream->reads_feed)
        TRY(history_commit_time(snapshot, &commit, planner->arena, planner->error));
    return take_files(stream, &files, commit.millis, &(bool){0});
}

static Status take_commit(TableStream *stream, bool *is_all)
{
    Planner *planner = stream->planner;
    LogEntry entry = {0};
    const char *path = log_file_path(stream->latest->folder, stream->version, "json",
                                     planner->arena, planner->error);
    NEED(path);
    if (log_entry_read(planner->runtime->store, path, planner->arena, planner->arena, &entry,
                       planner->error) != STATUS_OK)
        return fail_if_gone(stream, stream->version);
    if (entry.metadata.length) {
        Metadata metadata;
        TRY(metadata_parse(entry.metadata, planner->arena, &metadata, planner->error));
        TRY(column_mapping_resolve(&stream->latest->protocol, &metadata, planner->arena,
                                   planner->error));
        TRY(check_fits(stream, &metadata));
    }
    FileActionList adds = {0};
    bool removes = false;
    for (uint32_t i = 0; i < entry.files.count; i++) {
        const FileAction *file = entry.files.items[i];
        removes |= file->changes_data && file->is_remove;
        if (file->changes_data && !file->is_remove)
            TRY(LIST_APPEND(planner->arena, planner->error, &adds, file));
    }
    if (removes && !stream->skips_changes && !(stream->ignores_deletes && adds.count == 0)) {
        /* The rows before it go first. */
        *is_all = false;
        if (stream->files.count) return STATUS_OK;
        error_set(planner->error, ERROR_DELTA_SOURCE_TABLE_IGNORE_CHANGES,
                  "version %" PRId64 " of %s changes or deletes rows, but a stream takes only new "
                  "ones, unless it has skipChangeCommits",
                  stream->version, stream->name);
        error_hint(
            planner->error,
            "Pass over such commits with `STREAM name WITH (skipChangeCommits)`, start over with "
            "REFRESH ... FULL, or follow changes with readChangeFeed or a materialized view.");
        return STATUS_FAILED;
    }
    stream->has_skipped |= removes;
    if (removes) adds.count = 0;
    return take_files(stream, &adds, 0, is_all);
}

/* The feed is taken in whole commits. */
static Status take_feed(TableStream *stream)
{
    Planner *planner = stream->planner;
    int64_t last = MIN(stream->latest->version,
                       stream->version + MIN(stream->most_files, MOST_BATCH_COMMITS) - 1);
    if (changed_files_of_feed(stream->latest, stream->version, last, planner->arena,
                              &stream->reading, &stream->files, planner->error) != STATUS_OK)
        return fail_if_gone(stream, stream->version);
    if (stream->files.count > stream->most_files)
        last = stream->files.items[stream->most_files - 1].version;
    while (stream->files.count && stream->files.items[stream->files.count - 1].version > last) {
        stream->files.count--;
    }
    stream->version = last + 1;
    return STATUS_OK;
}

static Status take_news(TableStream *stream)
{
    TRY(check_shape(stream));
    if (stream->is_snapshot) return take_snapshot(stream);
    if (stream->reads_feed)
        return stream->version > stream->latest->version ? STATUS_OK : take_feed(stream);
    const int64_t last = MIN(stream->latest->version, stream->version + MOST_BATCH_COMMITS - 1);
    for (bool is_all = true;
         is_all && stream->version <= last && stream->files.count < stream->most_files;) {
        TRY(runtime_check_canceled(stream->planner->runtime, stream->planner->error));
        TRY(take_commit(stream, &is_all));
    }
    return STATUS_OK;
}

static Status bind_rows(const TableStream *stream, Bound *out)
{
    Planner *planner = stream->planner;
    Binder *binder = &stream->flow->command->binder;
    Plan *scan = plan_scan(planner, source_of_changes(stream->reading, &stream->files, stream->name,
                                                      planner->arena, planner->error));
    TRY(bind_plan(binder, scan,
                  stream->reading->metadata.schema->field_count +
                      (stream->reads_feed ? FEED_COLUMN_COUNT : 0),
                  out));
    return bind_alias(binder, out, stream->name, &(NameList){0}, -1);
}

static Status check_replayable(const TableStream *stream)
{
    Error *error = stream->planner->error;
    int64_t written_rows = 0;
    json_as_integer(json_member(stream->flow->before, "totalRows"), &written_rows);
    if (stream->has_skipped) {
        error_set(error, ERROR_STREAM_SOURCE_DATA_LOST,
                  "a full refresh would lose rows: some that the stream has read were since "
                  "changed or deleted in %s",
                  stream->name);
    } else if (written_rows && stream->starting_version &&
               name_equal(stream->starting_version, "latest")) {
        error_set(error, ERROR_STREAM_SOURCE_DATA_LOST,
                  "a full refresh would lose rows: startingVersion is 'latest'");
    } else {
        return STATUS_OK;
    }
    error_hint(error, "To start over all the same, drop the table and create it again.");
    return STATUS_FAILED;
}

Status stream_table(Cursor *cursor, Bound *out)
{
    Flow *flow = cursor->flow;
    const Name *name = &cursor->relation->input->table.name;
    TableStream stream = {flow, flow->planner, name_last(name),
                          bind_snapshot(&flow->command->binder, name, NULL),
                          .most_files = DEFAULT_MOST_FILES};
    NEED(stream.reading = stream.latest);
    if (flow->table && strcmp(flow->table->metadata.id, stream.latest->metadata.id) == 0)
        return FAIL(flow->planner->error, ERROR_INVALID_FLOW, "a table cannot be its own stream");
    TRY(read_options(&stream, cursor));
    TRY(cursor_claim(cursor, stream.reads_feed ? "the change feed of a table" : "a table"));
    TRY(cursor->before ? read_position(&stream, cursor->before) : find_start(&stream));
    if (flow->is_checking) TRY(check_replayable(&stream));
    const TableStream start = stream;
    if (!flow->is_checking) TRY(take_news(&stream));
    flow->has_news |= !cursor->before || stream.version != start.version ||
                      stream.skipped_files != start.skipped_files;
    flow->has_more |= stream.version <= stream.latest->version;
    flow->backlog += (uint64_t)MAX(stream.latest->version + 1 - stream.version, 0);
    write_position(&stream, cursor->after);
    return bind_rows(&stream, out);
}
