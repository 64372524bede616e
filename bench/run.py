"""Times silt beside DuckDB, delta-rs and Polars. docs/performance.md describes the method."""

import argparse
import math
import os
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from data import Data, live_files
from engines import BUILD, Engines, Rows
from peer import PEERS, Job
from workloads import WORKLOADS, Workload, query

# Equal for tables with the same rows, in any order and any files. It is text so that it is
# compared exactly.
FINGERPRINT = "SELECT count(*) || ' rows, hash ' || sum(hash(t)) FROM {table} t"

# For the average of decimals, silt rounds to six places, delta-rs cuts off, and others use doubles.
TOLERANCE = 1e-6

LINE = "{:<17} {:<17} {:>10} {:>7} {:>8} {:>8} {:>9}"


@dataclass
class Result:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    table_bytes: int | None = None
    remark: str = ""


def same_value(ours: object, theirs: object) -> bool:
    if isinstance(ours, float) and theirs is not None:
        return math.isclose(ours, float(str(theirs)), rel_tol=TOLERANCE, abs_tol=2 * TOLERANCE)
    return ours == theirs


def same_rows(ours: Rows, theirs: Rows) -> bool:
    return list(map(len, ours)) == list(map(len, theirs)) and all(
        all(map(same_value, *pair)) for pair in zip(ours, theirs, strict=True)
    )


def run_once(workload: Workload, data: Data, job: Job, engine: str, result: Result) -> Rows:
    """Adds a run to `result`, and returns its answer."""
    if "table" in job:
        run = data.engines.run(engine, job)
        answer = run.rows
    else:
        table = data.table_path("written")
        if workload.copy_of:
            shutil.copytree(workload.copy_of(data), table)
        os.sync()  # Else this run would pay for writing back the files of the one before.
        run = data.engines.run(engine, {**job, "table": str(table)})
        answer = data.engines.run("duckdb", query(FINGERPRINT, table)).rows
        result.table_bytes = sum(map(os.path.getsize, live_files(table)))
        result.remark = workload.remark(table) if workload.remark else ""
        shutil.rmtree(table)
    result.seconds.append(run.process_seconds if workload.includes_start else run.work_seconds)
    result.peak_bytes = max(result.peak_bytes, run.peak_bytes)
    return answer


def warm(job: Job) -> None:
    """Brings the job's input into the page cache."""
    for path in job["files"] if "files" in job else [job["source"]]:
        with open(path, "rb") as file:
            while file.read(1 << 20):
                pass


def measure(
    workload: Workload, data: Data, runs: int, wanted: list[str] | None
) -> dict[str, Result]:
    job = workload.job(data)
    peers = [name for kind, name in PEERS if kind == job["kind"] and (not wanted or name in wanted)]
    peers = [name for name in peers if not workload.peers or name in workload.peers]
    results = {engine: Result() for engine in ["silt", *peers]}
    warm(job)
    expected = None
    for _ in range(runs):
        for engine, result in results.items():
            answer = run_once(workload, data, job, engine, result)
            if expected is None:
                expected = answer
            if not same_rows(expected, answer):
                sys.exit(f"{workload.name}: silt answers\n{expected}\nbut {engine}\n{answer}")
    return results


def report(name: str, results: dict[str, Result]) -> None:
    ours = statistics.median(results["silt"].seconds)
    for engine, result in results.items():
        seconds = statistics.median(result.seconds)
        cells = (
            name if engine == "silt" else "",
            engine,
            f"{seconds * 1000:.1f}",
            f"{(max(result.seconds) - min(result.seconds)) / seconds:.0%}",
            f"{seconds / ours:.2f}",
            f"{result.peak_bytes / 1e6:.0f}",
            "" if result.table_bytes is None else f"{result.table_bytes / 1e6:.1f}",
        )
        print(f"{LINE.format(*cells)}  {result.remark}".rstrip(), flush=True)


def parse_options(cores: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=[row.name for row in WORKLOADS], help="the workloads to run")
    add("--peers", nargs="+", choices=sorted({name for _, name in PEERS}), help="the peers to run")
    add("--runs", type=int, default=5, help="runs of each engine (5)")
    add("--scale", type=float, default=1, help="TPC-H's scale factor (1: six million rows)")
    add("--threads", type=int, default=cores, help="threads and cores of each engine (all)")
    add("--data", type=Path, default=BUILD / "data", help="where inputs are kept for the next call")
    add("--silt", type=Path, default=os.environ.get("SILT", BUILD.parent / "silt"), help="program")
    options = parser.parse_args()
    if options.runs < 1 or not options.scale > 0:
        parser.error("--runs and --scale must be above 0")
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the number of cores")
    if not options.silt.is_file():
        parser.error(f"{options.silt} is not there; `make` builds it")
    return options


def main() -> None:
    if sys.platform != "linux":
        sys.exit("The benchmark needs Linux, to confine the engines to the same cores.")
    cores = sorted(os.sched_getaffinity(0))
    options = parse_options(len(cores))
    # Not every pool of every peer has a setting, but none can leave these cores.
    os.sched_setaffinity(0, cores[: options.threads])
    root = options.data.resolve()
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root, prefix="scratch-") as scratch:
        engines = Engines(options.silt.resolve(), options.threads, Path(scratch))
        data = Data(engines, root, options.scale)
        print(engines.describe())
        print(f"Scale {options.scale:g}, threads {options.threads}, runs {options.runs}\n")
        titles = ("workload", "engine", "median ms", "spread", "÷ silt", "peak MB", "table MB")
        print(LINE.format(*titles), flush=True)
        for workload in WORKLOADS:
            if not options.only or workload.name in options.only:
                report(workload.name, measure(workload, data, options.runs, options.peers))
    print("\nAll answers agree. A ratio above 1 means that silt is faster.")


if __name__ == "__main__":
    main()
