"""Draws docs/performance.png from the table of patch chains in docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

DOCS = Path(__file__).parents[1] / "docs"
HEADER = "| Row | GPU | Floor | MONAI | CPU | Floor | MONAI |"
SERIES = (("voxaug", "o", "#0b6bcb"), ("floor", "|", "#222222"), ("MONAI", "s", "#d9822b"))


def milliseconds(cell: str) -> float:
    """An empty cell is NaN, which is not drawn."""
    return float(cell.split("(")[0].replace(",", "").strip() or "nan")


def read_table(page: str) -> dict[str, list[float]]:
    """The milliseconds of each row."""
    table = page[page.index(HEADER) :].split("\n\n")[0]
    rows = [line.split("|")[1:-1] for line in table.splitlines()[2:]]
    return {name.strip(): [milliseconds(cell) for cell in cells] for name, *cells in rows}


def draw_panel(axes: Axes, title: str, rows: dict[str, list[float]]) -> None:
    names = list(rows)
    columns = list(zip(*rows.values(), strict=True))
    axes.hlines(names, columns[0], columns[2], color="#cccccc", zorder=1)
    for times, (label, marker, colour) in zip(columns, SERIES, strict=True):
        axes.scatter(times, names, marker=marker, color=colour, label=label)
    axes.set(title=title, xscale="log", xlabel="ms")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    rows = read_table((DOCS / "performance.md").read_text())
    figure, (gpu, cpu) = plt.subplots(1, 2, figsize=(10, 3.6), sharey=True, layout="constrained")
    draw_panel(gpu, "GPU", {name: times[:3] for name, times in rows.items()})
    draw_panel(cpu, "One CPU thread", {name: times[3:] for name, times in rows.items()})
    gpu.invert_yaxis()
    figure.legend(*gpu.get_legend_handles_labels(), frameon=False, loc="outside right upper")
    figure.savefig(DOCS / "performance.png", dpi=100)


if __name__ == "__main__":
    main()
