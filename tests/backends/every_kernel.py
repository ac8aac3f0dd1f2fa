"""Runs every `gpu` kernel on OpenCL, with every set of defines, on inputs small enough for a simulator."""

import itertools
import re
from unittest import mock

import numpy as np

from kernelrace import jobs
from kernelrace_backends.gpu.opencl import OpenCL
from support import CHECKOUT, Variant


def cases():
    rng = np.random.default_rng(0)
    matrix = rng.random((20, 300)) * (rng.random((20, 300)) < np.geomspace(1, 0.001, 20)[:, None])
    for variant, dtype in itertools.product(
        ["coo", "csr", "csr-vector", "csr-balanced", "ell", "hyb", "auto"], ["float64", "float32"]
    ):
        yield "spmv", variant, {"matrix": matrix, "dtype": dtype}
    for variant in ("replicated", "hot-rows", "transposed", "auto"):
        yield "aho-corasick", variant, {"patterns": ["ab", "bab", "b"], "text": b"abbab" * 99, "knobs": {"chunk": 3}}
    yield "aho-corasick", "auto", {"patterns": ["ab", "bab"], "text": b"abbab" * 60 + b"abcdefghi" * 70}
    yield "spmv", "auto", {"matrix": np.eye(200, 150)}
    for metric, dtype in itertools.product(["euclidean", "manhattan", "cosine"], [np.float64, np.float32]):
        points = rng.normal(size=(133, 130 if metric == "cosine" else 3)).astype(dtype)
        yield "knn", "by-train", {"train": points[2:], "queries": points[:2], "k": 3, "metric": metric}
        yield "knn", "by-dimension", {"train": points[2:6], "queries": points[:2], "k": 3, "metric": metric}
    for metric, size in {"euclidean": (300, 2), "manhattan": (100, 33), "cosine": (60, 33)}.items():
        points = rng.integers(0, 256, size, np.uint8)
        yield "knn", "tiled", {"train": points[2:], "queries": points[:2], "k": 3, "metric": metric}
    yield "knn", "by-train", {"train": rng.random((2100, 1)), "queries": [[0.5]], "k": 2}
    for variant, normalize, goal in itertools.product(
        ["brute", "pruned"], [True, False], [{"top": 2}, {"threshold": 2}]
    ):
        fields = {"a": rng.normal(size=150), "length": 6, "step": 100, "radius": 1, "normalize": normalize}
        fields |= (
            {"length": 130, "a": np.tile(fields["a"], 2)[:262], "step": 200} if normalize and "top" in goal else {}
        )
        yield "dtw-join", variant, fields | goal


def kernel_names(source):
    return set(re.findall(r"^KERNEL (\w+)", source, re.MULTILINE))


def run_all():
    """Returns the sources that were compiled, having checked that no kernel of the project was left out."""
    sources, launched, build = set(), set(), OpenCL.build

    def spy(backend, source):
        sources.add(source)
        find = build(backend, source)
        return lambda name: launched.add(name) or find(name)

    jobs._probed.cache_clear()  # or programs that other tests have built would not come through here
    with mock.patch.object(OpenCL, "build", spy):
        for workload, variant, fields in cases():
            Variant(workload, "opencl", variant)(**fields)
    written = "\n".join(path.read_text() for path in (CHECKOUT / "workloads").rglob("*.cl"))
    assert kernel_names(written) - launched == set()
    return sources


if __name__ == "__main__":
    print(OpenCL().probe(), len(run_all()))
