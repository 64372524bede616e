/* commit.c: puts a transaction's actions into the log, exactly once.
 *
 * Each round reads the log's next version. If that is there, it is either this transaction's own,
 * from a put whose reply was lost, or a winner's, which is checked and passed. If it is not there,
 * the round tries to put it. So a put's reply is needed only when it says success. */
#include "delta/transaction_state.h"

#include "base/system.h"
#include "delta/checkpoint.h"
#include "delta/checksum.h"
#include "delta/clustering.h"
#include "delta/log_upkeep.h"
#include "delta/table_properties.h"

#include <inttypes.h>
#include <time.h>

enum {

    COMMITS_PER_COMPACTION = 20, /* Only where checkpoints lie further apart than that. */
    MOST_LOST_RACES = 1000,
    MOST_FAILED_PUTS = 3,
    FIRST_PAUSE_MICROS = 500,
    LONGEST_PAUSE_MICROS = 64000,
};

typedef struct {
    Transaction *transaction;
    const Operation *operation;
    char id[UUID_TEXT_SIZE];
    CommitPlace place; /* The one to read or to put next. */
    uint32_t lost_races;
    uint32_t failed_puts;
    bool is_done;
} Commit;

/* Reads the next version, and if it is there, either finishes or moves past it. */
static Status look_at_version(Commit *commit, const char *path, Arena *scratch, bool *is_taken,
                              Error *error)
{
    Transaction *transaction = commit->transaction;
    LogEntry winner = {0};
    *is_taken = log_entry_read(transaction->runtime->store, path, scratch, scratch, &winner,
                               error) == STATUS_OK;
    if (!*is_taken) return error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;

    /* Whoever has this version, no put of ours can still arrive there. */
    commit->is_done =
        winner.commit_info.length &&
        memmem(winner.commit_info.data, winner.commit_info.length, commit->id, strlen(commit->id));
    transaction->may_have_committed = commit->is_done;
    if (commit->is_done) return STATUS_OK;
    TRY(conflicts_check(transaction, &winner, commit->place.version, scratch, error));
    return commit_place_pass(&commit->place, &winner, scratch, error);
}

/* A free version is not enough: the table may have been dropped, made again, or had the start of
 * its log cleaned up. */
static Status check_same_table(const Transaction *transaction, Error *error)
{
    bool is_same;
    if (transaction->snapshot) {
        TRY(snapshot_is_anchored(transaction->snapshot, &is_same, error));
        if (is_same) return STATUS_OK;
        return FAIL(error, ERROR_DELTA_METADATA_CHANGED,
                    "%s was deleted or replaced while this statement ran", transaction->folder);
    }
    bool exists;
    TRY(table_exists(transaction->runtime, transaction->folder, &exists, error));
    if (!exists) return STATUS_OK;
    return FAIL(error, ERROR_DELTA_PROTOCOL_CHANGED, "another writer has created a table at %s",
                transaction->folder);
}

/* A random while, so that writers which collided do not meet again. */
static Status back_off(uint32_t attempts, Error *error)
{
    uint32_t random;
    TRY(random_bytes(&random, sizeof random, error));
    const uint32_t longest = MIN(FIRST_PAUSE_MICROS << MIN(attempts, 16), LONGEST_PAUSE_MICROS);
    nanosleep(&(struct timespec){.tv_nsec = (long)(random % longest) * 1000}, NULL);
    return STATUS_OK;
}

/* Succeeds also if the put has to be looked into, or tried again. */
static Status put_version(Commit *commit, const char *path, Arena *scratch, Error *error)
{
    Transaction *transaction = commit->transaction;
    Store *store = transaction->runtime->store;
    Buffer *content = buffer_create(scratch, error);
    NEED(content);
    TRY(commit_content_write(transaction, commit->operation, commit->id, &commit->place, scratch,
                             content, error));
    const Text text = buffer_text(content);
    StoreWriter *writer;
    TRY(store->create(store, path, PUT_IF_ABSENT, scratch, &writer, error));
    TRY(writer->append(writer, text.data, text.length, error));

    /* Even "already exists" may be the answer to a store's second try at the same put. */
    transaction->may_have_committed = true;
    commit->is_done = writer->finish(writer, error) == STATUS_OK;
    if (commit->is_done) return STATUS_OK;
    if (error->error_class == ERROR_PATH_ALREADY_EXISTS) {
        return back_off(commit->lost_races++, error);
    }
    /* Finding it there would not tell that it will stay. */
    if (error->error_class == ERROR_FILE_NOT_SYNCED) return STATUS_FAILED;
    commit->failed_puts++;
    return STATUS_OK;
}

/* The version is free, and `put_error` is why the last put failed, if one has. */
static Status check_worth_trying(Commit *commit, const Error *put_error, Error *error)
{
    Transaction *transaction = commit->transaction;
    const bool is_refused =
        commit->failed_puts && (put_error->error_class == ERROR_DISK_FULL ||
                                put_error->error_class == ERROR_STORE_ACCESS_DENIED);
    /* A put that was refused, unlike one that timed out, does not arrive late. */
    if (is_refused && commit->failed_puts == 1) transaction->may_have_committed = false;
    if (is_refused || commit->failed_puts >= MOST_FAILED_PUTS) {
        *error = *put_error;
        return STATUS_FAILED;
    }
    if (commit->lost_races >= MOST_LOST_RACES) {
        return FAIL(error, ERROR_DELTA_MAX_COMMIT_RETRIES_EXCEEDED,
                    "other writers of %s came first %d times in a row", transaction->folder,
                    MOST_LOST_RACES);
    }
    TRY(runtime_check_canceled(transaction->runtime, error));
    return check_same_table(transaction, error);
}

static Status put_commit(Commit *commit, Arena *scratch, Error *error)
{
    TRY(commit_place_first(commit->transaction, scratch, &commit->place, error));
    Error put_error = {0};
    while (!commit->is_done) {
        arena_reset(scratch);
        const char *path = log_file_path(commit->transaction->folder, commit->place.version, "json",
                                         scratch, error);
        NEED(path);
        bool is_taken;
        TRY(look_at_version(commit, path, scratch, &is_taken, error));
        if (is_taken) continue;
        TRY(check_worth_trying(commit, &put_error, error));
        if (put_version(commit, path, scratch, &put_error) != STATUS_OK) {
            *error = put_error;
            return STATUS_FAILED;
        }
    }
    return STATUS_OK;
}

static Status open_committed(const Commit *commit, Arena *arena, const Snapshot **out, Error *error)
{
    const Transaction *transaction = commit->transaction;
    const Snapshot *base = transaction->snapshot;
    /* An outline cannot follow what other writers did. */
    if (base && (!base->is_outline || commit->place.version == base->version + 1))
        return snapshot_advance(base, commit->place.version, arena, out, error);
    return snapshot_open(transaction->runtime, NULL, transaction->folder,
                         (AsOf){AS_OF_VERSION, commit->place.version}, arena, out, error);
}

static void warn_failed(const Commit *commit, const char *what, const Error *error)
{
    runtime_warn(commit->transaction->runtime,
                 "version %" PRId64 " is committed, but its %s failed: %s", commit->place.version,
                 what, error->message);
}

static void follow_up(const Commit *commit, Arena *scratch)
{
    Error error;
    const Snapshot *snapshot;
    if (open_committed(commit, scratch, &snapshot, &error) != STATUS_OK) {
        warn_failed(commit, "checksum", &error);
        return;
    }
    if (checksum_write(snapshot, commit->id, scratch, &error) != STATUS_OK) {
        warn_failed(commit, "checksum", &error);
    }
    const int64_t interval = checkpoint_interval(&snapshot->metadata);
    if (snapshot->version == 0 || interval <= 0) return;
    const int64_t since_checkpoint = snapshot->version % interval;
    if (since_checkpoint == 0) {
        if (snapshot_complete(snapshot, scratch, &snapshot, &error) != STATUS_OK ||
            checkpoint_write(snapshot, &error) != STATUS_OK) {
            warn_failed(commit, "checkpoint", &error);
        } else if (log_clean_up(snapshot, scratch, &error) != STATUS_OK) {
            warn_failed(commit, "log cleanup", &error);
        }
    } else if (since_checkpoint % COMMITS_PER_COMPACTION == 0 &&
               log_compact(snapshot, snapshot->version - COMMITS_PER_COMPACTION + 1, scratch,
                           &error) != STATUS_OK) {
        warn_failed(commit, "log compaction", &error);
    }
}

Status transaction_commit(Transaction *transaction, const Operation *operation, int64_t *version,
                          Error *error)
{
    Commit commit = {transaction, operation};
    TRY(uuid_generate(commit.id, error));
    TRY(transaction_check_clustering(transaction, error));
    TRY(transaction_store_vectors(transaction, error));
    TRY(transaction_backfill_row_ids(transaction, error));
    Arena *scratch = arena_child(transaction->arena, error);
    NEED(scratch);

    const Status status = put_commit(&commit, scratch, error);
    if (status == STATUS_OK) {
        transaction->runtime->has_committed = true;
        if (version) *version = commit.place.version;
        follow_up(&commit, scratch);
    } else if (transaction->may_have_committed) {
        error_set(error, ERROR_COMMIT_STATE_UNKNOWN,
                  "version %" PRId64 " of %s may or may not have been committed: %s",
                  commit.place.version, transaction->folder, error->message);
        error_hint(error, "Look at DESCRIBE HISTORY before you run the statement again.");
    }
    arena_release(scratch);
    return status;
}
