"""The same subjects under pytest-benchmark alone, with its default settings."""

from typing import Any

import pytest
import subjects

import kernelrace as kr


@pytest.mark.parametrize("backend", ["numba", "scipy"])
def test_product(benchmark: Any, backend: str) -> None:
    job = kr.prepare("spmv", matrix=subjects.MATRIX, backend=backend, variant="repeated")
    expected = job()
    assert (benchmark(job.run, job.case.per_call_values()["x"]) == expected).all()


@pytest.mark.parametrize("seconds", subjects.WAITS)
def test_wait(benchmark: Any, seconds: float) -> None:
    assert benchmark(subjects.spin, seconds) == 1
