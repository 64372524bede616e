"""Reads a table with delta-rs's query engine, which applies deletion vectors."""

import pyarrow as pa
from deltalake import QueryBuilder


def sorted_rows(table, columns="*"):
    reader = QueryBuilder().register("t", table)
    # With more partitions it misapplies deletion vectors.
    reader.execute("SET datafusion.execution.target_partitions = 1")
    rows = pa.table(reader.execute(f"SELECT {columns} FROM t").read_all())
    return sorted(zip(*rows.to_pydict().values(), strict=True))
