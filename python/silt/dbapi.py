"""DB-API 2.0. Unlike `silt.connect`, this `connect` begins with autocommit off, as PEP 249 asks."""

import datetime
import re
from collections.abc import Mapping

import silt
from silt import Connection as Connection
from silt import DatabaseError as DatabaseError
from silt import DataError as DataError
from silt import Error as Error
from silt import IntegrityError as IntegrityError
from silt import InterfaceError as InterfaceError
from silt import InternalError as InternalError
from silt import NotSupportedError as NotSupportedError
from silt import OperationalError as OperationalError
from silt import ProgrammingError as ProgrammingError
from silt import Warning as Warning
from silt._cursor import Cursor as Cursor
from silt._names import Table

apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"


def connect(
    warehouse: Table | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    autocommit: bool = False,
) -> Connection:
    return silt.connect(warehouse, settings=settings, autocommit=autocommit)


class _TypeGroup:
    """Equal to the type codes in a cursor's description that match its pattern."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    def __eq__(self, code: object) -> bool:
        return code is self or (isinstance(code, str) and bool(re.fullmatch(self._pattern, code)))

    def __hash__(self) -> int:
        return hash(self._pattern)


STRING = _TypeGroup("string")
BINARY = _TypeGroup("binary")
NUMBER = _TypeGroup(r"(tiny|small|big)?int|float|double|decimal.*")
DATETIME = _TypeGroup("date|timestamp.*")
ROWID = _TypeGroup("")

Date, Time, Timestamp, Binary = datetime.date, datetime.time, datetime.datetime, bytes
DateFromTicks, TimestampFromTicks = Date.fromtimestamp, Timestamp.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()
