"""A suite's cells as pytest-benchmark rows: `pytest --pyargs kernelrace_suites [--race-suite NAME]`.

The harness verifies and times each cell in a worker. pytest-benchmark has no hook that takes samples, so they
are replayed to it on a virtual clock.
"""

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from kernelrace.errors import InputError
from kernelrace.race.cells import Cell
from kernelrace.race.runner import Race
from kernelrace.results import FAILURES
from kernelrace.suite import Selection

_RACE = pytest.StashKey[Race]()
_clock = [0.0]


def virtual_clock() -> float:
    return _clock[0]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    config = metafunc.config
    try:
        race = config.stash[_RACE] = Race(config.getoption("--race-suite"), {}, Selection())
    except InputError as error:
        pytest.fail(str(error), pytrace=False)
    config.add_cleanup(race.close)
    metafunc.parametrize("cell", race.cells, ids=[cell.id for cell in race.cells])


@pytest.mark.benchmark(timer=virtual_clock)
def test_cell(cell: Cell, benchmark: BenchmarkFixture, pytestconfig: pytest.Config) -> None:
    row = pytestconfig.stash[_RACE].run_cell(cell)
    if row.status in FAILURES:
        pytest.fail(f"{row.status}: {row.reason}", pytrace=False)
    if row.status != "verified":
        pytest.skip(f"{row.status}: {row.reason}")
    benchmark.group = f"{row.workload} {row.case}"
    benchmark.extra_info.update(row.flat())
    samples = [sample for stretch in row.rounds for sample in stretch]
    pending = iter(samples)

    def replay() -> None:
        _clock[0] += next(pending, 0.0)

    _clock[0] = 0.0
    benchmark.pedantic(replay, rounds=len(samples))
