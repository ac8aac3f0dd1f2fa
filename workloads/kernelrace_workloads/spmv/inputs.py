"""Matrices and vectors from files and from memory."""

import io
import tarfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse

from kernelrace import Input, InputError, require_memory
from kernelrace.generators import ARRAYS
from kernelrace.inputs import as_numbers, as_vector
from kernelrace.readers.arrays import read_array, read_column
from kernelrace.readers.files import extension, map_bytes, read_bytes, split_selector
from kernelrace_workloads.spmv import matrix_market, suitesparse
from kernelrace_workloads.spmv.generators import GENERATORS
from kernelrace_workloads.spmv.limits import require_size


def read_matrix(path: Path) -> Any:
    kind = extension(split_selector(path)[0])
    if kind in (".npy", ".csv", ".tsv"):
        return read_array(path)
    if kind not in (".npz", ".mat", ".tar", ".tgz"):
        return matrix_market.parse(map_bytes(path))
    content = read_bytes(path)
    if kind == ".npz":
        require_memory(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).filelist), "its matrix")
        return sparse.load_npz(io.BytesIO(content))
    return _from_matlab(content) if kind == ".mat" else matrix_market.parse(_from_archive(content))


def _from_archive(content: bytes) -> bytes:
    """SuiteSparse packs a matrix as NAME/NAME.mtx, beside right-hand sides such as NAME/NAME_b.mtx."""
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        files = {PurePosixPath(m.name): m for m in archive if m.isfile() and m.name.lower().endswith(".mtx")}
        named = [path for path in files if path.stem == path.parent.name] or list(files)
        if len(named) != 1:
            raise InputError(f"expected one NAME/NAME.mtx in the archive, found {len(named)}")
        require_memory(files[named[0]].size, "its matrix")
        member = archive.extractfile(files[named[0]])
        assert member
        return member.read()


def _from_matlab(content: bytes) -> Any:
    """SuiteSparse's `Problem.A`, with the explicit zeros that it keeps apart, or else the file's one matrix."""
    variables = scipy.io.loadmat(io.BytesIO(content), spmatrix=False)
    if "Problem" in variables:
        problem = variables["Problem"][0, 0]
        matrix = as_csr(problem["A"]).tocoo()
        zeros = as_csr(problem["Zeros"] if "Zeros" in problem.dtype.names else sparse.coo_array(matrix.shape)).tocoo()
        places = (np.append(matrix.row, zeros.row), np.append(matrix.col, zeros.col))
        return sparse.coo_array((np.append(matrix.data, np.zeros(zeros.nnz)), places), shape=matrix.shape)
    names = [name for name in variables if not name.startswith("__")]
    matrices = [name for name in names if sparse.issparse(variables[name])] or names
    if len(matrices) != 1:
        raise InputError(f"expected one matrix, found the variables {', '.join(names) or '(none)'}")
    return variables[matrices[0]]


def as_csr(value: Any) -> sparse.csr_array:
    """Float64 CSR with 32-bit indices, sorted, and with duplicates added up. `value` is left as it was."""
    if not sparse.issparse(value):
        value = as_numbers(value, kinds="biufc")
    if value.ndim != 2:
        raise InputError(f"expected a matrix, got shape {value.shape}")
    if value.dtype.kind == "c":
        raise InputError("complex matrices are not supported")
    rows, columns = value.shape
    require_size(rows, columns, value.nnz if sparse.issparse(value) else int(np.count_nonzero(value)))
    if not sparse.issparse(value):
        value = sparse.csr_array(value.astype(np.float64, copy=False))
    elif value.format in ("csr", "csc", "bsr"):
        # Kernels trust the indices. The values are widened first, so that duplicates cannot wrap around.
        value = type(value)((value.data.astype(np.float64, copy=False), value.indices, value.indptr), value.shape)
        value.check_format(full_check=True)
    else:
        value = value.tocoo()
        value = sparse.coo_array((value.data.astype(np.float64, copy=False), value.coords), value.shape)
    matrix = sparse.csr_array(value)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    matrix.data = np.ascontiguousarray(matrix.data)
    matrix.indices, matrix.indptr = (np.ascontiguousarray(a, np.int32) for a in (matrix.indices, matrix.indptr))
    return matrix


def read_vector(path: Path) -> Any:
    if extension(path) != ".mtx":
        return read_column(path)
    matrix = matrix_market.parse(read_bytes(path))
    if 1 not in matrix.shape:
        raise InputError(f"expected one column of numbers, got shape {matrix.shape}")
    return matrix.toarray()


MATRIX = Input(read_matrix, as_csr, GENERATORS, schemes={"suitesparse": suitesparse.fetch})
VECTOR = Input(read_vector, as_vector, ARRAYS)
