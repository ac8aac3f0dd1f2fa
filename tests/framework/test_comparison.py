import subprocess

import numpy as np
import pytest

import kernelrace as kr
from kernelrace.provenance import Provenance
from kernelrace.results import Row, Source
from support import kernelrace

STEADY = np.array([1, 1.002, 0.998, 1.001, 0.999, 1])


def row(id="c", times=STEADY, status="verified", hash="h"):
    rounds = [[time] for time in times] if status == "verified" else []
    labels = {"workload": "w", "case": "c", "variant": id, "backend": "numba", "threads": 1, "unit": "u"}
    return Row(
        id=id,
        **labels,
        status=status,
        rounds=rounds,
        median_s=np.median(times) if rounds else None,
        inputs={"x": Source(hash=hash)},
    )


def results(*rows, cpu="a"):
    return kr.Results(kernelrace="0", started="", provenance=Provenance(machine={"cpu": cpu}), cells=list(rows))


@pytest.mark.parametrize(
    ("new", "verdict", "failed"),
    [
        (row(), "same", False),
        (row(times=STEADY * 1.1), "slower", True),
        (row(times=STEADY / 1.1), "faster", False),
        (row(times=STEADY * 1.045), "inconclusive", False),
        (row(times=[0.9, 1.0, 1.1, 1.2, 1.4, 1.8]), "inconclusive", False),
        (row(times=STEADY * 2, hash="other"), "inputs differ", False),
        (row(status="mismatch"), "broken", True),
        (row(status="skipped"), "broken", True),
        (row(id="renamed"), "missing", True),
    ],
)
def test_verdicts(new, verdict, failed):
    comparison = kr.compare(results(row(), row("other")), results(new, row("other")))
    assert (comparison.changes[0].verdict, comparison.failed) == (verdict, failed)


def test_drift_is_allowed_for_between_runs_and_not_within_one():
    old, new = (results(row(times=STEADY * factor).model_copy(update={"busy_cores": 2})) for factor in (1, 1.07))
    verdicts = [kr.compare(old, new, interleaved=interleaved).changes[0].verdict for interleaved in (False, True)]
    assert verdicts == ["inconclusive", "slower"]


def test_many_unchanged_cells_raise_few_alarms():
    rng = np.random.default_rng(0)
    runs = [results(*(row(str(n), rng.lognormal(0, 0.06, 6)) for n in range(100))) for _ in range(40)]
    assert sum(kr.compare(old, new).failed for old, new in zip(runs[::2], runs[1::2], strict=True)) <= 1


def test_the_command(tmp_path):
    def compare(old, new, *options):
        old.save(tmp_path / "old.json")
        new.save(tmp_path / "new.json")
        done = kernelrace("compare", "old.json", "new.json", *options, cwd=tmp_path)
        return done.returncode, done.stdout + done.stderr

    base, slower = results(row()), results(row(times=STEADY * 1.2), cpu="b")
    status, text = compare(base, slower)
    assert (status, "+20.0%" in text, "cpu: was a, is b" in text) == (1, True, True)
    assert compare(base, slower, "--threshold", "30%")[0] == 0
    assert compare(base, base, "--require", "cuda")[0] == 1
    assert compare(base, base, "--threshold", "5")[0] == 2
    status, text = compare(results(), base)
    assert (status, "No cells match" in text) == (1, True)


NAP = """
import time, kernelrace as kr
from helper import SECONDS, nap

class Nap(kr.Workload):
    def reference(self):
        return 1

Nap.on("python", name="naps")(lambda case, device: nap)
"""


def test_against_a_revision_uses_that_revisions_helpers(write, tmp_path, all_rounds):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    helper = "import time\nSECONDS = {}\ndef nap(): return time.sleep(SECONDS) or 1\n"
    write("bench/helper.py", helper.format(0.002))
    write("bench/nap.py", NAP)
    write(".gitignore", "__pycache__\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "first")
    write("bench/helper.py", helper.format(0.02))
    done = kernelrace("compare", "--against", "HEAD", "bench/nap.py", cwd=tmp_path)
    assert (done.returncode, done.stdout.split()[0]) == (1, "slower"), done.stdout + done.stderr
    assert git("status", "--short") == " M bench/helper.py\n"
    assert kernelrace("compare", "--against", "nowhere", "bench/nap.py", cwd=tmp_path).returncode == 2
