"""A task's queries in float32, with their envelopes and the terms of their first bound."""

from typing import NamedTuple

import numpy as np

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba.tasks import Job, Task

COARSE_TERMS = 16  # or up to twice as many
_GRADES = 8  # terms are ordered by a counting sort into this many


class Queries(NamedTuple):
    centre: float
    unit: float  # a point is `centre + unit * value`
    values: Floats  # all of these hold the queries end to end
    lower: Floats  # the envelope: the least value that each column can meet
    upper: Floats
    # A term stands for a few neighbouring columns between the first and the last. The most telling come first.
    places: Ints
    term_means: Floats
    term_lower: Floats
    term_upper: Floats


@inline
def columns_a_term(length: int, tuned: bool) -> int:
    return max(1, (length - 2) // COARSE_TERMS) if tuned else 1


def prepare(job: Job, task: Task, exact: Floats) -> Queries:
    centre, unit = 0.0, 1.0
    if not job.normalize:
        centre = float(exact.max() / 2 + exact.min() / 2)
        unit = max(float(np.abs(exact - centre).max()), 1e-150) if exact.max() > exact.min() else 1.0
    values, (lower, upper, *terms) = ((exact - centre) / unit).astype(np.float32), np.empty((5, len(exact)), np.float32)
    queries = Queries(centre, unit, values, lower, upper, np.empty(len(exact), np.int32), *terms)
    _fill(job, task, queries, np.empty(len(exact) + _GRADES, np.int64), np.empty((3, len(exact))))
    return queries


@leaf
def _greatest(values: Floats, sign: float, lows: Ints, highs: Ints, queue: Ints, out: Floats) -> None:
    """Of `sign` times the values in each column's band. The queue holds those that may yet be the greatest."""
    head = tail = added = 0
    for j in range(len(values)):
        while added <= highs[j]:
            while tail > head and sign * values[queue[tail - 1]] <= sign * values[added]:
                tail -= 1
            queue[tail], tail, added = added, tail + 1, added + 1
        while queue[head] < lows[j]:
            head += 1
        out[j] = values[queue[head]]


@leaf
def _fill(job: Job, task: Task, queries: Queries, work: Ints, means: Floats) -> None:
    for n, number in enumerate(task.numbers):
        at, length, band = task.offsets[n], job.plan.lengths[number], job.plan.bands[number]
        values, lower, upper = queries.values[at : at + length], queries.lower[at:], queries.upper[at:]
        _greatest(values, -1.0, job.plan.lows[band:], job.plan.highs[band:], work, lower)
        _greatest(values, 1.0, job.plan.lows[band:], job.plan.highs[band:], work, upper)
        few, typical, reach = columns_a_term(length, job.tuned), 0.0, 1e-30
        terms, places, grades = max(0, length - 2) // few, work[:_GRADES], work[_GRADES:]
        for value in values:
            typical += value / length
        for term in range(terms):
            mean = low = high = 0.0
            for j in range(1 + term * few, 1 + (term + 1) * few):
                mean, low, high = mean + values[j], low + lower[j], high + upper[j]
            means[0, term], means[1, term], means[2, term] = mean / few, low / few, high / few
            reach = max(reach, abs(low / few - typical), abs(high / few - typical))
        for grade in range(_GRADES):
            places[grade] = 0
        for term in range(terms):  # the further a typical value lies inside a term's envelope, the less it tells
            inside = min(typical - means[1, term], means[2, term] - typical) / reach
            grades[term] = min(_GRADES - 1, max(0, int((inside + 1) * _GRADES / 2)))
            for later in range(grades[term] + 1, _GRADES):
                places[later] += 1
        for term in range(terms):
            place = at + places[grades[term]]
            places[grades[term]] += 1
            queries.places[place], queries.term_means[place] = 1 + term * few, means[0, term]
            queries.term_lower[place], queries.term_upper[place] = means[1, term], means[2, term]
