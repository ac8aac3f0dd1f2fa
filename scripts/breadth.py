"""Time every interface at three sizes, beside a peer, into docs/breadth.md: `python scripts/breadth.py`. For Linux."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import scipy.io
from publish import ROOT, fill, markdown

import kernelrace as kr
from kernelrace.display import seconds
from kernelrace.pieces.jobs import INPUT_SHARE
from kernelrace.race.guard import InputGuard
from kernelrace.race.timing import take_samples

SIZES = {"tiny": 0.01, "usual": 1, "ten times": 10}
PEERS = {"spmv": "mkl", "aho-corasick": "ahocorasick-rs", "dtw-join": "wildboar", "knn": "faiss"}
READERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "spmv": ("matrix", lambda path: scipy.io.mmread(path, spmatrix=False).tocsr()),
    "aho-corasick": ("text", lambda path: Path(path).read_bytes()),
    "dtw-join": ("b", pd.read_csv),
    "knn": ("train", np.load),
}
IN_PYTHON = ["job", "peer's", "`kr.solve`", "peer's", "reading", "usual reader"]
COMMANDS = ["`kernelrace solve`", "its memory", "`kernelrace run`", "a turn's checks", "its timing"]
STREAM_BYTES = 5 << 30


def saved(name: str, scale: float, folder: Path) -> dict[str, Any]:
    """The fields of a case, with its inputs in files."""
    make, first, second = kr.find_workload(name), str(folder / "first"), str(folder / "second")
    case: Any
    if name == "spmv":
        case = make(matrix=f"gen:blocks,rows={int(30_000 * scale)},size=2,seed=7")
        scipy.io.mmwrite(f"{first}.mtx", case.matrix)
        return {"matrix": f"{first}.mtx"}
    if name == "aho-corasick":
        case = make(patterns="gen:words,count=5000,seed=7", text=f"gen:packets,size={int(3e6 * scale)},seed=7")
        Path(first).write_bytes(b"\n".join(case.patterns.words()))
        Path(second).write_bytes(case.text)
        return {"patterns": first, "text": second}
    if name == "dtw-join":
        case = make(a="gen:beats,size=200,seed=7", b=f"gen:beats,size={int(20_000 * scale)},seed=8", length=100)
        for path, series in ((first, case.a), (second, case.b)):
            pd.DataFrame({"value": series}).to_csv(f"{path}.csv", index=False)
        return {"a": f"{first}.csv", "b": f"{second}.csv", "length": 100}
    points = np.random.default_rng(7).gamma(2, size=(int(20_000 * scale) + 500, 48)).astype(np.float32)
    np.save(first, points[500:])
    np.save(second, points[:500])
    return {"train": f"{first}.npy", "queries": f"{second}.npy", "k": 10}


def least(*calls: Callable[[], Any]) -> list[float]:
    """They take turns, so that a slow spell of the machine falls on all."""
    turns: list[list[float]] = []
    deadline = time.perf_counter() + 1
    while len(turns) < 4 or time.perf_counter() < deadline:
        turns.append([min(timeit.repeat(call, number=1, repeat=2)) for call in calls])
    return np.min(turns, axis=0).tolist()


def command(*words: str, piped: Iterable[bytes] = (), repeat: int = 3) -> tuple[float, str]:
    """Its least time, and its greatest resident memory."""
    line, environment = [sys.executable, "-m", "kernelrace", *words], os.environ | {"KERNELRACE_ROUNDS": "2"}
    times, peak, nowhere = [], 0, subprocess.DEVNULL
    for _ in range(repeat):
        start = time.perf_counter()
        with psutil.Popen(line, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env=environment) as process:
            process.stdin.writelines(piped)
            process.stdin.close()
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, status.partition("VmHWM:")[2].split()[:1])])
                time.sleep(0.01)
        if process.returncode:
            sys.exit(f"{line} failed")
        times.append(time.perf_counter() - start)
    return min(times), f"{peak * 1024e-6:,.0f} MB"


def in_python(name: str, fields: dict[str, Any]) -> Iterator[str]:
    workload, (field, usual_reader), backends = kr.find_workload(name), READERS[name], ("numba", PEERS[name])
    loaded = {key: workload.declared_field(key).load(value) for key, value in fields.items()}
    for pair in (
        [kr.prepare(name, backend=backend, **loaded) for backend in backends],
        [partial(kr.solve, name, backend=backend, **loaded) for backend in backends],
        [partial(read, fields[field]) for read in (workload.declared_field(field).load, usual_reader)],
    ):
        yield from map(seconds, least(*pair))


def commands(name: str, fields: dict[str, Any], folder: Path) -> Iterator[str]:
    words = [name, *(f"{key}={value}" for key, value in fields.items())]
    solving, memory = command("solve", *words)
    yield from (seconds(solving), memory)
    yield seconds(command("run", *words, "--backend=numba", "--variant=auto", f"--out={folder / 'r.json'}")[0])
    job = kr.prepare(name, **fields)
    guard, expected, answer = InputGuard(job.device.backend), job.case.reference(), job()
    guard.watch(job.case)
    checking, call = least(lambda: guard.changed() or job.case.disagreement(expected, answer), job)
    sampling = timeit.timeit(lambda: take_samples(partial(job.device.backend.timer(), job), call), number=1)
    yield from map(seconds, (2 * checking, sampling))


def batches(name: str, fields: dict[str, Any]) -> Iterator[str]:
    """`kr.solve` on OpenCL, whole and with the most memory that makes eight pieces."""
    case = kr.find_workload(name)(**fields)
    sizes = np.geomspace(1 << 32, 1 << 16, 1000).astype(int).tolist()
    memory = next(size for size in sizes if len(list(case.split(1, size * INPUT_SHARE))) >= 8)
    loaded = {key: getattr(case, key) for key in fields}
    solve = partial(kr.solve, name, backend="opencl", variant="pruned" if name == "dtw-join" else None, **loaded)
    whole, split = least(solve, partial(solve, memory=memory))
    yield from (name, seconds(whole), seconds(split), f"{split / whole - 1:+.0%}")


def long_outputs(folder: Path) -> Iterator[Sequence[str]]:
    (patterns := folder / "patterns").write_text("ab")
    (text := folder / "text").write_bytes(b"ab.." * 5_000_000)
    taken, memory = command("solve", "aho-corasick", f"patterns={patterns}", f"text={text}")
    yield "5 million matches, with start-up", seconds(taken), memory
    for count, kind, threads in ((20_000, "packets", 2), (190_000, "packets", 1), (190_000, "prose", 1)):
        words = f"gen:phrases,count={count}"
        job: Any = kr.prepare(
            "aho-corasick", patterns=words, text=f"gen:{kind},size={STREAM_BYTES // 20}", threads=threads
        )
        name = f"{count:,} phrases in 5 GiB of {kind}, `--threads {threads}`, {20 * len(job().start):,} matches"
        yield name, seconds(20 * least(job)[0]), ""
        blocks, line = [job.case.text.tobytes()] * 20, ["aho-corasick", f"patterns={words}", f"--threads={threads}"]
        taken, memory = command("solve", *line, "text=-", piped=blocks, repeat=1)
        starting = command("solve", *line, "text=-", piped=[blocks[0][: 1 << 20]], repeat=1)[0]
        yield "The same from a pipe and printed, less start-up", seconds(taken - starting), memory
    start = time.perf_counter()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, pipesize=1 << 20) as process:
        assert process.stdin
        process.stdin.writelines(blocks)
    yield "5 GiB through a pipe to `cat`", seconds(time.perf_counter() - start), ""


def main() -> None:
    first, second, batched = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in PEERS:
            for size, scale in SIZES.items():
                fields = saved(name, scale, folder)
                first.append([f"{name}, {size}", *in_python(name, fields)])
                second.append([f"{name}, {size}", *commands(name, fields, folder)])
            batched.append(list(batches(name, fields)))
        third = list(long_outputs(folder))
    tables = (
        (["", *IN_PYTHON], first),
        (["", *COMMANDS], second),
        (["aho-corasick", "time", "memory"], third),
        (["ten times, on `opencl`", "whole", "eight batches", "difference"], batched),
    )
    fill(ROOT / "docs" / "breadth.md", "\n\n".join(markdown(*table) for table in tables))


if __name__ == "__main__":
    main()
