"""Figures with a line for each contender."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kernelrace import View
from kernelrace.display import figure as digits
from kernelrace.display import seconds
from kernelrace_reports import labels, roofs
from kernelrace_reports.cells import Cell, by, contender_names
from kernelrace_reports.figures.canvas import Panel, legend, logarithmic, look, short
from kernelrace_reports.measures import Measure, measure
from kernelrace_reports.sweeps import Sweep, sweeps
from kernelrace_reports.workers import scalings

MOST_LINES = 16
FEWEST_CASES = 5  # for a profile that nobody has asked for
_HEIGHT = 3.4


def _contenders(cells: Sequence[Cell]) -> tuple[dict[str, list[Cell]], str]:
    """The timed cells of each, and a sentence if some are left out."""
    found = labels.series([cell for cell in cells if cell.timed], contender_names(cells))
    cut = f" Only the first {MOST_LINES} of {len(found)} contenders are drawn." * (len(found) > MOST_LINES)
    return dict(list(found.items())[:MOST_LINES]), cut


def sweep(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Panel]:
    for each in sweeps(cells, view.x):
        what, (lines, cut) = measure(view, each.cells, every), _contenders(each.cells)
        if any(what.entry(cell).value for line in lines.values() for cell in line):
            caption = f"Bands are 95% intervals.{cut}"
            yield Panel(each.title, caption, _HEIGHT, functools.partial(_sweep, each, lines, what))


def _sweep(each: Sweep, lines: dict[str, list[Cell]], what: Measure, figure: Any) -> None:
    axes, handles, size = figure.subplots(), [], what.size or 1
    for number, line in enumerate(lines.values()):
        points = [(cell[each.x], entry) for cell in line if (entry := what.entry(cell)).value]
        x, y = [x for x, _ in points], np.array([entry.value for _, entry in points], float) / size
        spread = 1 + np.array([min(3, entry.estimate.spread) if entry.estimate else 0 for _, entry in points])
        handles += axes.plot(x, y, markevery=1 + len(x) // 30, **look(number))
        axes.fill_between(x, y / spread, y * spread, color=look(number)["color"], alpha=0.15, lw=0)
    sizes = sorted({cell[each.x] for cell in each.cells})
    if sizes[0] > 0 and sizes[-1] > 8 * sizes[0]:
        logarithmic(axes, "x")
    if len(sizes) <= 6:
        axes.set_xticks(sizes, [f"{value:,.12g}" for value in sizes])
        axes.set_xticks([], minor=True)
    logarithmic(axes, "y", *[] if what.size else [seconds])
    axes.set(xlabel=each.x, ylabel=short(what.title))
    axes.grid()
    legend(axes, handles, list(lines))


def scaling(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Panel]:
    names, curves = scalings(cells)
    others = [name for name in names if name != "case"]
    cases = by((curve[0] for curve in curves), ["case"])
    largest_first = sorted(cases.items(), key=lambda item: -(item[1][0].row.operations or 0))
    for (case,), firsts in largest_first[: None if view.kind else 1]:
        own = [curve for curve in curves if curve[0] in firsts][:MOST_LINES]
        lines = {next(iter(labels.series(curve[:1], others))): [c for c in curve if c.timed] for curve in own}
        caption = "Each line is against its own fewest workers. Workers are threads times ranks, and the grey is ideal."
        yield Panel(f"{cells[0].row.workload}, {case}: scaling", caption, _HEIGHT, functools.partial(_scaling, lines))


def _scaling(lines: dict[str, list[Cell]], figure: Any) -> None:
    (left, right), handles, counts = figure.subplots(1, 2), [], set()
    for number, line in enumerate(lines.values()):
        workers = np.array([cell.row.threads * cell.row.ranks for cell in line])
        gains = line[0].time.value / np.array([cell.time.value for cell in line])
        counts.update(workers.tolist())
        left.plot(workers, gains * workers[0], **look(number))
        handles += right.plot(workers, 100 * gains * workers[0] / workers, **look(number))
    ticks = sorted(counts)
    for axes, name, ideal in ((left, "speed-up", ticks), (right, "efficiency (%)", [100] * len(ticks))):
        axes.plot(ticks, ideal, color="#999999", lw=0.8, zorder=0)
        axes.set(xlabel="workers", ylabel=name, xticks=ticks[:: 1 + len(ticks) // 9], ylim=(0, None))
        axes.grid()
    legend(right, handles, list(lines))


def profile(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Panel]:
    lines, cut = _contenders(cells)
    cases = by((cell for cell in cells if cell.timed), ["case"])
    if len(lines) > 1 and len(cases) >= (1 if view.kind else FEWEST_CASES):
        best = {case: min(cell.time.value for cell in group) for (case,), group in cases.items()}
        ratios = {name: sorted(c.time.value / best[c["case"]] for c in line) for name, line in lines.items()}
        caption = (
            "The share of cases on which each is within a factor of the fastest (Dolan and Moré). Higher is better,"
            f" and a case with no time never counts.{cut}"
        )
        title = f"{cells[0].row.workload}: performance profile over {labels.counted(len(cases), 'case')}"
        yield Panel(title, caption, _HEIGHT, functools.partial(_profile, ratios, len(cases)))


def _profile(ratios: dict[str, list[float]], cases: int, figure: Any) -> None:
    axes, handles, furthest = figure.subplots(), [], 1.2 * max(line[-1] for line in ratios.values())
    for number, line in enumerate(ratios.values()):
        x = np.unique([1, *line, furthest])
        shares = 100 * np.searchsorted(line, x, side="right") / cases
        handles += axes.step(x, shares, where="post", markevery=1 + len(x) // 8, clip_on=False, **look(number))
    axes.set(xlim=(1, furthest), ylim=(0, 100), xlabel="time over the fastest", ylabel="cases (%)")
    logarithmic(axes, "x")
    axes.grid()
    legend(axes, handles, list(ratios))


def roofline(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Panel]:
    points = {point.cell: point for point in roofs.points(cells)}
    for device in dict.fromkeys(point.device for point in points.values()):
        lines, cut = _contenders([cell for cell, point in points.items() if point.device == device])
        drawn = {name: [points[cell] for cell in line] for name, line in lines.items()}
        title = f"{cells[0].row.workload}: roofline of {device}"
        yield Panel(title, roofs.NOTE + cut, _HEIGHT, functools.partial(_roofline, drawn))


def _roofline(lines: dict[str, list[roofs.Point]], figure: Any) -> None:
    axes, handles, points = figure.subplots(), [], [point for line in lines.values() for point in line]
    for number, line in enumerate(lines.values()):
        style = look(number) | {"linestyle": "", "mfc": "none", "ms": 6}
        handles += axes.plot([point.intensity for point in line], [point.rate for point in line], **style)
    peak, bandwidth, intensities = points[0].peak_rate, points[0].bandwidth, [point.intensity for point in points]
    ridge = peak / bandwidth
    x = np.array([min(ridge, *intensities) / 2, ridge, max(ridge, *intensities) * 3])
    handles += axes.plot(x, np.minimum(peak, x * bandwidth), color="#555555")
    logarithmic(axes, "x")
    logarithmic(axes, "y")
    axes.set(xlabel="FLOP a byte", ylabel="GFLOP/s")
    axes.grid()
    legend(axes, handles, [*lines, f"{digits(bandwidth)} GB/s, {digits(peak)} GFLOP/s"])
