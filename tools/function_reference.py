"""Writes docs/functions.md from what the program says of its functions.

    python3 tools/function_reference.py [PROGRAM]

The words before and after the lists come from tools/function_reference.md.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "functions.md"
TEMPLATE = ROOT / "tools" / "function_reference.md"


def first_column(program: str, sql: str) -> list[str]:
    output = subprocess.run(
        [program, "--format", "jsonl"], input=sql, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    return [next(iter(json.loads(line).values())) for line in output.splitlines()]


def rows_by_family(program: str) -> dict[str, list[str]]:
    """A table row for each overload, under the first of its names that is no operator."""
    names = first_column(program, "SHOW FUNCTIONS")
    lines = first_column(program, "".join(f"DESCRIBE FUNCTION EXTENDED `{n}`;" for n in names))
    families = defaultdict(list)
    facts = {}
    for line in lines:
        label, value = line.split(": ", 1)
        facts[label] = value
        if label != "Family":
            continue
        first, *synonyms = (name for name in facts["Names"].split() if name[0].isalpha())
        if first != facts["Function"]:
            continue
        call, description = facts["Usage"].split(") - ", 1)
        calls = ", ".join(f"`{text}`" for text in [call + ")", *synonyms])
        cells = [calls, facts["Returns"], description]
        escaped = (cell.replace("|", r"\|").replace("<", r"\<") for cell in cells)
        families[value].append(f"| {' | '.join(escaped)} |")
    return families


def render(program: str) -> str:
    sections = [
        "\n".join([f"## {title}", "", "| Call | Type | Gives |", "| --- | --- | --- |", *rows])
        for title, rows in sorted(rows_by_family(program).items())
    ]
    return TEMPLATE.read_text(encoding="utf-8").replace("{functions}", "\n\n".join(sections))


if __name__ == "__main__":
    path = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "build" / "silt")
    PAGE.write_text(render(path), encoding="utf-8")
