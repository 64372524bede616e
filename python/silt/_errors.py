"""The exceptions of DB-API 2.0, with the class of silt's error."""

import builtins
import re

from silt._native import Failure


class Warning(builtins.UserWarning):
    """What a user should know although nothing failed. It goes through `warnings`."""


class Error(Exception):
    """`error_class` is Spark's or Delta's name for the condition, such as DIVIDE_BY_ZERO.

    `position` is the index in the SQL text that it concerns, if there is one.
    """

    def __init__(
        self, error_class: str, message: str, hint: str = "", position: int | None = None
    ) -> None:
        super().__init__(error_class, message, hint, position)
        self.error_class = error_class
        self.message = message
        self.hint = hint
        self.position = position

    def __str__(self) -> str:
        return f"[{self.error_class}] {self.message}\n{self.hint}".rstrip()


class InterfaceError(Error):
    """A connection, a cursor or a result is used when it cannot be."""


class DatabaseError(Error):
    """The base of all that a statement raises."""


class DataError(DatabaseError):
    """A value does not fit, or a file is malformed."""


class OperationalError(DatabaseError):
    """The store, the memory or another writer is in the way, or the statement was canceled."""


class ConflictError(OperationalError):
    """A write lost to a concurrent one. It changed nothing, and can be run again."""


class IntegrityError(DatabaseError):
    """A row breaks a constraint."""


class InternalError(DatabaseError):
    """A transaction is not in the state that the statement needs."""


class ProgrammingError(DatabaseError):
    """The SQL is wrong, or names what does not exist."""


class NotSupportedError(DatabaseError):
    """silt lacks the feature."""


KINDS: dict[str, type[Error]] = {
    "^CONNECTION_|^RESULT_|SESSION_BUSY": InterfaceError,
    "UNSUPPORTED|NOT_SUPPORTED": NotSupportedError,
    "VIOLAT": IntegrityError,
    "TRANSACTION_STATE": InternalError,
    "CANCELED|MEMORY|IO_ERROR|DISK_FULL|STORE_|FAILED_READ|STATE_UNKNOWN|STREAM_FAILED|"
    "NOT_SYNCED|AFTER_COMMIT|CREDENTIALS|LIBRARY|_LOG$|NOT_CONTIGUOUS": OperationalError,
    "OVERFLOW|OUT_OF_RANGE|INVALID_INPUT|BY_ZERO|MALFORMED|CANNOT_PARSE|INVALID_ARRAY_INDEX|"
    "MAP_KEY|UTF8|EXCEED_CHAR|TOO_MANY_ROWS": DataError,
}


def translate(failure: Failure, script: bytes = b"", start: int = 0) -> Error:
    """`start` is where the statement that failed begins in `script`."""
    is_conflict, error_class, message, hint, offset = failure.args
    if not error_class:
        error_class, _, rest = message.removeprefix("[").partition("] ")
        message, _, hint = rest.partition("\n")
    kinds = (kind for pattern, kind in KINDS.items() if re.search(pattern, error_class))
    kind = ConflictError if is_conflict else next(kinds, ProgrammingError)
    position = len(script[: start + offset].decode(errors="ignore")) if offset >= 0 else None
    return kind(error_class, message, hint, position)
