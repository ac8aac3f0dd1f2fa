"""Where a cell stands under its device's roofline."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernelrace import peaks
from kernelrace_reports.cells import Cell
from kernelrace_reports.labels import counted

NEEDS = (
    "a workload whose work() has GFLOP/s and GB/s, and the peaks that `kernelrace doctor` measures on the machine"
    " of the run"
)
NOTE = (
    "Operations and bytes are those that the workload declares. The roofs are measured, and the slope is that of"
    " main memory: data that stays in a cache, or is stored in fewer bytes, can pass it."
)


class Point(NamedTuple):
    cell: Cell
    device: str
    rate: float  # GFLOP/s
    traffic: float  # GB/s
    peak_rate: float
    bandwidth: float

    @property
    def intensity(self) -> float:
        return self.rate / self.traffic

    @property
    def share(self) -> float:
        return self.rate / min(self.peak_rate, self.intensity * self.bandwidth)


def points(cells: Sequence[Cell]) -> Iterator[Point]:
    stored = peaks.stored()
    for cell in cells:
        rates = {cell.row.unit: cell.row.throughput, **cell.row.notes}
        rate, traffic = rates.get("GFLOP/s"), rates.get("GB/s")
        if not (isinstance(rate, float) and isinstance(traffic, float) and rate and traffic):
            continue
        known = cell.provenance.peaks or peaks.fitting(stored, cell.provenance)
        own = [peak for peak in known if peak.backend == cell.row.backend]
        usable = [peak for peak in own or known if (own or peak.host) and peak.threads >= cell.row.threads]
        if peak := min(usable, key=lambda peak: peak.threads, default=None):
            dtype = "float32" if cell["dtype"] == "float32" or not peak.float64 else "float64"
            place = cell["machine"] if peak.host else peak.device.partition(", driver")[0]
            place += f", {counted(peak.threads, 'thread')}" * (peak.host or len(own) > 1)
            yield Point(cell, f"{place}, {dtype}", rate, traffic, getattr(peak, dtype), peak.bandwidth)
