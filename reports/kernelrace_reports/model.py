"""The one table model, which every format writes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kernelrace.uncertainty import Estimate
from kernelrace_reports.labels import Labels

TIE, NOISY = "†", "!"
BOLD = "The best is in bold."


class Entry(NamedTuple):
    text: str
    value: float | None = None  # in seconds, bytes or the workload's own unit. None for a status
    estimate: Estimate | None = None
    best: bool = False
    tied: bool = False
    noisy: bool = False
    failed: bool = False

    @property
    def suffix(self) -> str:
        """The interval and the marks."""
        spread = self.estimate.spread if self.estimate else 0
        interval = "" if not spread else f"±{spread:.0%}" if spread < 0.995 else "±>99%"
        return interval + NOISY * self.noisy + TIE * self.tied


@dataclass
class Table:
    title: str
    frame: pd.DataFrame  # of entries. Both of its axes are MultiIndexes of text, and the rows' levels have names
    notes: list[str] = field(default_factory=list)
    summary: bool = False  # whether the last row sums up the others
    scaled_to: str = ""  # the unit of the texts, if the title ends in it and the values are not in it

    @classmethod
    def of(
        cls,
        title: str,
        headings: Sequence[str],
        rows: Sequence[Labels],
        columns: Sequence[Labels],
        entries: Sequence[Sequence[Entry]],
        notes: Sequence[str] = (),
        **rest: Any,
    ) -> "Table":
        grid = np.fromiter(itertools.chain(*entries), object).reshape(len(rows), len(columns))
        frame = pd.DataFrame(grid, pd.MultiIndex.from_tuples(rows, names=headings), pd.MultiIndex.from_tuples(columns))
        return cls(title, frame, list(filter(None, notes)), **rest)

    @property
    def headings(self) -> list[str]:
        return list(self.frame.index.names)

    def lines(self) -> Iterator[tuple[Labels, Sequence[Entry]]]:
        return zip(self.frame.index, self.frame.to_numpy(), strict=True)

    def spans(self) -> Iterator[list[tuple[str, int]]]:
        """Each row of the header, as its labels with the number of columns under each."""
        depth = self.frame.columns.nlevels
        for level in range(1, depth):
            runs = itertools.groupby(column[:level] for column in self.frame.columns)
            yield [(labels[-1], len(list(run))) for labels, run in runs]
        yield [(column[-1], 1) for column in self.frame.columns]

    def pieces(self, width: int, stub: int, height: int | None = None) -> Iterator["Table"]:
        """Cut to fit this many characters and rows. The row labels are taken to wrap at `stub` characters."""
        left = width - sum(
            2 + min(stub, max(map(len, level))) for level in zip(self.headings, *self.frame.index, strict=True)
        )
        starts, used = [0], 0
        for number, (labels, entries) in enumerate(zip(self.frame.columns, self.frame.to_numpy().T, strict=True)):
            wide = 2 + max(
                *map(len, labels), max(len(e.text) for e in entries) + max(len(e.suffix) for e in entries) + 1
            )
            if used and used + wide > left:
                starts, used = [*starts, number], 0
            used += wide
        rows, height = len(self.frame), height or len(self.frame)
        cuts = list(itertools.product(itertools.pairwise([*starts, None]), range(0, rows, height)))
        for number, ((start, stop), top) in enumerate(cuts):
            yield replace(
                self,
                title=self.title + ", continued" * bool(number),
                frame=self.frame.iloc[top : top + height, start:stop],
                notes=self.notes if number == len(cuts) - 1 else [],
                summary=self.summary and top + height >= rows,
            )
