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


def duckdb_with_views(job: Job, connection: Any, scan: Callable[[Job], str]) -> Work:
    """The scans stand in a WITH, so that each is bound once, and on the clock."""
    connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
    views = ", ".join(
        f"{name} AS NOT MATERIALIZED (FROM {scan(table)})" for name, table in job["tables"].items()
    )
    sql = job["sql"].lstrip()
    sql = f"WITH {views}, {sql[4:]}" if sql[:4].upper() == "WITH" else f"WITH {views} {sql}"
    return lambda: connection.execute(sql).fetchall()


def duckdb_query(job: Job) -> Work:
    return duckdb_with_views(
        job,
        connect_duckdb(job),
        lambda table: f"read_parquet([{', '.join(map(quote, table['files']))}])",
    )


def duckdb_delta_query(job: Job) -> Work:
    def scan(table: Job) -> str:
        version = "" if table["version"] is None else f", version => {table['version']}"
        return f"delta_scan({quote(table['path'])}{version})"

    connection = connect_duckdb(job)
    connection.execute("LOAD delta")
    return duckdb_with_views(job, connection, scan)


def duckdb_script(job: Job) -> Work:
    connection = connect_duckdb(job)
    for name in job.get("needs", []):
        from duckdb_extensions import import_extension

        import_extension(name, con=connection)
        connection.load_extension(name)
    return lambda: connection.execute(job["sql"]).fetchall()


def polars_query(job: Job) -> Work:
    import polars

    def work() -> Any:
        frames = {
            name: polars.scan_parquet(table["files"], glob=False)
            for name, table in job["tables"].items()
        }
        return polars.SQLContext(frames).execute(job["sql"]).collect(engine="streaming").rows()

    return work


def rows_of(result: Any) -> list[tuple[object, ...]]:
    return list(zip(*(column.to_pylist() for column in result.columns), strict=True))


def datafusion_query(job: Job) -> Work:
    import datafusion

    config = datafusion.SessionConfig().with_target_partitions(job["threads"])
    config = config.set("datafusion.sql_parser.default_null_ordering", "nulls_min")
    context = datafusion.SessionContext(config)

    def work() -> Any:
        for name, table in job["tables"].items():
            context.register_parquet(name, table["folder_of_files"])
        return [row for batch in context.sql(job["sql"]).collect() for row in rows_of(batch)]

    return work


def scan_with_polars(job: Job) -> Callable[[], Any]:
    import polars

    types = {
        "BIGINT": polars.Int64(),
        "INT": polars.Int32(),
        "DOUBLE": polars.Float64(),
        "DECIMAL(15,2)": polars.Decimal(15, 2),
        "DATE": polars.Date(),
        "STRING": polars.String(),
    }
    schema = {name: types[spelling] for name, spelling in job["columns"].items()}
    scans = {
        "csv": lambda: polars.scan_csv(job["source"], schema=schema, glob=False),
        "json": lambda: polars.scan_ndjson(job["source"], schema=schema),
        "parquet": lambda: polars.scan_parquet(job["source"], glob=False),
    }
    return scans[job["format"]]


def polars_load(job: Job) -> Work:
    import deltalake  # noqa: F401  # Else sink_delta would import it on the clock.

    scan = scan_with_polars(job)
    return lambda: scan().sink_delta(
        job["table"], delta_write_options={"partition_by": job["partitions"]}
    )


def write_with_delta_rs(job: Job, open_stream: Callable[[], Any]) -> Work:
    from deltalake import WriterProperties, write_deltalake

    properties = WriterProperties(compression="SNAPPY")
    return lambda: write_deltalake(
        job["table"], open_stream(), partition_by=job["partitions"], writer_properties=properties
    )


def delta_rs_load_from_polars(job: Job) -> Work:
    scan = scan_with_polars(job)
    return write_with_delta_rs(job, lambda: scan().collect_batches(lazy=True, engine="streaming"))


def delta_rs_load_from_duckdb(job: Job) -> Work:
    import pyarrow  # noqa: F401  # Else to_arrow_reader would import it on the clock.

    connection = connect_duckdb(job)
    scans: dict[str, Callable[[], Any]] = {
        "csv": lambda: connection.read_csv(job["source"], dtype=job["columns"]),
        "json": lambda: connection.read_json(job["source"], columns=job["columns"]),
        "parquet": lambda: connection.read_parquet(job["source"]),
    }
    scan = scans[job["format"]]
    return write_with_delta_rs(job, lambda: scan().to_arrow_reader(65536))


def delta_rs_load_from_pyarrow(job: Job) -> Work:
    import pyarrow
    import pyarrow.csv
    import pyarrow.dataset
    import pyarrow.json

    pyarrow.set_cpu_count(job["threads"])
    types = {
        "BIGINT": pyarrow.int64(),
        "INT": pyarrow.int32(),
        "DOUBLE": pyarrow.float64(),
        "DECIMAL(15,2)": pyarrow.decimal128(15, 2),
        "DATE": pyarrow.date32(),
        "STRING": pyarrow.string(),
    }
    schema = pyarrow.schema({name: types[spelling] for name, spelling in job["columns"].items()})

    def open_stream() -> Any:
        if job["format"] == "csv":
            options = pyarrow.csv.ConvertOptions(column_types=schema)
            return pyarrow.csv.open_csv(job["source"], convert_options=options)
        if job["format"] == "json":
            options = pyarrow.json.ParseOptions(explicit_schema=schema)
            return pyarrow.json.open_json(job["source"], parse_options=options)
        return pyarrow.dataset.dataset(job["source"], format=job["format"]).scanner().to_reader()

    return write_with_delta_rs(job, open_stream)


def delta_rs_query(job: Job) -> Work:
    from deltalake import DeltaTable, QueryBuilder

    def work() -> Any:
        builder = QueryBuilder(
            {
                "datafusion.execution.target_partitions": str(job["threads"]),
                "datafusion.sql_parser.default_null_ordering": "nulls_min",
            }
        )
        for name, table in job["tables"].items():
            builder.register(name, DeltaTable(table["path"], version=table["version"]))
        return rows_of(builder.execute(job["sql"]).read_all())

    return work


def delta_rs_open(job: Job) -> Work:
    from deltalake import DeltaTable

    return lambda: [[len(DeltaTable(job["table"]).file_uris())]]


def delta_rs_checkpoint(job: Job) -> Work:
    from deltalake import DeltaTable

    return lambda: DeltaTable(job["table"]).create_checkpoint()


def delta_rs_append(job: Job) -> Work:
    import pyarrow
    from deltalake import DeltaTable, write_deltalake

    def work() -> None:
        table = DeltaTable(job["table"])
        for number in range(job["count"]):
            rows = pyarrow.table({"id": [number], "note": [f"note {number}"]})
            write_deltalake(table, rows, mode="append")

    return work


def delta_rs_change(job: Job) -> Work:
    from deltalake import DeltaTable, WriterProperties

    options = {
        "predicate": job["condition"],
        "writer_properties": WriterProperties(compression="SNAPPY"),
    }

    def work() -> None:
        table = DeltaTable(job["table"])
        if job["assignments"]:
            table.update(job["assignments"], **options)
        else:
            table.delete(**options)

    return work


def delta_rs_rewrite(job: Job) -> Work:
    import pyarrow.dataset

    files = pyarrow.dataset.dataset(job["files"])
    return write_with_delta_rs(job, lambda: files.scanner().to_reader())


def duckdb_file_query(job: Job) -> Work:
    """It has no reader for ORC, but pushes its columns and filters into pyarrow's."""
    import pyarrow.dataset

    connection = connect_duckdb(job)

    def work() -> Any:
        if job["format"] == "orc":
            connection.register("facts", pyarrow.dataset.dataset(job["files"], format="orc"))
        else:
            connection.read_csv(job["files"], dtype=job["columns"]).create_view("facts")
        return connection.execute(job["sql"]).fetchall()

    return work


def polars_file_query(job: Job) -> Work:
    import polars

    scan = scan_with_polars(job)
    return lambda: (
        polars.SQLContext(facts=scan()).execute(job["sql"]).collect(engine="streaming").rows()
    )


def spark_job(job: Job) -> Work:
    from pathlib import Path

    from spark import start_spark

    spark = start_spark(Path(job["scratch"]))

    def work() -> Any:
        results = [spark.sql(statement).collect() for statement in job["statements"]]
        return results[-1] if job["kind"] in ("query", "open") else None

    return work


def pyarrow_to_orc(job: Job) -> Work:
    import pyarrow.orc
    import pyarrow.parquet

    def work() -> None:
        with pyarrow.orc.ORCWriter(job["output"], compression="snappy") as writer:
            for batch in pyarrow.parquet.ParquetFile(job["source"]).iter_batches():
                writer.write(pyarrow.Table.from_batches([batch]))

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
    ("query", "datafusion"): datafusion_query,
    ("query", "delta-rs"): delta_rs_query,
    ("open", "delta-rs"): delta_rs_open,
    ("append", "delta-rs"): delta_rs_append,
    ("change", "delta-rs"): delta_rs_change,
    ("load", "delta-rs+polars"): delta_rs_load_from_polars,
    ("load", "delta-rs+duckdb"): delta_rs_load_from_duckdb,
    ("load", "delta-rs+pyarrow"): delta_rs_load_from_pyarrow,
    ("load", "polars-zstd"): polars_load,
    ("merge", "delta-rs"): delta_rs_merge,
    ("optimize", "delta-rs"): delta_rs_optimize,
    ("file-query", "duckdb"): duckdb_file_query,
    ("file-query", "polars"): polars_file_query,
    **{
        (kind, "spark"): spark_job
        for kind in ("query", "open", "load", "merge", "change", "optimize")
    },
    # These prepare the ground, and are no workloads.
    ("script", "duckdb"): duckdb_script,
    ("script", "duckdb-delta"): duckdb_script,
    ("rewrite", "delta-rs"): delta_rs_rewrite,
    ("checkpoint", "delta-rs"): delta_rs_checkpoint,
    ("orc", "pyarrow"): pyarrow_to_orc,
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
