"""silt reads the Avro that fastavro writes."""

import datetime
import io
import random
from decimal import Decimal

import fastavro
import pytest
from damage import check_damaged_copies
from warehouse import Warehouse

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@pytest.fixture
def house(tmp_path):
    return Warehouse(tmp_path)


def record(name, /, **fields):
    listed = [{"name": key, "type": value} for key, value in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name, **more}


def stored(path, schema, rows, **options):
    with path.open("wb") as file:
        fastavro.writer(file, schema, rows, sync_marker=bytes(range(100, 116)), **options)
    return f"avro.`{path}`"


SCHEMA = record(
    "shop.Sale",
    id="long",
    flag=["null", "boolean"],
    small=["int", "null"],
    single="float",
    wide="double",
    word=["null", "string"],
    blob="bytes",
    suit={"type": "enum", "name": "Suit", "symbols": ["HEARTS", "A_RATHER_LONG_SYMBOL"]},
    code={"type": "fixed", "name": "Code", "size": 3},
    price=logical("bytes", "decimal", precision=9, scale=2),
    total=logical("fixed", "decimal", name="Total", size=12, precision=27, scale=4),
    day=logical("int", "date"),
    moment=logical("long", "timestamp-millis"),
    clock=logical("long", "local-timestamp-micros"),
    place=["null", record("Place", x="int", tags={"type": "array", "items": ["null", "string"]})],
    stops={"type": "map", "values": "shop.Place"},
)


def sales(count):
    rng = random.Random(1)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    def word():
        return "é" * rng.randrange(9) + str(rng.randrange(50))

    def place():
        return {"x": rng.randrange(9), "tags": [maybe(word()) for _ in range(rng.randrange(3))]}

    return [
        {
            "id": rng.randrange(-(2**63), 2**63) >> rng.randrange(64),
            "flag": maybe(rng.random() < 0.5),
            "small": maybe(rng.randrange(-(2**31), 2**31)),
            "single": rng.randrange(999) / 4,
            "wide": rng.random(),
            "word": maybe(word()),
            "blob": rng.randbytes(rng.randrange(20)),
            "suit": rng.choice(["HEARTS", "A_RATHER_LONG_SYMBOL"]),
            "code": rng.randbytes(3),
            "price": Decimal(rng.randrange(-(10**8), 10**8)).scaleb(-2),
            "total": Decimal(rng.randrange(-(10**26), 10**26)).scaleb(-4),
            "day": EPOCH.date() + datetime.timedelta(rng.randrange(-700000, 700000)),
            "moment": EPOCH + datetime.timedelta(milliseconds=rng.randrange(-(10**12), 10**12)),
            "clock": datetime.datetime(1969, 12, 31, 23, 59, 59, rng.randrange(10**6)),
            "place": maybe(place()),
            "stops": {word(): place() for _ in range(rng.randrange(3))},
        }
        for _ in range(count)
    ]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_every_type_in_every_codec(house, tmp_path, codec):
    rows = sales(300)
    source = stored(tmp_path / "sales.avro", SCHEMA, rows, codec=codec)
    assert house.table(f"SELECT * FROM {source}").to_pylist(maps_as_pydicts="strict") == rows


def test_unwanted_values_are_walked_over(house, tmp_path, preamble):
    rows = sales(200)
    source = stored(tmp_path / "sales.avro", SCHEMA, rows, sync_interval=700)
    found = house.rows(f"{preamble} SELECT place.tags, clock FROM {source} WHERE flag")
    kept = [row for row in rows if row["flag"]]
    assert found == [(row["place"] and row["place"]["tags"], row["clock"]) for row in kept]


@pytest.mark.parametrize("interval", [1000, 5 << 20])
def test_each_block_belongs_to_one_split(house, tmp_path, interval):
    rows = [{"id": i, "padding": bytes(1500 + i % 7)} for i in range(5000)]
    schema = record("Row", id="int", padding="bytes")
    source = stored(tmp_path / "large.avro", schema, rows, sync_interval=interval)
    assert house.rows(f"SELECT id FROM {source}") == [(i,) for i in range(5000)]


def test_a_block_may_expand_a_thousandfold(house, tmp_path):
    rows = [{"text": "a" * 3_000_000}]
    for codec in ["deflate", "zstandard", "bzip2", "xz"]:
        source = stored(tmp_path / "dense.avro", record("Row", text="string"), rows, codec=codec)
        assert house.rows(f"SELECT length(text) FROM {source}") == [(3_000_000,)]


def test_unions(house, tmp_path):
    schema = record(
        "Row",
        whole=["int", "long"],
        real=["float", "null", "double"],
        mixed=["string", "null", record("Point", x="int")],
    )
    rows = [
        {"whole": 1, "real": ("float", 0.5), "mixed": "a"},
        {"whole": 2**40, "real": ("double", 0.1), "mixed": {"x": 7}},
        {"whole": -1, "real": None, "mixed": None},
    ]
    source = stored(tmp_path / "unions.avro", schema, rows)
    assert house.rows(f"SELECT * FROM {source}") == [
        (1, 0.5, {"member0": "a", "member1": None}),
        (2**40, 0.1, {"member0": None, "member1": {"x": 7}}),
        (-1, None, None),
    ]
    assert house.rows(f"SELECT mixed.member1.x FROM {source}") == [(None,), (7,), (None,)]


def test_a_declared_schema_widens_and_adds(house, tmp_path):
    path = tmp_path / "narrow.avro"
    schema = record("Row", N="int", xs={"type": "array", "items": "float"}, text="string")
    stored(path, schema, [{"N": 3, "xs": [1.5], "text": "a"}])
    query = f"SELECT * FROM read_files('{path}', schema => '%s')"
    found = house.rows(query % "xs ARRAY<DOUBLE>, other DATE, n DECIMAL(12,1)")
    assert found == [([1.5], None, Decimal("3.0"))]
    assert house.error(query % "text INT") == "FAILED_READ_FILE"


def test_what_spark_notes(house, tmp_path):
    months = {"type": "int", "spark.sql.catalyst.type": "interval year to month"}
    schema = record("Row", day=logical("int", "date"), span=months)
    # The Julian calendar's 1000-01-01 is the Gregorian one's 1000-01-06.
    rows = [{"day": datetime.date(1000, 1, 6), "span": 14}]
    metadata = {"org.apache.spark.version": "2.4.6"}
    source = stored(tmp_path / "old.avro", schema, rows, metadata=metadata)
    found = house.rows(f"SELECT day, span = INTERVAL '1-2' YEAR TO MONTH FROM {source}")
    assert found == [(datetime.date(1000, 1, 1), True)]


def test_refusals(house, tmp_path):
    source = stored(tmp_path / "chain.avro", record("Link", next=["null", "Link"]), [])
    assert "`Link` contains itself" in house.attempt(f"SELECT * FROM {source}").stderr
    source = stored(tmp_path / "numbers.avro", "long", [1])
    assert house.error(f"SELECT * FROM {source}") == "UNSUPPORTED_FEATURE"


def test_from_avro_reads_what_a_file_holds(house):
    rows = sales(20)
    values = []
    for row in rows:
        encoded = io.BytesIO()
        fastavro.schemaless_writer(encoded, SCHEMA, row)
        values.append(f"(X'{encoded.getvalue().hex()}')")
    schema = str(SCHEMA).replace("'", '"')
    table = house.table(f"SELECT from_avro(col1, '{schema}') FROM VALUES {', '.join(values)}")
    assert table.column(0).combine_chunks().to_pylist(maps_as_pydicts="strict") == rows


@pytest.mark.parametrize("codec", ["null", "snappy", "zstandard"])
def test_damage(house, tmp_path, codec):
    path = tmp_path / "damaged.avro"
    source = stored(path, SCHEMA, sales(60), codec=codec, sync_interval=2000)
    check_damaged_copies(house, path, f"SELECT * FROM {source}", seed=codec, count=32)
