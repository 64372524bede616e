"""spark.databricks.delta.stalenessLimit, while another process writes."""

import json
import subprocess

import pytest
from warehouse import SILT, Warehouse


@pytest.fixture
def house(tmp_path):
    return Warehouse(tmp_path)


@pytest.fixture
def count_after(house):
    """In one session: runs statements, and then counts the rows of t."""
    house.run("CREATE TABLE t AS SELECT 1 AS a")
    command = [SILT, "-w", house.folder, "--format=jsonl"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as session:

        def count(sql=""):
            print(f"{sql}; SELECT count(*) AS total FROM t;", file=session.stdin, flush=True)
            return next(json.loads(line)["total"] for line in session.stdout if "total" in line)

        yield count


def test_only_a_query_may_be_stale(house, count_after):
    assert count_after("SET spark.databricks.delta.stalenessLimit = 1h") == 1
    house.run("INSERT INTO t VALUES (2)")
    assert count_after() == 1
    assert count_after("INSERT INTO t SELECT * FROM t") == 4
    house.run("INSERT INTO t VALUES (3)")
    assert count_after("BEGIN") == 5
    assert count_after("COMMIT") == 5
    house.run("INSERT INTO t VALUES (4)")
    assert count_after() == 5
    assert count_after("REFRESH TABLE t") == 6


def test_a_snapshot_expires(house, count_after):
    assert count_after("SET stalenessLimit = 100us") == 1
    house.run("INSERT INTO t VALUES (2)")
    assert count_after() == 2


@pytest.mark.parametrize("value", ["soon", "-1s", "1.5h", "999999999999d"])
def test_the_limit_is_a_time(house, value):
    assert house.error(f"SET stalenessLimit = {value}") == "INVALID_CONF_VALUE"
