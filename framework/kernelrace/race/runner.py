"""Running a race: plan its cells, schedule them, and keep the results file up to date as they finish."""

import importlib.metadata
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from kernelrace import peaks, provenance, suite
from kernelrace.errors import InputError
from kernelrace.provenance import Provenance
from kernelrace.race.cells import Cell
from kernelrace.race.commands import command_line
from kernelrace.race.options import DEFAULT_TIMEOUT_S, Options, options
from kernelrace.race.planning import plan
from kernelrace.race.pool import Pool
from kernelrace.race.schedule import Scheduler
from kernelrace.results import Results, load, set_aside
from kernelrace.suite import CaseSpec, Target
from kernelrace.views import Views

Progress = Callable[[Cell, int, int], None]  # takes the cell about to run, its round, and how many are unfinished


def new_results(backends: Mapping[str, str], commit: str | None) -> Results:
    results = Results(
        kernelrace=importlib.metadata.version("kernelrace"),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        provenance=Provenance(
            machine=provenance.machine(),
            backends=dict(backends),
            settings=provenance.settings(),
            commit=commit,
            seed=secrets.randbits(32),
        ),
    )
    results.provenance.peaks = peaks.fitting(peaks.stored(), results.provenance)
    return results


class Race:
    """A planned race. It owns worker processes and a scratch folder, so use it in a `with` block."""

    def __init__(self, specs: Sequence[CaseSpec], chosen: Options) -> None:
        self.options, self.pool = chosen, Pool()
        self._commands: list[str] = []
        self._views = Views()
        try:
            self.cells, self.backends = plan(specs, chosen, self.pool, self.pool.folder)
        except BaseException:
            self.close()
            raise

    @classmethod
    def of(cls, target: Target, fields: Mapping[str, Any], chosen: Options) -> Self:
        """Its results will hold the suite's tables and figures, and the command that repeats it."""
        specs = suite.expand(target, fields)
        command, views = command_line(target, fields, chosen, specs), suite.views_of(target)
        race = cls(specs, chosen)
        race._commands, race._views = [command] if command else [], views
        return race

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.pool.close()

    def begin(self, out: Path | None, resume: bool) -> tuple[Results, Path | None]:
        """The results to add to, and where the file that was at `out` has been moved, if it had to be."""
        results = new_results(self.backends, provenance.commit(Path()))
        results.views, results.provenance.commands = self._views, self._commands
        if not (resume and out and out.exists()):
            return results, set_aside(out) if out else None
        earlier, now = load(out), results.provenance
        was = earlier.provenance
        shared = was.backends.keys() & now.backends.keys()
        if (was.machine, was.settings) != (now.machine, now.settings) or any(
            was.backends[name] != now.backends[name] for name in shared
        ):
            raise InputError(f"cannot resume {out}: it was made on another machine, or with other runtimes or settings")
        was.backends |= now.backends
        was.commands, was.peaks = list(dict.fromkeys(was.commands + now.commands)), now.peaks or was.peaks
        earlier.views = earlier.views if self._views == Views() else self._views
        planned = {cell.id: cell.blank for cell in self.cells}
        stale = {
            row.id
            for row in earlier.cells
            if row.id in planned
            and not (row.code and row.code == planned[row.id].code and row.same_inputs(planned[row.id]))
        }
        moved = set_aside(out) if any(row.rounds and row.id in stale for row in earlier.cells) else None
        superseded = {(row.workload, row.case, row.backend) for row in planned.values()}
        earlier.cells = [
            row
            for row in earlier.cells
            if row.id not in stale and (row.variant or (row.workload, row.case, row.backend) not in superseded)
        ]
        return earlier, moved

    def run(self, results: Results, out: Path | None = None, progress: Progress = lambda *_: None) -> Results:
        """Run the cells that `results` lacks. `out` is rewritten, atomically, as each one finishes."""
        done, place = {row.id for row in results.cells}, {cell.id: n for n, cell in enumerate(self.cells)}
        cells = [cell for cell in self.cells if cell.id not in done]
        results.pending = [cell.id for cell in cells]
        scheduler = Scheduler(
            self.pool,
            self.options,
            results.provenance.seed or 0,
            lambda cell, number: progress(cell, number, len(results.pending)),
        )

        def record() -> None:
            results.cells.sort(key=lambda row: place.get(row.id, -1))
            results.provenance.libraries = dict(sorted((results.provenance.libraries | scheduler.libraries).items()))
            if out:
                results.save(out)

        record()
        for trials in (True, False):
            rows = {row.id: row for row in results.cells}
            stage = [cell.tuned(rows) for cell in cells if (cell.blank.tuning == "trial") == trials]
            for cell, row in scheduler.run(stage):
                results.cells.append(row)
                results.pending.remove(cell.id)
                if cell.implementation:
                    record()
        record()
        return results


def run(
    target: Target = suite.DEFAULT_SUITE,
    /,
    *,
    backends: str | Sequence[str] | None = None,
    variants: str | Sequence[str] | None = None,
    threads: int | Sequence[int] | None = None,
    ranks: int | Sequence[int] | None = None,
    hand_out: str | Sequence[str] | None = None,
    memory: int | str | None = None,
    knobs: Mapping[str, Any] | None = None,
    tune: bool | None = None,
    device: str | int | Sequence[str] | None = None,
    cold: bool = False,
    timeout: float = DEFAULT_TIMEOUT_S,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    **fields: Any,
) -> Results:
    """Verify and time a suite, a `.toml` or `.py` file, or one workload. A list or a glob sweeps a field."""
    if resume and out is None:
        raise InputError("resume needs out, the file to resume")
    selection = {"backends": backends, "variants": variants, "threads": threads, "knobs": knobs, "tune": tune}
    chosen = options(
        **selection, ranks=ranks, hand_out=hand_out, memory=memory, device=device, cold=cold, timeout=timeout
    )
    file = None if out is None else Path(out)
    with Race.of(target, fields, chosen) as race:
        return race.run(race.begin(file, resume)[0], file)
