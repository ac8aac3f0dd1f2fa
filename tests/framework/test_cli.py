import re

import pytest

import kernelrace as kr
from support import csv_rows, kernelrace

OWN_FILE = """
import numba, kernelrace as kr
from helper import step

class Step(kr.Workload):
    def reference(self):
        return 1

@numba.njit(cache=True)
def kernel():
    return step()

@Step.on("numba")
def cached(case, device):
    return kernel
"""

PLUGIN = """
import threading, time
import kernelrace as kr

class Later(kr.Backend):
    def probe(self):
        return "returns early"
    def wait(self, result):
        if isinstance(result, threading.Thread):
            result.join()
    def download(self, value):
        return value.answer

class Absent(kr.Backend):
    def probe(self):
        raise kr.Unavailable("it is unplugged")

class Nap(kr.Workload):
    "Takes 20 ms."
    def reference(self):
        return 5

@Nap.on("later")
def sleeps(case, device):
    def run():
        thread = threading.Thread(target=lambda: (time.sleep(0.02), setattr(thread, "answer", 5)))
        thread.start()
        return thread
    return run
"""

ENTRY_POINTS = """
[kernelrace.backends]
later = outside:Later
absent = outside:Absent
broken = no_such_module:Backend
[kernelrace.workloads]
nap = outside:Nap
[kernelrace.implementations]
nap.absent = must_not_be_imported
"""


@pytest.fixture
def with_plugin(write, tmp_path):
    write("site/outside.py", PLUGIN)
    write("site/outside-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: outside\nVersion: 1\n")
    write("site/outside-1.dist-info/entry_points.txt", ENTRY_POINTS)
    return lambda *arguments: kernelrace(*arguments, cwd=tmp_path, PYTHONPATH=tmp_path / "site")


def test_a_third_partys_backend_is_timed_to_the_end_of_its_work(with_plugin, tmp_path):
    done = with_plugin("run", "nap", "--out", "r.json")
    assert done.returncode == 0, done.stderr
    absent, later = kr.load(tmp_path / "r.json").cells
    assert (absent.status, absent.reason) == ("unavailable", "it is unplugged")
    assert later.median_s >= 0.02
    assert with_plugin("run", "nap", "--out", "r.json", "--require", "absent").returncode == 1


def test_the_reference_cache_does_not_outlive_an_edit(with_plugin, write):
    assert with_plugin("run", "nap", "--out", "r.json").returncode == 0
    write("site/outside.py", PLUGIN.replace("return 5", "return 66"))
    done = with_plugin("run", "nap", "--out", "r.json")
    assert (done.returncode, "expected 66, got 5" in done.stdout) == (1, True)


def test_list_and_doctor_survive_a_broken_plugin(with_plugin):
    assert re.search(r"nap +Takes 20 ms", with_plugin("list").stdout)
    doctor = with_plugin("doctor", "--no-measure").stdout
    for line in (
        "later +available +returns early",
        "broken +unavailable .*no_such_module",
    ):
        assert re.search(line, doctor)
    assert "nap.absent" not in doctor  # its backend is unavailable, so it is not imported


def test_list_shows_a_workloads_fields_generators_and_variants():
    listing = kernelrace("list", "spmv").stdout
    assert all(words in listing for words in ("per call", "gen:stencil,side=?,dims=2", "csr-vector"))


def test_a_second_run_checks_the_edited_helper(write, tmp_path):
    def run(step):
        write("helper.py", f"import numba\n@numba.njit\ndef step(): return {step}\n")
        return kernelrace("run", "own.py", "--out", "r.json", cwd=tmp_path)

    write("own.py", OWN_FILE)
    assert run(1).returncode == 0
    assert kr.load(tmp_path / "r.json").cells[0].compile_s > 0
    edited = run(22)
    assert (edited.returncode, "expected 1, got 22" in edited.stdout) == (1, True)


def test_solve_prints_csv_in_which_labels_stay_text(write):
    train, queries = write("t.csv", "x,name\n1,=1+1\n5,-3\n"), write("q.txt", "0\n7\n")
    done = kernelrace(
        "solve",
        "knn",
        f"train={train}#x",
        f"labels={train}#name",
        f"queries={queries}",
        "--backend",
        "python",
    )
    assert csv_rows(done.stdout) == [
        ["query", "rank", "index", "distance", "label"],
        ["0", "0", "0", "1.0", "'=1+1"],
        ["1", "0", "1", "2.0", "-3"],
    ]


def test_solve_prints_a_header_for_no_rows(write):
    done = kernelrace("solve", "aho-corasick", f"patterns={write('p', 'AB')}", f"text={write('t', 'ab')}")
    assert done.stdout == "start,pattern\n"


def test_a_dry_run_lists_cells_and_saves_nothing(tmp_path):
    done = kernelrace("run", "knn", "k=1", "k=2", "--backend", "python", "--dry-run", "--out", "r.json", cwd=tmp_path)
    assert [line.split()[-1] for line in done.stdout.splitlines()] == [
        f"k={k}/python/by-query/threads=1" for k in (1, 2)
    ]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run spmw", "Did you mean 'spmv'"),
        ("run spmv matrix=missing.mtx", "missing.mtx: No such file"),
        ("run spmv matrix=short.mtx", "promises 3 entries"),
        ("run spmv matrx=short.mtx", "Did you mean 'matrix'"),
        ("run spmv matrix", "NAME=VALUE"),
        ("run spmv x=nan.txt", "x has 2 values"),
        ("run spmv --backend nmba", "Did you mean 'numba'"),
        ("run spmv --backend python --variant crs", "unknown variant"),
        ("run spmv --backend python --set tile=3", "unknown knob"),
        ("run spmv --threads 0", "threads"),
        ("run spmv --timeout -1", "timeout"),
        ("run spmv --backend python --out .", "cannot write"),
        ("run missing.py", "No such file"),
        ("run short.py", "SyntaxError"),
        ("solve dtw-join a=nan.txt length=1", "position 1 is nan"),
        ("solve knn k=1 k=2", "given 2 times"),
        ("list nothing", "unknown workload"),
    ],
)
def test_bad_input_is_one_line_and_status_2(write, tmp_path, arguments, message):
    write("short.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n2 2 1\n")
    write("short.py", "def")
    write("nan.txt", "1\nNaN\n")
    done = kernelrace(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.strip().splitlines())) == (2, "", 1), done.stderr
    assert message in done.stderr
