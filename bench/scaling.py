"""Shows how silt's time follows its threads, its data and the length of a log."""

import argparse
import bisect
import os
import shutil
import statistics
import subprocess
from collections import Counter

from data import Data
from engines import backquote
from run import Result, choose, run_once, workbench
from workloads import Workload

# At perf's usual rate, a thread that is at work has a sample within this many seconds.
NEAR = 0.0006
CHECKPOINT_INTERVAL = 10


def time_in_turns(workload: Workload, setups: list[tuple[Data, int]], runs: int) -> list[float]:
    """The median for each pair of data and threads."""
    cores = sorted(os.sched_getaffinity(0))
    jobs = [workload.job(data) for data, _ in setups]
    results = [Result() for _ in setups]
    for _ in range(runs):
        for (data, threads), job, result in zip(setups, jobs, results, strict=True):
            data.engines.threads = threads
            os.sched_setaffinity(0, cores[:threads])
            run_once(workload, data, job, "silt", result, None, checks=False)
    os.sched_setaffinity(0, cores)
    return [result.median for result in results]


def profile_serial_share(workload: Workload, data: Data) -> str:
    """The share of the samples that were taken while no other thread was at work."""
    profile = str(data.engines.scratch / "profile")
    job = workload.job(data)
    data.engines.profiler = ["perf", "record", "--quiet", "--output", profile]
    run_once(workload, data, job, "silt", Result(), None, checks=False)
    data.engines.profiler = []
    script = ["perf", "script", "--input", profile, "--fields", "tid,time,ip,sym"]
    lines = map(str.split, subprocess.check_output(script, text=True).splitlines())
    samples = sorted((float(line[1].rstrip(":")), line[0], line[3]) for line in lines)
    times = [moment for moment, _, _ in samples]
    alone: Counter[str] = Counter()
    for moment, thread, function in samples:
        near = samples[bisect.bisect(times, moment - NEAR) : bisect.bisect(times, moment + NEAR)]
        alone[function] += all(other == thread for _, other, _ in near)
    most = ", ".join(function for function, _ in alone.most_common(2))
    return f"{alone.total() / len(samples):.1%} serial, most in {most}"


def report_threads(data: Data, options: argparse.Namespace) -> None:
    for workload in choose(options.only or ["scan", "join", "load"]):
        one, many = time_in_turns(workload, [(data, 1), (data, options.threads)], options.runs)
        times = f"{one * 1000:7.0f} ms on one thread, {one / many:.2f}x on {options.threads}"
        print(f"{workload.name:<26} {times}; {profile_serial_share(workload, data)}", flush=True)


def report_growth(data: Data, options: argparse.Namespace) -> None:
    tenth = Data(data.engines, data.root, data.scale / 10)
    for workload in choose(options.only or ["scan", "join", "log", "load", "change", "layout"]):
        setups = [(tenth, options.threads), (data, options.threads)]
        small, large = time_in_turns(workload, setups, options.runs)
        times = f"{small * 1000:7.1f} ms at a tenth, then {large / small:.1f} times that"
        print(f"{workload.name:<26} {times}", flush=True)


def report_appends(data: Data, options: argparse.Namespace) -> None:
    """Each append is a process of its own. Those that write a checkpoint are left out."""
    tables = {}
    for version in (100, 10_000):
        job = {"kind": "append", "count": version}
        tables[version] = data.write(f"appended-{version}", "silt", job, data.notes_table)
    os.sync()
    seconds: dict[int, list[float]] = {version: [] for version in tables}
    for number in range(1, options.runs * CHECKPOINT_INTERVAL):
        for version, table in tables.items():
            sql = f"INSERT INTO delta.{backquote(str(table))} VALUES (1, 'note')"
            run = data.engines.run("silt", {"kind": "script", "table": "", "sql": sql})
            if number % CHECKPOINT_INTERVAL:
                seconds[version].append(run.work_seconds)
    for version, table in tables.items():
        print(
            f"An append at version {version}: {statistics.median(seconds[version]) * 1000:.2f} ms"
        )
        shutil.rmtree(table)


def main() -> None:
    reports = {"threads": report_threads, "growth": report_growth, "appends": report_appends}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--show", nargs="+", choices=reports, default=reports, help="the reports (all)"
    )
    with workbench(parser) as (data, options):
        for name in options.show:
            reports[name](data, options)
            print()


if __name__ == "__main__":
    main()
