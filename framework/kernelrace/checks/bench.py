"""Trying one variant on one specimen, in workers."""

import copy
import itertools
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kernelrace.backend import Sanitizer
from kernelrace.checks import cutting
from kernelrace.checks.samples import Specimen
from kernelrace.errors import InputError, Unsupported, describe
from kernelrace.race.measure import Task, verify
from kernelrace.race.parcels import fetch, store
from kernelrace.race.pool import Pool, Seat, own_path
from kernelrace.race.references import expected_of, reference_of
from kernelrace.race.workers import Failed
from kernelrace.results import Status
from kernelrace.workload import Workload

_NUDGES, _NUDGE = 3, 8  # how often the input is moved, and by how many units in the last place


@dataclass(frozen=True)
class Subject:
    """A variant with one setting of its knobs, in one kind of worker."""

    seat: Seat
    variant: str
    knobs: Mapping[str, Any]
    implementation: bytes
    sanitizer: Sanitizer | None


class Staged(NamedTuple):
    case_file: Path
    expected_file: Path
    size: float


def _expect(case_file: Path, expected_file: Path, doubtful: bool) -> str | None:
    """In a worker. Says why, if the case has no answer to hold a variant to."""
    case: Workload = fetch(case_file)
    try:
        with np.errstate(divide="raise", invalid="raise") if doubtful else np.errstate():
            expected = expected_of(case)
            other = case.with_values(expected.other_values)
            for seed in range(_NUDGES if doubtful else 0):
                for each, answer in ((case, expected.answer), (other, expected.other_answer)):
                    if answer is not None and each.disagreement(answer, reference_of(_nudged(each, seed))):
                        return "rounding decides its answer"
    except Exception as error:
        return f"the reference failed: {describe(error)}"
    store(expected, expected_file)
    return None


def _nudged(case: Workload, seed: int) -> Workload:
    """With every fraction moved in its last digits, and equal values still equal."""
    other = copy.deepcopy(case)
    for name in case.declared_fields:
        value = getattr(other, name)
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            distinct, which = np.unique(value, return_inverse=True)
            steps = np.random.default_rng(seed).integers(-_NUDGE, _NUDGE + 1, len(distinct)) * (distinct % 1 != 0)
            setattr(other, name, (distinct + np.spacing(distinct) * steps).astype(value.dtype)[which])
    return other


def _attempt(task: Task) -> float | tuple[Status, str]:
    """In a worker. A failure is returned, which keeps the worker and all that it has compiled."""
    try:
        return verify(task)
    except Failed as failure:
        return failure.status, failure.reason
    except Unsupported:
        raise
    except Exception as error:
        return "error", describe(error)


class Bench:
    def __init__(self, workload: type[Workload], pool: Pool, timeout: float) -> None:
        self._workload, self._pool, self._timeout = workload, pool, timeout
        self._staged: dict[str, Staged | None] = {}
        self._files = (pool.folder / f"{id(self)}-{number}" for number in itertools.count())

    def stage(self, specimen: Specimen) -> Staged | None:
        """None if it turns out not to be a case of the workload."""
        if specimen.name not in self._staged:
            try:
                self._staged[specimen.name] = self._stage(specimen)
            except Exception as error:
                if specimen.source == "declared":
                    cause = error if isinstance(error, InputError | Failed) else describe(error)
                    raise InputError(f"{self._workload.name}, case {specimen.name}: {cause}") from error
                self._staged[specimen.name] = None
        return self._staged[specimen.name]

    def _stage(self, specimen: Specimen) -> Staged:
        case, files = self._workload(**specimen.fields), (next(self._files), next(self._files))
        store(case, files[0])
        if problem := self._pool.ask(Seat(own_path()), self._timeout, _expect, *files, specimen.source == "cut"):
            raise InputError(problem)
        return Staged(*files, 1 + (case.operations() or sum(sum(cutting.shape(v)) for v in specimen.fields.values())))

    def attempt(self, subject: Subject, staged: Staged) -> float | Failed:
        """The seconds that it took, compiling apart, or what went wrong."""
        seat = subject.seat
        task = Task(seat, staged.case_file, staged.expected_file, subject.implementation, False, True)
        self._pool.start([seat])
        start = time.perf_counter()
        try:
            outcome = self._pool.ask(seat, self._timeout, _attempt, task)
        except Failed as failure:
            return failure
        if subject.sanitizer and (finding := subject.sanitizer.finding(self._pool.output(seat))):
            self._pool.dismiss([seat])
            return Failed("mismatch", finding)
        return Failed(*outcome) if isinstance(outcome, tuple) else time.perf_counter() - start - outcome

    def renew(self, subject: Subject) -> None:
        """Wrong code may have damaged its worker."""
        self._pool.dismiss([subject.seat])
