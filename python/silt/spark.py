"""`format("silt")` for Spark 4, through its Python data source API.

The driver cuts one version of a table into splits, executors read them or write new files, and the
driver commits once. docs/spark.md lists the options.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow
from pyspark.sql import SparkSession, datasource
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

import silt
from silt._connection import MISSING_TABLE
from silt._names import Table, quote_name, quote_path, quote_string

__all__ = ["optimize", "register"]

READ_OPTIONS = {"path", "versionasof", "timestampasof", "where", "columns"}
WRITE_OPTIONS = {"path", "partitionby"}


@dataclass
class Place:
    """A table, and the settings with which any process can reach it."""

    path: str
    settings: dict[str, str]

    @staticmethod
    def of(options: Mapping[str, str], known: set[str]) -> Place:
        if unknown := [key for key in options if "." not in key and key.lower() not in known]:
            raise ValueError(f"the option {unknown[0]} is not supported here by format('silt')")
        if "path" not in options:
            raise ValueError("format('silt') needs the path of a table")
        return Place(options["path"], {key: options[key] for key in options if "." in key})

    @property
    def table(self) -> str:
        return quote_path(self.path)

    def connect(self, *, for_task: bool = False) -> silt.Connection:
        # Spark gives each task one core.
        defaults = {"silt.threads": "1"} if for_task else {}
        return silt.connect(settings=defaults | self.settings)


def check_path(path: str) -> None:
    if not path.startswith("/") and "://" not in path:
        raise ValueError(f"{path} is relative, and executors have other working folders")


def commit(connection: silt.Connection, outcomes: list[str], statement: str) -> silt.Result:
    connection.register("outcomes", {"outcome": pyarrow.array(outcomes, pyarrow.large_string())})
    return connection.sql(f"COMMIT SPLITS (TABLE outcomes) OF {statement}")


@dataclass
class Split(datasource.InputPartition):
    value: str


@dataclass
class Reader(datasource.DataSourceReader):
    """It has no `pushFilters`: Spark would reuse a pruned plan for scans with other filters."""

    place: Place
    query: str
    schema: pyarrow.Schema

    def partitions(self) -> Sequence[Split]:
        with self.place.connect() as connection:
            return [Split(text) for text, _, _ in connection.sql(f"SHOW SPLITS OF {self.query}")]

    def read(self, partition: datasource.InputPartition | None) -> Iterator[pyarrow.RecordBatch]:
        if partition is None:
            return
        with (
            self.place.connect(for_task=True) as connection,
            connection.sql(f"RUN SPLIT ? OF {self.query}", [partition.value]) as result,
        ):
            for batch in result.batches():
                yield as_plain_arrow(batch).cast(self.schema)


def plain_field(field: pyarrow.Field) -> pyarrow.Field:
    """Spark knows a variant by a mark on its struct, and not as an extension type."""
    kind = getattr(field.type, "storage_type", field.type)
    if pyarrow.types.is_map(kind):
        kind = pyarrow.map_(plain_field(kind.key_field), plain_field(kind.item_field))
    elif pyarrow.types.is_list(kind):
        kind = pyarrow.list_(plain_field(kind.value_field))
    elif pyarrow.types.is_struct(kind):
        kind = pyarrow.struct(map(plain_field, kind))
    return field.with_type(kind)


def as_plain_arrow(batch: pyarrow.RecordBatch) -> pyarrow.RecordBatch:
    return batch.cast(pyarrow.schema(map(plain_field, batch.schema)))


@dataclass
class Outcome(datasource.WriterCommitMessage):
    text: str


@dataclass
class Writer(datasource.DataSourceArrowWriter):
    """It has no `abort`. The files of a failed task or job are in no version, for VACUUM."""

    place: Place
    statement: str
    split: str
    schema: pyarrow.Schema

    def write(self, iterator: Iterator[pyarrow.RecordBatch]) -> Outcome:
        first = list(itertools.islice(iterator, 1))
        rows = pyarrow.RecordBatchReader.from_batches(
            first[0].schema if first else self.schema, itertools.chain(first, iterator)
        )
        with self.place.connect(for_task=True) as connection:
            connection.register("rows", rows, keep=False)
            [(text,)] = connection.sql(f"RUN SPLIT ? OF {self.statement}", [self.split])
        return Outcome(text)

    def commit(self, messages: list[datasource.WriterCommitMessage | None]) -> None:
        outcomes = [message.text for message in messages if isinstance(message, Outcome)]
        if len(outcomes) != len(messages):
            raise RuntimeError("a task of this write has no outcome")
        with self.place.connect() as connection:
            connection.register("rows", self.schema.empty_table())
            commit(connection, outcomes or [self.write(iter(())).text], self.statement)


class Source(datasource.DataSource):
    version: int | None = None

    @classmethod
    def name(cls) -> str:
        return "silt"

    def find_place(self, known: set[str]) -> Place:
        place = Place.of(self.options, known)
        check_path(place.path)
        return place

    def spell_query(self, connection: silt.Connection, table: str, columns: str) -> str:
        """The first call pins the version."""
        options = self.options
        if "timestampAsOf" in options and "versionAsOf" in options:
            raise ValueError("give versionAsOf or timestampAsOf, not both")
        if "timestampAsOf" in options:
            moment = f"TIMESTAMP AS OF {quote_string(options['timestampAsOf'])}"
        elif "versionAsOf" in options:
            moment = f"VERSION AS OF {int(options['versionAsOf'])}"
        else:
            if self.version is None:
                history = f"SELECT version FROM (DESCRIBE HISTORY {table} LIMIT 1)"
                [(self.version,)] = connection.sql(history)
            moment = f"VERSION AS OF {self.version}"
        return f"SELECT {columns} FROM {table} {moment} WHERE ({options.get('where', 'true')}\n)"

    def schema(self) -> StructType:
        place = self.find_place(READ_OPTIONS)
        names = self.options.get("columns")
        columns = spell_names(names) if names else "*"
        with place.connect() as connection:
            query = self.spell_query(connection, place.table, columns)
            found = connection.sql(f"{query} AND false").schema
        return from_arrow_schema(pyarrow.schema(map(plain_field, found)), prefer_timestamp_ntz=True)

    def reader(self, schema: StructType) -> Reader:
        place = self.find_place(READ_OPTIONS)
        with place.connect() as connection:
            columns = ", ".join(map(quote_name, schema.names))
            query = self.spell_query(connection, place.table, columns)
        return Reader(place, query, to_arrow_schema(schema))

    def writer(self, schema: StructType, overwrite: bool) -> Writer:
        place, columns = self.find_place(WRITE_OPTIONS), to_arrow_schema(schema)
        keys = split_names(self.options.get("partitionBy", ""))
        statement = (
            f"INSERT {'OVERWRITE' if overwrite else 'INTO'} {place.table} BY NAME TABLE rows"
        )
        with place.connect() as connection:
            try:
                connection._check_partitions(place.table, keys)
                [(split, _, _)] = connection.sql(f"SHOW SPLITS OF {statement}")
            except silt.Error as error:
                if error.error_class not in MISSING_TABLE:
                    raise
                empty = columns.empty_table()
                connection.write(place.path, empty, mode="create", partition_by=keys)
                [(split, _, _)] = connection.sql(f"SHOW SPLITS OF {statement}")
        return Writer(place, statement, split, columns)


def split_names(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def spell_names(names: str) -> str:
    return ", ".join(map(quote_name, split_names(names)))


def register(spark: SparkSession) -> None:
    """Lets the session read and write `format("silt")`."""
    if spark.conf.get("spark.sql.sources.partitionOverwriteMode").lower() == "dynamic":
        raise ValueError("format('silt') overwrites whole tables, and this session asks for less")
    spark.dataSource.register(Source)


def optimize(
    spark: SparkSession,
    path: Table,
    *,
    where: str | None = None,
    zorder_by: Sequence[str] = (),
    settings: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """OPTIMIZE, with a task for each bin and one commit. Gives its metrics."""
    place = Place(str(path), dict(settings or {}))
    check_path(place.path)
    statement = f"OPTIMIZE {place.table}"
    if where:
        statement += f" WHERE ({where}\n)"
    if zorder_by:
        keys = [zorder_by] if isinstance(zorder_by, str) else zorder_by
        statement += f" ZORDER BY ({', '.join(map(quote_name, keys))})"

    def rewrite(split: str) -> str:
        with place.connect(for_task=True) as connection:
            [(outcome,)] = connection.sql(f"RUN SPLIT ? OF {statement}", [split])
        return str(outcome)

    with place.connect() as connection:
        splits = [text for text, _, _ in connection.sql(f"SHOW SPLITS OF {statement}")]
        if splits:
            outcomes = spark.sparkContext.parallelize(splits, len(splits)).map(rewrite).collect()
            [(_, metrics)] = commit(connection, outcomes, statement)
        else:
            [(_, metrics)] = connection.sql(statement)
    return dict(metrics)
