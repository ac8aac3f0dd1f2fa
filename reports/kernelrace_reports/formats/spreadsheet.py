"""CSV."""

from typing import Any, TextIO

import pandas as pd

from kernelrace import Report
from kernelrace.display import inert
from kernelrace.results import frame_of
from kernelrace_reports import Document
from kernelrace_reports.model import Table


def write(report: Report, stream: TextIO) -> None:
    """CSV: a row for each cell, or else the table that was asked for, in full digits."""
    document = Document(report)
    if report.asked:
        frames = [_numbers(table) for table in document.tables()]
        frame = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    else:
        cells = document.chosen_cells()
        frame = frame_of([cell.row for cell in cells])
        for name in ("machine", "run") if len(report.runs) > 1 else ():
            frame.insert(len(frame.columns), name, [cell[name] for cell in cells], allow_duplicates=True)
    frame.rename(columns=inert).map(inert).to_csv(stream, index=False, lineterminator="\n")


def _numbers(table: Table) -> pd.DataFrame:
    """Seconds and bytes are not scaled, and an interval gets two columns."""
    columns: dict[str, Any] = {"table": table.title.removesuffix(f" ({table.scaled_to})")}
    columns |= {name: table.frame.index.get_level_values(n) for n, name in enumerate(table.headings)}
    for labels, entries in zip(table.frame.columns, table.frame.to_numpy().T, strict=True):
        name = " ".join(filter(None, labels))
        while name in columns:
            name += "_"
        columns[name] = [entry.text if entry.value is None else entry.value for entry in entries]
        for side, word in enumerate(("low", "high")) if any(entry.estimate for entry in entries) else ():
            ends = zip(entries, columns[name], strict=True)
            columns[f"{name} {word}"] = [e.estimate.interval[side] if e.estimate else same for e, same in ends]
    return pd.DataFrame(columns)
