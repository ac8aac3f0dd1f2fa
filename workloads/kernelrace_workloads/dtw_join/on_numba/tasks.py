"""What a kernel is given, and how it hands in the pairs that may belong to the answer."""

from typing import NamedTuple

from kernelrace_backends.numba.jit import inline
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.plan import Plan
from kernelrace_workloads.nearest import heap


class Job(NamedTuple):
    plan: Plan
    a: Floats
    b: Floats
    self_join: bool
    normalize: bool
    tuned: bool  # whether to go beyond the UCR cascade


class Task(NamedTuple):
    """Some queries, shortest first, against one slice of the series."""

    numbers: Ints
    offsets: Ints  # where each one's points begin, in arrays that hold them end to end
    top: bool
    # For each query, a heap of the `top` least distances that some window is known to be within, or else the
    # threshold alone. Either way no pair past the first can be in the answer.
    ceilings: Floats
    holders: Ints
    # The pairs handed in: the query's place in `numbers`, the window, and the least that its distance can be.
    queries: Ints
    starts: Ints
    floors: Floats
    removed: Ints  # by each stage


@inline
def offer(task: Task, found: int, query: int, start: int, floor: float, ceiling: float) -> int:
    if floor > task.ceilings[query, 0]:
        return found
    if task.top:
        heap.offer(task.ceilings[query], task.holders[query], ceiling, start)
    task.queries[found], task.starts[found], task.floors[found] = query, start, floor
    return found + 1
