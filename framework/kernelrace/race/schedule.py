"""Rounds. In each, every unfinished cell of a block gets a turn, in shuffled order and in a new process.

A block is a run of whole cases. It is large enough that starting its workers costs each cell little, and small
enough that an interruption loses little.
"""

import itertools
import random
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernelrace import provenance
from kernelrace.pieces import launch
from kernelrace.race.apart import ask_here
from kernelrace.race.cells import Cell
from kernelrace.race.measure import Costs, Round, Task, loaded_software, measure
from kernelrace.race.options import Options
from kernelrace.race.pool import START_LIMIT_S, Pool, Seat
from kernelrace.race.references import write_expected
from kernelrace.race.workers import Failed
from kernelrace.results import Row
from kernelrace.uncertainty import Estimate

FEWEST_ROUNDS, USUAL_ROUNDS = 3, 6
TIGHT = 0.015  # from the usual number of rounds on, a cell stops once they pin its median down to this share
NOISY = 0.05  # and it is marked if they never get within this
CELL_BUDGET_S = 4.0  # of a cell's own turns, compiling apart
BLOCK_BUDGET_S, BLOCK_BUDGET_A_CELL_S = 12.0, 0.9  # whichever is more, for all its rounds
BLOCK_CELLS, BLOCK_FIRST_ROUND_S = 40, 20.0  # a block takes no further case once it has reached either
# A reference is plain code and is computed once for all cells, so it gets longer than any of them.
_REFERENCE_TIMEOUTS, _REFERENCE_LEAST_S = 5, 600.0

Progress = Callable[[Cell, int], None]  # told of each turn and its round's number before it starts


@dataclass(eq=False)
class _Standing:
    cell: Cell
    rounds: list[Round] = field(default_factory=list)
    spent_s: float = 0.0
    last_turn_s: float = 0.0

    @property
    def estimate(self) -> Estimate:
        return Estimate.of_rounds([each.samples for each in self.rounds])


class Scheduler:
    def __init__(self, pool: Pool, options: Options, seed: int, progress: Progress = lambda cell, number: None) -> None:
        self._pool, self._options, self._random, self._progress = pool, options, random.Random(seed), progress
        self._references: dict[Path, Failed | None] = {}
        self._builds: dict[str, float] = {}  # the first build of each program in this race, which no cache served
        self.libraries: dict[str, str] = {}

    def run(self, cells: Sequence[Cell]) -> Iterator[tuple[Cell, Row]]:
        """Each cell with its row, as it finishes. The cells of one case must stand together."""
        yield from ((cell, cell.blank) for cell in cells if not cell.implementation)
        runnable = (cell for cell in cells if cell.implementation)
        cases = deque(list(case) for _, case in itertools.groupby(runnable, lambda c: (c.blank.workload, c.blank.case)))
        while cases:
            yield from self._block(cases)

    def _block(self, cases: deque[list[Cell]]) -> Iterator[tuple[Cell, Row]]:
        open_: list[_Standing] = []
        size, start = 0, time.perf_counter()
        while cases and size < BLOCK_CELLS and time.perf_counter() - start < BLOCK_FIRST_ROUND_S:
            case = [_Standing(cell) for cell in cases.popleft()]
            size += len(case)
            playing = list(case)
            yield from self._round(case)
            open_ += case
            start += sum(each.compiling_s for standing in playing for each in standing.rounds)
        self._note_libraries({standing.cell.seat for standing in open_})
        budget = max(BLOCK_BUDGET_S, BLOCK_BUDGET_A_CELL_S * size)
        deadline = time.perf_counter() + budget - sum(standing.spent_s for standing in open_)
        spare_s = BLOCK_BUDGET_S
        while open_:
            self._pool.dismiss()
            began, playing = time.perf_counter(), list(open_)
            yield from self._round(open_)
            # A kernel with no disk cache compiles in every round, and would otherwise get the fewest.
            compiling_s = min(spare_s, sum(each.rounds[-1].compiling_s for each in playing))
            deadline, spare_s = deadline + compiling_s, spare_s - compiling_s
            # Another round would take about as long as this one.
            if 2 * time.perf_counter() - began > deadline:
                yield from ((s.cell, self._row(s)) for s in open_ if len(s.rounds) >= FEWEST_ROUNDS)
                open_ = [s for s in open_ if len(s.rounds) < FEWEST_ROUNDS]
        self._pool.dismiss()

    def _round(self, standings: list[_Standing]) -> Iterator[tuple[Cell, Row]]:
        """Gives each a turn, and removes those that finish."""
        self._pool.start(standing.cell.seat for standing in standings)
        for standing in self._random.sample(standings, len(standings)):
            try:
                self._turn(standing)
                row = self._row(standing) if self._has_enough(standing) else None
            except Failed as failure:
                row = standing.cell.row(failure.status, failure.reason)
            if row:
                standings.remove(standing)
                yield standing.cell, row

    def _turn(self, standing: _Standing) -> None:
        cell, options = standing.cell, self._options
        assert cell.implementation
        self._progress(cell, len(standing.rounds) + 1)
        task = Task(
            cell.seat,
            cell.case_file,
            self._expected(cell),
            cell.implementation,
            options.cold,
            not standing.rounds,
            cell.spread,
        )
        self._pool.start([cell.seat])
        start = time.perf_counter()
        here = launch.world and cell.spread.ranks > 1
        done = (
            ask_here(options.timeout, measure, task)
            if here
            else self._pool.ask(cell.seat, options.timeout, measure, task)
        )
        standing.last_turn_s = time.perf_counter() - start - done.compiling_s
        standing.spent_s += standing.last_turn_s
        standing.rounds.append(done)
        self._builds = done.builds | self._builds
        if not done.quiet:
            self._pool.dismiss([cell.seat])

    def _has_enough(self, standing: _Standing) -> bool:
        rounds, after_another = len(standing.rounds), standing.spent_s + standing.last_turn_s
        if not self._options.timed or rounds == self._options.most_rounds:
            return True
        if rounds < FEWEST_ROUNDS:  # two are the fewest that give an interval
            return rounds > 1 and after_another > self._options.timeout
        tight = rounds >= USUAL_ROUNDS and standing.estimate.spread <= TIGHT
        return tight or after_another > CELL_BUDGET_S

    def _expected(self, cell: Cell) -> Path:
        file = cell.case_file.with_suffix(".expected")
        if file not in self._references:
            self._references[file] = None
            limit = max(_REFERENCE_TIMEOUTS * self._options.timeout, _REFERENCE_LEAST_S)
            seat = Seat(cell.seat.path)
            try:
                if not self._pool.ask(seat, limit, write_expected, cell.case_file, cell.case_digest, file):
                    self._pool.dismiss([seat])
            except Failed as failure:
                self._references[file] = Failed("error", f"the reference failed: {failure.reason}")
        if problem := self._references[file]:
            raise problem
        return file

    def _note_libraries(self, seats: set[Seat]) -> None:
        for seat in seats:
            try:
                modules, native = self._pool.ask(seat, START_LIMIT_S, loaded_software)
            except Failed:
                continue  # its cells will report that in their next round
            self.libraries |= native
            for module in modules:
                self.libraries |= provenance.versions(module)

    def _row(self, standing: _Standing) -> Row:
        rounds, estimate = standing.rounds, standing.estimate
        (_, throughput), *other_rates = ((unit, work / estimate.value) for unit, work in standing.cell.work.items())
        busy_cores = round(max(each.busy_cores for each in rounds), 2)
        low_s, high_s = estimate.with_drift(busy_cores).interval
        costs = zip(Costs._fields, zip(*(each.costs for each in rounds), strict=True), strict=True)
        return standing.cell.row(
            "verified",
            checked="sample" if rounds[0].sampled else "full",
            median_s=estimate.value,
            low_s=low_s,
            high_s=high_s,
            busy_cores=busy_cores,
            noisy=estimate.spread > NOISY,
            compile_s=max(each.jit_s for each in rounds) + sum(self._builds[key] for key in rounds[0].builds),
            throughput=throughput,
            notes=dict(other_rates) | rounds[0].notes,
            rounds=[each.samples for each in rounds],
            **{name: statistics.median_low(values) for name, values in costs},
        )
