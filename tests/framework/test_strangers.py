"""A new user's files, plugins and mistakes."""

import os
import re
import subprocess

import pytest

import kernelrace as kr
from support import CHECKOUT, examples_in, kernelrace, missing, need, python


def verified(folder, *arguments, **environment):
    done = kernelrace("run", *arguments, "--out", "r.json", cwd=folder, **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return {(row.backend, row.variant): row for row in kr.load(folder / "r.json").cells if row.median_s}


def install(project, site):
    if "UV" not in os.environ:
        missing("installing a plugin needs uv: use run.py")
    subprocess.run([os.environ["UV"], "pip", "install", "-q", "--no-deps", "--target", site, project], check=True)


def test_a_new_file_is_short(tmp_path):
    assert kernelrace("new", "my-norms", cwd=tmp_path).returncode == 0
    assert sum(map(bool, (tmp_path / "my-norms.py").read_text().splitlines())) <= 40
    listed = kernelrace("run", "my-norms.py", "--dry-run", cwd=tmp_path).stdout
    assert set(re.findall(r"my-norms/default/(\w+)", listed)) == {"python", "numba", "opencl", "cuda"}


def test_a_new_package_installs_and_passes_its_test(tmp_path):
    assert kernelrace("new", "my-norms", "--package", cwd=tmp_path).returncode == 0
    install(tmp_path / "my-norms", tmp_path / "site")
    done = python("-m", "pytest", "-q", "my-norms/tests", cwd=tmp_path, PYTHONPATH=tmp_path / "site")
    assert "2 passed" in done.stdout, done.stdout


def test_a_copied_suite_takes_a_users_file_from_beside_it(write, tmp_path):
    assert kernelrace("new", "bench/mine", "--from", "quick", cwd=tmp_path).returncode == 0
    write("bench/sort.py", examples_in("tutorial")[0])
    with (tmp_path / "bench/mine.toml").open("a") as suite:
        suite.write('[[case]]\nworkload = "sort.py"\n')
    listed = kernelrace("run", "bench/mine.toml", "--dry-run", "--backend", "python", cwd=tmp_path).stdout
    assert ("spmv/small/python/csr" in listed, "sort/default/python/timsort" in listed) == (True, True)


@pytest.mark.parametrize(
    ("name", "cause"), [("kept", "exists"), ("random", "taken"), ("a b", "letters"), (".", "letters")]
)
def test_new_refuses_and_overwrites_nothing(write, tmp_path, name, cause):
    kept = write("kept.py", "mine")
    done = kernelrace("new", name, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, kept.read_text()) == (2, True, "mine")


@pytest.mark.parametrize("example", examples_in("tutorial"), ids=["sort", "stencil"])
def test_the_tutorial(write, example):
    need("opencl")
    verdicts = kr.check(
        write("mine.py", example), seconds=0.1, cases=3, knobs={"group": 32} if "group" in example else None
    )
    assert {each.backend for each in verdicts if each.passed} >= {"python", "numba", "opencl"}
    assert [each for each in verdicts if each.failed] == []


@pytest.mark.parametrize("page", ["plugins", "checking"])
def test_a_script_needs_no_main_guard(write, page):
    assert python(write("script.py", examples_in(page)[0])).stdout == "verified\n"


def test_a_variant_joins_a_built_in_workload_even_under_one_of_its_names(write, tmp_path):
    example = (CHECKOUT / "examples/spmv_variant.py").read_text()
    write("mine.py", example + '\nkr.find_workload("spmv").on("numba", name="csr")(by_row)')
    chosen = ("--backend", "numba,scipy", "--variant", "csr,by-row,csr.mine")
    found = verified(tmp_path, "mine.py", "matrix=gen:stencil,side=9", *chosen)
    assert set(found) == {("numba", "csr"), ("numba", "by-row"), ("numba", "csr.mine"), ("scipy", "csr")}
    assert found["numba", "csr.mine"].code != found["numba", "csr"].code


WAITS = """
import jax, kernelrace as kr

class Square(kr.Workload):
    a: kr.PerCall[kr.Array] = kr.generated("uniform", rows=700, cols=700)
    def reference(self):
        return self.a @ self.a

@Square.on("jax")
def returns_early(case, device):
    return jax.jit(lambda a: a @ a)

@Square.on("jax")
def waits(case, device):
    square = jax.jit(lambda a: a @ a)
    return lambda a: square(a).block_until_ready()
"""


def test_the_example_backend_is_verified_and_timed_to_the_end_of_its_work(write, tmp_path):
    if python("-c", "import jax").returncode:
        missing("JAX is not installed: add the dependency group examples")
    install(CHECKOUT / "examples/kernelrace-jax", site := tmp_path / "site")
    assert kernelrace("check", "spmv", "--backend", "jax", "--seconds", 0.2, PYTHONPATH=site).returncode == 0
    early, waited = verified(tmp_path, write("square.py", WAITS), "--threads", 1, PYTHONPATH=site).values()
    assert early.median_s > waited.median_s / 3
    assert early.compile_s > 0
    assert early.busy_cores < 1.3


ANSWERS = """
import collections, dataclasses, numba, numpy as np, kernelrace as kr
Pair = collections.namedtuple("Pair", "low high")
@dataclasses.dataclass
class Summary:
    total: float
    ends: Pair
def summarise(x, twice):
    return Summary(float(x.sum()), Pair(x.min(), x.max())), {"twice": twice, "n": len(x)}, "text", 2**70
class Mine(kr.Workload):
    x: kr.PerCall[kr.Array] = kr.generated("normal", rows=9)
    def reference(self):
        return summarise(self.x, self.x + self.x)
double = numba.njit(lambda x: 2 * x)
Mine.on("numba", name="right")(lambda case, device: lambda x: summarise(x, double(x)))
Mine.on("numba", name="wrong")(lambda case, device: lambda x: summarise(x, x))
def outcome():
    right, wrong = kr.check(Mine, case="example")[:2]
    return right.status == "verified" and wrong.reason.startswith("answer.1.twice[0]: expected")
"""


def test_a_notebooks_workload_with_a_nested_answer():
    if python("-c", "import IPython").returncode:
        missing("IPython is not installed: add the dependency group examples")
    cells = f"for cell in [{ANSWERS!r}, {ANSWERS!r}, 'print(outcome())']: shell.run_cell(cell)"
    done = python("-c", f"import IPython; shell = IPython.InteractiveShell.instance()\n{cells}")
    assert done.stdout.endswith("True\n"), done.stdout


def test_a_test_files_workload_though_no_worker_can_import_it(write, tmp_path):
    write("deep-down/test_mine.py", ANSWERS + "def test_it(): assert outcome()")
    done = python("-P", "-m", "pytest", "--import-mode=importlib", "deep-down", cwd=tmp_path)
    assert "1 passed" in done.stdout, done.stdout


MISTAKES = """import numba, numpy as np, kernelrace as kr
class Mine(kr.Workload):
    def reference(self):
        return 1
@numba.njit
def helper(n):
    return np.zeros(n).lenght
@numba.njit
def kernel():
    return helper(3)
@Mine.on("numba")
def untyped(case, device):
    return kernel
SOURCE = '''
KERNEL one(GLOBAL int *out) {
    out[0] = oen;
}'''
@Mine.on("opencl")
def uncompiled(case, device):
    return device.compile(SOURCE)
@Mine.on("opencl")
def misspelt(case, device):
    return device.compile(SOURCE, oen=1).onee
@Mine.on("numpy")
def deep(case, device):
    return lambda: np.linalg.inv(np.zeros((2, 2)))
"""


def test_errors_point_at_the_users_line(write):
    need("opencl")
    reasons = {row.variant: row.reason for row in kr.run(write("mine.py", MISTAKES)).cells}
    assert reasons["untyped"].startswith("TypingError at mine.py, line 7 (`return np.zeros(n).lenght`)")
    assert "mine.py, line 16 (`out[0] = oen;`): use of undeclared identifier 'oen'" in reasons["uncompiled"]
    assert re.search(r"mine.py, line 23 .*Did you mean 'one'", reasons["misspelt"])
    assert reasons["deep"].startswith("LinAlgError at mine.py, line 26")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.toml", '[[case]]\nworklaod = "spmv"', "case.0: unknown key 'worklaod'. Did you mean 'workload'"),
        ("s.toml", '[[cases]]\nworkload = "spmv"', "unknown key 'cases'. Did you mean 'case'"),
        ("s.toml", '[[case]]\nworkload = "spmv"\nfields = {matirx = "a"}', "Did you mean 'matrix'"),
        ("f.py", "\ndef f(:", "SyntaxError at f.py, line 2"),
        ("f.py", "import kernelrace as kr\nkr.find_workload('smpv')", "f.py, line 2 .*Did you mean 'spmv'"),
    ],
)
def test_slips_in_a_file(write, name, content, message):
    with pytest.raises(kr.InputError, match=message):
        kr.run(write(name, content))


BROKEN = """
[kernelrace.backends]
exits = exits:Backend
odd = os:sep
[kernelrace.workloads]
asserts = asserts:Workload
[kernelrace.implementations]
spmv.python.extra = asserts
[kernelrace.suites]
lost = os:getcwd
"""


def test_a_broken_plugin_shows_its_cause_and_stops_nothing_else(write, tmp_path):
    write("site/exits.py", "import sys\nsys.exit('no licence')")
    write("site/asserts.py", "assert False, 'wrong version'")
    write("site/bad-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: bad\nVersion: 1\n")
    write("site/bad-1.dist-info/entry_points.txt", BROKEN)
    site = {"PYTHONPATH": tmp_path / "site"}
    doctor = kernelrace("doctor", "--no-measure", **site).stdout
    causes = (
        "exits .*no licence",
        "odd .*not a kernelrace.Backend",
        "spmv.python.extra .*wrong version",
        "lost +broken",
    )
    assert [cause for cause in causes if not re.search(cause, doctor)] == []
    small = ("spmv", "matrix=gen:stencil,side=3", "--backend", "python", "--variant", "csr")
    assert kernelrace("solve", *small, **site).returncode == kernelrace("list", **site).returncode == 0
    assert set(verified(tmp_path, *small, **site)) == {("python", "csr")}
