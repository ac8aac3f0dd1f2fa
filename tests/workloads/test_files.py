"""Every reader, on files as people save them, on damaged ones, and on ones that claim to be huge."""

import io
import struct
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelrace as kr
from kernelrace import suite
from kernelrace_workloads.aho_corasick.inputs import PATTERNS
from kernelrace_workloads.dtw_join.inputs import SERIES
from kernelrace_workloads.knn.inputs import LABELS, POINTS
from kernelrace_workloads.spmv.inputs import MATRIX, VECTOR
from support import python

GRID, COLUMN = [[1.5, 2.25], [-3.5, 4.75], [5.5, 0]], [1.5, -3.5, 5.5]
MARKET = "%%MatrixMarket matrix coordinate real general\n"
SUITE = 'version = 1\n[[case]]\nworkload = "spmv"\nfields = { matrix = "m.csv" }\n'


def loading(kind, plain=np.ndarray.tolist):
    return lambda path: plain(kind.load(str(path), "field"))


def matrix_of(path):
    return MATRIX.load(str(path), "matrix").toarray().tolist()


def suite_matrix(path):
    path.with_name("m.csv").write_text("1.5,2.25\n-3.5,4.75\n5.5,0\n")
    return matrix_of(suite.expand(str(path), {})[0].given["matrix"])


def words(path):
    return PATTERNS.load(str(path), "patterns").words()


TABLES = {
    "matrix.csv": (matrix_of, "1.5,2.25\n-3.5,4.75\n5.5,0\n", GRID),
    "points.csv": (loading(POINTS), "u,v\n1.5,2.25\n-3.5,4.75\n5.5,0\n", GRID),
    "x.csv": (loading(VECTOR), "x\n1.5\n-3.5\n5.5\n", COLUMN),
    "series.csv": (loading(SERIES), "day,value\na,1.5\nb,-3.5\nc,5.5\n", COLUMN),
    "long.csv": (loading(SERIES), "day,value\n" + "a,1.5\nb,-3.5\nc,5.5\n" * 200, COLUMN * 200),
}
TEXTS = TABLES | {
    "a.mtx": (matrix_of, MARKET + "3 2 5\n1 1 1.5\n1 2 2.25\n2 1 -3.5\n2 2 4.75\n3 1 5.5\n", GRID),
    "a.ts": (loading(POINTS), "@classLabel true x\n@data\n1.5,2.25:x\n-3.5,4.75:x\n5.5,0:x\n", GRID),
    "A_TRAIN.tsv": (loading(POINTS), "1\t1.5\t2.25\n2\t-3.5\t4.75\n1\t5.5\t0\n", GRID),
    "labels.txt": (loading(LABELS), "red wine\nrosé\n", ["red wine", "rosé"]),
    "words.txt": (words, "he\nshé\n", [b"he", "shé".encode()]),
    "words.hex": (words, "4d 5a\n00\n", [b"MZ", b"\0"]),
    "suite.toml": (suite_matrix, SUITE, GRID),
}
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n"),
    "no last line end": str.rstrip,
}
TABLE_FORMS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "a title": lambda text: "Readings of May\n\n" + text,
}


@pytest.mark.parametrize(
    ("name", "form"), [(n, f) for n in TEXTS for f in [*FORMS, *TABLE_FORMS] if n in TABLES or f in FORMS]
)
def test_a_saved_form_gives_the_clean_files_result(write, name, form):
    read, text, expected = TEXTS[name]
    assert read(write(name, (FORMS | TABLE_FORMS)[form](text))) == expected


@pytest.mark.parametrize("name", TEXTS)
def test_lines_that_end_in_cr_are_read_or_named(write, name):
    read, text, expected = TEXTS[name]
    file = write(name, text.replace("\n", "\r"))
    if name.endswith(".mtx") or name.startswith("words"):
        with pytest.raises(kr.InputError, match="CR alone"):
            read(file)
    else:
        assert read(file) == expected


@pytest.mark.parametrize("name", TEXTS)
def test_upper_case_extensions_spaces_and_accents(write, name):
    (read, text, expected), (stem, extension) = TEXTS[name], name.split(".")
    assert read(write(f"mes données/é {stem}.{extension.upper()}", text)) == expected


BINARIES = {
    "a.fvecs": (loading(POINTS), struct.pack("<i2fi2f", 2, 1, 2, 2, 3, 4)),
    "a-idx2-ubyte": (loading(POINTS), struct.pack(">4B2i4B", 0, 0, 8, 2, 2, 2, 1, 2, 3, 4)),
}
WHOLE = BINARIES | {name: (read, text.encode()) for name, (read, text, _) in TEXTS.items() if name != "suite.toml"}
scraps = st.binary(max_size=3) | st.sampled_from(
    [b"\n", b",", b";", b'"', b"-", b"e999", b"9" * 30, b"nan", b"#", b":"]
)


@pytest.mark.parametrize("name", WHOLE)
@settings(max_examples=4 * settings().max_examples)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), scraps), min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused_in_our_own_words(write, name, edits):
    read, content = WHOLE[name]
    for place, length, scrap in edits:
        at = int(place * len(content))
        content = content[:at] + scrap + content[at + length :]
    refusal = None
    try:
        read(write(name, content))
    except kr.InputError as error:
        refusal = error
    while refusal:  # `reading` words any exception, so a parser's slip would show only as the cause
        assert not isinstance(refusal, LookupError | TypeError | AttributeError | ArithmeticError | AssertionError)
        refusal = refusal.__cause__


def huge_npy():
    content = io.BytesIO()
    np.lib.format.write_array_header_1_0(content, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    return content.getvalue()


def huge_npz():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("data.npy", b"")
        archive.filelist[0].file_size = 1 << 50
    return content.getvalue()


CAPPED = """
import resource, sys, kernelrace as kr, psutil
from kernelrace import suite
workloads = {name: kr.find_workload(name) for name in ("spmv", "knn")}
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for name, path in zip(sys.argv[1::2], sys.argv[2::2]):
    fields = {"matrix": path} if name == "spmv" else {"train": path, "queries": [[0]]}
    try:
        suite.expand(path, {}) if name == "suite" else workloads[name](**fields)
        print("accepted")
    except kr.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_a_small_file_that_claims_much_is_refused_at_once(write):
    sweep = ", ".join(f"{name} = {list(range(1, 101))}" for name in ("length", "step", "top", "radius"))
    claims = [
        ("spmv", write("a.mtx", MARKET + f"{10**12} {10**12} 1\n1 1 1\n"), "past the limit"),
        ("spmv", write("b.mtx", MARKET + "9 9 20000000\n1 1 1\n"), "promises"),
        ("spmv", write("c.mtx", MARKET.replace("coordinate", "array") + "900000 900000\n1\n"), "past the limit"),
        ("spmv", write("a.npz", huge_npz()), "over half"),
        ("spmv", "gen:stencil,side=1000000", "past the limit"),
        ("knn", write("a.npy", huge_npy()), "allocate"),
        ("knn", write("a.fvecs", struct.pack("<if", 2**31 - 1, 1)), "truncated"),
        ("knn", write("a-idx3-ubyte", struct.pack(">4B3i", 0, 0, 8, 3, *[2**31 - 1] * 3)), "promises"),
        ("suite", write("deep.toml", "a = " + "[" * 100_000), "recursion"),
        ("suite", write("wide.toml", f'[[case]]\nworkload = "dtw-join"\nfields = {{ {sweep} }}'), "more than 100,000"),
    ]
    done = python("-c", CAPPED, *(word for claim in claims for word in claim[:2]))
    assert done.returncode == 0, done.stderr
    for (_, _, expected), said in zip(claims, done.stdout.splitlines(), strict=True):
        assert expected in said
