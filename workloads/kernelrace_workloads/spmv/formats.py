"""The classic formats, made on the host from canonical CSR for every backend."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kernelrace import Device, Unsupported, leaves, require_memory
from kernelrace_workloads.arrays import Floats, Ints

# ELL declines a matrix that it would pad by over this factor, once the padded size is past the second limit.
MOST_PADDING, PADDING_MATTERS_FROM = 20, 10_000_000


class Csr(NamedTuple):
    starts: Ints  # where each row begins, and last where the last one ends
    columns: Ints
    values: Floats


class Coo(NamedTuple):
    """Sorted by row."""

    rows: Ints
    columns: Ints
    values: Floats


class Ell(NamedTuple):
    """Every row padded to one width and stored as [position, row], so that neighbouring rows are adjacent.

    Padding is a zero in column 0, and must be left out all the same: zero times an infinite x is NaN.
    """

    lengths: Ints
    columns: Ints
    values: Floats


class Hyb(NamedTuple):
    ell: Ell  # the first entries of every row
    coo: Coo  # the rest


def note_size[Format](device: Device, made: Format, slots: int, entries: int) -> Format:
    """Record a format's bytes, and its padding as slots for each entry."""
    size = sum(array.nbytes for array in leaves(made) if array is not None)
    device.note(format_bytes=size, padding=slots / entries if entries else 1.0)
    return made


def csr(matrix: csr_array, device: Device) -> Csr:
    return note_size(device, Csr(matrix.indptr, matrix.indices, matrix.data), matrix.nnz, matrix.nnz)


def coo(matrix: csr_array, device: Device) -> Coo:
    return note_size(device, _entries(matrix), matrix.nnz, matrix.nnz)


def _entries(matrix: csr_array) -> Coo:
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    return Coo(rows, matrix.indices, matrix.data)


def ell(matrix: csr_array, device: Device) -> Ell:
    made = _split(matrix, int(np.diff(matrix.indptr).max(initial=0)), device).ell
    return note_size(device, made, made.values.size, matrix.nnz)


def hyb_width(matrix: csr_array) -> int:
    """As wide as a third of the rows fill, as Bell and Garland have it."""
    rows = matrix.shape[0]
    return int(np.partition(np.diff(matrix.indptr), 2 * rows // 3)[2 * rows // 3]) if rows else 0


def hyb(matrix: csr_array, device: Device) -> Hyb:
    made = _split(matrix, hyb_width(matrix), device)
    return note_size(device, made, made.ell.values.size + made.coo.values.size, matrix.nnz)


def _split(matrix: csr_array, width: int, device: Device) -> Hyb:
    lengths = np.minimum(np.diff(matrix.indptr), width, dtype=np.int32)
    slots = width * len(lengths)
    padding = slots / lengths.sum() if slots else 1.0
    if padding > MOST_PADDING and slots > PADDING_MATTERS_FROM:
        raise Unsupported(f"ELL would pad the matrix to {padding:,.0f} times its entries")
    require_memory(slots * (4 + matrix.data.itemsize), f"ELL, padded to {padding:,.1f} times its entries,")
    device.note(ell_width=width)

    entries = _entries(matrix)
    position = np.arange(matrix.nnz, dtype=np.int32) - matrix.indptr[entries.rows]
    fits = position < width
    places = position[fits], entries.rows[fits]
    padded = Ell(lengths, np.zeros((width, len(lengths)), np.int32), np.zeros((width, len(lengths)), matrix.dtype))
    padded.columns[places], padded.values[places] = entries.columns[fits], entries.values[fits]
    return Hyb(padded, Coo(*(array[~fits] for array in entries)))
