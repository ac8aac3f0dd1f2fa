"""Short names for the array types in kernels' signatures, and the range of their values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bytes = NDArray[np.uint8]

LARGEST = 1e100  # of a value in a series or a point, so that sums of squares cannot overflow
Flags = NDArray[np.bool]
