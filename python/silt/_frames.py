"""Frames and parameters as Arrow streams. pyarrow is imported at its first use."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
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
        frame = pyarrow.Table.from_pandas(frame, preserve_index=any(frame.index.names))
    elif isinstance(frame, Mapping) or hasattr(frame, "__arrow_c_array__"):
        frame = pyarrow.table(frame)
    if isinstance(frame, pyarrow.RecordBatchReader):
        return frame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"a {type(frame).__name__} is no frame: it has no __arrow_c_stream__")
    return pyarrow.RecordBatchReader.from_stream(frame)


def column_of(values: list[Any]) -> pyarrow.Array:
    """Whole numbers get the types that they would as literals."""
    import pyarrow

    given = [value for value in values if value is not None]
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
    except (pyarrow.ArrowException, OverflowError) as error:
        raise DataError("INVALID_PARAMETER_VALUE", str(error)) from error
    if not columns:
        nothing = pyarrow.array([{}] * len(listed), pyarrow.struct([]))
        return pyarrow.Table.from_struct_array(nothing)
    return pyarrow.table(columns, names=[key if is_named else "" for key in keys])
