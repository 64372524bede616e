"""The TPC-H and TPC-DS queries on Delta tables, against DuckDB.

DuckDB's extensions make the data and hold the queries. $TPC_SCALE sets the scale factor, and
$TPC_DATA names a folder that keeps the data for the next run.
"""

import os
import re
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
from duckdb_extensions import import_extension
from warehouse import Warehouse

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("tpc")]

SCALE = float(os.environ.get("TPC_SCALE", "0.02"))
GENERATORS = {"tpch": "dbgen", "tpcds": "dsdgen"}
QUERIES = [("tpch", number) for number in range(1, 23)]
QUERIES += [("tpcds", number) for number in range(1, 100)]


class Suite:
    def __init__(self, name, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.silt = Warehouse(folder)
        self.duckdb = duckdb.connect(folder / "data.duckdb")
        import_extension(name, con=self.duckdb)
        self.duckdb.load_extension(name)
        self.duckdb.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
        self.queries = dict(self.duckdb.sql(f"FROM {name}_queries()").fetchall())
        if not self.duckdb.sql("SHOW TABLES").fetchall():
            self.duckdb.execute(f"CALL {GENERATORS[name]}(sf = {SCALE})")
        for (table,) in self.duckdb.sql("SHOW TABLES").fetchall():
            if not (self.silt / table).exists():
                file = folder / "table.parquet"
                self.duckdb.table(table).to_parquet(str(file))
                self.silt.run(f"CREATE TABLE {table} AS SELECT * FROM parquet.`{file}`")


@pytest.fixture(scope="module")
def suite(request, tmp_path_factory):
    root = Path(os.environ.get("TPC_DATA") or tmp_path_factory.mktemp("tpc"))
    return Suite(request.param, root / f"{request.param}-{SCALE:g}")


def in_spark_dialect(query):
    return re.sub(r'"([^"]*)"', r"`\1`", query)


def agree(ours, theirs):
    """DuckDB divides and averages in doubles where Spark rounds to a decimal's last place."""
    if isinstance(ours, Decimal | float) and theirs is not None:
        last_place = 10.0 ** ours.as_tuple().exponent if isinstance(ours, Decimal) else 0
        is_exact = isinstance(theirs, Decimal)
        return (
            ours == theirs if is_exact else float(ours) == pytest.approx(theirs, 1e-9, last_place)
        )
    return ours == theirs


@pytest.mark.parametrize(("suite", "number"), QUERIES, indirect=["suite"], scope="module")
def test_query(suite, number):
    query = suite.queries[number]
    expected = suite.duckdb.sql(query).fetchall()
    rows = suite.silt.rows(in_spark_dialect(query))
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected, strict=True):
        assert all(map(agree, row, wanted)) and len(row) == len(wanted), f"{row}\n{wanted}"
