"""The cursor of DB-API 2.0."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from silt._errors import InterfaceError, ProgrammingError
from silt._frames import Parameters
from silt._result import Result

if TYPE_CHECKING:
    import pyarrow

    from silt._connection import Connection

Row = tuple[Any, ...]
Column = tuple[str, str, None, None, int | None, int | None, bool]

TYPE_NAMES = {
    "null": "void",
    "bool": "boolean",
    "int8": "tinyint",
    "int16": "smallint",
    "int32": "int",
    "int64": "bigint",
    "date32[day]": "date",
    "timestamp[us]": "timestamp_ntz",
    "timestamp[us, tz=UTC]": "timestamp",
    "duration[us]": "interval day to second",
    "month_interval": "interval year to month",
    "month_day_nano_interval": "interval",
}


def spell_type(field: pyarrow.Field) -> str:
    """As SQL does."""
    from pyarrow import types

    kind = field.type
    extension = getattr(kind, "extension_name", None)
    if extension or b"ARROW:extension:name" in (field.metadata or {}):
        return "variant"
    if types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if types.is_map(kind):
        return f"map<{spell_type(kind.key_field)},{spell_type(kind.item_field)}>"
    if types.is_list(kind):
        return f"array<{spell_type(kind.value_field)}>"
    if types.is_struct(kind):
        return f"struct<{','.join(f'{inner.name}:{spell_type(inner)}' for inner in kind)}>"
    return TYPE_NAMES.get(str(kind), str(kind))


def describe(field: pyarrow.Field) -> Column:
    precision, scale = getattr(field.type, "precision", None), getattr(field.type, "scale", None)
    return field.name, spell_type(field), None, None, precision, scale, True


class Cursor:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self.description: list[Column] | None = None
        self.rowcount = -1
        self._result: Result | None = None
        self._rows: Iterator[Row] = iter(())
        self._is_closed = False

    def _forget(self) -> None:
        if self._result:
            self._result.close()
        self._result, self.description, self.rowcount = None, None, -1

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("CURSOR_CLOSED", "the cursor is closed")

    def execute(self, operation: str, parameters: Parameters | None = None) -> Self:
        self._check_open()
        self._forget()
        self._result = result = self.connection.sql(operation, parameters)
        self._rows = iter(result)
        self.description = list(map(describe, result.schema)) or None
        self.rowcount = -1 if result.changed_rows is None else result.changed_rows
        return self

    def executemany(self, operation: str, parameters: Iterable[Parameters]) -> Self:
        """The changes are one commit."""
        self._check_open()
        self._forget()
        self.rowcount = self.connection._run_many(operation, parameters)
        return self

    def __iter__(self) -> Iterator[Row]:
        self._check_open()
        if self.description is None:
            raise ProgrammingError("CURSOR_WITHOUT_ROWS", "the last statement has no result")
        return iter(self._next_row, None)

    def _next_row(self) -> Row | None:
        """After an error, a generator would seem to have ended."""
        self._check_open()
        try:
            return next(self._rows, None)
        except BaseException:
            self._forget()
            raise

    def fetchone(self) -> Row | None:
        return next(iter(self), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return list(itertools.islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        return list(self)

    def setinputsizes(self, sizes: object) -> None:
        """DB-API allows it to do nothing."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """DB-API allows it to do nothing."""

    def close(self) -> None:
        self._forget()
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
