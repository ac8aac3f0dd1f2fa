"""`--plot FILE`"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from kernelrace.errors import InputError


def _checked(file: Path | None) -> Path | None:
    if file and file.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot writes .png, .svg or .pdf, not {file.name}")
    return file


Plot = Annotated[Path | None, typer.Option(metavar="FILE", callback=_checked, help="Also draw it: PNG, SVG or PDF.")]


def save(draw: Callable[[Any], None], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7), layout="constrained")
    draw(figure)
    try:
        figure.savefig(file, dpi=150)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error
