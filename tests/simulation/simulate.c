/* simulate.c: runs of racing writers under faults. README.md describes them. */
#include "client.h"
#include "history.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define TABLE_EXISTS "TABLE_OR_VIEW_ALREADY_EXISTS"

enum { EPOCH_COUNT = 3, MOST_OPERATIONS_PER_ACTOR = 4 };

static History history;
static char create_table[1024];
static bool is_verbose;

static void draw_table(void)
{
    static const char *const features[] = {
        "delta.enableDeletionVectors = true",    "delta.enableChangeDataFeed = true",
        "delta.enableRowTracking = true",        "delta.checkpointPolicy = 'v2'",
        "delta.enableInCommitTimestamps = true", "delta.columnMapping.mode = 'name'",
    };
    history.is_write_serializable = draw(3) == 0;
    FILE *out = fmemopen(create_table, sizeof create_table, "w");
    if (!out) abort();
    fprintf(out, "CREATE TABLE t (id INT, part INT, value BIGINT) %s TBLPROPERTIES (",
            draw(2) ? "PARTITIONED BY (part)" : "");
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        if (draw(3) == 0) fprintf(out, "%s, ", features[i]);
    }
    fprintf(
        out,
        "delta.checkpointInterval = %u, delta.isolationLevel = '%sSerializable', "
        "delta.logRetentionDuration = '%d days', delta.deletedFileRetentionDuration = '%d days')",
        2 + draw(6), history.is_write_serializable ? "Write" : "", RETENTION_DAYS, RETENTION_DAYS);
    fclose(out);
}

static Outcome run_script(SiltSession *session, const char *script, Answer *answer)
{
    if (is_verbose) printf("%p begins %s\n", (void *)session, script);
    client_run(session, script, answer);
    const bool is_done = answer->status == SILT_OK;
    if (is_verbose)
        printf("%p: %s\n", (void *)session, is_done ? "done" : silt_error_message(session));
    if (is_done) return OUTCOME_ACKNOWLEDGED;
    if (world.is_powerless || may_have_committed(session)) return OUTCOME_UNKNOWN;
    if (answer->status != SILT_CONFLICT && !failed_with(session, TABLE_EXISTS) &&
        !world.calls_per_fault)
        violation("%s\nfails with no fault: %s", script, silt_error_message(session));
    return OUTCOME_REFUSED;
}

static void attempt_operation(SiltSession *session)
{
    const int number = history.attempt_count++;
    Attempt *attempt = &history.attempts[number];
    *attempt = (Attempt){operation_draw(number), .start_micros = world.micros};
    char script[1024];
    FILE *out = fmemopen(script, sizeof script, "w");
    if (!out) abort();
    fprintf(out, "SET spark.databricks.delta.commitInfo.userMetadata = %d;", number);
    operation_spell(&attempt->operation, out);
    fclose(out);
    Answer answer;
    attempt->outcome = run_script(session, script, &answer);
    history.is_created |=
        attempt->outcome == OUTCOME_ACKNOWLEDGED && attempt->operation.kind == OPERATION_APPEND;
    attempt->digest = answer.digest;
    attempt->end_micros = world.micros++;
}

static void act(void)
{
    SiltSession *session = client_open();
    Answer answer;
    if (!history.is_created && run_script(session, create_table, &answer) == OUTCOME_ACKNOWLEDGED)
        history.is_created = true;
    const bool has_table = history.is_created || failed_with(session, TABLE_EXISTS);
    uint32_t count = 1 + draw(MOST_OPERATIONS_PER_ACTOR);
    while (count-- > 0 && has_table && !world.is_powerless) {
        attempt_operation(session);
    }
    silt_close(session);
}

static void run_epoch(void)
{
    static const uint32_t fault_rates[] = {0, 0, 30, 100, 400}, turn_rates[] = {3, 15, 60};
    world.calls_per_fault = fault_rates[draw(sizeof fault_rates / sizeof *fault_rates)];
    world.calls_per_turn = turn_rates[draw(sizeof turn_rates / sizeof *turn_rates)];
    const bool loses_power = draw(2);
    world.fuses.power = loses_power ? 1 + draw(800) : 0;
    world_run(2 + draw(MOST_ACTORS - 1), act);
    if (disk_open_count()) violation("%d files are left open", disk_open_count());
    if (loses_power) disk_lose_power();
    if (is_verbose) puts(loses_power ? "The power is lost." : "All have ended.");

    world.calls_per_fault = world.full_calls = 0;
    world.fuses.power = 0;
    world.is_powerless = false;
    history_check(&history, loses_power);
    world.micros += draw(2 * RETENTION_DAYS + 1) * DAY_MICROS;
    disk_sync_all();
}

static void run(uint64_t seed)
{
    world_reset(seed);
    disk_reset();
    history = (History){0};
    draw_table();
    for (int epoch = 0; epoch < EPOCH_COUNT; epoch++) {
        run_epoch();
    }
}

static Bug find_bug(const char *name)
{
    static const char *const names[] = {"", "no-folder-sync", "no-conflict-check", "blind-retry"};
    for (Bug bug = BUG_NONE; bug <= BUG_BLIND_RETRY; bug++) {
        if (strcmp(names[bug], name) == 0) return bug;
    }
    fprintf(stderr, "There is no fault called %s.\n", name);
    exit(EXIT_FAILURE);
}

/* Only one thread runs at a time, and turns change soonest on one core. */
static void stay_on_this_core(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

int main(int argument_count, char **arguments)
{
    if (argument_count < 3) {
        fputs("Usage: simulate FIRST_SEED COUNT [FAULT]. A single run shows its steps.\n", stderr);
        return EXIT_FAILURE;
    }
    const uint64_t first = strtoull(arguments[1], NULL, 10),
                   count = strtoull(arguments[2], NULL, 10);
    world.bug = find_bug(argument_count > 3 ? arguments[3] : "");
    is_verbose = count == 1;
    stay_on_this_core();
    int64_t statement_count = 0, commit_count = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        run(seed);
        statement_count += history.attempt_count;
        commit_count += history.version;
    }
    printf("No violation in %" PRIu64 " runs, of %" PRId64 " operations and %" PRId64 " commits\n",
           count, statement_count, commit_count);
    return world.bug ? EXIT_FAILURE : EXIT_SUCCESS;
}
