"""Time every interface at three sizes, beside a peer: `python scripts/breadth.py > TABLE.md`.

Each figure is the least of three calls, with warm caches. `kernelrace run` is called twice, with two rounds.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io

import kernelrace as kr
from kernelrace.display import seconds

SIZES = {"tiny": 0.01, "usual": 1, "ten times": 10}
PEERS = {"spmv": "mkl", "aho-corasick": "ahocorasick-rs", "dtw-join": "wildboar", "knn": "faiss"}
READERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "spmv": ("matrix", lambda path: scipy.io.mmread(path).tocsr()),
    "aho-corasick": ("text", lambda path: Path(path).read_bytes()),
    "dtw-join": ("b", pd.read_csv),
    "knn": ("train", np.load),
}
HEADER = (
    "workload, size, job, peer's job, `kr.solve`, peer's `kr.solve`, reading, usual reader,"
    " `kernelrace solve`, `kernelrace run`"
)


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


def least(call: Callable[[], Any], repeat: int = 3) -> str:
    return seconds(min(timeit.repeat(call, number=1, repeat=repeat)))


def command(*words: str) -> Callable[[], Any]:
    line, environment = [sys.executable, "-m", "kernelrace", *words], os.environ | {"KERNELRACE_ROUNDS": "2"}
    return lambda: subprocess.run(line, check=True, capture_output=True, env=environment)


def figures(name: str, scale: float, folder: Path) -> Iterator[str]:
    fields, workload, (field, usual_reader) = saved(name, scale, folder), kr.find_workload(name), READERS[name]
    loaded = {key: workload.declared_field(key).load(value) for key, value in fields.items()}
    backends, words = ("numba", PEERS[name]), [name, *(f"{key}={value}" for key, value in fields.items())]
    for backend in backends:
        yield least(kr.prepare(name, backend=backend, **loaded))
    for backend in backends:
        yield least(lambda: kr.solve(name, backend=backend, **loaded))  # noqa: B023
    yield least(lambda: workload.declared_field(field).load(fields[field]))
    yield least(lambda: usual_reader(fields[field]))
    yield least(command("solve", *words))
    yield least(command("run", *words, "--backend=numba", "--variant=auto", f"--out={folder / 'r.json'}"), 2)


def main() -> None:
    print("|", HEADER.replace(", ", " | "), "|\n|:--|:--|" + "--:|" * 8)
    for name in PEERS:
        for size, scale in SIZES.items():
            with tempfile.TemporaryDirectory() as folder:
                print("|", " | ".join([name, size, *figures(name, scale, Path(folder))]), "|", flush=True)


if __name__ == "__main__":
    main()
