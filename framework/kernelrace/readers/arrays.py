"""Numbers from a `.npy` file or a text table."""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelrace.errors import InputError
from kernelrace.readers.files import extension, opened, read_text, reading, split_selector
from kernelrace.readers.tables import HEAD, Table, parse_numbers

LONGEST_LINE = 1 << 24  # characters, in a pipe


def read_npy(path: Path) -> NDArray[Any]:
    with opened(path) as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def read_rows(path: Path) -> tuple[Table, NDArray[Any]]:
    file, selector = split_selector(path)
    return parse_numbers(read_text(file), selector)


def read_array(path: Path) -> NDArray[Any]:
    """An array. A table of one column gives a flat one."""
    if extension(path) == ".npy":
        return read_npy(path)
    numbers = read_rows(path)[1]
    return numbers[:, 0] if numbers.shape[1] == 1 else numbers


def read_column(path: Path) -> NDArray[Any]:
    """A flat array, from the only column or row of numbers or from the column named after #."""
    if extension(path) == ".npy":
        return read_npy(path)
    file, selector = split_selector(path)
    return _column(read_text(file), selector, file.name)


def _column(content: str, selector: str | None, file: str) -> NDArray[Any]:
    table, numbers = parse_numbers(content, selector)
    names = table.number_names()
    if len(names) > 1 and (table.has_header or len(numbers) > 1):
        commas = " If the commas are decimal marks, write points." if names == ["0", "1"] else ""
        raise InputError(
            f"{len(names)} columns could be meant ({', '.join(names[:10])}): "
            f"name one, as in {file}#{names[-1]}.{commas}"
        )
    return numbers.reshape(-1)


def stream_column(blocks: Iterable[bytes], selector: str | None) -> Iterator[NDArray[Any]]:
    """The same from a pipe. Each run of lines is read under the first ones, which settle the layout."""
    head, held, known, passed = "", "", 0, 0
    with reading(Path("-")):
        for text in _whole_lines(blocks):
            held += text
            if not head and (found := HEAD.match(held)):
                head, held = found[0], held[found.end() :]
                yield (values := _column(head, selector, "-"))
                known = len(values)
            if head and held:
                try:
                    yield _column(head + held, selector, "-")[known:]
                except InputError as error:
                    place = re.search(r"(?<=line )\d+", str(error))
                    raise InputError(
                        str(error).replace(place[0], str(int(place[0]) + passed), 1) if place else error
                    ) from None
                held, passed = "", passed + held.count("\n")
        if not head:
            yield _column(held, selector, "-")


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[str]:
    held = ""
    for text in codecs.iterdecode(blocks, "utf-8-sig"):
        lines, end, held = (held + text).rpartition("\n")
        if len(held) > LONGEST_LINE:
            raise InputError(f"a line is over {LONGEST_LINE:,} characters long: write one value to a line")
        yield lines + end
    yield held
