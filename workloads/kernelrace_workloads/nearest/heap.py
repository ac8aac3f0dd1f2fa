"""The k nearest so far, as a max-heap in two arrays: the worst of them is at 0.

Start it with every distance infinite. Candidates may come in any order.
"""

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_workloads.arrays import Floats, Ints


@inline
def _nearer(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return distance < other_distance or (distance == other_distance and index < other_index)


@leaf
def _replace_worst(distances: Floats, indices: Ints, size: int, distance: float, index: int) -> None:
    place, child = 0, 1
    while child < size:
        if child + 1 < size and _nearer(distances[child], indices[child], distances[child + 1], indices[child + 1]):
            child += 1
        if not _nearer(distance, index, distances[child], indices[child]):
            break
        distances[place], indices[place] = distances[child], indices[child]
        place, child = child, 2 * child + 1
    distances[place], indices[place] = distance, index


@inline
def offer(distances: Floats, indices: Ints, distance: float, index: int) -> None:
    if _nearer(distance, index, distances[0], indices[0]):
        _replace_worst(distances, indices, len(distances), distance, index)


@leaf
def sort(distances: Floats, indices: Ints) -> None:
    """Turn the heap into a list with the nearest first."""
    for size in range(len(distances) - 1, 0, -1):
        distance, index = distances[size], indices[size]
        distances[size], indices[size] = distances[0], indices[0]
        _replace_worst(distances, indices, size, distance, index)


@leaf
def sort_each(distances: Floats, indices: Ints) -> None:
    for row in range(len(distances)):
        sort(distances[row], indices[row])
