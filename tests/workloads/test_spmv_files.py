import bz2
import gzip
import tarfile

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import kernelrace as kr
from kernelrace_workloads.spmv import matrix_market, plain_entries
from kernelrace_workloads.spmv.workload import Spmv

CLEAN = "%%MatrixMarket matrix coordinate real general\n% note\n2 3 2\n1 1 1.5\n2 3 -2\n"
DENSE = [[1.5, 0, 0], [0, 0, -2]]


def read(path):
    return Spmv(matrix=path).matrix.toarray().tolist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mtx", CLEAN),
        ("a.MTX.GZ", gzip.compress(CLEAN.encode(), mtime=0)),
        ("a.mtx.bz2", bz2.compress(CLEAN.encode())),
        ("crlf é.mtx", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("loose.mtx", "  " + CLEAN.upper().replace("\n", "\n\n  ").rstrip()),
        ("array.mtx", "%%MatrixMarket matrix array real general\n2 3\n1.5\n0\n0\n0\n0\n-2\n"),
        ("a.csv", "1,5;0;0\n0;0;-2\n"),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_forms_of_one_matrix(write, name, content):
    assert read(write(name, content)) == DENSE


@pytest.mark.parametrize(
    ("content", "dense"),
    [("symmetric\n2 2\n1\n2\n3\n", [[1, 2], [2, 3]]), ("skew-symmetric\n2 2\n2\n", [[0, -2], [2, 0]])],
)
def test_dense_symmetry(write, content, dense):
    assert read(write("a.mtx", "%%MatrixMarket matrix array real " + content)) == dense


def test_the_entries_of_a_pattern_file_are_1_whatever_follows_them(write):
    assert read(write("a.mtx", CLEAN.replace("real", "pattern"))) == [[1, 0, 0], [0, 0, 1]]


def test_suitesparse_downloads_and_npz(tmp_path, write):
    with tarfile.open(tmp_path / "m.tar.gz", "w:gz") as archive:
        archive.add(write("b", CLEAN.replace("1.5", "9")), "m/m_b.mtx")
        archive.add(write("a", CLEAN), "m/m.mtx")
    zeros = sparse.csc_array([[0, 1.0, 0], [0, 0, 0]])
    scipy.io.savemat(tmp_path / "m.mat", {"Problem": {"A": sparse.csc_array(DENSE), "Zeros": zeros}})
    sparse.save_npz(tmp_path / "m.npz", sparse.coo_array(DENSE))
    assert [read(tmp_path / name) for name in ("m.tar.gz", "m.mat", "m.npz")] == [DENSE] * 3
    assert Spmv(matrix=tmp_path / "m.mat").matrix.nnz == 3


def test_a_vector_from_matrix_market(write):
    x = write("x.mtx", "%%MatrixMarket vector coordinate real general\n3 2\n1 2\n3 1\n")
    assert kr.solve("spmv", matrix=DENSE, x=x).tolist() == [3, -2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 3 2", "2 3 3", "promises 3 entries, and the file has 2"),
        ("2 3 2", "2 3 1", "promises 1 entries, and the file has 2"),
        ("1.5", "1,5", "line 4 .*'1 1 1,5'.*decimal point"),
        ("1.5", "1.5x", "line 4"),
        ("-2\n", "", "line 5"),
        ("-2", "-2 7", "line 5"),
        ("1 1 1.5", "1.5 1 1.5", "line 4"),
        ("1 1 1.5", "0 1 1.5", "outside"),
        ("2 3 -2", "2 4 -2", "outside"),
        ("real", "complex", "complex"),
        ("general", "symmetric", "square"),
        ("general", "generic", "'generic'"),
        ("2 3 2", "2 3", "3 sizes"),
        ("2 3 2", "99999999999 3 2", "past the limit"),
        ("%%MatrixMarket", "", "does not start"),
        ("\n", "\r", "CR alone"),
    ],
)
def test_damage_is_named(write, old, new, message):
    with pytest.raises(kr.InputError, match=f"a.mtx.*{message}"):
        read(write("a.mtx", CLEAN.replace(old, new)))


BODIES = {
    "real": "1 1 -1.5e+01\r\n 2  1\t.25 \n\n3 2 7\n",
    "integer": "1 1 -15\n2 1 25\n3 2 7\n",
    "pattern": "1 1\n2 1 \n3 2\n",
}


@pytest.mark.parametrize("field", BODIES)
def test_what_programs_write_takes_the_fast_reader(field):
    assert plain_entries.are_plain(b"\n" + BODIES[field].encode(), 1, field)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_mapped_file(write, monkeypatch, mark):
    monkeypatch.setattr("kernelrace.readers.files._MAPPED_FROM", 0)
    monkeypatch.setattr(matrix_market, "SCIPY_FROM", 0)
    assert read(write("a.mtx", mark + CLEAN)) == DENSE
    with pytest.raises(kr.InputError, match="outside"):
        read(write("b.mtx", mark + CLEAN.replace("2 3 -2", "2 4 -2")))


@pytest.mark.parametrize("field", BODIES)
@settings(max_examples=12 * settings().max_examples)
@given(
    st.sampled_from(["general", "symmetric", "skew-symmetric", "hermitian"]),
    st.lists(st.tuples(st.integers(0, 32), st.integers(0, 2), st.text("01 .,-+eD\r\n\0", max_size=2)), max_size=2),
)
def test_the_fast_reader_agrees_with_the_strict_one(monkeypatch, field, symmetry, edits):
    body, outcomes = BODIES[field], []
    for at, length, scrap in edits:
        body = body[: at % len(body)] + scrap + body[at % len(body) + length :]
    for fewest in (0, 9):
        monkeypatch.setattr(matrix_market, "SCIPY_FROM", fewest)
        try:
            matrix = matrix_market.parse(f"%%MatrixMarket matrix coordinate {field} {symmetry}\n3 3 3\n{body}".encode())
            outcomes.append(matrix.toarray().tolist())
        except kr.InputError as error:
            outcomes.append(str(error))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("name", ["a.mtx.gz", "a.mat", "a.npz", "a.tar.gz", "a.npy"])
def test_truncated_binary_files(write, name):
    noise = np.random.default_rng(0).bytes(1000)
    with pytest.raises(kr.InputError, match=name):
        read(write(name, gzip.compress(noise)[:500]))
