"""Files that land in a folder, loaded once by COPY INTO or by a stream."""

import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from warehouse import Warehouse

REFRESH = "REFRESH STREAMING TABLE t"


class Landing:
    def __init__(self, folder):
        self.folder = folder
        self.folder.mkdir()
        self.count = 0

    def __str__(self):
        return str(self.folder)

    def put(self, name, content):
        """Each file is newer than the one before."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        elif name.endswith(".parquet"):
            pq.write_table(pa.table(content), path)
        else:
            path.write_text("".join(json.dumps(row) + "\n" for row in content))
        self.count += 1
        os.utime(path, (self.count, self.count))
        return path


@pytest.fixture
def silt(tmp_path):
    return Warehouse(tmp_path)


@pytest.fixture
def landing(tmp_path):
    return Landing(tmp_path / "land ing")


def stream(landing, options="", columns="", select="*"):
    return (
        f"CREATE OR REFRESH STREAMING TABLE t {columns} AS "
        f"SELECT {select} FROM STREAM read_files('{landing}'{options})"
    )


def copy(landing, rest="JSON"):
    return f"COPY INTO t FROM '{landing}' FILEFORMAT = {rest}"


def ids(silt):
    return sorted(
        DeltaTable(silt / "t")
        .to_pyarrow_table(columns=["id"], engine="datafusion")["id"]
        .to_pylist()
    )


def test_copy_into_loads_each_file_once(silt, landing):
    silt.run("CREATE TABLE t (id INT)")
    assert silt.rows(copy(landing)) == [(0, 0, 0)]
    landing.put("a.json", [{"id": 1}, {"id": 2}])
    assert silt.rows(copy(landing)) == [(2, 2, 0)]
    assert silt.rows(copy(landing)) == [(0, 0, 0)]
    landing.put("b.json", [{"id": 3}])
    assert silt.rows(copy(f"{landing}/../land ing/", "JSON PATTERN = '*.json'")) == [(1, 1, 0)]
    assert silt.rows(copy(landing, "JSON FILES = ('b.json', 'a.json')")) == [(0, 0, 0)]
    assert silt.rows(copy(landing.folder / "a.json")) == [(0, 0, 0)]
    assert DeltaTable(silt / "t").version() == 2
    silt.run(copy(landing, "JSON PATTERN = 'b*' COPY_OPTIONS ('force' = 'true')"))
    assert ids(silt) == [1, 2, 3, 3]
    assert silt.error(copy(f"{landing}/typo")) == "PATH_NOT_FOUND"


def test_copy_into_remembers_many_files_through_vacuum(silt, landing):
    silt.run("CREATE TABLE t (id INT)")
    for step in range(4):
        for number in range(step * 50, step * 50 + 50):
            landing.put(f"{number}.json", [{"id": number}])
        silt.run(f"{copy(landing)}; SET retentionDurationCheck.enabled = false;")
        silt.run("SET retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS")
    assert silt.rows(copy(landing)) == [(0, 0, 0)]
    assert ids(silt) == list(range(200))


def test_a_file_that_grew_is_reported(silt, landing):
    landing.put("a.json", [{"id": 1}])
    silt.run(f"CREATE TABLE t (id INT); {copy(landing)}")
    landing.put("a.json", [{"id": 1}, {"id": 2}])
    assert "a.json has changed" in silt.attempt(copy(landing)).stderr
    assert ids(silt) == [1]


def test_copy_into_reads_text_in_the_table_s_types(silt, landing):
    landing.put("a.csv", "Code;ID\n007;1\n")
    options = "CSV FORMAT_OPTIONS ('header' = 'true', 'sep' = ';')"
    silt.run(f"CREATE TABLE t (id INT, code STRING, more INT); {copy(landing, options)}")
    landing.put("b.csv", "Code;ID\nx;2\n")
    silt.run(
        f"COPY INTO t FROM (SELECT id + 10 AS id, _metadata.file_name AS code FROM '{landing}') "
        f"FILEFORMAT = {options}"
    )
    landing.put("c.csv", "08,3\n")
    silt.run(
        f"COPY INTO t (code, more) FROM '{landing}' FILEFORMAT = CSV "
        "FORMAT_OPTIONS ('header' = 'false')"
    )
    assert silt.rows("SELECT * FROM t ORDER BY id") == [
        (None, "08", 3),
        (1, "007", None),
        (12, "b.csv", None),
    ]


def test_a_failed_copy_loads_nothing_and_can_be_repeated(silt, landing):
    silt.run("CREATE TABLE t (id INT); ALTER TABLE t ADD CONSTRAINT small CHECK (id < 5)")
    landing.put("a.json", [{"id": 1}, {"id": 7}])
    assert silt.rows(copy(landing, "JSON VALIDATE 1 ROWS")) == [(1,)]
    for rest in ["JSON VALIDATE ALL", "JSON"]:
        assert silt.error(copy(landing, rest)) == "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"
    silt.run("ALTER TABLE t DROP CONSTRAINT small")
    landing.put("b.json", [{"id": "many"}])
    assert "b.json" in silt.attempt(copy(landing)).stderr
    landing.put("b.json", [{"id": 2, "extra": "x"}])
    assert silt.error(copy(landing)) == "COPY_INTO_SCHEMA_MISMATCH"
    silt.run(copy(landing, "JSON COPY_OPTIONS ('mergeSchema' = 'true')"))
    assert silt.rows("SELECT * FROM t ORDER BY id") == [(1, None), (2, "x"), (7, None)]


def test_a_replaced_table_forgets_its_files(silt, landing):
    landing.put("a.json", [{"id": 1}])
    silt.run(f"CREATE TABLE t (id INT); {copy(landing)}; CREATE OR REPLACE TABLE t (id INT)")
    assert silt.rows(copy(landing)) == [(1, 1, 0)]


def test_copy_into_gives_columns_to_a_table_without_any(silt, landing):
    landing.put("a.json", [{"id": 1, "name": "x"}])
    merging = "JSON COPY_OPTIONS ('mergeSchema' = 'true')"
    silt.run(f"CREATE TABLE IF NOT EXISTS t; {copy(landing, merging)}")
    assert silt.rows("SELECT * FROM t") == [(1, "x")]


def test_a_stream_takes_new_files_and_new_columns(silt, landing):
    assert silt.error(stream(landing)) == "UNABLE_TO_INFER_SCHEMA"
    landing.put("a.json", [{"id": 1, "at": {"x": 1}}])
    silt.run(stream(landing))
    landing.put("b.json", [{"id": 2, "at": {"x": 2, "y": 3}, "unit": "C"}])
    landing.put("_hidden.json", [{"id": 9}])
    landing.put("empty.json", "")
    silt.run(f"{REFRESH}; {REFRESH}; {stream(landing)}")
    assert DeltaTable(silt / "t").version() == 1
    assert silt.rows("SELECT id, at.y, unit, _rescued_data FROM t ORDER BY id") == [
        (1, None, None, None),
        (2, 3, "C", None),
    ]


@pytest.mark.parametrize("kind", ["json", "csv", "parquet"])
def test_a_value_of_another_type_is_rescued(silt, landing, kind):
    def put(name, number, value):
        contents = {
            "json": [{"id": number, "v": value}],
            "csv": f"id,v\n{number},{value}\n",
            "parquet": {"id": [number], "v": [value]},
        }
        landing.put(f"{name}.{kind}", contents[kind])

    put("a", 1, 5)
    silt.run(stream(landing))
    put("b", 2, "high")
    put("c", 3, 6)
    put("d", 4, 6.5)
    silt.run(REFRESH)
    assert silt.rows("SELECT id, v, _rescued_data:v FROM t ORDER BY id") == [
        (1, 5, None),
        (2, None, "high"),
        (3, 6, None),
        (4, None, "6.5"),
    ]


def test_declared_columns_stay_as_they_are(silt, landing):
    landing.put("a.json", [{"id": 1}])
    silt.run(stream(landing, columns="(id BIGINT, _rescued_data STRING)"))
    landing.put("b.json", [{"id": 2, "unit": "C"}])
    silt.run(REFRESH)
    assert silt.table("SELECT * FROM t").column_names == ["id", "_rescued_data"]
    assert ids(silt) == [1, 2]


def test_the_modes_for_new_columns(silt, landing):
    landing.put("a.json", [{"id": 1}])
    silt.run(stream(landing, ", schemaEvolutionMode => 'failOnNewColumns'"))
    landing.put("b.json", [{"id": 2, "unit": "C"}])
    assert silt.error(REFRESH) == "UNKNOWN_FIELD_EXCEPTION"
    silt.run(stream(landing, ", schemaEvolutionMode => 'rescue'"))
    assert silt.rows("SELECT id, _rescued_data:unit FROM t ORDER BY id") == [(1, None), (2, "C")]


def test_a_given_schema_needs_no_file(silt, landing):
    options = ", format => 'json', schema => 'id INT', maxFilesPerTrigger => 2"
    silt.run(stream(landing, options, select="id, _metadata.file_name AS file"))
    for number in range(5):
        landing.put(f"{9 - number}.json", [{"id": number}])
    assert silt.rows(REFRESH)[0][3:5] == (3, 5)
    assert silt.rows("SELECT * FROM t VERSION AS OF 1 ORDER BY id") == [
        (0, "9.json"),
        (1, "8.json"),
    ]


def test_folders_give_partition_columns(silt, landing):
    landing.put("day=1/a.json", [{"id": 1}])
    silt.run(stream(landing))
    landing.put("day=2/a.json", [{"id": 2}])
    silt.run(REFRESH)
    landing.put("day=x/a.json", [{"id": 3}])
    assert silt.error(REFRESH) == "INVALID_PARTITION_VALUE"
    assert silt.rows("SELECT id, day FROM t ORDER BY id") == [(1, 1), (2, 2)]


def test_a_broken_line_does_not_stop_the_stream_or_vanish(silt, landing):
    landing.put("a.json", [{"id": 1}])
    silt.run(stream(landing))
    landing.put("b.json", '{"id": 2}\n{"id": 3, oops\n')
    silt.run(REFRESH)
    rows = silt.rows("SELECT * FROM t ORDER BY id NULLS LAST")
    assert [row[0] for row in rows] == [1, 2, None]
    assert "oops" in str(rows[2])


def test_existing_files_can_be_left_out(silt, landing):
    landing.put("a.json", [{"id": 1}])
    silt.run(stream(landing, ", includeExistingFiles => false"))
    landing.put("b.json", [{"id": 2}])
    silt.run(REFRESH)
    assert ids(silt) == [2]


def test_a_full_refresh_needs_every_file(silt, landing):
    first = landing.put("a.json", [{"id": 1}])
    landing.put("b.json", [{"id": 2}])
    silt.run(f"{stream(landing)}; DELETE FROM t WHERE id = 2; {REFRESH} FULL")
    first.unlink()
    silt.run(REFRESH)
    assert silt.error(f"{REFRESH} FULL") == "STREAM_SOURCE_DATA_LOST"
    assert ids(silt) == [1, 2]


def test_the_rate_source_counts_without_gaps(silt):
    silt.run("CREATE STREAMING TABLE t AS SELECT * FROM STREAM rate(rowsPerSecond => 100000)")
    silt.run(f"{REFRESH}; {REFRESH}")
    [(count, distinct, last)] = silt.rows(
        "SELECT count(*), count(DISTINCT value), max(value) FROM t"
    )
    assert count == distinct == last + 1


@pytest.mark.parametrize(
    "change",
    [
        "RESTORE t TO VERSION AS OF 0",
        "ALTER TABLE t UNSET TBLPROPERTIES (silt.generation)",
        "ALTER TABLE t RENAME TO old; CREATE TABLE t SHALLOW CLONE old LOCATION '{folder}/t2'",
        "ALTER TABLE t RENAME TO old; CREATE TABLE t DEEP CLONE old LOCATION '{folder}/t2'",
    ],
)
def test_a_table_that_lost_its_position_doubles_no_row(silt, landing, change):
    landing.put("a.json", [{"id": 1}])
    silt.run(f"{stream(landing)}; {REFRESH} FULL")
    assert silt.attempt(change.format(folder=silt.folder.parent)).returncode == 0
    assert silt.error(REFRESH) == "INVALID_STREAM_STATE"
    assert silt.rows(f"{REFRESH} FULL; {REFRESH}; SELECT id FROM t") == [(1,)]


def test_restore_says_that_flows_do_not_go_back(silt, landing):
    landing.put("a.json", [{"id": 1}])
    silt.run(f"CREATE TABLE t (id INT); {copy(landing)}")
    assert "not loaded again" in silt.attempt("RESTORE t TO VERSION AS OF 0").stderr


@pytest.mark.parametrize("schema", ["", ", schema => 'id INT, b STRING'"])
def test_a_new_csv_column_is_rescued_from_the_place_of_an_old_one(silt, landing, schema):
    landing.put("1.csv", "id,b\n1,x\n")
    silt.run(stream(landing, f", header => true, schemaEvolutionMode => 'rescue'{schema}"))
    for number, text in enumerate(["id,c\n2,y\n", "c,id\nz,3\n"], start=2):
        landing.put(f"{number}.csv", text)
        silt.run(REFRESH)
    rows = silt.rows("SELECT id, b, get_json_object(_rescued_data, '$.c') FROM t ORDER BY id")
    assert rows == [(1, "x", None), (2, None, "y"), (3, None, "z")]


def test_a_csv_header_with_no_known_name_is_rescued(silt, landing):
    landing.put("1.csv", "id,b\n1,x\n")
    silt.run(stream(landing, ", header => true, schemaEvolutionMode => 'rescue'"))
    landing.put("2.csv", "c,d\n2,y\n")
    silt.run(REFRESH)
    rows = silt.rows("SELECT b, get_json_object(_rescued_data, '$.d') FROM t WHERE id IS NULL")
    assert rows == [(None, "y")]


def test_a_relative_path_moves_only_with_its_table(tmp_path, monkeypatch):
    home, other, moved = tmp_path / "home", tmp_path / "other", tmp_path / "moved"
    for number, folder in enumerate([home, other]):
        folder.mkdir()
        Landing(folder / "in").put("a.json", [{"id": number}])
    monkeypatch.chdir(home)
    Warehouse(home).run(stream("in"))
    monkeypatch.chdir(other)
    assert Warehouse(home).error(REFRESH) == "STREAM_SOURCE_CHANGED"
    monkeypatch.chdir(home.rename(moved))
    (moved / "in" / "b.json").write_text('{"id": 2}')
    Warehouse(moved).run(REFRESH)
    assert ids(Warehouse(moved)) == [0, 2]


def test_a_signed_link_is_no_stream(silt):
    assert silt.error(stream("http://127.0.0.1/a.json?sig=x")) == "UNSUPPORTED_STREAMING_OPERATION"


def test_a_vacuumed_source_says_how_to_go_on(silt):
    silt.run(
        "CREATE TABLE s (id INT); CREATE STREAMING TABLE t AS SELECT * FROM STREAM s; "
        "INSERT INTO s VALUES (1); INSERT INTO s VALUES (2); OPTIMIZE s; "
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM s RETAIN 0 HOURS"
    )
    assert "REFRESH ... FULL" in silt.attempt(REFRESH).stderr
    silt.run(f"{REFRESH} FULL")
    assert ids(silt) == [1, 2]
