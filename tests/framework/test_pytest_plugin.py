import json
import re

import pytest

import kernelrace as kr
from support import CHECKOUT, kernelrace, python

SUITE = """
import os, time, kernelrace as kr

class One(kr.Workload):
    def reference(self):
        return 1
    def operations(self):
        return 1

One.on("python", name="right")(lambda case, device: lambda: time.sleep(float(os.environ["NAP"])) or 1)
One.on("python", name="wrong")(lambda case, device: lambda: 2)
One.on("python", name="hopeless", pace=1e-9)(lambda case, device: lambda: 1)
"""

OWN_TESTS = """
import numba, numpy as np, pytest

def scale(a, out, factor=1):
    out[:] = a * factor

def test_in_place(race):
    race(numba.njit(scale), np.ones(9), np.zeros(9), factor=3, reference=scale)

def test_wrong(race):
    race(lambda a, out: None, np.ones(9), np.zeros(9), reference=scale, backend="numpy")

def test_remembers(race):
    race(lambda a: 9.0, np.ones(9), reference=np.sum, backend="numpy")
"""


@pytest.fixture
def run(write, tmp_path):
    write("one.py", SUITE)
    command = ["-m", "pytest", "--pyargs", "kernelrace_suites", "--race-suite=one.py", "-p", "no:cacheprovider"]
    return lambda *options, nap=0.002: python(*command, *options, cwd=tmp_path, NAP=nap)


def test_cells_become_rows_that_both_tools_can_compare(run, tmp_path):
    assert "1 failed, 1 passed, 1 skipped" in run("--benchmark-json=old.json", "--benchmark-save=old").stdout
    (row,) = json.loads((tmp_path / "old.json").read_text())["benchmarks"]
    assert (row["name"], row["group"]) == ("test_cell[one/default/python/right/threads=1]", "one default")
    assert row["stats"]["median"] == pytest.approx(1 / row["extra_info"]["throughput"])
    assert row["stats"]["median"] >= 0.002

    gate = ["-k", "right", "--benchmark-compare", "--benchmark-compare-fail=median:100%", "--benchmark-json=new.json"]
    assert run(*gate).returncode == 0
    slower = run(*gate, nap=0.02)
    assert (slower.returncode, "Performance has regressed" in slower.stdout + slower.stderr) == (1, True)
    assert [row.variant for row in kr.load(tmp_path / "new.json").cells] == ["right"]
    assert kernelrace("compare", "old.json", "new.json", cwd=tmp_path).stdout.startswith("slower")
    assert re.search(r"right\s+─+\s+default +\d", kernelrace("report", "new.json", cwd=tmp_path).stdout)


def test_disabled_benchmarks_are_still_verified_and_a_backend_can_be_required(run):
    assert "1 failed, 1 passed, 1 skipped" in run("--benchmark-disable").stdout
    quick = ["--benchmark-disable", "-k", "right", "--race-require"]
    assert [run(*quick, backend).returncode for backend in ("python", "cuda")] == [0, 1]


def test_the_fixture_takes_functions_as_they_stand(write, tmp_path):
    write("test_own.py", OWN_TESTS)
    done = python("-m", "pytest", "--benchmark-disable", "--import-mode=importlib", "-rA", cwd=tmp_path)
    assert re.findall(r"^(PASSED|FAILED) test_own.py::(\w+)", done.stdout, re.MULTILINE) == [
        ("PASSED", "test_in_place"),
        ("FAILED", "test_wrong"),
        ("FAILED", "test_remembers"),
    ]
    assert done.stdout.count("\nmismatch: ") == 2


def test_the_docs_example(write, tmp_path):
    example = re.search(r"```python\n(.*?)```", (CHECKOUT / "docs/regressions.md").read_text("utf-8"), re.DOTALL)[1]
    write("test_own.py", example)
    done = python("-m", "pytest", "--benchmark-json=b.json", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert [(row.variant, row.status) for row in kr.load(tmp_path / "b.json").cells] == [
        ("function", "verified"),
        ("csr", "verified"),
    ]
