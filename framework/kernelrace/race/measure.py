"""In a worker: one cell, from set-up through verifying and timing to verifying again."""

import functools
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kernelrace.backend import Backend
from kernelrace.device import CheckingDevice
from kernelrace.errors import describe
from kernelrace.implementations import Implementation
from kernelrace.jobs import Job
from kernelrace.race import probes
from kernelrace.race.cases import as_scalar
from kernelrace.race.guard import InputGuard
from kernelrace.race.parcels import fetch
from kernelrace.race.references import Expected
from kernelrace.race.timing import take_samples
from kernelrace.race.workers import Failed
from kernelrace.results import Scalar
from kernelrace.workload import Sample, Workload


class Task(NamedTuple):
    case_file: Path
    expected_file: Path
    backend: str
    threads: int
    implementation: Implementation
    knobs: Mapping[str, Any]
    timeout: float


class Measurement(NamedTuple):
    samples: list[float]
    sampled: bool
    phases: dict[str, float]
    notes: dict[str, Scalar]


def measure(task: Task) -> Measurement:
    """Raises Failed, with the status `mismatch`, at the first check that does not pass."""
    start = time.perf_counter()
    backend = probes.opened(task.backend)[0].with_threads(task.threads)
    case: Workload = fetch(task.case_file)
    expected: Expected = fetch(task.expected_file)
    with backend.limit_threads():
        trial = _Trial(case, backend, task)
        trial.check_call(case, expected.answer, "")
        phases = trial.phases()
        if expected.other_values:
            other = case.with_values(expected.other_values)
            trial.check_call(other, expected.other_answer, f"with other {', '.join(expected.other_values)}: ")
        trial.device.checking = False
        # Time is left for the last check, which costs no more than one of those before.
        samples, last = take_samples(trial.time, start + 0.9 * task.timeout - trial.check_s)
        trial.check(case, expected.answer, last, "after timing: ")
    notes = {name: as_scalar(value) for name, value in trial.device.notes.items()}
    return Measurement(samples, isinstance(expected.answer, Sample), phases, notes)


class _Trial:
    """A job under watch."""

    def __init__(self, case: Workload, backend: Backend, task: Task) -> None:
        self.backend, self.guard = backend, InputGuard(backend)
        self.guard.watch(case)
        self.device = CheckingDevice(backend, self.guard.on_upload)
        self.check_s = self.download_s = 0.0
        start = time.perf_counter()
        with self._watch_compiler():
            self.job = Job(case, task.implementation, self.device, task.knobs)
        backend.wait(None)
        self.prepare_s = max(0.0, time.perf_counter() - start - sum(self.device.spent.values()))
        self.arguments: list[Any] = []

    def _watch_compiler(self) -> Any:
        return self.backend.watch_compiler(functools.partial(self.device.charge, "compile"))

    def phases(self) -> dict[str, float]:
        return {
            "compile_s": self.device.spent["compile"],
            "prepare_s": self.prepare_s,
            "upload_s": self.upload_s,
            "download_s": self.download_s,
        }

    def check_call(self, case: Workload, expected: Any, when: str) -> None:
        self.guard.watch(case)
        self.arguments = self.job.arguments(case)
        self.upload_s = self.device.spent["upload"]  # copies inside the call are part of its time instead
        with self._watch_compiler():
            result = self.job.run(*self.arguments)
        self.backend.wait(result)
        self.check(case, expected, result, when)

    def check(self, case: Workload, expected: Any, result: Any, when: str) -> None:
        start = time.perf_counter()
        if name := self.guard.changed():
            raise Failed("mismatch", f"{when}it wrote to {name}, which is not declared mutable")
        try:
            before = time.perf_counter()
            answer = self.job.download(result, self.arguments)
            self.download_s = time.perf_counter() - before
            problem = case.disagreement(expected, case.finish(answer)) if answer is not None else _NOTHING
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            problem = f"the answer is malformed: {describe(error)}"
        if problem:
            raise Failed("mismatch", when + problem)
        self.check_s = max(self.check_s, time.perf_counter() - start)

    def time(self, number: int) -> tuple[float, Any]:
        """The seconds for `number` calls. Mutable fields are restored before each, outside the clock."""
        batches, size = (number, 1) if self.job.mutates else (1, number)
        total, result = 0.0, None
        for _ in range(batches):
            self.arguments = self.job.arguments(self.job.case)
            self.backend.wait(tuple(self.arguments))
            seconds, result = self.backend.time(functools.partial(self.job.run, *self.arguments), size)
            total += seconds
        return total, result


_NOTHING = "nothing was returned"
