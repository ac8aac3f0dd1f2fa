"""The outcomes that are not bugs, and how any outcome is worded."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input or usage. The message is meant to be shown as it stands."""


class Unsupported(Exception):
    """An implementation declines this case, for the reason given."""


class Unavailable(Exception):
    """A backend cannot run on this machine, for the reason given."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones."""
    names = list(dict.fromkeys(known))
    close = difflib.get_close_matches(name, names, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"unknown {kind} {name!r}.{guess} Known: {', '.join(names) or 'none'}")


def first_complaint(error: ValidationError) -> str:
    """pydantic's first finding, on one line."""
    detail = error.errors()[0]
    place = ".".join(str(part) for part in detail["loc"])
    value = detail["input"]
    found = f", not {str(value)[:60]!r}" if isinstance(value, str | int | float) else ""
    if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key {place!r}"
    return f"{place + ': ' if place else ''}{detail['msg']}{found}"


def describe(error: BaseException) -> str:
    """An unexpected exception and the line that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {str(error).strip()}{place}"
