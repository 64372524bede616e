"""The inputs of the workloads, each made when it is first needed.

Files that depend only on the scale are kept for the next call. Tables are written anew, so that
they show what the present silt and the present peers write.
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from engines import Engines
from peer import Job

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

# A fixed scramble of the key picks 1% of the rows. An order has at most seven lines, so the tenth
# of them that get a higher line number are inserts.
CHANGES = f"""
    SELECT * EXCLUDE (draw) REPLACE (
        CAST(l_linenumber + CASE WHEN draw = 0 THEN 7 ELSE 0 END AS INT) AS l_linenumber,
        CAST(l_quantity + 1 AS {MONEY}) AS l_quantity,
        CAST(l_extendedprice + 100 AS {MONEY}) AS l_extendedprice,
        'changed ' || l_comment AS l_comment)
    FROM (SELECT *, (l_orderkey * 8 + l_linenumber) * 1580030173 % 2147483647 % 1000 AS draw
          FROM source)
    WHERE draw < 10"""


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
    commits = sorted((table / "_delta_log").glob("[0-9]*.json"))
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

    def table_path(self, name: str) -> Path:
        return self.engines.scratch / f"{name}-{self.scale:g}"

    @cached_property
    def csv(self) -> Path:
        generator = [str(self.engines.python.with_name("tpchgen-cli")), "csv", "--quiet"]
        generator += ["--tables", "lineitem", "--scale-factor", str(self.scale), "--output-dir"]
        return keep(
            self.folder / "lineitem.csv",
            lambda path: subprocess.run([*generator, path.parent], check=True),
        )

    @cached_property
    def changes(self) -> Path:
        job = {**self.load_job(), "kind": "export", "sql": CHANGES}
        return keep(
            self.folder / "changes.parquet",
            lambda path: self.engines.run("duckdb", {**job, "output": str(path)}),
        )

    def load_job(self) -> Job:
        return {"kind": "load", "source": str(self.csv), "columns": LINEITEM_COLUMNS}

    def merge_job(self) -> Job:
        condition = "t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber"
        return {"kind": "merge", "source": str(self.changes), "condition": condition}

    def load(self, engine: str) -> Path:
        table = self.table_path(engine)
        self.engines.run(engine, {**self.load_job(), "table": str(table)})
        return table

    @cached_property
    def silt_table(self) -> Path:
        return self.load("silt")

    @cached_property
    def peer_table(self) -> Path:
        return self.load("delta-rs+pyarrow")

    @cached_property
    def merged_table(self) -> Path:
        table = self.table_path("merged")
        shutil.copytree(self.silt_table, table)
        self.engines.run("silt", {**self.merge_job(), "table": str(table)})
        return table

    def generate(self, name: str, sql: str) -> Path:
        table = self.table_path(name)
        self.engines.run(
            "silt", {"kind": "query", "sql": sql, "table": str(table), "version": None}
        )
        return table

    @cached_property
    def events_table(self) -> Path:
        rows = EVENTS.format(count=round(self.scale * 10_000_000))
        sql = f"CREATE TABLE {{table}} AS {rows}"
        return self.generate("events", sql)

    @cached_property
    def points_table(self) -> Path:
        """Of 1,500 small files."""
        per_file = math.ceil(self.scale * 2000)
        rows = POINTS.format(count=per_file * SMALL_FILES)
        rows = rows.replace("SELECT", f"SELECT /*+ REPARTITION({SMALL_FILES}) */", 1)
        sql = f"CREATE TABLE {{table}} AS {rows}"
        return self.generate("points", sql)

    def compact_job(self) -> Job:
        sizes = {"target_size": 1 << 30, "peer_target_size": 1 << 30}
        return {"kind": "optimize", "keys": [], "files": live_files(self.points_table), **sizes}

    def zorder_job(self) -> Job:
        """Into about 64 files. delta-rs exceeds a small target, so a trial corrects its own."""
        files = live_files(self.compacted_table)
        size = sum(map(os.path.getsize, files)) // 64
        job: Job = {"kind": "optimize", "keys": ["x", "y"], "files": files, "target_size": size}
        trial = self.table_path("trial")
        shutil.copytree(self.compacted_table, trial)
        self.engines.run("delta-rs", {**job, "table": str(trial), "peer_target_size": size})
        return {**job, "peer_target_size": size * len(live_files(trial)) // 64}

    @cached_property
    def compacted_table(self) -> Path:
        table = self.table_path("compacted")
        shutil.copytree(self.points_table, table)
        self.engines.run("silt", {**self.compact_job(), "table": str(table)})
        return table

    @cached_property
    def tokens_table(self) -> Path:
        sql = f"""
            CREATE TABLE {{table}} (id BIGINT, token STRING);
            CREATE BLOOMFILTER INDEX ON {{table}} FOR COLUMNS (token);
            INSERT INTO {{table}}
            SELECT id, md5(CAST(id AS STRING)) FROM range({round(self.scale * 10_000_000)})"""
        return self.generate("tokens", sql)

    @cached_property
    def small_table(self) -> Path:
        small = self if self.scale == SMALL_SCALE else Data(self.engines, self.root, SMALL_SCALE)
        return small.silt_table
