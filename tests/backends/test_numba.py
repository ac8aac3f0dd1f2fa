import threading

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelrace as kr
from kernelrace_backends.numba import simd
from kernelrace_backends.numba.threads import in_threads, ranges
from support import CHECKOUT, python


@numba.njit
def vector_operations(a, b, indices, out):
    x, y = simd.load(a, 1, 4), simd.gather(b, 1, indices, 0, 4)
    simd.store(out, 0, simd.fma(x, y, simd.splat(a[0], 4)))
    simd.store(out, 4, simd.minimum(x, y) - simd.maximum(x, y) / abs(x))
    simd.store(out, 8, simd.where(x > y, simd.sqrt(x * x), x + y))
    return simd.bits(x <= y), simd.lowest_bit(simd.bits(x >= y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vector_operations(dtype):
    out = simd.aligned_empty(12, dtype)
    found = vector_operations(dtype([10, 1, -2, 4, 8]), dtype([0, 2, 4, -4]), np.uint16([0, 2, 1, 0]), out)
    assert found == (0b0101, 1)
    assert out.tolist() == [12, 18, 26, 26, -1, -3, 3, 1, 3, 2, 8, 8]
    assert out.ctypes.data % 64 == 0


def test_the_tuned_kernels_are_right_on_a_cpu_with_no_special_instructions():
    generic = {"NUMBA_CPU_NAME": "generic"}
    assert python("-c", f"import {simd.__name__} as s; print(s.REGISTER_BYTES)", **generic).stdout.strip() == "16"
    done = python(
        "-m",
        "pytest",
        "-q",
        "tests/workloads",
        "-k",
        "numba-auto or numba-brute or projection",
        cwd=CHECKOUT,
        **generic,
    )
    assert done.returncode == 0, done.stdout[-3000:]


def test_the_cache_notices_an_edit_two_files_away(write, tmp_path):
    write("helper.py", "from constants import STEP\nimport numba\n@numba.njit\ndef step(): return STEP\n")
    write(
        "kernel.py",
        "from helper import step\nfrom kernelrace_backends.numba.jit import jit\n"
        "@jit\ndef kernel(): return step()\nprint(kernel(), sum(kernel.stats.cache_hits.values()))\n",
    )

    def run(step):
        write("constants.py", f"STEP = {step}\n")
        return python("kernel.py", cwd=tmp_path, KERNELRACE_CACHE=tmp_path / "cache").stdout.split()

    assert [run(1), run(1), run(22)] == [["1", "0"], ["1", "1"], ["22", "0"]]


class ThreadsSeen(kr.Workload):
    pass


@ThreadsSeen.on("numba")
def seen(case, device):
    return lambda: (device.threads, numba.get_num_threads())


def test_threads_are_bound_for_the_call_and_then_left_as_found():
    before = numba.get_num_threads()
    assert kr.solve(ThreadsSeen, threads=1) == (1, 1)
    assert numba.get_num_threads() == before


@given(st.integers(0, 500), st.integers(0, 20), st.integers(1, 40))
def test_ranges_cover_everything_once(size, parts, multiple):
    cut = ranges(size, parts, multiple)
    assert [i for pair in cut for i in range(*pair)] == list(range(size))
    assert len(cut) <= max(1, parts)
    assert all(start % multiple == 0 for start, _ in cut)


def test_tasks_overlap_keep_their_order_and_pass_errors_on():
    meeting = threading.Barrier(2, timeout=30)
    assert in_threads(lambda n: (meeting.wait(), n)[1], range(6), 2) == list(range(6))
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda n: 1 / n, [1, 2, 0, 3], 2)
