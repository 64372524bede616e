"""Shows the share of lines that ran, from the counts in a build folder, and checks its floors."""

from __future__ import annotations

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FLOORS = {"src/delta": 0.95, "src": 0.85}


def read_lines(build: Path) -> dict[tuple[Path, int], bool]:
    """Whether each line of code ran. Several objects may hold a header's or a kernel's."""
    has_run: dict[tuple[Path, int], bool] = defaultdict(bool)
    command = ["gcov", "--json-format", "--stdout", *map(str, build.rglob("*.gcno"))]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    for report in map(json.loads, output.splitlines()):
        for file in report["files"]:
            path = Path(file["file"])
            for line in file["lines"]:
                has_run[path, line["line_number"]] |= line["count"] > 0
    return has_run


def main() -> int:
    has_run = read_lines(Path(sys.argv[1]))
    layers = sorted(path for path in (ROOT / "src").iterdir() if path.is_dir())
    is_enough = True
    for folder in [*layers, ROOT / "src"]:
        name = str(folder.relative_to(ROOT))
        lines = [ran for (path, _), ran in has_run.items() if folder in path.parents]
        share = sum(lines) / len(lines)
        is_enough &= share >= FLOORS.get(name, 0)
        floor = f"; the floor is {FLOORS[name]:.0%}" if name in FLOORS else ""
        print(f"{name:<12} {share:6.1%} of {len(lines):,} lines{floor}")
    return 0 if is_enough else 1


if __name__ == "__main__":
    sys.exit(main())
