"""Runs the conformance checks in a folder, if it exists, against the program in $SILT.

A case that tests/known_disagreements.txt lists may fail; any other must pass.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

DISAGREEMENTS = Path(__file__).resolve().parent.parent / "tests" / "known_disagreements.txt"

CHECKS = [
    ["check_scenarios.py", "core", "protocol", "layout", "stream"],
    ["check_sql.py"],
    ["check_files.py"],
    ["check_tables.py"],
]


def known_disagreements() -> list[str]:
    lines = DISAGREEMENTS.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def passes(folder: Path, check: list[str], known: list[str]) -> bool:
    print(*check, flush=True)
    command = [sys.executable, "-B", str(folder / check[0]), *check[1:]]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout, end="", flush=True)
    if done.returncode == 0:
        return True
    tally = re.search(r"^\d+ passed, (\d+) failed", done.stdout, re.MULTILINE)
    excused = sum(
        bool(re.search(rf"^(FAIL )?{re.escape(name)}[: ]", done.stdout, re.MULTILINE))
        for name in known
    )
    return tally is not None and 0 < int(tally[1]) == excused


def main() -> int:
    folder = Path(sys.argv[1])
    if not folder.is_dir():
        print(f"There is no {folder}, so the conformance checks are left out.")
        return 0
    known = known_disagreements()
    failed = [check for check in CHECKS if not passes(folder, check, known)]
    for check in failed:
        print("Failed:", *check)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
