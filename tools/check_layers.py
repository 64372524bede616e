"""Checks that each folder includes only itself and the folders below it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From the bottom.
LAYERS = [
    "base",
    "column",
    "store",
    "format",
    "cloud",
    "expr",
    "sql",
    "delta",
    "catalog",
    "plan",
    "exec",
    "command",
    "api",
]

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: Path) -> str:
    """A folder under src/, or else the folder at the top, such as `shell`."""
    parts = path.relative_to(ROOT).parts
    return parts[1] if parts[0] == "src" else parts[0]


def resolve(name: str, source: Path) -> Path | None:
    """The project's file that an #include names; None for a header of the system."""
    for folder in (source.parent, ROOT / "src", ROOT / "include"):
        if (folder / name).is_file():
            return (folder / name).resolve()
    return None


def may_include(layer: str, other: str) -> bool:
    if other in (layer, "include"):
        return True
    return layer in LAYERS and other in LAYERS[: LAYERS.index(layer)]


def faults(source: Path) -> Iterator[str]:
    layer = layer_of(source)
    place = source.relative_to(ROOT)
    if place.parts[0] == "src" and layer not in LAYERS:
        yield f"{place}: its folder has no place among the layers"
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        header = resolve(match[1], source) if match else None
        if header and not may_include(layer, layer_of(header)):
            yield f"{place}:{number}: {layer} may not include {header.relative_to(ROOT)}"


def main() -> int:
    sources = [
        path
        for folder in ("include", "src", "shell", "adbc", "python")
        for path in sorted((ROOT / folder).rglob("*"))
        if path.suffix in (".c", ".h", ".inc")
    ]
    found = [fault for source in sources for fault in faults(source)]
    print(*found, f"{len(sources)} files, {len(found)} includes against the layers", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
