"""The argument forms that several verbs share."""

from collections.abc import Iterable
from typing import Annotated

import typer

from kernelrace.errors import InputError

Fields = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FIELD=VALUE]...", help="An input is a path, or gen:NAME,key=value."),
]
Knobs = Annotated[list[str] | None, typer.Option("--set", metavar="KNOB=VALUE", help="Set a variant's knob.")]


def assignments(words: Iterable[str] | None) -> dict[str, list[str]]:
    """Every value given for each name."""
    values: dict[str, list[str]] = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        if not (name and equals and value):
            raise InputError(f"expected NAME=VALUE, got {word!r}")
        values.setdefault(name.replace("-", "_"), []).append(value)
    return values


def commas(options: Iterable[str] | None) -> list[str] | None:
    """`--backend a,b` and `--backend a --backend b` mean the same."""
    return [item.strip() for option in options for item in option.split(",")] if options else None
