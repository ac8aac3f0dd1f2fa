"""The layout of a text table (delimiter, header, decimal mark) is worked out here and nowhere else."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kernelrace.errors import InputError

Rows = Sequence[list[str]]
MISSING = {"", "na", "n/a", "#n/a", "null", "none", "?", "-"}
_DELIMITERS = ("\t", ";", "|", ",", " ")  # by preference: a comma may be a decimal mark, a space part of a date
_SNIFFED_LINES = 200
_NUMBER = re.compile(r"[-+\u2212$€£(]*\.?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?\W*")
_DOTTED_DATE = re.compile(r"\d{1,4}\.\d{1,2}\.\d{1,4}")
_COMMA_NUMBER = re.compile(r"[-+]?\d*(,\d+)?([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,.]\d{3})+")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?A]\s*([,;\t]|$)")


def looks_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, even if it is badly written."""
    cell = cell.strip()
    if _NUMBER.fullmatch(cell):
        return not _DOTTED_DATE.fullmatch(cell)
    return cell.lower().lstrip("+-") in ("nan", "inf", "infinity")


def is_content(line: str) -> bool:
    """Neither blank nor a comment."""
    comment = line.startswith(("#", "%", "sep=")) and not _SPREADSHEET_ERROR.match(line)
    return bool(line.strip(' \t\n,;"')) and not comment


def split(lines: Sequence[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        return (line.split() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def usual_width(rows: Rows) -> int:
    widths = Counter(map(len, rows[:_SNIFFED_LINES]))
    return max(widths, key=lambda width: (widths[width], width))


def find_delimiter(lines: Sequence[str], spaces: bool) -> str:
    """The first that splits most lines. Under a header that commas do not split, they are decimal marks."""
    first, *rest = head = lines[:_SNIFFED_LINES]
    one_name = "," not in first and not looks_numeric(first)
    if one_name and rest and all(_COMMA_NUMBER.fullmatch(line.strip()) for line in rest):
        return "\t"
    delimiters = _DELIMITERS if spaces else _DELIMITERS[:-1]
    return next((mark for mark in delimiters if usual_width(list(split(head, mark))) > 1), "\t")


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The mark that some number settles, as 1,5 or 0.250 does and 1,500 does not. None if it is in doubt."""
    seen = False
    for cell in cells:
        if "," in cell or "." in cell:
            if not _MAYBE_THOUSANDS.fullmatch(cell.strip()):
                return "," if cell.rfind(",") > cell.rfind(".") else "."
            seen = True
    return None if seen and delimiter == ";" else "."  # where semicolons are used, 1.500 may be 1500


def find_header(rows: Rows, width: int, selector: str | None) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row of data. Titles may stand above, and units between."""
    full = [n for n, row in enumerate(rows[:_SNIFFED_LINES]) if len(row) == width]
    numeric = [c for c in range(width) if any(looks_numeric(rows[n][c]) for n in full)]
    if not numeric:  # among words, only being asked for by name marks a header
        named = selector in [cell.strip() for cell in rows[full[0]]]
        return (full[0], full[0] + 1) if named else (None, full[0])
    header = None
    for n, row in enumerate(rows):
        if len(row) != width:
            if all(looks_numeric(cell) for cell in row if cell.strip()):
                return header, n  # ragged, which the caller refuses
        elif header is None and _is_numbered_header(rows[n : n + _SNIFFED_LINES]):
            header = n
        elif _is_data(row, numeric, header is not None):
            return header, n
        elif header is None and (width == 1 or sum(bool(cell.strip()) for cell in row) > 1 or not row[0]):
            header = n
    return header, len(rows)


def _is_data(row: list[str], numeric: Sequence[int], under_header: bool) -> bool:
    """Damaged rows count, so that they are refused and not passed over as titles or units."""
    cells = [cell for c in numeric if (cell := row[c].strip())]
    if any(map(looks_numeric, cells)):
        return True
    if under_header:
        return not cells or any(re.search(r"\d|^#", cell) or cell.lower() in MISSING - {"", "-"} for cell in row)
    if not cells:
        return row[0].strip()[:1].isdigit()  # a date with no value, and not a title
    return all(cell[0].isdigit() or cell[0] == "#" or cell.lower() in MISSING for cell in cells)


def _is_numbered_header(rows: Rows) -> bool:
    """pandas heads unnamed columns 0, 1, 2, ... and writes every value below with a decimal mark."""
    counted = [str(n) for n in range(len(rows[0]))]
    if rows[0] == ["", *counted[:-1]]:
        return True
    below = (cell.strip("+- ") for row in rows[1:] for cell in row)
    if rows[0] != counted or len(counted) == 1 or len(rows) == 1 or any(map(str.isdigit, below)):
        return False
    if len(counted) == 2:
        raise InputError("its first row, 0 and 1, may be a header or a point. Delete it, or write 0.0 and 1.0")
    return True
