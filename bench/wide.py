"""Times one filtered aggregate on the same wide rows in six layouts.

Scale 1 is 149 million rows, and needs 45 GB of disk: each layout is deleted once it is measured.
"""

import argparse
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from data import Data, live_files
from engines import backquote
from peer import Job
from run import measure, report, report_titles, workbench
from workloads import Workload

ROWS, LOADS = 149_000_000, 24

QUERY = """
    SELECT month, count(*) AS flights, sum(delay) AS minutes
    FROM facts WHERE year = 2010 AND origin = 'A17' AND distance < 500
    GROUP BY month ORDER BY month"""


def draw(seed: int, count: int) -> str:
    return f"int(pmod(xxhash64(id, {seed}), {count}))"


# Like a table of flights: mostly small numbers and codes, in no order.
VALUES = {
    "id": ("BIGINT", "id"),
    "year": ("INT", f"2000 + {draw(1, 20)}"),
    "month": ("INT", f"1 + {draw(2, 12)}"),
    "origin": ("STRING", f"'A' || {draw(3, 300)}"),
    "distance": ("INT", draw(4, 3000)),
    "delay": ("INT", f"{draw(5, 200)} - 20"),
    "fare": ("DOUBLE", f"{draw(6, 4000)} / 4"),
    **{f"number_{each}": ("INT", draw(10 + each, 2 << each % 11)) for each in range(40)},
    **{f"code_{each}": ("STRING", f"'C' || {draw(50 + each, 4 << each)}") for each in range(10)},
}


def rows_between(first: int, end: int) -> str:
    values = ", ".join(f"{value} AS {name}" for name, (_, value) in VALUES.items())
    return f"SELECT {values} FROM range({first}, {end})"


def write_partitioned(data: Data, count: int) -> Path:
    loads = [
        rows_between(count * each // LOADS, count * (each + 1) // LOADS) for each in range(LOADS)
    ]
    sql = f"CREATE TABLE {{table}} PARTITIONED BY (year) AS {'; INSERT INTO {table} '.join(loads)}"
    return data.write("wide-partitioned", "silt", {"kind": "script", "sql": sql})


def write_files(data: Data, table: Path, spelling: str) -> Job:
    folder = data.table_path(f"wide-{spelling}")
    folder.mkdir()

    def convert(source: str) -> str:
        output = str(folder / f"{Path(source).stem}.{spelling}")
        if spelling == "orc":
            data.engines.run("pyarrow", {"kind": "orc", "source": source, "output": output})
        else:
            sql = f"FROM parquet.{backquote(source)}"
            data.engines.launch([data.engines.silt, "-o", output], sql, None)
        return output

    with ThreadPoolExecutor(data.engines.threads) as pool:
        files = list(pool.map(convert, live_files(table)))
    columns = {name: spelled for name, (spelled, _) in VALUES.items()}
    shape = {"source": str(folder), "format": spelling, "columns": columns}
    return {"kind": "file-query", "sql": QUERY, "files": files, **shape}


def table_job(table: Path) -> Job:
    described = {"path": str(table), "version": None, "files": live_files(table)}
    return {
        "kind": "query",
        "sql": QUERY,
        "tables": {"facts": described},
        "files": described["files"],
    }


def main() -> None:
    with workbench(argparse.ArgumentParser(description=__doc__)) as (data, options):

        def show(name: str, job: Job, runs: int, *peers: str) -> None:
            os.sync()
            results = measure(
                Workload("wide", name, lambda _: job, peers=peers), data, runs, options.peers
            )
            results["silt"].table_bytes = sum(map(os.path.getsize, job["files"]))
            results["silt"].remark = f"{len(job['files'])} files"
            report(name, results)

        readers = ("duckdb", "duckdb-delta", "delta-rs")
        count = round(ROWS * options.scale)
        report_titles()
        table = write_partitioned(data, count)
        show("partitioned", table_job(table), options.runs, *readers)
        for name, order in (("compacted", ""), ("z-ordered", "ZORDER BY (origin, distance)")):
            sql = f"OPTIMIZE {{table}} {order}"
            data.engines.run("silt", {"kind": "script", "table": str(table), "sql": sql})
            show(name, table_job(table), options.runs, *readers)
        shutil.rmtree(table)

        table = data.generate("wide-plain", rows_between(0, count))
        show("plain", table_job(table), options.runs, *readers)
        for spelling, runs, peers in (
            ("orc", options.runs, ["duckdb"]),
            ("csv", 1, ["duckdb", "polars"]),
        ):
            job = write_files(data, table, spelling)
            show(spelling, job, runs, *peers)
            shutil.rmtree(job["source"])
        shutil.rmtree(table)


if __name__ == "__main__":
    main()
