"""Frames and parameters as Arrow streams. pyarrow is imported at its first use."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from silt._errors import DataError, ProgrammingError

if TYPE_CHECKING:
    import pyarrow

Parameters = Sequence[Any] | Mapping[str, Any]


def read_frame(frame: object) -> pyarrow.RecordBatchReader:
    import pyarrow

    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        # An index without a name only numbers the rows.
        is_named = any(name is not None for name in frame.index.names)
        frame = table = pyarrow.Table.from_pandas(frame, preserve_index=is_named)
        for field in table.schema:
            if getattr(field.type, "extension_name", "") == "pandas.period":
                raise TypeError(f"the column {field.name!r} has periods; use to_timestamp()")
    elif isinstance(frame, Mapping) or hasattr(frame, "__arrow_c_array__"):
        frame = pyarrow.table(frame)
    if isinstance(frame, pyarrow.RecordBatchReader):
        return frame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"a {type(frame).__name__} is no frame: it has no __arrow_c_stream__")
    return pyarrow.RecordBatchReader.from_stream(frame)


def kind_of(value: object) -> str:
    if isinstance(value, datetime):
        return "times with a zone" if value.tzinfo else "times without a zone"
    is_number = isinstance(value, numbers.Number) and not isinstance(value, bool)
    return "numbers" if is_number else type(value).__name__


def check_alike(values: list[Any]) -> None:
    """pyarrow would change these to fit, and not tell."""
    if len(kinds := set(map(kind_of, values))) > 1:
        raise ValueError(f"the values of one marker mix {' and '.join(sorted(kinds))}")
    if any(getattr(each, "nanosecond", 0) or getattr(each, "nanoseconds", 0) for each in values):
        raise ValueError("a time is finer than a microsecond, or is NaT")


def column_of(values: list[Any]) -> pyarrow.Array:
    """Whole numbers get the types that they would as literals."""
    import pyarrow

    given = [value for value in values if value is not None]
    check_alike(given)
    if given and all(type(value) is int for value in given):
        magnitude = max(max(given), ~min(given))
        if magnitude < 2**31:
            return pyarrow.array(values, pyarrow.int32())
        if magnitude >= 2**63:
            values = [value if value is None else Decimal(value) for value in values]
    return pyarrow.array(values)


def read_parameters(rows: Iterable[Parameters]) -> pyarrow.Table:
    """A row for each run. The columns for `?` have empty names."""
    import pyarrow

    listed = list(rows)
    if not listed:
        return pyarrow.table({})
    is_named = isinstance(listed[0], Mapping)
    keys: list[Any] = list(listed[0]) if is_named else list(range(len(listed[0])))
    for row in listed:
        if isinstance(row, str | bytes):
            raise TypeError("parameters are a sequence or a mapping of values, not one string")
        if len(row) != len(keys) or (is_named and set(row) != set(keys)):
            raise ProgrammingError("UNBOUND_SQL_PARAMETER", "the rows of parameters are not alike")
    try:
        columns = [column_of([row[key] for row in listed]) for key in keys]
    except (pyarrow.ArrowException, OverflowError, ValueError) as error:
        raise DataError("INVALID_PARAMETER_VALUE", str(error)) from error
    if not columns:
        nothing = pyarrow.array([{}] * len(listed), pyarrow.struct([]))
        return pyarrow.Table.from_struct_array(nothing)
    return pyarrow.table(columns, names=[key if is_named else "" for key in keys])
