"""Planning: which cells a case has, and which of them are decided without running."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kernelrace import implementations, machine, plugins
from kernelrace.backend import load_backend
from kernelrace.errors import InputError, unknown
from kernelrace.implementations import Implementation
from kernelrace.race.cases import StagedCase, as_scalar
from kernelrace.race.probes import Probe
from kernelrace.results import Row, Status

FEWEST_CALLS = 3  # one to verify, one on other values, one to time


@dataclass(frozen=True)
class Cell:
    case: StagedCase
    backend: str
    variant: str = ""
    threads: int = 1
    knobs: Mapping[str, Any] = field(default_factory=dict)
    implementation: Implementation | None = None
    verdict: tuple[Status, str] | None = None  # set if it will not be run

    @property
    def id(self) -> str:
        settings = [f"threads={self.threads}", *(f"{name}={value}" for name, value in self.knobs.items())]
        parts = [self.case.workload.name, self.case.name, self.backend, self.variant, ",".join(settings)]
        return "/".join(filter(None, parts))

    def row(self, status: Status, reason: str = "", /, **measured: Any) -> Row:
        home = Path.home()
        return Row(
            id=self.id,
            workload=self.case.workload.name,
            case=self.case.name,
            variant=self.variant,
            backend=self.backend,
            threads=self.threads,
            status=status,
            reason=reason.replace(str(home), "~") if home.name else reason,  # results get published
            unit=next(iter(self.case.work)),
            fields=self.case.scalars,
            knobs={name: as_scalar(value) for name, value in self.knobs.items()},
            **measured,
        )


class Planner:
    def __init__(self, probe: Callable[[str], Probe], timeout: float) -> None:
        self._probe, self._timeout = probe, timeout
        self._variants: list[str] = []  # every one met, selected or not

    def plan(self, cases: Sequence[StagedCase]) -> list[Cell]:
        cells = [cell for case in cases for name in _backends(case) for cell in self._cells(case, name)]
        # A backend that cannot be imported may have any name, so names are only checked against a full list.
        for case in cases if self._variants else ():
            for variant in case.selection.variants or ():
                if variant not in self._variants:
                    raise unknown("variant", variant, self._variants)
            knobs = [name for cell in cells for name in cell.knobs]
            for knob in case.selection.knobs or ():
                if knob not in knobs:
                    raise unknown("knob", knob, knobs)
        if not cells:
            raise InputError("nothing to run: no implementation fits the chosen backends and variants")
        return list({cell.id: cell for cell in cells}.values())

    def _cells(self, case: StagedCase, backend: str) -> Iterator[Cell]:
        probe, selection = self._probe(backend), case.selection
        if not probe.available:
            yield Cell(case, backend, verdict=("unavailable", probe.text))
            return
        try:
            variants = implementations.find(case.workload, load_backend(backend).targets)
        except InputError as error:
            yield Cell(case, backend, verdict=("error", str(error)))
            return
        if not variants:
            yield Cell(case, backend, verdict=("unsupported", "it has no implementation for this backend"))
        self._variants += variants
        for variant, implementation in variants.items():
            if selection.variants and variant not in selection.variants:
                continue
            threaded = probe.threaded and implementation.threaded
            for threads in (selection.threads or [machine.usable_cores()]) if threaded else [1]:
                verdict = self._skip(case, (implementation.pace or probe.pace or 0) * threads)
                for knobs in _settings(implementation, selection.knobs or {}):
                    yield Cell(case, backend, variant, threads, knobs, implementation, verdict)

    def _skip(self, case: StagedCase, pace: float) -> tuple[Status, str] | None:
        if not pace or (needed := FEWEST_CALLS * case.operations / pace) <= self._timeout:
            return None
        return "skipped", f"it would take about {needed:,.0f} s, and --timeout is {self._timeout:g} s"


def _backends(case: StagedCase) -> list[str]:
    """Those chosen, or else every one for which the workload has an implementation."""
    installed, targets = plugins.names("backend"), implementations.targets(case.workload)
    if case.selection.backends:
        for name in case.selection.backends:
            if name not in installed:
                raise unknown("backend", name, installed)
        return case.selection.backends
    runs = {name: _targets(name) for name in installed}
    known = [target for its_targets in runs.values() for target in its_targets]
    # A plugin may ship code for a backend that is not installed. Anywhere else, that name is a slip.
    for target in targets:
        if target not in known and target not in plugins.implemented_targets(case.workload.name):
            raise unknown("backend", target, known)
    return [name for name in installed if not set(runs[name]).isdisjoint(targets)]


def _targets(backend: str) -> Sequence[str]:
    try:
        return load_backend(backend).targets
    except InputError:
        return [backend]  # its probe will say what is wrong with it


def _settings(implementation: Implementation, chosen: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Every combination of the values chosen for the knobs that this implementation has."""
    swept = {k: v if isinstance(v, list) else [v] for k, v in chosen.items() if k in implementation.knobs}
    for values in itertools.product(*swept.values()):
        yield implementation.settings(dict(zip(swept, values, strict=True)))
