/* Replay, checkpoints, features and the snapshot cache, on logs written from the protocol. */
#include "delta/checkpoint.h"
#include "delta/transaction.h"
#include "support/delta_fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define ID FIELD("id", "long")
#define START PLAIN_PROTOCOL METADATA(ID, "", "")
#define VECTOR(name)                                                                               \
    ",'deletionVector':{'storageType':'u','pathOrInlineDv':'" name "','offset':1,"                 \
    "'sizeInBytes':36,'cardinality':2}"
#define FEATURES(readers, writers)                                                                 \
    "{'protocol':{'minReaderVersion':3,'minWriterVersion':7,'readerFeatures':[" readers            \
    "],'writerFeatures':[" writers "]}}\n"
#define VERSIONS(reader, writer)                                                                   \
    "{'protocol':{'minReaderVersion':" #reader ",'minWriterVersion':" #writer "}}\n"

static const char *live_paths(Fixture *fixture)
{
    return list_paths(fixture, &open_table(fixture)->files);
}

static const char *removed_paths(Fixture *fixture, const Snapshot *snapshot)
{
    FileActionList removed;
    ASSERT_OK(fixture, snapshot_tombstones(snapshot, &fixture->arena, &removed, &fixture->error));
    return list_paths(fixture, &removed);
}

static void assert_refused(Fixture *fixture, AsOf as_of, ErrorClass expected)
{
    const Snapshot *snapshot;
    ASSERT_FAILS(fixture, try_open(fixture, as_of, &snapshot), expected);
}

static void write_checkpoint(Fixture *fixture)
{
    ASSERT_OK(fixture, checkpoint_write(open_table(fixture), &fixture->error));
}

static void newest_action_on_a_file_wins(void **state)
{
    Fixture *fixture = *state;
    put_commit(fixture, 0, START ADD("a") ADD("b") ADD("c"));
    put_commit(fixture, 1, REMOVE("a") REMOVE("b"));
    put_commit(fixture, 2, ADD("a") ADD("c"));
    const Snapshot *snapshot = open_table(fixture);
    assert_string_equal(list_paths(fixture, &snapshot->files), "a c");
    assert_string_equal(removed_paths(fixture, snapshot), "b");
    ASSERT_OK(fixture, try_open(fixture, (AsOf){AS_OF_VERSION, 1}, &snapshot));
    assert_string_equal(list_paths(fixture, &snapshot->files), "c");
    assert_refused(fixture, (AsOf){AS_OF_VERSION, 3}, ERROR_DELTA_VERSION_NOT_FOUND);
    assert_refused(fixture, (AsOf){AS_OF_VERSION, -1}, ERROR_DELTA_VERSION_NOT_FOUND);
}

static void paths_are_decoded_exactly_once(void **state)
{
    Fixture *fixture = *state;
    put_commit(fixture, 0, START ADD("p=a%2520b/x+y") ADD("file:///else/w%20here") ADD("/gone"));
    put_commit(fixture, 1, REMOVE("file:/gone"));
    const Snapshot *snapshot = open_table(fixture);
    assert_int_equal(snapshot->files.count, 2);
    assert_string_equal(snapshot_file_path(snapshot, 0, &fixture->arena, &fixture->error),
                        fixture_path(fixture, "p=a%20b/x+y"));
    assert_string_equal(snapshot_file_path(snapshot, 1, &fixture->arena, &fixture->error),
                        "/else/w here");
}

static void a_file_is_its_path_and_its_deletion_vector(void **state)
{
    Fixture *fixture = *state;
    put_commit(fixture, 0,
               FEATURES("'deletionVectors'", "'deletionVectors'") METADATA(ID, "", "") ADD("a"));
    put_commit(fixture, 1, ADD_WITH("a", VECTOR("one")) REMOVE("a"));
    put_commit(fixture, 2,
               ADD_WITH("a", ",'stats':'{`numRecords`:10}'" VECTOR("two"))
                   REMOVE_WITH("a", VECTOR("one")));
    put_commit(fixture, 3, REMOVE("a"));
    for (int pass = 0; pass < 2; pass++) {
        const Snapshot *snapshot = open_table(fixture);
        assert_int_equal(snapshot->files.count, 1);
        assert_true(text_is(snapshot->files.items[0]->deletion_vector->location, "two"));
        assert_int_equal(snapshot_row_count(snapshot, NULL), 8);
        if (pass == 0) write_checkpoint(fixture);
    }
    Transaction *transaction;
    ASSERT_OK(fixture, transaction_begin(open_table(fixture), &fixture->arena, &transaction,
                                         &fixture->error));
    ASSERT_OK(fixture, transaction_remove_all(transaction, &fixture->error));
    ASSERT_OK(fixture,
              transaction_commit(transaction, &(Operation){"DELETE"}, NULL, &fixture->error));
    assert_string_equal(live_paths(fixture), "");
}

static void unknown_actions_and_fields_are_ignored(void **state)
{
    Fixture *fixture = *state;
    put_commit(fixture, 0,
               START "{'future':{'path':'x'}}\n\n{'remove':null,'add':{'path':'a','size':1,'tags':"
                     "null,'new':[{}]}}");
    assert_string_equal(live_paths(fixture), "a");
}

static void a_damaged_log_is_refused(void **state)
{
    static const struct {
        const char *commit;
        ErrorClass expected;
    } cases[] = {
        {START "{'add':{'path':'a','si", ERROR_INVALID_DELTA_LOG},
        {START "{'add':{'size':1}}", ERROR_INVALID_DELTA_LOG},
        {START "{'add':{'path':'a'}}", ERROR_INVALID_DELTA_LOG},
        {START "{'add':[]}", ERROR_INVALID_DELTA_LOG},
        {START ADD("a%00b"), ERROR_INVALID_DELTA_LOG},
        {PLAIN_PROTOCOL METADATA(ID, "'other'", ""), ERROR_INVALID_DELTA_LOG},
        {PLAIN_PROTOCOL METADATA(FIELD("d", "decimal(39,0)"), "", ""), ERROR_INVALID_DELTA_LOG},
        {PLAIN_PROTOCOL, ERROR_DELTA_STATE_RECOVER_ERROR},
        {METADATA(ID, "", ""), ERROR_DELTA_STATE_RECOVER_ERROR},
    };
    Fixture *fixture = *state;
    assert_refused(fixture, (AsOf){0}, ERROR_DELTA_TABLE_NOT_FOUND);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_commit(fixture, 0, cases[i].commit);
        assert_refused(fixture, (AsOf){0}, cases[i].expected);
    }
    put_commit(fixture, 0, START ADD("a"));
    put_commit(fixture, 2, ADD("b"));
    assert_refused(fixture, (AsOf){0}, ERROR_DELTA_VERSIONS_NOT_CONTIGUOUS);
    remove_file(fixture, log_name(fixture, 0, "json"));
    assert_refused(fixture, (AsOf){0}, ERROR_DELTA_TRUNCATED_TRANSACTION_LOG);
}

static void features_are_refused_by_name_where_they_are_used(void **state)
{
    static const struct {
        const char *commit;
        const char *stops_reads;
        const char *stops_writes;
    } cases[] = {
        {VERSIONS(2, 6) METADATA(ID, "", "'delta.columnMapping.mode':'none'")},
        {FEATURES("'timestampNtz'", "'timestampNtz','appendOnly'") METADATA(ID, "", "")},
        {VERSIONS(4, 7) METADATA(ID, "", ""), "reader version 4"},
        {VERSIONS(1, 8) METADATA(ID, "", ""), NULL, "writer version 8"},
        {FEATURES("'future'", "'future'") METADATA(FIELD("g", "geometry"), "", ""), "future"},
        {FEATURES("", "'future'") METADATA(ID, "", ""), NULL, "future"},
        {FEATURES("'catalogManaged'", "'catalogManaged'") METADATA(ID, "", ""), "catalogManaged"},
        {FEATURES("", "'icebergCompatV2'") METADATA(ID, "", "'delta.enableIcebergCompatV2':'true'"),
         NULL, "icebergCompatV2"},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_commit(fixture, 0, cases[i].commit);
        const Snapshot *snapshot;
        Status status = try_open(fixture, (AsOf){0}, &snapshot);
        const char *expected = cases[i].stops_reads;
        if (!expected) {
            ASSERT_OK(fixture, status);
            Transaction *transaction;
            status = transaction_begin(snapshot, &fixture->arena, &transaction, &fixture->error);
            expected = cases[i].stops_writes;
        }
        assert_int_equal(status, expected ? STATUS_FAILED : STATUS_OK);
        if (expected) assert_non_null(strstr(fixture->error.message, expected));
    }
}

static void a_checkpoint_carries_the_whole_state(void **state)
{
    Fixture *fixture = *state;
    put_commit(fixture, 0,
               PLAIN_PROTOCOL METADATA(
                   ID "," FIELD("p", "string"), "'p'",
                   "'owner':'me'") "{'commitInfo':{'operation':'WRITE'}}\n{'txn':{'appId':'x','"
                                   "version':9}}\n"
                                   "{'domainMetadata':{'domain':'kept','configuration':'1','"
                                   "removed':false}}\n"
                                   "{'domainMetadata':{'domain':'gone','configuration':'2','"
                                   "removed':false}}\n" ADD_WITH(
                                       "a%20b", ",'partitionValues':{'p':null},'tags':{'k':'v'},'"
                                                "baseRowId':7,'stats':'{`numRecords`:3}'"));
    put_commit(
        fixture, 1,
        "{'txn':{'appId':'x','version':4}}\n"
        "{'domainMetadata':{'domain':'gone','configuration':'2','removed':true}}\n" REMOVE_WITH(
            "expired", ",'deletionTimestamp':1000")
            REMOVE_WITH("recent", ",'deletionTimestamp':9000000000000"));
    write_checkpoint(fixture);
    remove_file(fixture, log_name(fixture, 0, "json"));

    const Snapshot *snapshot = open_table(fixture);
    assert_string_equal(properties_get(&snapshot->metadata.configuration, "owner"), "me");
    assert_int_equal(snapshot->metadata.partition_columns.items[0], 1);
    assert_int_equal(snapshot->applications.count, 1);
    assert_int_equal(snapshot->applications.items[0].version, 4);
    assert_int_equal(snapshot->domains.count, 1);
    assert_string_equal(snapshot->domains.items[0].name, "kept");
    assert_string_equal(removed_paths(fixture, snapshot), "recent");
    assert_int_equal(snapshot->files.count, 1);
    const FileAction *file = snapshot->files.items[0];
    assert_true(text_is(file->path, "a%20b") && text_is(file->tags.items[0].value, "v"));
    assert_null(file->partition_values.items[0].value.data);
    assert_int_equal(file->base_row_id, 7);
    assert_int_equal(file->record_count, 3);
    assert_refused(fixture, (AsOf){AS_OF_VERSION, 0}, ERROR_DELTA_VERSION_NOT_FOUND);
}

static void a_large_checkpoint_keeps_every_file_in_order(void **state)
{
    Fixture *fixture = *state;
    Buffer *commit = buffer_create(&fixture->arena, &fixture->error);
    buffer_print(commit, START);
    for (int i = 0; i < 20000; i++) {
        buffer_printf(commit, ADD("%d"), i);
    }
    put_commit(fixture, 0, commit->data);
    const char *expected = live_paths(fixture);
    write_checkpoint(fixture);
    put_commit(fixture, 0, "");
    assert_string_equal(live_paths(fixture), expected);
}

static void bad_hints_and_bad_checkpoints_are_passed_over(void **state)
{
    static const char *const hints[] = {"", "{'version':", "{'version':1}", "{'version':99}",
                                        "{'version':-3}"};
    Fixture *fixture = *state;
    put_commit(fixture, 0, START ADD("a"));
    put_commit(fixture, 1, ADD("b"));
    put_commit(fixture, 2, REMOVE("a"));
    write_checkpoint(fixture);
    put_commit(fixture, 3, ADD("c"));
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        put_file(fixture, "_delta_log/_last_checkpoint", hints[i]);
        assert_string_equal(live_paths(fixture), "b c");
    }

    /* Sound in itself, so only its name shows that the file c is in a part that is missing. */
    const char *part = log_name(fixture, 3, "checkpoint.0000000001.0000000002.parquet");
    assert_int_equal(rename(fixture_path(fixture, log_name(fixture, 2, "checkpoint.parquet")),
                            fixture_path(fixture, part)),
                     0);
    put_file(fixture, "_delta_log/_last_checkpoint", "{'version':3,'parts':2}");
    assert_string_equal(live_paths(fixture), "b c");

    int warnings;
    count_warnings(fixture, &warnings);
    put_file(fixture, log_name(fixture, 3, "checkpoint.parquet"), "PAR1");
    assert_string_equal(live_paths(fixture), "b c");
    assert_int_equal(warnings, 1);
}

static const Snapshot *open_cached(Fixture *fixture, SnapshotCache *cache)
{
    const Snapshot *snapshot;
    ASSERT_OK(fixture, snapshot_open(&fixture->runtime, cache, fixture->folder, (AsOf){0},
                                     &fixture->arena, &snapshot, &fixture->error));
    return snapshot;
}

static void the_cache_reads_only_new_commits_and_notices_a_new_table(void **state)
{
    Fixture *fixture = *state;
    SnapshotCache *cache = snapshot_cache_create(&fixture->arena, &fixture->error);
    put_commit(fixture, 0, START ADD("a"));
    put_commit(fixture, 1, ADD("b"));
    const Snapshot *first = open_cached(fixture, cache);
    assert_ptr_equal(open_cached(fixture, cache), first);

    put_commit(fixture, 0, "not read again");
    put_commit(fixture, 2, REMOVE("a") ADD("c"));
    assert_string_equal(list_paths(fixture, &open_cached(fixture, cache)->files), "b c");

    /* Another table, with a last commit of the same number and size. */
    put_commit(fixture, 0, START ADD("x"));
    put_commit(fixture, 1, ADD("y"));
    put_commit(fixture, 2, REMOVE("x") ADD("z"));
    assert_string_equal(list_paths(fixture, &open_cached(fixture, cache)->files), "y z");
    assert_string_equal(list_paths(fixture, &first->files), "a b");
}

static void set_commit_time(Fixture *fixture, int version, time_t seconds)
{
    const struct timespec times[] = {{seconds}, {seconds}};
    const char *path = fixture_path(fixture, log_name(fixture, version, "json"));
    assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
}

static int64_t version_at(Fixture *fixture, int64_t millis)
{
    const Snapshot *snapshot;
    ASSERT_OK(fixture, try_open(fixture, (AsOf){AS_OF_TIMESTAMP, millis * 1000}, &snapshot));
    return snapshot->version;
}

static void a_timestamp_finds_the_version_of_its_time(void **state)
{
    static const time_t seconds[] = {100, 200, 150, 300};
    Fixture *fixture = *state;
    for (int version = 0; version < 4; version++) {
        put_commit(fixture, version, version ? ADD("a") : START);
        set_commit_time(fixture, version, seconds[version]);
    }
    assert_int_equal(version_at(fixture, 100000), 0);
    assert_int_equal(version_at(fixture, 199999), 0);
    assert_int_equal(version_at(fixture, 200000), 1);
    assert_int_equal(version_at(fixture, 200001), 2);
    assert_int_equal(version_at(fixture, 300000), 3);
    assert_refused(fixture, (AsOf){AS_OF_TIMESTAMP, 99999999},
                   ERROR_DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION);
    assert_refused(fixture, (AsOf){AS_OF_TIMESTAMP, 300001000},
                   ERROR_DELTA_TIMESTAMP_GREATER_THAN_COMMIT);

    put_commit(fixture, 4,
               "{'commitInfo':{'inCommitTimestamp':400000}}\n" METADATA(
                   ID, "",
                   "'delta.enableInCommitTimestamps':'true','delta."
                   "inCommitTimestampEnablementVersion':'4'"));
    assert_int_equal(version_at(fixture, 399999), 3);
    assert_int_equal(version_at(fixture, 400000), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(newest_action_on_a_file_wins),
        FIXTURE_TEST(paths_are_decoded_exactly_once),
        FIXTURE_TEST(a_file_is_its_path_and_its_deletion_vector),
        FIXTURE_TEST(unknown_actions_and_fields_are_ignored),
        FIXTURE_TEST(a_damaged_log_is_refused),
        FIXTURE_TEST(features_are_refused_by_name_where_they_are_used),
        FIXTURE_TEST(a_checkpoint_carries_the_whole_state),
        FIXTURE_TEST(a_large_checkpoint_keeps_every_file_in_order),
        FIXTURE_TEST(bad_hints_and_bad_checkpoints_are_passed_over),
        FIXTURE_TEST(the_cache_reads_only_new_commits_and_notices_a_new_table),
        FIXTURE_TEST(a_timestamp_finds_the_version_of_its_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
