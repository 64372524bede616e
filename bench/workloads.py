"""The workloads. To add one, add a row to WORKLOADS; peer.py says who runs each kind of job."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from data import SIDE, Data, live_adds, live_files
from peer import Job

# TPC-H's pricing summary (Q1) and revenue forecast (Q6), with the parameters of its validation run.
Q1 = """
    SELECT l_returnflag, l_linestatus,
           sum(l_quantity) AS quantity,
           sum(l_extendedprice) AS price,
           sum(l_extendedprice * (1 - l_discount)) AS discounted,
           sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charged,
           avg(l_quantity) AS mean_quantity,
           avg(l_extendedprice) AS mean_price,
           avg(l_discount) AS mean_discount,
           count(*) AS line_count
    FROM {table}
    WHERE l_shipdate <= DATE '1998-09-02'
    GROUP BY l_returnflag, l_linestatus
    ORDER BY l_returnflag, l_linestatus"""

Q6 = """
    SELECT sum(l_extendedprice * l_discount) AS forgone
    FROM {table}
    WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
      AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24"""

BY_VENDOR = "SELECT vendor, sum(amount) AS total FROM {table} GROUP BY vendor ORDER BY vendor"

# The log alone cannot answer this.
FIRST_ANSWER = "SELECT sum(l_quantity) AS quantity FROM {table} WHERE l_shipmode = 'AIR'"

RANGE_JOIN = """
    SELECT count(*) AS pairs, sum(p.id + i.id) AS total
    FROM {table} p JOIN (SELECT * FROM {table} WHERE id < 100000) i
      ON p.position BETWEEN i.position AND i.position + i.id % 20000"""

# The heavy key is on the larger side, and then on the smaller one, which is held in memory.
SKEWED_JOIN = """
    SELECT count(*) AS pairs, sum(a.position - b.position) AS total
    FROM {table} a JOIN (SELECT * FROM {table} WHERE id % 5 = 0) b ON a.key = b.id"""
SKEWED_BUILD = SKEWED_JOIN.replace("a.key = b.id", "a.id = b.key")

SKEWED_GROUPS = """
    SELECT count(*) AS keys, max(total) AS greatest
    FROM (SELECT sum(position) AS total FROM {table} GROUP BY key)"""

# These skip by a bloom filter, by the keys of a join, and by a top-N bound.
POINT_LOOKUP = """
    SELECT sum(id) AS total FROM {table} WHERE token = '28dd2c7955ce926456240b2ff0100bde'"""
SCATTERED_JOIN = """
    SELECT count(*) AS pairs, max(token) AS greatest
    FROM {table} t JOIN (SELECT min(id) AS id FROM {table} UNION ALL SELECT max(id) FROM {table}) k
      ON t.id = k.id"""
LATEST_ROWS = "SELECT id, token FROM {table} ORDER BY id DESC LIMIT 10"


@dataclass(frozen=True)
class Workload:
    name: str
    job: Callable[[Data], Job]
    # A job that names no table writes one. Each of its runs starts from a copy of this, if given.
    copy_of: Callable[[Data], Path] | None = None
    includes_start: bool = False
    peers: tuple[str, ...] = ()  # If only these can run it in reasonable time.
    remark: Callable[[Path], str] | None = None  # On the table that a run has written.


def query(sql: str, table: Path, version: int | None = None) -> Job:
    files = live_files(table, version)
    return {"kind": "query", "sql": sql, "table": str(table), "version": version, "files": files}


def rows_skipped(table: Path) -> str:
    """The share of rows that the log rules out for a box of 10% by 10%, over a grid of boxes."""
    files = [json.loads(add["stats"]) for add in live_adds(table).values()]
    corners = range(0, SIDE * 9 // 10, SIDE // 43)
    skipped = sum(
        file["numRecords"]
        for x in corners
        for y in corners
        for file in files
        if any(
            file["maxValues"][key] < low or file["minValues"][key] >= low + SIDE // 10
            for key, low in (("x", x), ("y", y))
        )
    )
    share = skipped / len(corners) ** 2 / sum(file["numRecords"] for file in files)
    return f"{len(files)} files, {share:.1%} of rows skipped"


WORKLOADS = [
    Workload("load", Data.load_job),
    Workload("q1", lambda data: query(Q1, data.silt_table)),
    Workload("q6", lambda data: query(Q6, data.silt_table)),
    Workload("q1-peer-table", lambda data: query(Q1, data.peer_table)),
    Workload("q6-peer-table", lambda data: query(Q6, data.peer_table)),
    Workload("merge", Data.merge_job, copy_of=lambda data: data.silt_table),
    Workload("merge-peer-table", Data.merge_job, copy_of=lambda data: data.peer_table),
    Workload("version-before", lambda data: query(Q6, data.merged_table, version=0)),
    Workload("range-join", lambda data: query(RANGE_JOIN, data.events_table), peers=("duckdb",)),
    Workload("skewed-join", lambda data: query(SKEWED_JOIN, data.events_table)),
    Workload("skewed-build", lambda data: query(SKEWED_BUILD, data.events_table)),
    Workload("point-lookup", lambda data: query(POINT_LOOKUP, data.tokens_table)),
    Workload("scattered-join", lambda data: query(SCATTERED_JOIN, data.tokens_table)),
    Workload("latest-rows", lambda data: query(LATEST_ROWS, data.tokens_table)),
    Workload("skewed-groups", lambda data: query(SKEWED_GROUPS, data.events_table)),
    Workload("compact", Data.compact_job, copy_of=lambda data: data.points_table),
    Workload("before-compact", lambda data: query(BY_VENDOR, data.points_table)),
    Workload("after-compact", lambda data: query(BY_VENDOR, data.compacted_table)),
    Workload(
        "zorder", Data.zorder_job, copy_of=lambda data: data.compacted_table, remark=rows_skipped
    ),
    Workload(
        "first-answer", lambda data: query(FIRST_ANSWER, data.small_table), includes_start=True
    ),
]
