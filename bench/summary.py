"""Makes the table and chart that open docs/benchmarks.md, from the tables further down that page.

Run `python -m bench.summary` after changing one of those.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
PICTURE = PAGE.parent / "pictures" / "benchmarks.svg"

# Each line's name, and the cases that it stands for. Of several, it shows the worst.
HEADLINES = {
    "JPEGs like ImageNet's": "Images",
    "The same with RandAugment": "Augment",
    "PNG": "PNG",
    "WebP": "WebP",
    "Text to GPT-2's tokens": "GPT-2, first epoch",
    "WordPiece and Unigram": "(BERT|T5|XLM-R) .*first epoch",
    "FLAC to log-mels": "Speech.*",
    "A whole shuffle of 1 KB records": "1 KB records of JSON Lines.*",
    "TFRecord": "TFRecord",
    "Parquet": "Parquet(, one row group)?",
    "One gzip file of JSON Lines": "JSON Lines, gzip",
    ".npy and Arrow": "(Arrays:|Arrow) .*",
    "A Python dataset": "Python dataset, .*",
}

_VERDICT = re.compile(r"([\d.]+) \(([\d.]+) to ([\d.]+)\) \| >= ([\d.]+) x (.+?) \|")
_TABLE = re.compile(r"^\| Workload \|.*\n(\|.*\n)+", re.M)


class Row(NamedTuple):
    case: str
    rate: str
    peer: str
    median: float
    lowest: float
    highest: float
    target: float


def _verdicts(page: str) -> Iterator[Row]:
    """Yield each ratio of speeds that a case's first contender has."""
    case = rate = ""
    is_first = False
    for line in page.splitlines():
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) != 10:
            continue
        if cells[1] or cells[2]:
            case, rate, is_first = cells[1] or case, cells[3], bool(cells[1])
        if is_first and (found := _VERDICT.search(line)):
            yield Row(case, rate, found[5], *map(float, found.group(1, 2, 3, 4)))


def headlines(page: str) -> list[Row]:
    verdicts, rows = list(_verdicts(page)), []
    for name, pattern in HEADLINES.items():
        own = [row for row in verdicts if re.fullmatch(pattern, row.case)]
        cases = len({row.case for row in own})
        label = name if cases == 1 else f"{name}, worst of {cases}"
        rows.append(min(own, key=lambda row: row.median)._replace(case=label))
    return rows


def with_table(page: str) -> str:
    lines = ["| Workload | Headrace | Fastest peer | Ratio | Target |", "|---|--:|---|--:|--:|"]
    for row in headlines(page):
        target = f"{row.target:g} ×{'' if row.median >= row.target else ', missed'}"  # noqa: RUF001
        ratio = f"**{row.median:.2f} ×**"  # noqa: RUF001
        lines.append(f"| {row.case} | {row.rate} | {row.peer} | {ratio} | {target} |")
    return _TABLE.sub(lambda _: "\n".join(lines) + "\n", page, 1)


def draw(shown: list[Row]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.8 + 0.32 * len(shown)), layout="constrained")
    axes = figure.subplots()
    for y, row in enumerate(shown):
        colour = "#1b6ca8" if row.median >= row.target else "#d1701c"
        axes.barh(y, row.median - 1, 0.65, left=1, color=colour)
        axes.plot([row.lowest, row.highest], [y, y], color="black", linewidth=0.7)
        axes.plot(row.target, y, "|", color="black", markersize=12)
        axes.text(max(row.highest, row.target), y, f"  {row.median:.3g}", va="center", fontsize=9)
    axes.set_xscale("log")
    ticks = [0.5, 1, 2, 3, 5, 10, 20, 50]
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set_xlim(0.8 * min(row.lowest for row in shown), 1.5 * max(row.highest for row in shown))
    axes.set_yticks(range(len(shown)), [row.case for row in shown], fontsize=9)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.set_xlabel("Times the fastest peer's speed. Line: spread. Tick: target. Orange: missed.")
    axes.spines[["top", "right"]].set_visible(False)
    # With these, the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):
        figure.savefig(PICTURE, metadata={"Date": None})


def main() -> None:
    page = PAGE.read_text()
    PAGE.write_text(with_table(page))
    draw(headlines(page))


if __name__ == "__main__":
    main()
