"""`jit`: Numba's `njit`, with a disk cache that notices an edit to any file that a kernel is built from."""

import functools
from collections.abc import Callable
from typing import Any, overload

import numba

from kernelrace import fingerprints
from kernelrace.machine import cache_folder, can_write
from kernelrace_backends.numba import ledger

# Stated outright, since a helper would otherwise inherit them from whichever kernel called it first.
_DEFAULTS = {"nogil": True, "error_model": "numpy", "fastmath": False, "_nrt": True}


@overload
def jit[Kernel: Callable[..., Any]](function: Kernel, /) -> Kernel: ...
@overload
def jit[Kernel: Callable[..., Any]](**options: Any) -> Callable[[Kernel], Kernel]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function. It releases the GIL, and `options` are those of `numba.njit`."""
    if function is None:
        return functools.partial(jit, **options)
    kernel = numba.njit(**_DEFAULTS | options)(function)
    sources = fingerprints.of_module(function.__module__)
    folder = cache_folder() / ("numba-checked" if numba.config.BOUNDSCHECK else "numba") / str(sources)
    # It is the function itself under NUMBA_DISABLE_JIT. With nowhere to write, each process compiles for itself.
    if sources and kernel is not function and can_write(folder):
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        kernel.enable_caching()
        ledger.Account(kernel, folder)
        numba.config.CACHE_DIR = before
    return kernel


def leaf[Kernel: Callable[..., Any]](function: Kernel, **options: Any) -> Kernel:
    """A kernel that neither allocates nor returns an array.

    It keeps no reference counts. They are atomic, and in a short function cost more than its work.
    """
    return jit(_nrt=False, **options)(function)


def inline[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """A leaf that only kernels call, and that LLVM must inline, so that its vectors stay in registers."""
    hidden = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**_DEFAULTS | hidden)(function)


def summing[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """A leaf whose sums may be reordered and fused, as vectorising them needs. NaN and infinity keep their meaning."""
    return leaf(function, fastmath={"reassoc", "contract"})
