import json

import pytest

import kernelrace as kr
from support import CHECKOUT, kernelrace, need, python, why_unavailable

RIGHT_AND_WRONG = """
import time, kernelrace as kr

class One(kr.Workload):
    def reference(self):
        return 1

One.on("python", name="right")(lambda case, device: lambda: time.sleep(0.002) or 1)
One.on("python", name="wrong")(lambda case, device: lambda: 2)
One.on("python", name="hopeless", pace=1e-9)(lambda case, device: lambda: 1)
One.operations = lambda self: 1
"""


def test_the_quick_suite_is_verified_on_every_backend(tmp_path):
    need("opencl")
    done = kernelrace("run", "--out", tmp_path / "r.json")
    assert done.returncode == 0, done.stdout
    frame = kr.load(tmp_path / "r.json").to_frame()
    assert set(frame[frame.backend != "cuda"].status) == {"verified"}
    assert set(frame[frame.backend == "cuda"].status) == {"unavailable" if why_unavailable("cuda") else "verified"}
    cases = frame.drop_duplicates(["workload", "case", "backend"]).backend.value_counts()
    assert cases[["python", "numba", "opencl", "cuda"]].tolist() == [4, 8, 8, 8]


def test_cells_become_pytest_benchmark_rows(write, tmp_path):
    options = ["--race-suite", write("one.py", RIGHT_AND_WRONG), "--benchmark-json", tmp_path / "b.json"]
    done = python(
        "-m",
        "pytest",
        "suites",
        *(f"{k}={v}" for k, v in zip(options[::2], options[1::2], strict=True)),
        cwd=CHECKOUT,
    )
    assert "1 failed, 1 passed, 1 skipped" in done.stdout
    (row,) = json.loads((tmp_path / "b.json").read_text())["benchmarks"]
    assert row["name"] == "test_cell[one/default/python/right/threads=1]"
    assert row["stats"]["median"] == pytest.approx(row["extra_info"]["median_s"])
    assert row["stats"]["median"] >= 0.002
