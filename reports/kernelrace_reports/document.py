"""What a report holds, whatever its format."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kernelrace import InputError, Report, View
from kernelrace.errors import unknown
from kernelrace_reports import roofs
from kernelrace_reports.cells import Cell, by, gather, require_names, selected
from kernelrace_reports.methods import Methods, methods
from kernelrace_reports.model import Table
from kernelrace_reports.tables import TABLES

if TYPE_CHECKING:
    from kernelrace_reports.figures.canvas import Panel

# A maker takes the cells to show, and all of them.
type Maker[T] = Callable[[Sequence[Cell], Sequence[Cell], View], Iterable[T]]
_NEEDS = {
    "scaling": "a cell that ran on several numbers of threads or ranks",
    "overtaking": "a numeric field that is swept",
    "sweep": "a numeric field that is swept",
    "spread": "a contender that is timed on two cases",
    "roofline": roofs.NEEDS,
    "break-even": "two timed cells of one case",
    "profile": "two timed cells of one case",
}
_USUAL = "comparison"


class Document:
    def __init__(self, report: Report) -> None:
        self.report, self._cells = report, gather(report.runs)

    def tables(self) -> list[Table]:
        """Those that were asked for or declared, or else the comparison of each workload."""
        made = [table for view in self.report.tables for table in self._made(TABLES, "table", view)]
        return made or ([] if self.report.asked else self.unasked_tables([_USUAL]))

    def unasked_tables(self, kinds: Sequence[str]) -> list[Table]:
        """Those of these kinds that fit the results."""
        return [table for kind in kinds for table in self._each(TABLES[kind], self.report.settings)]

    def figures(self, unasked: Sequence[str] | None = (_USUAL,), most: int | None = None) -> list["Panel"]:
        """Those that were asked for or declared, or else at `most` of the kinds `unasked`, where None is all."""
        from kernelrace_reports.figures import FIGURES

        if self.report.figures:
            return [panel for view in self.report.figures for panel in self._made(FIGURES, "figure", view)]
        kinds = [list(self._each(FIGURES[kind], self.report.settings)) for kind in unasked or FIGURES]
        in_turn = list(filter(None, itertools.chain(*itertools.zip_longest(*kinds))))[:most]
        return [panel for panel in itertools.chain(*kinds) if panel in in_turn]

    @cached_property
    def methods(self) -> list[Methods]:
        return [methods(results) for results in self.report.runs.values()] if self.report.methods else []

    def chosen_cells(self) -> list[Cell]:
        """With the trials of tuning."""
        where = self.report.settings.where
        return selected(self._cells, [*where, "tuning=*"]) if where else self._cells

    def _made[T](self, makers: Mapping[str, Maker[T]], noun: str, view: View) -> list[T]:
        kind = view.kind or _USUAL
        try:
            if kind not in makers:
                raise unknown(f"kind of {noun}", kind, makers)
            made: list[Any] = list(self._each(makers[kind], view))
            if not made:
                raise InputError(f"the {kind} {noun} needs {_NEEDS.get(kind, 'a timed cell')}")
        except InputError as error:
            if not view.name:
                raise
            self.report.warn(f"The {noun} {view.name} is left out: {error}")  # a run may be of part of its suite
            return []
        for each in made if view.title else ():
            each.title = view.title if len(made) == 1 else f"{view.title}: {each.title}"
        return made

    def _each[T](self, make: Maker[T], view: View) -> Iterator[T]:
        """Workloads stand apart, having their own variants and units, unless the view arranges by them."""
        arranged = [*(view.rows or ()), *(view.columns or ())]
        require_names(self._cells, [*arranged, *filter(None, [view.x])])
        shown = selected(self._cells, view.where)
        if view.where and not shown:
            raise InputError(f"no cell has {' and '.join(view.where)}")
        for cells in by(shown, [] if "workload" in arranged else ["workload"]).values():
            yield from make(cells, self._cells, view)
