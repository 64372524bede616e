"""Seeded JSON files whose records differ in order, spacing and spelling, against Python's json."""

import json
import random
from datetime import UTC, datetime

import pytest
from warehouse import Warehouse

LONG = "a name that is longer than any lead can be"
SCHEMA = f"n BIGINT, x DOUBLE, s STRING, t TIMESTAMP, o STRUCT<k: BIGINT>, `{LONG}` BIGINT"


def make_record(dice, number, has_misfits):
    moment = datetime.fromtimestamp(dice.uniform(-3e9, 9e9), UTC)
    time = moment.isoformat(dice.choice("T "), dice.choice(["seconds", "milliseconds", "auto"]))
    members = {
        "n": dice.choice([1, -1]) * dice.randrange(10 ** dice.randint(1, 18)),
        "x": dice.choice([round(dice.uniform(-9, 999), dice.randint(1, 9)), 1e-9, 0.5]),
        "s": dice.choice(["", "é", '"}\n{"', "twelve bytes", "thirteen byte", None]),
        "t": time.replace("+00:00", dice.choice(["Z", "", "+00:00"])),
        "o": {"k": number},
        LONG: number,
    }
    if has_misfits and dice.random() < 0.2:
        members[dice.choice(["n", "x", "t", "new"])] = "2023-02-29T10:00:00Z"
    names = list(members)
    if dice.random() < 0.2:
        dice.shuffle(names)
        names.remove(dice.choice(["n", "x", "s", "t"]))
    return {name: members[name] for name in names}


def spell(dice, record):
    styles = [{"separators": (",", ":")}] * 6 + [{}, {"indent": 0}, {"ensure_ascii": False}]
    return json.dumps(record, **dice.choice(styles)) + dice.choice(["\n", "\n", "\r\n", " "])


def expected_row(record):
    misfits = {name: value for name, value in record.items() if "02-29T10:00:00Z" in str(value)}
    get = {name: value for name, value in record.items() if name not in misfits}.get
    time = get("t") and datetime.fromisoformat(get("t")).replace(tzinfo=UTC)
    return get("n"), get("x"), get("s"), time, get("o"), misfits


@pytest.mark.parametrize("options", ["", f"schema => '{SCHEMA}',"])
@pytest.mark.parametrize("rescues", [False, True])
def test_records_read_as_python_reads_them(tmp_path, preamble, options, rescues):
    dice = random.Random(f"{preamble}{options}{rescues}")
    records = [make_record(dice, number, options and rescues) for number in range(800)]
    path = tmp_path / "records.json"
    path.write_bytes("".join(spell(dice, record) for record in records).encode())
    rows = Warehouse(tmp_path).rows(
        f"""{preamble} SELECT n, x, s, timestamp(t), o, {"rest" if rescues else "string(NULL)"}
        FROM read_files('{path}', {options} {"rescuedDataColumn => 'rest'," * rescues}
            format => 'json') WHERE `{LONG}` % 3 > 0 ORDER BY `{LONG}`"""
    )
    for row, record in zip(rows, (each for each in records if each[LONG] % 3), strict=True):
        rescued = json.loads(row[-1] or "{}")
        rescued.pop("_file_path", None)
        assert (*row[:-1], rescued) == expected_row(record)


@pytest.mark.parametrize("second", ['{"a":1 "b":2}', '{,"b":2}', '{"a":01,"b":2}', '{"a":1,"a":2}'])
@pytest.mark.parametrize("options", ["", ", schema => 'a INT, b INT'"])
def test_a_record_that_looks_like_the_last_is_still_checked(tmp_path, second, options):
    path = tmp_path / "records.json"
    path.write_text(f'{{"b":2}}\n{{"a":1,"b":2}}\n{second}\n')
    process = Warehouse(tmp_path).attempt(f"SELECT * FROM read_files('{path}' {options})")
    assert "MALFORMED_RECORD_IN_PARSING" in process.stderr and "line 3" in process.stderr
