"""The workloads. To add one, add a row to WORKLOADS; peer.py says who runs each kind of job."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from data import SALES_COLUMNS, SIDE, Data, live_adds, live_files
from peer import Job

# TPC-H's revenue forecast, with the parameters of its validation run.
Q6 = """
    SELECT sum(l_extendedprice * l_discount) AS forgone
    FROM facts
    WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
      AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24"""

SCANS = {
    "filter-sum": "SELECT sum(price * quantity) AS total FROM facts WHERE shop < 50 AND day >= 100",
    "few-groups": """
        SELECT channel, shop % 4 AS zone, count(*) AS sales, sum(quantity) AS units,
            avg(price) AS mean
        FROM facts GROUP BY channel, shop % 4 ORDER BY channel, zone""",
    "many-groups": """
        SELECT count(*) AS customers, max(units) AS most, sum(sales * sales) AS squares
        FROM (SELECT customer, sum(quantity) AS units, count(*) AS sales FROM facts
              GROUP BY customer) g""",
    "count-distinct": "SELECT count(DISTINCT customer) AS customers FROM facts",
    "like": "SELECT count(*) AS sales FROM facts WHERE note LIKE '%cafe%'",
    "top-n": "SELECT id, price, note FROM facts ORDER BY price DESC, id LIMIT 10",
    "point": "SELECT id, price, note FROM facts WHERE customer = 7919 * 1234 ORDER BY id",
}

STAR_JOIN = """
    SELECT s.region, d.month, sum(f.price * f.quantity) AS total
    FROM facts f JOIN days d ON f.day = d.day JOIN shops s ON f.shop = s.shop
        JOIN products p ON f.product = p.product
    WHERE p.kind IN ('kind 3', 'kind 7', 'kind 11') AND d.month < 6
    GROUP BY s.region, d.month ORDER BY region, month"""

LARGE_JOIN = """
    SELECT count(*) AS pairs, sum(f.quantity * p.fee) AS total
    FROM facts f JOIN payments p ON f.id = p.sale"""

WINDOWS = """
    SELECT sum(place * quantity) AS places, sum(running) AS total
    FROM (SELECT quantity, row_number() OVER (PARTITION BY product ORDER BY price, id) AS place,
              sum(quantity) OVER (PARTITION BY product ORDER BY price, id
                  ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS running
          FROM facts WHERE day < 90) w"""

PRUNED = "SELECT count(*) AS notes, max(note) AS greatest FROM facts WHERE id = 7"

BY_VENDOR = "SELECT vendor, sum(amount) AS total FROM facts GROUP BY vendor ORDER BY vendor"

# The log alone cannot answer this.
FIRST_ANSWER = "SELECT sum(l_quantity) AS quantity FROM facts WHERE l_shipmode = 'AIR'"

RANGE_JOIN = """
    SELECT count(*) AS pairs, sum(p.id + i.id) AS total
    FROM facts p JOIN (SELECT * FROM facts WHERE id < 100000) i
      ON p.position BETWEEN i.position AND i.position + i.id % 20000"""

# The heavy key is on the larger side, and then on the smaller one, which is held in memory.
SKEWED_JOIN = """
    SELECT count(*) AS pairs, sum(a.position - b.position) AS total
    FROM facts a JOIN (SELECT * FROM facts WHERE id % 5 = 0) b ON a.key = b.id"""
SKEWED_BUILD = SKEWED_JOIN.replace("a.key = b.id", "a.id = b.key")

SKEWED_GROUPS = """
    SELECT count(*) AS keys, max(total) AS greatest
    FROM (SELECT sum(position) AS total FROM facts GROUP BY key)"""

# These skip by a bloom filter, by the keys of a join, and by a top-N bound.
POINT_LOOKUP = """
    SELECT sum(id) AS total FROM facts WHERE token = '28dd2c7955ce926456240b2ff0100bde'"""
SCATTERED_JOIN = """
    SELECT count(*) AS pairs, max(token) AS greatest
    FROM facts t JOIN (SELECT min(id) AS id FROM facts UNION ALL SELECT max(id) FROM facts) k
      ON t.id = k.id"""
LATEST_ROWS = "SELECT id, token FROM facts ORDER BY id DESC LIMIT 10"


@dataclass(frozen=True)
class Workload:
    family: str
    name: str
    job: Callable[[Data], Job]
    # A job that names no table writes one. Each of its runs starts from a copy of this, if given.
    copy_of: Callable[[Data], Path] | None = None
    includes_start: bool = False
    peers: tuple[str, ...] = ()  # If only these can run it, or can in reasonable time.
    remark: Callable[[Path], str] | None = None  # On the table that a run has written.
    columns: list[str] = field(default_factory=list)  # To decompress, as a scan's floor.


def describe_table(table: Path, version: int | None) -> Job:
    """DataFusion takes a folder and no list, so the files get links in one."""
    files = live_files(table, version)
    links = table.with_name(f"{table.name}-files-{version}")
    if not links.exists():
        links.mkdir()
        for number, file in enumerate(files):
            os.link(file, links / f"{number:06}.parquet")
    return {"path": str(table), "version": version, "files": files, "folder_of_files": str(links)}


def query(sql: str, version: int | None = None, **tables: Path) -> Job:
    described = {name: describe_table(table, version) for name, table in tables.items()}
    files = [file for table in described.values() for file in table["files"]]
    return {"kind": "query", "sql": sql, "tables": described, "files": files}


def scan(name: str, is_from_peer: bool) -> Workload:
    def job(data: Data) -> Job:
        table = data.sales_table
        return query(SCANS[name], facts=data.as_peer_writes(table) if is_from_peer else table)

    # A few rows of the other columns are all that a top-N or a lookup needs.
    needed = {"top-n": "price", "point": "customer"}.get(name, SCANS[name])
    columns = [column for column in SALES_COLUMNS if re.search(rf"\b{column}\b", needed)]
    return Workload("scan", name + "-peer-table" * is_from_peer, job, columns=columns)


def tpc(suite: str, number: int) -> Workload:
    def job(data: Data) -> Job:
        sql = data.tpc_queries(suite)[number]
        return query(sql, None, **data.tpc_tables(suite, sql))

    return Workload(suite, f"{suite}-{number}", job)


def logs(name: str, commits: int, files_each: int, has_checkpoint: bool) -> list[Workload]:
    def opening(data: Data) -> Job:
        table = data.long_log(commits, files_each, has_checkpoint)
        return {"kind": "open", "table": str(table), "files": []}

    def pruning(data: Data) -> Job:
        tables = {"facts": {"path": opening(data)["table"], "version": None}}
        return {"kind": "query", "sql": PRUNED, "tables": tables, "files": []}

    return [
        Workload("log", f"open-{name}", opening),
        Workload("log", f"prune-{name}", pruning, peers=("duckdb-delta", "delta-rs")),
    ]


def changes(name: str, job: Callable[[Data], Job]) -> list[Workload]:
    return [
        Workload("change", name, job, lambda data: data.silt_table),
        Workload("change", f"{name}-peer-table", job, lambda data: data.peer_table),
        Workload("other", f"{name}-vectors", job, lambda data: data.vectors_table, peers=("silt",)),
    ]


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


def other(name: str, sql: str, table: Callable[[Data], Path]) -> Workload:
    return Workload("other", name, lambda data: query(sql, facts=table(data)))


WORKLOADS = [
    *(scan(name, is_from_peer) for name in SCANS for is_from_peer in (False, True)),
    Workload(
        "join",
        "star-join",
        lambda data: query(STAR_JOIN, None, facts=data.sales_table, **data.star),
    ),
    Workload(
        "join",
        "large-join",
        lambda data: query(LARGE_JOIN, facts=data.sales_table, payments=data.payments_table),
    ),
    Workload(
        "join",
        "range-join",
        lambda data: query(RANGE_JOIN, facts=data.events_table),
        peers=("duckdb",),
    ),
    Workload("join", "windows", lambda data: query(WINDOWS, facts=data.sales_table)),
    *(tpc("tpch", number) for number in range(1, 23)),
    *(tpc("tpcds", number) for number in range(1, 100)),
    *logs("checkpoint", 100, 1000, True),
    *logs("commits", 3000, 1, False),
    Workload("log", "small-files", lambda data: query(BY_VENDOR, facts=data.points_table)),
    Workload(
        "log",
        "appends",
        lambda data: {"kind": "append", "count": round(500 * data.scale), "files": []},
        lambda data: data.notes_table,
    ),
    Workload("load", "load-csv", Data.load_job),
    Workload("load", "load-json", lambda data: data.sales_load_job("json")),
    Workload(
        "load", "load-orc", lambda data: data.sales_load_job("orc"), peers=("delta-rs+pyarrow",)
    ),
    Workload("load", "load-parquet", lambda data: data.sales_load_job("parquet")),
    Workload("load", "load-partitions", lambda data: data.sales_load_job("parquet", "day")),
    *changes("merge-scattered", lambda data: data.merge_job("scattered")),
    *changes("merge-recent", lambda data: data.merge_job("recent")),
    *changes("update", lambda data: data.change_job(l_suppkey="l_suppkey + 1")),
    *changes("delete", Data.change_job),
    Workload("layout", "compact", Data.compact_job, lambda data: data.points_table),
    Workload(
        "layout", "zorder", Data.zorder_job, lambda data: data.compacted_table, remark=rows_skipped
    ),
    Workload("other", "version-before", lambda data: query(Q6, 0, facts=data.merged_table)),
    other("skewed-join", SKEWED_JOIN, lambda data: data.events_table),
    other("skewed-build", SKEWED_BUILD, lambda data: data.events_table),
    other("skewed-groups", SKEWED_GROUPS, lambda data: data.events_table),
    other("bloom-lookup", POINT_LOOKUP, lambda data: data.tokens_table),
    other("scattered-join", SCATTERED_JOIN, lambda data: data.tokens_table),
    other("latest-rows", LATEST_ROWS, lambda data: data.tokens_table),
    other("after-compact", BY_VENDOR, lambda data: data.compacted_table),
    Workload(
        "other",
        "first-answer",
        lambda data: query(FIRST_ANSWER, facts=data.small_table),
        includes_start=True,
    ),
]
