"""The vote. It follows from the neighbours alone, so every backend shares it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelrace_workloads.arrays import Ints


class Ballots(NamedTuple):
    candidates: NDArray[Any]  # the distinct labels, smallest first
    choices: Ints  # each training row's place among them


def ballots(labels: NDArray[Any]) -> Ballots:
    candidates, choices = np.unique(labels, return_inverse=True)
    try:
        numbers = candidates.astype(np.float64)
    except ValueError:
        return Ballots(candidates, choices)
    if not np.isfinite(numbers).all():
        return Ballots(candidates, choices)
    order = np.argsort(numbers, kind="stable")  # so that "9" comes before "10"
    return Ballots(candidates[order], np.argsort(order)[choices])


def vote(cast: Ballots, neighbours: Ints) -> NDArray[Any]:
    """In each sorted row of choices, the first of the longest runs wins."""
    choices = np.sort(cast.choices[neighbours], axis=1)
    places = np.arange(choices.shape[1])
    run_starts = np.where(np.diff(choices, axis=1, prepend=-1) != 0, places, 0)
    longest = np.argmax(places - np.maximum.accumulate(run_starts, axis=1), axis=1)
    return cast.candidates[choices[np.arange(len(choices)), longest]]


def accuracy(votes: NDArray[Any], truth: NDArray[Any]) -> float:
    """A file's labels are numbers only if all are, so one side may be numbers and the other text."""
    if {votes.dtype.kind, truth.dtype.kind} & set("SU"):
        votes, truth = votes.astype(str), truth.astype(str)
    return float(np.mean(votes == truth))
