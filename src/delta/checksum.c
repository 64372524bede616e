#include "delta/checksum.h"

#include "delta/history.h"
#include "delta/replay.h"

#include <inttypes.h>
#include <stdio.h>

#define RETENTION_KEY "delta.setTransactionRetentionDuration"

/* The end of the file: a last member, with a hash of all that is before it. */
#define SEAL_FORMAT ",\"siltHash\":\"%016" PRIx64 "\"}\n"
enum { SEAL_LENGTH = 32 };

static bool is_sealed(Text text)
{
    if (text.length < SEAL_LENGTH) return false;
    char seal[SEAL_LENGTH + 1];
    snprintf(seal, sizeof seal, SEAL_FORMAT,
             hash_text((Text){text.data, text.length - SEAL_LENGTH}));
    return text_ends_with(text, seal);
}

static bool has_vectors(const Snapshot *snapshot)
{
    return name_list_find(&snapshot->protocol.reader_features, "deletionVectors") >= 0;
}

static void put_applications(const Snapshot *snapshot, Buffer *json)
{
    json_write_key(json, text_of("setTransactions"));
    json_begin_array(json);
    for (uint32_t i = 0; i < snapshot->applications.count; i++) {
        application_write(&snapshot->applications.items[i], json);
    }
    json_end_array(json);
}

Status checksum_write(const Snapshot *snapshot, const char *transaction_id, Arena *scratch,
                      Error *error)
{
    Buffer *json = buffer_create(scratch, error);
    NEED(json);
    json_begin_object(json);
    json_put_string(json, "txnId", transaction_id);
    json_put_integer(json, "tableSizeBytes", (int64_t)snapshot->size);
    json_put_integer(json, "numFiles", snapshot->counts.files);
    json_put_integer(json, "numMetadata", 1);
    json_put_integer(json, "numProtocol", 1);
    if (has_vectors(snapshot)) {
        json_put_integer(json, "numDeletedRecordsOpt", snapshot->counts.deleted_rows);
        json_put_integer(json, "numDeletionVectorsOpt", snapshot->counts.vectors);
    }
    if (has_commit_times(&snapshot->metadata)) {
        CommitTime commit = {snapshot->version};
        TRY(history_commit_time(snapshot, &commit, scratch, error));
        json_put_integer(json, "inCommitTimestampOpt", commit.millis);
    }

    /* Where they expire, a reader's list depends on its clock, so none could be right. */
    const Properties *properties = &snapshot->metadata.configuration;
    if (!properties_get(properties, RETENTION_KEY)) {
        put_applications(snapshot, json);
    }
    json_write_key(json, text_of("domainMetadata"));
    json_begin_array(json);
    for (uint32_t i = 0; i < snapshot->domains.count; i++) {
        domain_write(&snapshot->domains.items[i], json);
    }
    json_end_array(json);

    json_write_key(json, text_of("metadata"));
    json_write_raw(json, snapshot->metadata_json);
    json_write_key(json, text_of("protocol"));
    json_write_raw(json, snapshot->protocol_json);
    buffer_printf(json, SEAL_FORMAT, hash_text(buffer_text(json)));
    TRY(buffer_check(json, error));

    const char *path = log_file_path(snapshot->folder, snapshot->version, "crc", scratch, error);
    NEED(path);
    return store_put(snapshot->runtime->store, path, PUT_IF_ABSENT, buffer_text(json), scratch,
                     error);
}

static Status read_records(const Json *json, Arena *arena, LogEntry *out, Error *error)
{
    const struct {
        const char *key, *action;
        bool is_list;
    } records[] = {{"protocol", "protocol"},
                   {"metadata", "metaData"},
                   {"setTransactions", "txn", true},
                   {"domainMetadata", "domainMetadata", true}};
    Buffer *lines = buffer_create(arena, error);
    NEED(lines);
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        const Json *member = json_member(json, records[i].key);
        const bool is_list = records[i].is_list;
        for (const Json *item = member && is_list ? member->first : member; item;
             item = is_list ? item->next : NULL) {
            action_begin(records[i].action, lines);
            json_write_raw(lines, item->source);
            action_end(lines);
        }
    }
    TRY(buffer_check(lines, error));
    return log_entry_parse(buffer_text(lines), arena, out, error);
}

static bool read_count(const Json *json, const char *key, int64_t *out)
{
    return json_as_integer(json_member(json, key), out) && *out >= 0 && *out <= INT64_MAX / 2;
}

/* Most of its fields are optional, and an absent list is not an empty one. */
static bool read_sums(const Json *json, Snapshot *snapshot)
{
    FileCounts *counts = &snapshot->counts;
    const bool has_domains =
        name_list_find(&snapshot->protocol.writer_features, "domainMetadata") >= 0;
    return read_count(json, "tableSizeBytes", (int64_t *)&snapshot->size) &&
           read_count(json, "numFiles", &counts->files) &&
           (!has_vectors(snapshot) ||
            (read_count(json, "numDeletionVectorsOpt", &counts->vectors) &&
             read_count(json, "numDeletedRecordsOpt", &counts->deleted_rows))) &&
           (!has_domains || json_member(json, "domainMetadata")) &&
           (json_member(json, "setTransactions") ||
            properties_get(&snapshot->metadata.configuration, RETENTION_KEY));
}

Status checksum_read(Snapshot *snapshot, Arena *scratch, Arena *layer, Arena *arena, Error *error)
{
    Store *store = snapshot->runtime->store;
    const char *path = log_file_path(snapshot->folder, snapshot->version, "crc", scratch, error);
    const char *commit = log_file_path(snapshot->folder, snapshot->version, "json", scratch, error);
    NEED(path && commit);
    Text text;
    TRY(store_read(store, path, scratch, &text, error));
    if (!is_sealed(text))
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "%s is not as silt wrote it", path);
    const Json *json = json_parse(text, scratch, error), *info;
    NEED(json);
    TRY(commit_info_read(store, commit, scratch, &info, error));
    Text stated, logged;
    if (!json_as_text(json_member(json, "txnId"), &stated) ||
        !json_as_text(json_member(info, "txnId"), &logged) || !text_equal(stated, logged)) {
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "%s may be of another commit", path);
    }
    LogEntry records = {0};
    TRY(read_records(json, layer, &records, error));
    TRY(replay_build(snapshot, &records, NULL, &(LogEntry){0}, layer, arena, error));
    snapshot->is_outline = true;
    if (read_sums(json, snapshot)) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_DELTA_LOG, "%s is incomplete", path);
}
