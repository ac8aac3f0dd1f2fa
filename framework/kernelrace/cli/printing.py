"""An answer's columns as CSV on stdout."""

import csv
import functools
import io
import itertools
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelrace.display import inert

_ROWS_AT_ONCE = 1 << 15
_DIGITS = 4  # that one lookup writes


def print_columns(columns: Mapping[str, Any], header: bool) -> None:
    """Each block in one write, which matters where the output is unbuffered."""
    sys.stdout.write(_text([map(inert, columns)] * header))
    arrays = [np.asarray(column) for column in columns.values()]
    counts = all(a.dtype.kind in "iu" and len(a) == len(arrays[0]) and a.min(initial=0) >= 0 for a in arrays)
    for start in range(0, max(map(len, arrays)), _ROWS_AT_ONCE):
        block = [array[start : start + _ROWS_AT_ONCE] for array in arrays]
        sys.stdout.write(_counts(block) if counts else _text(itertools.zip_longest(*map(_cells, block))))
    sys.stdout.flush()


def _text(rows: Iterable[Iterable[Any]]) -> str:
    block = io.StringIO()
    csv.writer(block, lineterminator="\n").writerows(rows)
    return block.getvalue()


def _cells(column: NDArray[Any]) -> Iterable[Any]:
    return column.tolist() if column.dtype.kind in "biufc" else map(inert, column.tolist())


@functools.cache
def _groups() -> NDArray[Any]:
    """Each group of digits as it is written first in a number, and then as it is written further on."""
    forms = [str(n or "").rjust(_DIGITS, fill) for fill in "\0" "0" for n in range(10**_DIGITS)]  # fmt: skip
    return np.array(forms, "S").view(np.uint32)


def _counts(columns: list[NDArray[Any]]) -> str:
    """Millions of matches are rows of whole numbers, which this writes ten times as fast as `csv` does."""
    words = []
    for number, rest in enumerate(columns, 1):
        ending = np.array([b"," if number < len(columns) else b"\n"], "S4").view(np.uint32)
        own = [np.where(rest == 0, np.array([b"0" + ending.tobytes()[:1]], "S4").view(np.uint32), ending)]
        rest = rest.astype(np.uint64)
        while rest.any():
            higher = rest // 10**_DIGITS
            own.insert(0, _groups()[(rest - higher * 10**_DIGITS).astype(np.intp) + (higher > 0) * 10**_DIGITS])
            rest = higher
        words += own
    return np.column_stack(words).tobytes().translate(None, b"\0").decode("ascii")
