"""Selecting on the device, from a distance matrix that is made a batch of rows at a time."""

from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.gpu.sources import GROUP, joined

MATRIX_CELLS = 1 << 24  # 128 MB: enough threads for any GPU, in memory that every one has
ENOUGH_GROUPS = 1024  # to fill a large GPU
PICKING = Path(__file__).with_name("picking.cl")


def batches(rows: int, columns: int, multiple: int = 1) -> list[range]:
    size = max(1, MATRIX_CELLS // columns // multiple) * multiple
    return [range(first, min(first + size, rows)) for first in range(0, rows, size)]


class Selector:
    def __init__(self, device: Device) -> None:
        self._device, self._program = device, device.compile(joined(PICKING, Path(__file__).with_name("select.cl")))

    def room(self, rows: int, k: int) -> Record:
        return Record(index=self._device.empty((rows, k), np.int64), distance=self._device.empty((rows, k)))

    def select(self, matrix: Any, columns: int, batch: range, out: Record) -> None:
        """Fill the rows `batch` of `out` from the first rows of `matrix`."""
        k, rows, smallest = out.index.shape[1], len(batch), self._program.smallest
        slices, names = min(ENOUGH_GROUPS // rows, columns // (8 * max(GROUP, k))), out.index
        if slices > 1:
            lists = self.room(rows, slices * k)
            smallest(rows * slices * GROUP, matrix, columns, slices, k, False, names, 0, lists.distance, lists.index)
            matrix, columns, names = lists.distance, slices * k, lists.index
        smallest(rows * GROUP, matrix, columns, 1, k, slices > 1, names, batch.start, out.distance, out.index)
