"""What each cell meets while it is timed, and what is recorded of it."""

import itertools
import os
import platform
import re
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

import kernelrace as kr
from kernelrace import machine, provenance
from kernelrace.backend import load_backend
from kernelrace.race.timing import take_samples
from support import kernelrace, need


def one():
    class One(kr.Workload):
        def reference(self):
            return 1

    return One


def test_rounds_are_shuffled_and_each_has_a_new_process_for_all_its_cells(tmp_path, all_rounds):
    workload, log = one(), tmp_path / "log"

    def variant(name):
        def set_up(case, device):
            with log.open("a") as file:
                print(os.getpid(), name, file=file)
            return lambda: 1

        workload.on("python", name=name)(set_up)

    for name in "abcdefgh":
        variant(name)
    rows = kr.run(workload).cells
    turns = [line.split() for line in log.read_text().splitlines()]
    orders = ["".join(name for _, name in turn) for _, turn in itertools.groupby(turns, lambda turn: turn[0])]
    assert [sorted(order) for order in orders[:3]] == [list("abcdefgh")] * 3
    assert len(set(orders[:3])) > 1
    assert [len(row.rounds) for row in rows] == ["".join(orders).count(name) for name in "abcdefgh"]


def test_a_cell_whose_rounds_disagree_is_noisy(tmp_path, all_rounds):
    workload, log = one(), tmp_path / "log"

    @workload.on("python")
    def slower_each_round(case, device):
        with log.open("a") as file:
            file.write(".")
        seconds = 0.02 * log.stat().st_size
        return lambda: time.sleep(seconds) or 1

    (row,) = kr.run(workload).cells
    assert row.noisy
    assert row.low_s < 0.9 * row.median_s


def test_short_calls_are_batched_and_warming_up_lasts_while_they_get_faster():
    numbers, speeding_up = [], iter([9, 8, 7, 6, 5, 4, 3, 2])

    def timer(number):
        numbers.append(number)
        time.sleep(0.002 * (number >= 4))
        return number * next(speeding_up, 1), None

    assert set(take_samples(timer, 0.0)[0]) == {1}
    assert numbers[-1] >= 4


def test_threads_bind_blas_openmp_and_numba():
    workload = one()

    def set_up(case, device):
        import numba
        import sklearn.neighbors  # noqa: F401  (it loads OpenMP)

        pools = {pool["user_api"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        device.note(numba=numba.get_num_threads(), openmp=pools["openmp"], blas=pools.get("blas", 1))
        return lambda: 1

    workload.on("numpy")(set_up)
    (row,) = kr.run(workload, threads=1, timeout=30).cells
    assert row.notes == {"numba": 1, "openmp": 1, "blas": 1}


def test_threads_bind_an_opencl_cpu_device():
    need("opencl")
    (row,) = kr.run("dtw-join", length=200, backends="opencl", variants="brute", threads=1).cells
    assert (row.status, row.busy_cores < 1.3) == ("verified", True)


def test_a_thread_that_never_stops_is_gone_before_the_next_cell():
    workload = one()

    def spin():
        while True:
            sum(range(1000))

    def set_up(case, device):
        others = threading.active_count()
        threading.Thread(target=spin, daemon=True).start()
        return lambda: others

    for name in "ab":
        workload.on("python", name=name)(set_up)
    assert [row.status for row in kr.run(workload).cells] == ["verified"] * 2


def test_memory_and_whole_time_are_recorded_and_a_glutton_is_stopped(monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 600 << 20)
    workload = one()

    @workload.on("numpy")
    def large(case, device):
        held = np.ones(100 << 20, np.uint8)
        time.sleep(0.1)
        return lambda: held[0]

    @workload.on("numpy")
    def glutton(case, device):
        return lambda: [(np.ones(50 << 20, np.uint8), time.sleep(0.05)) for _ in range(40)]

    kept, stopped = kr.run(workload).cells
    assert 95 << 20 < kept.peak_bytes < 150 << 20
    assert kept.whole_s >= kept.prepare_s >= 0.1
    assert (stopped.status, "memory" in stopped.reason) == ("error", True)


def test_cold_clears_the_caches_before_every_call_and_is_another_cell():
    workload = one()

    @workload.on("python")
    def counts(case, device):
        from kernelrace.backend import _ballast

        calls = itertools.count(int(_ballast()[-1]))
        return lambda: int(next(calls) == _ballast()[-1])  # the first call verifies, and is not timed

    (row,) = kr.run(workload, cold=True).cells
    assert (row.status, row.cold, row.id.endswith("cold=True")) == ("verified", True, True)


KERNELS = """
from kernelrace_backends.numba.jit import jit
@jit
def helper(n): return sum([i * i for i in range(n)])
@jit
def kernel(): return helper(2)
"""
RACE = """
import kernelrace as kr, kernels
class One(kr.Workload):
    def reference(self): return 1
for name in "ab":
    One.on("numba", name=name)(lambda case, device: kernels.kernel)
"""


def test_compile_time_is_the_cold_cost_whichever_cache_served(write, tmp_path):
    def compile_times():
        done = kernelrace("run", "race.py", "--out", "r.json", cwd=tmp_path, KERNELRACE_CACHE=tmp_path / "cache")
        assert done.returncode == 0, done.stdout
        return [row.compile_s for row in kr.load(tmp_path / "r.json").cells]

    write("kernels.py", KERNELS)
    write("race.py", RACE)
    times = compile_times() + compile_times()
    assert min(times) > 0.05
    assert max(times) < 1.2 * min(times)


@pytest.fixture(params=["opencl", "cuda"])
def gpu(request):
    need(request.param)
    backend = load_backend(request.param)
    backend.probe()
    device = kr.Device(backend)
    kernel, out = device.compile("KERNEL f(GLOBAL int *out) { out[GLOBAL_ID] = 1; }").f, device.empty(128, np.int32)

    def seconds(call):
        timer = backend.timer()
        return min(timer(lambda: call(lambda: kernel(128, out), device, out), 2)[0] / 2 for _ in range(4))

    return seconds


def test_the_gap_between_launches_is_not_device_time(gpu):
    assert gpu(lambda launch, device, out: (launch(), time.sleep(0.02), launch(), out)[-1]) < 0.01


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(
            lambda launch, device, out: (launch(), device.download(out), time.sleep(0.02), launch(), out)[-1],
            id="read-back",
        ),
        pytest.param(
            lambda launch, device, out: (launch(), out.get(), time.sleep(0.02), launch(), out)[-1], id="own-read-back"
        ),
        pytest.param(lambda launch, device, out: (time.sleep(0.02), device.upload(np.ones(3)))[-1], id="upload"),
        pytest.param(lambda launch, device, out: (time.sleep(0.02), np.ones(3))[-1], id="host-answer"),
    ],
)
def test_a_call_that_needs_the_host_is_timed_whole(gpu, call):
    assert gpu(call) >= 0.019


def test_choosing_a_device():
    need("opencl")
    results = kr.run("spmv", backends="opencl", variants="csr", device="opencl:0", matrix=[[1.0]])
    name = results.provenance.backends["opencl"]
    assert (results.cells[0].device, results.cells[0].device_bytes > 0) == ("0", True)
    assert kr.solve("spmv", matrix=[[2]], x=[3], backend="opencl", device=name.upper()).tolist() == [6]
    with pytest.raises(kr.InputError, match="there is no device 'abacus' among 0: "):
        kr.run("spmv", backends="opencl", device="abacus")


def test_provenance_names_everything_but_the_person(write, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_PROC_BIND", "false")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(Path.home()))

    class Sum(kr.Workload):
        x: kr.Array = kr.generated("normal", rows=3, seed=5)
        y: kr.Array

        def reference(self):
            return 0

    Sum.on("numpy", name="fine")(lambda case, device: lambda: 0)
    Sum.on("numpy", name="tells")(lambda case, device: (Path.home() / "absent" / platform.node()).read_text())
    results = kr.run(Sum, y=write("y.txt", "1\n2\n"), out=tmp_path / "r.json")
    inputs, made = results.cells[0].inputs, results.provenance
    assert (inputs["x"].seed, inputs["y"].origin) == (5, "y.txt")
    assert inputs["y"].hash == kr.run(Sum, y=[1.0, 2.0], variants="tells").cells[0].inputs["y"].hash
    assert (made.libraries["numpy"], made.settings["OMP_PROC_BIND"]) == (np.__version__, "false")
    assert (made.commit, bool(made.machine["cpu"])) == (provenance.commit(Path()), True)
    assert re.search("~.+absent.+HOST", results.cells[1].reason)
    text = (tmp_path / "r.json").read_text()
    assert not any(private in text for private in (str(Path.home()), tmp_path.name))
