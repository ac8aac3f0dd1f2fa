"""`solve` and `prepare`: one implementation in the calling process, without the harness."""

import contextlib
import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import PositiveInt

from kernelrace import implementations, plugins
from kernelrace.backend import Backend, load_backend
from kernelrace.device import Device
from kernelrace.errors import InputError, Unavailable, unknown
from kernelrace.fields import Field
from kernelrace.implementations import Implementation
from kernelrace.pieces import launch
from kernelrace.pieces.jobs import WHOLE, Memory, SplitJob, Spread
from kernelrace.workload import Workload

# The Interface's defaults. Where either is absent, the first one declared stands in.
DEFAULT_BACKEND, DEFAULT_VARIANT = "numba", "auto"
THREADS = Field.declared("threads", PositiveInt, None)
RANKS, MEMORY = Field.declared("ranks", PositiveInt, None), Field.declared("memory", Memory, None)


class Job:
    """A case that is converted and compiled once. Call it, with new per-call values or none."""

    def __init__(
        self, case: Workload, implementation: Implementation, device: Device, knobs: Mapping[str, Any]
    ) -> None:
        self.case, self.device = case, device
        self._mutable = {name for name, field in case.declared_fields.items() if field.mutable}
        with device.backend.bound():
            self.run = implementation.set_up(case, device, **implementation.settings(knobs))
            values = case.per_call_values()
            self._uploaded = {name: device.upload(values[name]) for name in values.keys() - self._mutable}
        if not callable(self.run):
            raise TypeError(f"{implementation.variant} must return the function to time, not its answer")
        self._direct = {name: value for name, value in values.items() if implementation.direct}

    def __call__(self, /, **values: Any) -> Any:
        for name, own in self._direct.items():
            new = values.get(name, own)
            alike = type(new) is np.ndarray and new.dtype is own.dtype and new.shape == own.shape
            if alike and new.strides == own.strides and len(values) == (name in values):
                return self.run(new)
        case = self.case.with_values(values) if values else self.case
        with self.device.backend.bound():
            arguments = self.arguments(case)
            return case.finish(self.download(self.run(*arguments), arguments))

    def arguments(self, case: Workload) -> list[Any]:
        """The per-call values of `case` on the device, with a fresh copy of each mutable one."""
        arguments = []
        for name, value in case.per_call_values().items():
            if name in self._mutable:
                arguments.append(self.device.upload(copy.deepcopy(value)))
            elif value is getattr(self.case, name):
                arguments.append(self._uploaded[name])
            else:
                arguments.append(self.device.upload(value))
        return arguments

    def close(self) -> None:
        """It holds nothing but memory."""

    @property
    def mutates(self) -> bool:
        return bool(self._mutable)

    def download(self, result: Any, arguments: list[Any]) -> Any:
        """The result on the host. A call that works in place need not return its one mutable field."""
        if result is None and len(self._mutable) == 1:
            named = zip(self.case.per_call_values(), arguments, strict=True)
            result = next(value for name, value in named if name in self._mutable)
        return self.device.download(result)


def find_workload(workload: str | type[Workload]) -> type[Workload]:
    """The class of an installed workload, to which `.on()` adds a variant."""
    found = workload if isinstance(workload, type) else plugins.load("workload", str(workload))
    if not (isinstance(found, type) and issubclass(found, Workload)):
        raise InputError(f"the workload {workload!r} is not a subclass of kernelrace.Workload")
    return found


@functools.cache
def _probed(name: str, device: str | None) -> Backend:
    backend = load_backend(name, device)
    if device and not backend.has_devices:
        raise InputError(f"the {name} backend has no choice of devices")
    try:
        backend.probe()
    except Unavailable as error:
        raise InputError(f"the {name} backend is unavailable: {error}") from error
    return backend


def default_backend(workload: type[Workload]) -> str:
    targets = implementations.targets(workload)
    if DEFAULT_BACKEND in targets:
        return DEFAULT_BACKEND
    problem = InputError(f"{workload.name} has no implementation for any installed backend")
    for target in targets:
        for name in plugins.names("backend"):
            try:
                if target in load_backend(name).targets:
                    return _probed(name, None).name
            except InputError as error:
                problem = error
    raise problem


def default_variant(declared: Sequence[str]) -> str:
    return DEFAULT_VARIANT if DEFAULT_VARIANT in declared else declared[0]


def chosen(
    case: Workload,
    backend: str | None = None,
    variant: str | None = None,
    threads: int | None = None,
    device: str | int | None = None,
    ranks: int = 1,
) -> tuple[Implementation, Device]:
    place = _probed(backend or default_backend(type(case)), None if device is None else str(device))
    variants = implementations.find(type(case), place.targets)
    if not variants:
        raise InputError(f"{case.name} has no implementation for the {place.name} backend")
    variant = variant or default_variant(list(variants))
    if variant not in variants:
        for problem in implementations.broken(type(case), place.targets).values():
            raise InputError(f"{case.name} has no variant {variant!r} on {place.name}, and {problem}")
        raise unknown(f"variant of {case.name} on {place.name}", variant, variants)
    limit = THREADS.load(threads) or launch.cores_a_rank(ranks)
    bound = place.with_threads(limit if place.threaded and variants[variant].threaded else 1)
    return variants[variant], Device(bound)


def spread_of(ranks: int | None = None, memory: int | str | None = None) -> Spread:
    return Spread(RANKS.load(ranks) or 1, memory=MEMORY.load(memory))


def set_up(
    case: Workload, implementation: Implementation, device: Device, knobs: Mapping[str, Any], spread: Spread
) -> Job | SplitJob:
    if spread.splits(case, device):
        return SplitJob(case, implementation, device, knobs, spread)
    return Job(case, implementation, device, knobs)


def make_job(
    case: Workload,
    backend: str | None = None,
    variant: str | None = None,
    threads: int | None = None,
    knobs: Mapping[str, Any] | None = None,
    device: str | int | None = None,
    spread: Spread = WHOLE,
    once: bool = False,
) -> Job | SplitJob:
    implementation, place = chosen(case, backend, variant, threads, device, spread.ranks)
    place.once = once
    return set_up(case, implementation, place, knobs or {}, spread)


def answer_once(case: Workload, spread: Spread, **choice: Any) -> Any:
    if spread.ranks == 1 or launch.world:
        with contextlib.closing(make_job(case, **choice, spread=spread, once=True)) as job:
            return job()
    from kernelrace.race.apart import answer_apart

    knobs = choice.pop("knobs") or {}
    return answer_apart(case, *chosen(case, **choice, ranks=spread.ranks), knobs, spread)


def prepare(
    workload: str | type[Workload],
    /,
    *,
    backend: str | None = None,
    variant: str | None = None,
    threads: int | None = None,
    knobs: Mapping[str, Any] | None = None,
    device: str | int | None = None,
    memory: int | str | None = None,
    **fields: Any,
) -> Job | SplitJob:
    """Set a case up once. The job keeps its own copy of the inputs, so later changes to them cannot reach it."""
    case = copy.deepcopy(find_workload(workload)(**fields))
    return make_job(case, backend, variant, threads, knobs, device, spread_of(memory=memory))


def solve(
    workload: str | type[Workload],
    /,
    *,
    backend: str | None = None,
    variant: str | None = None,
    threads: int | None = None,
    knobs: Mapping[str, Any] | None = None,
    device: str | int | None = None,
    ranks: int | None = None,
    memory: int | str | None = None,
    **fields: Any,
) -> Any:
    """The answer to one case."""
    choice = {"backend": backend, "variant": variant, "threads": threads, "knobs": knobs, "device": device}
    return answer_once(find_workload(workload)(**fields), spread_of(ranks, memory), **choice)
