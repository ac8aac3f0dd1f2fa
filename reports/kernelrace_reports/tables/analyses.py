"""Tables that are worked out from several cells."""

import math
from collections.abc import Callable, Iterator, Sequence

from kernelrace import View
from kernelrace.display import figure, seconds
from kernelrace.uncertainty import Estimate
from kernelrace_reports import labels, roofs
from kernelrace_reports.baselines import Baseline
from kernelrace_reports.cells import Cell, contender_names
from kernelrace_reports.model import Entry, Table
from kernelrace_reports.sweeps import sweeps
from kernelrace_reports.tables import notes
from kernelrace_reports.tables.listings import row_labels
from kernelrace_reports.workers import scalings


def break_even(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    baseline = Baseline(view.baseline, cells, every, _readiness)
    names = ["case", *contender_names(cells)]
    listed, entries = [], []
    for cell, *_ in labels.ordered(cells, names).values():
        if cell.timed and (base := baseline.of(cell)) and base is not cell:
            listed.append(cell)
            ratio, once = base.time / cell.time, _once(cell, False)
            line = [Entry(seconds(once), once), Entry(f"{figure(ratio.value)}x", ratio.value, ratio)]
            entries.append([*line, _calls(cell, base, False), _calls(cell, base, True)])
    if listed:
        columns = [("", "set-up"), ("", "speed-up"), ("calls to repay", "set-up"), ("calls to repay", "and compiling")]
        about = (
            "Set-up is preparing, uploading and one download. It is repaid once it and the calls together have taken no"
            " longer than the baseline's. A tie is a speed-up whose interval includes 1."
        )
        title = f"{cells[0].row.workload}: break-even against {baseline.name}"
        yield Table.of(title, names, row_labels(listed, names), columns, entries, [about])


def _once(cell: Cell, compiling: bool) -> float:
    return sum(cell[name] or 0 for name in ("prepare_s", "upload_s", "download_s", *["compile_s"] * compiling))


def _readiness(cell: Cell) -> float:
    """What has to be overtaken, unless a baseline is named, is whatever costs least before its first call."""
    return 1 / (_once(cell, True) + 1e-9)


def _calls(cell: Cell, base: Cell, compiling: bool) -> Entry:
    low, high = (base.time / cell.time).interval
    if low <= 1:
        return Entry("tie" if high >= 1 else "never")
    calls = max(1, math.ceil((_once(cell, compiling) - _once(base, compiling)) / (base.time.value - cell.time.value)))
    return Entry(f"{calls:,}" if calls < 100 else figure(calls), calls)


def overtaking(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    clocks: dict[str, Callable[[Cell], float]] = {
        "by kernel time": lambda cell: cell.time.value,
        "by whole time": lambda cell: cell.row.whole_s or cell.time.value,
    }
    for sweep in sweeps(cells, view.x):
        baseline, names = Baseline(view.baseline, sweep.cells, every, _readiness), contender_names(sweep.cells)
        listed, entries = [], []
        for group in labels.ordered(sweep.cells, names).values():
            pairs = [(cell, base) for cell in group if cell.timed and (base := baseline.of(cell)) and base is not cell]
            if len(pairs) > 1:
                listed.append(group[0])
                gains = ([(c[sweep.x], clock(base) / clock(c)) for c, base in pairs] for clock in clocks.values())
                entries.append(list(map(_crossing, gains)))
        if listed:
            about = "The size from which it stays ahead, interpolated between the two measured sizes in brackets."
            title = f"{sweep.title}: where each overtakes {baseline.name}"
            yield Table.of(title, names, row_labels(listed, names), [(name,) for name in clocks], entries, [about])


def _crossing(gains: Sequence[tuple[float, float]]) -> Entry:
    """`gains` are sizes, ascending, each with its speed-up."""
    behind = [n for n, (_, gain) in enumerate(gains) if gain <= 1]
    if not behind:
        return Entry("ahead throughout", gains[0][0])
    if behind[-1] == len(gains) - 1:
        return Entry("never" if len(behind) == len(gains) else f"behind at {gains[-1][0]:,.12g}")
    (before, loss), (after, gain) = gains[behind[-1] : behind[-1] + 2]
    share = math.log(loss) / math.log(loss / gain)
    size = before * (after / before) ** share if before > 0 else before + (after - before) * share
    return Entry(f"{figure(size)} ({before:,.12g} to {after:,.12g})", size)


def scaling(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    names, curves = scalings(cells)
    if not curves:
        return
    counts = sorted({cell.key(["ranks", "threads"]) for curve in curves for cell in curve}, key=math.prod)
    spread = any(ranks > 1 for ranks, _ in counts)
    heads = [f"{labels.counted(r, 'rank')}, " * spread + labels.counted(t, "thread") for r, t in counts]
    entries = []
    for curve in curves:
        at, first = {cell.key(["ranks", "threads"]): cell for cell in curve}, curve[0]
        entries.append([Entry(seconds(first.time.value), first.time.value, first.time)])
        for count in counts[1:]:
            if count not in at or not at[count].timed:
                entries[-1] += [notes.status(at[count]) if count in at else Entry("not run")] * 2
                continue
            ratio = Estimate(1.0, 0, math.inf) if at[count] is first else first.time / at[count].time
            efficiency = ratio.value * first.row.threads * first.row.ranks / math.prod(count)
            entries[-1] += [
                Entry(f"{figure(ratio.value)}x", ratio.value, ratio),
                Entry(f"{efficiency:.0%}", efficiency),
            ]
    columns = [("fewest", "time"), *((head, part) for head in heads[1:] for part in ("speed-up", "efficiency"))]
    about = f"Each row is against its fewest workers (from {heads[0]}). Efficiency is speed-up over their growth."
    rows = row_labels([curve[0] for curve in curves], names)
    yield Table.of(f"{cells[0].row.workload}: scaling", names, rows, columns, entries, [about])


def spread(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    """How much each contender's throughput depends on the case."""
    names = [*(view.rows or ()), *contender_names(cells)]
    groups = [
        timed
        for group in labels.ordered(cells, names).values()
        if len(timed := [c for c in group if c["throughput"]]) > 1
    ]
    entries = []
    for group in groups:
        worst, best = min(cell["throughput"] for cell in group), max(cell["throughput"] for cell in group)
        entries.append(
            [Entry(str(len(group)), len(group)), *(Entry(figure(v), v) for v in (worst, best, best / worst))]
        )
    if groups:
        title = f"{cells[0].row.workload}: from the worst case to the best ({cells[0].row.unit})"
        columns = [(name,) for name in ("cases", "worst", "best", "best over worst")]
        yield Table.of(title, names, row_labels([group[0] for group in groups], names), columns, entries)


def roofline(cells: Sequence[Cell], every: Sequence[Cell], view: View) -> Iterator[Table]:
    names = ["case", *contender_names(cells)]
    points = list(roofs.points([group[0] for group in labels.ordered(cells, names).values()]))
    if points:
        entries = [
            [
                *(Entry(figure(value), value) for value in (p.rate, p.traffic, p.intensity)),
                *(Entry(f"{value:.0%}", value) for value in (p.traffic / p.bandwidth, p.share)),
            ]
            for p in points
        ]
        columns = [(name,) for name in ("GFLOP/s", "GB/s", "FLOP/byte", "of bandwidth", "of roof")]
        devices = dict.fromkeys(
            f"{p.device}: {figure(p.bandwidth)} GB/s, {figure(p.peak_rate)} GFLOP/s." for p in points
        )
        rows = row_labels([point.cell for point in points], names)
        yield Table.of(
            f"{cells[0].row.workload}: share of the roofline", names, rows, columns, entries, [roofs.NOTE, *devices]
        )
