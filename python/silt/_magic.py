"""`%sql` and `%%sql`."""

from __future__ import annotations

import argparse
import datetime
import re
import shlex
import time
from decimal import Decimal
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.display import HTML, display

import silt

BINDABLE = (str, bytes, int, float, Decimal, datetime.date, datetime.timedelta, type(None))
QUIET_SECONDS = 0.5


class Options(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(prog="%%sql", add_help=False)
        self.add_argument("--connection")
        self.add_argument("--into")
        self.add_argument("--chart", choices=["line", "bar"])
        self.add_argument("--watch")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage()}")


class ProgressBar:
    """Appears once a statement has taken a while."""

    def __init__(self) -> None:
        self.start = time.monotonic()
        self.output: Any = None

    def show(self, share: float | None) -> None:
        seconds = time.monotonic() - self.start
        if seconds < QUIET_SECONDS:
            return
        value = "" if share is None else f' value="{share:.3f}"'
        bar = HTML(f"<progress{value}></progress> {seconds:.0f} s")
        if self.output:
            self.output.update(bar)
        else:
            self.output = display(bar, display_id=True)

    def clear(self) -> None:
        if self.output:
            self.output.update(HTML(""))


class SqlMagic:
    def __init__(self, shell: Any) -> None:
        self.variables = shell.user_ns
        self.own_connection: silt.Connection | None = None
        self.live_charts: dict[tuple[str, str], Any] = {}

    def find_connection(self, name: str | None) -> silt.Connection:
        found = {
            key: value
            for key, value in self.variables.items()
            if isinstance(value, silt.Connection) and (key == name or not (name or key[0] == "_"))
        }
        if name and not found:
            raise UsageError(f"{name} is no variable that holds a silt connection")
        if len(set(found.values())) > 1:
            raise UsageError(f"choose one of {', '.join(found)} with %%sql --connection")
        if found:
            return next(iter(found.values()))
        self.own_connection = self.own_connection or silt.connect()
        return self.own_connection

    def run(self, line: str, cell: str | None = None) -> object:
        """Runs SQL on the notebook's silt connection. `:name` takes that variable's value.

        %%sql [--connection NAME] [--into NAME] [--chart line|bar] [--watch TABLE]
        """
        options = Options().parse_args([] if cell is None else shlex.split(line))
        sql = line if cell is None else cell
        connection = self.find_connection(options.connection)
        if options.watch:
            self.watch(connection, sql, options)
            return None
        values = {
            name: self.variables[name]
            for name in re.findall(r"(?<![\w:]):(\w+)", sql)
            if name in self.variables and isinstance(self.variables[name], BINDABLE)
        }
        bar = ProgressBar()
        connection.on_progress(bar.show)
        try:
            return self.present(connection.sql(sql, values), options)
        except silt.Error as error:
            raise error.with_traceback(None) from None
        finally:
            connection.on_progress(None)
            bar.clear()

    # Else IPython would paste the text of variables into the SQL wherever it finds $name or {name}.
    run._ipython_magic_no_var_expand = True  # type: ignore[attr-defined]

    def present(self, result: silt.Result, options: argparse.Namespace) -> object:
        if options.into:
            result.to_arrow()
            self.variables[options.into] = result
        if options.chart:
            from silt.notebook import chart

            return chart(result, options.chart)
        if result.schema.names:
            display(result)
        result.close()
        return None

    def watch(self, connection: silt.Connection, sql: str, options: argparse.Namespace) -> None:
        """Running the same cell again ends its earlier chart."""
        from silt.notebook import LiveChart

        if earlier := self.live_charts.pop((options.watch, sql), None):
            earlier.stop()
        live = LiveChart(connection, options.watch, sql, options.chart or "line")
        self.live_charts[options.watch, sql] = live
        if options.into:
            self.variables[options.into] = live
