import pytest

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
