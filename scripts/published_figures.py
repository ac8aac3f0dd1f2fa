"""Check our answers against figures published for public data: `python scripts/published_figures.py DATA`.

DATA holds the files named below. Exit status 1 means that a figure did not come out.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import kernelrace as kr
from kernelrace_workloads.knn import inputs, ucr


def classified(train: Any, labels: Any, queries: Any, truth: str) -> int:
    answer = kr.solve("knn", train=train, labels=labels, queries=queries)
    return int(np.sum(answer.label == inputs.LABELS.load(truth, "truth")))


def optdigits(data: Path) -> int:
    train, test = (data / f"vectors/uci/optdigits.{part}" for part in ("tra", "tes"))
    return classified(f"{train}#:64", f"{train}#64", f"{test}#:64", f"{test}#64")


def fashion_mnist(data: Path) -> int:
    kinds = ("images-idx3", "labels-idx1")
    return classified(*(f"{data}/vectors/fashion-mnist/{p}-{k}-ubyte.gz" for p in ("train", "t10k") for k in kinds))


def ucr_error(name: str, **warping: Any) -> Callable[[Path], float]:
    """The 1-NN error: the test series, end to end, are joined with each training series in turn."""

    def error(data: Path) -> float:
        train, test = (ucr.read(data / f"series/ucr/{name}_{part}.ts") for part in ("TRAIN", "TEST"))
        length = train.series.shape[1]
        fields = {"a": test.series.ravel(), "length": length, "normalize": False, **warping}
        job = kr.prepare("dtw-join", b=train.series[0], **fields)
        nearest = np.argmin([job(b=series).distance for series in train.series], axis=0)
        return round(float(np.mean(np.array(train.labels)[nearest] != test.labels)), 4)

    return error


def bible_matches(data: Path) -> int:
    text = data / "text"
    return len(kr.solve("aho-corasick", patterns=text / "words-american-english.txt", text=text / "kjv.txt").start)


FIGURES: list[tuple[str, Callable[[Path], float], float]] = [
    ("UCI optdigits, right of 1,797", optdigits, 1761),
    ("Fashion-MNIST, right of 10,000", fashion_mnist, 8497),
    ("UCR GunPoint, Euclidean error", ucr_error("GunPoint", radius=0), 0.0867),
    ("UCR GunPoint, DTW error", ucr_error("GunPoint", constraint="none"), 0.0933),
    ("UCR ItalyPowerDemand, Euclidean error", ucr_error("ItalyPowerDemand", radius=0), 0.0447),
    ("UCR ItalyPowerDemand, DTW error", ucr_error("ItalyPowerDemand", constraint="none"), 0.0496),
    ("English words in the King James Bible", bible_matches, 5_650_578),
]


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    wrong = 0
    for name, compute, published in FIGURES:
        ours = compute(Path(sys.argv[1]))
        wrong += ours != published
        print(f"{name:<40} published {published:<9} ours {ours}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
