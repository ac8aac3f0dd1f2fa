"""`kernelrace check` against planted faults."""

import re
import shlex
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest

import kernelrace as kr
from support import kernelrace, missing, need

FAULTY = """
import numpy as np, kernelrace as kr

class Doubled(kr.Workload):
    x: kr.PerCall[kr.Array] = kr.generated("normal", rows=1000)
    def reference(self):
        return 2 * self.x

@Doubled.on("numpy", knobs={"chunk": (64,)})
def chunks(case, device, chunk):
    def run(x):
        out = np.zeros(len(x))
        for start in range(0, max(1, len(x) - 1), chunk):  # a last chunk of one is lost
            out[start : start + chunk] = 2 * x[start : start + chunk]
        return out
    return run
"""


class Reversed(kr.Workload):
    x: kr.PerCall[kr.Array] = kr.generated("normal", rows=1024)

    def reference(self):
        return np.concatenate([self.x[start : start + 8][::-1] for start in range(0, len(self.x), 8)])


SOURCE = """KERNEL reverse(GLOBAL const double *x, i64 size, GLOBAL double *out) {
    LOCAL_ARRAY double tile[8];
    const i64 rest = size - GROUP_ID * 8, count = rest < 8 ? rest : 8;
    if (LOCAL_ID < count) tile[LOCAL_ID] = x[GLOBAL_ID];
    WAIT;
    if (LOCAL_ID < count) out[GLOBAL_ID] = tile[count - 1 - LOCAL_ID];
}"""


def reversing(wait, items):
    def set_up(case, device):
        program = device.compile(SOURCE, WAIT=wait)

        def run(x):
            out = device.empty(len(x))
            program.reverse(items(len(x)), x, len(x), out, group=8)
            return out

        return run

    return set_up


Reversed.on("gpu", name="right")(reversing("BARRIER", lambda size: size))
Reversed.on("gpu", name="no-barrier")(reversing("", lambda size: size))
Reversed.on("gpu", name="unwritten")(reversing("BARRIER", lambda size: size // 8 * 8))


class Total(kr.Workload):
    counts: kr.PerCall[kr.Array] = kr.generated("integers", rows=1000, high=1_000_000)

    def reference(self):
        return self.counts.sum()


@Total.on("numpy")
def narrow(case, device):
    return lambda counts: counts.sum(dtype=np.int32)


@numba.njit
def reads_too_far(counts):
    return counts.sum() + 0 * counts[len(counts)]


Total.on("numba", name="too-far")(lambda case, device: reads_too_far)


def test_an_off_by_one_at_a_chunks_edge_is_shrunk_and_the_command_repeats_it(write, tmp_path):
    write("my file.py", FAULTY)
    done = kernelrace("check", "my file.py", "--seed", 7, cwd=tmp_path)
    assert (done.returncode, "x = float64 of shape (65,)" in done.stdout) == (1, True), done.stdout + done.stderr
    command = shlex.split(re.search("Repeat it with: kernelrace (.*)", done.stdout)[1])
    assert kernelrace(*command, cwd=tmp_path).stdout == done.stdout
    write("my file.py", FAULTY.replace("max(1, len(x) - 1)", "len(x)"))
    assert kernelrace(*command, cwd=tmp_path).returncode == 0


def test_a_missing_barrier_and_an_unwritten_output_are_found():
    need("opencl")
    if not shutil.which("oclgrind"):
        missing("Oclgrind is not installed")
    found = {(v.variant, v.sanitizer): v for v in kr.check(Reversed, backends="opencl", seconds=0.5, cases=5)}
    assert found["right", ""].status == found["right", "Oclgrind"].status == "verified"
    race, unwritten = found["no-barrier", "Oclgrind"], found["unwritten", ""]
    line = Path(__file__).read_text().splitlines().index("    WAIT;") + 2
    assert re.fullmatch(rf".*data race in local memory, in the kernel reverse at .*line {line}.*", race.reason)
    assert race.fields["x"].shape == (2,)
    assert (unwritten.status, "got nan" in unwritten.reason, unwritten.fields["x"].shape) == ("mismatch", True, (1,))


def test_a_32_bit_overflow_is_shrunk_to_the_fewest_values_that_reach_it():
    (verdict,) = kr.check(Total, backends="numpy")
    counts = verdict.fields["counts"]
    assert verdict.status == "mismatch"
    assert counts[:-1].sum() < 2**31 <= counts.sum()


def test_a_read_past_the_end_is_found_though_the_answer_is_right():
    plain, checked = kr.check(Total, backends="numba", cases=0, seconds=0.1)
    assert (plain.status, checked.status, "IndexError" in checked.reason) == ("verified", "error", True)


class Product(kr.Workload):
    a: kr.Array = kr.generated("normal", rows=30, cols=40, dtype="float32")
    b: kr.Array = kr.generated("normal", rows=40, cols=3, dtype="float32", seed=1)
    rows: int = 30
    bins: int = 99
    flip: bool = False

    def reference(self):
        return (self.a @ self.b).sum() * (-1 if self.flip else 1), self.a.std() / self.a.std()


@Product.on("numpy")
def reordered(case, device):
    assert (case.b.shape[1], case.bins, case.rows) == (3, 99, len(case.a))
    return lambda: ((case.a.sum(axis=0) @ case.b).sum() * (-1 if case.flip else 1), 1.0)


@Product.on("numpy")
def never_flips(case, device):
    return lambda: ((case.a @ case.b).sum(), 1.0)


def test_cut_cases_keep_their_meaning_and_raise_no_false_alarm():
    right, wrong = kr.check(Product, cases=200, seconds=60)
    assert (right.status, right.reason, right.passed > 150) == ("verified", "", True)
    assert (wrong.status, wrong.fields["flip"]) == ("mismatch", True)


class Triangle(kr.Workload):
    n: int = 1000

    def reference(self):
        return sum(range(self.n + 1))


@Triangle.on("python")
def even_only(case, device):
    return lambda: case.n // 2 * (case.n + 1)


def test_a_workload_with_no_array_has_its_numbers_varied():
    assert kr.check(Triangle)[0].fields == {"n": 1}


@pytest.mark.parametrize("workload", ["spmv", "aho-corasick", "dtw-join", "knn"])
def test_our_workloads_pass(workload):
    verdicts = kr.check(workload, backends="python", cases=20, seconds=0.3)
    assert {(each.status, each.reason) for each in verdicts} == {("verified", "")}


@pytest.mark.parametrize(
    ("given", "message"),
    [({"case": "size-2-0.9"}, "there is no case"), ({"m": 3}, "unknown field"), ({"variants": "evenonly"}, "Did you")],
)
def test_bad_usage(given, message):
    with pytest.raises(kr.InputError, match=message):
        kr.check(Triangle, **given)
