"""Running a race: plan its cells, give each to a worker, and collect the rows."""

import importlib.metadata
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveFloat, ValidationError

from kernelrace import machine, suite
from kernelrace.errors import InputError, first_complaint
from kernelrace.fields import Field
from kernelrace.race import probes
from kernelrace.race.cases import StagedCase, stage
from kernelrace.race.cells import Cell, Planner
from kernelrace.race.measure import Task, measure
from kernelrace.race.references import write_expected
from kernelrace.race.timing import summarise
from kernelrace.race.workers import START_LIMIT_S, Failed, Pool
from kernelrace.results import Results, Row, set_aside
from kernelrace.suite import Selection, Target

DEFAULT_TIMEOUT_S = 120.0
# A reference is plain code and is computed once for all cells, so it gets longer than any of them.
_REFERENCE_TIMEOUTS, _REFERENCE_LEAST_S = 5, 600.0
_TIMEOUT = Field.declared("timeout", PositiveFloat, DEFAULT_TIMEOUT_S)


class Race:
    """A planned race. It owns worker processes and a scratch folder, so use it in a `with` block."""

    def __init__(
        self,
        target: Target,
        fields: Mapping[str, Any],
        selection: Selection,
        timeout: float = DEFAULT_TIMEOUT_S,
    ) -> None:
        self._timeout = _TIMEOUT.load(timeout)
        specs = [replace(s, selection=selection.over(s.selection)) for s in suite.expand(target, fields)]
        self._scratch = tempfile.TemporaryDirectory(prefix="kernelrace-", ignore_cleanup_errors=True)
        self._pool = Pool(Path(self._scratch.name))
        self._probes: dict[str, probes.Probe] = {}
        self._references: dict[Path, Failed | None] = {}
        try:
            self.cells = Planner(self._probe, self._timeout).plan(stage(specs, Path(self._scratch.name)))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()
        self._scratch.cleanup()

    def _probe(self, backend: str) -> probes.Probe:
        if backend not in self._probes:
            self._probes[backend] = probes.probe(self._pool, backend)
        return self._probes[backend]

    def _expected(self, case: StagedCase) -> Path:
        file = case.file.with_suffix(".expected")
        if file not in self._references:
            self._references[file] = None
            limit = max(_REFERENCE_TIMEOUTS * self._timeout, _REFERENCE_LEAST_S)
            try:
                self._pool.ask(None, 0, limit, write_expected, case.file, case.digest, file)
            except Failed as failure:
                self._references[file] = Failed("error", f"the reference failed: {failure.reason}")
        if problem := self._references[file]:
            raise problem
        return file

    def run_cell(self, cell: Cell) -> Row:
        if cell.verdict:
            return cell.row(*cell.verdict)
        assert cell.implementation
        backend, threads, timeout = cell.backend, cell.threads, self._timeout
        try:
            expected = self._expected(cell.case)
            self._pool.ask(backend, threads, START_LIMIT_S, probes.probe_here, backend)
            task = Task(cell.case.file, expected, backend, threads, cell.implementation, cell.knobs, timeout)
            measured = self._pool.ask(backend, threads, timeout, measure, task)
        except Failed as failure:
            return cell.row(failure.status, failure.reason)
        median, low, high = summarise(measured.samples)
        (_, throughput), *other_rates = ((unit, amount / median) for unit, amount in cell.case.work.items())
        return cell.row(
            "verified",
            checked="sample" if measured.sampled else "full",
            median_s=median,
            low_s=low,
            high_s=high,
            throughput=throughput,
            notes=dict(other_rates) | measured.notes,
            rounds=[measured.samples],
            **measured.phases,
        )

    def run(self, out: Path | None = None, starting: Callable[[Cell], None] = lambda cell: None) -> Results:
        """Run every cell. `out` is rewritten as each case ends, and if the run is interrupted."""
        results = Results(
            kernelrace=importlib.metadata.version("kernelrace"),
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            machine=dict(machine.description()),
            backends={name: probe.text for name, probe in self._probes.items() if probe.available},
        )
        previous = None
        try:
            for cell in self.cells:
                if out and cell.case is not previous:
                    results.save(out)
                previous = cell.case
                starting(cell)
                results.cells.append(self.run_cell(cell))
        finally:
            if out:
                results.save(out)
        return results


def select(**choices: Any) -> Selection:
    """A selection from what a user typed, where one value may stand for a list of one."""
    try:
        return Selection.model_validate({k: [v] if isinstance(v, str | int) else v for k, v in choices.items()})
    except ValidationError as error:
        raise InputError(first_complaint(error)) from None


def run(
    target: Target = suite.DEFAULT_SUITE,
    /,
    *,
    backends: str | Sequence[str] | None = None,
    variants: str | Sequence[str] | None = None,
    threads: int | Sequence[int] | None = None,
    knobs: Mapping[str, Any] | None = None,
    timeout: float = DEFAULT_TIMEOUT_S,
    out: str | os.PathLike[str] | None = None,
    **fields: Any,
) -> Results:
    """Verify and time a suite, a `.toml` or `.py` file, or one workload. A list or a glob sweeps a field."""
    selection = select(backends=backends, variants=variants, threads=threads, knobs=knobs)
    with Race(target, fields, selection, timeout) as race:
        if out is not None:
            set_aside(Path(out))
        return race.run(None if out is None else Path(out))
