"""`jit`: Numba's `njit`, with a disk cache that notices an edit to any file that a kernel is built from."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

from kernelrace import fingerprints
from kernelrace.machine import cache_folder

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Lets sums be reordered and fused, which vectorising them needs. NaN and infinity keep their meaning.
REASSOCIATE = {"reassoc", "contract"}
# Stated outright, since a helper would otherwise inherit `fastmath` from whichever kernel called it first.
_DEFAULTS = {"nogil": True, "error_model": "numpy", "fastmath": False}


@overload
def jit(function: Kernel, /) -> Kernel: ...
@overload
def jit(**options: Any) -> Callable[[Kernel], Kernel]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function. It releases the GIL, and `options` are those of `numba.njit`."""
    if function is None:
        return functools.partial(jit, **options)
    kernel = numba.njit(**_DEFAULTS | options)(function)
    sources = fingerprints.of_module(function.__module__)
    if sources and kernel is not function:  # it is the function itself under NUMBA_DISABLE_JIT
        folder = cache_folder() / "numba" / sources
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        with contextlib.suppress(OSError):  # with nowhere to write, each process compiles for itself
            folder.mkdir(parents=True, exist_ok=True)
            kernel.enable_caching()
        numba.config.CACHE_DIR = before
    return kernel


def inline(function: Kernel) -> Kernel:
    """A helper that LLVM must inline, so that its vectors stay in registers."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_DEFAULTS)(function)
