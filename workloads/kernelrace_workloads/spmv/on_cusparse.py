"""cuSPARSE's CSR product, through CuPy."""

from collections.abc import Callable
from typing import Any

from cupyx.scipy.sparse import csr_matrix

from kernelrace import Device
from kernelrace_workloads.spmv import formats
from kernelrace_workloads.spmv.workload import Spmv


@Spmv.on("cusparse")
def csr(case: Spmv, device: Device) -> Callable[[Any], Any]:
    starts, columns, values = device.upload(formats.csr(case.matrix, device))
    matrix = csr_matrix((values, columns, starts), shape=case.matrix.shape)
    matrix.has_canonical_format = True  # or its first product would check
    return matrix.__matmul__
