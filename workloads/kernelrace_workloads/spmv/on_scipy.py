"""SciPy's product, as a row to compare with."""

from collections.abc import Callable

from kernelrace import Device
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.spmv.workload import Spmv


@Spmv.on("scipy", threaded=False)
def csr(case: Spmv, device: Device) -> Callable[[Floats], Floats]:
    return case.matrix.__matmul__
