"""The `numba` backend, and what its kernels are built from: `jit`, `simd` and `threads`."""
