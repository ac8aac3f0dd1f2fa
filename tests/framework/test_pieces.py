import io
import itertools
import shutil
import subprocess
import sys
import sysconfig

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelrace as kr
from kernelrace import jobs
from kernelrace.pieces.jobs import SplitJob
from support import csv_rows, examples_in, kernelrace, missing, need, python

WORKLOADS = ["aho-corasick", "dtw-join", "knn", "spmv"]
MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts"))


def split_job(case, backend="python"):
    return SplitJob(case, *jobs.chosen(case, backend), {}, jobs.Spread())


def random_case(workload, rng):
    for _ in itertools.count():
        try:
            return (found := kr.find_workload(workload))(**found.random_case(rng, int(rng.integers(3, 40))))
        except kr.InputError:
            continue
    return None


@pytest.mark.parametrize("backend", ["python", "numba"])
@pytest.mark.parametrize("workload", WORKLOADS)
@given(st.integers(0, 2**32), st.integers(1, 50), st.sampled_from([1, 40, 300, np.inf]))
def test_the_answer_never_depends_on_the_split(workload, backend, seed, parts, room):
    case = random_case(workload, np.random.default_rng(seed))
    answer = kr.joined(list(split_job(case, backend).portions(case, case.split(parts, room))))
    assert case.disagreement(case.reference(), case.finish(answer)) is None


@pytest.mark.parametrize(("workload", "name"), [("aho-corasick", "text"), ("dtw-join", "b")])
@given(st.integers(0, 2**32))
def test_nor_on_where_a_stream_breaks(workload, name, seed):
    case = random_case(workload, rng := np.random.default_rng(seed))
    if (whole := getattr(case, name)) is not None:
        blocks = np.split(whole, np.sort(rng.integers(0, len(whole) + 1, 6)))
        answer = kr.joined(list(split_job(case).portions(case, case.stream(blocks))))
        assert case.disagreement(case.reference(), case.finish(answer)) is None


def test_offsets_past_4_gib():
    case = kr.find_workload("aho-corasick")(patterns=["ab"], text=b"")
    (moved,) = case.merge([(kr.Window(2**32, 2), kr.Record(start=np.array([1, 2]), pattern=np.array([0, 0])))])
    assert moved.start.tolist() == [2**32 + 1]


def test_batches_keep_to_the_memory_and_upload_the_vector_once():
    need("opencl")
    fields = {"matrix": "gen:stencil,side=100", "backends": "opencl", "variants": "csr"}
    cell = kr.run("spmv", **fields, memory="400kB").cells[0]
    assert (cell.status, cell.knobs) == ("verified", {"memory": 400_000})
    assert cell.notes["pieces"] > 8
    assert cell.device_bytes < 400_000
    job, sent = kr.prepare("spmv", matrix=np.ones((7, 50)), backend="opencl", memory=2000), []
    job.device.upload = lambda value, upload=job.device.upload: sent.append(getattr(value, "shape", 0)) or upload(value)
    assert job(x=np.ones(50)).tolist() == [50] * 7
    assert (sent.count((50,)), len(sent)) == (1, 8)


def test_a_case_larger_than_the_device_is_split_unasked(monkeypatch):
    need("opencl")
    monkeypatch.setattr("kernelrace_backends.gpu.opencl.OpenCL.memory", lambda backend: 4000)
    job = kr.prepare("aho-corasick", patterns=["aa"], text=b"a" * 5000, backend="opencl")
    assert job().start.tolist() == list(range(4999))
    assert job.device.notes["pieces"] > 4


def solving(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "kernelrace", "solve", *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **options,
    )


def test_matches_are_printed_before_the_pipe_ends(write):
    with solving("aho-corasick", f"patterns={write('p', 'abc')}", "text=-", bufsize=0) as process:
        process.stdin.write(b"abc....ab")
        assert [process.stdout.readline().strip() for _ in range(2)] == [b"start,pattern", b"0,0"]
        assert process.communicate(b"c")[0].strip() == b"7,0"


@pytest.mark.parametrize("goal", ["top=3", "threshold=1.5"])
def test_a_piped_table_gives_the_files_answer(write, goal):
    series = np.cumsum(np.random.default_rng(0).normal(size=100_000))
    file = write(
        "b.csv",
        "\ufeffTitle\r\nday;Close\r\n"
        + "".join(f"{n};{v!r}\r\n".replace(".", ",") for n, v in enumerate(series.tolist())),
    )
    fields = ["dtw-join", "a=gen:walk,size=96", "length=32", goal]
    piped = solving(*fields, "b=-#Close").communicate(file.read_bytes())[0].decode()
    assert sorted(csv_rows(piped)) == sorted(csv_rows(kernelrace("solve", *fields, f"b={file}#Close").stdout))
    assert piped.count("\n") > 9
    assert b"line 100003" in solving(*fields, "b=-#Close").communicate(file.read_bytes() + b"1;x\n2;3")[1]


@given(
    st.lists(
        st.lists(st.integers(0, 2**63 - 1) | st.sampled_from([0, 9, 10_000, 10**8]), min_size=2, max_size=2), min_size=1
    )
)
def test_counts_are_printed_as_python_would(monkeypatch, rows):
    from kernelrace.cli.printing import print_columns

    monkeypatch.setattr(sys, "stdout", out := io.StringIO())
    print_columns(dict(zip("ab", np.array(rows).T, strict=True)), header=False)
    assert out.getvalue() == "".join(f"{a},{b}\n" for a, b in rows)


@pytest.fixture
def mpi():
    """And afterwards, no process is left behind."""
    if not MPIEXEC:
        missing("MPI is not installed")
    before = set(psutil.pids())
    yield
    new = [each for each in psutil.process_iter(["cmdline"]) if each.pid not in before and each.info["cmdline"]]
    ranks = [each for each in new if any(word in " ".join(each.info["cmdline"]) for word in ("mpi4py", "hydra"))]
    assert psutil.wait_procs(ranks, timeout=5)[1] == []


def test_ranks_are_verified_and_their_work_recorded(mpi):
    cells = kr.run(
        "aho-corasick", backends="numba", variants="auto", threads=1, ranks=2, hand_out=["dynamic", "static"]
    ).cells
    assert [(cell.status, cell.ranks) for cell in cells] == [("verified", 2)] * 2
    assert all("Numba" in cell.notes["rank_1_device"] for cell in cells)
    assert all(cell.notes["rank_0_work_s"] + cell.notes["rank_1_work_s"] > 0 for cell in cells)


def test_the_manuals_workload_runs_on_ranks(mpi, write):
    script = write("script.py", examples_in("scaling")[0])
    assert python(script).stdout.strip() == "True"


@pytest.mark.parametrize("launched", [2, 4])
def test_the_same_commands_under_a_launcher(mpi, tmp_path, launched):
    prefix, fields = [MPIEXEC, "-n", str(launched)], ["spmv", "matrix=gen:stencil,side=9", "--backend", "python"]
    assert kernelrace("solve", *fields, "--ranks", 2, prefix=prefix).stdout == kernelrace("solve", *fields).stdout
    done = kernelrace(
        "run", *fields, "--variant", "csr", "--ranks", "1,2,5", "--out", tmp_path / "r.json", prefix=prefix
    )
    assert done.returncode == 0, done.stderr
    assert [cell.status for cell in kr.load(tmp_path / "r.json").cells] == ["verified", "verified", "unsupported"]


FAULTY = """
import os, time
import kernelrace as kr

def faulty(fault):
    return lambda case, device: lambda x: fault()

kr.find_workload("spmv").on("python", name="dies")(faulty(lambda: os.kill(os.getpid(), 9)))
kr.find_workload("spmv").on("python", name="hangs")(faulty(lambda: time.sleep(1000)))
"""


def test_a_rank_that_dies_or_hangs_fails_its_row_only(mpi, write):
    options = {"matrix": np.eye(9), "backends": "python", "ranks": 2, "timeout": 8}
    cells = kr.run(write("faulty.py", FAULTY), variants=["dies", "hangs"], **options).cells
    assert {cell.variant: cell.status for cell in cells} == {"dies": "error", "hangs": "timeout"}
