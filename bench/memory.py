"""Runs statements over more data than the memory limit, and checks their results with DuckDB.

Each must stay under a peak resident size and a number of open files. It needs DuckDB in the Python
that runs it, and disk space for four times the data.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
from data import live_files
from engines import BENCH

MEMORY_LIMIT = "256MB"
MOST_RESIDENT_MB = 400
MOST_OPEN_FILES = 256
PARTITIONS = 5000

# The values do not compress, so a row takes this much in memory and in a file alike.
ROW_BYTES = 100
NUMBERS = [f"n{i}" for i in range(8)]
COLUMNS = ["id", "k", *NUMBERS, "s"]


def rows(count: int, first: int, salt: int) -> str:
    """`k` is a shuffle of the numbers below `count`, since its factor is a larger prime."""
    values = [f"(hash(i, {salt}, '{name}') >> 1)::BIGINT AS {name}" for name in NUMBERS]
    return f"""SELECT i AS id, i * 2147483647 % {count} AS k, {", ".join(values)},
        md5(i::VARCHAR)[:20] AS s FROM range({first}, {first + count}) t(i)"""


@dataclass(frozen=True)
class Case:
    sql: str  # Leaves its result in the table `result`, or gives it.
    expected: str = "FROM source"
    wrong_rows: str = "false"  # A condition that no row of the result may meet.


def cases(count: int) -> dict[str, Case]:
    others = ", ".join(f"max({name}) AS {name}" for name in COLUMNS if name != "k")
    right = ", ".join(f"b.{name}" for name in COLUMNS)
    clone = "CREATE TABLE result SHALLOW CLONE t;"
    return {
        "sort": Case("SELECT * FROM t ORDER BY k", wrong_rows="k <> file_row_number"),
        "group": Case(f"SELECT k, {others} FROM t GROUP BY k"),
        "join": Case(
            f"""SELECT {right}, a.id AS matched, hash({", ".join(f"a.{c}" for c in COLUMNS)}) AS h
            FROM t a JOIN t b ON a.id = b.k""",
            wrong_rows="matched <> k",
        ),
        "merge": Case(
            f"""{clone} MERGE INTO result r USING parquet.`changes.parquet` c ON r.id = c.id
            WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""",
            f"FROM source WHERE id < {count * 3 // 4} UNION ALL FROM changes",
        ),
        "zorder": Case(f"{clone} OPTIMIZE result ZORDER BY (n0, n1)"),
        "partitions": Case(
            f"CREATE TABLE result PARTITIONED BY (p) AS SELECT *, k % {PARTITIONS} AS p FROM t",
            wrong_rows=f"p <> k % {PARTITIONS}",
        ),
    }


class Bench:
    def __init__(self, silt: Path, folder: Path) -> None:
        self.silt, self.folder = silt, folder
        self.peer = duckdb.connect()
        self.digests: dict[str, object] = {}
        subprocess.run(["cc", "-O2", "-o", folder / "measure", BENCH / "measure.c"], check=True)

    def make_file(self, name: str, query: str) -> None:
        path = self.folder / f"{name}.parquet"
        if not path.exists():
            self.peer.sql(query).to_parquet(str(path))
        self.peer.read_parquet(str(path)).create_view(name)

    def run(self, sql: str) -> tuple[float, float]:
        """Gives the seconds and the peak resident megabytes."""
        command = ["./measure", "measured", str(self.silt), "-w", "warehouse", "-c", sql]
        subprocess.run(
            [*command, "--memory-limit", MEMORY_LIMIT, "-o", "result.parquet"],
            cwd=self.folder,
            check=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_OPEN_FILES,) * 2),
        )
        seconds, kilobytes = (self.folder / "measured").read_text().split()
        return float(seconds), int(kilobytes) / 1024

    def is_right(self, case: Case) -> bool:
        table = self.folder / "warehouse" / "result"
        files = live_files(table) if table.exists() else [str(self.folder / "result.parquet")]
        digest = f"count(*), sum(hash({', '.join(COLUMNS)}))"
        if case.expected not in self.digests:
            expected = self.peer.sql(f"SELECT {digest}, 0 FROM ({case.expected})")
            self.digests[case.expected] = expected.fetchall()
        query = f"SELECT {digest}, count_if({case.wrong_rows}) FROM read_parquet($1)"
        return bool(self.peer.execute(query, [files]).fetchall() == self.digests[case.expected])


def run_cases(bench: Bench, count: int, names: list[str]) -> bool:
    bench.make_file("source", rows(count, 0, 0))
    bench.make_file("changes", rows(count // 2, count * 3 // 4, 1))
    bench.run("CREATE TABLE IF NOT EXISTS t AS SELECT * FROM parquet.`source.parquet`")
    passed = True
    for name in names:
        case = cases(count)[name]
        bench.run("DROP TABLE IF EXISTS result")
        try:
            seconds, megabytes = bench.run(case.sql)
        except subprocess.CalledProcessError:
            print(f"{name:12} FAILED", flush=True)
            passed = False
            continue
        is_right = bench.is_right(case)
        passed &= is_right and megabytes < MOST_RESIDENT_MB
        verdict = "right" if is_right else "WRONG"
        print(f"{name:12}{seconds:7.1f} s{megabytes:7.0f} MB  {verdict}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases(0)))
    parser.add_argument("--gigabytes", type=float, default=4)
    parser.add_argument("--silt", type=Path, default=Path("build/silt"))
    parser.add_argument("--data", type=Path, help="a folder that keeps the data for the next run")
    options = parser.parse_args()
    folder = options.data or Path(tempfile.mkdtemp())
    folder.mkdir(exist_ok=True)
    try:
        bench = Bench(options.silt.resolve(), folder.resolve())
        return (
            0 if run_cases(bench, int(options.gigabytes * 2**30 / ROW_BYTES), options.cases) else 1
        )
    finally:
        if not options.data:
            shutil.rmtree(folder)


if __name__ == "__main__":
    sys.exit(main())
