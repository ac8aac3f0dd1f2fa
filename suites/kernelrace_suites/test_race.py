"""A suite's cells as pytest-benchmark rows: `pytest --pyargs kernelrace_suites [--race-suite NAME]`."""

from collections.abc import Callable
from typing import Any

import pytest

from kernelrace.errors import InputError
from kernelrace.race.cells import Cell
from kernelrace.race.options import Options
from kernelrace.race.runner import Race
from kernelrace.results import Results, Row

_RACE = pytest.StashKey[Race]()
_RESULTS = pytest.StashKey[Results]()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    config = metafunc.config
    try:
        race = config.stash[_RACE] = Race.of(config.getoption("--race-suite"), {}, Options())
    except InputError as error:
        pytest.fail(str(error), pytrace=False)
    config.add_cleanup(race.close)
    metafunc.parametrize("cell", race.cells, ids=[cell.id for cell in race.cells])


def test_cell(
    cell: Cell, benchmark: Any, race_row: Callable[[Results, Row], None], request: pytest.FixtureRequest
) -> None:
    """The first test races all the selected cells, since their rounds have to be interleaved."""
    stash = request.config.stash
    race = stash[_RACE]
    if benchmark.disabled:
        race.options.timed, race.cells = False, [cell]
    elif _RESULTS not in stash:
        mine = (item for item in request.session.items if item.path == request.path and hasattr(item, "callspec"))
        selected = {item.callspec.params["cell"] for item in mine}
        race.cells = [each for each in race.cells if each in selected]
    if benchmark.disabled or _RESULTS not in stash:
        stash[_RESULTS] = race.run(race.begin(None, False)[0])
    race_row(stash[_RESULTS], next(row for row in stash[_RESULTS].cells if row.id == cell.id))
