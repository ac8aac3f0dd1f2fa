"""pytest as a front end: the `race` fixture, its options, and our results inside pytest-benchmark's JSON."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle
import pytest

from kernelrace import jobs, plugins, suite
from kernelrace.errors import InputError
from kernelrace.race.functions import as_case
from kernelrace.race.options import options
from kernelrace.race.runner import Race
from kernelrace.results import EMBEDDED, Results, Row
from kernelrace.workload import Workload

_RESULTS = pytest.StashKey[Results]()
_VERIFIED = "kernelrace_verified_on"  # a test's property, which reaches the main process under pytest-xdist too
_clock = [0.0]


def virtual_clock() -> float:
    return _clock[0]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kernelrace")
    group.addoption(
        "--race-suite",
        default=suite.DEFAULT_SUITE,
        metavar="NAME",
        help="the suite, workload, FILE.toml or FILE.py whose cells `--pyargs kernelrace_suites` runs",
    )
    group.addoption(
        "--race-require",
        action="append",
        default=[],
        metavar="BACKEND",
        help="fail unless a cell is verified on this backend",
    )


def pytest_configure(config: pytest.Config) -> None:
    required = {name.strip() for option in config.getoption("--race-require") for name in option.split(",")}
    try:
        for name in required:
            plugins.load("backend", name)
    except InputError as error:
        raise pytest.UsageError(f"--race-require: {error}") from None
    if required and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Requirement(required))


class _Requirement:
    def __init__(self, backends: set[str]) -> None:
        self._absent = backends

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._absent -= {backend for name, backend in report.user_properties if name == _VERIFIED}

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._absent and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._absent:
            terminalreporter.line(f"Required, but no cell was verified on: {', '.join(sorted(self._absent))}", red=True)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """pytest-benchmark has no hook that takes samples, so they are replayed to it on a virtual clock."""
    for item in items:
        if "race_row" in getattr(item, "fixturenames", ()):
            own = getattr(item.get_closest_marker("benchmark"), "kwargs", {})
            item.add_marker(pytest.mark.benchmark(**own | {"timer": virtual_clock}), append=False)


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_json(config: pytest.Config, output_json: dict[str, Any]) -> None:
    if _RESULTS in config.stash:
        output_json[EMBEDDED] = config.stash[_RESULTS].model_dump()


@pytest.fixture
def race_row(request: pytest.FixtureRequest, benchmark: Any) -> Callable[[Results, Row], None]:
    """Makes a finished cell this test's outcome and its benchmark row, with one sample for each round."""

    def report(results: Results, row: Row) -> None:
        kept = request.config.stash.setdefault(_RESULTS, results.model_copy(update={"cells": []}, deep=True))
        kept.cells.append(row)
        kept.provenance.backends |= results.provenance.backends
        kept.provenance.libraries |= results.provenance.libraries
        if row.status != "verified":
            outcome = f"{row.status}: {row.reason}"
            pytest.fail(outcome, pytrace=False) if row.failed else pytest.skip(outcome)
        request.node.user_properties.append((_VERIFIED, row.backend))
        benchmark.group = benchmark.group or f"{row.workload} {row.case}"
        benchmark.extra_info.update(row.flat())
        medians, _clock[0] = iter(row.round_medians), 0.0

        def replay() -> None:
            _clock[0] += next(medians, 0.0)

        benchmark.pedantic(replay, rounds=len(row.rounds))

    return report


@pytest.fixture
def race(request: pytest.FixtureRequest, benchmark: Any, race_row: Callable[[Results, Row], None]) -> Iterator[Any]:
    """Verify and time one cell as this test's benchmark, and return its row.

    `race(workload, backend=, variant=, **fields)`, or `race(function, *arguments, reference=, backend=)`.
    """

    def race(
        subject: Any,
        /,
        *arguments: Any,
        reference: Callable[..., Any] | None = None,
        backend: str | None = None,
        variant: str | None = None,
        threads: int | None = None,
        knobs: dict[str, Any] | None = None,
        device: str | int | None = None,
        cold: bool = False,
        timeout: float | None = None,
        **fields: Any,
    ) -> Row:
        if isinstance(subject, str) or (isinstance(subject, type) and issubclass(subject, Workload)):
            if arguments or reference:
                raise InputError("a workload takes its fields by name, and has its own reference")
            specs = suite.expand(subject, fields)
            backend = backend or jobs.default_backend(specs[0].workload)
        elif reference is None:
            raise InputError("give reference=, the slow version that the function must agree with")
        else:
            backend = backend or jobs.DEFAULT_BACKEND
            specs = [as_case(subject, arguments, fields, reference, backend)]
        chosen = {"backends": backend, "variants": variant, "threads": threads, "knobs": knobs, "device": device}
        with Race(specs, options(**chosen, cold=cold, timeout=timeout, timed=not benchmark.disabled)) as planned:
            variant = jobs.default_variant([cell.blank.variant for cell in planned.cells])
            planned.cells = [cell for cell in planned.cells if cell.blank.variant == variant]
            if len(planned.cells) > 1:
                raise InputError("a test is one cell: use pytest.mark.parametrize to sweep")
            results = planned.run(planned.begin(None, False)[0])
        row = results.cells[0]
        row.id = request.node.nodeid  # two tests may race one function
        race_row(results, row)
        return row

    # A worker may be unable to import the test's file, so what is defined there goes by value.
    module = request.module
    by_value = sys.modules.get(module.__name__) is module
    if by_value:
        cloudpickle.register_pickle_by_value(module)
    yield race
    if by_value:
        cloudpickle.unregister_pickle_by_value(module)
