r"""LaTeX with booktabs. The file compiles by itself, and can be \input as it is."""

import re
import unicodedata
from collections.abc import Iterator
from typing import TextIO

from anyascii import anyascii

from kernelrace import Report
from kernelrace.display import plain
from kernelrace_reports import Document
from kernelrace_reports.model import Entry, Table

_WIDTH, _STUB, _HEIGHT = 132, 26, 30  # characters and rows of a page, if graphicx may shrink the table a little
_FLOATS_AT_ONCE = 12
_START = r"""% Compile this file, or \input it in a document that loads booktabs (and graphicx, to shrink wide tables).
\expandafter\ifx\csname @classoptionslist\endcsname\relax
  \def\krbegin{\documentclass{article}\usepackage{booktabs,graphicx}\usepackage[margin=2cm]{geometry}\begin{document}}
  \def\krend{\end{document}}
\else\def\krbegin{}\def\krend{}\fi
\krbegin
% pdfLaTeX has no glyphs for most scripts: it shows #2, and #1 is what is copied and searched.
\ifdefined\Umathcode\protected\def\krtext#1#2#3{#1}\else
\protected\def\krtext#1#2#3{\leavevmode\ifnum\pdfoutput>0
  \pdfliteral page{/Span<</ActualText<FEFF#3>>>BDC}#2\pdfliteral page{EMC}\else#2\fi}\fi
\def\krfit{\ifdim\wd0>\linewidth\ifdefined\resizebox\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi\else\usebox0\fi}
"""
_SPECIAL = {
    **{sign: rf"\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*-"},  # which would be an option of \\, or make a dash
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "±": r"\ensuremath{\pm}",
    "µ": r"\ensuremath{\mu}",
    "†": r"\ensuremath{^\dagger}",
}
_ACCENTED = "À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ"  # in every font encoding
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def write(report: Report, stream: TextIO) -> None:
    """LaTeX tables, with booktabs."""
    document, lines = Document(report), [_START]
    pieces = [(piece, whole) for whole in document.tables() for piece in whole.pieces(_WIDTH, _STUB, _HEIGHT)]
    for number, (piece, whole) in enumerate(pieces, 1):
        lines += _float(piece, continued=piece.title != whole.title)
        lines += [r"\clearpage", ""] if number % _FLOATS_AT_ONCE == 0 else [""]
    for paragraph, commands in document.methods:
        lines += [rf"{{\emergencystretch=4em\noindent\textbf{{Methods.}} {escape(paragraph)}\par}}"]
        for command in commands:
            typed = escape(command, _TYPED)
            lines += [rf"\begin{{flushleft}}\small\ttfamily {typed}\end{{flushleft}}"]
    stream.write("\n".join([*lines, r"\krend", ""]))


_TYPED = _SPECIAL | {sign: rf"\char{ord(sign)}{{}}" for sign in "\\_{}~^|<>$"} | {"'": r"\char13{}"}


def escape(text: str, special: dict[str, str] = _SPECIAL) -> str:
    def replaced(found: re.Match[str]) -> str:
        run = found[0]
        if run in special:
            return special[run]
        if run in _GREEK and len(run) == 1:
            name = unicodedata.name(run).split()[-1].replace("LAMDA", "LAMBDA")
            return rf"\ensuremath{{\{name.title() if run.isupper() else name.lower()}}}"
        return rf"\krtext{{{run}}}{{{escape(anyascii(run) or '?')}}}{{{run.encode('utf-16-be').hex().upper()}}}"

    signs = re.escape("".join(sign for sign in special if sign != "-"))
    pattern = rf"[{signs}]|-(?=-)|[^ -~{signs}{_ACCENTED}]+"
    return re.sub(pattern, replaced, unicodedata.normalize("NFC", plain(text)))


def _float(table: Table, continued: bool) -> Iterator[str]:
    stub, count = len(table.headings), len(table.frame.columns)
    longest = [max(map(len, level)) for level in zip(*table.frame.index, strict=True)]
    # A value and its interval have a column each, so that both line up.
    layout = "".join(rf"p{{{_STUB / 2}em}}" if length > _STUB else "l" for length in longest) + r"r@{\,}l" * count
    yield from (r"\begin{table}[htbp]", r"\centering\small", *[r"\addtocounter{table}{-1}"] * continued)
    yield from (
        rf"\caption[]{{{escape(table.title)}}}\smallskip",
        rf"\sbox0{{\begin{{tabular}}{{{layout}}}",
        r"\toprule",
    )
    *upper, last = table.spans()
    for level in upper:
        yield _row([*[""] * stub, *(rf"\multicolumn{{{2 * span}}}{{c}}{{{escape(text)}}}" for text, span in level)])
        rules, column = "", stub + 1
        for text, span in level:
            rules += rf"\cmidrule(lr){{{column}-{column + 2 * span - 1}}}" * bool(text)
            column += 2 * span
        yield rules
    yield _row([*map(escape, table.headings), *(rf"\multicolumn{{2}}{{c}}{{{escape(text)}}}" for text, _ in last)])
    yield r"\midrule"
    above: tuple[str, ...] = ()
    for number, (whole, entries) in enumerate(table.lines(), 1):
        labels, above = (
            [text * (whole[: n + 1] != above[: n + 1] or n == stub - 1) for n, text in enumerate(whole)],
            whole,
        )
        if table.summary and number == len(table.frame) > 1:
            yield r"\midrule"
        wrapped = (
            _wrapping(label) if length > _STUB else escape(label) for label, length in zip(labels, longest, strict=True)
        )
        yield _row([*wrapped, *map(_entry, entries)])
    yield from (r"\bottomrule", r"\end{tabular}}\krfit")
    if table.notes:
        yield (
            r"\par\smallskip\parbox{\linewidth}{\footnotesize\raggedright "
            + r"\par ".join(map(escape, table.notes))
            + "}"
        )
    yield r"\end{table}"


def _wrapping(label: str) -> str:
    return r"\raggedright " + r"\allowbreak{}".join(map(escape, re.split(r"(?<=[,=/:])", label)))


def _row(texts: list[str]) -> str:
    return " & ".join(texts) + r" \\"


def _entry(entry: Entry) -> str:
    text = escape(entry.text)
    if entry.value is None:
        return rf"\multicolumn{{2}}{{c}}{{\textit{{{text}}}}}"
    suffix = entry.suffix and rf"{{\scriptsize {escape(entry.suffix)}}}"
    return (rf"\textbf{{{text}}}" if entry.best else text) + f" & {suffix}"
