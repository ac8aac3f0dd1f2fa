import functools
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import kernelrace as kr
from kernelrace_workloads.spmv import narrowing, suitesparse
from kernelrace_workloads.spmv.workload import Spmv
from support import Variant, every_variant, examples_in

solve_fixture = every_variant("spmv")
BANNER = "%%MatrixMarket matrix coordinate "


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("content", "x", "y"),
    [
        pytest.param("real symmetric\n2 2 2\n1 1 2\n2 1 3\n", [1, 1], [5, 3], id="symmetric"),
        pytest.param("real skew-symmetric\n2 2 1\n2 1 3\n", [1, 2], [-6, 3], id="skew"),
        pytest.param("real general\n1 1 2\n1 1 2\n1 1 3\n", [1], [5], id="duplicates"),
        pytest.param("real general\n2 2 3\n2 1 1\n1 1 2\n2 2 4\n", [1, 1], [2, 5], id="unsorted"),
        pytest.param("real general\n2 2 3\n1 1 1\n1 2 1\n2 2 2\n", [np.inf, 1], [np.inf, 2], id="padding"),
        pytest.param("real general\n2 2 0\n", [1, 1], [0, 0], id="no-entries"),
        pytest.param("integer general\n1 1 1\n1 1 3000000000\n", [1], [3e9], id="past-32-bits"),
        pytest.param("real general\n1 1 1\n1 1 1.5D+01\n", [1], [15], id="fortran-exponent"),
        pytest.param("pattern general\n1 2 2\n1 1\n1 2\n", [2, 3], [5], id="pattern"),
        pytest.param("real general\n2 1 1\n1 1 0\n", [np.inf], [np.nan, 0], id="stored-zero"),
        pytest.param("real general\n0 0 0\n", [], [], id="no-rows"),
    ],
)
def test_known_answers(solve, write, content, x, y, dtype):
    answer = solve(matrix=write("a.mtx", BANNER + content), x=x, dtype=dtype)
    assert answer.dtype == dtype
    np.testing.assert_array_equal(answer, y)


def test_one_long_row_is_right_every_time(solve):
    job = solve.job(matrix=np.ones((1, 100_000)), x=np.ones(100_000))
    assert [job().tolist() for _ in range(5)] == [[100_000]] * 5


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "matrix", ["gen:stencil,side=12,dims=3", "gen:uniform,rows=5000,cols=100000", "gen:power-law,rows=1500"]
)
def test_matrices_large_enough_for_threads(solve, matrix, dtype):
    case = Spmv(matrix=matrix, dtype=dtype)
    answer = solve(matrix=matrix, dtype=dtype, threads=3)
    np.testing.assert_allclose(answer, case.matrix @ case.x, atol=1e-4)


@given(
    st.integers(0, 2**32),
    st.integers(1, 150),
    st.integers(1, 150),
    st.sampled_from([0.01, 0.2, 0.9]),
    st.booleans(),
)
def test_random_matrices(solve, seed, rows, columns, density, infinite):
    rng = np.random.default_rng(seed)
    dense = rng.integers(1, 9, (rows, columns)) * (rng.random((rows, columns)) < density * rng.random((rows, 1)) * 2)
    x = rng.integers(-9, 9, columns).astype(float)
    x[0] = np.inf if infinite else x[0]
    expected = [sum(int(a) * b for a, b in zip(row, x.tolist(), strict=True) if a) for row in dense]
    assert solve(matrix=dense, x=x).tolist() == expected


def test_a_job_takes_new_vectors_and_leaves_earlier_answers_alone(solve):
    job = solve.job(matrix=[[1, 2], [3, 4]], x=[1, 1])
    first, second = job(), job(x=[0, 1])
    assert (first.tolist(), second.tolist(), job().tolist()) == ([3, 7], [2, 4], [3, 7])


def test_the_default_vector():
    assert kr.solve("spmv", matrix=np.eye(3)).tolist() == np.random.default_rng(0).uniform(-1, 1, 3).tolist()


def test_the_reference_keeps_digits_that_a_plain_sum_loses():
    assert Spmv(matrix=[[1e17, 1, -1e17]], x=[1, 1, 1]).reference().tolist() == [1]


@pytest.mark.parametrize("wrong", [[1e9, 1 + 1e-13], [1e9, np.nan], [np.inf, 1], [1e9]])
def test_a_small_row_is_not_judged_by_a_large_one(wrong):
    case = Spmv(matrix=[[1e9, 0], [0, 1]], x=[1, 1])
    assert case.disagreement(case.reference(), np.array([1e9, 1])) is None
    assert case.disagreement(case.reference(), np.array(wrong)).startswith("y")


def test_a_tiny_row_is_judged_by_its_own_size():
    case = Spmv(matrix=[[1e-290]], x=[1])
    assert case.disagreement(case.reference(), np.zeros(1)).startswith("y[0]")


def test_the_worst_case_bound_is_only_for_sums_that_need_it():
    drifting = Spmv(matrix=np.full((1, 10**6), 0.1), x=np.ones(10**6), dtype="float32")
    assert drifting.disagreement(drifting.reference(), np.cumsum(drifting.matrix.data)[-1:]) is None
    steady = Spmv(matrix=np.ones((1, 10**6)), x=np.ones(10**6), dtype="float32")
    assert steady.disagreement(steady.reference(), np.array([1.01e6], np.float32))


def test_hyb_is_as_wide_as_a_third_of_the_rows_fill():
    matrix = np.arange(9) < np.array([9, 5, 2, 1, 1, 0])[:, None]
    assert kr.prepare("spmv", matrix=matrix, variant="hyb").device.notes["ell_width"] == 5


def test_ell_declines_hopeless_padding():
    arrow = sparse.vstack([np.ones((1, 100_000)), sparse.eye_array(100_000)])
    with pytest.raises(kr.Unsupported, match="50,000 times"):
        kr.solve("spmv", matrix=arrow, variant="ell")


def test_narrow_duplicates_do_not_wrap_and_the_callers_matrix_is_untouched():
    matrix = sparse.csr_array((np.array([200, 1, 100], np.uint8), [1, 0, 1], [0, 3]), shape=(1, 2))
    assert kr.solve("spmv", matrix=matrix, x=[0, 1]).tolist() == [300]
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([1, 0, 1], [200, 1, 100])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"matrix": np.eye(2), "x": [1, 2, 3]}, "x has 3 values"),
        ({"matrix": np.eye(2) * 1j}, "complex"),
        ({"matrix": [1, 2]}, "expected a matrix"),
        ({"matrix": sparse.csr_array(([1.0], [7], [0, 1]), shape=(1, 2))}, "indices"),
        ({"matrix": np.eye(2), "dtype": "float16"}, "dtype"),
        ({"matrix": "gen:stencil,side=100000"}, "past the limit"),
    ],
)
def test_bad_input(fields, message):
    with pytest.raises(kr.InputError, match=message):
        kr.solve("spmv", **fields)


@given(st.integers(0, 2**32), st.sampled_from([1, 0.1, 0.5, None]), st.sampled_from([1, 3]), st.booleans())
def test_every_part_of_the_tuned_layout(monkeypatch, seed, unit, threads, infinite):
    """Diagonals with holes, scattered entries near and far, long and empty rows, and each way to store values."""
    rng = np.random.default_rng(seed)
    rows, columns = int(rng.integers(1000, 6000)), int(rng.choice([700, 6000, 200_000]))
    lengths = np.minimum(rng.zipf(rng.choice([1.7, 6]), rows) - rng.integers(2), 300) * rng.integers(2)
    row = np.concatenate([np.repeat(np.arange(rows), lengths), np.tile(np.arange(rows), 5)])
    diagonals = (np.arange(rows) + rng.integers(-20, 20, (5, 1))) % columns
    column = np.append(rng.integers(0, columns, lengths.sum()), diagonals)
    kept = rng.random(len(row)) < rng.choice([0.3, 0.9, 1])
    matrix = sparse.csr_array((np.ones(kept.sum()), (row[kept], column[kept])), (rows, columns))
    matrix.data = rng.integers(-128, 128, matrix.nnz) * unit if unit else rng.normal(size=matrix.nnz)
    monkeypatch.setattr(narrowing, "TABLE_FROM", 0 if unit == 0.1 else 10**9)
    x = rng.normal(size=columns)
    x[::50] = np.inf if infinite else 1
    Variant("spmv", "numba", "auto")(matrix=matrix, x=x, threads=threads)


@pytest.mark.parametrize(
    ("values", "dtype"), [([-128, 127], "i1"), ([128], "f4"), ([0.5, np.inf], "f4"), ([0.1], "f8"), ([2**24 + 1], "f8")]
)
def test_values_are_narrowed_only_where_that_is_exact(values, dtype):
    assert narrowing.narrowed(np.array([1] * 1001 + values, float))[0].dtype == dtype


def test_a_vector_of_another_form_is_still_checked_and_converted():
    job = kr.prepare("spmv", matrix=[[1, 2], [3, 4]])
    for x in (np.array([1.0, 9, 1, 9])[::2], np.ones(2, int), np.ones((2, 1)), np.ones(2, ">f8")):
        assert job(x=x).tolist() == [3, 7]
    with pytest.raises(kr.InputError, match="x has 3 values"):
        job(x=np.ones(3))
    with pytest.raises(kr.InputError, match="set-up"):
        job(x=np.ones(2), dtype="float32")


def test_the_manuals_conjugate_gradient():
    names = {}
    exec(examples_in("workloads/spmv")[0], names)
    np.testing.assert_allclose(names["A"] @ names["solution"], names["b"], atol=1e-3)


def test_suitesparse_is_downloaded_once_and_only_whole(tmp_path, monkeypatch):
    (served := tmp_path / "served" / "HB").mkdir(parents=True)
    (tmp_path / "tiny.mtx").write_text(BANNER + "real general\n1 1 1\n1 1 3\n")
    server = HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=served.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("KERNELRACE_SUITESPARSE", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(suitesparse, "cache_folder", lambda: tmp_path / "cache")
    (served / "tiny.tar.gz").write_text("<html>Log in</html>")
    for name, message in {"HB/absent": "404", "HB/tiny": "not a gzip file", "../tiny": "a group and a name"}.items():
        with pytest.raises(kr.InputError, match=message):
            Spmv(matrix=f"suitesparse:{name}")
    with tarfile.open(served / "tiny.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "tiny.mtx", "tiny/tiny.mtx")
    assert kr.solve("spmv", matrix="suitesparse:HB/tiny", x=[2]).tolist() == [6]
    server.shutdown()
    server.server_close()
    assert kr.run("spmv", matrix="suitesparse:HB/tiny", backends=["scipy"]).cells[0].status == "verified"
