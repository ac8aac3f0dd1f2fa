import functools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import kernelrace as kr
from kernelrace_workloads.dtw_join import cutting, on_gpu, on_python, workload
from kernelrace_workloads.dtw_join.on_numba import sharing
from kernelrace_workloads.dtw_join.stages import STAGES
from kernelrace_workloads.dtw_join.workload import DtwJoin
from support import csv_rows, every_variant, kernelrace

solve_fixture = every_variant("dtw-join")
RAW = {"normalize": False}


@pytest.mark.parametrize(
    ("a", "b", "fields", "b_start", "squared"),
    [
        pytest.param([0.1] * 3, [7, 7, 7], {}, 0, 0, id="both-constant"),
        pytest.param([0.1] * 3, [1, 2, 4], {}, 0, 3, id="constant-query"),
        pytest.param([1, 2, 4], [1e-9, 2e-9, 4e-9], {}, 0, 0, id="tiny"),
        pytest.param([1, 2, 4], [5e-324, 1e-323, 2e-323], {}, 0, 0, id="denormal"),
        pytest.param([1, 2, 4], [2.5e99, 5e99, 1e100], {}, 0, 0, id="huge"),
        pytest.param([1, 2, 4], [1e9, 1, 2, 4], {}, 1, 0, id="rolling-sums"),
        pytest.param([1, 2, 3], [3, 2, 1], {"radius": 0}, 0, 12, id="deviation-over-n"),
        pytest.param([0, 1, 0, 0], [0, 0, 1, 0], {**RAW, "radius": 0}, 0, 2, id="radius-0"),
        pytest.param([0, 1, 0, 0], [0, 0, 1, 0], {**RAW, "radius": 1}, 0, 0, id="radius-1"),
        pytest.param([0] * 4, [1] * 4, {**RAW, "threshold": 2}, 0, 4, id="inclusive"),
        pytest.param([0] * 3, [1] * 3, {**RAW, "threshold": math.sqrt(3)}, 0, 3, id="inclusive-root"),
        pytest.param([-1] * 3, [-3] * 3, {**RAW, "radius": 1, "threshold": 3.5}, 0, 12, id="negative"),
        pytest.param([0, 0, 10, 0, 0], [0, 0, 11, 0, 0], {**RAW, "radius": 1, "threshold": 1.2}, 0, 1, id="short"),
        pytest.param([0, 0, 1], [0.3, 0.3, 0.1 + 0.2], {}, 0, 0, id="almost-constant"),
        pytest.param([0, 0, 1, 0, 0, 0], [0, 0, 0, 1, 0, 0], {**RAW, "constraint": "itakura"}, 0, 0, id="itakura"),
        pytest.param([5], [1, 4, 6], RAW, 1, 1, id="one-point"),
        pytest.param([5], [1, 4, 9], {**RAW, "threshold": 1}, 1, 1, id="one-corner"),
    ],
)
def test_known_answers(solve, a, b, fields, b_start, squared):
    answer = solve(a=a, b=b, length=len(a), **fields)
    assert (answer.a_start.tolist(), answer.length.tolist(), answer.b_start.tolist()) == (
        [0],
        [len(a)],
        [b_start],
    )
    assert answer.distance[0] ** 2 == pytest.approx(squared, rel=1e-12, abs=1e-24)


def test_equal_extrema(solve):
    series = [0, 5, 0, 1, 0, 5, 5, 0, 4]
    assert cutting.important_extrema(np.array(series, float), 3.0).tolist() == [1, 2, 5, 7]
    answer = solve(a=series, b=series, prominence=3)
    assert [column.tolist() for column in vars(answer).values()] == [[1, 2], [5, 6], [1, 2], [0, 0]]


def test_identical_windows_tie_exactly(solve):
    series = np.tile(np.random.default_rng(0).normal(size=37), 8)
    assert solve(a=series[:37], b=series, length=37, threshold=0).b_start.tolist() == list(range(0, 260, 37))
    assert solve(a=series[:37], b=series, length=37, top=3).b_start.tolist() == [0, 37, 74]


def test_no_pair_within_the_threshold(solve):
    answer = solve(a=[0, 0], b=[9, 9], length=2, threshold=1, **RAW)
    assert (len(answer.distance), answer.b_start.dtype) == (0, np.int64)


def by_definition(p, q, constraint, radius):
    last = len(p) - 1

    @functools.cache
    def least(i, j):
        slopes = all(x <= 2 * y and y <= 2 * x for x, y in ((i, j), (last - i, last - j)))
        if min(i, j) < 0 or not {"itakura": slopes, "none": True, "sakoe-chiba": abs(i - j) <= radius}[constraint]:
            return math.inf
        return (p[i] - q[j]) ** 2 + (min(least(i - 1, j), least(i, j - 1), least(i - 1, j - 1)) if i or j else 0)

    return math.sqrt(least(last, last))


small_series = st.lists(st.integers(-3, 3), min_size=10, max_size=45)
constraints = st.sampled_from(["sakoe-chiba", "itakura", "none"])
goals = st.sampled_from(
    [{"top": 1}, {"top": 3}, {"top": 10**20}, {"threshold": 0}, {"threshold": 2}, {"threshold": math.inf}]
)


@given(small_series, st.none() | small_series, st.integers(1, 9), constraints, st.integers(0, 4), goals)
def test_exact_arithmetic_against_the_definition(solve, a, b, length, constraint, radius, goal):
    expected, series = [], b or a
    for start in range(0, len(a) - length + 1, 5):
        pairs = sorted(
            (by_definition(a[start : start + length], series[s : s + length], constraint, radius), s)
            for s in range(len(series) - length + 1)
            if b or abs(s - start) >= length
        )
        expected += sorted((start, s, d) for d, s in pairs[: goal.get("top")] if d <= goal.get("threshold", d))
    assume(b or len(a) >= 2 * length)
    band = {"radius": radius} if constraint == "sakoe-chiba" else {}
    answer = solve(a=a, b=b, length=length, step=5, constraint=constraint, **band, **goal, **RAW)
    assert list(zip(answer.a_start, answer.b_start, answer.distance, strict=True)) == expected


@given(
    st.integers(0, 2**32),
    st.sampled_from([1e-200, 1, 1e90]),
    st.booleans(),
    st.booleans(),
    constraints,
    goals,
)
def test_queries_of_many_lengths_agree_with_the_reference(solve, seed, scale, normalize, rounded, constraint, goal):
    series = np.sin(np.arange(70) / 1.5) + np.random.default_rng(seed).normal(0, 0.3, 70)
    series = scale * (series.round() if rounded else series)
    answer = solve(a=series, normalize=normalize, constraint=constraint, **goal)
    assert np.all(np.abs(answer.a_start - answer.b_start) >= answer.length)


@pytest.mark.parametrize("goal", [{"top": 4}, {"threshold": 2.5}])
@pytest.mark.parametrize("size", [32, 400])
def test_work_split_between_threads_and_batches(solve, monkeypatch, goal, size):
    monkeypatch.setattr(on_gpu, "PAIRS_AT_ONCE", 5000 if size == 32 else 40_000)
    monkeypatch.setattr(sharing, "PAIRS_AT_ONCE", 4000)
    monkeypatch.setattr(sharing, "CELLS_A_THREAD", 1)
    windows = 300 if solve.backend == "python" else 12_000
    answer = solve(a=f"gen:walk,size={size}", b=f"gen:walk,size={windows}", length=32, threads=3, **goal)
    assert len(answer.distance) == 4 * (size // 32) if "top" in goal else np.all(answer.distance <= 2.5)


AWKWARD = {
    "walk": lambda x, rng: x.cumsum(),
    "offset": lambda x, rng: 1e9 + x.cumsum(),
    "spike": lambda x, rng: np.where(rng.random(len(x)) < 0.01, 10.0 ** rng.integers(3, 90), x),
    "plateaus": lambda x, rng: np.repeat(x[::40], 40)[: len(x)] + x * 10.0 ** -rng.integers(5, 18),
    "near twins": lambda x, rng: np.sin(np.arange(len(x)) * np.pi / 8) + x * 10.0 ** -rng.integers(4, 12),
    "fading": lambda x, rng: x * np.geomspace(1, 1e-60, len(x)),
}


@given(
    st.integers(0, 2**32), st.sampled_from(list(AWKWARD)), st.integers(2, 70), st.booleans(), constraints, st.booleans()
)
def test_no_bound_or_rounding_removes_a_pair_on_the_edge(solve, seed, kind, length, normalize, constraint, top):
    """The threshold is a hair above a true distance, so a bound that is ever too high loses that pair."""
    rng, size = np.random.default_rng(seed), 100 if solve.backend == "python" else 600
    length = min(length, size // 8)
    series = AWKWARD[kind](rng.normal(size=size), rng)
    fields = {"a": series, "length": length, "step": size // 2, "normalize": normalize, "constraint": constraint}
    rank = int(rng.integers(1, 30))
    edge = DtwJoin(**fields, top=rank).reference().distance.max()
    assert len(solve(**fields, **{"top": rank} if top else {"threshold": edge * (1 + 1e-10) + 1e-11}).distance) >= rank


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=1, max_size=12), st.integers(0, 5))
def test_every_bound_is_below_the_distance(points, radius):
    p, q = map(list, zip(*points, strict=True))
    band, order = [(max(0, i - radius), min(len(p) - 1, i + radius)) for i in range(len(p))], range(len(p))
    keogh = [on_python.keogh(x, on_python.envelope(y, band), order, math.inf) for x, y in ((p, q), (q, p))]
    assert math.sqrt(max(on_python.kim(p, q), *keogh)) <= by_definition(p, q, "sakoe-chiba", radius)


def test_the_stages_account_for_every_pair(solve):
    if solve.name in ("auto", "pruned"):
        job = solve.job(a="gen:walk,size=96", b="gen:walk,size=900", length=24, threshold=2)
        kept, shares = len(job().distance) / job.case.windows().sum(), [job.device.notes[name] for name in STAGES]
        assert min(shares) > 0
        assert sum(shares) + kept == pytest.approx(1, abs=0.001)


def test_an_answer_too_large_for_memory_is_refused(solve, monkeypatch):
    if solve.backend != "python":
        monkeypatch.setattr("kernelrace.machine.free_memory", lambda: 150_000_000)
        with pytest.raises(kr.Unsupported, match="lower the threshold"):
            solve.job(a=np.arange(40), b=np.arange(60_000), length=2, threshold=9)()


def test_the_command_plots_and_takes_a_column_by_name(write, tmp_path):
    rows = "".join(f"2020-01-01 00:{n // 60:02}:{n % 60:02},{math.sin(n / 3)},{n}\n" for n in range(99))
    file = write("s.csv", "time,load,id\n" + rows)
    assert "name one, as in s.csv#" in kernelrace("solve", "dtw-join", f"a={file}").stderr
    done = kernelrace("solve", "dtw-join", f"a={file}#load", "--backend", "python", "--plot", tmp_path / "p.svg")
    assert csv_rows(done.stdout)[0] == ["a_start", "length", "b_start", "distance"]
    assert "with dots at the ends" in (tmp_path / "p.svg").read_text("utf-8")


def test_a_self_join_job_takes_another_series(solve):
    job = solve.job(a=[0, 1, 5, 0, 2, 5], length=3, step=9, **RAW)
    assert (job().b_start.tolist(), job(b=[0, 1, 5, 9]).b_start.tolist()) == ([3], [0])


@given(st.lists(st.integers(0, 5), min_size=1, max_size=25), st.integers(1, 5))
def test_extrema_by_their_definition(series, prominence):
    def moves_away(side, passes):
        for gap in side:
            if gap >= prominence or passes(gap):
                return gap >= prominence
        return False

    def important(i, sign):
        gaps = [sign * (series[i] - value) for value in series]
        return moves_away(gaps[:i][::-1], lambda gap: gap <= 0) and moves_away(gaps[i + 1 :], lambda gap: gap < 0)

    expected = [i for i in range(len(series)) if important(i, 1) or important(i, -1)]
    assert cutting.important_extrema(np.array(series, float), float(prominence)).tolist() == expected


@pytest.mark.parametrize(("band", "radius"), [(0.29, 29), ("0.29", 29), (np.float32(0.29), 29), (None, 10), (1, 99)])
def test_band_is_the_decimal_that_was_typed(band, radius):
    assert DtwJoin(a=pd.Series(range(300)), length=100, band=band).radii.tolist() == [radius] * 3


def verdict(case, b_start, distance=None, expected=None):
    query = np.zeros(len(b_start), int)
    distance = workload.reference.distances(case, query, np.array(b_start)) if distance is None else distance
    return case.disagreement(expected or case.reference(), case.finish(case.pairs(query, b_start, distance)))


def test_wrong_answers_are_named():
    nearest = DtwJoin(a=[0, 0], b=[1, 1, 5, 1, 1], length=2, **RAW)
    assert verdict(nearest, [0]) is None
    assert "b_start=0" in verdict(nearest, [3])  # an exact tie goes to the lower start
    assert "distance[0]" in verdict(nearest, [0], [math.sqrt(2) + 1e-12])
    assert "distance[0]" in verdict(nearest, [0], [math.nan])
    assert "pairs of query[0]: expected 1, got 2" in verdict(nearest, [0, 3])
    assert "not a window" in verdict(nearest, [4], [0])
    within = DtwJoin(a=[0, 0], b=[1, 1, 5, 1, 1], length=2, threshold=math.sqrt(2), **RAW)
    assert "is missing" in verdict(within, [0])
    assert "twice" in verdict(within, [0, 0, 3])
    assert "past the threshold" in verdict(within, [0, 1, 3])
    assert "overlaps" in verdict(DtwJoin(a=[0, 1, 2, 3], length=2, step=9), [1])


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("a_start", 1, "not one of the queries"),
        ("length", 1, "not one of the queries"),
        ("b_start", -1, "not a window"),
    ],
)
def test_a_wrong_pair_is_named(column, value, message):
    case = DtwJoin(a=[0, 0], b=[1, 1, 1], length=2, **RAW)
    assert message in case.disagreement(
        case.reference(), kr.Record(**vars(case.reference()) | {column: np.array([value])})
    )


@pytest.mark.parametrize(
    ("fields", "b_start"),
    [
        ({"a": [0, 0], "b": [1, -1, -1], **RAW}, [1]),  # an exact tie between windows that differ
        ({"a": [3, 3], "b": [5, 5, 7, 7]}, [2]),  # and between flat ones
        ({"a": [0.1, 0.2], "b": [0.1, 0.2, 9], "threshold": 0, **RAW}, []),  # the query itself
        ({"a": [0.1, 0.2], "b": [0.3, 0.3, 0.3 + 1e-12], **RAW}, [1]),  # further by more than rounding
    ],
)
def test_a_wrong_window_is_not_excused_as_rounding(fields, b_start):
    case = DtwJoin(length=2, **fields)
    assert "(expected [0], got" in verdict(case, np.array(b_start, int))


def test_only_rounding_may_decide_a_tie():
    assert verdict(DtwJoin(a=[1, 3, 2], b=[0.1, 0.2, 0.4, 0.8], length=3), [1]) is None
    assert verdict(DtwJoin(a=[1, 3, 2], b=[0.1, 0.2, 0.4, 0.8], length=3), [0]) is None
    assert verdict(DtwJoin(a=[1, 3, 2], b=[0.1, 0.7, 0.4] * 2, length=3), [3])


def test_a_sampled_check_still_recomputes_every_pair(monkeypatch):
    monkeypatch.setattr(workload, "FULL_REFERENCE_CELLS", 50_000)
    case = DtwJoin(a="gen:walk,size=400", length=20)
    sample, answer = case.sample_reference(), case.reference()
    assert case.disagreement(sample, answer) is None
    answer.b_start[np.setdiff1d(np.arange(20), sample.queries)[0]] -= 1
    assert case.disagreement(sample, answer)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"length": 11}, "nothing to compare: length is 11"),
        ({"length": 5, "b": [1, 2]}, "nothing to compare: b has 2"),
        ({"length": 6}, "nothing to compare: every window"),
        ({}, "nothing to compare.*extrema"),
        ({"length": 2, "b": [1, math.nan]}, "b: .*position 1 is nan"),
        ({"length": 2, "a": [1, 2, -math.inf]}, "a: .*position 2"),
        ({"length": 2, "a": [1e101, 2]}, "position 0"),
        ({"length": 2, "a": np.ones((3, 3))}, "one column"),
        ({"length": 2, "prominence": 1}, "not both"),
        ({"length": 2, "radius": 1, "band": 0.1}, "not both"),
        ({"length": 2, "top": 1, "threshold": 0}, "not both"),
        ({"length": 2, "radius": 0, "constraint": "none"}, "sakoe-chiba only"),
        ({"step": 2}, "step needs length"),
        ({"length": 2, "threshold": math.nan}, "threshold"),
        ({"length": 2, "band": 10}, "band"),
        ({"length": 0}, "length"),
    ],
)
def test_bad_input(fields, message):
    with pytest.raises(kr.InputError, match=message):
        kr.solve("dtw-join", **{"a": list(range(10))} | fields)
