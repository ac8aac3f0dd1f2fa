"""Text tables. Their layout (delimiter, header, decimal comma) is worked out here and nowhere else."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelrace.errors import InputError, unknown
from kernelrace.readers.files import read_text

_DELIMITERS = (
    "\t",
    ";",
    "|",
    ",",
    " ",
)  # by preference: a comma may be a decimal mark, a space part of a date
_COMMENTS = ("#", "%", "sep=")
_SNIFFED_LINES = 200
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "?", "-"}
_COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_STARTS_AS_NUMBER = re.compile(r"[-+\u2212$€£(]*\.?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?\W*")
_DOTTED_DATE = re.compile(r"\d{1,4}\.\d{1,2}\.\d{1,4}")


@dataclass(frozen=True)
class Table:
    names: list[str]  # the header, or positions where there is none
    columns: list[Sequence[str]]
    lines: list[int]  # each row's line in the file
    has_header: bool

    def select(self, selector: str) -> "Table":
        """Columns by name, by position (from 0, or from the end if negative) or as START:STOP."""
        positions = range(len(self.names))
        if self.has_header and selector in self.names:
            chosen: Sequence[int] = [c for c in positions if self.names[c] == selector]
        elif span := re.fullmatch(r"(-?\d+)?:(-?\d+)?", selector):
            chosen = positions[int(span[1] or 0) : int(span[2] or len(positions))]
        elif re.fullmatch(r"-?\d+", selector) and -len(positions) <= int(selector) < len(positions):
            chosen = [int(selector)]
        else:
            raise unknown("column", selector, self.names[:20])
        return replace(self, names=[self.names[c] for c in chosen], columns=[self.columns[c] for c in chosen])

    def number_columns(self) -> list[int]:
        """Columns that hold any number. Dates and labels are left out, but one bad cell never hides a column."""
        return [c for c, cells in enumerate(self.columns) if any(map(_looks_numeric, cells))]

    def numbers(self) -> NDArray[np.float64]:
        """The columns of numbers, as rows by columns."""
        chosen = self.number_columns()
        if not chosen:
            raise InputError("it holds no column of numbers")
        try:
            return np.array([self.columns[c] for c in chosen], dtype=np.float64).T
        except ValueError:
            decimal_comma = any(_has_decimal_comma(self.columns[c]) for c in chosen)
            return np.array([list(self._parse(c, decimal_comma)) for c in chosen]).T

    def _parse(self, column: int, decimal_comma: bool) -> Iterator[float]:
        for line, cell in zip(self.lines, self.columns[column], strict=True):
            place = f"line {line}, column {self.names[column]}"
            if cell.strip().lower() in _MISSING:
                raise InputError(f"{place}: a value is missing")
            if ("." if decimal_comma else ",") in cell:
                raise InputError(f"{place}: the marks in {cell!r} are ambiguous. Remove thousands separators")
            try:
                yield float(cell.replace(",", ".").replace("\u2212", "-"))
            except ValueError:
                raise InputError(f"{place}: {cell!r} is not a number") from None


def _has_decimal_comma(cells: Iterable[str]) -> bool:
    """1,5 settles it. 1,500 does not."""
    stripped = map(str.strip, cells)
    return any(_COMMA_NUMBER.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in stripped)


def _looks_numeric(cell: str) -> bool:
    cell = cell.strip()
    if _STARTS_AS_NUMBER.fullmatch(cell):
        return not _DOTTED_DATE.fullmatch(cell)
    return cell.lower().lstrip("+-") in ("nan", "inf", "infinity")


def _split(lines: Sequence[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        return (line.split() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _usual_width(rows: Iterable[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _delimiter(lines: Sequence[str], delimiters: Sequence[str]) -> str:
    """The first that splits most lines. A header that commas do not split makes them decimal marks."""
    for delimiter in delimiters:
        rows = list(_split(lines[:_SNIFFED_LINES], delimiter))
        if _usual_width(rows) > 1:
            one_name = all(len(row) == 1 and not _looks_numeric(row[0]) for row in rows[:1])
            if not (delimiter == "," and one_name and all(map(_is_one_number, lines[1:_SNIFFED_LINES]))):
                return delimiter
    return "\t"


def _is_one_number(line: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", line.strip()))


def _first_data_row(rows: Sequence[list[str]], width: int, selector: str | None) -> int:
    """Above it stand titles, and a header: a row with names over the columns of numbers."""
    full = [n for n, row in enumerate(rows[:_SNIFFED_LINES]) if len(row) == width]
    numeric = [c for c in range(width) if any(_looks_numeric(rows[n][c]) for n in full)]
    if not numeric:  # among words, only being asked for by name marks a header
        return full[0] + (selector in [cell.strip() for cell in rows[full[0]]])

    def is_data(row: list[str]) -> bool:
        """Damaged rows count, so that they are refused and not passed over."""
        if len(row) != width:
            return all(_looks_numeric(cell) for cell in row if cell.strip())
        cells = [cell for c in numeric if (cell := row[c].strip())]
        damaged = [cell[0].isdigit() or cell.lower() in _MISSING for cell in cells]
        return any(map(_looks_numeric, cells)) or (bool(cells) and all(damaged))

    start = next(n for n, row in enumerate(rows) if is_data(row))
    while start and len(rows[start - 1]) == width and not any(rows[start - 1][c].strip() for c in numeric):
        start -= 1  # a row with none of its numbers
    return start + _is_numbered_header(rows[start : start + _SNIFFED_LINES])


def _is_numbered_header(rows: Sequence[list[str]]) -> bool:
    """pandas heads unnamed columns 0, 1, 2, ... and writes every value below with a decimal mark."""
    counted = [str(n) for n in range(len(rows[0]))]
    if rows[0] == ["", *counted[:-1]]:
        return True
    below = [cell.strip("+- ") for row in rows[1:] for cell in row]
    if rows[0] != counted or len(counted) == 1 or not below or any(map(str.isdigit, below)):
        return False
    if len(counted) == 2:
        raise InputError("its first row, 0 and 1, may be a header or a point. Delete it, or write 0.0 and 1.0")
    return True


def read_table(path: Path, selector: str | None = None, text: bool = False) -> Table:
    """Comments, blank rows and titles are passed over. With `text`, spaces do not separate cells."""
    numbered = [
        (number, line)
        for number, line in enumerate(io.StringIO(read_text(path), newline=None), start=1)
        if line.strip(' \t\n,;"') and not _is_comment(line)
    ]
    if not numbered:
        raise InputError("it holds no data")
    numbers, lines = [number for number, _ in numbered], [line for _, line in numbered]
    delimiter = _delimiter(lines, _DELIMITERS[:-1] if text and selector is None else _DELIMITERS)
    rows = list(_split(lines, delimiter))
    if len(rows) != len(lines):
        raise InputError("a quoted cell runs past the end of its line")
    width = _usual_width(rows[:_SNIFFED_LINES])
    start = _first_data_row(rows, width, selector)
    has_header = start > 0 and len(rows[start - 1]) == width
    for number, row in zip(numbers[start:], rows[start:], strict=True):
        if len(row) != width:
            raise InputError(f"line {number} has {len(row)} cells, where most have {width}")
    if start == len(rows):
        raise InputError("it holds a header and no data")
    names = [name.strip() for name in rows[start - 1]] if has_header else [str(c) for c in range(width)]
    columns: list[Any] = list(zip(*rows[start:], strict=True))
    kept = [c for c in range(width) if not _is_filler(names[c], columns[c], c)]
    table = Table([names[c] for c in kept], [columns[c] for c in kept], numbers[start:], has_header)
    return table if selector is None else table.select(selector)


def _is_comment(line: str) -> bool:
    return line.startswith(_COMMENTS) and not re.match(r"#[A-Z/0]+[!?A]\s*([,;\t]|$)", line)  # not Excel's #N/A


def _is_filler(name: str, cells: Sequence[str], column: int) -> bool:
    """An empty column, or the unnamed row numbers that pandas and R write first."""
    return not any(map(str.strip, cells)) or (column == 0 and not name and all(map(str.isdigit, cells)))
