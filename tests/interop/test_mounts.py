"""Mounts that lead to a local folder, and paths that lead nowhere."""

import pytest
from warehouse import Warehouse


@pytest.fixture
def house(tmp_path):
    return Warehouse(tmp_path)


def test_a_mounted_folder_holds_a_table(house, tmp_path):
    mount = f"SET silt.mounts = dbfs:/mnt/x={tmp_path}/x, hdfs://node/y={tmp_path}/y;"
    house.run(
        f"{mount} CREATE TABLE t LOCATION 'dbfs:/mnt/x/t' AS SELECT 1 AS a; UPDATE t SET a = 2;"
        "CREATE TABLE u SHALLOW CLONE t LOCATION 'hdfs://node/y/u';"
        "SET retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS"
    )
    assert house.rows(f"SELECT * FROM delta.`{tmp_path}/x/t`") == [(2,)]
    assert house.rows(f"{mount} SELECT * FROM u") == [(2,)]
    assert len(list(tmp_path.glob("x/t/*.parquet"))) == 1
    # The files that the log names might be those in the folder.
    assert house.error(f"VACUUM delta.`{tmp_path}/y/u`") == "INVALID_PATH"


@pytest.mark.parametrize("what", ["DATABASE d", "TABLE t (a INT)", "TABLE t (a INT) USING csv"])
def test_a_location_in_hdfs_is_refused(house, what):
    process = house.attempt(f"CREATE {what} LOCATION 'hdfs://node/a'")
    assert "[UNSUPPORTED_FEATURE] paths that start with hdfs:" in process.stderr
    assert not house.folder.exists()


def test_bad_mounts_in_the_environment_are_named(house, monkeypatch):
    monkeypatch.setenv("SILT_MOUNTS", "dbfs:/mnt/x")
    assert "[INVALID_CONF_VALUE] $SILT_MOUNTS: " in house.attempt("SHOW TABLES").stderr


@pytest.mark.parametrize("scheme", ["S3", "ABFSS", "s3+http"])
def test_a_mistyped_scheme_is_no_local_folder(house, scheme, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert house.error(f"CREATE TABLE delta.`{scheme}://b/t` (a INT)") == "UNSUPPORTED_FEATURE"
