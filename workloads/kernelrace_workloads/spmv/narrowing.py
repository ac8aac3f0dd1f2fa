"""The fewest bytes that hold a matrix's values exactly."""

from typing import Any

import numpy as np
from numba import uint64

from kernelrace_backends.numba.jit import jit
from kernelrace_workloads.arrays import Bytes, Floats, Ints

TABLE_FROM = 2_000_000  # entries. A lookup costs more than it saves while the matrix is in the caches
_SLOTS = 4096


def narrowed(values: Floats, tables: bool = True) -> tuple[Any, Floats | None]:
    """Small integers, places in a table that begins with zero, float32, or the values themselves."""
    if (small := _exactly(values, np.int8)) is not None:
        return small, None
    if tables and len(values) >= TABLE_FROM:
        codes, table = np.empty(len(values), np.uint8), np.zeros(256, values.dtype)
        if _tabulate(values.view(f"u{values.itemsize}"), codes, table.view(f"u{values.itemsize}")):
            return codes, table
    single = _exactly(values, np.float32)
    return values if single is None else single, None


def _exactly(values: Floats, dtype: type) -> Any:
    with np.errstate(invalid="ignore", over="ignore"):
        for tried in (values[:: len(values) // 256 + 1], values):
            narrow: Any = tried.astype(dtype, copy=False)
            if not np.array_equal(narrow, tried):
                return None
    return narrow


@jit
def _tabulate(values: Ints, codes: Bytes, table: Ints) -> bool:
    """By their bits. Returns whether the table had room."""
    slots, used = np.full(_SLOTS, -1, np.int16), 1
    slots[0] = 0
    for n, value in enumerate(values):
        slot = np.int64(uint64(value) * uint64(0x9E3779B97F4A7C15) >> uint64(52))
        while slots[slot] >= 0 and table[slots[slot]] != value:
            slot = (slot + 1) % _SLOTS
        if slots[slot] < 0:
            if used == len(table):
                return False
            slots[slot], table[used], used = used, value, used + 1
        codes[n] = slots[slot]
    return True
