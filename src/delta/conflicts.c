/* conflicts.c: whether a transaction can follow a commit that it did not see.
 *
 * The checks are Delta's, in Delta's order. Where Spark judges a file by its
 * partition values alone, statistics count here too, so writes to disjoint ranges of one partition
 * pass each other. */
#include "delta/transaction_state.h"

#include "delta/row_tracking.h"
#include "delta/statistics.h"
#include "expr/prune.h"

#include <inttypes.h>

bool error_is_conflict(ErrorClass error_class)
{
    switch (error_class) {
    case ERROR_CONCURRENT_CATALOG_CHANGE:
    case ERROR_DELTA_CONCURRENT_APPEND:
    case ERROR_DELTA_CONCURRENT_DELETE_DELETE:
    case ERROR_DELTA_CONCURRENT_DELETE_READ:
    case ERROR_DELTA_CONCURRENT_TRANSACTION:
    case ERROR_DELTA_MAX_COMMIT_RETRIES_EXCEEDED:
    case ERROR_DELTA_METADATA_CHANGED:
    case ERROR_DELTA_PROTOCOL_CHANGED:
        return true;
    default:
        return false;
    }
}

static Status conflict(const Transaction *transaction, int64_t version, ErrorClass error_class,
                       const char *deed, Error *error)
{
    error_set(error, error_class, "another writer committed version %" PRId64 " of %s, which %s",
              version, transaction->folder, deed);
    error_hint(error, "This statement changed nothing. Run it again.");
    return STATUS_FAILED;
}

/* Whether any of the adds may hold a row that the transaction asked for. */
static Status any_is_read(const Transaction *transaction, const FileActionList *files,
                          Arena *scratch, bool *out, Error *error)
{
    *out = files->count && transaction->reads_all;
    if (*out || files->count == 0 || transaction->read_predicates.count == 0) return STATUS_OK;
    Zones zones;
    TRY(file_zones_create(transaction->runtime, &transaction->snapshot->metadata, files, scratch,
                          &zones, error));
    for (uint32_t i = 0; i < transaction->read_predicates.count && !*out; i++) {
        uint8_t *may_match;
        TRY(prune_zones(transaction->runtime, transaction->read_predicates.items[i], &zones,
                        scratch, &may_match, error));
        *out = memchr(may_match, 1, files->count) != NULL;
    }
    return STATUS_OK;
}

static Status check_removes(const Transaction *transaction, const FileActionList *removes,
                            int64_t version, Arena *scratch, Error *error)
{
    if (!transaction->reads_all && !transaction->read_predicates.count &&
        !transaction->removed.count)
        return STATUS_OK;
    const Snapshot *snapshot;
    TRY(snapshot_complete(transaction->snapshot, scratch, &snapshot, error));
    FileSet removed_by_winner;
    TRY(file_set_create(removes, scratch, &removed_by_winner, error));
    const FileActionList *files = &snapshot->files;
    FileActionList gone = {0};
    bool is_removed_twice = false;
    for (uint32_t i = 0; i < files->count; i++) {
        if (!file_set_find(&removed_by_winner, files->items[i])) continue;
        is_removed_twice |= transaction->removed.count && transaction->is_removed[i];
        TRY(LIST_APPEND(scratch, error, &gone, files->items[i]));
    }
    bool is_read;
    TRY(any_is_read(transaction, &gone, scratch, &is_read, error));
    if (is_read) {
        return conflict(transaction, version, ERROR_DELTA_CONCURRENT_DELETE_READ,
                        "removed a file that this statement read", error);
    }
    if (is_removed_twice) {
        return conflict(transaction, version, ERROR_DELTA_CONCURRENT_DELETE_DELETE,
                        "removed a file that this statement removes", error);
    }
    return STATUS_OK;
}

/* Row ids are no cause for a conflict, as the commit takes new ones. */
static Status check_records(const Transaction *transaction, const LogEntry *winner, int64_t version,
                            Error *error)
{
    for (uint32_t i = 0; i < transaction->applications.count; i++) {
        const char *name = transaction->applications.items[i].application;
        for (uint32_t j = 0; j < winner->applications.count; j++) {
            if (strcmp(name, winner->applications.items[j].application) != 0) continue;
            return conflict(transaction, version, ERROR_DELTA_CONCURRENT_TRANSACTION,
                            "has the same application id", error);
        }
    }
    for (uint32_t i = 0; i < transaction->domains.count; i++) {
        const char *name = transaction->domains.items[i].name;
        if (strcmp(name, ROW_TRACKING_DOMAIN) == 0) continue;
        for (uint32_t j = 0; j < winner->domains.count; j++) {
            if (strcmp(name, winner->domains.items[j].name) != 0) continue;
            return conflict(transaction, version, ERROR_DELTA_CONCURRENT_TRANSACTION,
                            "changed the same metadata domain", error);
        }
    }
    return STATUS_OK;
}

bool is_write_serializable(const Metadata *metadata)
{
    const char *level = properties_get(&metadata->configuration, "delta.isolationLevel");
    return level && name_equal(level, "WriteSerializable");
}

/* Under WriteSerializable, a blind append may count as if it had come after the transaction. It
 * cannot if the transaction sets metadata, which the appended rows might break. */
static Status counts_as_later(const Transaction *transaction, const LogEntry *winner,
                              Arena *scratch, bool *out, Error *error)
{
    *out = false;
    if (!is_write_serializable(&transaction->metadata) || transaction->sets_metadata ||
        winner->commit_info.length == 0) {
        return STATUS_OK;
    }
    const Json *info = json_parse(winner->commit_info, scratch, error);
    NEED(info);
    json_as_boolean(json_member(info, "isBlindAppend"), out);
    return STATUS_OK;
}

/* This is no conflict, since running the write again would double its rows. */
static Status check_outcomes_are_new(const Transaction *transaction, const LogEntry *winner,
                                     int64_t version, Error *error)
{
    for (uint32_t i = 0; transaction->outcome_files && i < winner->files.count; i++) {
        const FileAction *file = winner->files.items[i];
        const FileAction *own = file_set_find(transaction->outcome_files, file);
        if (!own || own->is_remove) continue;
        return FAIL(error, ERROR_INVALID_SPLIT,
                    "an outcome is committed already, as version %" PRId64, version);
    }
    return STATUS_OK;
}

Status conflicts_check(const Transaction *transaction, const LogEntry *winner, int64_t version,
                       Arena *scratch, Error *error)
{
    TRY(check_outcomes_are_new(transaction, winner, version, error));
    if (!transaction->snapshot) {
        return conflict(transaction, version, ERROR_DELTA_PROTOCOL_CHANGED, "created the table",
                        error);
    }
    if (winner->metadata.length && !(winner->protocol.length && transaction->sets_protocol)) {
        return conflict(transaction, version, ERROR_DELTA_METADATA_CHANGED,
                        "changed its schema or properties", error);
    }
    if (winner->protocol.length) {
        return conflict(transaction, version, ERROR_DELTA_PROTOCOL_CHANGED, "changed its protocol",
                        error);
    }

    if (transaction->must_be_next) {
        return conflict(transaction, version, ERROR_DELTA_CONCURRENT_TRANSACTION,
                        "may use the feature that is to be dropped", error);
    }

    /* An add that changes no data holds rows of files that its commit removes. */
    FileActionList adds = {0}, removes = {0};
    for (uint32_t i = 0; i < winner->files.count; i++) {
        const FileAction *file = winner->files.items[i];
        FileActionList *list = file->is_remove ? &removes : &adds;
        if (file->is_remove || file->changes_data) TRY(LIST_APPEND(scratch, error, list, file));
    }
    bool is_later, is_read = false;
    TRY(counts_as_later(transaction, winner, scratch, &is_later, error));
    if (!is_later) TRY(any_is_read(transaction, &adds, scratch, &is_read, error));
    if (is_read) {
        return conflict(transaction, version, ERROR_DELTA_CONCURRENT_APPEND,
                        "added rows that this statement might have read", error);
    }
    if (removes.count) TRY(check_removes(transaction, &removes, version, scratch, error));
    return check_records(transaction, winner, version, error);
}
