"""Finding the runs of cases that differ in one number only."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernelrace_reports.cells import Cell, by, grouped, is_number, varies

FEWEST_POINTS = 3  # for a sweep that nobody has named


class Sweep(NamedTuple):
    x: str
    fixed: str  # the other fields that vary in the results, as they stand here
    cells: list[Cell]

    @property
    def title(self) -> str:
        return f"{self.cells[0].row.workload} over {self.x}" + (self.fixed and f", {self.fixed}")


def sweeps(cells: Sequence[Cell], x: str | None) -> Iterator[Sweep]:
    """Of one workload. Where no field is swept, as over a folder of files, the size is the count of operations."""
    cases = [group[0] for group in by(cells, ["case"]).values()]
    varying = [n for n in dict.fromkeys(n for case in cases for n in case.parameters) if varies(cases, n)]
    seen: set[frozenset[str]] = set()
    for name in [x] if x else [*(n for n in varying if not n.endswith(".seed")), "operations"]:
        if name == "operations" and seen:
            return
        others = [other for other in varying if other != name and varies(cases, other, [name])]
        points = (cell for cell in cells if is_number(cell[name]) and (cell[name] or name != "operations"))
        for key, group in grouped(points, lambda c: tuple(map(c.parameters.get, others))).items():  # noqa: B023
            members, sizes = frozenset(cell["case"] for cell in group), {cell[name] for cell in group}
            if len(sizes) == len(members) >= (2 if x else FEWEST_POINTS) and members not in seen:
                seen.add(members)
                fixed = " ".join(f"{n}={value}" for n, value in zip(others, key, strict=True) if value is not None)
                yield Sweep(name, fixed, sorted(group, key=lambda cell: cell[name]))
