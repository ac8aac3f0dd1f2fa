import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelrace as kr
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from support import every_variant

solve_fixture = every_variant("aho-corasick")


def matches(answer):
    assert answer.start.dtype == np.int64
    return list(zip(answer.start.tolist(), answer.pattern.tolist(), strict=True))


def chunked(solve, size):
    return {} if solve.backend == "python" or solve.name == "sequential" else {"chunk": size}


@pytest.mark.parametrize(
    ("patterns", "text", "ignore_case", "expected"),
    [
        (["xyz", "yz", "z", "xyzw"], b"xyz", False, [(0, 0), (1, 1), (2, 2)]),
        (["pqrs", "q"], b"pqrx", False, [(1, 1)]),
        (["ab", "ab"], b"ab", False, [(0, 0), (0, 1)]),
        (["ab"], "é😀ab".encode(), False, [(6, 0)]),
        ([b"\0\xff"], b"a\0\xff\0\xff", False, [(1, 0), (3, 0)]),
        (["ab"], "İAB".encode(), True, [(2, 0)]),
        (["AB", "é", "@"], "abÉ`".encode(), True, [(0, 0)]),
        (["ab"], b"", False, []),
        (["abc", "abcd"], b"ab", False, []),
        ([bytes([n]) for n in range(256)], b"\xff\0", False, [(0, 255), (1, 0)]),
    ],
)
def test_known_answers(solve, patterns, text, ignore_case, expected):
    assert matches(solve(patterns=patterns, text=text, ignore_case=ignore_case)) == expected


@pytest.mark.parametrize("chunk", [0, 1, 2, 3, 7, 64, 625, 9_999, 10_000, 10**12])
def test_no_match_is_lost_or_repeated_at_any_chunk_size(solve, chunk):
    answer = solve(patterns=["aaa"], text=b"a" * 10_000, knobs=chunked(solve, chunk))
    assert answer.start.tolist() == list(range(9_998))


def test_a_text_long_enough_for_threads(solve):
    answer = solve(patterns=["abab", "b" * 3000], text=b"ab" * 300_000 + b"b" * 3000, threads=3)
    assert np.bincount(answer.pattern).tolist() == [299_999, 2]


def letters(**sizes):
    return st.lists(st.sampled_from(b"abA\xff"), **sizes).map(bytes)


@given(
    st.lists(letters(min_size=1, max_size=5), min_size=1, max_size=8),
    letters(max_size=60),
    st.booleans(),
    st.integers(0, 9),
)
def test_against_startswith(solve, patterns, text, ignore_case, chunk):
    text, fold = text * 4, bytes.lower if ignore_case else bytes
    expected = [(s, n) for s in range(len(text)) for n, p in enumerate(patterns) if fold(text).startswith(fold(p), s)]
    answer = solve(patterns=patterns, text=text, ignore_case=ignore_case, knobs=chunked(solve, chunk))
    assert matches(answer) == expected


@given(st.integers(0, 2**32), st.sampled_from([b"ab", b"abcAB@[`{\xc1\xe1", bytes(range(256))]), st.booleans())
def test_the_prefilter_and_states_with_no_row(monkeypatch, seed, alphabet, ignore_case):
    rng = np.random.default_rng(seed)
    text = rng.choice(np.frombuffer(alphabet, np.uint8), rng.integers(1100, 40_000)).tobytes()
    starts, shortest = rng.integers(0, len(text) - 20, rng.integers(1, 40)), rng.integers(1, 18)
    patterns = [text[start:][: shortest + rng.integers(rng.choice([1, 14]))] for start in [*starts, starts[0], -20]]
    monkeypatch.setattr(automaton, "TABLE_BYTES", (0, int(rng.choice([1100, 1 << 20]))))
    monkeypatch.setattr(automaton, "TABLE_BYTES_A_BYTE", 1 << 20)
    job = kr.prepare("aho-corasick", patterns=patterns, text=text.swapcase() + text, ignore_case=ignore_case)
    expected = job.case.reference()
    for worth in (0, 5, 10_000):
        job.run._worth = worth
        assert matches(job.run(job.case.text)) == matches(expected)


@pytest.mark.parametrize(
    ("patterns", "text"),
    [
        pytest.param([b"a" * n + b"b" for n in range(1, 2000)], b"a" * 3000 + b"b", id="suffixes"),
        pytest.param([b"a" * 1_000_000, b"aaaaaaab"], b"a" * 1_000_003 + b"b", id="one-very-long"),
        pytest.param([b"a"] * 3000 + [b"a%d" % n for n in range(3000)], b"a2999 a17 " * 9, id="repeats"),
        pytest.param([b"a" * 20 + b"%d" % n for n in range(5000)], b"a" * 300_000 + b"4321", id="near-misses"),
    ],
)
def test_hostile_dictionaries_stay_small(patterns, text):
    job = kr.prepare("aho-corasick", patterns=patterns, text=text)
    expected = [(s, n) for n, p in enumerate(patterns) for s in occurrences(text, p)]
    assert matches(job()) == sorted(expected)
    assert job.run._lists.entries.size < 16 * sum(map(len, patterns))


def occurrences(text, pattern, start=-1):
    while (start := text.find(pattern, start + 1)) >= 0:
        yield start


def test_binary_patterns_in_hexadecimal(write):
    answer = kr.solve("aho-corasick", patterns=write("p.HEX", "\ufeff00 0A\r\n\r\nff\n"), text=b"\xff\0\n")
    assert matches(answer) == [(0, 1), (1, 0)]
    with pytest.raises(kr.InputError, match="line 2 is not pairs"):
        AhoCorasick(patterns=write("p.hex", "00\n0g"), text=b"")


def test_a_strung_text_is_made_of_the_generated_patterns():
    answer = kr.solve(
        "aho-corasick",
        patterns="gen:phrases,count=50,binary=0.5",
        text="gen:strung,size=2400,of=phrases,count=50,binary=0.5",
    )
    assert len(answer.start) >= 99


def test_a_job_scans_new_text(solve):
    job = solve.job(patterns=["he", "she"], text=b"")
    assert matches(job(text=bytearray(b"ushers"))) == [(1, 1), (2, 0)]


@pytest.mark.parametrize(("content", "message"), [(b"a\rb\r", "CR alone"), ("a\n".encode("utf-16"), "UTF-16")])
def test_pattern_files_that_would_be_misread_are_refused(write, content, message):
    with pytest.raises(kr.InputError, match=message):
        AhoCorasick(patterns=write("p.txt", content), text=b"")


def test_files_as_editors_save_them(write):
    patterns = write("p.txt", "\ufeffab\r\n\r\n é\r\nb")
    text = write("t.gz", gzip.compress("ab é".encode()))
    assert matches(kr.solve("aho-corasick", patterns=patterns, text=str(text))) == [(0, 0), (1, 2), (2, 1)]


@pytest.mark.parametrize(
    ("start", "pattern", "message"),
    [
        ([0], [0], "row 1: expected start=2 pattern=0, got no more rows"),
        ([0, 2, 2], [0, 0, 0], "row 2: expected no more rows"),
        ([0, 1], [0, 0], "row 1: expected start=2 pattern=0, got start=1"),
        ([0, 1], [0, 2], "got start=1 pattern=2"),  # packed into one number, this pair would be (2, 0)
    ],
)
def test_wrong_answers_are_named(start, pattern, message):
    case = AhoCorasick(patterns=["ab"], text=b"abab")
    assert message in case.disagreement(case.reference(), case.finish(kr.Record(start=start, pattern=pattern)))


def test_a_wrong_pattern_or_a_fractional_start_is_refused():
    case = AhoCorasick(patterns=["a", "b"], text=b"a")
    assert "got start=0 pattern=1" in case.disagreement(
        case.reference(), case.finish(kr.Record(start=[0], pattern=[1]))
    )
    with pytest.raises(TypeError):
        case.finish(kr.Record(start=[0.5], pattern=[0]))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"patterns": []}, "no patterns"),
        ({"patterns": ["a", ""]}, "pattern 1 is empty"),
        ({"patterns": [1]}, "not str or bytes"),
        ({"patterns": b"ab"}, "list of patterns"),
        ({"text": "no such file"}, "No such file"),
        ({"text": np.zeros(3)}, "expected bytes"),
        ({"knobs": {"chunk": -1}}, "chunk"),
    ],
)
def test_bad_input(fields, message):
    with pytest.raises(kr.InputError, match=message):
        kr.solve("aho-corasick", **{"patterns": ["a"], "text": b"a"} | fields)
