"""Points and labels from files and from memory."""

import math
import re
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt

from kernelrace import Input, InputError
from kernelrace.agreement import first_true
from kernelrace.generators import ARRAYS, Float, integers, normal
from kernelrace.inputs import as_numbers, require_finite
from kernelrace.readers.arrays import read_npy, read_rows
from kernelrace.readers.files import extension, read_bytes, split_selector
from kernelrace.readers.tables import read_table
from kernelrace_workloads.arrays import LARGEST, Floats
from kernelrace_workloads.knn import columns, ucr

_VECS = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}
_IDX_NAME = re.compile(r"[-._]idx\d*([-._][a-z]+\d*)?(\.(gz|bz2|xz|zst))?$|\.ubyte(\.gz)?$", re.IGNORECASE)
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def _read_vecs(content: bytes, dtype: str) -> NDArray[Any]:
    """Each vector is its length as an int32, and then its values."""
    dims = int.from_bytes(content[:4], "little", signed=True)
    if dims <= 0 or len(content) % (size := 4 + dims * np.dtype(dtype).itemsize):
        raise InputError(f"{len(content):,} bytes are not whole vectors of {dims} values: is the file truncated?")
    records = np.frombuffer(content, [("dims", "<i4"), ("values", dtype, (dims,))], len(content) // size)
    if (odd := records["dims"] != dims).any():
        raise InputError(f"vector {first_true(odd)[0]} does not have {dims} values, as the first does")
    return records["values"]


def _read_idx(content: bytes) -> NDArray[Any]:
    """Two zero bytes, a type, the number of sizes, the sizes, and the values, all big-endian."""
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in _IDX_TYPES or not content[3]:
        raise InputError("it does not start as an IDX file does")
    start, dtype = 4 + 4 * content[3], np.dtype(_IDX_TYPES[content[2]])
    shape = [int.from_bytes(content[at : at + 4], "big") for at in range(4, start, 4)]
    if len(content) != (size := start + math.prod(shape) * dtype.itemsize):
        raise InputError(f"the header promises {size:,} bytes, and there are {len(content):,}: is it truncated?")
    return np.frombuffer(content, dtype, offset=start).reshape(shape[0], math.prod(shape[1:]))


def _read_binary(path: Path) -> NDArray[Any] | None:
    kind = extension(path)
    if kind == ".npy":
        return read_npy(path)
    if kind in _VECS:
        return _read_vecs(read_bytes(path), _VECS[kind])
    return _read_idx(read_bytes(path)) if kind not in (".csv", ".tsv", ".txt") and _IDX_NAME.search(path.name) else None


def read_points(path: Path) -> NDArray[Any]:
    if (array := _read_binary(path)) is not None:
        return array
    if ucr.is_ucr(path):
        return ucr.read(path).series
    table, points = read_rows(path)
    return columns.named(points, table.number_names()) if table.has_header else points


def as_points(value: Any) -> Floats:
    """Rows of bytes or of float32 where the given type fits in those, and else of float64."""
    array = as_numbers(value)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"expected one point in each row, got shape {array.shape}")
    require_finite(array, LARGEST)
    dtype = next((kind for kind in (np.uint8, np.float32) if np.can_cast(array.dtype, kind)), np.float64)
    points = np.require(array.reshape(len(array), -1), dtype, ["C", "A", "W"])
    return columns.named(points, getattr(value, "columns", ()))


def read_labels(path: Path) -> Any:
    if (array := _read_binary(path)) is not None:
        return array
    if ucr.is_ucr(path):
        return _typed(ucr.read(path).labels)
    file, selector = split_selector(path)
    table = read_table(file, selector, text=True)
    if len(table.columns) != 1:
        raise InputError(f"name the column of labels, as in {file.name}#0 or {file.name}#-1")
    return _typed([cell.strip() for cell in table.columns[0]])


def _typed(labels: list[str]) -> list[Any]:
    """Numbers if all are written as numbers are. A label such as 007 is text."""
    distinct = set(labels)
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in distinct):
        return list(map(int, labels))
    decimals = all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", label) for label in distinct)
    return list(map(float, labels)) if decimals and len(set(map(float, distinct))) == len(distinct) else labels


def as_labels(value: Any) -> NDArray[Any]:
    labels = np.asarray(value)
    if labels.ndim == 0 or labels.size != len(labels):
        raise InputError(f"expected one label for each row, got shape {labels.shape}")
    labels = labels.reshape(-1)
    if labels.dtype.kind in "biu":
        return labels
    given = np.asarray(value, dtype=object).reshape(-1).tolist()
    for position, label in enumerate(given):
        if not isinstance(label, str | bytes | Real) or label != label or label == "":
            raise InputError(f"the label at position {position} is missing: {label!r}")
    return np.array(given) if labels.dtype.kind == "O" else labels


def clusters(
    rng: Generator,
    rows: PositiveInt,
    cols: PositiveInt,
    centres: PositiveInt = 50,
    spread: PositiveFloat = 0.5,
    dtype: Float = "float64",
) -> Floats:
    """Points around centres that depend on the sizes alone, so that `train` and `queries` share them."""
    around = normal(np.random.default_rng(0), centres, cols)
    return (spread * normal(rng, rows, cols) + around[rng.integers(0, centres, rows)]).astype(dtype, copy=False)


POINTS = Input(read_points, as_points, {**ARRAYS, "clusters": clusters})
LABELS = Input(read_labels, as_labels, {"integers": integers}, takes_strings=True)
