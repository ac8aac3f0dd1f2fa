"""Tables with a row for each cell."""

import fnmatch
from collections.abc import Iterator, Sequence
from typing import Any

from kernelrace import View
from kernelrace.display import figure, seconds
from kernelrace_reports import labels
from kernelrace_reports.cells import Cell, by, contender_names, is_number
from kernelrace_reports.model import BOLD, Entry, Table
from kernelrace_reports.tables import notes

COSTS = {
    "compile": "compile_s",
    "prepare": "prepare_s",
    "upload": "upload_s",
    "run": "median_s",
    "download": "download_s",
}


def row_labels(cells: Sequence[Cell], names: Sequence[str]) -> list[labels.Labels]:
    short = labels.short_cases(cells)[0] if "case" in names else {}
    return [tuple(short[c[n]] if n == "case" else labels.label(n, c[n], alone=False) for n in names) for c in cells]


def cases(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    """A table for each case, slowest first."""
    for (workload, case), group in by(cells, ["workload", "case"]).items():
        group.sort(key=lambda cell: -(cell.row.median_s or 0))
        timed = [cell for cell in group if cell.timed]
        extra = [name for name in contender_names(group) if name in ("machine", "ranks", "cold", "device", "run")]
        entries, rows = [], []
        for cell, others in zip(group, row_labels(group, extra), strict=True):
            variant = " ".join([cell.row.variant, *(f"{name}={value}" for name, value in cell.row.knobs.items())])
            rows.append((cell.row.backend, variant, *others))
            line = [notes.status(cell), Entry(str(cell["threads"] or "-"), cell["threads"])]
            entries.append([*line, *(_timings(cell, timed) if cell.timed else [Entry("-")] * 3)])
        columns = [(name,) for name in ("status", "threads", "median", group[0].row.unit, "speed-up")]
        about = [f"Speed-ups are over the slowest: {' '.join(rows[0])}. ± is a 95% interval." * (len(timed) > 1)]
        headings = ["backend", "variant", *extra]
        about.append(f"{BOLD} So is any that ties with it." * (len(timed) > 1))
        yield Table.of(
            f"{workload}  {case}", headings, rows, columns, entries, [" ".join(about).strip(), *notes.remarks(group)]
        )


def _timings(cell: Cell, slowest_first: Sequence[Cell]) -> list[Entry]:
    def ties(other: Cell) -> bool:
        return (other.time / slowest_first[-1].time).interval[0] <= 1

    time, ratio, rate = cell.time, slowest_first[0].time / cell.time, cell.row.throughput or 0
    best = len(slowest_first) > 1 and ties(cell)
    return [
        Entry(seconds(time.value), time.value, time, best, noisy=bool(cell.row.noisy)),
        Entry(figure(rate), rate),
        Entry(f"{figure(ratio.value)}x", ratio.value, None if cell is slowest_first[0] else ratio),
    ]


def costs(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    names = ["case", *contender_names(cells)]
    listed = [group[0] for group in labels.ordered(cells, names).values()]
    if not any(cell.timed for cell in cells):
        return
    steps = {**COSTS, "whole": "whole_s"}
    entries = [[_cost(cell, step) if cell.timed else notes.status(cell) for step in steps.values()] for cell in listed]
    about = (
        "Run is the timed call. Whole is one first pass from host input to host answer, by the host's clock and without"
        " compiling, so it also holds cold caches and the ordering of the answer. Compile is the cost with no cache."
    )
    title = f"{cells[0].row.workload}: kernel time beside whole time"
    yield Table.of(title, names, row_labels(listed, names), [(step,) for step in steps], entries, [about])


def _cost(cell: Cell, name: str) -> Entry:
    return Entry(seconds(cell[name]) if cell[name] else "none", cell[name])


def figures(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    """What the cells have noted, or the columns that the value lists."""
    names, wanted = ["case", *contender_names(cells)], (view.value or "*").split(",")
    listed = [group[0] for group in labels.ordered(cells, names).values()]
    known = dict.fromkeys(name for cell in cells for name in (cell.names if view.value else cell.row.notes))
    shown = [name for pattern in wanted for name in fnmatch.filter(known, pattern.strip())]
    if shown:
        entries = [[_noted(cell[name]) if cell.timed else notes.status(cell) for name in shown] for cell in listed]
        title = f"{cells[0].row.workload}: noted figures"
        yield Table.of(title, names, row_labels(listed, names), [(name,) for name in shown], entries)


def _noted(value: Any) -> Entry:
    if not is_number(value):
        return Entry("not recorded" if value is None else str(value))
    return Entry(f"{value:,}" if isinstance(value, int) else figure(value), value)
