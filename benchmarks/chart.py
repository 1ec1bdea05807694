"""Draws the chart of the patch chains from their tables in docs/performance.md."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import page

SERIES = (("voxaug", "o", "#0b6bcb"), ("floor", "|", "#222222"), ("MONAI", "s", "#d9822b"))


def milliseconds(cell: str) -> float:
    return float(page.first_number(cell).replace(",", ""))


def read_table(text: str, device: str) -> dict[str, list[float]]:
    """The times of voxaug, of the floor, and of MONAI in the faster of its modes."""
    _header, _rule, *rows = page.find(text, f"patches.py {device}").rows().values()
    return {
        name: [
            milliseconds(ours),
            milliseconds(floor),
            min(milliseconds(peer) for peer in peers.split("; ") if peer.startswith("MONAI")),
        ]
        for name, ours, floor, peers in rows
    }


def draw_panel(axes: Axes, title: str, rows: dict[str, list[float]]) -> None:
    names = list(rows)
    columns = list(zip(*rows.values(), strict=True))
    axes.hlines(names, columns[0], columns[2], color="#cccccc", zorder=1)
    for times, (label, marker, colour) in zip(columns, SERIES, strict=True):
        axes.scatter(times, names, marker=marker, color=colour, label=label)
    axes.set(title=title, xscale="log", xlabel="ms")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.spines[["top", "right"]].set_visible(False)


def draw(text: str, path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    gpu, cpu = figure.subplots(1, 2, sharey=True)
    draw_panel(gpu, "GPU", read_table(text, "cuda"))
    draw_panel(cpu, "One CPU thread", read_table(text, "cpu"))
    gpu.invert_yaxis()
    figure.legend(*gpu.get_legend_handles_labels(), frameon=False, loc="outside right upper")
    figure.savefig(path, dpi=100)
