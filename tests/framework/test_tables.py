import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from kernelrace import InputError
from kernelrace.readers import tables
from kernelrace.readers.arrays import read_array, read_column
from kernelrace.readers.files import reading


@pytest.mark.parametrize(
    "content",
    [
        "1.5\n-2\n300",
        "\ufeff1.5\r\n-2\r\n\r\n300\r\n",
        "1.5\r-2\r300\r",
        "# rate: 125\n  1.5 \n -2\n 3e2\n",
        "1.5 -2 300\n",
        "1.5,-2,300\n",
        "value\n1.5\n-2\n300\n",
        "power use\n1,5\n-2\n300\n",
        "time,value\n2015-02-26 21:42:53,1.5\n2015-02-26 21:47:53,-2\n2015-02-27 00:00:00,300\n",
        "Export of 2024\n\nday;value\n01.02.2024;1,5\n;\n02.02.2024;\u22122\n03.02.2024;300\n",
        'sep=,\n"day","value",\n"1/2/24","1,5",\n"2/2/24","-2",\n"3/2/24","300",\n',
        ",value\n0,1.5\n1,-2\n2,300\n",
        "day,power\n,kW\na,1.5\nb,-2\nc,300\n",
        ",0\n0,1.5\n1,-2\n2,300\n",
        "Title,\nname,value\na,1.5\nb,-2\nc,300\n",
    ],
)
def test_forms_of_one_series(write, content):
    assert read_column(write("s.csv", content)).tolist() == [1.5, -2, 300]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no data"),
        ("value\n", "no column of numbers"),
        ("1\n2\nthree\n", "line 3.*'three'"),
        ("1O\n2\n3\n", "line 1.*'1O'"),
        ("NA\n2\n3\n", "line 1.*missing"),
        ("1\n#N/A\n3\n", "line 2.*missing"),
        ("t,v\na,1\nb,\n", "line 3, column v: a value is missing"),
        ("t,v\na,\nb,1\n", "line 2, column v: a value is missing"),
        ("1,2\n3,4\n5\n", "line 3 has 1 cells"),
        ("t;v\na;1,500\nb;2,250\n", "line 2.*ambiguous"),
        ("t;v\na;1,5\nb;1.250\n", "line 3.*ambiguous"),
        ("t;v\na;1.250,5\nb;2,5\n", "line 2.*ambiguous"),
        ("1,5\n2,25\n", "decimal marks"),
        ("t;v\na;1.500\nb;20\n", "line 2.*ambiguous"),
        ("t,v\na,about 3\nb,1\n", "line 2.*'about 3'"),
        ("t,v\na,#DIV/0!\nb,1\n", "line 2.*#DIV/0!"),
        ("2024-01-01,\n2024-01-02,1\n", "line 1.*missing"),
        ("t,v\na,1\nb,2\nTotal,3\n", "line 4.*totals"),
        ("0,1\n0.5,2.5\n", "header or a point"),
        ("day,open,close\nx,1,2\n", r"\(open, close\).*s.csv#close"),
        ("é\n1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(write, content, message):
    path = write("s.csv", content)
    with pytest.raises(InputError, match=f"s.csv: .*{message}"), reading(path):
        read_column(path)


@pytest.mark.parametrize(
    ("selector", "values"), [("b", [2, 5]), ("0", [1, 4]), ("-1", [3, 6]), ("1:", [[2, 3], [5, 6]])]
)
def test_choosing_columns(write, selector, values):
    path = write("t.csv", "a,b,c\n1,2,3\n4,5,6\n")
    assert read_array(path.with_name(f"t.csv#{selector}")).tolist() == values


layouts = st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")])


@given(st.integers(0, 2**32), layouts, st.booleans(), st.booleans(), st.integers(3, 5))
def test_whatever_pandas_writes(tmp_path, seed, layout, header, named, width):
    values = np.random.default_rng(seed).normal(size=(4, width))
    frame = pd.DataFrame(values, columns=list("vwxyz")[:width] if named else None)
    frame.to_csv(tmp_path / "t.csv", sep=layout[0], decimal=layout[1], header=header, index=False)
    assert read_array(tmp_path / "t.csv").tolist() == values.tolist()


cells = st.floats().map(repr) | st.integers().map(str) | st.text("019.e-+ ,\t\r\n\0#_", max_size=4) | st.just("True")


@pytest.mark.parametrize("fewest", [0, 10**9])
@settings(max_examples=8 * settings().max_examples)
@given(st.lists(cells, min_size=1, max_size=3), st.sampled_from(["{}\n", "a,{}\n", "{},1\n"]))
def test_a_long_table_is_read_as_it_would_be_row_by_row(monkeypatch, fewest, odd, row):
    content = "".join(map(row.format, [*["0.5"] * 250, *odd, "2"]))

    def outcome(read):
        try:
            return repr((read() + 0).tolist())
        except InputError as error:
            return str(error)

    with monkeypatch.context() as patch:
        patch.setattr(tables, "PANDAS_FROM", fewest)
        if fewest:
            patch.delitem(sys.modules, "pandas")
        fast = outcome(lambda: tables.parse_numbers(content, None)[1])
    assert fast == outcome(lambda: tables.parse_table(content).numbers())


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_a_compressed_array(tmp_path, suffix):
    np.save(tmp_path / "plain.npy", np.arange(5))
    with xopen(tmp_path / f"a.npy{suffix}", "wb") as file:
        file.write((tmp_path / "plain.npy").read_bytes())
    assert read_array(tmp_path / f"a.npy{suffix}").tolist() == [0, 1, 2, 3, 4]


def test_a_pickle_is_never_opened(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(ValueError, match="allow_pickle"):
        read_array(tmp_path / "a.npy")
