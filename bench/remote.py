"""Times a scan of 200 files in MinIO, 30 ms away. docs/performance.md describes the method."""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path += [str(TESTS / "stores"), str(TESTS / "interop")]
proxies, servers, stores = map(importlib.import_module, ["proxy", "servers", "stores"])

FILES = 200
SHORT_RUNS = 5  # Of the second run and the local one, for each of the others.
LOAD = """
    SET files.maxRecordsPerFile = {rows};
    CREATE TABLE {table} TBLPROPERTIES (delta.checkpointInterval = 1) AS
        SELECT id, pmod(xxhash64(id), 50) AS shop, pmod(xxhash64(id, 1), 100000) AS cents,
            hex(xxhash64(id, 2)) AS note
        FROM range({total});
    ALTER TABLE {table} SET TBLPROPERTIES (delta.checkpointInterval = 1)"""
QUERY = "SELECT shop, count(*) AS sales, sum(cents) AS cents FROM {table} GROUP BY 1 ORDER BY 1"

DELTA_RS = """
import json, sys, time, deltalake, pyarrow
url, options, sql = sys.argv[1:]
start = time.perf_counter()
table = deltalake.DeltaTable(url, storage_options=json.loads(options))
result = deltalake.QueryBuilder().register("t", table).execute(sql).read_all()
print(json.dumps([time.perf_counter() - start, pyarrow.table(result).to_pylist()]))
"""


def time_silt(store: Any, answer: list[Any]) -> float:
    sql = QUERY.format(table=f"delta.`{store / 't'}`")
    start = time.perf_counter()
    process = store.attempt(sql, "--format", "jsonl")
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(process.stderr)
    if list(map(json.loads, process.stdout.splitlines())) != answer:
        sys.exit(f"silt and delta-rs give different answers on {store.url}.")
    return seconds


def time_delta_rs(store: Any) -> tuple[float, list[Any]]:
    arguments = [store / "t", json.dumps(store.storage_options), QUERY.format(table="t")]
    output = subprocess.check_output(
        [sys.executable, "-c", DELTA_RS, *arguments], env=stores.scrubbed_environment(store.home)
    )
    seconds, rows = json.loads(output)
    return seconds, rows


def measure(direct: Any, options: argparse.Namespace) -> dict[str, list[float]]:
    local = replace(direct, url=str(direct.home / "local"))
    for store in direct, local:
        table = f"delta.`{store / 't'}`"
        load = LOAD.format(table=table, rows=options.rows, total=FILES * options.rows)
        store.run(load, "--threads", "1")
    if len(direct.delta_table("t").file_uris()) != FILES:
        sys.exit(f"The table does not have {FILES} files.")
    os.sync()

    proxy = proxies.Proxy(direct.endpoint, options.delay / 1000)
    times: dict[str, list[float]] = defaultdict(list)
    for run in range(options.runs):
        home = direct.home / f"run-{run}"
        home.mkdir()
        remote = replace(direct.at(proxy.endpoint), home=home)
        seconds, answer = time_delta_rs(remote)
        times["delta-rs"].append(seconds)
        times["cold"].append(time_silt(remote, answer))
        os.sync()
        for _ in range(SHORT_RUNS):
            proxy.log.clear()
            times["second run"].append(time_silt(remote, answer))
            log = proxy.log
            if any("/_delta_log/" not in each.path and not each.query for each in log):
                sys.exit("The second run fetched data.")
            times["its log requests"].append(max(each.end for each in log) - log[0].start)
            times["local"].append(time_silt(local, answer))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rows", type=int, default=50_000, help="in each file")
    parser.add_argument("--delay", type=float, default=30, help="of each request, in milliseconds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, servers.run_minio(Path(folder)) as endpoint:
        times = measure(stores.s3_store(endpoint, Path(folder)), options)

    median = {name: statistics.median(runs) for name, runs in times.items()}
    for name, runs in times.items():
        print(f"{name:<17} {median[name]:.3f} s   ({min(runs):.3f} to {max(runs):.3f})")
    print(f"delta-rs / cold: {median['delta-rs'] / median['cold']:.2f}")
    floor = median["local"] + median["its log requests"]
    print(f"second run / (local + log requests): {median['second run'] / floor:.2f}")


if __name__ == "__main__":
    main()
