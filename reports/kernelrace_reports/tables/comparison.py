"""One value of each cell, arranged by any names: by default cases down, and backends and variants across."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from kernelrace import View
from kernelrace.uncertainty import Estimate
from kernelrace_reports import labels
from kernelrace_reports.cells import CONTENDER, Cell, contender_names, varies
from kernelrace_reports.measures import Measure, measure
from kernelrace_reports.model import BOLD, TIE, Entry, Table
from kernelrace_reports.tables import notes

NOT_RUN, MEAN = Entry("not run"), "geometric mean"


def comparison(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    rows, columns, turned = _axes(cells, view)
    what = measure(view, cells, every)
    down, across = labels.ordered(cells, rows), labels.ordered(cells, columns)
    grid = [[{cell.key(columns): cell for cell in line}.get(key) for key in across] for line in down.values()]
    entries = [_line(line, what) for line in grid]
    cases, shared = labels.short_cases(cells)

    def texts(names: Sequence[str], keys: Any, alone: bool) -> list[labels.Labels]:
        shown = (zip(names, key, strict=True) for key in keys)
        return [tuple(cases[v] if n == "case" else labels.label(n, v, alone) for n, v in each) for each in shown]

    row_labels, column_labels = texts(rows, down, turned), texts(columns, across, not turned)
    a_case_each = [len({cell.problem for cell in line}) for line in down.values()] == [1] * len(
        {c.problem for c in cells}
    )
    means, about_mean = _means(entries, what) if a_case_each and len(grid) > 1 and what.sign else ([], "")
    if means:
        entries, row_labels = [*entries, means], [*row_labels, (MEAN, *[""] * (len(rows) - 1))]
    flat = [entry for line in entries for entry in line]
    key = [
        "± is a 95% interval." * any(entry.estimate for entry in flat),
        BOLD * any(entry.best for entry in flat),
        f"{TIE} marks a tie for best: the interval of the ratio includes 1." * any(entry.tied for entry in flat),
        about_mean,
        "" if "threads" in (*rows, *columns) else notes.threads(cells),
    ]
    remarks = [" ".join(filter(None, key)), shared and f"In every case: {shared}", *notes.remarks(cells)]
    title = f"{', '.join(dict.fromkeys(cell.row.workload for cell in cells))}: {what.title}"
    scaled = what.unit if what.size != 1 else ""
    if turned:
        yield Table.of(
            title, columns, column_labels, row_labels, list(zip(*entries, strict=True)), remarks, scaled_to=scaled
        )
    else:
        yield Table.of(title, rows, row_labels, column_labels, entries, remarks, summary=bool(means), scaled_to=scaled)


def _axes(cells: Sequence[Cell], view: View) -> tuple[list[str], list[str], bool]:
    """The names for the side of the cases and for that of the contenders, and whether the cases go across."""
    columns = view.columns or [name for name in ("backend", "variant") if name not in (view.rows or ())] or ["case"]
    rows = [name for name in view.rows or ["case"] if name not in columns] or [
        name for name in ("backend", "variant") if name not in columns
    ]
    rows, columns = list(dict.fromkeys(rows)), list(dict.fromkeys(columns))
    turned = set(columns).isdisjoint(CONTENDER)
    if turned:
        rows, columns = columns, rows
    for name in contender_names(cells, [*rows, *columns]):
        if name not in (*rows, *columns):
            columns.insert(0 if name == "machine" else len(columns), name)
    if varies(cells, "case", [*rows, *columns]) or not rows:
        rows.append("case")
    return rows, columns or ["backend"], turned


def _line(cells: Sequence[Cell | None], what: Measure) -> list[Entry]:
    entries = [NOT_RUN if cell is None else what.entry(cell) if cell.timed else notes.status(cell) for cell in cells]
    for problem in {cell.problem for cell in cells if cell}:
        rivals = {n: cell.time for n, cell in enumerate(cells) if cell and cell.timed and cell.problem == problem}
        _crown(entries, rivals, what)
    return entries


def _crown(entries: list[Entry], times: dict[int, Estimate], what: Measure) -> None:
    """Ties are judged on the times, since a baseline's doubt is common to all its speed-ups."""
    values = {n: what.sign * value for n in times if (value := entries[n].value) is not None}
    if len(values) < 2 or not what.sign:
        return
    best = max(values, key=values.__getitem__)

    def ties(n: int) -> bool:
        if not entries[n].estimate:
            return entries[n].text == entries[best].text
        first, second = (times[m] if what.of_time else entries[m].estimate for m in (n, best))
        assert first
        assert second
        low, high = Estimate(values[n] / values[best], *(first / second).doubt).interval
        return low <= 1 <= high

    winners = [n for n in values if n == best or ties(n)]
    for n in winners:
        entries[n] = entries[n]._replace(best=True, tied=len(winners) > 1)


def _means(entries: list[list[Entry]], what: Measure) -> tuple[list[Entry], str]:
    """Over the rows in which every column has a value, leaving out the columns that never have one."""
    live = [n for n in range(len(entries[0])) if any(line[n].value for line in entries)]
    shared = [line for line in entries if all(line[n].value for n in live)]
    if not live or not shared or what.mixed_units:
        return [], "No case is shared by all, so there is no mean." * bool(live and not shared)
    means, estimates = [Entry("none") for _ in entries[0]], {}
    for n in live:
        value = statistics.geometric_mean(line[n].value or 0 for line in shared)
        parts = [estimate for line in shared if (estimate := line[n].estimate)]
        # Drift moves a run's cases together, so their errors are averaged and not taken to cancel.
        doubt = (
            (statistics.fmean(p.error for p in parts), statistics.median(p.freedom for p in parts)) if parts else (0, 1)
        )
        estimates[n] = Estimate(value, *doubt)
        means[n] = Entry(what.text(value), value, estimates[n] if parts else None)
    _crown(means, estimates, what)
    cases = labels.counted(len(shared), "case")
    return means, f"The mean is over the {cases} that all timed contenders share." * (len(shared) < len(entries))
