"""SHOW SPLITS, RUN SPLIT and COMMIT SPLITS, with a session for each step."""

import json
import shutil

import deltalake
import pytest
import silt

INSERT = "INSERT INTO t SELECT id, id % 3 FROM range(100, 106)"


@pytest.fixture(autouse=True)
def table(connection):
    connection.sql("""
        CREATE TABLE t (id BIGINT, p BIGINT) PARTITIONED BY (p)
        TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name',
                       delta.enableRowTracking = true, delta.constraints.small = 'id < 1000');
        INSERT INTO t SELECT id, id % 3 FROM range(30);
        INSERT INTO t SELECT id, id % 3 FROM range(30, 60);
        DELETE FROM t WHERE id % 10 = 0;
        SET spark.sql.files.maxPartitionBytes = 1""")


def splits(connection, statement):
    return [text for text, _, _ in connection.sql(f"SHOW SPLITS OF {statement}")]


def run(house, split, statement):
    return list(silt.connect(house).sql(f"RUN SPLIT ? OF {statement}", [split]))


def commit(house, outcomes, statement):
    connection = silt.connect(house)
    connection.register("outcomes", {"outcome": [text for [(text,)] in outcomes]})
    return connection.sql(f"COMMIT SPLITS (TABLE outcomes) OF {statement}")


def ids(connection):
    return sorted(number for (number,) in connection.sql("SELECT id FROM t"))


LIVE = [number for number in range(60) if number % 10]


def test_splits_are_read_without_the_log(connection, house):
    query = f"SELECT id FROM delta.`{house / 't'}` WHERE p = 1"
    planned = splits(connection, query)
    assert len(planned) == 2
    shutil.rmtree(house / "t/_delta_log")
    found = [number for split in planned for (number,) in run(house, split, query)]
    assert sorted(found) == [number for number in LIVE if number % 3 == 1]


def test_only_committed_outcomes_have_rows(connection, house):
    [split] = splits(connection, INSERT)
    _, *outcomes = [run(house, split, INSERT) for _ in range(3)]
    assert ids(connection) == LIVE
    assert commit(house, outcomes, INSERT).changed_rows == 12
    assert ids(connection) == LIVE + sorted([*range(100, 106)] * 2)
    with pytest.raises(silt.Error, match="committed already"):
        commit(house, outcomes, INSERT)
    assert deltalake.DeltaTable(house / "t").version() == 4
    assert list(connection.sql("VERIFY TABLE t")) == []


def test_an_overwrite_conflicts_with_what_came_since_its_plan(connection, house):
    overwrite = INSERT.replace("INTO", "OVERWRITE")
    [split] = splits(connection, overwrite)
    outcome = run(house, split, overwrite)
    connection.sql("INSERT INTO t VALUES (99, 0)")
    with pytest.raises(silt.ConflictError):
        commit(house, [outcome], overwrite)
    [split] = splits(connection, overwrite)
    commit(house, [run(house, split, overwrite)], overwrite)
    assert ids(connection) == list(range(100, 106))


@pytest.mark.parametrize("order", ["", "ZORDER BY (id)"])
def test_optimize_keeps_the_rows(connection, house, order):
    statement, rows = f"OPTIMIZE t {order}", "SELECT id, p FROM t ORDER BY id"
    before = list(connection.sql(rows))
    outcomes = [run(house, split, statement) for split in splits(connection, statement)]
    assert len(outcomes) == 3
    with pytest.raises(silt.Error, match="two outcomes"):
        commit(house, outcomes + outcomes[:1], statement)
    [(_, metrics)] = commit(house, outcomes, statement)
    assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (6, 3)
    assert list(connection.sql(rows)) == before
    assert list(connection.sql("VERIFY TABLE t")) == []
    with pytest.raises(silt.Error, match="committed already"):
        commit(house, outcomes, statement)
    assert list(connection.sql(rows)) == before


def test_a_file_that_the_driver_cannot_see_stops_the_commit(connection, house):
    [split] = splits(connection, INSERT)
    outcome = run(house, split, INSERT)
    (house / "t" / json.loads(outcome[0][0].splitlines()[1])["add"]["path"]).unlink()
    with pytest.raises(silt.Error, match="Every machine"):
        commit(house, [outcome], INSERT)


def test_what_does_not_belong_together_is_refused(connection, house):
    connection.sql("CREATE TABLE other (id BIGINT, p BIGINT)")
    [split] = splits(connection, INSERT)
    outcome = run(house, split, INSERT)
    for error_class, attempt in [
        ("INVALID_SPLIT", lambda: run(house, split, INSERT.replace(" t ", " other "))),
        ("INVALID_SPLIT", lambda: run(house, split, "TABLE other")),
        ("INVALID_SPLIT", lambda: run(house, split.replace(":1,", ":2,", 1), INSERT)),
        ("INVALID_SPLIT", lambda: commit(house, [[(split,)]], INSERT)),
        ("INVALID_SPLIT", lambda: commit(house, [outcome], "OPTIMIZE t")),
        ("UNSUPPORTED_FEATURE", lambda: run(house, split, "INSERT INTO t TABLE t")),
        ("UNSUPPORTED_FEATURE", lambda: splits(connection, "DELETE FROM t")),
        ("UNSUPPORTED_FEATURE", lambda: splits(connection, "FROM t, other SELECT 1")),
        ("VIOLATE_CONSTRAINT", lambda: run(house, split, "INSERT INTO t VALUES (1000, 0)")),
    ]:
        with pytest.raises(silt.Error, match=error_class):
            attempt()
    assert (ids(connection), list(connection.sql("TABLE other"))) == (LIVE, [])
