/* sweep.c: fails each allocation and each call of a statement in turn.
 *
 * Whatever fails, the statement either is done or says that it is not, the session goes on, and
 * nothing stays open. LeakSanitizer looks for leaks at the end. */
#include "client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILES DISK_ROOT "/files"

static const char preparation[] =
    "CREATE TABLE t (id INT NOT NULL, part INT, note STRING, tags ARRAY<STRING>) "
    "PARTITIONED BY (part) TBLPROPERTIES (delta.enableDeletionVectors = true, "
    "delta.enableChangeDataFeed = true, delta.checkpointInterval = 2, "
    "delta.columnMapping.mode = 'name');"
    "INSERT INTO t SELECT id, id % 2, 'a rather long note ' || id, array('x') FROM range(8);"
    "INSERT INTO t VALUES (8, 0, NULL, NULL); DELETE FROM t WHERE id = 3;"
    "CREATE TABLE u AS SELECT id, id * 2 AS twice FROM range(6, 12);"
    "CREATE VIEW v AS SELECT * FROM u;"
    "CREATE MATERIALIZED VIEW m AS SELECT id % 2 AS odd, sum(twice) AS total FROM u GROUP BY 1;"
    "CREATE STREAMING TABLE s AS SELECT * FROM STREAM u; INSERT INTO u VALUES (1, 2);"
    "INSERT OVERWRITE DIRECTORY '" FILES "/csv' USING csv OPTIONS (header true) TABLE u;"
    "INSERT OVERWRITE DIRECTORY '" FILES "/json' USING json TABLE u;"
    "INSERT OVERWRITE DIRECTORY '" FILES "/parquet' USING parquet TABLE u";

typedef struct {
    const char *sql;
    const char *probe; /* Shows what it changes; NULL if its own rows are what matters. */
} Case;

#define T "TABLE t"

static const Case cases[] = {
    {"SELECT part, count(DISTINCT note), max(twice) FROM t LEFT JOIN u USING (id) GROUP BY part"},
    {"SELECT id, rank() OVER (ORDER BY note) FROM t WHERE id IN (SELECT id FROM v) LIMIT 9"},
    {"WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) TABLE r"},
    {"SELECT explode(transform(tags, x -> upper(x))), parse_json('{\"a\":1}'):a FROM t@v1"},
    {"SELECT id, _change_type FROM table_changes('t', 1)"},
    {"SELECT * FROM csv.`" FILES "/csv` UNION ALL SELECT * FROM json.`" FILES "/json`"},
    {"SELECT version, operation FROM (DESCRIBE HISTORY t)"},
    {"SELECT table_name, column_name FROM information_schema.columns"},
    {"SHOW CREATE TABLE t"},
    {"EXPLAIN SELECT * FROM t WHERE id > 1"},
    {"VERIFY TABLE t"},
    {"INSERT INTO t VALUES (20, 2, 'new', array())", T},
    {"INSERT OVERWRITE t SELECT id, 1, NULL, NULL FROM u", T},
    {"INSERT INTO t REPLACE WHERE part = 1 VALUES (21, 1, '', NULL)", T},
    {"UPDATE t SET note = 'changed' WHERE id < 2", T},
    {"UPDATE u SET twice = 0 WHERE id = 7", "TABLE u"},
    {"DELETE FROM t WHERE id = 5", T},
    {"MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN UPDATE SET note = 'met' "
     "WHEN NOT MATCHED THEN INSERT (id, part) VALUES (u.id, 1)",
     T},
    {"TRUNCATE TABLE t", T},
    {"BEGIN; DELETE FROM t WHERE id = 1; INSERT INTO t (id) VALUES (30); COMMIT", T},
    {"RESTORE t TO VERSION AS OF 1", T},
    {"OPTIMIZE t", T},
    {"OPTIMIZE t ZORDER BY (id, note)", T},
    {"REORG TABLE t APPLY (PURGE)", T},
    {"ANALYZE TABLE u COMPUTE DELTA STATISTICS", "TABLE u"},
    {"CHECKPOINT t", T},
    {"VACUUM t", T},
    {"FSCK REPAIR TABLE t", T},
    {"ALTER TABLE t ADD COLUMN more DATE", T},
    {"ALTER TABLE t ADD CONSTRAINT small CHECK (id < 99)", "SHOW TBLPROPERTIES t"},
    {"ALTER TABLE u RENAME TO w", "SHOW TABLES"},
    {"CREATE TABLE w AS TABLE t", "TABLE w"},
    {"CREATE OR REPLACE TABLE u AS SELECT 1 AS id", "TABLE u"},
    {"CREATE TABLE w SHALLOW CLONE t", "TABLE w"},
    {"CREATE VIEW w AS SELECT id FROM t", "TABLE w"},
    {"CREATE FUNCTION f(x INT) RETURNS INT RETURN x + 1", "SELECT f(1)"},
    {"CREATE DATABASE d", "SHOW DATABASES"},
    {"DROP TABLE t", "SHOW TABLES"},
    {"CONVERT TO DELTA parquet.`" FILES "/parquet`", "TABLE delta.`" FILES "/parquet`"},
    {"COPY INTO u FROM '" FILES "/parquet' FILEFORMAT = PARQUET", "TABLE u"},
    {"REFRESH STREAMING TABLE s", "TABLE s"},
    {"REFRESH MATERIALIZED VIEW m", "TABLE m"},
};

/* Of a probe's rows, or of its error's class. */
static uint64_t look(SiltSession *session, const char *probe)
{
    Answer answer;
    client_run(session, probe, &answer);
    return answer.status == SILT_OK ? answer.digest : digest_of_row(silt_error_class(session));
}

typedef struct {
    const Case *statement;
    uint64_t before, after;
    bool has_warned;
} Sweep;

static void note_warning(void *sweep, const char *message)
{
    ((Sweep *)sweep)->has_warned = true;
}

static bool blames_the_fault(const SiltSession *session)
{
    const char *message = silt_error_message(session);
    return strstr(message, "memory") || strstr(message, "allocation") ||
           strstr(message, strerror(EIO)) || failed_with(session, "DISK_FULL") ||
           failed_with(session, "COMMIT_STATE_UNKNOWN");
}

static const char *find_flaw(const Sweep *sweep, SiltSession *session, const Answer *answer)
{
    const char *probe = sweep->statement->probe;
    const bool is_done = answer->status == SILT_OK;
    const bool is_unknown = !is_done && may_have_committed(session);
    if (answer->status != SILT_OK && !blames_the_fault(session)) return "its error hides the cause";
    if (!probe) {
        /* VERIFY TABLE gives what it could not read as a row. */
        const bool has_told = sweep->has_warned || strstr(answer->first_row, strerror(EIO));
        if (is_done && answer->digest != sweep->after && !has_told) return "its rows are wrong";
        return look(session, sweep->statement->sql) == sweep->after ? NULL : "it fails again";
    }
    const uint64_t found = look(session, probe);
    if (found == sweep->after && (is_done || is_unknown)) return NULL;
    if (found == sweep->before && !is_done) return NULL;
    return is_done ? "it is not done" : "it has changed something";
}

/* False once the statement ends before a fuse does. */
static bool try_with(Sweep *sweep, Fuses fuses, int *flaw_count)
{
    disk_rewind();
    SiltSession *session = client_open();
    silt_on_warning(session, note_warning, sweep);
    sweep->has_warned = false;
    world.fuses = fuses;
    Answer answer;
    client_run(session, sweep->statement->sql, &answer);
    const bool is_burnt = !world.fuses.allocation && !world.fuses.call;
    world.fuses = (Fuses){0};
    char error[1200];
    snprintf(error, sizeof error, "[%s] %s", silt_error_class(session),
             silt_error_message(session));
    const char *flaw = find_flaw(sweep, session, &answer);
    silt_close(session);
    if (disk_open_count()) violation("%s leaves a file open", sweep->statement->sql);
    if (flaw) {
        printf("%s\n  at %s %" PRIu64 ": %s. %s\n", sweep->statement->sql,
               fuses.call ? "call" : "allocation", fuses.call + fuses.allocation, flaw,
               answer.status == SILT_OK ? answer.first_row : error);
        ++*flaw_count;
    }
    return is_burnt;
}

static Sweep begin_sweep(const Case *statement)
{
    disk_rewind();
    SiltSession *session = client_open();
    Sweep sweep = {statement, statement->probe ? look(session, statement->probe) : 0};
    Answer answer;
    client_must(session, &answer, "%s", statement->sql);
    sweep.after = statement->probe ? look(session, statement->probe) : answer.digest;
    silt_close(session);
    return sweep;
}

int main(int argument_count, char **arguments)
{
    const uint64_t stride = argument_count > 1 ? strtoull(arguments[1], NULL, 10) : 1;
    setvbuf(stdout, NULL, _IOLBF, 0);
    world_reset(0);
    disk_reset();
    SiltSession *session = client_open();
    client_must(session, &(Answer){0}, "%s", preparation);
    silt_close(session);
    disk_mark();
    world.micros += 8 * DAY_MICROS;

    int flaw_count = 0, try_count = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argument_count > 2 && !strstr(cases[i].sql, arguments[2])) continue;
        Sweep sweep = begin_sweep(&cases[i]);
        for (uint64_t n = 1 + i % stride; try_with(&sweep, (Fuses){.allocation = n}, &flaw_count);
             n += stride) {
            try_count++;
        }
        for (world.fuse_fault = FAULT_REFUSED; world.fuse_fault <= FAULT_REPLY_LOST;
             world.fuse_fault++) {
            for (uint64_t n = 1 + i % stride; try_with(&sweep, (Fuses){.call = n}, &flaw_count);
                 n += stride) {
                try_count++;
            }
        }
    }
    printf("%d flaws in %d failures\n", flaw_count, try_count);
    return flaw_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
