"""The value that a table or figure shows of each cell, and its unit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kernelrace import InputError, View
from kernelrace.display import SECONDS, figure, seconds
from kernelrace.uncertainty import Estimate
from kernelrace_reports.baselines import Baseline
from kernelrace_reports.cells import Cell, is_number, require_names
from kernelrace_reports.model import Entry

_BYTES = (("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("bytes", 1.0))
_COUNTS = (("trillion ", 1e12), ("billion ", 1e9), ("million ", 1e6), ("", 1.0))
_WIDEST = 1e5  # a time this many times the unit is too long to read, so each then gets its own


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    size: float  # of the unit. 0 where each value has its own
    of: Callable[[Cell], Estimate | float | None]
    sign: int  # 1 if more is better, -1 if less is, and 0 if neither
    of_time: bool = True  # whether it follows from the timed call
    mixed_units: bool = False
    absent: str = "not recorded"

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit and self.name else self.name or self.unit

    def text(self, value: float) -> str:
        if not self.size:
            return seconds(value)
        return f"{value:,}" if isinstance(value, int) and self.size == 1 else figure(value / self.size)

    def entry(self, cell: Cell) -> Entry:
        found = self.of(cell)
        if found is None:
            return Entry(self.absent)
        value, estimate = (found.value, found) if isinstance(found, Estimate) else (found, None)
        text = self.text(value) + f" {cell.row.unit}" * self.mixed_units
        return Entry(text, value, estimate, noisy=bool(estimate and cell.row.noisy))


def measure(view: View, cells: Sequence[Cell], every: Sequence[Cell]) -> Measure:
    name, timed = view.value or ("speed-up" if view.baseline else "time"), [cell for cell in cells if cell.timed]
    if name in ("speed-up", "speedup", "speed_up"):
        baseline = Baseline(view.baseline, cells, every)
        return Measure(f"speed-up over {baseline.name}", "", 1.0, baseline.speed_up, 1, absent="no baseline")
    if name in ("time", "median_s"):
        return Measure("time per call", *_time_unit([cell.time.value for cell in timed]), lambda cell: cell.time, -1)
    if name == "throughput":
        units = {cell.row.unit for cell in cells}
        word, size = _unit([cell.row.throughput or 0 for cell in timed], _COUNTS) if len(units) == 1 else ("", 1.0)
        unit = word + cells[0].row.unit if len(units) == 1 else ""
        return Measure("throughput", unit, size, _throughput, 1, mixed_units=len(units) > 1)
    name = "whole_s" if name == "whole" else name
    require_names(every, [] if name.endswith("_s") and hasattr(cells[0].row, name) else [name])
    if any(isinstance(cell[name], str) for cell in timed):
        raise InputError(f"{name} is text: use it in rows, columns or where, and not as the value")
    values = [cell[name] for cell in timed if is_number(cell[name])]
    unit, size, sign = "", 1.0, int(name.endswith("/s"))
    if name.endswith(("_s", "bytes")):
        (unit, size), sign = _time_unit(values) if name.endswith("_s") else _unit(values, _BYTES), -1
    title = name.removesuffix("_s") + " time" * name.endswith("_s")
    return Measure(title, unit, size, lambda cell: cell[name] if is_number(cell[name]) else None, sign, of_time=False)


def _throughput(cell: Cell) -> Estimate | float:
    return Estimate(cell.row.throughput, *cell.time.doubt) if cell.row.throughput else 0.0


def _unit(values: Sequence[float], units: Sequence[tuple[str, float]]) -> tuple[str, float]:
    """The largest in which the least value is still 0.1."""
    least = min(filter(None, values), default=1)
    return next((unit for unit in units if least >= unit[1] / 10), units[-1])


def _time_unit(values: Sequence[float]) -> tuple[str, float]:
    unit, size = _unit(values, SECONDS)
    return (unit, size) if max(values, default=0) < _WIDEST * size else ("", 0)
