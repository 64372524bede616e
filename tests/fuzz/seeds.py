"""Writes the first inputs of each fuzz target: seeds.py FOLDER [FOLDER OF OTHER TESTS' FILES]."""

import gzip
import hashlib
import io
import os
import re
import struct
import sys
import tempfile
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from samples import sample
from seed_calls import calls
from seed_replies import replies
from test_avro import SCHEMA, sales
from test_scripts import SCRIPTS, parse
from warehouse import Warehouse

LARGEST_SEED = 12_000
COLUMN_GROUPS = [
    ["id", "flag", "tiny", "small", "big"],
    ["id", "word", "day", "price"],
    ["single", "wide", "cents", "huge", "total", "blob", "moment"],
    ["id", "point"],
    ["points", "counts"],
]

# As make_stock_files has them.
ROWS = (
    "SELECT CAST(id AS INT) AS id, CAST(id % 2 AS INT) AS part, 'note ' || id AS note,"
    " array(id) AS tags FROM range(4)"
)
TABLE_FORMS = [
    "",
    "PARTITIONED BY (part) TBLPROPERTIES (delta.enableChangeDataFeed = true)",
    "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableRowTracking = true)",
    "CLUSTER BY (id) TBLPROPERTIES (delta.columnMapping.mode = 'id')",
    "TBLPROPERTIES (delta.checkpointPolicy = 'v2', delta.enableInCommitTimestamps = true)",
    "PARTITIONED BY (note) TBLPROPERTIES (delta.checkpoint.writeStatsAsStruct = true,"
    " delta.checkpoint.writeStatsAsJson = false, delta.enableTypeWidening = true)",
]


def join_parts(first, others):
    return first + b"".join(b"\n==> %s <==\n%s" % (name.encode(), part) for name, part in others)


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(*arguments, file, **options)
    return file.getvalue()


def exported(house, sql, extension):
    path = house.result.with_suffix(extension)
    house.run(sql, "-o", path)
    return path.read_bytes()


def own_files(house, extension):
    """What silt writes of each group of columns."""
    for columns in COLUMN_GROUPS:
        path = house.result.with_name("sample.parquet")
        pq.write_table(sample(12).select(columns), path)
        yield exported(house, f"TABLE parquet.`{path}`", extension)


def sql(house):
    """Each statement of the SQL tests, after those that made what it names."""
    for script in SCRIPTS:
        made = {}
        for record in parse(script, "defaults"):
            words = dict.fromkeys(re.findall(r"\w+", record.sql))
            needs = [statement for word in words for statement in made.get(word, [])]
            yield ";\n".join([*needs, record.sql]).encode()
            target = re.match(r"(?:CREATE [A-Z ]+|INSERT INTO) ([a-z_]+)", record.sql)
            if target and not record.error and len(made.setdefault(target[1], [])) < 2:
                made[target[1]].append(record.sql)
    yield from (f"SELECT {call} FROM range(3)".encode() for call in calls(4))
    answers = Path("tests/unit/spark_answers.inc").read_text()
    for expression in re.findall(r'^\s*\{"((?:[^"\\]|\\.)*)"', answers, re.MULTILINE):
        yield b"SELECT " + expression.encode().decode("unicode_escape").encode("latin-1")


def parquet(house):
    yield from own_files(house, ".parquet")
    yield exported(house, """SELECT parse_json('{"a": [1, {"b": 2.5}]}') AS value""", ".parquet")
    layouts = [
        {"compression": "none", "write_page_index": True, "max_rows_per_page": 8},
        {"compression": "none", "use_dictionary": False, "data_page_version": "2.0"},
        {"compression": "snappy", "row_group_size": 15, "use_deprecated_int96_timestamps": True},
    ]
    for columns in COLUMN_GROUPS:
        for layout in layouts:
            yield written(pq.write_table, sample(24).select(columns), store_schema=False, **layout)
    for column, encoding in [
        ("big", "DELTA_BINARY_PACKED"),
        ("word", "DELTA_BYTE_ARRAY"),
        ("blob", "DELTA_LENGTH_BYTE_ARRAY"),
        ("huge", "DELTA_BYTE_ARRAY"),
        ("wide", "BYTE_STREAM_SPLIT"),
        ("flag", "RLE"),
    ]:
        options = {"use_dictionary": False, "column_encoding": encoding, "store_schema": False}
        yield written(pq.write_table, sample(140).select([column]), compression="none", **options)
    for codec in ["snappy", "gzip", "zstd", "lz4", "brotli"]:
        words = pa.table({"word": [f"word {number % 70}" * 3 for number in range(300)]})
        yield written(pq.write_table, words, compression=codec, use_dictionary=False)


def avro(house):
    for codec in ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]:
        file = io.BytesIO()
        fastavro.writer(file, SCHEMA, sales(4), codec=codec, sync_interval=200)
        yield file.getvalue()


def orc_files(house):
    for columns in COLUMN_GROUPS:
        for options in [
            {},
            {"file_version": "0.11"},
            {"compression": "snappy", "row_index_stride": 10, "dictionary_key_size_threshold": 1},
        ]:
            yield written(orc.write_table, sample(30).select(columns), **options)


def text_files(house, extension, typed):
    """A few lengths of each, since the length picks the options."""
    for content in [*own_files(house, extension), *typed]:
        yield from (content + b"\n" * count for count in range(7))
        yield gzip.compress(content)
        yield content.decode().encode("utf-16")


def csv(house):
    typed = [
        b'\xef\xbb\xbfsep=;\r\nid;price;word\r\n1;20,25;"a ""b""\r\nc"\r\n\r\n2;1.250;\r\n',
        b"Report\n\nid\tday\tmoment\n1\t31/01/2024\tJan 3, 24 1:05 PM+01:00\n",
        b'# note\nid||word\n1||NA\n2||"a\\"||b"\n',
    ]
    return text_files(house, ".csv", typed)


def json(house):
    typed = [b'[\n {"id": 1e3, "word": "\\ud83d\\ude00\\n"},\n {"id": NaN, "day": "31/01/2024"}\n]']
    return text_files(house, ".jsonl", typed)


def bundle(log, first):
    files = {str(path.relative_to(log)): path for path in sorted(log.rglob("*")) if path.is_file()}
    content = files.pop(first).read_bytes() if first in files else b""
    return join_parts(content, [(name, path.read_bytes()) for name, path in files.items()])


def changed_tables(house, prefix, last=""):
    for number, form in enumerate(TABLE_FORMS):
        name = f"{prefix}{number}"
        house.run(
            f"SET spark.sql.parquet.compression.codec = none; CREATE TABLE {name} {form} AS {ROWS};"
            f"ALTER TABLE {name} ADD CONSTRAINT small CHECK (id < 99);"
            f"DELETE FROM {name} WHERE id = 3; {last.format(name)}"
        )
        yield house / name / "_delta_log"


def log(house):
    for folder in changed_tables(house, "log"):
        whole = bundle(folder, f"{0:020}.json")
        yield from (whole + b" " * count for count in range(9))
        yield (folder / f"{0:020}.json").read_bytes()


def checkpoint(house):
    for folder in changed_tables(house, "checkpoint", "CHECKPOINT {}"):
        for path in folder.iterdir():
            if re.fullmatch(r"\d+\.(json|crc)", path.name):
                path.unlink()
        first = f"{2:020}.checkpoint.parquet"
        yield bundle(folder, first)
        # Uncompressed, a changed byte changes one value.
        for path in folder.rglob("*.parquet"):
            pq.write_table(pq.read_table(path), path, compression="none", store_schema=False)
        yield bundle(folder, first)


def deletion_vector(house):
    for number, condition in enumerate(["id = 5", "id % 9 = 0 AND id < 65000", "id > 60000"]):
        house.run(
            f"CREATE TABLE marked{number} TBLPROPERTIES (delta.enableDeletionVectors = true)"
            f" AS SELECT * FROM range(140000); DELETE FROM marked{number} WHERE {condition}"
        )
        for path in (house / f"marked{number}").rglob("deletion_vector_*.bin"):
            yield path.read_bytes()
            yield path.read_bytes()[5:-4]
    # The older layout, and a container of runs, which silt reads but does not write.
    runs = struct.pack("<HHBHHHHH", 12347, 0, 1, 0, 9, 1, 10, 9)
    yield struct.pack(">III", 1681511376, 1, len(runs)) + runs
    yield b"^Bg9^0rr910000000000"


def variant(house):
    values = [
        """parse_json('{"a": [1, {"b": 2.5}, null, 1e300], "b": true, "c": "%s"}')""" % ("x" * 70),
        "parse_json('[123456789012345678901234.5, 70000, 5000000000, \"2024-01-31\", []]')",
        *(f"CAST({value} AS VARIANT)" for value in ["DATE'2024-01-31'", "now()", "1.5F", "X'01'"]),
    ]
    house.run(f"CREATE TABLE variants AS SELECT explode(array({', '.join(values)})) AS value")
    (path,) = (house / "variants").glob("*.parquet")
    for stored in pq.read_table(path)["value"].to_pylist():
        yield join_parts(stored["value"], [("metadata", stored["metadata"])])


def time_zone(house):
    folder = Path(os.environ.get("TZDIR", "/usr/share/zoneinfo"))
    for name in ["Etc/UTC", "Europe/Dublin", "Australia/Lord_Howe", "America/Nuuk", "Asia/Tokyo"]:
        yield (folder / name).read_bytes()


TARGETS = {
    "sql": sql,
    "parquet": parquet,
    "avro": avro,
    "orc": orc_files,
    "csv": csv,
    "json": json,
    "log": log,
    "checkpoint": checkpoint,
    "deletion_vector": deletion_vector,
    "variant": variant,
    "time_zone": time_zone,
    "replies": lambda house: (join_parts(*parts) for parts in replies()),
}


def left_by_tests(folder, target):
    if target == "log":
        found = (bundle(log, f"{0:020}.json") for log in folder.rglob("_delta_log") if log.is_dir())
    else:
        paths = (path for path in folder.rglob(f"*.{target}*") if "_delta_log" not in path.parts)
        small = (path for path in paths if path.is_file() and path.stat().st_size < LARGEST_SEED)
        found = (path.read_bytes() for path in small if not path.name.startswith("part-"))
    return (seed for seed in found if len(seed) < LARGEST_SEED)


def write_seeds(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def words(target, house):
    """What the fuzzer cannot learn from comparisons, or only slowly."""
    found = ["9223372036854775807", "-2147483648", "2147483647", "1e308", "9" * 38]
    if target == "sql":
        found += re.findall(r'"([A-Z_]+)"', Path("src/sql/keywords.c").read_text())
        found += [f"{name}(" for (name,) in house.rows("SHOW FUNCTIONS") if name.isidentifier()]
    return "".join(f'" {word}"\n' for word in found)


if __name__ == "__main__":
    for target, make in TARGETS.items():
        with tempfile.TemporaryDirectory() as scratch:
            house = Warehouse(Path(scratch))
            write_seeds(Path(sys.argv[1], target), make(house))
            Path(sys.argv[1], f"{target}.dict").write_text(words(target, house))
        for left in sys.argv[2:]:
            write_seeds(Path(sys.argv[1], target), left_by_tests(Path(left), target))
