"""Names, types and seeds. The SQL is in the macros of dbt.include.silt."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from dbt.adapters.base import BaseRelation, Column, available
from dbt.adapters.base.impl import ConstraintSupport
from dbt.adapters.contracts.relation import Policy
from dbt.adapters.silt.connections import SiltConnectionManager
from dbt.adapters.sql import SQLAdapter
from dbt_common.contracts.constraints import ConstraintType

import silt
from silt._names import quote_name, quote_string


@dataclass(frozen=True, eq=False, repr=False)
class SiltRelation(BaseRelation):
    include_policy: Policy = field(default_factory=lambda: Policy(database=False))
    quote_character: str = "`"

    def quoted(self, identifier: str) -> str:
        return quote_name(identifier)

    def _is_exactish_match(self, field: Any, value: str) -> bool:
        """The catalog keeps names in lower case, quoted or not."""
        return bool(self.path.get_lowered_part(field) == value.lower())


@dataclass
class SiltColumn(Column):
    TYPE_LABELS: ClassVar[dict[str, str]] = {"INTEGER": "INT", "TEXT": "STRING", "FLOAT": "DOUBLE"}

    @property
    def quoted(self) -> str:
        return quote_name(self.column)

    @property
    def data_type(self) -> str:
        return str(self.dtype)

    @classmethod
    def numeric_type(cls, dtype: str, precision: Any, scale: Any) -> str:
        return "decimal" if precision is None else f"decimal({precision},{scale or 0})"


class SiltAdapter(SQLAdapter):
    ConnectionManager = SiltConnectionManager
    Relation = SiltRelation
    Column = SiltColumn

    CONSTRAINT_SUPPORT = dict.fromkeys(ConstraintType, ConstraintSupport.NOT_SUPPORTED)

    @classmethod
    def date_function(cls) -> str:
        return "current_timestamp()"

    @available
    @classmethod
    def quote(cls, identifier: str) -> str:
        return quote_name(identifier)

    @available
    def quote_string(self, text: object) -> str:
        return quote_string(str(text))

    @classmethod
    def convert_text_type(cls, agate_table: Any, col_idx: int) -> str:
        return "string"

    @classmethod
    def convert_number_type(cls, agate_table: Any, col_idx: int) -> str:
        values = agate_table.columns[col_idx].values_without_nulls()
        return "bigint" if all(value == int(value) for value in values) else "double"

    @classmethod
    def convert_integer_type(cls, agate_table: Any, col_idx: int) -> str:
        return "bigint"

    @classmethod
    def convert_datetime_type(cls, agate_table: Any, col_idx: int) -> str:
        return "timestamp"

    @classmethod
    def convert_time_type(cls, agate_table: Any, col_idx: int) -> str:
        return "string"

    @available
    def register_seed(self, name: str, agate_table: Any) -> str:
        """Makes its cells a temporary view of strings."""
        import pyarrow

        columns = {
            column.name: pyarrow.array(
                [None if value is None else str(value) for value in column], pyarrow.string()
            )
            for column in agate_table.columns
        }
        self.connections.get_thread_connection().handle.register(name, columns)
        return ""

    @available.parse_list
    def get_columns_in_relation(self, relation: BaseRelation) -> list[SiltColumn]:
        connection = self.connections.get_thread_connection().handle
        with self.connections.exception_handler(""):
            try:
                rows = connection.sql(f"DESCRIBE QUERY SELECT * FROM {relation}")
            except silt.Error as error:
                if error.error_class != "TABLE_OR_VIEW_NOT_FOUND":
                    raise
                return []
        return [SiltColumn(name, kind) for name, kind, _ in rows]

    def valid_incremental_strategies(self) -> list[str]:
        return ["append", "merge"]
