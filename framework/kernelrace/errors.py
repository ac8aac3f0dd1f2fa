"""The outcomes that are not bugs, and how any outcome is worded."""

import difflib
import linecache
import re
import sysconfig
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import ValidationError

_OURS = {"kernelrace", "kernelrace_backends"}
INSTALLED = {"site-packages", "dist-packages"}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MENTION = re.compile(r'File "(.+)", line (\d+)')


class InputError(ValueError):
    """Bad input or usage. The message is meant to be shown as it stands."""


class Unsupported(Exception):
    """An implementation declines this case, for the reason given."""


class Unavailable(Exception):
    """A backend cannot run on this machine, for the reason given."""


class CompileError(Exception):
    """Kernel source does not compile. The message names the line."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones."""
    names = list(dict.fromkeys(known))
    close = difflib.get_close_matches(name, names, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"unknown {kind} {name!r}.{guess} Known: {', '.join(names) or 'none'}")


def first_complaint(error: ValidationError, keys: Mapping[str, Iterable[str]] | None = None) -> str:
    """pydantic's first finding, on one line. `keys` has those of each table by its name, and the top's under "".

    An unknown key comes first, since it explains a missing one.
    """
    detail = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = ".".join(str(part) for part in detail["loc"])
    value = detail["input"]
    found = f", not {str(value)[:60]!r}" if isinstance(value, str | int | float) else ""
    if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        *table, key = map(str, detail["loc"])
        if known := (keys or {}).get(table[0] if table else ""):
            return f"{'.'.join(table)}: {unknown('key', key, known)}".lstrip(": ")
        return f"unknown key {place!r}"
    return f"{place + ': ' if place else ''}{detail['msg']}{found}"


def is_users(file: str) -> bool:
    """Whether a source file is neither Python's, an installed library's, nor the harness's."""
    path = Path(file)
    ours = any(folder.name in _OURS and (folder / "py.typed").exists() for folder in path.parents)
    python = file.startswith("<frozen") or path.is_relative_to(sysconfig.get_path("stdlib"))
    return not (ours or python) and INSTALLED.isdisjoint(path.parts)


def describe(error: BaseException) -> str:
    """An unexpected exception, after the user's own line that led to it, or else the line that raised it."""
    if isinstance(error, CompileError):
        return str(error)
    message = _COLOUR.sub("", str(error)).strip()
    # A compiler names the faulty line in its message, since no frame ever ran it.
    places = [(file, int(line)) for file, line in _MENTION.findall(message)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places, message = [(error.filename, error.lineno)], error.msg
    frames = [(frame.filename, frame.lineno or 0) for frame in reversed(traceback.extract_tb(error.__traceback__))]
    place = next((place for place in places + frames if is_users(place[0])), frames[0] if frames else None)
    if place is None:
        return f"{type(error).__name__}: {message}"
    source = linecache.getline(*place).strip()
    return f"{type(error).__name__} at {Path(place[0]).name}, line {place[1]}{source and f' (`{source}`)'}: {message}"
