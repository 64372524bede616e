"""docs/limits.md: large input below a limit works, and input past one is refused by its name.

Each runs under caps on memory and processor time. Those are far above what it needs, and below
what a cost that grew with the square of the input, or a limit that came too late, would take."""

import gzip
import json
import resource
import struct
import subprocess

import pyarrow.parquet as pq
import pytest
import silt
from warehouse import SILT

COLUMNS = 5000
ITEMS = 100_000
CAP_SECONDS = 30


def listed(form, count, separator=", "):
    return separator.join(form.format(i=i) for i in range(count))


def attempt(folder, sql):
    return subprocess.run(
        [SILT, "--memory-limit", "1GB", "-o", "result.parquet"],
        input=sql,
        cwd=folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS)),
    )


def rows(folder, sql):
    done = attempt(folder, sql)
    assert done.returncode == 0, done.stderr
    return [tuple(row.values()) for row in pq.read_table(folder / "result.parquet").to_pylist()]


def check_refused(folder, sql, limit):
    done = attempt(folder, sql)
    assert done.returncode == 1
    assert done.stderr.startswith("Error [LIMIT_EXCEEDED]") and limit in done.stderr, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("mapping", ["none", "name"])
def test_thousands_of_columns(tmp_path, mapping):
    script = f"""
        CREATE TABLE t TBLPROPERTIES (delta.columnMapping.mode = '{mapping}')
        AS SELECT {listed("id + {i} AS c{i}", COLUMNS)} FROM range(2);
        UPDATE t SET {listed("C{i} = c{i} * 2", COLUMNS)} WHERE c0 = 1;
        MERGE INTO t USING (SELECT {listed("c{i} + 7 AS c{i}", COLUMNS)} FROM t WHERE c0 = 0) s
        ON t.c0 = s.c0 WHEN NOT MATCHED THEN INSERT *;
        CHECKPOINT t; OPTIMIZE t;
        SELECT {listed("sum(a.c{i})", COLUMNS)} FROM t a JOIN t b USING (c0)"""
    assert rows(tmp_path, script) == [tuple(4 * i + 9 for i in range(COLUMNS))]


def test_names_among_many_follow_the_rules_for_few(tmp_path):
    wide = f"(SELECT {listed('{i} AS c{i}', 100)}, 100 AS `Größe`, 101 AS C7)"
    picked = f"SELECT C99, `GRÖßE`, c8 FROM (SELECT * EXCEPT (c0, c50) FROM {wide})"
    assert rows(tmp_path, picked) == [(99, 100, 8)]
    assert "AMBIGUOUS_REFERENCE" in attempt(tmp_path, f"SELECT c7 FROM {wide}").stderr
    semi = f"SELECT other FROM {wide} SEMI JOIN (SELECT 1 AS other) ON c1 = other"
    assert "UNRESOLVED_COLUMN" in attempt(tmp_path, semi).stderr


@pytest.mark.slow
@pytest.mark.parametrize(("column", "item"), [("id", "{i}1"), ("'s' || id", "'s{i}1'")])
def test_a_long_in_list(tmp_path, column, item):
    script = f"""CREATE TABLE t AS SELECT * FROM range(2000000);
        DELETE FROM t WHERE {column} NOT IN ({listed(item, ITEMS)}); SELECT count(*) FROM t"""
    assert rows(tmp_path, script) == [(ITEMS - (item != "{i}1"),)]  # No number reads 's01'.


@pytest.mark.slow
def test_many_rows_of_values(tmp_path):
    values = listed("({i}, 'x{i}', DATE'2024-01-31', {i}.5)", ITEMS)
    script = f"""CREATE TABLE t (a INT, b STRING, c DATE, d DECIMAL(9, 2));
        INSERT INTO t VALUES {values}; SELECT count(DISTINCT b), sum(d - a) FROM t"""
    assert rows(tmp_path, script) == [(ITEMS, ITEMS / 2)]


@pytest.mark.slow
def test_many_parameters(tmp_path):
    sql = f"SELECT sum(id) FROM range(1000000) WHERE id IN ({listed('?', ITEMS)})"
    cursor = silt.connect(tmp_path).cursor()
    cursor.execute(sql, list(range(ITEMS)))
    assert cursor.fetchall() == [(sum(range(ITEMS)),)]


STATEMENTS = {
    "parentheses": (lambda: f"SELECT {'(' * ITEMS}1{')' * ITEMS}", "256 levels"),
    "subqueries": (lambda: f"{'SELECT * FROM (' * ITEMS}SELECT 1{')' * ITEMS}", "256 levels"),
    "type": (lambda: f"SELECT NULL::{'ARRAY<' * ITEMS}INT{'>' * ITEMS}", "256 levels"),
    "sum": (lambda: f"SELECT {listed('id', ITEMS, '+')} FROM range(1)", "1000 levels"),
    "union": (lambda: listed("SELECT 1", ITEMS, " UNION "), "1000 levels"),
    "columns": (lambda: f"SELECT {listed('1 c{i}', ITEMS)}", "65536 columns"),
    "table": (lambda: f"CREATE TABLE t ({listed('c{i} INT', 40000)})", "32768 columns"),
    "grown table": (
        lambda: (
            f"CREATE TABLE t (s STRUCT<{listed('c{i} INT', 32767)}>);"
            "ALTER TABLE t ADD COLUMN s.more INT"
        ),
        "32768 columns",
    ),
    "doubled struct": (
        lambda: "FROM range(1)" + " |> SELECT struct(id AS a, id AS b) AS id" * 60,
        "262144 fields",
    ),
    "variant": (lambda: "SELECT parse_json(repeat('[', 1000000))", "400 deep"),
    "string": (lambda: "SELECT repeat('ab', 2000000000)", "2147483647 bytes"),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_a_statement_past_a_limit(tmp_path, name):
    make, limit = STATEMENTS[name]
    check_refused(tmp_path, make(), limit)


@pytest.mark.slow
@pytest.mark.parametrize(("form", "start"), [("csv", b'a\n"'), ("json", b'{"a": "'), ("text", b"")])
def test_a_line_that_expands_to_gigabytes(tmp_path, form, start):
    member = gzip.compress(b"x" * (1 << 26))
    (tmp_path / "file.gz").write_bytes(gzip.compress(start) + member * (1 << 8))
    check_refused(tmp_path, f"SELECT count(*) FROM {form}.`file.gz`", "128 MiB")


def test_a_file_of_too_many_columns(tmp_path):
    (tmp_path / "a.csv").write_text(listed("c{i}", 30000, ","))
    (tmp_path / "a.json").write_text(json.dumps({f"c{i}": i for i in range(30000)}))
    check_refused(tmp_path, "TABLE csv.`a.csv`", "20480")
    check_refused(tmp_path, "TABLE json.`a.json`", "20480")


def test_a_long_footer(tmp_path):
    with (tmp_path / "a.parquet").open("wb") as file:
        file.seek(3 << 30)
        file.write(struct.pack("<I", 2 << 30) + b"PAR1")
    check_refused(tmp_path, "TABLE parquet.`a.parquet`", "256 MiB")


@pytest.mark.slow
def test_an_avro_block_that_expands_to_gigabytes(tmp_path):
    def number(value):
        value, spelled = 2 * value, b""
        while value > 127:
            value, spelled = value >> 7, spelled + bytes([value & 127 | 128])
        return spelled + bytes([value])

    def counted(content):
        return number(len(content)) + content

    schema = b'{"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}'
    header = b"".join(map(counted, [b"avro.schema", schema, b"avro.codec", b"zstandard"]))
    # A frame of blocks that each repeat one byte 128 Ki times, by RFC 8878.
    repeat = struct.pack("<I", (1 << 17) << 3 | 2)[:3] + b"\0"
    frame = b"\x28\xb5\x2f\xfd\x00\x38" + repeat * (1 << 16) + b"\x01\0\0"
    marker = bytes(16)
    block = number(1) + counted(frame) + marker
    (tmp_path / "a.avro").write_bytes(b"Obj\1" + number(2) + header + b"\0" + marker + block)
    check_refused(tmp_path, "TABLE avro.`a.avro`", "268435456 bytes")
