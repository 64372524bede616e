"""Charts of results, and charts that follow a table. They need matplotlib and IPython."""

from __future__ import annotations

import io
import threading
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal

from IPython.display import Image, Pretty, display
from matplotlib.figure import Figure

from silt import Connection, Error, Result
from silt._names import Table, quote_table

__all__ = ["LiveChart", "chart"]

Kind = Literal["line", "bar"]
MOST_ROWS = {"line": 100_000, "bar": 1_000}


def plain(text: object) -> str:
    """matplotlib takes text between dollar signs for mathematics."""
    return ("NULL" if text is None else str(text)).replace("$", r"\$")


def read_columns(result: Result, limit: int) -> dict[str, list[Any]]:
    rows = []
    for row in result:
        rows.append(row)
        if len(rows) > limit:
            result.close()
            raise ValueError(f"this chart takes at most {limit:,} rows; group them first")
    return {name: [row[place] for row in rows] for place, name in enumerate(result.schema.names)}


def heights(name: str, values: list[Any]) -> list[float]:
    if not all(value is None or isinstance(value, int | float | Decimal) for value in values):
        raise ValueError(f"the column {name!r} has no numbers to draw")
    return [float("nan" if value is None else value) for value in values]


class Chart(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def chart(
    result: Result, kind: Kind = "line", *, x: str | None = None, y: Sequence[str] = ()
) -> Chart:
    """Draws the columns `y` over `x`: by default, all the others over the first."""
    if kind not in MOST_ROWS:
        raise ValueError(f"a chart is a line or a bar, not {kind!r}")
    names = result.schema.names
    x = x or next(iter(names), "")
    series = [y] if isinstance(y, str) else list(y) or [name for name in names if name != x]
    if not series or not {x, *series} <= set(names):
        raise ValueError(f"a chart needs two or more of the result's columns, which are {names}")
    columns = read_columns(result, MOST_ROWS[kind])
    figure = Chart(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    is_text = kind == "bar" or any(isinstance(value, str) for value in columns[x])
    places = list(map(plain, columns[x])) if is_text else columns[x]
    drawn: list[Any] = []
    for number, name in enumerate(series):
        values = heights(name, columns[name])
        if kind == "line":
            drawn += axes.plot(places, values, marker="." if len(values) < 50 else "")
        else:
            width = 0.8 / len(series)
            centres = [row - 0.4 + width * (number + 0.5) for row in range(len(values))]
            drawn.append(axes.bar(centres, values, width))
            axes.set_xticks(range(len(places)), places)
    axes.set_xlabel(plain(x))
    axes.legend(drawn, list(map(plain, series)))
    figure.autofmt_xdate()
    return figure


class LiveChart:
    """Shows a chart of `sql`, and draws it again after each commit to `table`, until `stop`.

    It looks every `interval` seconds, on a thread and a session of its own. That session has the
    settings that `connection` was opened with, but not its temporary views. `version` is the
    table's version at the last drawing.
    """

    def __init__(
        self,
        connection: Connection,
        table: Table,
        sql: str,
        kind: Kind = "line",
        *,
        x: str | None = None,
        y: Sequence[str] = (),
        interval: float = 1,
    ) -> None:
        self._connection = Connection(connection._settings)
        self._history = f"SELECT version FROM (DESCRIBE HISTORY {quote_table(table)} LIMIT 1)"
        self._draw = lambda: chart(self._connection.sql(sql), kind, x=x, y=y)
        self._stopped = threading.Event()
        self.version = self._latest_version()
        self._output = display(self._picture(), display_id=True)
        self._thread = threading.Thread(target=self._follow, args=[interval], daemon=True)
        self._thread.start()

    def _latest_version(self) -> int:
        [(version,)] = self._connection.sql(self._history)
        return int(version)

    def _picture(self) -> Image:
        return Image(self._draw()._repr_png_())  # type: ignore[no-untyped-call]

    def _follow(self, interval: float) -> None:
        has_failed = False
        while not self._stopped.wait(interval):
            try:
                version = self._latest_version()
                if version != self.version or has_failed:
                    self._output.update(self._picture())
                    self.version, has_failed = version, False
            except (Error, ValueError) as error:
                has_failed = True
                if not self._stopped.is_set():
                    self._output.update(Pretty(str(error)))

    def stop(self) -> None:
        self._stopped.set()
        self._connection.cancel()
        self._thread.join()
        self._connection.close()
