"""The table that `kernelrace run` prints."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kernelrace.results import FAILURES, Results, Row

_FILE_WIDTH = 160  # where there is no terminal to fit
_REASON_LENGTH = 400  # the results file has the rest


def write(results: Results, stream: TextIO) -> None:
    """A table for each case, with times and speed-ups."""
    console = Console(file=stream, width=None if stream.isatty() else _FILE_WIDTH, highlight=False)
    for (workload, case), group in itertools.groupby(results.cells, lambda row: (row.workload, row.case)):
        rows = sorted(group, key=lambda row: -(row.median_s or 0))
        console.print(Text.assemble((_plain(workload), "bold"), "  ", _plain(case)), soft_wrap=True)
        console.print(_table(rows))
        for line in _footnotes(rows):
            console.print(Text(f" {_plain(line)}", style="dim"), soft_wrap=True)
        console.print()
    for backend, description in results.backends.items():
        console.print(Text(_plain(f"{backend}: {description}")), soft_wrap=True)


def _table(rows: Sequence[Row]) -> Table:
    numbers = ("threads", "median", _plain(rows[0].unit), "speed-up")
    columns = [Column(name, overflow="fold") for name in ("backend", "variant", "status")]
    columns += [Column(Text(name), justify="right", no_wrap=True) for name in numbers]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    times = [row.median_s for row in rows if row.median_s]
    for row in rows:
        cells = [row.backend, _variant(row), row.status, str(row.threads)]
        style = "red" if row.status in FAILURES else "dim"
        if row.median_s and row.throughput is not None:
            cells += [seconds(row.median_s), figure(row.throughput), figure(max(times) / row.median_s) + "x"]
            style = "bold" if row.median_s == min(times) else ""
        table.add_row(*(Text(_plain(cell)) for cell in cells), style=style)
    return table


def _variant(row: Row) -> str:
    return " ".join([row.variant, *(f"{name}={value}" for name, value in row.knobs.items())])


def _footnotes(rows: Sequence[Row]) -> Iterator[str]:
    if sum(row.median_s is not None for row in rows) > 1:
        yield f"Speed-ups are over the slowest: {rows[0].backend} {_variant(rows[0])}."
    if any(row.checked == "sample" for row in rows):
        yield "Every reported result was recomputed, and a sample of the queries was solved in full."
    reasons: dict[tuple[str, str, str], list[str]] = {}
    for row in rows:
        if row.reason:
            reasons.setdefault((row.backend, row.status, row.reason), []).append(row.variant)
    for (backend, status, reason), variants in reasons.items():
        who = f"{backend} {', '.join(dict.fromkeys(variants))}".strip()
        yield f"{who}: {status}: {reason[:_REASON_LENGTH]}"


def _plain(text: str) -> str:
    """Users' text, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in text)


def figure(value: float) -> str:
    """Three significant digits, written out in full where that is readable."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if 100 <= rounded < 1e12 else f"{rounded:#.3g}"


def seconds(value: float) -> str:
    rounded = float(f"{value:.3g}")
    unit, size = next((u for u in (("s", 1), ("ms", 1e-3), ("us", 1e-6)) if rounded >= u[1]), ("ns", 1e-9))
    return f"{figure(rounded / size)} {unit}"
