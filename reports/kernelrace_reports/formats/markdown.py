"""GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from kernelrace import Report
from kernelrace.display import plain
from kernelrace_reports import Document
from kernelrace_reports.methods import Methods
from kernelrace_reports.model import Entry, Table

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def write(report: Report, stream: TextIO) -> None:
    """Tables in GitHub's Markdown."""
    document = Document(report)
    blocks = [block for table in document.tables() for block in _blocks(table)]
    blocks += [block for each in document.methods for block in methods_blocks(each)]
    stream.write("\n\n".join(blocks) + "\n")


def methods_blocks(methods: Methods) -> Iterator[str]:
    yield f"**Methods.** {escape(methods.text)}"
    if methods.commands:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", " ".join(methods.commands)))])
        yield "\n".join([fence, *map(plain, methods.commands), fence])


def escape(text: str) -> str:
    """An empty comment stops GitHub from making a mention, a reference or an emoji."""
    text = re.sub(r"[&<>]", lambda found: _ENTITIES[found[0]], plain(text).strip())
    text = re.sub(r"[\\`*_\[\]|~$]|^[-+=#]|(?<=\d)[.)](?= )", r"\\\g<0>", text)
    return re.sub(r"@(?=\w)|#(?=\d)|:(?=[\w\\]+:|//)", r"\g<0><!-- -->", text)


def _blocks(table: Table) -> Iterator[str]:
    heads = [" ".join(filter(None, column)) for column in table.frame.columns]
    lines = [_line(map(escape, [*table.headings, *heads])), _line([":--"] * len(table.headings) + ["--:"] * len(heads))]
    lines += [_line([*map(escape, labels), *map(_entry, entries)]) for labels, entries in table.lines()]
    yield from (f"**{escape(table.title)}**", "\n".join(lines), *map(escape, table.notes))


def _line(texts: Iterable[str]) -> str:
    return f"| {' | '.join(texts)} |"


def _entry(entry: Entry) -> str:
    return f"{f'**{escape(entry.text)}**' if entry.best else escape(entry.text)} {escape(entry.suffix)}".rstrip()
