"""The pytest option that chooses which suite `pytest --pyargs kernelrace_suites` runs."""

import pytest

from kernelrace.suite import DEFAULT_SUITE


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("kernelrace").addoption(
        "--race-suite",
        default=DEFAULT_SUITE,
        metavar="NAME",
        help="the suite, workload, FILE.toml or FILE.py whose cells become benchmark rows",
    )
