"""A session for each of dbt's threads."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dbt.adapters.contracts.connection import (
    AdapterResponse,
    Connection,
    ConnectionState,
    Credentials,
)
from dbt.adapters.sql import SQLConnectionManager
from dbt_common.exceptions import DbtDatabaseError

import silt


@dataclass
class SiltCredentials(Credentials):
    database: str = "spark_catalog"
    schema: str = "default"
    warehouse: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def type(self) -> str:
        return "silt"

    @property
    def unique_field(self) -> str:
        return self.warehouse or ""

    def _connection_keys(self) -> tuple[str, ...]:
        """What dbt may print. Settings and the warehouse's URL can hold secrets."""
        return ("database", "schema")


class SiltConnectionManager(SQLConnectionManager):
    """Every statement commits by itself: each materialization changes its table in one."""

    TYPE = "silt"

    @classmethod
    def open(cls, connection: Connection) -> Connection:
        if connection.state != ConnectionState.OPEN:
            given = connection.credentials
            connection.handle = silt.connect(given.warehouse, settings=given.settings)
            connection.state = ConnectionState.OPEN
        return connection

    @contextlib.contextmanager
    def exception_handler(self, sql: str) -> Iterator[None]:
        try:
            yield
        except silt.Error as error:
            raise DbtDatabaseError(str(error)) from error

    def cancel(self, connection: Connection) -> None:
        connection.handle.cancel()

    @classmethod
    def get_response(cls, cursor: Any) -> AdapterResponse:
        if cursor.rowcount < 0:
            return AdapterResponse(_message="OK")
        return AdapterResponse(_message=f"OK {cursor.rowcount}", rows_affected=cursor.rowcount)

    @classmethod
    def data_type_code_to_name(cls, type_code: int | str) -> str:
        return str(type_code)

    def begin(self) -> Connection:
        return self.get_thread_connection()

    def commit(self) -> Connection:
        return self.get_thread_connection()
