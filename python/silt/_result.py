"""The rows of a statement."""

from __future__ import annotations

import html
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from silt import _native
from silt._errors import InterfaceError, translate

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

SHOWN_ROWS, SHOWN_CHARACTERS = 20, 200


@dataclass
class Capsules:
    schema: object
    array: object = None

    def __arrow_c_schema__(self) -> object:
        return self.schema

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.schema, self.array


def rows_of(batch: pyarrow.RecordBatch) -> Iterator[tuple[Any, ...]]:
    """A slice at a time, since Python's objects are far larger than Arrow's values."""
    for start in range(0, batch.num_rows, 1024):
        columns = batch.slice(start, 1024).columns
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def spell(value: object) -> str:
    text = "NULL" if value is None else str(value)
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"


class Result:
    """Rows that are made as they are read.

    Iterating, `batches` and `__arrow_c_stream__` pass over them once, and keep none. The `to_`
    methods keep them all, so anything may follow those. `changed_rows` is how many rows a write
    inserted, updated or deleted, or else None.
    """

    def __init__(self, stream: _native.Stream, changed_rows: int) -> None:
        self.changed_rows = changed_rows if changed_rows >= 0 else None
        self._schema_source = stream.__arrow_c_schema__()
        self._schema: pyarrow.Schema | None = None
        self._stream: _native.Stream | None = stream
        self._held: deque[pyarrow.RecordBatch] = deque()
        self._table: pyarrow.Table | None = None
        self._is_begun = False
        self._is_closed = False
        self._lock = threading.RLock()

    @property
    def schema(self) -> pyarrow.Schema:
        import pyarrow

        with self._lock:
            if self._schema is None:
                self._schema = pyarrow.schema(Capsules(self._schema_source))
            return self._schema

    def _hold_next(self) -> bool:
        """False at the end."""
        import pyarrow

        if self._is_closed:
            raise InterfaceError("RESULT_CLOSED", "the result is closed")
        try:
            array = self._stream.next() if self._stream else None
        except _native.Failure as failure:
            raise translate(failure) from None
        except BaseException:
            self.close()  # The batch that was on its way is gone.
            raise
        if array is None:
            self._stream = None
            return False
        self._held.append(pyarrow.record_batch(Capsules(self.schema.__arrow_c_schema__(), array)))
        return True

    def _check_whole(self) -> None:
        if self._is_begun:
            message = "the rows of this result have been streamed already"
            raise InterfaceError("RESULT_CONSUMED", message, "To keep them, call to_arrow() first.")

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        with self._lock:
            table = self._table
            if table is None:
                self._check_whole()
                self._is_begun = True
        if table is not None:
            yield from table.to_batches()
            return
        while True:
            with self._lock:
                if not self._held and not self._hold_next():
                    return
                batch = self._held.popleft()
            yield batch

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for batch in self.batches():
            yield from rows_of(batch)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow

        reader = pyarrow.RecordBatchReader.from_batches(self.schema, self.batches())
        return reader.__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        with self._lock:
            if self._table is None:
                self._check_whole()
                while self._hold_next():
                    pass
                self._table = pyarrow.Table.from_batches(self._held, self.schema)
            return self._table

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """The columns stay Arrow's. `options` go to pyarrow; `types_mapper=None` gives NumPy's."""
        import pandas

        return self.to_arrow().to_pandas(**{"types_mapper": pandas.ArrowDtype, **options})

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self.to_arrow())

    def close(self) -> None:
        """Stops the statement, if it is still making rows."""
        with self._lock:
            self._is_closed = self._table is None
            self._stream = None
            self._held.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _first_rows(self) -> tuple[list[list[str]], str]:
        """As text, with a line on how many there are. None is used up."""
        import pyarrow

        with self._lock:
            table = self._table
            if table is None and (self._is_begun or self._is_closed):
                return [], "The rows have been read."
            while table is None and sum(map(len, self._held)) <= SHOWN_ROWS:
                table = None if self._hold_next() else self.to_arrow()
            count = f"{len(table):,} row{'s' * (len(table) != 1)}" if table is not None else ""
            if table is None:
                table = pyarrow.Table.from_batches(self._held)
        rows = (row for batch in table.slice(0, SHOWN_ROWS).to_batches() for row in rows_of(batch))
        if len(table) > SHOWN_ROWS:
            count = f"The first {SHOWN_ROWS} of {count or 'more rows'}"
        return [list(map(spell, row)) for row in rows], count

    def __repr__(self) -> str:
        if not self.schema.names:
            return f"<silt.Result with no columns, changed_rows={self.changed_rows}>"
        rows, count = self._first_rows()
        lines = [
            [cell if cell.isprintable() else repr(cell) for cell in row]
            for row in (self.schema.names, *rows)
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        shown = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*shown, count])

    def _repr_html_(self) -> str | None:
        if not self.schema.names:
            return None
        rows, count = self._first_rows()

        def line(tag: str, cells: list[str]) -> str:
            shown = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
            return f"<tr>{shown}</tr>"

        head, body = line("th", self.schema.names), "".join(line("td", row) for row in rows)
        # Without these classes, Jupyter takes text between dollar signs for mathematics.
        table = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{table}<thead>{head}</thead><tbody>{body}</tbody></table><small>{count}</small>"
