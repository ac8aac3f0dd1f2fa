import kernelrace as kr
from support import CHECKOUT, kernelrace, need, python, why_unavailable


def test_the_quick_suite_is_verified_on_every_backend(tmp_path):
    need("opencl")
    done = kernelrace("run", "--out", tmp_path / "r.json")
    assert done.returncode == 0, done.stdout
    frame = kr.load(tmp_path / "r.json").to_frame()
    assert set(frame[frame.backend != "cuda"].status) == {"verified"}
    assert set(frame[frame.backend == "cuda"].status) == {"unavailable" if why_unavailable("cuda") else "verified"}
    cases = frame.drop_duplicates(["workload", "case", "backend"]).backend.value_counts()
    assert cases[["python", "numba", "opencl", "cuda"]].tolist() == [4, 8, 8, 8]


def test_pytest_collects_the_quick_suite_from_its_folder():
    done = python("-m", "pytest", "suites", "--benchmark-disable", "-k", "small and scipy", cwd=CHECKOUT)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True)
