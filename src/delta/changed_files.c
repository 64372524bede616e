#include "delta/changed_files.h"

#include "delta/column_mapping.h"
#include "delta/history.h"
#include "delta/log_entry.h"
#include "delta/table_properties.h"

#include <inttypes.h>

const char *const feed_column_names[] = {"_change_type", "_commit_version", "_commit_timestamp"};

static bool feed_is_on(const Metadata *metadata)
{
    return table_flag(metadata, "delta.enableChangeDataFeed", false);
}

static const Field *find_stored_field(const Type *type, const Field *field)
{
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (name_equal(field_stored_name(&type->fields[i]), field_stored_name(field))) {
            return &type->fields[i];
        }
    }
    return NULL;
}

Status feed_check_columns(const Metadata *metadata, const Metadata *current, Error *error)
{
    for (size_t i = 0; feed_is_on(metadata) && i < FEED_COLUMN_COUNT; i++) {
        /* A renamed column keeps its old name in files, those of change data too. */
        const Field own = {feed_column_names[i]};
        if (type_find_field(metadata->schema, own.name) < 0 &&
            !find_stored_field(metadata->schema, &own)) {
            continue;
        }
        return FAIL(error,
                    current && feed_is_on(current) ? ERROR_RESERVED_CDC_COLUMNS_ON_WRITE
                                                   : ERROR_DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS,
                    "a table with a change data feed cannot have a column named or stored as %s",
                    feed_column_names[i]);
    }
    return STATUS_OK;
}

/* Schemas */

/* The feed, like Spark's, accepts only added columns. A difference goes by what the files store,
 * so columns may also be renamed, and widened as far as the Parquet reader converts them. */
typedef enum { FIT_AS_DECLARED, FIT_AS_STORED } Fit;

static bool type_fits(const Type *old, const Type *new, Fit fit)
{
    if (!type_is_nested(old) && !type_is_nested(new)) {
        return fit == FIT_AS_STORED || old->id == TYPE_VOID || type_equal(old, new);
    }
    if (old->id != new->id) return false;
    for (uint32_t i = 0; i < old->field_count; i++) {
        const Field *before = &old->fields[i];
        const Field *after =
            old->id == TYPE_STRUCT ? find_stored_field(new, before) : &new->fields[i];
        if (!after || !type_fits(before->type, after->type, fit)) return false;
        if (fit == FIT_AS_DECLARED && !name_equal(before->name, after->name)) return false;
    }
    return true;
}

static bool metadata_fits(const Metadata *old, const Metadata *new, Fit fit)
{
    if (old->partition_columns.count != new->partition_columns.count) return false;
    for (uint32_t i = 0; i < old->partition_columns.count; i++) {
        const Field *field =
            find_stored_field(new->schema, &old->schema->fields[old->partition_columns.items[i]]);
        if (!field || metadata_partition_position(new, (uint32_t)(field - new->schema->fields)) < 0)
            return false;
    }
    return type_fits(old->schema, new->schema, fit);
}

bool metadata_only_grew(const Metadata *old, const Metadata *new)
{
    return metadata_fits(old, new, FIT_AS_DECLARED);
}

static Status check_fit(const Metadata *metadata, int64_t version, const Snapshot *reading, Fit fit,
                        ErrorClass error_class, Error *error)
{
    if (metadata_fits(metadata, &reading->metadata, fit)) return STATUS_OK;
    error_set(error, error_class,
              "the rows of version %" PRId64 " cannot be read with the columns and partitioning "
              "of version %" PRId64 ", %s",
              version, reading->version, type_name(reading->metadata.schema).text);
    error_hint(error, "Choose versions between which columns were only added.");
    return STATUS_FAILED;
}

/* Adds and removes */

/* An action under a key that leaves its deletion vector out. */
typedef struct {
    FileAction key;
    const FileAction *action;
} PathEntry;

static PathEntry path_entry(const FileAction *action)
{
    const Text path = action->decoded_path;
    return (PathEntry){{.decoded_path = path, .identity_hash = hash_text(path)}, action};
}

/* Appends, in the likeness of `change`, the rows that are live in `files` but not in `others`. */
static Status append_difference(const FileActionList *files, const FileActionList *others,
                                ChangedFile change, Arena *arena, ChangedFileList *out,
                                Error *error)
{
    if (files->count == 0) return STATUS_OK;
    PathEntry *entries = ARENA_ARRAY(arena, PathEntry, others->count, error);
    NEED(entries);
    FileActionList keys = {0};
    for (uint32_t i = 0; i < others->count; i++) {
        entries[i] = path_entry(others->items[i]);
        TRY(LIST_APPEND(arena, error, &keys, &entries[i].key));
    }
    FileSet paths = {0};
    if (keys.count) TRY(file_set_create(&keys, arena, &paths, error));
    for (uint32_t i = 0; i < files->count; i++) {
        const PathEntry entry = path_entry(files->items[i]);
        const PathEntry *other =
            keys.count ? (const PathEntry *)file_set_find(&paths, &entry.key) : NULL;
        change.action = entry.action;
        change.only = other ? other->action->deletion_vector : NULL;
        if (other && (!change.only || file_action_same(entry.action, other->action))) continue;
        TRY(LIST_APPEND(arena, error, out, change));
    }
    return STATUS_OK;
}

static Status append_both_ways(const FileActionList *before, const FileActionList *after,
                               ChangedFile change, Arena *arena, ChangedFileList *out, Error *error)
{
    change.change_type = "delete";
    TRY(append_difference(before, after, change, arena, out, error));
    change.change_type = "insert";
    return append_difference(after, before, change, arena, out, error);
}

Status changed_files_between(const Snapshot *from, const Snapshot *to, Arena *arena,
                             const Snapshot **reading, ChangedFileList *out, Error *error)
{
    const Snapshot *earlier = from->version < to->version ? from : to;
    *reading = earlier == from ? to : from;
    *out = (ChangedFileList){0};
    TRY(check_fit(&earlier->metadata, earlier->version, *reading, FIT_AS_STORED,
                  ERROR_DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA, error));
    return append_both_ways(&from->files, &to->files, (ChangedFile){0}, arena, out, error);
}

/* The feed */

typedef struct {
    const Snapshot *reading;
    Arena *arena;
    Arena *scratch;
    ChangedFileList *files;
    Protocol protocol; /* As of the commit at hand. */
} Feed;

static Status open_version(const Snapshot *table, int64_t version, Arena *arena,
                           const Snapshot **out, Error *error)
{
    *out = table;
    if (version == table->version) return STATUS_OK;
    return snapshot_open(table->runtime, NULL, table->folder, (AsOf){AS_OF_VERSION, version}, arena,
                         out, error);
}

static Status check_recorded(const Metadata *metadata, int64_t version, Error *error)
{
    if (feed_is_on(metadata)) return STATUS_OK;
    error_set(error, ERROR_DELTA_MISSING_CHANGE_DATA,
              "change data was not recorded for version %" PRId64, version);
    error_hint(error, "The table property delta.enableChangeDataFeed starts the feed. table_diff "
                      "compares two versions without one.");
    return STATUS_FAILED;
}

/* Spark's MERGE may rewrite files although it changes no row, and then has no change data. */
static Status is_idle_merge(Text commit_info, Arena *scratch, bool *out, Error *error)
{
    static const char *const counts[] = {"numTargetRowsInserted", "numTargetRowsUpdated",
                                         "numTargetRowsDeleted"};
    *out = false;
    if (commit_info.length == 0) return STATUS_OK;
    const Json *info = json_parse(commit_info, scratch, error);
    NEED(info);
    Text operation;
    *out = json_as_text(json_member(info, "operation"), &operation) && text_is(operation, "MERGE");
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const Json *count = json_member(json_member(info, "operationMetrics"), counts[i]);
        *out &= count && text_is(count->text, "0");
    }
    return STATUS_OK;
}

/* A remove need not repeat its file's size and partition values. The version before has them. */
static Status complete_removes(const Feed *feed, int64_t version, FileActionList *removes,
                               Error *error)
{
    FileSet live = {0};
    for (uint32_t i = 0; i < removes->count; i++) {
        const FileAction *remove = removes->items[i];
        const bool lacks_values =
            feed->reading->metadata.partition_columns.count && !remove->partition_values.count;
        if (remove->size >= 0 && !lacks_values) continue;
        if (!live.slots) {
            const Snapshot *before;
            TRY(open_version(feed->reading, version - 1, feed->arena, &before, error));
            TRY(file_set_create(&before->files, feed->scratch, &live, error));
        }
        removes->items[i] = file_set_find(&live, remove);
        if (removes->items[i]) continue;
        return FAIL(error, ERROR_INVALID_DELTA_LOG,
                    "version %" PRId64 " removes %.*s, which the table did not hold", version,
                    TEXT_ARGUMENT(remove->path));
    }
    return STATUS_OK;
}

/* The name of a column of `new` that files written under `old` hold elsewhere, or NULL. */
static const char *find_moved_column(const Metadata *old, const Metadata *new)
{
    for (uint32_t i = 0; i < new->schema->field_count; i++) {
        const Field *field = &new->schema->fields[i];
        const Field *stored = find_stored_field(old->schema, field);
        if (!stored) {
            if (type_find_field(old->schema, field->name) >= 0) return field->name;
            continue;
        }
        const uint32_t position = (uint32_t)(stored - old->schema->fields);
        if ((metadata_partition_position(old, position) < 0) !=
            (metadata_partition_position(new, i) < 0)) {
            return field->name;
        }
    }
    return NULL;
}

/* REPLACE and RESTORE remove files that were written under the metadata before their own. A column
 * that those hold elsewhere would read as NULL. */
static Status check_removed_rows_fit(const Feed *feed, int64_t version, Error *error)
{
    const Snapshot *before;
    if (open_version(feed->reading, version - 1, feed->scratch, &before, error) != STATUS_OK) {
        /* After a cleanup of the log, there is nothing to compare with. */
        return error->error_class == ERROR_DELTA_VERSION_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
    }
    const char *moved = find_moved_column(&before->metadata, &feed->reading->metadata);
    if (!moved) return STATUS_OK;
    error_set(error, ERROR_DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE,
              "version %" PRId64 " changed where `%s` is stored, so the rows that it deleted "
              "cannot be read",
              version, moved);
    error_hint(error, "Start at the next version, and read this one with VERSION AS OF.");
    return STATUS_FAILED;
}

static Status append_commit(const Feed *feed, const LogEntry *entry, ChangedFile change,
                            Error *error)
{
    for (uint32_t i = 0; i < entry->change_files.count; i++) {
        change.action = entry->change_files.items[i];
        TRY(LIST_APPEND(feed->arena, error, feed->files, change));
    }
    bool is_idle;
    TRY(is_idle_merge(entry->commit_info, feed->scratch, &is_idle, error));
    if (entry->change_files.count || is_idle) return STATUS_OK;

    FileActionList removes = {0}, adds = {0};
    for (uint32_t i = 0; i < entry->files.count; i++) {
        const FileAction *file = entry->files.items[i];
        FileActionList *list = file->is_remove ? &removes : &adds;
        if (file->changes_data) TRY(LIST_APPEND(feed->scratch, error, list, file));
    }
    if (entry->metadata.length && removes.count) {
        TRY(check_removed_rows_fit(feed, change.version, error));
    }
    TRY(complete_removes(feed, change.version, &removes, error));
    return append_both_ways(&removes, &adds, change, feed->arena, feed->files, error);
}

static Status read_commit(Feed *feed, CommitTime commit, Error *error)
{
    const Snapshot *reading = feed->reading;
    TRY(runtime_check_canceled(reading->runtime, error));
    arena_reset(feed->scratch);
    const char *path = log_file_path(reading->folder, commit.version, "json", feed->scratch, error);
    NEED(path);
    LogEntry entry = {0};
    TRY(log_entry_read(reading->runtime->store, path, feed->scratch, feed->arena, &entry, error));
    if (entry.protocol.length) {
        TRY(protocol_parse(entry.protocol, feed->arena, &feed->protocol, error));
    }
    if (entry.metadata.length) {
        Metadata metadata;
        TRY(metadata_parse(entry.metadata, feed->scratch, &metadata, error));
        TRY(column_mapping_resolve(&feed->protocol, &metadata, feed->scratch, error));
        TRY(check_recorded(&metadata, commit.version, error));
        TRY(check_fit(&metadata, commit.version, reading, FIT_AS_DECLARED,
                      ERROR_DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE, error));
    }
    const ChangedFile change = {.version = commit.version, .millis = commit.millis};
    return append_commit(feed, &entry, change, error);
}

static bool maps_columns(const Snapshot *snapshot)
{
    return column_mapping_mode(&snapshot->metadata) != MAPPING_NONE;
}

Status changed_files_of_feed(const Snapshot *latest, int64_t first, int64_t last, Arena *arena,
                             const Snapshot **reading, ChangedFileList *out, Error *error)
{
    *out = (ChangedFileList){0};
    *reading = latest;
    if (last < first) return STATUS_OK;
    const Snapshot *start;
    TRY(open_version(latest, first, arena, &start, error));
    TRY(check_recorded(&start->metadata, first, error));
    /* As in Spark, where columns can be renamed and dropped the range's own schema applies. */
    if (maps_columns(latest) || maps_columns(start)) {
        TRY(open_version(latest, last, arena, reading, error));
    }
    TRY(check_fit(&start->metadata, first, *reading, FIT_AS_DECLARED,
                  ERROR_DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA, error));

    LogListing listing;
    TRY(history_list_from(latest, first, arena, &listing, error));
    Feed feed = {*reading, arena, arena_child(arena, error), out, start->protocol};
    const LogReading log = {latest->runtime->store,   latest->folder, "json", first, last,
                            arena_child(arena, error)};
    NEED(feed.scratch && log.ahead);
    int64_t next = first;
    for (uint32_t i = 0; i < listing.commits.count && next <= last; i++) {
        if (listing.commits.items[i].version != next) continue;
        TRY(history_look_ahead(&log, next, error));
        TRY(read_commit(&feed, listing.commits.items[i], error));
        next++;
    }
    if (next > last) return STATUS_OK;
    return FAIL(error, ERROR_DELTA_VERSIONS_NOT_CONTIGUOUS,
                "the log no longer holds the commit of version %" PRId64, next);
}
