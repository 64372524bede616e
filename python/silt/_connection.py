"""A session, for any number of threads."""

from __future__ import annotations

import contextlib
import os
import re
import threading
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from silt import _native
from silt._errors import Error, InterfaceError, ProgrammingError, Warning, translate
from silt._frames import Parameters, read_frame, read_parameters
from silt._names import Table, quote_name, quote_string, quote_table
from silt._result import Result

if TYPE_CHECKING:
    import pyarrow

    from silt._cursor import Cursor

# The statements that leave something in a session.
STATEFUL = re.compile(
    rb"(SET|RESET|USE|DECLARE|BEGIN|START|CACHE|EXECUTE|CREATE\s+(OR\s+REPLACE\s+)?TEMP\w*)\b", re.I
)
MISSING_TABLE = ("TABLE_OR_VIEW_NOT_FOUND", "DELTA_TABLE_NOT_FOUND", "PATH_NOT_FOUND")

connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def note_fork() -> None:
    for connection in connections:
        connection._lock = threading.RLock()
        connection._is_inherited = True


os.register_at_fork(after_in_child=note_fork)


def find_statements(script: bytes) -> list[tuple[int, int]]:
    """Text with none gives itself, for the parser to refuse."""
    found = [_native.next_statement(script, 0)]
    while (bounds := _native.next_statement(script, found[-1][1]))[0] < len(script):
        found.append(bounds)
    return found


class Connection:
    """Made by `connect`. Threads may share one; their statements then take turns."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._settings = dict(settings)
        self._commits_at_once = settings["silt.autocommit"].lower() == "true"
        self._lock = threading.RLock()
        self._inside = threading.local()
        self._frame_error: BaseException | None = None
        self._has_state = self._is_inherited = self._is_closed = False
        self._open()
        connections.add(self)

    def _open(self) -> None:
        self._session = _native.Session()
        with self._turn() as session:
            for name, value in self._settings.items():
                session.set(name, value)

    @contextlib.contextmanager
    def _turn(self, script: bytes = b"", start: int = 0) -> Iterator[_native.Session]:
        if getattr(self._inside, "frame", False):
            message = "a frame cannot use the connection that is reading it"
            raise InterfaceError("SESSION_BUSY", message, "Give it a connection of its own.")
        with self._lock:
            # With state, a new session would answer differently, so the inherited one refuses.
            if self._is_inherited and not self._has_state:
                self._is_inherited = False
                self._open()
            try:
                yield self._session
            except _native.Failure as failure:
                cause, self._frame_error = self._frame_error, None
                raise translate(failure, script, start) from cause
            finally:
                for message in self._session.take_warnings():
                    warnings.warn(message, Warning, stacklevel=5)

    def _run(
        self, sql: str, values: pyarrow.Table | None, wants_rows: bool
    ) -> tuple[_native.Stream | None, int]:
        script = sql.encode()
        statements = find_statements(script)
        if len(statements) > 1 and values is not None and "" in values.column_names:
            message = "values for `?` need a single statement"
            raise ProgrammingError("INVALID_QUERY_MIXED_QUERY_PARAMETERS", message, "Name them.")
        with self._turn():
            for start, end in statements:
                with self._turn(script, start) as session:
                    self._has_state |= bool(STATEFUL.match(script, start))
                    stream = None if values is None else values.__arrow_c_stream__()
                    is_last = end == statements[-1][1]
                    outcome = session.query(script[start:end], stream, wants_rows and is_last)
                    self._has_state |= outcome[1] >= 0 and not self._commits_at_once
        return outcome

    def sql(self, sql: str, parameters: Parameters | None = None) -> Result:
        """Runs statements, and gives the result of the last. A write has committed by then.

        `parameters` is a sequence for `?`, or a mapping for `:name`.
        """
        values = (
            read_parameters([parameters]) if parameters is not None and len(parameters) else None
        )
        stream, changed_rows = self._run(sql, values, wants_rows=True)
        assert stream
        return Result(stream, changed_rows)

    def _run_many(self, sql: str, rows: Iterable[Parameters]) -> int:
        if len(find_statements(sql.encode())) > 1:
            raise ProgrammingError("PARSE_SYNTAX_ERROR", "executemany takes a single statement")
        return self._run(sql, read_parameters(rows), wants_rows=False)[1]

    def _register(self, name: str, frame: object, keep: bool) -> None:
        import pyarrow

        reader, inside, owner = read_frame(frame), self._inside, weakref.ref(self)

        def pull() -> Iterator[pyarrow.RecordBatch]:
            while True:
                inside.frame = True
                try:
                    batch = next(reader, None)
                except BaseException as error:
                    if connection := owner():
                        connection._frame_error = error
                    raise
                finally:
                    inside.frame = False
                if batch is None:
                    return
                yield batch

        guarded = pyarrow.RecordBatchReader.from_batches(reader.schema, pull())
        with self._turn() as session:
            session.register(name, guarded.__arrow_c_stream__(), keep)

    def register(self, name: str, frame: object, *, keep: bool = True) -> None:
        """Makes a frame a temporary view. Its memory is held, and must not change meanwhile.

        A frame is anything with `__arrow_c_stream__`, or a mapping of columns. Without `keep`, the
        first statement to read the view streams it, and a second reading is an error.
        """
        self._register(name, frame, keep)
        self._has_state = True

    def unregister(self, name: str) -> None:
        with self._turn() as session:
            session.register(name, None, False)

    def write(
        self,
        table: Table,
        frame: object,
        *,
        mode: Literal["append", "overwrite", "create"] = "append",
        schema_mode: Literal["merge", "overwrite"] | None = None,
        partition_by: Sequence[str] = (),
        properties: Mapping[str, object] | None = None,
        replace_where: str | None = None,
    ) -> int:
        """Streams a frame into a table, by the columns' names, in one commit. Gives its rows.

        `table` is a name, or a folder if it is a path object or has a slash. One that is missing
        is made, with `partition_by` and `properties`; `schema_mode="overwrite"` makes it anew.
        `replace_where` is SQL that limits an overwrite to some rows.
        """
        if mode not in ("append", "overwrite", "create"):
            raise ValueError(f"mode is append, overwrite or create, not {mode!r}")
        if schema_mode not in (None, "merge", "overwrite"):
            raise ValueError(f"schema_mode is merge, overwrite or None, not {schema_mode!r}")
        if replace_where is not None and not replace_where.strip():
            raise ValueError("replace_where is empty")
        if (replace_where or schema_mode == "overwrite") and mode != "overwrite":
            raise ValueError("replace_where and schema_mode='overwrite' need mode='overwrite'")
        if replace_where and schema_mode == "overwrite":
            raise ValueError("replace_where keeps rows, so it cannot overwrite the schema")
        name, view = quote_table(table), f"frame_{uuid.uuid4().hex}"
        keys = [partition_by] if isinstance(partition_by, str) else list(partition_by)
        create = spell_create(name, schema_mode == "overwrite", keys, properties or {})
        insert = spell_insert(name, mode == "overwrite", schema_mode == "merge", replace_where)
        with self._turn():
            self._register(view, frame, keep=False)
            try:
                if mode != "create" and schema_mode != "overwrite":
                    try:
                        self._check_partitions(name, keys)
                        return max(self._run(f"{insert} TABLE {view}", None, False)[1], 0)
                    except Error as error:
                        if replace_where or error.error_class not in MISSING_TABLE:
                            raise
                return self._run(f"{create} AS TABLE {view}", None, False)[1]
            finally:
                self.unregister(view)

    def _check_partitions(self, name: str, keys: list[str]) -> None:
        if not keys:
            return
        [(found,)] = self.sql(f"SELECT partitionColumns FROM (DESCRIBE DETAIL {name})")
        if [key.lower() for key in found] != [key.lower() for key in keys]:
            message = f"the table is partitioned by {found}, not by {keys}"
            raise ProgrammingError("DELTA_METADATA_MISMATCH", message)

    def cancel(self) -> None:
        """Stops the statement that is running. It is for another thread."""
        self._session.cancel()

    def on_progress(self, handler: Callable[[float | None], object] | None) -> None:
        """While a call waits, `handler` gets the share done, or None, ten times a second."""
        if handler is None:
            self._session.on_wait(None)
        else:
            self._session.on_wait(lambda share: handler(share if share >= 0 else None))

    def cursor(self) -> Cursor:
        from silt._cursor import Cursor

        with self._turn():
            return Cursor(self)

    def commit(self) -> None:
        """Does nothing if no transaction is open."""
        try:
            self.sql("COMMIT")
        except Error as error:
            if error.error_class != "INVALID_TRANSACTION_STATE":
                raise

    def rollback(self) -> None:
        self.sql("ROLLBACK")

    def close(self) -> None:
        """Rolls back what is not committed."""
        self._has_state = True
        with self._turn() as session:
            session.close()
            self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        """Commits, unless there was an exception, and closes."""
        try:
            if kind is None and not self._is_closed:
                self.commit()
        finally:
            self.close()


def spell_create(
    name: str, replaces: bool, keys: list[str], properties: Mapping[str, object]
) -> str:
    sql = f"CREATE {'OR REPLACE ' * replaces}TABLE {name}"
    if keys:
        sql += f" PARTITIONED BY ({', '.join(map(quote_name, keys))})"
    pairs = [
        f"{quote_string(key)} = {quote_string(spell_setting(value))}"
        for key, value in properties.items()
    ]
    return f"{sql} TBLPROPERTIES ({', '.join(pairs)})" if pairs else sql


def spell_insert(name: str, overwrites: bool, evolves: bool, condition: str | None) -> str:
    sql = "INSERT WITH SCHEMA EVOLUTION" if evolves else "INSERT"
    if condition:
        return f"{sql} INTO {name} BY NAME REPLACE WHERE ({condition}\n)"
    return f"{sql} {'OVERWRITE' if overwrites else 'INTO'} {name} BY NAME"


def connect(
    warehouse: Table | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    autocommit: bool = True,
) -> Connection:
    """Opens a session, and touches no file. `settings` are as SET takes them.

    The warehouse is a folder or a URL; by default $SILT_WAREHOUSE, or else ./warehouse.
    """
    given = {"silt.autocommit": autocommit, **(settings or {})}
    if warehouse is not None:
        path = os.fspath(warehouse)
        given["silt.warehouse"] = path if "://" in path else os.path.abspath(path)
    return Connection({name: spell_setting(value) for name, value in given.items()})


def spell_setting(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
