"""Times pipelines beside Spark and delta-rs. docs/performance.md describes the method."""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import deltalake
import duckdb
import polars
import pyarrow
import pyarrow.json
from spark import start_spark

SILT = Path(os.environ.get("SILT", "build/silt")).resolve()
FILES, FILES_PER_BATCH = 40, 10
COLUMNS = "id BIGINT, device STRING, site STRING, time TIMESTAMP, celsius DOUBLE, battery BIGINT"
SCHEMA = pyarrow.schema(
    {
        "id": pyarrow.int64(),
        "device": pyarrow.string(),
        "site": pyarrow.string(),
        "time": pyarrow.timestamp("us", "UTC"),
        "celsius": pyarrow.float64(),
        "battery": pyarrow.int64(),
    }
)
EVENTS = """
    SELECT range AS id, 'device-' || hash(range) % 5000 AS device,
        'site-' || hash(range, 1) % 20 AS site,
        strftime(make_timestamp(1700000000000000 + range * 1000), '%Y-%m-%dT%H:%M:%S.%gZ') AS time,
        hash(range, 2) % 4000 / 100 AS celsius, (hash(range, 3) % 100)::BIGINT AS battery
    FROM range({first}, {end})"""
COMPACTING = "TBLPROPERTIES (delta.autoOptimize.autoCompact = true)"
GOLD = "SELECT site, count(*) AS events, sum(battery) AS battery FROM silver GROUP BY site"
PIPELINE = f"""
    CREATE OR REFRESH STREAMING TABLE silver {COMPACTING} AS
        SELECT * FROM STREAM bronze WHERE celsius >= 0;
    CREATE OR REFRESH MATERIALIZED VIEW gold {COMPACTING} AS {GOLD};"""


def run_silt(warehouse: Path, sql: str) -> None:
    subprocess.run([SILT, "-w", warehouse, "-c", sql], check=True, stdout=subprocess.DEVNULL)


def query(table: Path, sql: str) -> list[Any]:
    files = deltalake.DeltaTable(table).file_uris()
    return sorted(duckdb.read_parquet(files).query(table.name, sql).fetchall())


# Events into bronze


def ingest_with_silt(landing: Path, bronze: Path, schema: str) -> None:
    source = f"read_files('{landing}', maxFilesPerTrigger => {FILES_PER_BATCH} {schema})"
    run_silt(bronze.parent, f"CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM {source}")


def ingest_with_spark(spark: Any, landing: Path, bronze: Path) -> None:
    reader = spark.readStream.schema(COLUMNS).option("maxFilesPerTrigger", FILES_PER_BATCH)
    writer = reader.json(str(landing)).writeStream.format("delta").trigger(availableNow=True)
    writer.start(str(bronze), checkpointLocation=f"{bronze}.state").awaitTermination()


def read_with_pyarrow(files: list[Path]) -> Any:
    options = pyarrow.json.ParseOptions(explicit_schema=SCHEMA)
    return pyarrow.concat_tables(
        pyarrow.json.read_json(file, parse_options=options) for file in files
    )


def read_with_polars(files: list[Path]) -> Any:
    """Its JSON reader is far slower at times than this."""
    schema = {**polars.Schema(SCHEMA), "time": polars.String()}
    times = polars.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ", time_zone="UTC")
    return (
        polars.scan_ndjson(files, schema=schema)
        .with_columns(times.dt.cast_time_unit("us"))
        .collect()
    )


def read_with_duckdb(files: list[Path]) -> Any:
    types = dict(map(str.split, COLUMNS.replace("TIMESTAMP", "TIMESTAMPTZ").split(", ")))
    sql = f"FROM read_json({list(map(str, files))}, format = 'nd', columns = {types})"
    return duckdb.sql(sql).to_arrow_reader()


def ingest_with_delta_rs(read: Callable[[list[Path]], Any], landing: Path, bronze: Path) -> None:
    files = sorted(landing.iterdir())
    for first in range(0, len(files), FILES_PER_BATCH):
        position = deltalake.Transaction("bronze", first)
        deltalake.write_deltalake(
            bronze,
            read(files[first : first + FILES_PER_BATCH]),
            mode="append",
            commit_properties=deltalake.CommitProperties(app_transactions=[position]),
        )


def report_ingest(spark: Any, folder: Path, options: argparse.Namespace) -> None:
    landing = folder / "landing"
    landing.mkdir()
    rows = options.events // FILES
    for number in range(FILES):
        events = EVENTS.format(first=number * rows, end=(number + 1) * rows)
        duckdb.sql(f"COPY ({events}) TO '{landing}/{number:03}.json'")
    schema = f", schema => '{COLUMNS}'"
    peers: dict[str, Callable[[Path], None]] = {
        "Spark": lambda bronze: ingest_with_spark(spark, landing, bronze),
        "delta-rs+pyarrow": lambda bronze: ingest_with_delta_rs(read_with_pyarrow, landing, bronze),
        "delta-rs+polars": lambda bronze: ingest_with_delta_rs(read_with_polars, landing, bronze),
        "delta-rs+duckdb": lambda bronze: ingest_with_delta_rs(read_with_duckdb, landing, bronze),
    }
    engines = peers | {
        "silt": lambda bronze: ingest_with_silt(landing, bronze, schema),
        "silt, no schema": lambda bronze: ingest_with_silt(landing, bronze, ""),
    }
    summary = """SELECT count(*), sum(hash(id, device, site, celsius, battery,
        epoch_us(time::TIMESTAMPTZ))) FROM bronze"""
    expected = duckdb.sql(EVENTS.format(first=0, end=FILES * rows)).query("bronze", summary)
    answer = expected.fetchall()
    times = defaultdict(list)
    for run in range(options.runs + 1):
        for number, (name, ingest) in enumerate(engines.items()):
            bronze = folder / f"{run}-{number}" / "bronze"
            os.sync()
            start = time.perf_counter()
            ingest(bronze)
            times[name].append(time.perf_counter() - start)
            if query(bronze, summary) != answer:
                sys.exit(f"{name} wrote other rows.")
            shutil.rmtree(bronze.parent)
    # The first run warms the caches and the JVM.
    rates = {name: FILES * rows / statistics.median(runs[1:]) for name, runs in times.items()}
    for name, rate in rates.items():
        print(
            f"{name:<17} {rate:>10,.0f} events/s  {rate / max(map(rates.__getitem__, peers)):.2f}"
        )


# From bronze to gold


@contextlib.contextmanager
def silt_pipeline(folder: Path) -> Iterator[None]:
    script = folder / "pipeline.sql"
    script.write_text(PIPELINE)
    command: list[Any] = [SILT, "run", script, "-w", folder, "--interval", "10ms"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def spark_pipeline(spark: Any, folder: Path) -> Iterator[None]:
    def read(name: str) -> Any:
        return spark.readStream.format("delta").load(str(folder / name))

    def write(rows: Any, name: str, mode: str) -> Any:
        writer = rows.writeStream.format("delta").outputMode(mode)
        stream = writer.start(str(folder / name), checkpointLocation=f"{folder / name}.state")
        stream.processAllAvailable()
        return stream

    silver = write(read("bronze").where("celsius >= 0"), "silver", "append")
    read("silver").createOrReplaceTempView("silver")
    gold = write(spark.sql(GOLD), "gold", "complete")
    try:
        yield
    finally:
        silver.stop()
        gold.stop()


def commit_path(table: Path, version: int) -> Path:
    return table / "_delta_log" / f"{version:020}.json"


def wait_for(path: Path) -> float:
    deadline = time.time() + 300
    while not path.exists():
        if time.time() > deadline:
            sys.exit(f"{path} did not appear.")
        time.sleep(0.001)
    return time.time()


def measure_delay(
    folder: Path, pipeline: contextlib.AbstractContextManager[None], count: int
) -> float:
    def append(number: int) -> None:
        events = duckdb.sql(EVENTS.format(first=number * 1000, end=number * 1000 + 1000))
        deltalake.write_deltalake(folder / "bronze", events.to_arrow_table(), mode="append")

    append(0)
    delays = []
    with pipeline:
        wait_for(commit_path(folder / "gold", 0))
        for number in range(1, 2 * count + 1):
            # Lets the last batch's tidying end, and meets the polling at a new phase.
            time.sleep(0.2 + number % 10 / 1000)
            version = deltalake.DeltaTable(folder / "gold").version()
            append(number)
            arrived = wait_for(commit_path(folder / "gold", version + 1))
            delays.append(arrived - commit_path(folder / "bronze", number).stat().st_mtime)
            expected = query(folder / "bronze", GOLD.replace("silver", "bronze"))
            if query(folder / "gold", "SELECT site, events, battery FROM gold") != expected:
                sys.exit(f"{folder}/gold does not hold the new events.")
    return statistics.median(delays[count:])


def report_delay(spark: Any, folder: Path, options: argparse.Namespace) -> None:
    ours = measure_delay(folder / "a", silt_pipeline(folder / "a"), options.commits)
    theirs = measure_delay(folder / "b", spark_pipeline(spark, folder / "b"), options.commits)
    print(f"bronze to gold: silt {ours:.3f} s, Spark {theirs:.3f} s, ratio {ours / theirs:.3f}")


# Many batches


def report_growth(folder: Path, options: argparse.Namespace) -> None:
    create = f"""CREATE TABLE bronze (id BIGINT, site INT, celsius DOUBLE, battery BIGINT)
        {COMPACTING[:-1]}, delta.checkpointInterval = 100); {PIPELINE}"""
    batch = """INSERT INTO bronze SELECT id, id % 20, rand(), id % 100 FROM range({}, {});
        REFRESH STREAMING TABLE silver; REFRESH MATERIALIZED VIEW gold;\n"""
    script = folder / "batches.sql"
    count, step = options.batches, options.batches // 5
    rounds = (
        batch.format(number * 100, number * 100 + 100) for number in range(count + step // 10)
    )
    script.write_text(create + "".join(rounds))
    command: list[Any] = [SILT, "-w", folder, "-f", script]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        before = wait_for(commit_path(folder / "gold", 0))
        for version in range(step, count + 1, step):
            now = wait_for(commit_path(folder / "gold", version))
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
            state = commit_path(folder / "silver", version).with_suffix(".crc")
            files = json.loads(state.read_text())["numFiles"]
            print(
                f"batch {version:>6}: {(now - before) / step * 1000:.1f} ms for three commits, "
                f"peak {peak:.0f} MB, {files} files in silver"
            )
            before = now
    if query(folder / "gold", "SELECT sum(events) FROM gold") != [((count + step // 10) * 100,)]:
        sys.exit("gold does not count every event.")


def main() -> None:
    parts = ["growth", "ingest", "delay"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--events", type=int, default=4_000_000)
    parser.add_argument("--commits", type=int, default=15, help="timed, after as many to warm up")
    parser.add_argument("--batches", type=int, default=10_000)
    options = parser.parse_args()
    duckdb.execute("SET autoinstall_known_extensions = false")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "growth" in options.only:
            report_growth(folder, options)
        spark = start_spark(folder) if options.only != ["growth"] else None
        if "ingest" in options.only:
            report_ingest(spark, folder, options)
        if "delay" in options.only:
            report_delay(spark, folder, options)


if __name__ == "__main__":
    main()
