"""silt reads the ORC that pyarrow writes, and what only other writers do, spelled out by hand."""

import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from damage import check_damaged_copies
from pyarrow import orc
from samples import EPOCH, sample
from warehouse import Warehouse


@pytest.fixture
def house(tmp_path):
    return Warehouse(tmp_path)


def stored(path, table, **options):
    orc.write_table(table, path, **options)
    return f"orc.`{path}`"


@pytest.fixture(scope="module")
def table():
    return sample(3000)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "uncompressed"},
        {"compression": "zlib", "file_version": "0.11", "dictionary_key_size_threshold": 1},
        {"compression": "snappy", "dictionary_key_size_threshold": 1},
        {"compression": "lz4", "stripe_size": 4096},
        {"compression": "zstd", "file_version": "0.11"},
    ],
    ids=lambda options: options["compression"],
)
def test_every_type(house, tmp_path, table, options):
    source = stored(tmp_path / "sample.orc", table, **options)
    assert house.table(f"SELECT * FROM {source}").cast(table.schema) == table


@pytest.mark.parametrize("strategy", ["speed", "compression"])
def test_every_kind_and_width_of_run(house, tmp_path, preamble, strategy):
    rng = np.random.default_rng(2)
    runs = []
    for width in range(1, 63):
        values = rng.integers(0, 2**width, 120)
        outliers = np.where(rng.random(120) < 0.03, values, values % 8) - 5
        steps = np.cumsum(values >> 7)
        for run in [values, -values, outliers, steps, -steps, values[:20].repeat(5)]:
            runs += [run, np.zeros(12, np.int64)]  # A long repeat ends the run before it.
        runs.append(np.arange(30) * width)
    numbers = pa.table({"n": np.concatenate(runs)})
    source = stored(
        tmp_path / "runs.orc", numbers, compression="zlib", compression_strategy=strategy
    )
    assert house.table(f"{preamble} SELECT * FROM {source}")["n"] == numbers["n"]


@pytest.mark.parametrize(("codec", "stride"), [("uncompressed", 1000), ("zstd", 777), ("lz4", 0)])
def test_columns_catch_up_with_a_filter(house, tmp_path, table, codec, stride):
    long = pa.concat_tables([table] * 15).set_column(0, "id", pa.array(range(45000), pa.int32()))
    options = {"row_index_stride": stride or 10**6, "dictionary_key_size_threshold": 0.5}
    source = stored(tmp_path / "long.orc", long, compression=codec, **options)
    found = house.table(f"SELECT * FROM {source} WHERE id % 14001 = 14000")
    assert found.cast(table.schema) == long.take([14000, 28001, 42002])


def test_a_large_stripe_is_read_in_parts(house, tmp_path):
    ids = np.arange(800_000)
    words = pa.array(ids % 1000, mask=ids % 11 == 0).cast(pa.string())
    large = pa.table({"id": ids, "word": words})
    source = stored(tmp_path / "large.orc", large, compression="snappy")
    assert house.table(f"SELECT * FROM {source}") == large
    metrics = "SELECT row_groups_read FROM last_query_metrics()"
    assert house.rows(f"SELECT max(id) FROM {source}; {metrics}") == [(3,)]


def test_a_list_may_be_longer_than_a_piece(house, tmp_path):
    words = pa.array(np.arange(300_000) + 10**14).cast(pa.string())
    lists = pa.table({"words": pa.ListArray.from_arrays([0, 1, 300_000], words)})
    source = stored(tmp_path / "lists.orc", lists, compression="zstd")
    assert house.table(f"SELECT * FROM {source}").cast(lists.schema) == lists


@pytest.mark.parametrize(
    ("condition", "count", "stripes"),
    [
        ("id = 1500", 1, 1),
        ("word >= 'w2999'", 1, 1),
        ("day < DATE'1970-01-03'", 2, 1),
        ("moment > TIMESTAMP'1978-03-18 12:00:00'", 1, 1),
        ("point.x IS NULL", 1000, 1),
        ("point.x IS NOT NULL", 2000, 2),
        ("real > 1e9", 1, 3),
    ],
)
def test_statistics_skip_stripes(house, tmp_path, condition, count, stripes):
    ids = pa.array(range(3000), pa.int32())
    days = ids.cast(pa.date32())
    columns = {
        "id": ids,
        "word": [f"w{i:04}" for i in range(3000)],
        "day": days,
        "moment": days.cast(pa.timestamp("us")),
        "point": [{"x": i} if i >= 1000 else None for i in range(3000)],
        "real": pc.if_else(pc.equal(ids, 1700), float("nan"), 1.0),
    }
    source = stored(tmp_path / "sorted.orc", pa.table(columns), stripe_size=1, batch_size=1000)
    query = f"SELECT count(*) FROM {source} WHERE {condition}"
    assert house.rows(query) == [(count,)]
    assert house.rows(f"{query}; SELECT row_groups_read FROM last_query_metrics()") == [(stripes,)]


def test_a_union_is_a_struct(house, tmp_path):
    members = [pa.array([1, 2, 3]), pa.array(["a", "b", "c"])]
    union = pa.UnionArray.from_sparse(pa.array([0, 1, 0], pa.int8()), members)
    source = stored(tmp_path / "union.orc", pa.table({"u": union}))
    assert house.rows(f"SELECT u.* FROM {source}") == [(1, None), (None, "b"), (3, None)]


def test_a_declared_schema_names_hives_columns(house, tmp_path):
    path = tmp_path / "hive.orc"
    stored(path, pa.table({"_col0": pa.array([7], pa.int16()), "_col1": ["a"]}))
    source = f"read_files('{path}', schema => 'n BIGINT, word STRING, other DATE')"
    assert house.rows(f"SELECT other, word, n FROM {source} WHERE n > 6") == [(None, "a", 7)]
    assert (
        house.error(f"SELECT * FROM read_files('{path}', schema => 'n DATE')") == "FAILED_READ_FILE"
    )


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "zlib"])
def test_damage(house, tmp_path, codec):
    path = tmp_path / "damaged.orc"
    version = "0.11" if codec == "zlib" else "0.12"
    options = {"file_version": version, "dictionary_key_size_threshold": 0.9}
    source = stored(path, sample(60), compression=codec, **options)
    check_damaged_copies(house, path, f"SELECT * FROM {source}", seed=codec, count=32)


# Files by hand, with one column in one stripe.

LONG, STRING, TIMESTAMP, STRUCT, DECIMAL, DATE = 4, 7, 9, 12, 14, 15
DATA, LENGTH, SECONDARY = 1, 2, 5
LZO = 3


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def message(*fields):
    """Protocol Buffers, from pairs of a field's number and its integer or bytes."""
    return b"".join(
        varint(8 * number) + varint(value)
        if isinstance(value, int)
        else varint(8 * number + 2) + varint(len(value)) + value
        for number, value in fields
    )


def literals(numbers):
    return bytes([256 - len(numbers)]) + b"".join(map(varint, numbers))


def chunk(content, is_original=True):
    return (2 * len(content) + is_original).to_bytes(3, "little") + content


def by_hand(path, column_type, row_count, streams, zone=b"UTC", calendar=0):
    """The file says that it has LZO, and `streams` are in chunks already."""
    places = [(1, message((1, kind), (2, 1), (3, len(data)))) for kind, data in streams.items()]
    stripe_footer = chunk(message(*places, (2, b""), (2, b""), (3, zone)))
    data = b"".join(streams.values())
    stripe = message((1, 3), (2, 0), (3, len(data)), (4, len(stripe_footer)), (5, row_count))
    types = [(4, message((1, STRUCT), (2, 1), (3, b"v"))), (4, message(*column_type))]
    footer = chunk(message((3, stripe), *types, (6, row_count), (11, calendar)))
    postscript = message((1, len(footer)), (2, LZO), (3, 1 << 16), (4, b"\0\x0b"), (8000, b"ORC"))
    path.write_bytes(b"ORC" + data + stripe_footer + footer + postscript + bytes([len(postscript)]))
    return f"orc.`{path}`"


def test_lzo(house, tmp_path):
    text = "".join(f"lake {i};river delta {i};" for i in range(4))
    text += "z" * 2500 + "silt" + "-" * 17000 + "river delta lake"
    # What lzo1x_999_compress of liblzo2 makes of it.
    packed = bytes.fromhex(
        "236c616b6520303b72697665722064656c746154019102312b510031b102322b510032b102332b5300333b7a"
        "2000000000000000e600002000a300000273696c742d"
        + "2000000000000000e60000" * 8
        + "2000004800001003f830124431110000"
    )
    streams = {DATA: chunk(packed, is_original=False), LENGTH: chunk(literals([len(text)]))}
    source = by_hand(tmp_path / "lzo.orc", [(1, STRING)], 1, streams)
    assert house.rows(f"SELECT * FROM {source}") == [(text,)]
    check_damaged_copies(house, tmp_path / "lzo.orc", f"SELECT * FROM {source}", seed=1, count=32)


def test_timestamps_keep_their_writers_wall_clock(house, tmp_path):
    # Days from the start of 2015 in Paris, where the clocks are an hour ahead in summer.
    seconds = [zigzag(days * 86400) for days in (0, 181, -60265)]
    nanos = [5 << 3 | 7, 1234 << 3 | 2, 0]
    streams = {DATA: chunk(literals(seconds)), SECONDARY: chunk(literals(nanos))}
    source = by_hand(tmp_path / "paris.orc", [(1, TIMESTAMP)], 3, streams, zone=b"Europe/Paris")
    assert house.rows(f"SELECT string(v) FROM {source}") == [
        ("2015-01-01 00:00:00.5",),
        ("2015-07-01 01:00:00.001234",),
        ("1850-01-01 00:00:00",),
    ]


@pytest.mark.parametrize(("calendar", "day"), [(0, 1), (1, 1), (2, 6)])
def test_the_calendar_is_hybrid_unless_it_says_otherwise(house, tmp_path, calendar, day):
    # The Julian calendar's 1000-01-01 is the Gregorian one's 1000-01-06.
    days = (datetime.date(1000, 1, 6) - EPOCH.date()).days
    streams = {DATA: chunk(literals([zigzag(days)]))}
    source = by_hand(tmp_path / "old.orc", [(1, DATE)], 1, streams, calendar=calendar)
    assert house.rows(f"SELECT * FROM {source}") == [(datetime.date(1000, 1, day),)]


def test_each_decimal_has_its_own_scale(house, tmp_path):
    values = chunk(varint(zigzag(15)) + varint(zigzag(-12345))[:1])
    values += chunk(varint(zigzag(-12345))[1:] + varint(zigzag(3)))
    streams = {DATA: values, SECONDARY: chunk(literals([zigzag(1), zigzag(3), zigzag(-2)]))}
    source = by_hand(tmp_path / "scales.orc", [(1, DECIMAL), (5, 6), (6, 2)], 3, streams)
    assert house.rows(f"SELECT string(v) FROM {source}") == [("1.50",), ("-12.35",), ("300.00",)]


def test_spark_notes_timestamp_ntz(house, tmp_path):
    note = message((1, b"spark.sql.catalyst.type"), (2, b"timestamp_ntz"))
    streams = {DATA: chunk(literals([zigzag(-1)]))}
    source = by_hand(tmp_path / "ntz.orc", [(1, LONG), (7, note)], 1, streams)
    expected = datetime.datetime(1969, 12, 31, 23, 59, 59, 999999)
    assert house.rows(f"SELECT * FROM {source}") == [(expected,)]
