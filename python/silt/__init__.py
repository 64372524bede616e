"""SQL on Delta Lake tables: `silt.connect("warehouse").sql("SELECT ...").to_pandas()`."""

from typing import Any

from silt import _native
from silt._connection import Connection, connect
from silt._errors import (
    ConflictError,
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Warning,
)
from silt._result import Result

__version__ = _native.version

__all__ = [
    "ConflictError",
    "Connection",
    "DataError",
    "DatabaseError",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Result",
    "Warning",
    "connect",
]


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext silt` calls."""
    from silt._magic import SqlMagic

    shell.register_magic_function(SqlMagic(shell).run, "line_cell", "sql")
