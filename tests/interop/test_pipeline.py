"""silt run, SHOW STREAMS and the sensor example."""

import json
import os
import pty
import re
import signal
import subprocess
import termios
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest
from warehouse import SILT, Warehouse

BRONZE = (
    "CREATE STREAMING TABLE bronze AS SELECT id FROM STREAM read_files('in', format => 'json');"
)
SILVER = "CREATE STREAMING TABLE silver AS SELECT id FROM STREAM bronze;"


class Site(Warehouse):
    """A warehouse, with a pipeline and a landing folder beside it."""

    def __init__(self, folder):
        super().__init__(folder)
        self.home = folder
        self.runners = []

    def land(self, *ids):
        (self.home / "in").mkdir(exist_ok=True)
        (self.home / "draft").write_text("".join(json.dumps({"id": id}) + "\n" for id in ids))
        (self.home / "draft").rename(self.home / "in" / f"{ids[0]}.json")

    def start(self, sql, *options, stdout=subprocess.PIPE):
        (self.home / "pipeline.sql").write_text(sql)
        command = [SILT, "run", "pipeline.sql", "-w", self.folder, *options]
        self.runners.append(
            subprocess.Popen(
                command, cwd=self.home, stdout=stdout, stderr=subprocess.PIPE, text=True
            )
        )
        return self.runners[-1]

    def once(self, sql):
        runner = self.start(sql, "--once")
        output, errors = runner.communicate(timeout=60)
        assert (runner.returncode, errors) == (0, "")
        return output

    def failure(self, sql, *options):
        runner = self.start(sql, *options)
        errors = runner.communicate(timeout=60)[1]
        assert runner.returncode == 1, errors
        return errors


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    for runner in site.runners:
        runner.kill()
        runner.communicate()


def read_until(runner, pattern):
    lines = []
    for line in runner.stdout:
        lines.append(line)
        if re.search(pattern, line):
            return lines
    raise AssertionError(runner.stderr.read())


def test_tables_run_in_the_order_of_their_dependencies(site):
    sql = f"""
        CREATE MATERIALIZED VIEW summary AS
        SELECT (SELECT count(*) FROM latest) AS latest, (SELECT sum(id) FROM merged) AS merged,
               (SELECT sum(id) FROM doubled) AS doubled, copies() AS copied,
               (SELECT count(*) FROM delta.`{site / "gathered"}`) AS gathered;
        CREATE OR REPLACE FUNCTION copies() RETURN (SELECT count(*) FROM copied);
        CREATE OR REPLACE VIEW doubled AS SELECT id * 2 AS id FROM silver JOIN copied USING (id);
        APPLY CHANGES INTO latest FROM STREAM silver KEYS (id) SEQUENCE BY id;
        MERGE INTO merged USING STREAM silver s ON merged.id = s.id WHEN NOT MATCHED THEN INSERT *;
        CREATE FLOW gather AS INSERT INTO gathered BY NAME SELECT * FROM STREAM silver;
        COPY INTO copied FROM 'in' FILEFORMAT = JSON;
        CREATE STREAMING TABLE latest;
        CREATE STREAMING TABLE gathered;
        CREATE TABLE IF NOT EXISTS merged (id BIGINT);
        CREATE TABLE IF NOT EXISTS copied (id BIGINT);
        {SILVER} {BRONZE}"""
    assert "summary waiting" in site.once(sql)
    site.land(1, 2)
    site.once(sql)
    assert site.rows("SELECT * FROM summary") == [(2, 3, 6, 2, 2)]
    site.land(3)
    site.once(sql)
    assert site.rows("SELECT * FROM summary") == [(3, 6, 12, 3, 3)]


def test_each_statement_keeps_its_database_and_time_zone(site):
    site.land(0)
    site.once(f"""
        CREATE DATABASE IF NOT EXISTS reports; USE reports; SET TIME ZONE '+02:00';
        CREATE MATERIALIZED VIEW bronze AS
        WITH bronze AS (SELECT * FROM default.bronze)
        SELECT hour(timestamp_seconds(id)) h FROM bronze;
        USE default; SET TIME ZONE 'UTC'; {BRONZE}""")
    assert site.rows("SELECT * FROM reports.bronze") == [(2,)]


def test_a_cycle_is_named(site):
    errors = site.failure("""
        CREATE MATERIALIZED VIEW a AS SELECT * FROM b;
        CREATE VIEW b AS SELECT 1 AS x WHERE EXISTS (SELECT * FROM c);
        CREATE STREAMING TABLE c AS SELECT * FROM STREAM a;""")
    assert "[PIPELINE_GRAPH_NOT_TOPOLOGICALLY_SORTED]" in errors
    assert "c reads a, which reads b, which reads c" in errors
    assert site.rows("SHOW TABLES") == []


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("INSERT INTO bronze VALUES (1)", "only settings, definitions and flows"),
        ("REFRESH STREAMING TABLE bronze FULL", "cannot hold a full refresh"),
        ("COPY INTO bronze FROM 'in' FILEFORMAT = JSON COPY_OPTIONS (force = true)", "force"),
        (BRONZE, "creates `bronze` twice"),
        ("CREATE MATERIALIZED VIEW v AS SELECT nope FROM bronze", "v: there is no column `nope`"),
        ("CREATE MATERIALIZED VIEW v AS SELECT * FROM nope", "TABLE_OR_VIEW_NOT_FOUND"),
        ("CREATE STREAMING TABLE", "PARSE_SYNTAX_ERROR"),
    ],
)
def test_a_wrong_statement_stops_the_run(site, statement, words):
    site.land(1)
    errors = site.failure(f"\ufeff{BRONZE}\n{statement}")
    assert words in errors
    assert "In pipeline.sql, line 2" in errors


@pytest.mark.parametrize(
    "arguments",
    ["run", "run a b", "run missing.sql", "--once", "run - --once --interval 1s", "run - -c x"]
    + [f"run - --interval {interval}" for interval in ("5", "0s", "nans", "1week")],
)
def test_wrong_calls(site, arguments):
    process = subprocess.run(
        [SILT, *arguments.split()], cwd=site.home, input=b"", capture_output=True, check=False
    )
    assert process.returncode == 2, process.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_waits_for_files_follows_them_and_stops_on_a_signal(site, number):
    runner = site.start(SILVER + BRONZE.replace("CREATE", "CREATE OR REPLACE"), "--interval", "2ms")
    assert "bronze waiting" in read_until(runner, "silver waiting: it needs bronze")[0]
    for total, ids in ((2, (1, 2)), (3, (3,))):
        site.land(*ids)
        lines = read_until(runner, "silver")
        assert [re.sub(r"^\S+ | rows/s=\d+", "", line) for line in lines] == [
            f"{name} rows={len(ids)} total={total} lag=0\n" for name in ("bronze", "silver")
        ]
    runner.send_signal(number)
    assert runner.communicate(timeout=60) == ("", "")
    assert runner.returncode == 0
    assert site.rows("SELECT count(*) FROM (DESCRIBE HISTORY bronze)") == [(2,)]


def test_or_replace_rebuilds_only_for_a_new_definition(site):
    sql = BRONZE.replace("CREATE", "CREATE OR REPLACE")
    site.land(1)
    site.once(sql)
    assert site.once(sql) == ""
    site.once(sql.replace("SELECT id", "SELECT -id AS id"))
    assert site.rows("SELECT * FROM bronze") == [(-1,)]


def test_a_flow_that_was_stopped_can_be_mended_in_the_script(site):
    sql = "CREATE STREAMING TABLE t; CREATE FLOW f AS INSERT INTO t BY NAME SELECT * FROM STREAM s"
    site.run("CREATE TABLE s AS SELECT * FROM range(2)")
    site.once(sql)
    site.run("DELETE FROM s WHERE id = 0; INSERT INTO s VALUES (2)")
    assert "DELTA_SOURCE_TABLE_IGNORE_CHANGES" in site.failure(sql)
    site.once(sql + " WITH (skipChangeCommits)")
    assert site.rows("SELECT count(*) FROM t") == [(3,)]


def test_an_endless_backlog_does_not_starve_the_tables_downstream(site):
    runner = site.start(
        """CREATE STREAMING TABLE bronze AS SELECT value AS id
           FROM STREAM rate(rowsPerSecond => 1000000000) WHERE string(value) LIKE '%000000';"""
        + SILVER,
        "--interval=1ms",
    )
    # The first batches may be small enough to catch up.
    read_until(runner, r"bronze .* lag=[1-9]")
    assert not re.search(r"bronze .* lag=0", "".join(read_until(runner, r"silver rows=[1-9]")))
    runner.terminate()
    assert runner.wait(timeout=60) == 0


def test_a_terminal_shows_one_table(site):
    site.land(1, 2)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 70))
    site.start(BRONZE + SILVER, "--interval", "5ms", stdout=theirs)
    os.close(theirs)
    screen = b""
    while b"\r" + 3 * b"\x1b[A" + b"table" not in screen:
        screen += os.read(ours, 4096)
    os.close(ours)
    assert re.search(rb"table +status +rows +rows/s +lag", screen)
    assert re.search(rb"silver +current +2 +\d+ +0", screen)


def test_show_streams_tells_how_far_each_flow_is_behind(site):
    site.land(60, 120)
    before = datetime.now(UTC).replace(microsecond=0)
    site.once(f"""{BRONZE}
        CREATE STREAMING TABLE timed AS SELECT * FROM STREAM bronze
          WATERMARK timestamp_seconds(id) AS time DELAY OF INTERVAL 20 SECONDS;
        CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM bronze;
        CREATE TABLE copied (id BIGINT); COPY INTO copied FROM 'in' FILEFORMAT = JSON""")
    site.run(
        "CREATE TABLE plain (id INT); INSERT INTO bronze VALUES (1); INSERT INTO bronze VALUES (2)"
    )
    assert site.rows("""
        SELECT table_name, flow, kind, num_batches, total_rows, last_rows, lag, lag_millis >= 0,
               unix_seconds(watermark) FROM (SHOW STREAMS)""") == [
        ("bronze", "main", "STREAMING_TABLE", 1, 2, 2, 0, None, None),
        ("copied", "copy_into", "TABLE", 1, 2, 2, 0, None, None),
        ("timed", "main", "STREAMING_TABLE", 1, 2, 2, 2, True, 100),
        ("total", "main", "MATERIALIZED_VIEW", 1, 1, 1, 2, True, None),
    ]
    shown = site.rows("SELECT last_batch_at FROM (SHOW STREAMS IN default LIKE 'bro*')")
    assert len(shown) == 1 and before <= shown[0][0] <= datetime.now(UTC)
    assert site.error("SHOW STREAMS IN nowhere") == "SCHEMA_NOT_FOUND"

    site.run("DROP TABLE bronze")
    for state in (site / "copied").glob("_silt_state/*/*.json"):
        state.unlink()
    assert site.rows("SELECT table_name, lag FROM (SHOW STREAMS)") == [
        ("timed", None),
        ("total", None),
    ]
    assert "`copied` is left out" in site.attempt("SHOW STREAMS").stderr


def test_the_sensor_example(tmp_path):
    folder = tmp_path / "sensors"
    script = Path(__file__).parents[2] / "examples/sensors/play.sh"
    environment = {**os.environ, "SILT": str(SILT)}
    subprocess.run([script, folder], env=environment, check=True, timeout=120)
    house = Warehouse(folder)

    judge = duckdb.connect()
    judge.read_json(f"{folder}/landing/*.jsonl").create_view("events")
    assert (
        house.rows("SELECT count(*) FROM bronze")
        == judge.sql("SELECT count(*) FROM events").fetchall()
    )
    expected = judge.sql("""
        SELECT sensor, seconds // 3600 * 3600, count(*), avg(celsius)
        FROM (SELECT DISTINCT * FROM events) WHERE celsius BETWEEN -60 AND 60
        GROUP BY 1, 2 ORDER BY 1, 2""").fetchall()
    gold = house.rows(
        "SELECT sensor, unix_seconds(hour), readings, double(mean_celsius) FROM gold ORDER BY 1, 2"
    )
    assert gold == [pytest.approx(row, abs=1e-5) for row in expected]
    assert ("MERGE",) in house.rows("SELECT operation FROM (DESCRIBE HISTORY silver)")
    assert house.rows(
        "SELECT operationParameters.method FROM (DESCRIBE HISTORY gold) ORDER BY version"
    ) == [("full",)] + 3 * [("incremental",)]
