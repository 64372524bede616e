"""Draws the medians that `run.py --save` has kept: chart.py MEDIANS.json > CHART.svg"""

import json
import math
import statistics
import sys
from pathlib import Path

LEFT, PIXELS_PER_DOUBLING, ROW, TOP = 150, 78, 36, 56
RATIOS = (0.5, 1, 2, 4, 8, 16, 32, 64)


def across(ratio: float) -> float:
    return round(LEFT + PIXELS_PER_DOUBLING * math.log2(ratio / RATIOS[0]), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'


def draw_family(name: str, workloads: dict[str, dict[str, float]], y: int) -> list[str]:
    ratios = []
    for medians in workloads.values():
        ours, *peers = medians.values()
        if peers:
            ratios.append(min(peers) / ours)
    mean = statistics.geometric_mean(ratios)
    shapes = [text(LEFT - 16, y + 4, "end", f"{name}: {mean:.2g}×")]
    for ratio in ratios:
        colour = "#1f6fb5" if ratio >= 1 else "#c8442b"
        shapes.append(
            f'<circle cx="{across(ratio)}" cy="{y}" r="5" fill="{colour}" opacity="0.55"/>'
        )
    return [*shapes, f'<path d="M{across(mean)} {y - 12}v24" stroke="black" stroke-width="2"/>']


def main() -> None:
    families = json.loads(Path(sys.argv[1]).read_text())
    bottom = TOP + ROW * len(families)
    size = f'width="{across(RATIOS[-1]) + 30}" height="{bottom + 16}"'
    title = "The fastest peer's time over silt's. A dot is a workload, a bar the geometric mean."
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect {size} fill="white"/>',
        text(16, 22, "start", title),
    ]
    for ratio in RATIOS:
        colour = "#555" if ratio == 1 else "#ddd"
        shapes.append(f'<path d="M{across(ratio)} {TOP - 18}V{bottom - 14}" stroke="{colour}"/>')
        shapes.append(text(across(ratio), bottom + 4, "middle", f"{ratio}×"))
    for row, (name, workloads) in enumerate(families.items()):
        shapes += draw_family(name, workloads, TOP + ROW * row)
    print(*shapes, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
