"""The table that `kernelrace run` prints."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kernelrace.display import figure, plain, seconds
from kernelrace.results import FAILURES, Results, Row
from kernelrace.uncertainty import Estimate

_FILE_WIDTH = 160  # where there is no terminal to fit
_REASON_LENGTH = 400  # the results file has the rest


def write(results: Results, stream: TextIO) -> None:
    """A table for each case, with times and speed-ups."""
    console = Console(file=stream, width=None if stream.isatty() else _FILE_WIDTH, highlight=False)
    for (workload, case), group in itertools.groupby(
        (r for r in results.cells if r.tuning != "trial" or r.status in FAILURES), lambda row: (row.workload, row.case)
    ):
        rows = sorted(group, key=lambda row: -(row.median_s or 0))
        console.print(Text.assemble((plain(workload), "bold"), "  ", plain(case)), soft_wrap=True)
        console.print(_table(rows))
        for line in _footnotes(rows):
            console.print(Text(f" {plain(line)}", style="dim"), soft_wrap=True)
        console.print()
    if results.pending:
        console.print(f"The run was interrupted with {len(results.pending)} cells unfinished.")
    for backend, description in results.provenance.backends.items():
        console.print(Text(plain(f"{backend}: {description}")), soft_wrap=True)


def _table(rows: Sequence[Row]) -> Table:
    """`rows` are slowest first."""
    numbers = ("threads", "median", "95%", plain(rows[0].unit), "speed-up", "95%")
    columns = [Column(name, overflow="fold") for name in ("backend", "variant", "status")]
    columns += [Column(Text(name), justify="right", overflow="fold") for name in numbers]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    fastest = min((row.median_s for row in rows if row.median_s), default=None)
    for row in rows:
        cells = [row.backend, _variant(row), row.status, str(row.threads)]
        style = "red" if row.status in FAILURES else "dim"
        if row.rounds:
            time, speed_up = row.estimate, rows[0].estimate / row.estimate
            cells += [
                seconds(time.value),
                _spread(time) + "!" * bool(row.noisy),
                figure(row.throughput or 0),
                f"{figure(speed_up.value)}x",
            ]
            cells += [] if row is rows[0] else [_spread(speed_up)]
            style = "bold" if row.median_s == fastest else ""
        table.add_row(*(Text(plain(cell)) for cell in cells), style=style)
    return table


def _spread(estimate: Estimate) -> str:
    return f"±{estimate.spread:.1%}" if estimate.spread < 1 else "wide"


def _variant(row: Row) -> str:
    return " ".join([row.variant, *(f"{name}={value}" for name, value in row.knobs.items())])


def _footnotes(rows: Sequence[Row]) -> Iterator[str]:
    if sum(row.median_s is not None for row in rows) > 1:
        yield f"Speed-ups are over the slowest: {rows[0].backend} {_variant(rows[0])}."
    if any(row.noisy for row in rows):
        yield "! marks a noisy cell, whose rounds disagree."
    if any(row.cold for row in rows):
        yield "Caches were cleared before each call."
    if any(row.checked == "sample" for row in rows):
        yield "Every reported result was recomputed, and a sample of the queries was solved in full."
    reasons: dict[tuple[str, str, str], list[str]] = {}
    for row in rows:
        if row.reason:
            reasons.setdefault((row.backend, row.status, row.reason), []).append(row.variant)
    for (backend, status, reason), variants in reasons.items():
        who = f"{backend} {', '.join(dict.fromkeys(variants))}".strip()
        yield f"{who}: {status}: {reason[:_REASON_LENGTH]}"
