"""A read-only session changes no file."""

import pytest
from warehouse import Warehouse


@pytest.fixture
def silt(tmp_path):
    warehouse = Warehouse(tmp_path)
    warehouse.run(
        "CREATE TABLE t AS SELECT 1 AS a; INSERT INTO t VALUES (2); CREATE VIEW v AS FROM t"
    )
    return warehouse


def files(silt):
    return {path: path.stat().st_mtime_ns for path in silt.folder.rglob("*")}


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO t VALUES (3)",
        "DELETE FROM t WHERE false",
        "BEGIN; UPDATE t SET a = 0",
        "EXECUTE IMMEDIATE 'TRUNCATE TABLE t'",
        "ALTER TABLE t RENAME TO u",
        "CREATE TABLE u SHALLOW CLONE t",
        "CREATE DATABASE d",
        "DROP TABLE t",
        "DROP VIEW v",
        "OPTIMIZE t",
        "VACUUM t",
        "CHECKPOINT t",
        "GENERATE symlink_format_manifest FOR TABLE t",
        "INSERT OVERWRITE DIRECTORY '{}/../out' USING csv TABLE t",
        "SET silt.readOnly = false",
        "RESET silt.readOnly; RESET; INSERT INTO t VALUES (3)",
    ],
)
def test_a_write_is_refused(silt, sql):
    before = files(silt)
    process = silt.attempt(sql.format(silt.folder), "--read-only")
    assert "Error [READ_ONLY_SESSION]" in process.stderr
    assert files(silt) == before


def test_queries_and_their_output_work(silt):
    script = "SET silt.readOnly = true; VACUUM t DRY RUN; CREATE TEMPORARY VIEW w AS FROM v"
    assert sorted(silt.rows(f"{script}; FROM w")) == [(1,), (2,)]
