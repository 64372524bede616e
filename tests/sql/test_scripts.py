"""Runs the scripts of this folder. README.md describes their format."""

import json
import re
import subprocess
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest
from warehouse import SILT

SCRIPTS = sorted(Path(__file__).parent.glob("*.test"))
HEADING = re.compile(
    r"statement ok|statement error (?P<error>[\w.]+)|query (?P<types>[IRBT]+)(?P<sort> rowsort)?"
)
SESSION_STATE = re.compile(
    r"(SET|RESET|USE|DECLARE|(CREATE|CREATE OR REPLACE|DROP) TEMP(ORARY)?)\b"
)
TYPES = {"I": [int], "R": [Decimal], "B": [bool], "T": [str, list, tuple]}


@dataclass
class Record:
    place: str
    sql: str
    error: str | None
    types: str | None
    sort: str | None
    rows: list[str]

    def __str__(self):
        return f"{self.place}\n{self.sql}"


def parse(script, setting):
    text = script.read_text()
    for block in re.finditer(r"(?:.+\n?)+", text):
        lines = [line for line in block[0].splitlines() if not line.startswith("#")]
        skipped = lines.pop(0).split()[1:] if lines and lines[0].startswith("skipif ") else []
        if not lines or setting in skipped:
            continue
        line_number = text.count("\n", 0, block.start()) + 1
        place = f"{script.name}:{line_number}"
        heading = HEADING.fullmatch(lines[0])
        assert heading, f"{place}: unknown record"
        end = lines.index("----") if heading["types"] else len(lines)
        yield Record(place, "\n".join(lines[1:end]), rows=lines[end + 1 :], **heading.groupdict())


def spell_nested(value):
    if isinstance(value, tuple):
        members = (f"{spell_nested(key)}:{spell_nested(item)}" for key, item in value)
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(spell_nested, value)) + "]"
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def spell(value):
    if value is None:
        return "NULL"
    return (value or "(empty)") if isinstance(value, str) else spell_nested(value)


def check_rows(record, output):
    rows = []
    for line in output.splitlines():
        if line.startswith("Warning: "):
            continue
        # Objects become tuples of pairs, since columns may share a name.
        cells = [cell for _, cell in json.loads(line, object_pairs_hook=tuple, parse_float=Decimal)]
        assert len(cells) == len(record.types), f"{record}\n{line}"
        for letter, cell in zip(record.types, cells, strict=True):
            assert cell is None or type(cell) in TYPES[letter], f"{record}\n{line}"
        rows.append(" | ".join(map(spell, cells)))
    arrange = sorted if record.sort else list
    assert arrange(rows) == arrange(record.rows), str(record)


def start_session(warehouse, folder, environment, sql):
    # The timer's line ends the output of each statement, and unlike a query put in between, it
    # leaves last_query_metrics() alone.
    return subprocess.run(
        [SILT, "-w", warehouse, "--format", "jsonl", "--timer"],
        input=sql,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
    )


def run_session(start, preamble, records):
    """Runs records, of which only the last may expect an error, in one process."""
    script = "".join(f"{record.sql};\n" for record in records)
    process = start(f"{preamble} SELECT 'ready' AS state; {script}")
    _, ready, rest = process.stdout.partition('{"state":"ready"}\n')
    assert ready, process.stdout
    _, *outputs, ending = re.split(r"^Time: .*\n", rest, flags=re.MULTILINE)
    for record, output in zip(records, outputs, strict=False):
        assert not record.error, f"{record}\nsucceeded, but should raise {record.error}"
        if record.types:
            check_rows(record, output)
    if len(outputs) < len(records):
        record = records[len(outputs)]
        assert record.error, f"{record}\n{ending}"
        assert re.search(rf"^Error \[{record.error}[].]", ending, re.MULTILINE), (
            f"{record}\n{ending}"
        )
    assert process.returncode == (1 if records[-1].error else 0), ending
    assert "Sanitizer" not in process.stdout, process.stdout  # Its status can be 1 as well.


def run_script(script, setting, preamble, start):
    records = list(parse(script, setting))
    assert records
    session = []
    for record in records:
        session.append(record)
        if record.error or record is records[-1]:
            run_session(start, preamble, session)
            kept = (done for done in session if SESSION_STATE.match(done.sql) and not done.error)
            preamble += "".join(f"{done.sql};\n" for done in kept)
            session = []


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_script(script, setting, preamble, tmp_path):
    run_script(script, setting, preamble, partial(start_session, "warehouse", tmp_path, None))
