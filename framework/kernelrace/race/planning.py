"""Planning: which cells a target has, and which of them are decided without running."""

import difflib
import functools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from kernelrace import fingerprints, implementations, plugins
from kernelrace.backend import Backend, load_backend
from kernelrace.errors import InputError, unknown
from kernelrace.implementations import Implementation
from kernelrace.pieces import launch
from kernelrace.pieces.jobs import WHOLE, Spread
from kernelrace.provenance import anonymous
from kernelrace.race import probes
from kernelrace.race.cases import StagedCase, as_scalar, stage
from kernelrace.race.cells import Cell
from kernelrace.race.options import Options
from kernelrace.race.parcels import pack
from kernelrace.race.pool import Pool, Seat, own_path
from kernelrace.results import Row, Status
from kernelrace.suite import CaseSpec, Selection
from kernelrace.workload import Workload

FEWEST_CALLS = 5  # two rounds of one call to verify and one to time, and one call on other values


class Plan(NamedTuple):
    cells: list[Cell]
    backends: dict[str, str]  # the description of each available one


def plan(specs: Sequence[CaseSpec], options: Options, pool: Pool, folder: Path) -> Plan:
    """Load the cases into files under `folder`, probe the backends that they need, and list the cells."""
    chosen = [replace(spec, selection=options.selection.over(spec.selection)) for spec in specs]
    planner = _Planner(options, pool)
    cells = planner.plan(stage(chosen, Path(tempfile.mkdtemp(dir=folder))))
    return Plan(cells, {name: anonymous(probe.text) for name, probe in planner.probes.items() if probe.available})


class _Planner:
    def __init__(self, options: Options, pool: Pool) -> None:
        self._options, self._pool, self._path = options, pool, own_path()
        self.probes: dict[str, probes.Probe] = {}
        self._variants: list[str] = []  # every one met, selected or not

    def plan(self, cases: Sequence[StagedCase]) -> list[Cell]:
        cells = [
            cell
            for case in cases
            for name in backends_for(case.workload, case.selection)
            for cell in self._cells(case, name)
        ]
        knobs = [name for cell in cells for name in cell.blank.knobs]
        for case in cases if self._variants else ():
            self._check_names(case, "variant", self._variants)
            self._check_names(case, "knob", knobs)
        if not cells:
            raise InputError("nothing to run: no implementation fits the chosen backends and variants")
        self._check_devices()
        return list({cell.id: cell for cell in cells}.values())

    def _check_names(self, case: StagedCase, kind: str, known: Sequence[str]) -> None:
        """A suite may name what only a backend outside this run has. That is no slip, unless it looks like one."""
        running = (unprobed(name).targets for name, probe in self.probes.items() if probe.available)
        unseen = set(implementations.targets(case.workload)).difference(*running)
        lenient = unseen and not getattr(self._options.selection, f"{kind}s")
        for name in getattr(case.selection, f"{kind}s") or ():
            if name not in known and (not lenient or difflib.get_close_matches(name, known, cutoff=0.65)):
                raise unknown(kind, name, known)

    def _check_devices(self) -> None:
        for choice in self._options.device:
            prefix = choice.rpartition(":")[0]
            asked = {name: probe for name, probe in self.probes.items() if self._device(name) and prefix in ("", name)}
            if not any(probe.available for probe in asked.values()):
                causes = "; ".join(f"{name}: {probe.text}" for name, probe in asked.items())
                raise InputError(
                    f"no device fits {choice!r}: {causes or 'no backend of this race has a choice of them'}"
                )

    def _device(self, backend: str) -> str | None:
        return self._options.device_for(backend) if unprobed(backend).has_devices else None

    def _cells(self, case: StagedCase, backend: str) -> Iterator[Cell]:
        if backend not in self.probes:
            self.probes[backend] = probes.probe(self._pool, backend, self._device(backend))
        probe, selection = self.probes[backend], case.selection
        if not probe.available:
            yield self._cell(case, backend, "unavailable", probe.text)
            return
        try:
            variants = implementations.find(case.workload, load_backend(backend).targets)
        except InputError as error:
            yield self._cell(case, backend, "error", str(error))
            return
        if not variants:
            yield self._cell(case, backend, "unsupported", "it has no implementation for this backend")
        for module, problem in implementations.broken(case.workload, load_backend(backend).targets).items():
            yield self._cell(case, backend, "unavailable", problem, variant=module)
        self._variants += variants
        for variant, implementation in variants.items():
            if selection.variants and variant not in selection.variants:
                continue
            for threads, spread in _workers(selection, probe.threaded and implementation.threaded):
                reason = self._too_slow(case, (implementation.pace or probe.pace or 0) * threads * spread.ranks)
                cell = functools.partial(self._cell, case, backend, "skipped", reason, implementation, threads, spread)
                settings = implementation.sweep(selection.knobs or {}, bool(selection.tune))
                if selection.tune and len(settings) > 1:
                    trials = tuple(cell(knobs, "trial") for knobs in settings)
                    yield from (*trials, replace(cell(settings[0], "best"), trials=trials))
                else:
                    yield from map(cell, settings)

    def _too_slow(self, case: StagedCase, pace: float) -> str:
        if not pace or (needed := FEWEST_CALLS * case.operations / pace) <= self._options.timeout:
            return ""
        return f"it would take about {needed:,.0f} s, and --timeout is {self._options.timeout:g} s"

    def _cell(
        self,
        case: StagedCase,
        backend: str,
        status: Status,
        reason: str,
        implementation: Implementation | None = None,
        threads: int = 1,
        spread: Spread = WHOLE,
        knobs: Mapping[str, Any] | None = None,
        tuning: Literal["trial", "best"] | None = None,
        variant: str = "",
    ) -> Cell:
        """It is run unless there is a reason."""
        packed = code = None
        if implementation and not reason:
            try:
                packed, code = pack((implementation, knobs)), fingerprints.of_function(implementation.set_up)
            except Exception as error:
                status, reason = "error", f"it cannot be sent to a worker process: {error}"
        device, cold, variant = self._device(backend), self._options.cold, getattr(implementation, "variant", variant)
        shown = {name: as_scalar(value) for name, value in (knobs or {}).items()}
        in_id = {} if tuning == "best" else shown  # whichever setting wins, `compare` matches the two bests
        unusual = {name: value for name, value in spread._asdict().items() if value != getattr(WHOLE, name)}
        settings = {"threads": threads, **unusual, **in_id, "device": device, "cold": cold or None, "tuning": tuning}
        listed = ",".join(f"{name}={value}" for name, value in settings.items() if value is not None)
        blank = Row(
            id="/".join(filter(None, [case.workload.name, case.name, backend, variant, listed])),
            workload=case.workload.name,
            case=case.name,
            variant=variant,
            backend=backend,
            threads=threads,
            ranks=unusual.pop("ranks", 1),
            cold=cold,
            device=device,
            tuning=tuning,
            peer=unprobed(backend).peer,
            status=status,
            reason=anonymous(reason),
            unit=next(iter(case.work)),
            operations=case.operations,
            features=case.features,
            given=case.given,
            fields=case.scalars,
            knobs=shown | unusual,
            inputs=case.sources,
            code=code,
        )
        return Cell(
            blank, Seat(self._path, backend, threads, device), case.file, case.digest, case.work, packed, spread
        )


def _workers(selection: Selection, threaded: bool) -> Iterator[tuple[int, Spread]]:
    for ranks in selection.ranks or [1]:
        for hand_out in (ranks > 1 and selection.hand_out) or [WHOLE.hand_out]:
            for threads in (selection.threads or [launch.cores_a_rank(ranks)]) if threaded else [1]:
                yield threads, Spread(ranks, hand_out, selection.memory and int(selection.memory))


def backends_for(workload: type[Workload], selection: Selection) -> list[str]:
    """Those chosen, or else every one for which the workload has an implementation."""
    installed, targets = plugins.names("backend"), implementations.targets(workload)
    if selection.backends:
        for name in selection.backends:
            if name not in installed:
                raise unknown("backend", name, installed)
        return selection.backends
    runs = {name: unprobed(name).targets for name in installed}
    known = [target for its_targets in runs.values() for target in its_targets]
    # A plugin may ship code for a backend that is not installed. Anywhere else, that name is a slip.
    for target in targets:
        if target not in known and target not in plugins.implemented_targets(workload.name):
            raise unknown("backend", target, known)
    return [name for name in installed if not set(runs[name]).isdisjoint(targets)]


def unprobed(name: str) -> Backend:
    try:
        return load_backend(name)
    except InputError:  # its probe will say what is wrong with it
        stand_in = Backend()
        stand_in.name = name
        return stand_in
