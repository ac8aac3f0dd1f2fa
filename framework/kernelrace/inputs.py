"""An input field takes an object in memory, a path or a generator. `Input` says how each becomes a value."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from kernelrace import generators
from kernelrace.agreement import first_true
from kernelrace.errors import InputError
from kernelrace.generators import Generated, Generators
from kernelrace.readers.arrays import read_array
from kernelrace.readers.files import reading


@dataclass(frozen=True, eq=False)
class Input:
    """Marks a field as an input: `Matrix = Annotated[csr_array, Input(read_matrix, as_csr, GENERATORS)]`."""

    read: Callable[[Path], Any]
    convert: Callable[[Any], Any]  # checks whatever was given, read or generated, and gives it one form
    generators: Generators = field(default_factory=dict)
    takes_strings: bool = False  # a list of str is the data itself, not a list of files to sweep
    schemes: Mapping[str, Callable[[str], Path]] = field(default_factory=dict)  # each fetches `SCHEME:NAME` to a file
    stream: Callable[[Iterable[bytes], str | None], Iterable[Any]] | None = None  # from a pipe's blocks and a `#column`

    def fetched(self, value: Any) -> Any:
        scheme, colon, name = value.partition(":") if isinstance(value, str) else ("", "", "")
        return self.schemes[scheme](name) if colon and scheme in self.schemes else value

    def load(self, value: Any, field_name: str) -> Any:
        source = as_source(self.fetched(value))
        if isinstance(source, Path):
            with reading(source):
                return self.convert(self.read(source))
        return self.convert(value if source is None else source.make(self.generators, field_name))


def as_source(value: Any) -> Path | Generated | None:
    """The file or generator that `value` names; None if it is the data itself."""
    if isinstance(value, str):
        return Generated.parse(value) if value.startswith(generators.PREFIX) else Path(value).expanduser()
    if isinstance(value, os.PathLike):
        return Path(value)
    return value if isinstance(value, Generated) else None


def as_numbers(value: Any, kinds: str = "biuf") -> NDArray[Any]:
    """A C-ordered array in this machine's byte order, whose dtype is of one of NumPy's `kinds`."""
    if np.ma.is_masked(value):
        raise InputError(f"the value at {list(first_true(value.mask))} is masked")
    array = np.asarray(value, order="C")
    if array.dtype.kind == "O" and array.ndim:  # pandas' nullable columns, and integers past 64 bits
        array = array.astype(np.float64)
    if array.dtype.kind not in kinds:
        found = f"{array.dtype} values" if array.ndim else type(value).__name__
        raise InputError(f"expected an array of real numbers, got {found}")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_vector(value: Any) -> NDArray[Any]:
    """One column or one row of numbers, as a flat array."""
    array = as_numbers(value)
    if array.ndim == 0 or (array.ndim > 1 and array.size != max(array.shape)):
        raise InputError(f"expected one column of numbers, got shape {array.shape}")
    return array.reshape(-1)


def require_finite(array: NDArray[Any], limit: float) -> None:
    """Refuse NaN, infinity and magnitudes over `limit`, naming the position."""
    if array.size and not -limit <= float(array.min()) <= float(array.max()) <= limit:
        place = first_true(~(np.abs(array) <= np.float64(limit)))
        raise InputError(
            f"the value at position {', '.join(map(str, place))} is {array[place]}:"
            f" values must be finite, and at most {limit:g} in size"
        )


def _as_array(value: Any) -> NDArray[Any]:
    return as_numbers(value, kinds="biufc")


Array = Annotated[NDArray[Any], Input(read_array, _as_array, generators.ARRAYS)]
