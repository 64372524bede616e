"""A log that breaks the protocol gets an error that names the cause, and stays as it is."""

import json

import pytest
from warehouse import Warehouse

READ, APPEND = "SELECT * FROM t", "INSERT INTO t VALUES (2, 2)"
MAPPED = {"delta.columnMapping.mode": "name"}
VECTOR = {"storageType": "i", "pathOrInlineDv": "", "sizeInBytes": 40, "cardinality": 1}
TRACKING = {"domain": "delta.rowTracking", "configuration": "{}", "removed": False}
CLUSTERING = {"domain": "delta.clustering", "configuration": "{}", "removed": False}


def features(*names, readers=()):
    listed = {"readerFeatures": list(readers), "writerFeatures": [*readers, *names]}
    return {"minReaderVersion": 3, "minWriterVersion": 7} | listed


def schema(**first):
    plain = {"type": "integer", "nullable": True, "metadata": {}}
    fields = [plain | {"name": "n"} | first, plain | {"name": "p"}]
    return json.dumps({"type": "struct", "fields": fields})


def nested(depth):
    return {"type": "array", "elementType": nested(depth - 1)} if depth else "integer"


def write_table(house, changes):
    """Lays `changes` over the actions of a table's only commit."""
    house.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 1 AS p")
    path = house / "t" / "_delta_log" / f"{0:020}.json"
    path.with_suffix(".crc").unlink()
    actions = dict(json.loads(line).popitem() for line in path.read_text().splitlines())
    for name, members in changes.items():
        actions[name] = actions.get(name, {}) | members
    path.write_text("".join(json.dumps({name: body}) + "\n" for name, body in actions.items()))


CASES = [
    ({"protocol": {"minReaderVersion": "1"}}, READ, "minReaderVersion"),
    ({"metaData": {"schemaString": None}}, READ, "schemaString"),
    ({"metaData": {"format": {"provider": "orc"}}}, READ, "orc, not Parquet"),
    ({"metaData": {"schemaString": schema(name=None)}}, READ, "no name"),
    ({"metaData": {"schemaString": schema(type={})}}, READ, "no type"),
    ({"metaData": {"schemaString": schema(type="geography")}}, READ, "geography"),
    ({"metaData": {"schemaString": schema(type=nested(101))}}, READ, "100 levels"),
    ({"txn": {"appId": "loader"}}, READ, "appId or version"),
    ({"add": {"size": 1.5}}, READ, "size"),
    ({"add": {"partitionValues": {"p": "one"}}}, READ, "one"),
    ({"add": {"deletionVector": {"storageType": "i"}}}, READ, "deletionVector"),
    (
        {"protocol": features(readers=["deletionVectors"]), "add": {"deletionVector": VECTOR}},
        READ,
        "Z85",
    ),
    (
        {"protocol": features(readers=["columnMapping"]), "metaData": {"configuration": MAPPED}},
        READ,
        "physicalName",
    ),
    (
        {
            "protocol": features("inCommitTimestamp"),
            "metaData": {"configuration": {"delta.enableInCommitTimestamps": "true"}},
        },
        f"{READ} TIMESTAMP AS OF '2024-01-31'",
        "inCommitTimestamp",
    ),
    (
        {"protocol": features("rowTracking", "domainMetadata"), "domainMetadata": TRACKING},
        APPEND,
        "rowIdHighWaterMark",
    ),
    (
        {"protocol": features("clustering", "domainMetadata"), "domainMetadata": CLUSTERING},
        "OPTIMIZE t",
        "clustering",
    ),
    (
        {
            "protocol": features("identityColumns"),
            "metaData": {"schemaString": schema(type="long", metadata={"delta.identity.step": 1})},
        },
        APPEND,
        "identity",
    ),
]


@pytest.mark.parametrize(("changes", "sql", "cause"), CASES, ids=[case[2] for case in CASES])
def test_the_error_names_the_cause(tmp_path, changes, sql, cause):
    house = Warehouse(tmp_path)
    write_table(house, changes)
    files = {path for path in house.folder.rglob("*") if path.is_file()}
    done = house.attempt(sql)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[0]
    assert {path for path in house.folder.rglob("*") if path.is_file()} == files


def test_a_user_defined_type_is_read_as_what_stores_it(tmp_path):
    house = Warehouse(tmp_path)
    defined = {"type": "udt", "class": "org.example.Count", "sqlType": "integer"}
    write_table(house, {"metaData": {"schemaString": schema(type=defined)}})
    assert house.rows(READ) == [(1, 1)]
