import bz2
import gzip
import json
import lzma

import pandas as pd
import pytest

import kernelrace as kr

COLUMNS = (
    "workload case variant backend threads ranks status reason checked median_s low_s high_s"
    " compile_s prepare_s upload_s download_s throughput unit"
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("results") / "r.json"
    path.write_text("earlier")
    fields = {"a": [1, 2, 4, 3], "length": 2, "threshold": float("inf")}
    return kr.run("dtw-join", **fields, backends=["python", "scipy"], variants="brute", out=path), path


def test_the_frame_has_the_promised_columns(saved):
    frame = saved[0].to_frame()
    assert list(frame.columns[:18]) == COLUMNS.split()
    assert frame[["status", "length", "band"]].to_numpy().tolist() == [
        ["verified", 2, 0.1],
        ["unsupported", 2, 0.1],
    ]
    assert frame.throughput[0] == pytest.approx(2 / frame.median_s[0])
    assert pd.isna(frame.median_s[1])


def test_a_file_opens_whole_and_destroys_no_other(saved):
    results, path = saved
    assert kr.load(path) == results
    assert path.with_name("r.1.json").read_text() == "earlier"


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_file_is_compressed_as_its_name_says(saved, tmp_path, suffix, library):
    results, plain = saved
    results.save(path := tmp_path / f"r.json.{suffix}")
    assert (library.decompress(path.read_bytes()), kr.load(path)) == (plain.read_bytes(), results)


def test_a_field_cannot_overwrite_a_column(saved):
    row = saved[0].cells[0].model_copy(update={"fields": {"status": "mine"}})
    assert (row.flat()["status"], row.flat()["field_status"]) == ("verified", "mine")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "newer"), ({"format": "x"}, "not a kernelrace"), ({"cells": [{}]}, "damaged")],
)
def test_other_files_are_refused(saved, write, change, message):
    with pytest.raises(kr.InputError, match=message):
        kr.load(write("r.json", json.dumps(json.loads(saved[1].read_text()) | change)))
