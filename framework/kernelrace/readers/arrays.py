"""Numbers from a `.npy` file or a text table."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelrace.errors import InputError
from kernelrace.readers.files import extension, read_bytes, split_selector
from kernelrace.readers.tables import read_table


def read_npy(path: Path) -> NDArray[Any]:
    return np.lib.format.read_array(io.BytesIO(read_bytes(path)), allow_pickle=False)


def read_array(path: Path) -> NDArray[Any]:
    """An array. A table of one column gives a flat one."""
    if extension(path) == ".npy":
        return read_npy(path)
    numbers = read_table(*split_selector(path)).numbers()
    return numbers[:, 0] if numbers.shape[1] == 1 else numbers


def read_column(path: Path) -> NDArray[Any]:
    """A flat array, from the only column or row of numbers or from the column named after #."""
    if extension(path) == ".npy":
        return read_npy(path)
    file, selector = split_selector(path)
    table = read_table(file, selector)
    names = [table.names[column] for column in table.number_columns()]
    if len(names) > 1 and (table.has_header or len(table.lines) > 1):
        commas = " If the commas are decimal marks, write points." if names == ["0", "1"] else ""
        raise InputError(
            f"{len(names)} columns could be meant ({', '.join(names[:10])}):"
            f" name one, as in {file.name}#{names[-1]}.{commas}"
        )
    return table.numbers().reshape(-1)
