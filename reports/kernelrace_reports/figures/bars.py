"""Figures with a row for each cell."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kernelrace import View
from kernelrace.display import seconds
from kernelrace_reports import labels
from kernelrace_reports.cells import Cell, by, contender_names
from kernelrace_reports.figures.canvas import COLOURS, Panel, logarithmic, look, short
from kernelrace_reports.measures import Measure, measure
from kernelrace_reports.tables.listings import COSTS

MOST_ROWS = 36
_ROW_INCHES = 0.21
_HATCHES = ("////", "....", "\\\\\\\\", "", "xxxx")
Line = tuple[str, Cell | None]  # a cell under its label, or the heading of a case


def _lines(cells: Sequence[Cell]) -> tuple[list[Line], str]:
    """The largest cases that fit, and a sentence if others are left out."""
    cases, names, titles = by(cells, ["case"]), contender_names(cells), labels.short_cases(cells)[0]
    kept: set[tuple[Any, ...]] = set()
    rows = 0
    for key in sorted(cases, key=lambda key: -(cases[key][0].row.operations or 0)):
        rows += len(cases[key]) + 1
        if rows <= MOST_ROWS or not kept:
            kept.add(key)
    lines: list[Line] = []
    for key in filter(kept.__contains__, cases):
        lines += [(titles[key[0]], None), *((name, g[0]) for name, g in labels.series(cases[key], names).items())]
    cut = f" These are the largest {len(kept)} of {len(cases):,} cases." * (len(kept) < len(cases))
    return lines[: 2 * MOST_ROWS], cut + f" Only the first {2 * MOST_ROWS} rows are shown." * (
        len(lines) > 2 * MOST_ROWS
    )


def _rows(axes: Any, lines: Sequence[Line], headed: bool = True) -> None:
    places = [n for n, (_, cell) in enumerate(lines) if cell]
    axes.set_yticks(places, [short(lines[n][0], 36) for n in places])
    axes.set_ylim(len(lines) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    for n, (name, cell) in enumerate(lines):
        if (headed and not cell) or (cell and not cell.timed):
            style = {"color": "#555555", "style": "italic"} if cell else {"weight": "bold"}
            text = cell.row.status if cell else short(name, 70)
            axes.text(
                0.01, n, text, transform=axes.get_yaxis_transform(), va="center", size=8, in_layout=False, **style
            )


def comparison(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Panel]:
    (lines, cut), what = _lines(cells), measure(view, cells, every)
    if any(cell and cell.timed and what.entry(cell).value for _, cell in lines):
        caption = f"Whiskers are 95% intervals, and the scale is logarithmic.{cut}"
        height = 1 + _ROW_INCHES * len(lines)
        yield Panel(f"{cells[0].row.workload}: {what.title}", caption, height, functools.partial(_dots, lines, what))


def _dots(lines: Sequence[Line], what: Measure, figure: Any) -> None:
    """Dots and not bars, since a bar's length means nothing on a logarithmic scale."""
    axes, size = figure.subplots(), what.size or 1
    backends = list(dict.fromkeys(cell.row.backend for _, cell in lines if cell))
    for n, (_, cell) in enumerate(lines):
        if cell and cell.timed and (entry := what.entry(cell)).value:
            value = entry.value / size
            low, high = (
                np.clip(np.array(entry.estimate.interval) / size, value / 4, value * 4)
                if entry.estimate
                else (value, value)
            )
            style = look(backends.index(cell.row.backend)) | {"linestyle": "-"}
            axes.plot([low, value, high], [n] * 3, markevery=[1], **style)
            axes.annotate(entry.text, (high, n), (6, 0), textcoords="offset points", va="center", size=8)
    axes.margins(x=0.12)
    logarithmic(axes, "x", *[] if what.size else [lambda value: seconds(value).replace(".00", "").replace(".0 ", " ")])
    axes.set_xlabel(short(what.title, 70))
    axes.grid(axis="x")
    _rows(axes, lines)


def costs(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Panel]:
    if timed := [cell for cell in cells if cell.timed]:
        lines, cut = _lines(timed)
        caption = f"The share of each step in one pass, with the sum of the steps at the right.{cut}"
        title = f"{cells[0].row.workload}: where the time goes"
        yield Panel(title, caption, 1.5 + _ROW_INCHES * len(lines), functools.partial(_stacks, lines))


def _stacks(lines: Sequence[Line], figure: Any) -> None:
    places = [n for n, (_, cell) in enumerate(lines) if cell]
    times = np.array([[cell[name] or 0 for name in COSTS.values()] for _, cell in lines if cell], float)
    both = figure.subplots(1, 2, sharey=True)
    for axes, first, name in zip(both, (0, 1), ("with compiling", "once compiled"), strict=True):
        totals = times[:, first:].sum(axis=1)
        shares = 100 * times * (np.arange(len(COSTS)) >= first) / totals[:, None]
        lefts = shares.cumsum(axis=1) - shares
        stacks = [
            axes.barh(places, shares[:, n], 0.75, lefts[:, n], color=COLOURS[n], hatch=_HATCHES[n], ec="white", lw=0)
            for n in range(len(COSTS))
        ]
        for place, total in zip(places, totals, strict=True):
            axes.text(102, place, seconds(total), va="center", size=8)
        axes.set(xlim=(0, 100), xticks=[0, 50, 100], xlabel=f"% of the time, {name}", facecolor="none")
        axes.spines["left"].set_visible(False)
        _rows(axes, lines, headed=not first)
    figure.legend(stacks, COSTS, loc="outside lower center", ncols=len(COSTS), handleheight=1.3)
