"""The cell that another is compared with."""

import math
import statistics
from collections.abc import Callable, Sequence

from kernelrace.errors import unknown
from kernelrace.uncertainty import Estimate
from kernelrace_reports.cells import Cell, by, grouped


class Baseline:
    """Named as BACKEND, VARIANT or BACKEND/VARIANT, with @THREADS if need be. Of `A,B` it is the faster.

    It comes from the same case and, where it can, from the same run and with the same threads. A VARIANT is taken
    from the cell's own backend, if that has it.
    """

    def __init__(
        self,
        chosen: str | None,
        shown: Sequence[Cell],
        every: Sequence[Cell],
        aptness: Callable[[Cell], float] = lambda cell: cell.time.value,
    ) -> None:
        """With none chosen it is the most apt, by default the slowest, of those that are timed on the most cases."""
        every = [cell for cell in every if cell.row.tuning != "trial"]
        known = [name for cell in every for name in _names(cell)]
        if chosen:
            wanted = [chosen] if chosen in known else [name.strip() for name in chosen.split(",")]
            for name in set(wanted).difference(known):
                raise unknown("baseline", name, (each for each in known if "@" not in each))
        else:
            wanted = _most_apt(shown, aptness)
        self._own_backend = not {cell.row.variant for cell in every}.isdisjoint(wanted)
        matching = [cell for cell in every if not set(wanted).isdisjoint(_names(cell))]
        self._candidates = grouped((cell for cell in matching if cell.timed), lambda cell: cell.problem)
        workloads = {cell.row.workload for cell in shown}
        rivals = [cell for cell in matching if cell.row.workload in workloads]
        present = [name for name in wanted if any(name in _names(cell) for cell in rivals)]
        self.name = " and ".join(present or wanted).replace("/", " ")
        if len(by(rivals, ["backend", "variant"])) > 1:
            self.name = f"{self.name} on each backend" if self._own_backend else f"the fastest of {self.name}"

    def of(self, cell: Cell) -> Cell | None:
        def distance(other: Cell) -> tuple[float, ...]:
            names = ("machine", "backend" if self._own_backend else "workload", "cold", "run")
            more_threads = other.row.threads > cell.row.threads
            return *(other[name] != cell[name] for name in names), more_threads, other.time.value

        return min(self._candidates.get(cell.problem, ()), key=distance, default=None)

    def speed_up(self, cell: Cell) -> Estimate | None:
        base = self.of(cell) if cell.timed else None
        return None if base is None else Estimate(1.0, 0, math.inf) if base is cell else base.time / cell.time


def _names(cell: Cell) -> list[str]:
    names = [cell.row.backend, cell.row.variant, f"{cell.row.backend}/{cell.row.variant}"]
    return [*names, *(f"{name}@{cell.row.threads}" for name in names)] if cell.row.variant else names[:1]


def _most_apt(cells: Sequence[Cell], aptness: Callable[[Cell], float]) -> list[str]:
    def standing(group: list[Cell]) -> tuple[int, float]:
        return len({cell.problem for cell in group}), statistics.geometric_mean(map(aptness, group))

    groups = by((cell for cell in cells if cell.timed), ["backend", "variant"])
    return ["/".join(max(groups, key=lambda key: standing(groups[key])))] if groups else []
