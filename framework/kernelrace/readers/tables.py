"""Text tables: their columns, and the numbers in them."""

import contextlib
import io
import itertools
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kernelrace.errors import InputError, unknown
from kernelrace.readers import layout
from kernelrace.readers.files import read_text

HEAD = re.compile(r"(?:.*\n){250}")
PANDAS_FROM = 1 << 22  # characters. It parses five times as fast as NumPy, and is slow to import
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    names: list[str]  # the header, or positions where there is none
    columns: list[Sequence[str]]
    lines: list[int]  # each row's line in the file
    has_header: bool
    delimiter: str
    places: list[int]  # of the columns in the file
    width: int | None  # of the file's rows, unless a column of them is blank

    def select(self, selector: str) -> "Table":
        """Columns by name, by position (from 0, or from the end if negative) or as START:STOP."""
        positions = range(len(self.names))
        alike = [c for c in positions if self.has_header and self.names[c].casefold() == selector.casefold()]
        if alike:
            chosen: Sequence[int] = [c for c in alike if self.names[c] == selector] or alike
        elif span := re.fullmatch(r"(-?\d+)?:(-?\d+)?", selector):
            chosen = positions[int(span[1] or 0) : int(span[2] or len(positions))]
        elif re.fullmatch(r"-?\d+", selector) and -len(positions) <= int(selector) < len(positions):
            chosen = [int(selector)]
        else:
            raise unknown("column", selector, self.names[:20])
        return replace(self, **{name: [vars(self)[name][c] for c in chosen] for name in ("names", "columns", "places")})  # type: ignore[arg-type]

    def number_columns(self) -> list[int]:
        """Columns that hold any number. Dates and labels are left out, but one bad cell never hides a column."""
        return [c for c, cells in enumerate(self.columns) if any(map(layout.looks_numeric, cells))]

    def number_names(self) -> list[str]:
        return [self.names[c] for c in self.number_columns()]

    def numbers(self) -> NDArray[np.float64]:
        """The columns of numbers, as rows by columns."""
        chosen = self.number_columns()
        if not chosen:
            raise InputError("it holds no column of numbers")
        cells = [self.columns[c] for c in chosen]
        mark = layout.decimal_mark(itertools.chain(*cells), self.delimiter)
        if mark == ".":
            with contextlib.suppress(ValueError):  # then cell by cell, to name the bad one
                return np.array(cells, dtype=np.float64).T
        return np.array([list(self._parse(c, mark)) for c in chosen]).T

    def numbers_below(self, content: str) -> NDArray[np.float64]:
        """Of more rows in this layout, by a library's parser. Raises ValueError unless they are perfectly regular."""
        chosen, spaced = self.number_columns(), self.delimiter == " "
        marked = [cell for c in chosen for cell in self.columns[c] if "," in cell or "." in cell]
        commas = layout.decimal_mark(marked, self.delimiter) == ","
        if '"' in content or not self.width or (self.delimiter == ";" and not marked) or (commas and "." in content):
            raise ValueError("only the whole table can settle its layout")
        content = content.replace(",", ".") if commas else content
        places = [self.places[c] for c in chosen]
        rows = _cells(content, None, None) if spaced else _cells(content, self.delimiter, places)
        if rows.shape[1] != self.width if spaced else content.count(self.delimiter) != len(rows) * (self.width - 1):
            raise ValueError("the rows are ragged")
        return rows[:, places] if spaced else rows

    def _parse(self, column: int, mark: str | None) -> Iterator[float]:
        for line, cell in zip(self.lines, self.columns[column], strict=True):
            place = f"line {line}, column {self.names[column]}"
            if cell.strip().lower() in layout.MISSING:
                raise InputError(f"{place}: a value is missing")
            if any(other in cell for other in ".," if other != mark):
                raise InputError(f"{place}: {cell!r} is ambiguous. Use decimal points, and no thousands separators")
            try:
                yield float(cell.replace(",", ".").replace("\u2212", "-"))
            except ValueError:
                raise InputError(f"{place}: {cell!r} is not a number") from None


def _cells(content: str, delimiter: str | None, places: list[int] | None) -> NDArray[np.float64]:
    """With no delimiter and no places: every column, between spaces."""
    if delimiter is None or (len(content) < PANDAS_FROM and "pandas" not in sys.modules):
        return np.loadtxt(content.split("\n"), comments=None, delimiter=delimiter, usecols=places, ndmin=2)
    import pandas as pd

    frame = pd.read_csv(
        io.BytesIO(content.encode()), sep=delimiter, header=None, usecols=places, na_filter=False, low_memory=False
    )
    if "\0" in content or any(dtype.kind not in "iuf" for dtype in frame.dtypes):  # it ends a cell at a null
        raise ValueError("a cell is not a number")
    return frame[places].to_numpy(np.float64)


def parse_numbers(content: str, selector: str | None) -> tuple[Table, NDArray[np.float64]]:
    """All the numbers, with a table of at least the first rows and the last, which settle the layout."""
    head, last = HEAD.match(content), content.rstrip().rpartition("\n")[2]
    if head and content[head.end() :].strip() and layout.is_content(last):
        with contextlib.suppress(ValueError):  # then row by row, to allow for what is irregular or to name it
            table = parse_table(head[0] + last, selector)
            return table, np.vstack([table.numbers()[:-1], table.numbers_below(content[head.end() :])])
    table = parse_table(content, selector)
    return table, table.numbers()


def read_table(path: Path, selector: str | None = None, text: bool = False) -> Table:
    return parse_table(read_text(path), selector, text)


def parse_table(content: str, selector: str | None = None, text: bool = False) -> Table:
    """Comments, blank rows and titles are passed over. With `text` and no selector, spaces separate nothing."""
    every = enumerate(io.StringIO(content, newline=None), start=1)
    numbered = {number: line for number, line in every if layout.is_content(line)}
    if not numbered:
        raise InputError("it holds no data")
    numbers, lines = list(numbered), list(numbered.values())
    delimiter = layout.find_delimiter(lines, spaces=not text or selector is not None)
    rows = list(layout.split(lines, delimiter))
    if len(rows) != len(lines):
        raise InputError("a quoted cell runs past the end of its line")
    width = layout.usual_width(rows)
    header, start = layout.find_header(rows, width, selector)
    _check_rows(rows[start:], numbers[start:], width)
    names = [str(c) for c in range(width)] if header is None else [name.strip() for name in rows[header]]
    columns = list(zip(*rows[start:], strict=True))
    kept = [c for c in range(width) if not _is_filler(names[c], columns[c], c)]
    filled = all(any(cell.strip().lower() not in layout.MISSING for cell in cells) for cells in columns)
    table = Table(
        [names[c] for c in kept],
        [columns[c] for c in kept],
        numbers[start:],
        header is not None,
        delimiter,
        kept,
        width if filled else None,
    )
    return table if selector is None else table.select(selector)


def _check_rows(rows: layout.Rows, lines: Sequence[int], width: int) -> None:
    if not rows:
        raise InputError("it holds a header and no data")
    for line, row in zip(lines, rows, strict=True):
        if len(row) != width:
            raise InputError(f"line {line} has {len(row)} cells, where most have {width}")
    if width > 1 and any(map(_TOTAL.fullmatch, rows[-1])):
        raise InputError(f"line {lines[-1]} looks like a row of totals. Delete it")


def _is_filler(name: str, cells: Sequence[str], column: int) -> bool:
    """An empty column, or the unnamed row numbers that pandas and R write first."""
    return not any(map(str.strip, cells)) or (column == 0 and not name and all(map(str.isdigit, cells)))
