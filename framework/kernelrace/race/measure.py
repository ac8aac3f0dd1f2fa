"""In a worker: one round of one cell, from set-up through verifying and timing to verifying again."""

import contextlib
import functools
import pickle
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import threadpoolctl

from kernelrace.backend import Backend
from kernelrace.device import Device
from kernelrace.errors import describe
from kernelrace.jobs import set_up
from kernelrace.pieces.jobs import WHOLE, Spread
from kernelrace.provenance import Scalar
from kernelrace.race import timing
from kernelrace.race.cases import as_scalar
from kernelrace.race.checking import CheckingDevice
from kernelrace.race.guard import InputGuard
from kernelrace.race.memory import Peak
from kernelrace.race.parcels import fetch
from kernelrace.race.pool import Seat, opened
from kernelrace.race.references import Expected
from kernelrace.race.workers import Failed
from kernelrace.workload import Sample, Workload


class Task(NamedTuple):
    seat: Seat
    case_file: Path
    expected_file: Path
    implementation: bytes
    cold: bool
    first_round: bool
    spread: Spread = WHOLE


class Costs(NamedTuple):
    """Of the set-up and the first call, named as in a row."""

    prepare_s: float
    upload_s: float
    download_s: float
    whole_s: float
    peak_bytes: int
    device_bytes: int


class Round(NamedTuple):
    samples: list[float]
    busy_cores: float
    costs: Costs
    compiling_s: float  # what compiling took in this round
    jit_s: float  # what a JIT would have taken with no cache
    builds: dict[str, float]  # the seconds for each program from `device.compile`, by its hash
    sampled: bool
    notes: dict[str, Scalar]
    quiet: bool  # whether the worker's threads came to rest afterwards


@contextlib.contextmanager
def _verified(task: Task) -> Iterator[tuple["_Trial", Workload, Expected]]:
    backend = opened(task.seat.backend, task.seat.device)[0].with_threads(task.seat.threads)
    case: Workload = fetch(task.case_file)
    expected: Expected = fetch(task.expected_file)
    with backend.bound(), contextlib.ExitStack() as stack:
        trial = _Trial(case, backend, task, stack)
        trial.check(case, expected.answer, trial.first_answer, "")
        if task.first_round and expected.other_values:
            other = case.with_values(expected.other_values)
            trial.guard.watch(other)
            answer = trial.answer(other, trial.call(other))
            trial.check(other, expected.other_answer, answer, f"with other {', '.join(expected.other_values)}: ")
        yield trial, case, expected


def verify(task: Task) -> float:
    """The checks of `measure` with no timing. Returns the seconds that went into compiling."""
    with _verified(task) as (trial, case, expected):
        trial.check(case, expected.answer, trial.answer(case, trial.call(case)), "on a later call: ")
    return trial.device.spent["compile"]


def measure(task: Task) -> Round:
    """Raises Failed, with the status `mismatch`, at the first check that does not pass."""
    with _verified(task) as (trial, case, expected):
        trial.device.note(**case.figures(trial.first_answer))
        trial.device.checking, trial.first_answer = False, None
        cpu, start = time.process_time(), time.perf_counter()
        samples, last = timing.take_samples(trial.time, trial.first_call_s)
        busy_cores = (time.process_time() - cpu) / (time.perf_counter() - start)
        trial.check(case, expected.answer, trial.answer(case, last), "after timing: ")
    device = trial.device
    notes = {name: as_scalar(value) for name, value in device.notes.items()}
    sampled, quiet = isinstance(expected.answer, Sample), timing.falls_quiet()
    return Round(
        samples, busy_cores, trial.costs, device.spent["compile"], device.jit_s, device.builds, sampled, notes, quiet
    )


def loaded_software() -> tuple[set[str], dict[str, str]]:
    """This worker's top-level modules, and its BLAS and OpenMP libraries with the kernels that they chose."""
    pools = {
        f"{Path(pool['filepath']).parent.name.partition('.')[0]} {pool['prefix']}"
        if Path(pool["filepath"]).parent.suffix == ".libs"
        else pool["prefix"]: " ".join(filter(None, [pool["version"], pool.get("architecture")]))
        for pool in threadpoolctl.threadpool_info()
    }
    return {name for name in sys.modules if "." not in name}, {name: text for name, text in pools.items() if text}


class _Malformed(NamedTuple):
    problem: str


class _Trial:
    """A job under watch. Making it sets it up and takes it from host input to host answer once."""

    def __init__(self, case: Workload, backend: Backend, task: Task, stack: contextlib.ExitStack) -> None:
        implementation, knobs = pickle.loads(task.implementation)
        # Pieces go from host to host, so the host's clock times them, and no copy of one is kept to be guarded.
        split = task.spread.splits(case, Device(backend))
        self._backend, self._cold, self._timer = (
            backend,
            task.cold,
            Backend.timer(backend) if split else backend.timer(),
        )
        self.guard = InputGuard(backend)
        self.guard.watch(case)
        device = self.device = CheckingDevice(
            backend, (lambda *_: None) if split else self.guard.on_upload, poison=task.first_round
        )
        if implementation.precision:
            vars(case)["held_to"] = implementation.precision
            device.note(held_to=implementation.precision)
        self._arguments: list[Any] = []
        self._download_s = 0.0
        with backend.watch_compiler(device.charge_jit):
            peak, start = Peak(), time.perf_counter()
            self.job = stack.enter_context(contextlib.closing(set_up(case, implementation, device, knobs, task.spread)))
            backend.wait(None)
            prepare_s = time.perf_counter() - start - sum(device.spent.values())
            result = self.call(case)
        self.first_call_s = time.perf_counter() - start - prepare_s - sum(device.spent.values())
        self.first_answer = self.answer(case, result)
        whole_s = time.perf_counter() - start - device.spent["compile"] - device.spent["poison"]
        self.costs = Costs(max(0, prepare_s), self._upload_s, self._download_s, whole_s, peak.rise(), device.peak_bytes)

    def call(self, case: Workload) -> Any:
        self._arguments = self.job.arguments(case)
        self._upload_s = self.device.spent["upload"]  # copies inside the call are part of its time instead
        result = self.job.run(*self._arguments)
        self._backend.wait(result)
        return result

    def answer(self, case: Workload, result: Any) -> Any:
        try:
            start = time.perf_counter()
            answer = self.job.download(result, self._arguments)
            self._download_s = time.perf_counter() - start
            return _Malformed("nothing was returned") if answer is None else case.finish(answer)
        except _MALFORMED as error:
            return _Malformed(f"the answer is malformed: {describe(error)}")

    def check(self, case: Workload, expected: Any, answer: Any, when: str) -> None:
        if name := self.guard.changed():
            raise Failed("mismatch", f"{when}it wrote to {name}, which is not declared mutable")
        try:
            problem = answer.problem if isinstance(answer, _Malformed) else case.disagreement(expected, answer)
        except _MALFORMED as error:
            problem = f"the answer is malformed: {describe(error)}"
        if problem:
            raise Failed("mismatch", when + problem)

    def time(self, number: int) -> tuple[float, Any]:
        """The seconds for `number` calls. Restoring mutable fields and clearing caches are outside the clock."""
        batches, size = (number, 1) if self.job.mutates or self._cold else (1, number)
        total, result = 0.0, None
        for _ in range(batches):
            self._arguments = self.job.arguments(self.job.case)
            if self._cold:
                self._backend.clear_caches()
            self._backend.wait(tuple(self._arguments))
            seconds, result = self._timer(functools.partial(self.job.run, *self._arguments), size)
            total += seconds
        return total, result


_MALFORMED = (AttributeError, IndexError, TypeError, ValueError)
