"""The values that a field sweeps over: those of a list, and the files of a glob."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kernelrace.errors import InputError
from kernelrace.fields import Field
from kernelrace.generators import Generated
from kernelrace.inputs import as_source


class Sweep(tuple[Any, ...]):
    """Several values for one field, whatever they look like."""


def values_of(declared: Field, value: Any, folder: Path = Path()) -> list[Any]:
    values = list(value) if is_sweep(declared, value) else [value]
    if declared.input is None:
        return values
    choices: list[Any] = []
    for each in values:
        source = as_source(declared.input.fetched(each))
        choices += _matches(folder, source) if isinstance(source, Path) else [each]
    return choices


def is_sweep(declared: Field, value: Any) -> bool:
    """A list is a sweep unless it is itself a value of the field."""
    if isinstance(value, Sweep):
        return True
    if not isinstance(value, list | tuple | range) or not value:
        return False
    if declared.input is not None:
        sources = (os.PathLike, Generated) if declared.input.takes_strings else (os.PathLike, Generated, str)
        return all(isinstance(each, sources) for each in value)
    try:
        declared.load(value)
    except InputError:
        return True
    return False


def _matches(folder: Path, pattern: Path) -> Sequence[Path]:
    """The files that a glob matches. A file whose own name holds a bracket is not a glob."""
    file, mark, columns = pattern.name.partition("#")
    files = pattern.parent / file
    if not glob.has_magic(str(files)) or (folder / pattern).exists() or (folder / files).exists():
        return [folder / pattern]
    found = sorted(glob.glob(str(files), root_dir=folder, recursive=True))  # noqa: PTH207
    if not found:
        raise InputError(f"no file matches {folder / files}")
    return [folder / f"{match}{mark}{columns}" for match in found]
