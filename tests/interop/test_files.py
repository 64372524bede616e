"""Plain files as users bring them: bad records, options, folders, metadata and standard input."""

import gzip
import json
import os
import random
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from warehouse import SILT, Warehouse

BAD_CSV = 'a,b\n1,x\nno,y\n3\n4,z,more\n5,"q"r\n6,w\n'
BAD_JSON = '{"a":1,"b":"x"}\n{"a":"no","b":"y"}\n{"a":\n{"a":4,"c":[1]}\noops\n'


@pytest.fixture
def house(tmp_path):
    return Warehouse(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write_file


def read(path, options="", columns="*"):
    return f"SELECT {columns} FROM read_files('{path}'{', ' if options else ''}{options})"


def test_a_bad_record_names_its_place(house, write):
    short = house.attempt(read(write("a.csv", "a,b\n1,2\n3\n"))).stderr
    assert "a.csv, line 3" in short and "column 2" in short
    quoted = house.attempt(read(write("b.csv", 'a,b\n1,2\n3,"x"y\n'))).stderr
    assert "b.csv, line 3" in quoted and "column 2" in quoted
    broken = house.attempt(read(write("a.json", '{"a":1}\n{"é":x}\n'))).stderr
    assert "line 2, column 6" in broken


def test_corrupt_records_are_kept(house, write):
    options = "schema => 'a INT, b STRING, _corrupt_record STRING'"
    assert house.rows(read(write("a.csv", BAD_CSV), options)) == [
        (1, "x", None),
        (None, "y", "no,y"),
        (3, None, "3"),
        (4, "z", "4,z,more"),
        (None, None, '5,"q"r'),
        (6, "w", None),
    ]
    path = write("a.json", BAD_JSON)
    assert house.rows(read(path, options)) == [
        (1, "x", None),
        (None, "y", '{"a":"no","b":"y"}'),
        (None, None, '{"a":'),
        (4, None, None),
        (None, None, "oops"),
    ]
    inferred = house.table(read(path, "mode => 'PERMISSIVE'"))
    assert inferred.column_names == ["a", "b", "c", "_corrupt_record"]


def test_what_does_not_fit_is_rescued(house, write):
    def rescued(path):
        options = "schema => 'a INT, b STRING', rescuedDataColumn => '_rescued_data'"
        cells = [cell and json.loads(cell) for *_, cell in house.rows(read(path, options))]
        assert all(cell.pop("_file_path") == str(path) for cell in cells if cell)
        return cells

    assert rescued(write("a.csv", BAD_CSV)) == [
        None,
        {"a": "no"},
        {"_corrupt_record": "3"},
        {"_c2": "more", "_corrupt_record": "4,z,more"},
        {"_corrupt_record": '5,"q"r'},
        None,
    ]
    assert rescued(write("a.json", BAD_JSON)) == [
        None,
        {"a": "no"},
        {"_corrupt_record": '{"a":'},
        {"c": [1]},
        {"_corrupt_record": "oops"},
    ]


@pytest.mark.parametrize("kind", ["csv", "long_separator", "json"])
def test_dropped_records_are_counted_at_any_seam(house, write, preamble, kind):
    chance = random.Random(4)
    good, bad, top, options = {
        "csv": ('{},"x\ny"', ["{}", "x{},y", '{},"q"r', "{},y,z"], ["a,b"], ""),
        "long_separator": ('{}<>"x<>\n"', ["{}<y", '{}<>"q"<r'], ["a<>b"], ", sep => '<>'"),
        "json": ('{{"a":{}}}', ['{{"a":{}', '{{"a":"x{}"}}', "x{}"], [], ""),
    }[kind]
    is_bad = [i > 0 and chance.random() < 0.2 for i in range(9000)]
    lines = [(chance.choice(bad) if flag else good).format(i) for i, flag in enumerate(is_bad)]
    path = write("a.json" if kind == "json" else "a.csv", "\n".join(top + lines))
    sql = read(path, "schema => 'a INT, b STRING', mode => 'DROPMALFORMED'" + options, "a")
    process = house.attempt(preamble + sql, "--format", "csv")
    assert process.stdout.split()[1:] == [str(i) for i, flag in enumerate(is_bad) if not flag]
    assert f"dropped {sum(is_bad)} malformed records" in process.stderr


def test_permissive_without_a_column_warns(house, write):
    process = house.attempt(read(write("a.csv", "a,b\n1,2\n3\n"), "mode => 'PERMISSIVE'"))
    assert "1 malformed record" in process.stderr and "line 3" in process.stderr


@pytest.mark.parametrize("text", ['[{"a":1},{"a":x}]', '{\n "a": x,\n "b":\n {"a":2}\n}'])
def test_broken_json_that_is_not_in_lines_is_always_an_error(house, write, text):
    sql = read(write("a.json", text), "mode => 'DROPMALFORMED'")
    assert house.error(sql) == "MALFORMED_RECORD_IN_PARSING"


def test_csv_options(house, write):
    path = write("a.csv", 'a¦¦b¦¦c\n?¦¦"x¦¦""y"¦¦007\nbig¦¦""¦¦8\n1.5¦¦¦¦\n')
    options = "sep => '¦¦', nanValue => '?', positiveInf => 'big', emptyValue => '-'"
    assert house.rows(read(path, options + ", schemaHints => 'c INT'", "string(a), b, c")) == [
        ("NaN", 'x¦¦"y', 7),
        ("Infinity", "-", 8),
        ("1.5", None, None),
    ]
    path = write("b.csv", "b,a\n1,2\n")
    assert house.rows(read(path, "schema => 'a INT, b INT', enforceSchema => true")) == [(1, 2)]
    assert house.rows(read(path, "schema => 'a INT, c INT, b INT'")) == [(2, None, 1)]
    assert "`lineSep`" in house.attempt(read(path, "lineSep => '|'")).stderr


def test_folders_give_columns_and_options_choose_files(house, write, tmp_path):
    old = write("t/day=2024-01-31/n=12345678901234567890/a.csv.gz", gzip.compress(b"x\n1\n"))
    write("t/day=2024-02-01/n=7/b.csv", "x,y\n2,3\n")
    os.utime(old, (1e9, 1e9))
    folder = tmp_path / "t"
    first = (1, None, date(2024, 1, 31), Decimal(12345678901234567890))
    assert house.rows(read(folder)) == [first, (2, 3, date(2024, 2, 1), 7)]
    assert house.files_read(read(folder) + " WHERE day > '2024-01-31'") == 1
    assert house.rows(read(folder, "recursiveFileLookup => true")) == [(1, None), (2, 3)]
    assert house.rows(read(old, f"basePath => '{folder}'", "day")) == [(date(2024, 1, 31),)]
    for option in ["pathGlobFilter => '*.csv'", "modifiedAfter => '2010-01-01T00:00:00'"]:
        assert house.rows(read(folder, option, "x")) == [(2,)]
    assert house.rows(read(folder, "modifiedBefore => '2010-01-01T00:00:00'", "x")) == [(1,)]


def test_parquet_files_give_all_their_columns(house, tmp_path):
    pq.write_table(pa.table({"a": [1]}), tmp_path / "x1.parquet")
    pq.write_table(pa.table({"b": ["y"], "a": [2]}), tmp_path / "x2.parquet")
    assert house.rows(read(tmp_path / "x*.parquet")) == [(1, None), (2, "y")]


def test_metadata(house, write, tmp_path, preamble):
    path = write("a b.csv", "x\n1\n")
    os.utime(path, (1e9, 1e9))
    columns = "_metadata.file_path, f._metadata.file_size, _metadata.file_modification_time"
    assert house.rows(f"{preamble}SELECT *, {columns}, input_file_name() FROM csv.`{path}` f") == [
        (
            1,
            f"file:{tmp_path}/a%20b.csv",
            4,
            datetime.fromtimestamp(1e9, UTC),
            f"file://{tmp_path}/a%20b.csv",
        )
    ]


def test_text_and_binary_files(house, write, preamble):
    lines = [str(i) * (i % 300) for i in range(400)]
    text = "\r\n".join(lines) + "\r\n"
    path = write("a.log", text)
    assert house.rows(f"{preamble}SELECT value FROM text.`{path}`") == [(line,) for line in lines]
    assert house.rows(preamble + read(path, "format => 'text', wholetext => true")) == [(text,)]
    assert house.rows(f"SELECT path, length, content FROM binaryFile.`{path}`") == [
        (f"file:{path}", len(text), text.encode())
    ]


def test_list(house, write, tmp_path):
    os.utime(write("d/a.txt", "abc"), (1e9, 1e9))
    write("d/sub/b", "")
    rows = house.rows(f"SELECT * FROM (LIST '{tmp_path}/d')")
    assert rows[0] == (f"file:{tmp_path}/d/a.txt", "a.txt", 3, 10**12)
    assert rows[1][1:3] == ("sub/", 0)


def test_standard_input():
    command = [SILT, "--format", "csv", "-c", "SELECT sum(a) AS s FROM csv.`/dev/stdin`"]
    text = gzip.compress(b"a;b\n" + b"2;x\n" * 50000)
    process = subprocess.run(command, input=text, capture_output=True, check=True)
    assert process.stdout == b"s\n100000\n"


def test_a_table_names_files(house, write, tmp_path):
    path = write("t/p=1/a.csv", "x~y\n1~a\n")
    house.run(f"CREATE TABLE t USING csv OPTIONS (sep '~') LOCATION '{tmp_path}/t'")
    write("t/p=2/b.csv", "y~x\nb~2\n")
    assert house.rows("REFRESH TABLE t; SELECT * FROM t") == [(1, "a", 1), (2, "b", 2)]
    assert house.error("INSERT INTO t VALUES (1, 'a', 1)") == "UNSUPPORTED_FEATURE"
    [(definition,)] = house.rows("SHOW CREATE TABLE t")
    assert len(house.rows(f"DROP TABLE t; {definition}; SELECT * FROM t")) == 2
    view = f"CREATE TEMP VIEW v (x DOUBLE, y STRING) USING csv OPTIONS (path '{path}', sep '~')"
    assert house.rows(f"{view}; SELECT x, _metadata.file_name FROM v") == [(1.0, "a.csv")]


def test_a_parquet_table_is_plain_parquet_and_survives_a_failed_write(house, tmp_path):
    folder = tmp_path / "t"
    create = f"USING parquet PARTITIONED BY (p) LOCATION '{folder}' AS SELECT 'a/b' p, 1 `x y`"
    house.run(f"CREATE TABLE t {create}")
    failing = "SELECT 1 DIV (299999 - id), 'c' FROM range(300000)"
    assert house.error(f"INSERT OVERWRITE t {failing}") == "DIVIDE_BY_ZERO"
    assert house.error(f"CREATE TABLE u {create}") == "LOCATION_ALREADY_EXISTS"
    house.run("DROP TABLE t")
    assert pq.read_table(folder).to_pylist() == [{"x y": 1, "p": "a/b"}]


def test_a_parquet_table_does_not_write_over_other_tables(house, tmp_path):
    house.run(f"CREATE TABLE t (a INT) USING parquet LOCATION '{tmp_path}/t'")
    house.run(f"CREATE TABLE d LOCATION '{tmp_path}/t/d' AS SELECT 1 a")
    assert house.error("INSERT OVERWRITE t VALUES (2)") == "UNSUPPORTED_OVERWRITE"
    assert house.rows("SELECT * FROM d") == [(1,)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,v\n1,$12.50\n"),
        ("a.csv", "id,v\n1,31 Jan 2024\n"),
        ("a.csv", "id;v\n1;1\u00a0234,5\n"),
        ("a.csv", "id,v\n1,kg\n2,3\n3,4\n"),
        ("a.json", '{"s":[{"v":1},{"v":"x"}]}'),
    ],
)
def test_values_that_stay_text_get_a_warning(house, write, name, text):
    assert "`v` is read as STRING" in house.attempt(read(write(name, text))).stderr


def test_one_write_decides_a_rename(house):
    def interrupt_rename(*unwritten):
        house.run("CREATE TABLE a AS SELECT 1 x; ALTER TABLE a RENAME TO b")
        for name in unwritten:
            max((house / "_catalog/default" / name).iterdir()).unlink()
        return [name for _, name, _ in house.rows("SHOW TABLES")]

    assert interrupt_rename("a") == ["b"]
    house.run("DROP TABLE b")
    assert interrupt_rename("a", "b") == ["a"]
    pending = json.loads(max((house / "_catalog/default/a").iterdir()).read_text())
    house.run("DROP TABLE a")
    assert (house / f"_catalog/default/b/{pending['renameVersion']:020}.json").exists()
    assert house.rows("SHOW TABLES") == []
