"""What tests in several folders share."""

import csv
import functools
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kernelrace import Unavailable, implementations
from kernelrace.backend import load_backend
from kernelrace.jobs import find_workload, make_job

CHECKOUT = Path(__file__).parents[1]
BACKENDS = ("python", "numba", "opencl", "cuda")


def missing(reason):
    """Skip for want of a tool, except in CI, which has to have them all."""
    (pytest.fail if os.environ.get("KERNELRACE_NEEDS_ALL") else pytest.skip)(reason)


@functools.cache
def why_unavailable(backend):
    try:
        load_backend(backend).probe()
    except Unavailable as error:
        return str(error)
    return None


def need(backend):
    if reason := why_unavailable(backend):
        (pytest.skip if backend == "cuda" else missing)(f"{backend}: {reason}")


class Variant:
    """One variant on one backend."""

    def __init__(self, workload, backend, name):
        self.workload, self.backend, self.name = find_workload(workload), backend, name

    def __repr__(self):
        return f"{self.backend}-{self.name}"

    def job(self, knobs=None, threads=None, **fields):
        return make_job(self.workload(**fields), self.backend, self.name, threads, knobs)

    def __call__(self, **fields):
        """The answer, which the workload's own rule must also accept against its reference."""
        job = self.job(**fields)
        answer = job()
        assert job.case.disagreement(job.case.reference(), answer) is None
        return answer


def every_variant(workload):
    """Parametrises `solve` with every variant on our four backends. CUDA's are left out where there is no GPU."""
    variants = [
        Variant(workload, backend, name)
        for backend in BACKENDS
        if backend != "cuda" or not why_unavailable(backend)
        for name in implementations.find(find_workload(workload), load_backend(backend).targets)
    ]

    @pytest.fixture(params=variants, ids=repr, scope="module", name="solve")
    def fixture(request):
        need(request.param.backend)
        return request.param

    return fixture


def python(*arguments, cwd=None, prefix=(), **environment):
    command = [*prefix, sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONUTF8": "1"} | {k: str(v) for k, v in environment.items()}
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, env=environment, timeout=900)


def kernelrace(*arguments, **options):
    return python("-m", "kernelrace", *arguments, **options)


def csv_rows(text):
    return list(csv.reader(io.StringIO(text)))


def examples_in(page):
    """The Python blocks of a page of the manual."""
    return re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs" / f"{page}.md").read_text("utf-8"), re.DOTALL)
