import re
from pathlib import Path

import pytest

import kernelrace as kr
from kernelrace import plugins, suite
from kernelrace.race.options import options
from kernelrace.race.runner import Race

MATRIX = "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 {}\n"


def planned(target, fields=None, **choices):
    with Race(suite.expand(target, fields or {}), options(**choices)) as race:
        return race.cells


def test_a_suite_sweeps_lists_and_globs_beside_itself(write):
    for name in ("a", "b"):
        write(f"deep [1]/data/{name}.mtx", MATRIX.format(1))
    text = 'backends = ["scipy"]\n[[case]]\nworkload = "spmv"\n'
    text += 'fields = {matrix = "data/*.mtx", dtype = ["float64", "float32"]}'
    assert [cell.id for cell in planned(write("deep [1]/s.toml", "\ufeff" + text))] == [
        f"spmv/matrix={name}.mtx dtype={dtype}/scipy/csr/threads=1" for name in "ab" for dtype in ("float64", "float32")
    ]


def test_files_of_one_name_stay_two_cases(write):
    files = [write(f"{n}/a.mtx", MATRIX.format(n)) for n in (1, 2)]
    assert len({cell.id for cell in planned("spmv", {"matrix": files}, backends="scipy")}) == 2


def test_a_list_of_strings_is_data_where_the_field_takes_one():
    (spec,) = suite.expand("aho-corasick", {"patterns": ["a", "b"], "text": b"ab"})
    assert spec.given["patterns"] == ["a", "b"]
    assert len(suite.expand("aho-corasick", {"patterns": [Path("a"), Path("b")], "text": b"ab"})) == 2


def test_threads_and_knobs_multiply_only_the_variants_that_have_them():
    cells = planned(
        "aho-corasick",
        backends=["numba", "python"],
        threads=[1, 3],
        knobs={"chunk": [7, 9]},
        variants=["table", "sequential"],
    )
    assert [cell.id.split("/", 2)[2] for cell in cells] == [
        *(f"numba/table/threads={threads},chunk={chunk}" for threads in (1, 3) for chunk in (7, 9)),
        "numba/sequential/threads=1",
        "python/table/threads=1",
    ]


def test_the_example_never_completes_half_given_inputs():
    with pytest.raises(kr.InputError, match="needs the field 'queries'"):
        planned("knn", {"train": [[1]]})


@pytest.mark.parametrize("name", plugins.names("suite"))
def test_every_shipped_case_loads(name):
    """With its generators cut to a tenth or less of their longest sizes."""
    for spec in suite.expand(name, {}):
        given = {
            k: re.sub(r"(size|rows|count)=(\d{5})\d+", r"\1=\2", v) if isinstance(v, str) else v
            for k, v in spec.given.items()
        }
        assert spec.workload(**given).operations() > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[case]\n", "line 1"),
        ("", "case"),
        ('[[case]]\nworkload = "spmw"', "Did you mean 'spmv'"),
        ('[[case]]\nworkload = "spmv"\nbackend = ["x"]', "case.0: unknown key 'backend'"),
        ('[[case]]\nworkload = "spmv"\nfields = {matrx = 1}', "Did you mean 'matrix'"),
        ('[[case]]\nworkload = "spmv"\nfields = {matrix = "*.mtx"}', "no file matches"),
        ('version = 2\n[[case]]\nworkload = "spmv"', "version"),
    ],
)
def test_bad_suites(write, text, message):
    with pytest.raises(kr.InputError, match=f"s.toml.*{message}"):
        kr.run(write("s.toml", text))
