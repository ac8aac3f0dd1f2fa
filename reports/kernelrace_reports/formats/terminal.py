"""Tables for a terminal."""

import io
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console

from kernelrace import Report
from kernelrace.display import plain
from kernelrace_reports import Document
from kernelrace_reports.model import BOLD, Entry, Table

_FILE_WIDTH = 160  # where there is no terminal to fit
_BOLD, _DIM, _RED, _PLAIN = "\x1b[1m", "\x1b[2m", "\x1b[31m", "\x1b[0m"
Field = tuple[str, str]  # text and its style


def write(report: Report, stream: TextIO) -> None:
    """Tables for a terminal."""
    console, document, text = Console(file=stream), Document(report), io.StringIO()
    styled = console.is_terminal and not (console.no_color or console.legacy_windows)

    def show(*fields: Field) -> None:
        print(
            "  ".join(style + words + _PLAIN if styled and style else words for words, style in fields).rstrip(),
            file=text,
        )

    for whole in document.tables():
        for table in whole.pieces(console.width if console.is_terminal else _FILE_WIDTH, stub=_FILE_WIDTH // 3):
            show((plain(table.title), _BOLD))
            for line in _lines(table, mark_best=not styled):
                show(*line)
            for note in table.notes:
                show((f" {plain(note if styled else note.replace(BOLD, 'The best has a *.'))}", _DIM))
            show()
    for paragraph, commands in document.methods:
        show((plain(paragraph), ""))
        for command in commands:
            show((f"To reproduce it: {plain(command)}", ""))
    stream.write(text.getvalue())


def _lines(table: Table, mark_best: bool) -> list[list[Field]]:
    """Laid out here, since Rich's own tables take seconds for some thousands of cells."""
    stub, columns, entries = len(table.headings), table.frame.columns, table.frame.to_numpy()
    suffixes = [[e.suffix + "*" * (mark_best and e.best) for e in line] for line in entries]
    room = [max(map(len, column)) for column in zip(*suffixes, strict=True)]
    head = [[*[""] * stub, *level] for level in zip(*columns, strict=True)]
    head[-1][:stub] = table.headings
    lines = [[(plain(text), _BOLD) for text in line] for line in head]
    for (labels, line), marks in zip(table.lines(), suffixes, strict=True):
        values = [
            (f"{plain(e.text)} {m:<{n}}" if n else plain(e.text), _style(e))
            for e, m, n in zip(line, marks, room, strict=True)
        ]
        lines.append([*((plain(label), "") for label in labels), *values])
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*lines, strict=True)]
    for fields in lines:
        for n, (text, style) in enumerate(fields):
            space = " " * (widths[n] - cell_len(text))
            fields[n] = (text + space if n < stub else space + text, style)
    rule = [("─" * (sum(widths) + 2 * len(widths) - 2), _DIM)]
    if table.summary:
        lines.insert(-1, rule)
    return [*lines[: len(head)], rule, *lines[len(head) :]]


def _style(entry: Entry) -> str:
    return _RED if entry.failed else _BOLD if entry.best else _DIM if entry.value is None else ""
