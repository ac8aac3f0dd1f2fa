"""Moving points to where narrow arithmetic serves: about the origin, and about 1 in size.

A filter needs only that no distance grows by more than `scale`. Clipping to a box shortens distances, so outliers
need no room. For cosine, points are first brought to length 1, where a distance d is a chord of sqrt(2 d).
"""

from typing import NamedTuple

import numpy as np

from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.knn.workload import COSINE

_SAMPLE = 64  # rows, of which the extremes are passed over
_ROOM = 1.3  # the rest of the points reach about this much further than the sample
FLOAT_LIMIT = 1e12  # float32 can sum the squares of values up to this
UNDERFLOW = 1e-30  # more than float32 can lose in terms too small for it


class Frame(NamedTuple):
    metric: int
    centre: Floats
    scale: float
    limit: float


def sample(points: Floats, size: int) -> Floats:
    """Rows from all over, at a stride that no period in the data is likely to share."""
    return points if len(points) <= size else points[np.arange(size) * 2654435761 % len(points)]


def fit(points: Floats, metric: int, reach: float, limit: float) -> Frame:
    """Most values land within `reach`. Whole numbers stay whole if they can, so that rounding them loses nothing."""
    rows = sample(points, _SAMPLE).astype(np.float64)
    if metric == COSINE:
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    ordered, trim = np.sort(rows.T), int(len(rows) > 2)
    low, high = ordered[:, trim], ordered[:, -1 - trim]
    centre, width = (low + high) / 2, float((high - low).max()) or float(np.ptp(ordered)) or 1.0
    scale = 2 * reach / _ROOM / max(width, 1e-100)
    if reach > 1 and scale > 1 / _ROOM - 0.01 and np.array_equal(rows, np.rint(rows)):
        centre, scale = np.rint(centre), max(1.0, scale // 1)
    return Frame(metric, centre, scale, float(limit))


def margin(dims: int) -> float:
    """Rounding to float32, and a sum of `dims` terms, moves a score by less than this share of the points' sizes.

    A size is half the squared length, or for manhattan the 1-norm.
    """
    return min(1.0, (dims + 8) * 2.0**-23)


def in_singles(dims: int) -> tuple[float, float, float]:
    """The limit, the margin, and what underflow can lose."""
    return FLOAT_LIMIT, margin(dims), UNDERFLOW


def in_halves(dims: int) -> tuple[float, float, float]:
    """The same for float16 factors, each within 2^-11 of its size or 2^-25, and float32 sums that truncate."""
    return 6e4, 1.25 * 2.0**-10 + 4 * margin(dims), dims * 2.0**-36
