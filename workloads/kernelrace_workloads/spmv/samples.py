"""The cases of `kernelrace check`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse


def edge_cases() -> Iterator[dict[str, Any]]:
    yield {"matrix": [[1, 1], [0, 2]], "x": [np.inf, 1]}  # padding meets infinity
    yield {"matrix": np.zeros((2, 2))}
    yield {"matrix": np.zeros((2, 0))}  # nothing of x may be read
    yield {"matrix": np.ones((1, 100_000)), "x": np.ones(100_000)}  # threads share a row
    yield {"matrix": np.ones((70_000, 1))}
    yield {"matrix": [[3_000_000_000]], "x": [1]}
    yield {"matrix": sparse.coo_array(([2.0, 3.0, 0.0], ([0, 0, 1], [0, 69_999, 1])))}  # past 16-bit offsets


def random_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Rows of very different lengths, near the diagonal or anywhere, with few distinct values or many."""
    columns = size if rng.random() < 0.5 else int(rng.integers(1, 2 * size + 1))
    rows = np.repeat(np.arange(size), np.minimum(rng.zipf(rng.uniform(1.5, 3), size) - rng.integers(2), 200))
    near = (rows + rng.integers(-3, 4, len(rows))) % columns
    places = near if rng.random() < 0.5 else rng.integers(0, columns, len(rows))
    values = rng.choice(rng.uniform(-1, 1, rng.choice([1, 5, 1000])), len(rows))
    matrix = sparse.csr_array((values, (rows, places)), shape=(size, columns))
    return {"matrix": matrix, "dtype": str(rng.choice(["float64", "float32"]))}
