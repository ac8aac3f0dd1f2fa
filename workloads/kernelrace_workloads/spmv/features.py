"""What predicts the time of a product: the features of Benatia et al. (2016), and counts of what costs time."""

import numpy as np
from numba import uint32, uintp
from scipy.sparse import csr_array

from kernelrace import Study
from kernelrace_backends.numba.jit import jit
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.spmv.formats import hyb_width

_ROWS = ("entries", "rows", "mean_gap", "mean_length", "length_deviation")
STUDY = Study(
    features={
        "coo": ("entries", "rows", "mean_gap"),
        "csr": _ROWS,
        "csr-vector": _ROWS,
        "ell": ("ell_slots", *_ROWS[:3]),
        "hyb": (*_ROWS[:3], "hyb_slots", "hyb_coo_entries"),
    },
    limits={"ell": {"ell_fill": 3}},
)
_LINES = 1 << 9, 1 << 14  # of the first and second levels of a usual cache
_LENGTHS = 4, 8, 16, 32, 64  # at which a vectorised loop may take another path
_HISTORY = 1 << 12


def of(matrix: csr_array) -> dict[str, float]:
    (rows, columns), entries, size = matrix.shape, matrix.nnz, matrix.dtype.itemsize
    lengths = np.diff(matrix.indptr)
    width, longest = hyb_width(matrix), int(lengths.max(initial=0))
    length, counts = (
        np.unique(lengths, return_counts=True)
        if longest > rows
        else (np.arange(longest + 1), np.bincount(lengths, minlength=1))
    )
    span, changes, surprises, near, far = _walk(matrix.indptr, matrix.indices, 3 + (size == 4))
    mean, slots, in_coo = entries / max(1, rows), rows * longest, counts @ np.maximum(0, length - width)
    found = {
        "entries": entries,
        "rows": rows,
        "mean_gap": span / max(1, entries - np.count_nonzero(lengths)),
        "mean_length": mean,
        "length_deviation": np.sqrt(counts @ (length - mean) ** 2 / max(1, rows)),
        "ell_slots": slots,
        "ell_fill": slots / max(1, entries),
        "ell_width": longest,
        "hyb_slots": rows * width,
        "hyb_width": width,
        "hyb_coo_entries": in_coo,
        "hyb_coo_rows": counts @ (length > width),
        "columns": columns,
        "value_bytes": size,
        "filled_rows": counts @ (length > 0),
        "length_changes": changes,
        "surprises": surprises,
        "first_level_misses": near,
        "second_level_misses": far,
        "underflows": _underflows(matrix.data, 16 * np.finfo(matrix.dtype).tiny),
    }
    for name, positions in {"ell": longest, "hyb": width}.items():
        found |= {f"{name}_left_by_{step}": positions * (rows % step) for step in (4, 16)}
    for step in _LENGTHS:
        found |= {f"rows_from_{step}": counts @ (length >= step), f"left_by_{step}": counts @ (length % step)}
    found |= {f"entries_past_{step}": counts @ np.maximum(0, length - step) for step in (16, 256)}
    # A branch predictor learns a short run by heart, and a small matrix stays in a cache.
    found |= {f"surprises_past_{most}": max(0, surprises - most) for most in (2000, 8000)}
    for name, stored in {"csr": entries, "ell": slots, "hyb": rows * width + in_coo}.items():
        found |= {f"{name}_bytes_past_{mb}_mb": max(0, stored * (size + 4) - (mb << 20)) for mb in (1, 16)}
    return found


@jit
def _underflows(values: Floats, least: float) -> int:
    """The values whose products are likely to be subnormal, which many processors take a hundred cycles over."""
    count = 0
    for place in range(len(values)):
        count += (abs(values[place]) < least) & (values[place] != 0)
    return count


@jit
def _walk(starts: Ints, columns: Ints, line_bits: int) -> tuple[int, int, int, int, int]:
    """The spans of the rows; how often their length changes, and how often the three before do not foretell it; and
    the misses on x in two direct-mapped caches."""
    span = changes = surprises = near = far = last = history = 0
    foretold = np.zeros(_HISTORY, np.int32)
    for row in range(len(starts) - 1):
        length, slot = starts[row + 1] - starts[row], uintp(history * 0x9E3779B1 >> 24 & _HISTORY - 1)
        span += columns[starts[row + 1] - 1] - columns[starts[row]] if length else 0
        changes, surprises = changes + (length != last), surprises + (length != foretold[slot])
        last, foretold[slot], history = length, length, (history << 8 | length & 255) & 0xFFFFFF
    first, second = np.full(_LINES[0], -1, np.int32), np.full(_LINES[1], -1, np.int32)
    for column in columns:
        line = column >> line_bits
        near, far = (
            near + (first[uint32(line & _LINES[0] - 1)] != line),
            far + (second[uint32(line & _LINES[1] - 1)] != line),
        )
        first[uint32(line & _LINES[0] - 1)] = second[uint32(line & _LINES[1] - 1)] = line
    return span, changes, surprises, near, far
