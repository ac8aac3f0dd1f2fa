"""Handing results to report plugins, and writing their files."""

import io
import itertools
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kernelrace import plugins
from kernelrace import suite as suites
from kernelrace.errors import InputError, first_complaint
from kernelrace.results import Results, load
from kernelrace.views import View, Views

Location = str | os.PathLike[str]
DEFAULT_FORMAT = "terminal"
# What a folder gets: the page, and each table and figure in these formats.
_PAGE, _TABLE_FORMATS, _FIGURE_FORMATS = "html", ("md", "tex", "csv"), ("svg", "pdf", "png")


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class Report:
    """What a report plugin gets."""

    runs: Mapping[str, Results]  # by the name of each one's file
    settings: View = field(default_factory=View)  # for whatever the format shows unasked
    tables: Sequence[View] = ()
    figures: Sequence[View] = ()
    asked: bool = False  # whether the tables come from the command, and not only from the suite
    methods: bool = True
    warn: Callable[[str], None] = _to_stderr


def request(
    sources: Sequence[Results | Location],
    tables: Sequence[str] = (),
    figures: Sequence[str] = (),
    suite: Location | None = None,
    **given: Any,
) -> Report:
    """`tables` and `figures` are kinds, or names that the suite declares. `given` is the rest of a View."""
    try:
        settings = View(**{name: value for name, value in given.items() if value})
    except ValidationError as error:
        raise InputError(first_complaint(error, {"": View.model_fields})) from None
    runs = _named(sources)
    declared = [suites.views_of(suite)] if suite else [results.views for results in runs.values()]
    if suite and declared == [Views()]:
        raise InputError(f"{suite} is not a suite that declares a table or a figure")

    def chosen(kind: str, names: Sequence[str], arranged: bool) -> list[View]:
        own = {view.name or "": view for views in declared for view in getattr(views, kind)}
        views = [own.get(name) or View(kind=name) for name in names] or ([View()] if arranged else own.values())
        return [view.under(settings) for view in views]

    arranged = bool(settings.rows or settings.columns or settings.value or settings.baseline)
    warned: set[str] = set()

    def warn(message: str) -> None:
        if message not in warned:
            warned.add(message)
            _to_stderr(message)

    shown = chosen("table", tables, arranged), chosen("figure", figures, False)
    return Report(runs, settings, *shown, asked=arranged or bool(tables), warn=warn)


def _named(sources: Sequence[Results | Location]) -> dict[str, Results]:
    if not sources:
        raise InputError("give results, or the files that hold them")
    runs: dict[str, Results] = {}
    for source in sources:
        results, stem = (source, "run") if isinstance(source, Results) else (load(source), Path(source).stem)
        if results not in runs.values():
            names = itertools.chain([stem], (f"{stem} {number}" for number in itertools.count(2)))
            runs[next(name for name in names if name not in runs)] = results
    return runs


def rendered(wanted: Report, form: str) -> bytes:
    content = io.BytesIO()
    stream = io.TextIOWrapper(content, encoding="utf-8", errors="replace", newline="")
    plugins.load("report", form)(wanted, stream)
    stream.flush()
    return content.getvalue()


def save(wanted: Report, out: Location, form: str | None = None) -> list[Path]:
    """To a file in the format of its extension, or to a folder in every format. Returns the files written."""
    path = Path(out)
    folder = not form and (path.is_dir() or not path.suffix or str(out).endswith(("/", os.sep)))
    parts = dict(_parts(wanted, path)) if folder else {path: wanted}
    # All is made before anything is written, so that a failure leaves the old files as they were.
    contents = {file: rendered(part, form or file.suffix[1:].lower()) for file, part in parts.items()}
    if not folder and not contents[path]:
        raise InputError(f"these results have nothing to show in {path}")
    for file, content in contents.items():
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            if content.strip():
                file.write_bytes(content)
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from error
    return [file for file, content in contents.items() if content.strip()]


def _parts(wanted: Report, folder: Path) -> Iterator[tuple[Path, Report]]:
    yield from ((folder / f"report.{form}", wanted) for form in (_PAGE, *_TABLE_FORMATS))
    for view, form in itertools.product(wanted.tables, _TABLE_FORMATS):
        alone = replace(wanted, tables=[view], asked=True, methods=False)
        yield folder / f"{view.name or view.kind or 'table'}.{form}", alone
    for view, form in itertools.product(wanted.figures, _FIGURE_FORMATS):
        yield folder / f"{view.name or view.kind}.{form}", replace(wanted, figures=[view])


def report(
    *sources: Results | Location,
    out: Location | None = None,
    format: str | None = None,
    table: str | Sequence[str] = (),
    figure: str | Sequence[str] = (),
    suite: Location | None = None,
    **view: Any,
) -> str | list[Path]:
    """`kernelrace report`. Returns the files written to `out`, or else the text. `view` takes its other options."""
    tables, figures = ([names] if isinstance(names, str) else names for names in (table, figure))
    wanted = request(sources, tables, figures, suite, **view)
    return save(wanted, out, format) if out else rendered(wanted, format or DEFAULT_FORMAT).decode(errors="replace")
