import errno
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import kernelrace as kr
from support import kernelrace

# Each case has a block to itself. The second hangs, holding the GIL, until told not to.
RACE = """
import os, pathlib, kernelrace as kr
from kernelrace.race import schedule
schedule.BLOCK_CELLS = 1

class One(kr.Workload):
    n: int
    x: kr.Array = "x.txt"
    def reference(self):
        return 1

@One.on("python")
def variant(case, device):
    with open("turns", "a") as log:
        print(case.n, file=log)
    if case.n == 2 and not os.path.exists("go-on"):
        pathlib.Path("hanging").write_text(os.environ["NUMBA_CACHE_DIR"])
        sum(range(10**15))
    return lambda: 1
"""
COMMAND = ["run", "race.py", "n=1", "n=2", "--out", "r.json"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", ["kill", "interrupt"][: 2 if os.name == "posix" else 1])
def test_a_stopped_run_keeps_its_cells_leaves_no_worker_and_resumes(write, tmp_path, how):
    write("race.py", RACE)
    write("x.txt", "1\n")
    # A shell that starts tests in the background makes them ignore Ctrl-C.
    start = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); import kernelrace.__main__"
    runner = subprocess.Popen([sys.executable, "-c", start, *COMMAND], cwd=tmp_path, stderr=subprocess.DEVNULL)
    try:
        wait_until((tmp_path / "hanging").exists)
        children = psutil.Process(runner.pid).children(recursive=True)
        runner.kill() if how == "kill" else runner.send_signal(signal.SIGINT)
        assert runner.wait(30) != 0
    finally:
        runner.kill()
    wait_until(lambda: all(map(is_gone, children)))
    assert not (tmp_path / (tmp_path / "hanging").read_text()).parent.exists()
    stopped = kr.load(tmp_path / "r.json")
    assert ([row.case for row in stopped.cells], len(stopped.pending)) == (["n=1"], 1)

    write("go-on", "")
    write("turns", "")
    assert kernelrace(*COMMAND, "--resume", cwd=tmp_path).returncode == 0
    resumed = kr.load(tmp_path / "r.json")
    assert (resumed.cells[0], resumed.cells[1].status, resumed.pending) == (stopped.cells[0], "verified", [])
    assert set((tmp_path / "turns").read_text().split()) == {"2"}


@pytest.mark.parametrize(
    ("file", "content"), [("x.txt", "2\n"), ("race.py", RACE + "# edited\n")], ids=["input", "code"]
)
def test_resuming_never_keeps_a_row_of_other_inputs_or_code(write, tmp_path, file, content):
    write("race.py", RACE)
    write("x.txt", "1\n")
    command = ["run", "race.py", "n=1", "--out", "r.json", "--resume"]
    kernelrace(*command, cwd=tmp_path)
    first = kr.load(tmp_path / "r.json")
    write(file, content)
    kernelrace(*command, cwd=tmp_path)
    (again,) = kr.load(tmp_path / "r.json").cells
    assert again.rounds != first.cells[0].rounds
    assert kr.load(tmp_path / "r.1.json") == first
    refused = kernelrace(*command, cwd=tmp_path, OMP_PROC_BIND="spread")
    assert (refused.returncode, "cannot resume" in refused.stderr) == (2, True)


def test_a_full_disk_leaves_the_last_whole_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    results = kr.Results(kernelrace="0", started="first")
    results.save(tmp_path / "r.json")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(kr.InputError, match="No space left"):
        results.model_copy(update={"started": "second"}).save(tmp_path / "r.json")
    assert ([path.name for path in tmp_path.iterdir()], kr.load(tmp_path / "r.json")) == (["r.json"], results)
