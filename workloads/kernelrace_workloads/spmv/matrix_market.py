"""Matrix Market files, read strictly.

SciPy's reader takes the part of a number that it understands, so that 1,5 becomes 1 and 1.5D+01 becomes 1.5.
It is therefore trusted only with entries that are plainly written. NumPy's slower `loadtxt`, which takes all of a
number or refuses it, reads the rest.
"""

import contextlib
import io
import mmap
import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import scipy.io
from numpy.typing import NDArray
from scipy.sparse import coo_array

from kernelrace import InputError
from kernelrace.readers.files import CR_ALONE
from kernelrace_workloads.spmv.limits import require_size
from kernelrace_workloads.spmv.plain_entries import are_plain

_BANNER = re.compile(rb"(?:\xef\xbb\xbf)?\s*%%?MatrixMarket" + 4 * rb"[ \t]+(\S+)" + rb"[ \t\r]*\n", re.IGNORECASE)
_SIZES = re.compile(rb"(?:\s*+%[^\n]*+\n)*+\s*+([^\n]*)\n?")
_FORTRAN_EXPONENT = bytes.maketrans(b"dD", b"eE")
_MIRROR_SIGN = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}
SCIPY_FROM = 20_000  # entries. With fewer, it does not repay loading the check


class _Header(NamedTuple):
    vector: bool
    dense: bool
    field: str
    sign: int  # of an entry's mirror image; 0 where there is none
    shape: tuple[int, int]
    entries: int
    end: int

    @property
    def pattern(self) -> bool:
        return self.field == "pattern"


def parse(content: bytes | mmap.mmap) -> coo_array:
    header = _header(content)
    large = SCIPY_FROM <= header.entries <= len(content) // 4 and not (header.dense or header.vector)
    if large and are_plain(content, header.end, header.field):
        with contextlib.suppress(ValueError, OverflowError):  # what is wrong is named below
            return scipy.io.mmread(io.BytesIO(content) if isinstance(content, bytes) else content, spmatrix=False)
    return _parse_strictly(content[:], header)


def _parse_strictly(content: bytes, header: _Header) -> coo_array:
    body = _body(content, header)
    if len(body) != header.entries:
        raise InputError(f"the header promises {header.entries:,} entries, and the file has {len(body):,}")
    values = np.ones(len(body)) if header.pattern else body["value"]
    if header.dense:
        rows, columns = _dense_positions(header)
        rows, columns, values = (array[values != 0] for array in (rows, columns, values))
    else:
        rows = body["row"] - 1
        columns = np.zeros_like(rows) if header.vector else body["column"] - 1
        outside = (rows < 0) | (rows >= header.shape[0]) | (columns < 0) | (columns >= header.shape[1])
        if outside.any():
            n = np.argmax(outside)
            raise InputError(
                f"entry {n + 1}, at ({rows[n] + 1}, {columns[n] + 1}), lies outside the"
                f" {header.shape[0]} by {header.shape[1]} matrix. Positions count from 1"
            )
    if header.sign:
        off = rows != columns
        rows, columns = np.append(rows, columns[off]), np.append(columns, rows[off])
        values = np.append(values, header.sign * values[off])
    return coo_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=header.shape)


def _header(content: bytes | mmap.mmap) -> _Header:
    banner = _BANNER.match(content)
    if not banner and b"\r" in content[:80].partition(b"\n")[0].rstrip():
        raise InputError(CR_ALONE)
    if not banner:
        raise InputError("it does not start with a line like %%MatrixMarket matrix coordinate real general")
    words = kind, layout, field, symmetry = [word.decode("latin-1").lower() for word in banner.groups()]
    if field == "complex":
        raise InputError("complex matrices are not supported")
    allowed = [
        ("matrix", "vector"),
        ("coordinate", "array"),
        ("real", "double", "integer", "pattern"),
        _MIRROR_SIGN,
    ]
    for word, choices in zip(words, allowed, strict=True):
        if word not in choices:
            raise InputError(f"line 1 has {word!r} where one of {', '.join(choices)} belongs")
    vector, dense, sign = kind == "vector", layout == "array", _MIRROR_SIGN[symmetry]
    if dense and field == "pattern":
        raise InputError("line 1 says array and pattern, which cannot go together")
    line = _SIZES.match(content, banner.end())
    assert line
    sizes, wanted = line[1].split(), 3 - vector - dense
    if len(sizes) != wanted or not all(size.isdigit() for size in sizes):
        raise InputError(f"expected a line of {wanted} sizes, got {line[1][:60].decode('latin-1').strip()!r}")
    rows, columns = int(sizes[0]), 1 if vector else int(sizes[1])
    if sign and rows != columns:
        raise InputError(f"a {symmetry} matrix must be square, and this one is {rows} by {columns}")
    stored = rows * (rows + sign) // 2 if sign else rows * columns
    entries = stored if dense else int(sizes[-1])
    require_size(rows, columns, entries)
    return _Header(vector, dense, field, sign, (rows, columns), entries, line.end())


def _body(content: bytes, header: _Header) -> NDArray[Any]:
    indices = [] if header.dense else ["row"] if header.vector else ["row", "column"]
    dtype = np.dtype([(name, np.int64) for name in indices] + [("value", np.float64)] * (not header.pattern))
    used = range(len(indices)) if header.pattern else None  # some published pattern files keep their weights
    lines = io.BytesIO(content[header.end :].translate(_FORTRAN_EXPONENT))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a matrix may have no entries
            return np.loadtxt(lines, dtype, comments="%", usecols=used, ndmin=1, encoding="latin-1")
    except ValueError as error:
        end = header.end + lines.tell()  # loadtxt has read up to the line that it refuses
        number, text = (
            content.count(b"\n", 0, end - 1) + 1,
            content[: end - 1].rpartition(b"\n")[2] + content[end - 1 : end],
        )
        hint = " Write a decimal point, not a comma." if b"," in text else ""
        raise InputError(
            f"line {number} should hold {', '.join(dtype.names or ())}, and reads"
            f" {text[:60].decode('latin-1').strip()!r}.{hint}"
        ) from error


def _dense_positions(header: _Header) -> tuple[Any, Any]:
    """Down each column in turn, from the diagonal or from below it where there is symmetry."""
    if header.sign:
        columns, rows = np.triu_indices(header.shape[0], k=int(header.sign < 0))
    else:
        columns, rows = np.divmod(np.arange(header.entries), max(1, header.shape[0]))
    return rows, columns
