"""The inputs of the workloads, each made when it is first needed.

Files that depend only on the scale are kept for the next call. Tables lie in the scratch folder, so
that they show what the present silt and the present peers write.
"""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from engines import Engines, backquote
from peer import Job, quote

MONEY = "DECIMAL(15,2)"
LINEITEM_COLUMNS = {
    "l_orderkey": "BIGINT",
    "l_partkey": "BIGINT",
    "l_suppkey": "BIGINT",
    "l_linenumber": "INT",
    "l_quantity": MONEY,
    "l_extendedprice": MONEY,
    "l_discount": MONEY,
    "l_tax": MONEY,
    "l_returnflag": "STRING",
    "l_linestatus": "STRING",
    "l_shipdate": "DATE",
    "l_commitdate": "DATE",
    "l_receiptdate": "DATE",
    "l_shipinstruct": "STRING",
    "l_shipmode": "STRING",
    "l_comment": "STRING",
}
SMALL_SCALE = 0.001
TPCH_TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]

# A fixed scramble of the key picks 1% of the rows. An order has at most seven lines, so the tenth
# of them that get a higher line number are inserts.
DRAW = "(l_orderkey * 8 + l_linenumber) * 1580030173 % 2147483647 % 1000"
CHANGES = f"""
    SELECT * EXCLUDE (draw) REPLACE (
        CAST(l_linenumber + CASE WHEN draw % 10 = 0 THEN 7 ELSE 0 END AS INT) AS l_linenumber,
        CAST(l_quantity + 1 AS {MONEY}) AS l_quantity,
        CAST(l_extendedprice + 100 AS {MONEY}) AS l_extendedprice,
        'changed ' || l_comment AS l_comment)
    FROM (SELECT *, {DRAW} AS draw FROM source)"""
CHANGED_ROWS = {
    "scattered": "draw < 10",
    "recent": "draw < 200 AND l_orderkey > (SELECT max(l_orderkey) * 0.95 FROM source)",
}

SALES_COLUMNS = {
    "id": "BIGINT",
    "day": "INT",
    "shop": "INT",
    "product": "INT",
    "customer": "BIGINT",
    "channel": "STRING",
    "quantity": "INT",
    "price": "DOUBLE",
    "note": "STRING",
}
SALES = """
    SELECT id, CAST(pmod(xxhash64(id, 1), 365) AS INT) AS day,
        CAST(pmod(xxhash64(id, 2), 200) AS INT) AS shop,
        CAST(pmod(xxhash64(id, 3), 20000) AS INT) AS product,
        pmod(xxhash64(id, 4), {customers}) * 7919 AS customer,
        array('web', 'phone', 'shop', 'partner', 'catalogue')[pmod(xxhash64(id, 5), 5)] AS channel,
        CAST(pmod(xxhash64(id, 6), 20) + 1 AS INT) AS quantity,
        CAST(pmod(xxhash64(id, 7), 100000) / 100 AS DOUBLE) AS price,
        'order ' || lower(hex(xxhash64(id, 8))) AS note
    FROM range({count})"""
DIMENSIONS = {
    "days": "SELECT int(id) AS day, int(id div 31) AS month FROM range(365)",
    "shops": "SELECT int(id) AS shop, 'region ' || id % 8 AS region FROM range(200)",
    "products": "SELECT int(id) AS product, 'kind ' || id % 25 AS kind FROM range(20000)",
}
PAYMENTS = """
    SELECT pmod(xxhash64(id, 9), {sales}) AS sale, pmod(xxhash64(id, 10), 1000) AS fee
    FROM range({sales} div 2)"""

# Positions are scattered, and half of the rows have the key 0.
EVENTS = """
    SELECT id, pmod(xxhash64(id), 1000000000) AS position, if(id % 2 = 0, 0, id) AS key
    FROM range({count})"""

# Two independent, uniform keys below SIDE, and some payload.
SIDE = 1_000_000
POINTS = f"""
    SELECT id, pmod(xxhash64(id), {SIDE}) AS x, pmod(xxhash64(id, 1), {SIDE}) AS y,
           'vendor-' || pmod(xxhash64(id, 2), 50) AS vendor,
           CAST(pmod(xxhash64(id, 3), 100000) / 100 AS DECIMAL(15,2)) AS amount
    FROM range({{count}})"""
SMALL_FILES = 1500


def live_adds(table: Path, version: int | None = None) -> dict[str, Any]:
    """The add actions of a version by their paths, found without any of the engines compared."""
    live = {}
    commits = sorted((table / "_delta_log").glob("[0-9]" * 20 + ".json"))
    for commit in commits if version is None else commits[: version + 1]:
        for action in map(json.loads, commit.read_text().splitlines()):
            if "add" in action:
                live[unquote(action["add"]["path"])] = action["add"]
            if "remove" in action:
                del live[unquote(action["remove"]["path"])]
    return live


def live_files(table: Path, version: int | None = None) -> list[str]:
    return sorted(str(table / path.removeprefix("file:")) for path in live_adds(table, version))


def keep(path: Path, make: Callable[[Path], object]) -> Path:
    """Makes the file unless it is there. An interrupted call leaves no half of one."""
    if not path.exists():
        print(f"Making {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            unfinished = Path(folder, path.name)
            make(unfinished)
            unfinished.rename(path)
    return path


class Data:
    def __init__(self, engines: Engines, root: Path, scale: float) -> None:
        self.engines, self.root, self.scale = engines, root, scale
        self.folder = root / f"scale-{scale:g}"
        self.sales_count = round(scale * 20_000_000)

    def table_path(self, name: str) -> Path:
        return self.engines.scratch / f"{name}-{self.scale:g}"

    def write(self, name: str, engine: str, job: Job, start: Path | None = None) -> Path:
        """The table that a job makes, from nothing or from a copy of another."""

        def make(table: Path) -> None:
            if start:
                shutil.copytree(start, table)
            self.engines.run(engine, {**job, "table": str(table)})

        return keep(self.table_path(name), make)

    def generate(self, name: str, rows: str) -> Path:
        return self.write(
            name, "silt", {"kind": "script", "sql": f"CREATE TABLE {{table}} AS {rows}"}
        )

    def export(self, name: str, rows: str) -> Path:
        def make(path: Path) -> None:
            sql = f"COPY ({rows}) TO {quote(str(path))}"
            self.engines.run("duckdb", {"kind": "script", "sql": sql})

        return keep(self.folder / name, make)

    def as_peer_writes(self, table: Path) -> Path:
        job = {"kind": "rewrite", "files": live_files(table), "partitions": None}
        return self.write(f"peer-{table.name}", "delta-rs", job)

    # TPC-H's lineitem

    def generate_tpch(self, spelling: str, table: str) -> Path:
        generator = [str(self.engines.python.with_name("tpchgen-cli")), spelling, "--quiet"]
        generator += ["--tables", table, "--scale-factor", str(self.scale), "--output-dir"]
        return keep(
            self.folder / f"{table}.{spelling}",
            lambda path: subprocess.run([*generator, path.parent], check=True),
        )

    def load_job(self) -> Job:
        source = str(self.generate_tpch("csv", "lineitem"))
        job = {"kind": "load", "format": "csv", "partitions": None}
        return {**job, "source": source, "columns": LINEITEM_COLUMNS}

    def merge_job(self, choice: str) -> Job:
        source = f"FROM {quote(str(self.generate_tpch('parquet', 'lineitem')))}"
        rows = f"WITH source AS ({source}) {CHANGES} WHERE {CHANGED_ROWS[choice]}"
        condition = "t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber"
        changes = self.export(f"changes-{choice}.parquet", rows)
        return {"kind": "merge", "source": str(changes), "condition": condition}

    def change_job(self, **assignments: str) -> Job:
        files = live_files(self.silt_table)
        condition = f"{DRAW} < 10"
        return {
            "kind": "change",
            "assignments": assignments,
            "condition": condition,
            "files": files,
        }

    @cached_property
    def silt_table(self) -> Path:
        return self.write("silt", "silt", self.load_job())

    @cached_property
    def peer_table(self) -> Path:
        return self.write("peer", "delta-rs+pyarrow", self.load_job())

    @cached_property
    def vectors_table(self) -> Path:
        sql = "ALTER TABLE {table} SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
        return self.write("vectors", "silt", {"kind": "script", "sql": sql}, self.silt_table)

    @cached_property
    def merged_table(self) -> Path:
        return self.write("merged", "silt", self.merge_job("scattered"), self.silt_table)

    @cached_property
    def small_table(self) -> Path:
        small = self if self.scale == SMALL_SCALE else Data(self.engines, self.root, SMALL_SCALE)
        return small.silt_table

    # The TPC suites

    def tpc_queries(self, suite: str) -> dict[int, str]:
        def make(path: Path) -> None:
            job = {"kind": "script", "needs": [suite], "sql": f"FROM {suite}_queries()"}
            path.write_text(json.dumps(self.engines.run("duckdb-delta", job).rows))

        return dict(json.loads(keep(self.root / f"{suite}.json", make).read_text()))

    def tpc_tables(self, suite: str, sql: str) -> dict[str, Path]:
        """Those that the query names."""

        def make_tpcds(path: Path) -> None:
            script = f"""CALL dsdgen(sf = {self.scale});
                EXPORT DATABASE {quote(str(path))} (FORMAT parquet)"""
            self.engines.run("duckdb-delta", {"kind": "script", "needs": [suite], "sql": script})

        if suite == "tpch":
            files = [self.generate_tpch("parquet", name) for name in TPCH_TABLES]
        else:
            files = list(keep(self.folder / suite, make_tpcds).glob("*.parquet"))
        return {
            file.stem: self.generate(f"{suite}-{file.stem}", f"FROM parquet.{backquote(str(file))}")
            for file in files
            if re.search(rf"(?<![\w.'])(?<!AS ){file.stem}(?![\w'])", sql)
        }

    # Generated rows

    @cached_property
    def sales_table(self) -> Path:
        count = self.sales_count
        return self.generate("sales", SALES.format(count=count, customers=count // 5))

    @cached_property
    def star(self) -> dict[str, Path]:
        return {name: self.generate(name, rows) for name, rows in DIMENSIONS.items()}

    @cached_property
    def payments_table(self) -> Path:
        return self.generate("payments", PAYMENTS.format(sales=self.sales_count))

    def sales_load_job(self, spelling: str, *partitions: str) -> Job:
        """Of a quarter of the sales."""
        rows = (
            f"FROM read_parquet({live_files(self.sales_table)}) WHERE id < {self.sales_count // 4}"
        )
        source = self.export(f"sales.{'parquet' if spelling == 'orc' else spelling}", rows)
        if spelling == "orc":
            job = {"kind": "orc", "source": str(source)}
            source = keep(
                self.folder / "sales.orc",
                lambda path: self.engines.run("pyarrow", {**job, "output": str(path)}),
            )
        shape = {"format": spelling, "columns": SALES_COLUMNS, "partitions": partitions or None}
        return {"kind": "load", "source": str(source), **shape}

    @cached_property
    def events_table(self) -> Path:
        return self.generate("events", EVENTS.format(count=round(self.scale * 10_000_000)))

    @cached_property
    def tokens_table(self) -> Path:
        sql = f"""
            CREATE TABLE {{table}} (id BIGINT, token STRING);
            CREATE BLOOMFILTER INDEX ON {{table}} FOR COLUMNS (token);
            INSERT INTO {{table}}
            SELECT id, md5(CAST(id AS STRING)) FROM range({round(self.scale * 10_000_000)})"""
        return self.write("tokens", "silt", {"kind": "script", "sql": sql})

    # Layout

    @cached_property
    def points_table(self) -> Path:
        """Of 1,500 small files."""
        rows = POINTS.format(count=math.ceil(self.scale * 2000) * SMALL_FILES)
        hint = f"SELECT /*+ REPARTITION({SMALL_FILES}) */"
        return self.generate("points", rows.replace("SELECT", hint, 1))

    def compact_job(self) -> Job:
        sizes = {"target_size": 1 << 30, "peer_target_size": 1 << 30}
        return {"kind": "optimize", "keys": [], "files": live_files(self.points_table), **sizes}

    def zorder_job(self) -> Job:
        """Into about 64 files. delta-rs exceeds a small target, so a trial corrects its own."""
        files = live_files(self.compacted_table)
        size = sum(map(os.path.getsize, files)) // 64
        job: Job = {"kind": "optimize", "keys": ["x", "y"], "files": files, "target_size": size}
        trial = self.write(
            "trial", "delta-rs", {**job, "peer_target_size": size}, self.compacted_table
        )
        return {**job, "peer_target_size": size * len(live_files(trial)) // 64}

    @cached_property
    def compacted_table(self) -> Path:
        return self.write("compacted", "silt", self.compact_job(), self.points_table)

    # Logs

    @cached_property
    def notes_table(self) -> Path:
        return self.generate("notes", "SELECT id, 'note ' || id AS note FROM range(100)")

    def long_log(self, commits: int, files_each: int, has_checkpoint: bool) -> Path:
        """Only its first file exists. Each other has statistics that no query here asks for."""

        def add(number: int) -> str:
            low, high = ({"id": number * 100 + end, "note": f"note {end}"} for end in (0, 99))
            bounds = {"minValues": low, "maxValues": high, "nullCount": {"id": 0, "note": 0}}
            action = {
                "path": f"part-00000-{uuid.uuid5(uuid.NAMESPACE_OID, str(number))}.parquet",
                "partitionValues": {},
                "size": 2000 + number % 999,
                "modificationTime": 1700000000000 + number,
                "dataChange": True,
                "stats": json.dumps({"numRecords": 100, **bounds}, separators=(",", ":")),
            }
            return json.dumps({"add": action}, separators=(",", ":")) + "\n"

        def make(table: Path) -> None:
            shutil.copytree(self.notes_table, table)
            for version in range(1, round(commits * self.scale) + 1):
                numbers = range(version * files_each, (version + 1) * files_each)
                (table / f"_delta_log/{version:020}.json").write_text("".join(map(add, numbers)))
            if has_checkpoint:
                self.engines.run("delta-rs", {"kind": "checkpoint", "table": str(table)})

        return keep(self.table_path(f"log-{commits}-{files_each}"), make)
