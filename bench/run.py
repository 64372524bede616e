"""Times silt beside its peers. docs/performance.md describes the method."""

import argparse
import contextlib
import json
import math
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from data import Data, live_files
from engines import BUILD, EngineError, Engines, Rows
from peer import PEERS, Job
from workloads import WORKLOADS, Workload

# Equal for tables with the same rows, in any order and any files. It is text so that it is
# compared exactly.
FINGERPRINT = "SELECT count(*) || ' rows, hash ' || sum(hash(t)) FROM facts t"

# For the average of decimals, silt rounds to six places, delta-rs cuts off, and others use doubles.
TOLERANCE = 1e-6

# A peer that is this many times slower than the fastest is not run again, and one that is slower by
# its square is stopped.
HOPELESS = 3

LINE = "{:<26} {:<17} {:>10} {:>7} {:>8} {:>8} {:>9}"


@dataclass
class Result:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    table_bytes: int | None = None
    remark: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds) if self.seconds else math.inf


def same_value(ours: object, theirs: object) -> bool:
    if isinstance(ours, float) and theirs is not None:
        return math.isclose(ours, float(str(theirs)), rel_tol=TOLERANCE, abs_tol=2 * TOLERANCE)
    return ours == theirs or (
        theirs is not None
        and isinstance(ours, int)
        and same_value(float(ours), theirs)
        and not isinstance(theirs, int)
    )


def same_rows(ours: Rows, theirs: Rows) -> bool:
    return list(map(len, ours)) == list(map(len, theirs)) and all(
        all(map(same_value, *pair)) for pair in zip(ours, theirs, strict=True)
    )


def fingerprint(data: Data, table: Path, has_vectors: bool) -> Rows:
    described = {"path": str(table), "version": None, "files": live_files(table)}
    job = {"kind": "query", "sql": FINGERPRINT, "tables": {"facts": described}}
    return data.engines.run("duckdb-delta" if has_vectors else "duckdb", job).rows


def run_once(
    workload: Workload,
    data: Data,
    job: Job,
    engine: str,
    result: Result,
    limit: float | None,
    checks: bool = True,
) -> Rows:
    """Adds a run to `result`, and returns its answer. A write has none unless it `checks`."""
    if job["kind"] in ("query", "file-query", "open"):
        run = data.engines.run(engine, job, limit)
        answer = run.rows
    else:
        table = data.table_path("written")
        shutil.rmtree(table, ignore_errors=True)
        if workload.copy_of:
            shutil.copytree(workload.copy_of(data), table)
        os.sync()  # Else this run would pay for writing back the files of the one before.
        run = data.engines.run(engine, {**job, "table": str(table)}, limit)
        has_vectors = any(table.glob("**/deletion_vector*"))
        answer = fingerprint(data, table, has_vectors) if checks else []
        result.table_bytes = sum(map(os.path.getsize, live_files(table)))
        result.remark = workload.remark(table) if workload.remark else ""
    result.seconds.append(run.process_seconds if workload.includes_start else run.work_seconds)
    result.peak_bytes = max(result.peak_bytes, run.peak_bytes)
    return answer


def warm(job: Job) -> None:
    """Brings the job's input into the page cache."""
    for path in job["files"] if "files" in job else [job["source"]]:
        with open(path, "rb") as file:
            while file.read(1 << 20):
                pass


def measure(workload: Workload, data: Data, runs: int, wanted: list[str]) -> dict[str, Result]:
    job = workload.job(data)
    peers = [name for kind, name in PEERS if kind == job["kind"] and name in wanted]
    peers = [name for name in peers if not workload.peers or name in (*workload.peers, "spark")]
    results = {engine: Result() for engine in ["silt", *peers]}
    warm(job)
    expected = None
    for _ in range(runs):
        for place, (engine, result) in enumerate(results.items()):
            best = min((results[peer].median for peer in peers), default=math.inf)
            if place and (
                result.remark.startswith("no answer") or HOPELESS * best < result.median < math.inf
            ):
                continue
            limit = 5 + HOPELESS**2 * best if place > 1 else None
            try:
                answer = run_once(workload, data, job, engine, result, limit)
            except EngineError as error:
                if place < 2:
                    sys.exit(f"{workload.name}: {engine} {error}")
                result.remark = f"no answer: it {str(error).splitlines()[0].rstrip(':')}"
                continue
            if expected is None:
                expected = answer
            if same_rows(expected, answer):
                continue
            if place < 2:
                sys.exit(f"{workload.name}: silt answers\n{expected}\nbut {engine}\n{answer}")
            result.remark = f"its answer differs from silt's and {peers[0]}'s"
    return results


def report(name: str, results: dict[str, Result]) -> None:
    for engine, result in results.items():
        cells = [name if engine == "silt" else "", engine, "", "", "", "", ""]
        if result.seconds:
            cells[2:] = [
                f"{result.median * 1000:.1f}",
                f"{(max(result.seconds) - min(result.seconds)) / result.median:.0%}",
                f"{result.median / results['silt'].median:.2f}",
                f"{result.peak_bytes / 1e6:.0f}",
                "" if result.table_bytes is None else f"{result.table_bytes / 1e6:.1f}",
            ]
        print(f"{LINE.format(*cells)}  {result.remark}".rstrip(), flush=True)


def report_family(family: str, workloads: dict[str, dict[str, Result]]) -> None:
    """Against the fastest peer of each workload."""
    ratios, our_peak, their_peak = {}, 0, 0
    for name, results in workloads.items():
        ours, *peers = results.values()
        if peers:
            fastest = min(peers, key=lambda result: result.median)
            ratios[name] = fastest.median / ours.median
            our_peak, their_peak = (
                max(our_peak, ours.peak_bytes),
                max(their_peak, fastest.peak_bytes),
            )
    if ratios:
        mean = statistics.geometric_mean(ratios.values())
        worst = min(ratios, key=ratios.__getitem__)
        print(
            f"{family:<7} {mean:>5.2f} over {len(ratios):>2}; "
            f"the least is {worst}, {ratios[worst]:.2f}; "
            f"peak {our_peak / 1e6:.0f} MB against {their_peak / 1e6:.0f}"
        )


def report_floor(workload: Workload, data: Data, runs: int, ours: Result) -> None:
    files = workload.job(data)["files"]
    floor = statistics.median(
        data.engines.floor(workload.columns, files).work_seconds for _ in range(runs)
    )
    cells = ["", "decompressing", f"{floor * 1000:.1f}", "", f"{floor / ours.median:.2f}", "", ""]
    print(LINE.format(*cells).rstrip(), flush=True)


def save(path: Path, workload: Workload, results: dict[str, Result]) -> None:
    saved = json.loads(path.read_text()) if path.exists() else {}
    medians = {
        engine: round(result.median, 4) for engine, result in results.items() if result.seconds
    }
    saved.setdefault(workload.family, {})[workload.name] = medians
    path.write_text(json.dumps(saved, indent=1))


def parse_options(parser: argparse.ArgumentParser, cores: int) -> argparse.Namespace:
    add = parser.add_argument
    names = list(dict.fromkeys(name for row in WORKLOADS for name in (row.family, row.name)))
    add("--only", nargs="+", choices=names, metavar="NAME", help=f"of {', '.join(names)}")
    peers = sorted({name for _, name in PEERS})
    usual = [name for name in peers if name != "spark"]
    add("--peers", nargs="+", choices=peers, default=usual, help="the peers (all but Spark)")
    add("--save", type=Path, help="a JSON file to add the medians to, for chart.py")
    add("--runs", type=int, default=5, help="runs of each engine (5)")
    add("--scale", type=float, default=1, help="TPC-H's scale factor (1: six million rows)")
    add("--threads", type=int, default=cores, help="threads and cores of each engine (all)")
    add("--data", type=Path, default=BUILD / "data", help="where inputs are kept for the next call")
    add("--tables", type=Path, help="keeps the tables too, which are else written anew")
    add("--silt", type=Path, default=os.environ.get("SILT", BUILD.parent / "silt"), help="program")
    options = parser.parse_args()
    if options.runs < 1 or not options.scale > 0:
        parser.error("--runs and --scale must be above 0")
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the number of cores")
    if not options.silt.is_file():
        parser.error(f"{options.silt} is not there; `make` builds it")
    return options


@contextlib.contextmanager
def workbench(parser: argparse.ArgumentParser) -> Iterator[tuple[Data, argparse.Namespace]]:
    """Adds the options that all benchmarks have, and prepares the engines by them."""
    if sys.platform != "linux":
        sys.exit("The benchmark needs Linux, to confine the engines to the same cores.")
    cores = sorted(os.sched_getaffinity(0))
    options = parse_options(parser, len(cores))
    # Not every pool of every peer has a setting, but none can leave these cores.
    os.sched_setaffinity(0, cores[: options.threads])
    root = options.data.resolve()
    root.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        scratch = options.tables or stack.enter_context(tempfile.TemporaryDirectory(dir=root))
        os.makedirs(scratch, exist_ok=True)
        engines = Engines(options.silt.resolve(), options.threads, Path(scratch).resolve())
        print(engines.describe())
        print(f"Scale {options.scale:g}, threads {options.threads}, runs {options.runs}\n")
        yield Data(engines, root, options.scale), options


def choose(names: list[str] | None) -> list[Workload]:
    return [row for row in WORKLOADS if not names or {row.family, row.name} & set(names)]


def report_titles() -> None:
    titles = ("workload", "engine", "median ms", "spread", "÷ silt", "peak MB", "table MB")
    print(LINE.format(*titles), flush=True)


def main() -> None:
    families: dict[str, dict[str, dict[str, Result]]] = {}
    with workbench(argparse.ArgumentParser(description=__doc__)) as (data, options):
        report_titles()
        for workload in choose(options.only):
            results = measure(workload, data, options.runs, options.peers)
            report(workload.name, results)
            if workload.columns:
                report_floor(workload, data, options.runs, results["silt"])
            if options.save:
                save(options.save, workload, results)
            families.setdefault(workload.family, {})[workload.name] = results
    print("\nGeometric means of the fastest peer's time over silt's:")
    for family, workloads in families.items():
        report_family(family, workloads)


if __name__ == "__main__":
    main()
