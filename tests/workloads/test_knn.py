import gzip
import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import kernelrace as kr
from kernelrace_workloads.knn import workload
from kernelrace_workloads.knn.on_numba import choosing, embedding, filtered, tree
from kernelrace_workloads.knn.workload import Knn
from kernelrace_workloads.nearest import on_gpu
from support import Variant, every_variant, kernelrace

solve_fixture = every_variant("knn")
METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "cosine": "cosine"}
metrics = st.sampled_from(list(METRICS))


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(("big", "dtype"), [(1e9, np.float64), (1e5, np.float32)])
def test_norm_expansion_does_not_cancel(solve, count, big, dtype):
    answer = solve(train=np.array([[big + 2], [big + 1]], dtype), queries=np.full((count, 1), big, dtype))
    assert (answer.index.tolist(), answer.distance.tolist()) == ([[1]] * count, [[1]] * count)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e100])
def test_cosine_at_its_edges(solve, scale):
    point = [0.1 * scale, 0.7 * scale]
    answer = solve(train=[point, [0, 0]], queries=[point, [0, 0], [0, 0]], k=2, metric="cosine")
    assert 0 <= answer.distance[0, 0] < 1e-15
    assert (answer.index.tolist(), answer.distance.ravel()[1:].tolist()) == ([[0, 1]] * 3, [1] * 5)


@pytest.mark.parametrize(
    ("train", "query", "index", "distance"),
    [
        pytest.param([[1], [-1]], [0], [0], [1], id="equal-distances"),
        pytest.param(np.array([[16], [3]], np.uint8), np.zeros(1, np.uint8), [1, 0], [3, 16], id="bytes"),
        pytest.param(np.asfortranarray([[0.0, 9], [1, 1]]), [1, 1], [1], [0], id="strides"),
        pytest.param(np.array([[2**24 + 1], [2**24]], ">i4"), [2**24], [1], [0], id="past-float32"),
        pytest.param([[1], [2]], [1e100], [0], [1e100], id="far-query"),
    ],
)
def test_known_answers(solve, train, query, index, distance):
    for count in (1, 3):  # `auto` filters only where there are several queries
        answer = solve(train=train, queries=[query] * count, k=len(index))
        assert (answer.index.tolist(), answer.distance.tolist()) == ([index] * count, [distance] * count)
        assert answer.label is None


@pytest.mark.parametrize(
    ("labels", "winner"),
    [
        (["B", "A"], "A"),
        (["B", "A", "B"], "B"),
        (["10", "9"], "9"),
        (["10", "9", "x"], "10"),
        ([10, -1.5], -1.5),
        (pd.Series(["b", "a"], dtype="category"), "a"),
    ],
)
def test_votes(solve, labels, winner):
    train = np.arange(1, len(labels) + 1)[:, None]
    assert solve(train=train, labels=labels, queries=[[0]], k=len(labels)).label.tolist() == [winner]


@given(st.integers(0, 2**32), st.integers(1, 200), st.integers(1, 6), st.integers(1, 12), metrics)
def test_small_integers_against_scipy(solve, seed, points, dims, k, metric):
    rng, k = np.random.default_rng(seed), min(k, points)
    train, queries = (rng.choice([-2, -1, 1, 2, 3], (rows, dims)) for rows in (points, 7))
    answer = solve(train=train, labels=rng.integers(0, 3, points), queries=queries, k=k, metric=metric)
    distances = cdist(queries, train, METRICS[metric])
    np.testing.assert_allclose(answer.distance, np.sort(distances)[:, :k], atol=1e-14)
    assert metric == "cosine" or answer.index.tolist() == np.argsort(distances, kind="stable")[:, :k].tolist()


@given(
    st.integers(0, 2**32),
    st.sampled_from([1, 3, 140]),
    st.sampled_from([1e-160, 1e-30, 1, 1e90]),
    st.sampled_from([0.03, 1e-3, 1e-7, 1e-13]),
    metrics,
)
def test_neighbours_that_float32_cannot_tell_apart(solve, seed, dims, scale, spread, metric):
    rng = np.random.default_rng(seed)
    points = scale * (rng.normal(size=(3, dims))[rng.integers(0, 3, 208)] + spread * rng.normal(size=(208, dims)))
    points[100:110] = points[:10]
    answer = solve(train=points[:200], queries=points[196:], k=3, metric=metric)
    assert np.all(np.diff(answer.distance) >= 0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_coordinates_of_very_different_sizes(solve, metric):
    """Some are past the largest float16, and some under its smallest."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(404, 40)) * 10.0 ** rng.choice([-9, -6, 0], (404, 1))
    points[[7, 100, 403]] = rng.normal(size=40) * 1e7 + rng.normal(size=(3, 40))
    assert solve(train=points[:400], queries=points[390:], k=2, metric=metric).index[-1, 0] in (7, 100)


def test_queries_far_from_every_point(solve):
    rng = np.random.default_rng(0)
    assert solve(train=rng.normal(size=(300, 3)), queries=1e8 * rng.normal(size=(20, 3)), k=3).distance.min() > 1e6


def test_work_split_between_threads_and_batches(solve, monkeypatch):
    monkeypatch.setattr(on_gpu, "MATRIX_CELLS", 100_000)
    train = np.random.default_rng(0).normal(size=(500 if solve.backend == "python" else 9_001, 33))
    assert (
        solve(train=train, queries=train[::-123], k=4, threads=3).index[:, 0].tolist()
        == list(range(len(train)))[::-123]
    )


def test_a_job_takes_new_queries(solve):
    job = solve.job(train=[[0, 0], [5, 5]], queries=[[1, 1]])
    assert job(queries=[[4, 4], [0, 1], [9, 9]]).index.tolist() == [[1], [0], [1]]
    assert job(queries=[4, 4]).index.tolist() == [[1]]


def verdict(case, index, distance=None):
    distance = cdist(case.queries, case.train)[:, index] if distance is None else [distance]
    return case.disagreement(case.reference(), case.finish(kr.Record(index=[index], distance=distance)))


def test_wrong_answers_are_named():
    case = Knn(train=[[1], [-1], [3], [4]], queries=[[0]], k=3)
    assert verdict(case, [0, 1, 2]) is None
    assert verdict(case, [1, 0, 2]).startswith("index[0, 0]: expected 0, got 1")
    assert verdict(case, [0, 1, 3]).startswith("index[0, 2]: expected 2, got 3")
    assert "different rows" in verdict(case, [0, 0, 2])
    assert "different rows" in verdict(case, [0, 1, -2])
    assert "shape" in verdict(case, [0, 1])
    assert verdict(case, [0, 1, 2], [1, 1, 3 + 1e-12]).startswith("distance[0, 2]")


def test_a_wrong_neighbour_or_label_is_not_excused_as_rounding():
    assert verdict(Knn(train=[[0.1], [0.1 + 1e-14]], queries=[[0]]), [1]).startswith("index[0, 0]")
    case = Knn(train=[[1], [2]], labels=["a", "b"], queries=[[0]])
    answer = kr.Record(**vars(case.reference()) | {"label": np.array(["b"])})
    assert case.disagreement(case.reference(), answer).startswith("label[0]")
    peers = Knn(train=[[1], [1.0001]], queries=[[0]]).replaced(held_to="float32")
    assert verdict(peers, [1]).startswith("index[0, 0]")


def test_only_rounding_may_decide_a_tie():
    assert verdict(Knn(train=[[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]], queries=[[0, 0, 0]], k=2), [1, 0]) is None
    assert verdict(Knn(train=[[0.1, 0.7]] * 2, queries=[[0, 0]]), [1])


def test_a_tie_among_images_of_bytes_binds():
    images = np.full((2, 784), 200, np.uint8) + np.eye(2, 784, dtype=np.uint8)
    assert verdict(Knn(train=images, queries=np.zeros((1, 784), np.uint8)), [1]).startswith("index[0, 0]")


def test_a_sampled_check_still_recomputes_every_distance(monkeypatch):
    monkeypatch.setattr(workload, "FULL_REFERENCE_OPERATIONS", 2000)
    case = Knn(train="gen:normal,rows=100,cols=2", queries="gen:normal,rows=50,cols=2")
    sample, answer = case.sample_reference(), case.reference()
    assert case.disagreement(sample, answer) is None
    answer.distance[np.setdiff1d(np.arange(50), sample.queries)[0]] *= 1.000001
    assert case.disagreement(sample, answer)


def test_a_sampled_check_wants_every_row_in_order():
    case = Knn(train=[[1], [2]], queries=[[0], [0]], k=2)
    sample = kr.Sample([0], case.with_values({"queries": [[0]]}).reference())
    answer = case.finish(kr.Record(index=[[0, 1], [1, 0]], distance=[[1, 2], [2, 1]]))
    assert case.disagreement(sample, answer).startswith("distance[1, 0]")


POINTS = [[1, 2], [3, 4]]
FVECS = struct.pack("<i2fi2f", 2, 1, 2, 2, 3, 4)
IDX = struct.pack(">4B3i4B", 0, 0, 8, 3, 2, 1, 2, 1, 2, 3, 4)


@pytest.mark.parametrize(
    ("name", "content", "columns", "labels"),
    [
        ("a.fvecs", FVECS, "", None),
        ("a.BVECS", struct.pack("<i2Bi2B", 2, 1, 2, 2, 3, 4), "", None),
        ("images-idx3-ubyte.gz", gzip.compress(IDX, mtime=0), "", None),
        ("images.idx3-ubyte", IDX, "", None),
        ("a.data", "x,1,2\ny,3,4\n", "", "#0"),
        ("a.csv", "u,v,class\n1,2,x\n3,4,y\n", "#0:2", "#class"),
        ("a.ts", "# note\n@classLabel true x y\n@data\n1,2:x\r\n3,4:y\n", "", ""),
        ("A_TRAIN.tsv", "x\t1\t2\ny\t3\t4\n", "", ""),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_files(write, name, content, columns, labels):
    path = write(name, content)
    case = Knn(train=f"{path}{columns}", labels=None if labels is None else f"{path}{labels}", queries=[[0, 0]])
    assert case.train.tolist() == POINTS
    assert labels is None or case.labels.tolist() == ["x", "y"]


@pytest.mark.parametrize(
    ("name", "content"), [("a.fvecs", FVECS[:-1]), ("a-idx3-ubyte", IDX[:-1])], ids=["fvecs", "idx"]
)
def test_truncated_files(write, name, content):
    with pytest.raises(kr.InputError, match="truncated"):
        Knn(train=write(name, content), queries=POINTS)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"k": 3}, "k is 3, but train has only 2"),
        ({"queries": [[1, 2, 3]]}, "3 columns"),
        ({"labels": ["a"]}, "1 labels for 2 rows"),
        ({"labels": ["a", np.nan]}, "position 1 is missing"),
        ({"train": np.array([[1, 2], [3, np.inf]], np.float32)}, "position 1, 1"),
        ({"queries": [[np.nan, 1]]}, "position 0, 0"),
        ({"train": [[1, 2], [3]]}, "train"),
        ({"train": [["a", "b"]]}, "real numbers"),
        ({"metric": "hamming"}, "metric"),
    ],
)
def test_bad_input(fields, message):
    with pytest.raises(kr.InputError, match=message):
        kr.solve("knn", **{"train": POINTS, "queries": POINTS} | fields)


@pytest.mark.parametrize(
    ("content", "column", "labels"),
    [
        ("class\n10\n-9\n", "", [10, -9]),
        ("1.0\n2.5\n", "", [1, 2.5]),
        ("007\n7\n", "", ["007", "7"]),
        ("kind\nred oak\nash\n", "#kind", ["red oak", "ash"]),
    ],
)
def test_labels_from_a_file_are_numbers_only_if_nothing_is_lost(write, content, column, labels):
    assert Knn(train=POINTS, queries=POINTS, labels=f"{write('y.txt', content)}{column}").labels.tolist() == labels


auto = Variant("knn", "numba", "auto")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_a_projection_loses_no_neighbour(monkeypatch, metric, dtype):
    monkeypatch.setattr(choosing, "PROJECTION_FROM", 0)
    monkeypatch.setattr(choosing, "GROUPED_FROM", 0)
    rng = np.random.default_rng(0)
    points = 128 + 6 * rng.normal(size=(4300, 9)) @ rng.normal(size=(9, 400)) + rng.normal(size=(4300, 400))
    points[[7, 4250]], points[[8, 4251]] = 0, 1e30
    points = points.clip(0, 255).astype(dtype) if dtype == np.uint8 else points
    job = auto.job(train=points[:4200], queries=points[4190:], k=4, metric=metric)
    assert job.run._indexes[embedding.PROJECTED]
    assert job.case.disagreement(job.case.reference(), job()) is None


@given(st.integers(0, 2**32), st.integers(1, 4), st.sampled_from([1, 7, 600]), metrics, st.booleans())
def test_the_tree_and_many_copies(seed, dims, k, metric, whole):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, rng.choice([1, 3, 40]), (3000, dims)) if whole else rng.lognormal(0, 9, (3000, dims))
    auto(train=points[20:], queries=points[:30], k=k, metric=metric, threads=3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", [embedding.INTEGERS, embedding.FLOATS])
@pytest.mark.parametrize("spread", [1, 1e-2, 1e-4, 1e-7])
@pytest.mark.parametrize("dims", [1, 2])
def test_no_filter_loses_a_neighbour_to_its_own_rounding(metric, kind, spread, dims):
    """Clusters are about as wide as what rounding moves a point by, and the filter may not give up."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(9, dims))[rng.integers(0, 9, 4000)] + spread * rng.normal(size=(4000, dims))
    case = Knn(train=points[:3000], queries=points[3000:], k=2, metric=metric)
    index = filtered.Index(case.train, embedding.fit(case.train, case.metric_code, kind), 1)
    found = kr.Record(distance=np.empty((1000, 2)), index=np.empty((1000, 2), np.int64))
    assert index.search(0, 3000, case.queries, found.distance, found.index, share=1)
    assert case.disagreement(case.reference(), case.finish(found)) is None


def test_the_tree_looks_across_a_cut_for_a_tie():
    distance, index = np.empty((1, 1)), np.empty((1, 1), np.int64)
    tree.search(tree.build(np.array([[2.0], [0], [4]] * 9)), workload.EUCLIDEAN, np.ones((1, 1)), distance, index)
    assert (index.item(), distance.item()) == (0, 1)


def test_a_filter_that_lets_too_much_through_gives_way_to_a_finer_one():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2, 20))[np.arange(9000) % 7 % 2] + 1e-5 * rng.normal(size=(9000, 20))
    job = auto.job(train=points[30:], queries=points[:30], k=2)
    assert job.case.disagreement(job.case.reference(), job()) is None
    assert list(job.run._indexes) == [embedding.INTEGERS, embedding.FLOATS]


def test_columns_are_matched_by_name(write):
    train = write("train.csv", "x,y,z\n1,2,3\n2,3,1\n3,1,2\n")
    job = kr.prepare("knn", train=train, queries=write("queries.csv", "Y,z,x\n2,3,1\n"))
    assert (job().index.tolist(), job().distance.tolist()) == ([[0]], [[0]])
    assert job(queries=pd.DataFrame({"z": [2], "x": [3], "y": [1]})).index.tolist() == [[2]]
    assert job(queries=pd.DataFrame({"a": [2], "b": [3], "c": [1]})).index.tolist() == [[1]]
    assert type(job.case.train) is type(job.case.queries) is np.ndarray
    with pytest.raises(kr.InputError, match="'y' where train has 'x'"):
        job(queries=pd.DataFrame({"y": [2], "x": [1], "w": [3]}))


def test_the_accuracy_is_of_the_cases_own_queries(write):
    fields = {"train": [[0], [9]], "labels": [1, 2], "queries": [[1], [2], [8], [7]], "truth": ["1", "x", "2", "2"]}
    job = kr.prepare("knn", **fields)
    assert (job().accuracy, job(queries=[[1]]).accuracy, job().accuracy) == (0.75, None, 0.75)
    assert (
        kr.run("knn", **fields | {"truth": np.array(fields["truth"])}, backends=["python"]).to_frame().accuracy[0]
        == 0.75
    )
    with pytest.raises(kr.InputError, match="truth has 1 labels for 4 queries"):
        kr.solve("knn", **fields | {"truth": [1]})
    table = write("t.csv", "x,y\n0,a\n0,b\n")
    done = kernelrace(
        "solve",
        "knn",
        *(f"{n}={table}#{c}" for n, c in {"train": "x", "queries": "x", "labels": "y", "truth": "y"}.items()),
    )
    assert "accuracy: 0.5" in done.stderr
