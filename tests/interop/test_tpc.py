"""The TPC-H and TPC-DS queries on Delta tables, against DuckDB.

DuckDB's extensions make the data and hold the queries. $TPC_SCALE sets the scale factor, and
$TPC_DATA names a folder that keeps the data for the next run.
"""

import functools
import os
import re
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
from duckdb_extensions import import_extension
from warehouse import Warehouse

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("tpc")]

# At some small scales a query divides by zero, or orders by a tie that DuckDB's doubles break.
SCALE = float(os.environ.get("TPC_SCALE", "0.03"))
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
def open_suite(tmp_path_factory):
    root = Path(os.environ.get("TPC_DATA") or tmp_path_factory.mktemp("tpc"))
    return functools.cache(lambda name: Suite(name, root / f"{name}-{SCALE:g}"))


def in_spark_dialect(query):
    return re.sub(r'"([^"]*)"', r"`\1`", query)


def agree(ours, theirs):
    """DuckDB divides and averages in doubles where Spark rounds to a decimal's last place."""
    if not isinstance(ours, Decimal | float) or not isinstance(theirs, float):
        return ours == theirs
    last_place = 10.0 ** ours.as_tuple().exponent if isinstance(ours, Decimal) else 0
    return abs(float(ours) - theirs) <= last_place + 1e-9 * abs(theirs)


@pytest.mark.parametrize(("name", "number"), QUERIES)
def test_query(open_suite, name, number):
    suite = open_suite(name)
    query = suite.queries[number]
    expected = suite.duckdb.sql(query).fetchall()
    rows = suite.silt.rows(in_spark_dialect(query))
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected, strict=True):
        assert all(map(agree, row, wanted)) and len(row) == len(wanted), f"{row}\n{wanted}"
