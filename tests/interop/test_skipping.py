"""Skipping reads less, and never loses a row."""

import json
import random
import subprocess

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from warehouse import SILT, Warehouse


@pytest.fixture
def silt(tmp_path):
    return Warehouse(tmp_path)


def metric(silt, name, sql):
    return silt.rows(f"{sql}; SELECT {name} FROM last_query_metrics()")[0][0]


def live_files(silt, table):
    return [path.removeprefix("file://") for path in DeltaTable(silt / table).file_uris()]


def excluded(path, column, value):
    """For each row group, whether DuckDB finds that its bloom filter lacks the value."""
    probe = f"parquet_bloom_probe('{path}', '{column}', {value})"
    return [row[0] for row in duckdb.sql(f"SELECT bloom_filter_excludes FROM {probe}").fetchall()]


def test_a_point_query_reads_few_row_groups(silt):
    silt.run("""CREATE TABLE t (k STRING, n BIGINT, p INT) PARTITIONED BY (p);
        CREATE BLOOMFILTER INDEX ON TABLE t FOR COLUMNS (k);
        INSERT INTO t SELECT md5(CAST(id AS STRING)), id, id % 250 FROM range(100000)""")
    for key in (5, 31337, 99999):
        query = f"SELECT n FROM t WHERE k = md5('{key}')"
        assert silt.rows(query) == [(key,)]
        assert metric(silt, "row_groups_read", query) < 0.02 * 250


def test_the_index_is_noted_as_databricks_does(silt):
    silt.run("""CREATE TABLE t (k STRING COMMENT 'key');
        CREATE BLOOMFILTER INDEX ON TABLE t FOR COLUMNS (k OPTIONS (FPP = .1))
        OPTIONS (fpp = 0.5, numItems = 50)""")

    def metadata():
        return json.loads(DeltaTable(silt / "t").schema().to_json())["fields"][0]["metadata"]

    assert metadata() == {
        "comment": "key",
        "delta.bloomFilter.enabled": True,
        "delta.bloomFilter.fpp": 0.1,
        "delta.bloomFilter.numItems": 50,
        "delta.bloomFilter.maxExpectedFpp": 1.0,
    }
    silt.run("DROP BLOOMFILTER INDEX ON TABLE t FOR COLUMNS (k)")
    assert metadata() == {"comment": "key"}


TYPES = ["TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "STRING"]


def test_duckdb_uses_the_filters_of_new_and_of_copied_chunks(silt):
    columns = ", ".join(f"CAST(2 * id - 50 AS {name}) AS c_{name}" for name in TYPES)
    names = [f"c_{name}" for name in TYPES]
    index = "CREATE BLOOMFILTER INDEX ON t FOR COLUMNS ({}) OPTIONS (fpp = 0.00001)"
    silt.run(f"""CREATE TABLE t AS SELECT id, 0 AS v, {columns} FROM range(60) WHERE false;
        {index.format(", ".join(names[:3]))};
        INSERT INTO t SELECT id, 0, {columns} FROM range(60);
        {index.format(", ".join(names[3:]))};
        UPDATE t SET v = 1 WHERE id = 3""")
    [path] = live_files(silt, "t")
    for name in TYPES:
        assert excluded(path, f"c_{name}", f"CAST(-8 AS {name})") == [False]
        assert excluded(path, f"c_{name}", f"CAST(-7 AS {name})") == [True]


def test_the_filters_of_duckdb_are_used(silt, tmp_path):
    path = tmp_path / "duck.parquet"
    values = {name: f"CAST({{}} AS {name})" for name in [*TYPES[1:], "DECIMAL(12, 2)"]}
    columns = ", ".join(
        f"{value.format('i % 40 * 10 + i // 2048 - 100')} AS c{i}"
        for i, value in enumerate(values.values())
    )
    duckdb.sql(f"COPY (SELECT {columns} FROM range(16384) t(i)) TO '{path}' (ROW_GROUP_SIZE 2048)")
    for i, value in enumerate(values.values()):
        query = f"SELECT count(*) FROM {{}} WHERE c{i} = {value.format(-47)}"
        ours = query.format(f"parquet.`{path}`")
        assert silt.rows(ours) == duckdb.sql(query.format(f"'{path}'")).fetchall() != [(0,)]
        assert metric(silt, "row_groups_read", ours) <= 2


def test_a_damaged_filter_header_rules_nothing_out(silt, tmp_path):
    silt.run("""CREATE TABLE t (k INT); CREATE BLOOMFILTER INDEX ON t FOR COLUMNS (k);
        INSERT INTO t SELECT id FROM range(100)""")
    [path] = live_files(silt, "t")
    [(offset,)] = duckdb.sql(
        f"SELECT bloom_filter_offset FROM parquet_metadata('{path}')"
    ).fetchall()
    with open(path, "r+b") as file:
        file.seek(offset + 1)
        file.write(b"\xc0\x00")
    assert silt.rows("SELECT k FROM t WHERE k = 7") == [(7,)]


# Each is an expression of a number, and keeps its order.
ORDERED = {
    "i": "CAST({} AS INT)",
    "f": "CAST(({}) / 4 AS FLOAT)",
    "d": "CAST(({}) / 4 AS DOUBLE)",
    "small": "CAST(({}) / 100 AS DECIMAL(9, 2))",
    "wide": "CAST(({}) / 100 AS DECIMAL(30, 2))",
    "day": "date_add(DATE '1970-01-01', CAST({} AS INT))",
    "at": "timestamp_micros(({}) * 3600000123L)",
    "wall": "CAST(timestamp_micros(({}) * 3600000123L) AS TIMESTAMP_NTZ)",
    "text": "concat('key', ({}) + 500000)",
    "nest.inner.x": "CAST({} AS BIGINT)",
}
ROWS = 80000


def ordered_table(properties=""):
    """Four files of two pages, with stretches of NULL, and one NaN."""
    number = "if(id % 20000 >= 16384 AND id < 40000, NULL, id - 30000)"
    columns = {name: value.format(number) for name, value in ORDERED.items()}
    columns["d"] = f"if(id = 45000, double('NaN'), {columns['d']})"
    inner = columns.pop("nest.inner.x")
    columns["nest"] = f"named_struct('inner', named_struct('x', {inner}))"
    select = "SELECT id, " + ", ".join(f"{value} AS `{name}`" for name, value in columns.items())
    inserts = "".join(
        f"INSERT INTO t {select} FROM range({start}, {start + 20000});"
        for start in range(0, ROWS, 20000)
    )
    return f"""CREATE TABLE t {properties} AS {select} FROM range(0);
        CREATE BLOOMFILTER INDEX ON t FOR COLUMNS (i, f, d, small, wide, day, at, wall, text);
        {inserts}"""


def random_condition(dice, depth=2):
    if depth and dice.random() < 0.6:
        left, right = (random_condition(dice, depth - 1) for _ in range(2))
        return dice.choice([f"({left} AND {right})", f"({left} OR {right})", f"(NOT {left})"])
    name = dice.choice(list(ORDERED))

    def number():
        edge = dice.choice([0, 16384, 20000, 36384, 56384, 60000, dice.randrange(ROWS)])
        return edge - 30000 + dice.randint(-1, 1)

    def value(name=name):
        return ORDERED[name].format(number())

    comparison = dice.choice(["=", "=", "<", "<=", ">", ">=", "<>", "<=>"])
    return dice.choice(
        [
            *[f"{name} {comparison} {value()}"] * 4,
            f"{name} IN ({value()}, {value()}, {dice.choice([value(), 'NULL'])})",
            f"{name} IS NULL",
            f"text LIKE '{f'key{number() + 500000}'[: dice.randint(4, 9)]}%'",
            f"CAST(at AS DATE) {comparison} CAST({value('at')} AS DATE)",
            f"CAST(f AS INT) {comparison} CAST({value('f')} AS INT)",
            f"CAST(at AS BIGINT) {comparison} CAST({value('at')} AS BIGINT)",
            f"year(day) {comparison} year({value('day')})",
        ]
    )


@pytest.mark.parametrize(("seed", "zone"), [(1, "UTC"), (2, "America/Sao_Paulo")])
def test_random_queries_agree_with_unoptimized_ones(silt, seed, zone):
    dice = random.Random(seed)
    silt.run(
        ordered_table("TBLPROPERTIES (delta.enableDeletionVectors = true)")
        + "DELETE FROM t WHERE id % 7 = 0 AND id > 15000 OR id > 60010 AND id < 79990"
    )
    queries = []
    for _ in range(50):
        queries.append(
            f"(SELECT *, _metadata.row_index AS r FROM t WHERE {random_condition(dice)})"
        )
    for _ in range(20):
        order = dice.choice(["", "DESC"]) + dice.choice(["", " NULLS FIRST", " NULLS LAST"])
        limit = dice.choice([1, 40, 17000])
        condition = dice.choice(["true", random_condition(dice, 0)])
        queries.append(f"""(SELECT id, _metadata.row_index AS r FROM t WHERE {condition}
            ORDER BY {dice.choice(list(ORDERED))} {order}, id LIMIT {limit})""")
    sql = f"SET TIME ZONE '{zone}';" + " UNION ALL ".join(
        f"SELECT {i}, count(*), sum(id), sum(r * id) FROM {rows}" for i, rows in enumerate(queries)
    )
    assert sorted(silt.rows(sql)) == sorted(silt.rows(f"SET silt.optimizer = false; {sql}"))


def test_each_type_and_form_skips_files(silt):
    silt.run(ordered_table())
    conditions = [f"{name} < {value.format(-29000)}" for name, value in ORDERED.items()] + [
        "i IN (1, 2) OR NOT (i <> 3)",
        "text LIKE 'key5001%'",
        "nest.inner.x IS NULL AND id > 20000",
        "CAST(f AS INT) = 5",
        "CAST(at AS BIGINT) = 5",
        "CAST(at AS DATE) = DATE '1970-01-05'",
        "year(day) = 1970",
    ]
    for condition in conditions:
        sql = f"SET TIME ZONE 'Asia/Tokyo'; SELECT sum(id) FROM t WHERE {condition}"
        assert silt.files_read(sql) == 1, condition


def test_pages_of_another_writer_are_skipped(silt, tmp_path):
    path = tmp_path / "pages.parquet"
    numbers = list(range(100000))
    table = pa.table({"n": numbers, "s": [{"t": f"{n:020}"} for n in numbers]})
    pq.write_table(
        table,
        path,
        write_page_index=True,
        use_dictionary=False,
        compression="none",
        data_page_size=50000,
    )
    query = f"""SELECT n, _metadata.row_index FROM parquet.`{path}`
        WHERE n BETWEEN 70000 AND 70001 OR s.t = '{5:020}'"""
    assert silt.rows(query) == [(5, 5), (70000, 70000), (70001, 70001)]
    assert metric(silt, "bytes_read", query) < path.stat().st_size / 4


def test_the_first_rows_take_few_files_and_row_groups(silt):
    silt.run("CREATE TABLE t (n BIGINT)")
    for start in range(0, 4000, 1000):
        silt.run(f"INSERT INTO t SELECT id FROM range({start}, {start + 1000})")
    for order, expected in [("n", 0), ("n DESC", 3999)]:
        query = f"SELECT n FROM t ORDER BY {order} LIMIT 1"
        assert silt.rows(query) == [(expected,)]
        assert silt.files_read(query) == 1
    assert silt.files_read("SELECT n FROM t WHERE n < 2500 ORDER BY n DESC LIMIT 5") == 2

    pq.write_table(pa.table({"n": range(1000)}), silt / "groups.parquet", row_group_size=100)
    query = f"SELECT n FROM parquet.`{silt / 'groups.parquet'}` ORDER BY n DESC LIMIT 2 OFFSET 99"
    assert silt.rows(query) == [(900,), (899,)]
    assert metric(silt, "row_groups_read", query) == 2


@pytest.mark.parametrize("key", ["n", "text", "s.x", "real"])
@pytest.mark.parametrize("width", [3, 700])
def test_a_join_skips_the_files_between_its_keys(silt, key, width):
    select = """SELECT id AS n, concat('key', 1000000 + id) AS text, named_struct('x', id) AS s,
        id / 2 AS real, id DIV 5000 AS p, md5(CAST(id AS STRING)) AS filler FROM range(50000)"""
    silt.run(f"""CREATE TABLE t PARTITIONED BY (p) AS {select};
        CREATE TABLE few AS SELECT * FROM t
        WHERE n < {width} OR n >= 50000 - {width} OR n = 25000""")
    query = f"SELECT count(*), sum(t.n) FROM t JOIN few ON t.{key} = few.{key}"
    assert silt.rows(query) == [(2 * width + 1, 49999 * width + 25000)]
    assert silt.files_read(query) == 3 + 1


def test_a_merge_skips_partitions_between_those_of_its_source(silt):
    silt.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT id % 10 AS p, 0 AS v FROM range(100)")
    merge = """MERGE INTO t USING (VALUES (0), (9), (77) AS s(p)) s ON t.p = s.p
        WHEN MATCHED THEN UPDATE SET v = 1 WHEN NOT MATCHED THEN INSERT (p, v) VALUES (s.p, 5)"""
    assert silt.files_read(merge) == 2
    assert silt.rows("SELECT count(*), sum(v) FROM t") == [(101, 25)]


@pytest.mark.parametrize(("appended", "status"), [(5, 0), (9, 3), (77, 3)])
def test_a_merge_conflicts_only_with_files_that_may_hold_its_keys(silt, appended, status):
    silt.run("CREATE TABLE t AS SELECT id FROM range(10)")
    command = [SILT, "-w", silt.folder, "--format", "csv"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as session:
        session.stdin.write("""BEGIN; MERGE INTO t USING (VALUES (0), (9), (77) AS s(id)) s
            ON t.id = s.id WHEN NOT MATCHED THEN INSERT *;\n""")
        session.stdin.flush()
        assert [session.stdout.readline() for _ in range(2)][1] == "1,0,0,1\n"
        silt.run(f"INSERT INTO t VALUES ({appended})")
        _, errors = session.communicate("COMMIT;", timeout=60)
    assert session.returncode == status, errors


def test_optimize_gives_older_rows_their_filters(silt):
    silt.run("""CREATE TABLE t AS SELECT 2 * id AS k FROM range(70000);
        CREATE BLOOMFILTER INDEX ON t FOR COLUMNS (k OPTIONS (fpp = 0.00001));
        INSERT INTO t SELECT 2 * id FROM range(70000);
        INSERT INTO t VALUES (0), (1000); OPTIMIZE t""")
    [path] = live_files(silt, "t")
    assert all(excluded(path, "k", "501::BIGINT"))
    assert silt.rows("SELECT count(*) FROM t WHERE k = 1000") == [(3,)]


def test_analyze_follows_the_properties_and_keeps_vectors_and_row_ids(silt):
    silt.run("""CREATE TABLE t (a BIGINT, s STRUCT<x: BIGINT, y: BIGINT>) TBLPROPERTIES (
            delta.dataSkippingNumIndexedCols = 1, delta.enableDeletionVectors = true,
            delta.enableRowTracking = true, delta.columnMapping.mode = 'name',
            delta.enableChangeDataFeed = true);
        INSERT INTO t SELECT id, (id, id) FROM range(10);
        INSERT INTO t SELECT id, (id, id) FROM range(10, 20);
        DELETE FROM t WHERE a = 3""")

    def adds(*versions):
        paths = [silt / "t" / "_delta_log" / f"{version:020}.json" for version in versions]
        actions = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
        return {a["add"]["path"]: a["add"] | {"stats": None} for a in actions if "add" in a}

    def files_read():
        return [silt.files_read(f"SELECT * FROM t WHERE {c} = 4") for c in ("a", "s.x", "s.y")]

    assert files_read() == [1, 2, 2]
    silt.run("""ALTER TABLE t SET TBLPROPERTIES (delta.dataSkippingStatsColumns = 's.y');
        ANALYZE TABLE t COMPUTE DELTA STATISTICS""")
    assert files_read() == [2, 2, 1]
    assert silt.rows("SELECT count(*), sum(s.y) FROM t") == [(19, 187)]
    assert silt.rows("VERIFY TABLE t") == []
    assert silt.rows("SELECT * FROM table_changes('t', 5)") == []
    assert adds(5) == {path: add | {"dataChange": False} for path, add in adds(1, 2, 3).items()}


def test_rows_past_skipped_pages_keep_their_positions_and_ids(silt):
    silt.run("""CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = true,
            delta.enableRowTracking = true) AS SELECT id, 0 AS v FROM range(50000);
        UPDATE t SET v = 1 WHERE id IN (20000, 49999)""")
    assert silt.rows("SELECT count(DISTINCT id), count(*), sum(v) FROM t") == [(50000, 50000, 2)]
    [updated] = [t for t in map(pq.read_table, (silt / "t").glob("*.parquet")) if len(t) == 2]
    [row_id] = [name for name in updated.column_names if name.startswith("_row-id")]
    assert updated[row_id].to_pylist() == updated["id"].to_pylist() == [20000, 49999]


def test_a_list_in_the_place_of_a_filter_length_is_passed_over(tmp_path):
    path = tmp_path / "odd.parquet"
    duckdb.sql("SELECT 7 AS n FROM range(100)").to_parquet(str(path))
    [(length,)] = duckdb.sql(
        f"SELECT bloom_filter_length FROM parquet_metadata('{path}')"
    ).fetchall()
    next_int32, next_empty_list = bytes([0x15, 2 * length]), b"\x19\x05"
    before, found, after = path.read_bytes().rpartition(next_int32 + b"\x00")
    assert found
    path.write_bytes(before + next_empty_list + b"\x00" + after)
    assert Warehouse(tmp_path).rows(f"SELECT count(*) FROM parquet.`{path}` WHERE n = 7") == [
        (100,)
    ]


def test_an_equality_with_a_subquery_skips_files(silt):
    silt.run("CREATE TABLE days PARTITIONED BY (day) AS SELECT id, id % 9 AS day FROM range(90)")
    query = "SELECT sum(id) FROM days WHERE day = (SELECT id FROM range(20) WHERE id {})"
    assert silt.rows(query.format("= 4")) == [(445,)]
    assert silt.files_read(query.format("= 4")) == 1
    assert silt.rows(query.format("< 0")) == [(None,)]
    assert silt.error(query.format("< 2")) == "SCALAR_SUBQUERY_TOO_MANY_ROWS"
