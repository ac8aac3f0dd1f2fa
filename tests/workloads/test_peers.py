import pytest

import kernelrace as kr
from support import Variant, need, why_unavailable

WALKS = {"a": "gen:walk,size=96", "b": "gen:walk,size=500", "length": 32}
WORDS = {"patterns": [b"ab", b"b\0", b"ab", b"a.b"], "text": b"a.bab\0ab"}


@pytest.mark.parametrize(
    ("workload", "backend", "variant", "fields"),
    [
        ("spmv", "mkl", "optimized", {"matrix": "gen:power-law,rows=500"}),
        ("spmv", "mkl", "optimized", {"matrix": "gen:blocks,rows=500", "dtype": "float32"}),
        ("spmv", "cusparse", "csr", {"matrix": "gen:power-law,rows=500"}),
        ("aho-corasick", "hyperscan", "block", WORDS),
        ("aho-corasick", "hyperscan", "block", {"patterns": ["aB."], "text": b"Ab.abc", "ignore_case": True}),
        ("aho-corasick", "ahocorasick-rs", "dfa", WORDS),
        ("aho-corasick", "ahocorasick-rs", "nfa", WORDS),
        ("dtw-join", "dtaidistance", "matrix", WALKS),
    ],
)
def test_a_peer_gives_the_references_answer(workload, backend, variant, fields):
    if backend == "cusparse" and why_unavailable(backend):
        pytest.skip("there is no GPU")
    need(backend)
    Variant(workload, backend, variant)(**fields)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("backend", ["faiss", "sklearn", "scipy", "torch"])
def test_knn_peers_are_held_to_float32_and_no_less(backend, metric):
    if (backend == "torch" and why_unavailable(backend)) or (backend, metric) == ("scipy", "cosine"):
        pytest.skip("torch is only used where it is installed, and SciPy's tree has no cosine")
    need(backend)
    job = kr.prepare(
        "knn",
        train="gen:normal,rows=300,cols=9",
        queries="gen:normal,rows=30,cols=9",
        k=3,
        metric=metric,
        backend=backend,
    )
    job.case.held_to, answer = "float32", job()
    assert job.case.disagreement(job.case.reference(), answer) is None
    answer.distance[0] *= 1.001
    assert job.case.disagreement(job.case.reference(), answer)
