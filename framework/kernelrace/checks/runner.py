"""Every variant, with every setting of its knobs, on every specimen: plainly, and under its backend's sanitizer."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, NonNegativeInt, PositiveFloat, ValidationError

from kernelrace import implementations, machine
from kernelrace.checks.bench import Bench, Staged, Subject
from kernelrace.checks.samples import Samples, Specimen
from kernelrace.errors import InputError, describe, first_complaint, unknown
from kernelrace.jobs import find_workload
from kernelrace.race import probes
from kernelrace.race.options import DEFAULT_TIMEOUT_S, Options, options
from kernelrace.race.parcels import pack
from kernelrace.race.planning import backends_for, unprobed
from kernelrace.race.pool import Pool, Seat, own_path
from kernelrace.race.workers import Failed
from kernelrace.results import FAILURES, Status
from kernelrace.suite import Target, workloads_named
from kernelrace.workload import Workload

SANITIZED_THREADS = 3  # a share of work that divides unevenly, whatever the cores
SHRINKING_S = 30.0


class Effort(BaseModel):
    seed: NonNegativeInt = 0
    cases: NonNegativeInt = 50  # random ones
    seconds: PositiveFloat = 5.0  # for each subject, which leaves the largest cases out for a slow one
    case: str | None = None  # only this one

    @classmethod
    def of(cls, **given: Any) -> "Effort":
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise InputError(first_complaint(error)) from None


@dataclass(frozen=True)
class Verdict:
    workload: str
    backend: str
    status: Status
    reason: str = ""
    variant: str = ""
    threads: int = 1
    knobs: Mapping[str, Any] = field(default_factory=dict)
    sanitizer: str = ""
    passed: int = 0
    left_out: int = 0  # for want of time
    case: str = ""  # the smallest that fails
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.status in FAILURES and not (self.status == "mismatch" and unprobed(self.backend).peer)


def verdicts(target: Target, given: Mapping[str, Any], chosen: Options, effort: Effort) -> Iterator[Verdict]:
    workloads = [find_workload(target)] if isinstance(target, type) else workloads_named(str(target))
    known = [name for workload in workloads for name in workload.declared_fields]
    for name in given.keys() - known:
        raise unknown("field", name, known)
    with Pool() as pool:
        plans = {workload: list(_subjects(workload, chosen, pool)) for workload in workloads}
        subjects = [each for plan in plans.values() for each in plan if isinstance(each, Subject)]
        for kind, wanted, names in (
            ("variant", chosen.selection.variants, [each.variant for each in subjects]),
            ("knob", chosen.selection.knobs, [name for each in subjects for name in each.knobs]),
        ):
            for name in set(wanted or ()) - set(names) if subjects else ():
                raise unknown(kind, name, names)
        for workload, plan in plans.items():
            own = {name: value for name, value in given.items() if name in workload.declared_fields}
            examiner = _Examiner(workload, own, effort, Bench(workload, pool, chosen.timeout))
            for each in plan:
                if isinstance(each, Verdict):
                    yield each
                elif each.variant in (chosen.selection.variants or [each.variant]):
                    yield examiner.examine(each)


def _subjects(workload: type[Workload], chosen: Options, pool: Pool) -> Iterator[Subject | Verdict]:
    selection = chosen.selection
    for name in backends_for(workload, selection):
        backend = unprobed(name)
        for sanitizer in (None, *filter(None, [backend.sanitizer()])):
            device = chosen.device_for(name) if backend.has_devices and not sanitizer else None
            probe = probes.probe(pool, name, device, bool(sanitizer))
            blank = Verdict(
                workload.name, name, "unavailable", probe.text, sanitizer=sanitizer.name if sanitizer else ""
            )
            try:
                variants = implementations.find(workload, backend.targets) if probe.available else {}
            except InputError as error:
                yield replace(blank, status="error", reason=str(error))
                break
            if not variants:
                yield (
                    replace(blank, status="unsupported", reason="it has no implementation")
                    if probe.available
                    else blank
                )
            usual = SANITIZED_THREADS if sanitizer else machine.usable_cores()
            for variant, each in variants.items():
                for threads in (selection.threads or [usual]) if probe.threaded and each.threaded else [1]:
                    seat = Seat(own_path(), name, threads, device, bool(sanitizer))
                    for knobs in each.sweep(selection.knobs or {}, every=True):
                        yield Subject(seat, variant, knobs, pack((each, knobs)), sanitizer)


class _Examiner:
    def __init__(self, workload: type[Workload], given: Mapping[str, Any], effort: Effort, bench: Bench) -> None:
        self._workload, self._effort, self._bench = workload, effort, bench
        try:
            self._samples = Samples(workload, given, effort.seed, effort.cases)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{workload.name} cannot make its cases: {describe(error)}") from error
        specimens = [self._samples.named(effort.case)] if effort.case else self._samples.specimens.values()
        staged = [(each, found) for each in specimens if (found := bench.stage(each))]
        if not staged:
            raise InputError(f"{workload.name} accepts none of the cases")
        self._staged = sorted(staged, key=lambda pair: pair[1].size)

    def examine(self, subject: Subject) -> Verdict:
        """The smallest cases come first. Those that would outlast the subject's time are left out."""
        seat, sanitizer = subject.seat, subject.sanitizer.name if subject.sanitizer else ""
        blank = Verdict(
            self._workload.name,
            seat.backend or "",
            "verified",
            "",
            subject.variant,
            seat.threads,
            subject.knobs,
            sanitizer,
        )
        left_s, pace, passed, left_out, declined = self._effort.seconds, 0.0, 0, 0, ""
        for specimen, staged in self._staged:
            if passed > 2 and pace * staged.size > left_s:
                left_out += 1
                continue
            outcome = self._bench.attempt(subject, staged)
            if not isinstance(outcome, Failed):
                left_s, pace, passed = left_s - outcome, outcome / staged.size, passed + 1
            elif outcome.status in FAILURES:
                specimen, outcome = self._shrink(subject, specimen, outcome)
                found = {"reason": outcome.reason, "case": specimen.name, "fields": specimen.fields}
                return replace(blank, status=outcome.status, passed=passed, **found)  # type: ignore[arg-type]
            else:
                declined = outcome.reason
        if not passed:
            return replace(blank, status="unsupported", reason=declined)
        return replace(blank, passed=passed, left_out=left_out)

    def _fails(self, subject: Subject, staged: Staged | None, like: Failed) -> Failed | None:
        outcome = self._bench.attempt(subject, staged) if staged else None
        return outcome if isinstance(outcome, Failed) and outcome.status == like.status else None

    def _shrink(self, subject: Subject, specimen: Specimen, failure: Failed) -> tuple[Specimen, Failed]:
        """Take the first smaller case that fails too, until there is none. A new worker must confirm the last."""
        smallest, deadline = specimen, time.perf_counter() + SHRINKING_S
        shrinking = failure.status != "timeout" and not self._effort.case
        while shrinking:
            shrinking = False
            for smaller in self._samples.smaller(smallest):
                if time.perf_counter() > deadline:
                    break
                if self._fails(subject, self._bench.stage(smaller), failure):
                    smallest, shrinking = smaller, True
                    break
        self._bench.renew(subject)
        confirmed = smallest is not specimen and self._fails(subject, self._bench.stage(smallest), failure)
        self._bench.renew(subject)
        return (smallest, confirmed) if confirmed else (specimen, failure)


def check(
    target: Target,
    /,
    *,
    backends: str | Sequence[str] | None = None,
    variants: str | Sequence[str] | None = None,
    threads: int | Sequence[int] | None = None,
    knobs: Mapping[str, Any] | None = None,
    device: str | int | Sequence[str] | None = None,
    timeout: float = DEFAULT_TIMEOUT_S,
    seed: int | None = None,
    cases: int | None = None,
    seconds: float | None = None,
    case: str | None = None,
    **fields: Any,
) -> list[Verdict]:
    """Try a workload's variants, or those of a `.py` file, on edge cases and seeded random small ones."""
    chosen = options(backends=backends, variants=variants, threads=threads, knobs=knobs, device=device, timeout=timeout)
    return list(verdicts(target, fields, chosen, Effort.of(seed=seed, cases=cases, seconds=seconds, case=case)))
