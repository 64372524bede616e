#include "history.h"

#include "client.h"

#include <inttypes.h>

static void check_rows(const History *history, SiltSession *session, int64_t version)
{
    Answer rows;
    client_must(session, &rows, "SELECT * FROM t VERSION AS OF %" PRId64, version);
    if (rows.digest != history->digests[version])
        violation("version %" PRId64 " has other rows than its history gives", version);
}

/* A statement that commits nothing must have had nothing to do, or have read what it gave, in a
 * version that came no sooner than all that was acknowledged before it began. */
static bool is_explained(const History *history, const Attempt *attempt)
{
    for (int i = 0; i < history->attempt_count; i++) {
        const Attempt *earlier = &history->attempts[i];
        if (earlier->outcome == OUTCOME_ACKNOWLEDGED &&
            earlier->end_micros < attempt->start_micros && (earlier->version > history->version))
            return false;
    }
    if (attempt->operation.kind == OPERATION_READ)
        return attempt->digest == history->digests[history->version];
    Model changed = history->model;
    model_apply(&changed, &attempt->operation, 0, INT64_MAX);
    return model_digest(&changed) == history->digests[history->version];
}

static void note_explained(const History *history, bool *explained)
{
    for (int i = history->checked_count; i < history->attempt_count; i++) {
        const Attempt *attempt = &history->attempts[i];
        explained[i] = explained[i] || attempt->version || is_explained(history, attempt);
    }
}

static void find_commits(History *history, const Answer *commits)
{
    for (size_t i = 0; i < commits->row_count; i++) {
        const int64_t version = commits->cells[i][0], number = commits->cells[i][1];
        if (number < history->checked_count || number >= history->attempt_count)
            violation("version %" PRId64 " is of no statement that has just run", version);
        Attempt *attempt = &history->attempts[number];
        if (attempt->operation.kind < FIRST_UPKEEP && attempt->version)
            violation("operation %d has committed twice", (int)number);
        if (attempt->operation.kind < FIRST_UPKEEP && attempt->outcome == OUTCOME_REFUSED)
            violation("operation %d failed, but is version %" PRId64, (int)number, version);
        attempt->version = version;
    }
}

static void replay_commits(History *history, SiltSession *session, bool has_lost_power)
{
    Answer commits;
    client_must(session, &commits,
                "SELECT version, userMetadata, readVersion FROM (DESCRIBE HISTORY t) "
                "WHERE version > %" PRId64 " ORDER BY version",
                history->version);
    find_commits(history, &commits);
    bool explained[MOST_ATTEMPTS] = {0};
    note_explained(history, explained);
    for (size_t i = 0; i < commits.row_count; i++) {
        const int64_t version = ++history->version;
        if (commits.cells[i][0] != version) violation("version %" PRId64 " is missing", version);
        const Attempt *attempt = &history->attempts[commits.cells[i][1]];
        model_apply(&history->model, &attempt->operation, version,
                    history->is_write_serializable ? commits.cells[i][2] : INT64_MAX);
        history->digests[version] = model_digest(&history->model);
        history->earliest_micros[version] = attempt->start_micros;
        check_rows(history, session, version);
        note_explained(history, explained);
    }
    for (int i = history->checked_count; i < history->attempt_count; i++) {
        const Attempt *attempt = &history->attempts[i];
        const OperationKind kind = attempt->operation.kind;
        const bool is_upkeep = kind >= FIRST_UPKEEP && kind != OPERATION_READ;
        const bool may_commit_nothing = kind == OPERATION_UPDATE || kind == OPERATION_DELETE ||
                                        kind == OPERATION_BLOCK || kind == OPERATION_READ;
        /* It may have seen a commit that was not yet acknowledged, and is lost. */
        if (is_upkeep || (has_lost_power && may_commit_nothing)) continue;
        if (attempt->outcome == OUTCOME_ACKNOWLEDGED && !explained[i])
            violation("operation %d was acknowledged, but the history lacks it", i);
    }
}

static void check_retained(const History *history, SiltSession *session, int64_t newest)
{
    int64_t oldest = history->version;
    const int64_t cutoff = world.micros - RETENTION_DAYS * DAY_MICROS;
    while (oldest > 0 && history->earliest_micros[oldest - 1] > cutoff) {
        oldest--;
    }
    check_rows(history, session, oldest);
    if (oldest < newest)
        check_rows(history, session, oldest + 1 + draw((uint32_t)(newest - oldest)));
}

static void check_table(History *history, SiltSession *session, bool has_lost_power)
{
    Answer answer;
    client_run(session, "SELECT * FROM t", &answer);
    if (answer.status != SILT_OK && !history->is_created &&
        failed_with(session, "TABLE_OR_VIEW_NOT_FOUND"))
        return;
    if (answer.status != SILT_OK) violation("the table is lost: %s", silt_error_message(session));
    const int64_t checked_version = history->version;
    replay_commits(history, session, has_lost_power);
    if (answer.digest != history->digests[history->version])
        violation("the table has other rows than its last version");
    check_retained(history, session, checked_version);
    client_must(session, &answer, "VERIFY TABLE t");
    if (answer.row_count) violation("VERIFY TABLE finds %s", answer.first_row);
}

void history_check(History *history, bool has_lost_power)
{
    SiltSession *session = client_open();
    check_table(history, session, has_lost_power);
    history->checked_count = history->attempt_count;
    silt_close(session);
}
