"""Finding the cells that differ in their threads and ranks only."""

from collections.abc import Sequence

from kernelrace_reports import labels
from kernelrace_reports.cells import Cell, contender_names


def scalings(cells: Sequence[Cell]) -> tuple[list[str], list[list[Cell]]]:
    """The names that tell the curves apart, and each curve from its fewest timed workers on."""
    given = ["case", "backend", "variant", "threads", "ranks"]
    names = [name for name in contender_names(cells, given) if name not in ("threads", "ranks")]
    curves = []
    for group in labels.ordered(cells, names).values():
        group.sort(key=lambda cell: cell.row.threads * cell.row.ranks)
        timed = [n for n, cell in enumerate(group) if cell.timed]
        if len(timed) > 1:
            curves.append(group[timed[0] :])
    return names, curves
