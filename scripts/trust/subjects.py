"""What `check.py` times: real kernels that can be made slower, and calls whose true time is known."""

import os
import time
from collections.abc import Callable
from typing import Any

import kernelrace as kr
from kernelrace_workloads.spmv import on_numba, on_scipy
from kernelrace_workloads.spmv.workload import Spmv

MATRIX = "gen:stencil,side=150"
WAITS = [20e-6, 1e-3, 100e-3]


def repeated(set_up: Callable[..., Any]) -> Callable[..., Any]:
    """Ten products a call. With PRODUCTS=11 it is 10% slower."""

    def variant(case: Spmv, device: kr.Device) -> Callable[[Any], Any]:
        product, times = set_up(case, device), int(os.environ.get("PRODUCTS", 10))

        def run(x: Any) -> Any:
            for _ in range(times):
                y = product(x)
            return y

        return run

    return variant


Spmv.on("numba", name="repeated")(repeated(on_numba.auto))
Spmv.on("scipy", name="repeated", threaded=False)(repeated(on_scipy.csr))


def spin(seconds: float) -> int:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
    return 1


class Wait(kr.Workload):
    seconds: float = WAITS[0]

    def reference(self) -> int:
        return 1


@Wait.on("python")
def busy(case: Wait, device: kr.Device) -> Callable[[], int]:
    return lambda: spin(case.seconds)
