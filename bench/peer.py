"""Runs one job on one peer, and prints its seconds and rows as JSON.

An entry of PEERS imports its libraries, does what a long-lived program would do only once, and
returns the work to be timed. This file imports little else, since some workloads time its start.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

Job = dict[str, Any]
Work = Callable[[], Sequence[Sequence[object]] | None]


def connect_duckdb(job: Job) -> Any:
    import duckdb

    settings = {"extension_directory": job["extensions"], "threads": job["threads"]}
    connection = duckdb.connect(config={**settings, "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def duckdb_query(job: Job) -> Work:
    connection = connect_duckdb(job)
    files = ", ".join(map(quote, job["files"]))
    sql = job["sql"].format(table=f"read_parquet([{files}])")
    return lambda: connection.execute(sql).fetchall()


def duckdb_delta_install(job: Job) -> Work:
    from duckdb_extensions import import_extension

    return lambda: import_extension("delta", con=connect_duckdb(job))


def duckdb_delta_query(job: Job) -> Work:
    connection = connect_duckdb(job)
    connection.execute("LOAD delta")
    version = "" if job["version"] is None else f", version => {job['version']}"
    sql = job["sql"].format(table=f"delta_scan({quote(job['table'])}{version})")
    return lambda: connection.execute(sql).fetchall()


def duckdb_export(job: Job) -> Work:
    connection = connect_duckdb(job)
    source = connection.read_csv(job["source"], dtype=job["columns"])
    return lambda: source.query("source", job["sql"]).write_parquet(job["output"])


def polars_query(job: Job) -> Work:
    import polars

    def work() -> Any:
        context = polars.SQLContext(t=polars.scan_parquet(job["files"], glob=False))
        return context.execute(job["sql"].format(table="t")).collect(engine="streaming").rows()

    return work


def scan_csv_with_polars(job: Job) -> Callable[[], Any]:
    import polars

    types = {
        "BIGINT": polars.Int64(),
        "INT": polars.Int32(),
        "DECIMAL(15,2)": polars.Decimal(15, 2),
        "DATE": polars.Date(),
        "STRING": polars.String(),
    }
    schema = {name: types[spelling] for name, spelling in job["columns"].items()}
    return lambda: polars.scan_csv(job["source"], schema=schema, glob=False)


def polars_load(job: Job) -> Work:
    import deltalake  # noqa: F401  # Else sink_delta would import it on the clock.

    scan = scan_csv_with_polars(job)
    return lambda: scan().sink_delta(job["table"])


def write_with_delta_rs(job: Job, open_stream: Callable[[], Any]) -> Work:
    from deltalake import WriterProperties, write_deltalake

    properties = WriterProperties(compression="SNAPPY")
    return lambda: write_deltalake(job["table"], open_stream(), writer_properties=properties)


def delta_rs_load_from_polars(job: Job) -> Work:
    scan = scan_csv_with_polars(job)
    return write_with_delta_rs(job, lambda: scan().collect_batches(lazy=True, engine="streaming"))


def delta_rs_load_from_duckdb(job: Job) -> Work:
    import pyarrow  # noqa: F401  # Else to_arrow_reader would import it on the clock.

    connection = connect_duckdb(job)
    return write_with_delta_rs(
        job, lambda: connection.read_csv(job["source"], dtype=job["columns"]).to_arrow_reader(65536)
    )


def delta_rs_load_from_pyarrow(job: Job) -> Work:
    import pyarrow
    import pyarrow.csv

    pyarrow.set_cpu_count(job["threads"])
    types = {
        "BIGINT": pyarrow.int64(),
        "INT": pyarrow.int32(),
        "DECIMAL(15,2)": pyarrow.decimal128(15, 2),
        "DATE": pyarrow.date32(),
        "STRING": pyarrow.string(),
    }
    options = pyarrow.csv.ConvertOptions(
        column_types={name: types[spelling] for name, spelling in job["columns"].items()}
    )
    return write_with_delta_rs(
        job, lambda: pyarrow.csv.open_csv(job["source"], convert_options=options)
    )


def delta_rs_query(job: Job) -> Work:
    from deltalake import DeltaTable, QueryBuilder

    def work() -> Any:
        builder = QueryBuilder({"datafusion.execution.target_partitions": str(job["threads"])})
        builder.register("t", DeltaTable(job["table"], version=job["version"]))
        result = builder.execute(job["sql"].format(table="t")).read_all()
        return list(zip(*(column.to_pylist() for column in result.columns), strict=True))

    return work


def delta_rs_merge(job: Job) -> Work:
    import pyarrow.parquet
    from deltalake import DeltaTable, WriterProperties

    pyarrow.set_cpu_count(job["threads"])
    properties = WriterProperties(compression="SNAPPY")

    def work() -> None:
        merger = DeltaTable(job["table"]).merge(
            pyarrow.parquet.ParquetFile(job["source"]).read(),
            job["condition"],
            source_alias="s",
            target_alias="t",
            writer_properties=properties,
            streamed_exec=False,  # Lets it prune the target by the source's statistics.
        )
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    return work


def delta_rs_optimize(job: Job) -> Work:
    from deltalake import DeltaTable, WriterProperties

    options = {
        "target_size": job["peer_target_size"],
        "max_concurrent_tasks": job["threads"],
        "writer_properties": WriterProperties(compression="SNAPPY"),
    }

    def work() -> None:
        optimizer = DeltaTable(job["table"]).optimize
        if job["keys"]:
            optimizer.z_order(job["keys"], **options)
        else:
            optimizer.compact(**options)

    return work


PEERS: dict[tuple[str, str], Callable[[Job], Work]] = {
    ("query", "duckdb"): duckdb_query,
    ("query", "duckdb-delta"): duckdb_delta_query,
    ("query", "polars"): polars_query,
    ("query", "delta-rs"): delta_rs_query,
    ("load", "delta-rs+polars"): delta_rs_load_from_polars,
    ("load", "delta-rs+duckdb"): delta_rs_load_from_duckdb,
    ("load", "delta-rs+pyarrow"): delta_rs_load_from_pyarrow,
    ("load", "polars-zstd"): polars_load,
    ("merge", "delta-rs"): delta_rs_merge,
    ("optimize", "delta-rs"): delta_rs_optimize,
    # These prepare the ground, and are no workloads.
    ("install", "duckdb-delta"): duckdb_delta_install,
    ("export", "duckdb"): duckdb_export,
}


def main() -> None:
    job = json.load(sys.stdin)
    work = PEERS[job["kind"], job["engine"]](job)
    started_at = time.perf_counter()
    rows = work()
    seconds = time.perf_counter() - started_at
    json.dump({"seconds": seconds, "rows": rows or []}, sys.stdout, default=str)


if __name__ == "__main__":
    main()
