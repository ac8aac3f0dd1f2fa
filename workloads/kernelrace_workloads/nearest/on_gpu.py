"""Selecting on the device, from a distance matrix that is made a batch of rows at a time."""

from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.gpu.sources import GROUP

MATRIX_CELLS = 1 << 24  # 128 MB: enough threads for any GPU, in memory that every one has


def batches(rows: int, columns: int) -> list[range]:
    size = max(1, MATRIX_CELLS // columns)
    return [range(first, min(first + size, rows)) for first in range(0, rows, size)]


class Selector:
    def __init__(self, device: Device) -> None:
        self._device, self._program = device, device.compile(Path(__file__).with_name("select.cl"))

    def room(self, rows: int, k: int) -> Record:
        return Record(index=self._device.empty((rows, k), np.int64), distance=self._device.empty((rows, k)))

    def select(self, matrix: Any, columns: int, batch: range, out: Record) -> None:
        """Fill the rows `batch` of `out` from the first rows of `matrix`."""
        k = out.index.shape[1]
        self._program.smallest(len(batch) * GROUP, matrix, columns, k, batch.start, out.distance, out.index)
