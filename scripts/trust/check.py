"""Measure how far the harness can be trusted, beside pytest-benchmark: `python scripts/trust/check.py`.

It takes about twenty minutes, on an otherwise idle machine, and prints a Markdown table. Everything runs
with default settings. pytest-benchmark's gate is that of `--benchmark-compare-fail=median:5%`.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import subjects

import kernelrace as kr
from kernelrace.machine import usable_cores

RUNS, SLOWER_RUNS = 21, 10
# Keeps a core busy for 0.2 to 1.5 s, and then rests for 0.5 to 3 s.
BURSTS = """
import random, sys, time
random.seed(sys.argv[1])
for _ in range(2000):
    end = time.time() + random.uniform(0.2, 1.5)
    while time.time() < end:
        bytes(1 << 24).count(1)
    time.sleep(random.uniform(0.5, 3))
"""
Pair = tuple[kr.Results, list[float]]  # our results, and pytest-benchmark's medians


def plain_medians(test: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        out, file = Path(folder) / "out.json", Path(__file__).with_name("plain_benchmarks.py")
        command = [
            sys.executable,
            "-m",
            "pytest",
            f"{file}::{test}",
            "--import-mode=prepend",
            f"--benchmark-json={out}",
        ]
        subprocess.run(command, check=True, capture_output=True)
        return [benchmark["stats"]["median"] for benchmark in json.loads(out.read_text())["benchmarks"]]


def products(times: int = 10) -> Pair:
    os.environ["PRODUCTS"] = str(times)
    ours = kr.run("spmv", matrix=subjects.MATRIX, backends=["numba", "scipy"], variants="repeated")
    return ours, plain_medians("test_product")


def alarms(pairs: list[tuple[Pair, Pair]]) -> tuple[list[list[bool]], list[list[bool]]]:
    """For each comparison and each of its cells, whether we and whether pytest-benchmark call it slower."""
    ours = [[change.verdict == "slower" for change in kr.compare(old[0], new[0]).changes] for old, new in pairs]
    theirs = [[after > 1.05 * before for before, after in zip(old[1], new[1], strict=True)] for old, new in pairs]
    return ours, theirs


def count(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def show(check: str, ours: str, theirs: str = "") -> None:
    print(f"| {check} | {ours} | {theirs} |", flush=True)


def false_alarms(condition: str, runs: list[Pair]) -> None:
    show(f"False alarms, {condition}", *(count(list(map(any, side))) for side in alarms(list(pairwise(runs)))))


@contextlib.contextmanager
def bursts() -> Iterator[None]:
    others = [subprocess.Popen([sys.executable, "-c", BURSTS, str(core)]) for core in range(usable_cores())]
    try:
        yield
    finally:
        for process in others:
            process.kill()
            process.wait()


def against(times: int) -> list[bool]:
    """Whether `compare --against` calls the threaded cell slower, where the revision had ten products a call."""
    os.environ.pop("PRODUCTS", None)
    source, found = Path(subjects.__file__).read_text(), []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "bench.py"
        file.write_text(source)
        for command in ("init", "add .", "-c user.name=check -c user.email=check@example.com commit -m first"):
            subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
        file.write_text(source.replace('"PRODUCTS", 10', f'"PRODUCTS", {times}'))
        words = f"-m kernelrace compare --against HEAD bench.py matrix={subjects.MATRIX} --variant repeated"
        for _ in range(SLOWER_RUNS):
            done = subprocess.run(
                [sys.executable, *words.split(), "--backend=numba"], cwd=folder, capture_output=True, text=True
            )
            (line,) = (line for line in done.stdout.splitlines() if "/repeated/" in line)
            found.append(line.startswith("slower"))
    return found


def cost() -> None:
    start = time.perf_counter()
    cells = kr.run(
        "spmv",
        matrix=[f"gen:stencil,side={side}" for side in range(20, 200, 10)],
        backends=["numba", "scipy"],
        variants=["auto", "csr", "coo", "ell", "hyb"],
    ).cells
    show(f"Seconds a cell, over {len(cells)} cells", f"{(time.perf_counter() - start) / len(cells):.2f}")
    times = []
    for _ in range(9):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "kernelrace", "--help"], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    show("Seconds for `kernelrace --help`", f"{statistics.median(times):.2f}")


def main() -> None:
    print("| Check | kernelrace | pytest-benchmark |\n|---|---|---|")
    products()  # fills the caches
    quiet, slower = [], []
    for number in range(RUNS):
        quiet.append(products())
        if number < SLOWER_RUNS:
            slower.append((quiet[-1], products(11)))
    false_alarms("quiet", quiet)
    with bursts():
        false_alarms("under bursts of load", [products() for _ in range(RUNS)])
    for cell, row in enumerate(quiet[0][0].cells):
        name = f"`{row.backend}`, {row.threads} thread{'s' * (row.threads > 1)}"
        show(f"10% slower is found ({name})", *(count([each[cell] for each in side]) for side in alarms(slower)))
        estimates = [results.cells[cell].estimate for results, _ in quiet[:20]]
        middle = statistics.median(estimate.value for estimate in estimates)
        holds = [estimate.interval[0] <= middle <= estimate.interval[1] for estimate in estimates]
        show(f"The interval holds the median of 20 runs ({name})", count(holds))
    show("10% slower is found (`numba`, with `--against`)", count(against(11)))
    show("False alarms (`numba`, with `--against`)", count(against(10)))
    rows = kr.run(subjects.Wait, seconds=subjects.WAITS).cells
    for truth, row, theirs in zip(subjects.WAITS, rows, plain_medians("test_wait"), strict=True):
        show(
            f"Error on a busy-wait of {truth * 1000:g} ms",
            *(f"{t / truth - 1:+.2%}" for t in (row.estimate.value, theirs)),
        )
    cost()


if __name__ == "__main__":
    main()
