"""A table with every Delta type: its extremes, and a row of NULLs."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa

UTC = dt.UTC
COLUMNS = {
    "boolean": (pa.bool_(), [True, False]),
    "tinyint": (pa.int8(), [-128, 127]),
    "smallint": (pa.int16(), [-32768, 32767]),
    "int": (pa.int32(), [-(2**31), 2**31 - 1]),
    "bigint": (pa.int64(), [-(2**63), 2**63 - 1]),
    "float": (pa.float32(), [1.5, float("-inf")]),
    "double": (pa.float64(), [5e-324, 1.7976931348623157e308]),
    "decimal(9,2)": (pa.decimal128(9, 2), [Decimal("-9999999.99"), Decimal("0.01")]),
    "decimal(38,10)": (pa.decimal128(38, 10), [Decimal("9" * 28 + "." + "9" * 10), Decimal(-1)]),
    "string": (pa.string(), ["", "longer than twelve bytes, and ünïcödé 🙂"]),
    "binary": (pa.binary(), [b"", bytes(range(256))]),
    "date": (pa.date32(), [dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
    "timestamp": (
        pa.timestamp("us", "UTC"),
        [dt.datetime(1500, 1, 1, tzinfo=UTC), dt.datetime(2024, 2, 29, 1, 2, 3, 456789, UTC)],
    ),
    "timestamp_ntz": (pa.timestamp("us"), [dt.datetime(1969, 12, 31, 23, 59, 59, 1)] * 2),
    "array<int>": (pa.list_(pa.field("element", pa.int32())), [[], [1, None, 3]]),
    "map<string,bigint>": (pa.map_(pa.string(), pa.int64()), [[], [("a", 1), ("b", None)]]),
    "struct<a:int,b:array<string>>": (
        pa.struct({"a": pa.int32(), "b": pa.list_(pa.field("element", pa.string()))}),
        [{"a": None, "b": None}, {"a": 1, "b": ["x"]}],
    ),
}

TYPES = list(COLUMNS)
SAMPLE = pa.table(
    {
        f"c{place}": pa.array([*values, None], kind)
        for place, (kind, values) in enumerate(COLUMNS.values())
    }
)


def types_of(connection, table):
    return [kind for _, kind, _ in connection.sql(f"DESCRIBE QUERY TABLE {table}")]
