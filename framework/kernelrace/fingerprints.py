"""Hashes of code and of data, so that no cache outlives an edit to what it came from."""

import ast
import functools
import importlib.util
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import xxhash

from kernelrace.errors import INSTALLED


def of_value(value: Any) -> str:
    """A hash of content. That of arrays, sparse matrices and tuples of them is the same on any machine."""
    digest = xxhash.xxh3_128()
    _absorb(digest, value)
    return digest.hexdigest()


def _absorb(digest: xxhash.xxh3_128, value: Any) -> None:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        digest.update(repr((value.dtype.descr, value.shape)).encode())
        digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    elif isinstance(value, tuple):
        digest.update(b"tuple of %d" % len(value))
        for part in value:
            _absorb(digest, part)
    elif hasattr(value, "indptr"):
        _absorb(digest, (value.format, repr(value.shape), value.indptr, value.indices, value.data))
    elif isinstance(value, str | int | float | None):
        digest.update(ascii(value).encode() + b";")
    else:
        digest.update(cloudpickle.dumps(value))


def of_function(function: Callable[..., Any]) -> str | None:
    """A hash of the source that a function comes from, with all that it imports."""
    if found := of_module(getattr(function, "__module__", None) or ""):
        return found
    file = Path(getattr(function, "__globals__", {}).get("__file__") or "")
    if not file.is_file():  # from a notebook
        return None
    source = file.read_bytes()
    return of_value((source.hex(), *map(of_module, _imports(ast.parse(source), None))))


@functools.cache
def of_module(name: str) -> str | None:
    """A hash of a module's source and of all that it imports; None if it has no file to hash.

    An installed library is not followed: the date and size of the imported file stand for its version.
    """
    if _file(name) is None:
        return None
    package = name.partition(".")[0]
    digest, seen, pending = xxhash.xxh3_128(), set(), [name]
    while pending:
        module = pending.pop()
        if module in seen or (path := _file(module)) is None:
            continue
        seen.add(module)
        installed = module.partition(".")[0] != package and not INSTALLED.isdisjoint(path.parts)
        if installed or path.suffix != ".py":
            digest.update(f"{module} {path.stat().st_mtime_ns} {path.stat().st_size}".encode())
        else:
            source, imported = _read(module, path)
            digest.update(source)
            pending += imported
    return digest.hexdigest()


def _file(module: str) -> Path | None:
    if module.partition(".")[0] in sys.stdlib_module_names:
        return None
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


@functools.cache
def _read(module: str, path: Path) -> tuple[bytes, list[str]]:
    source = path.read_bytes()
    return source, list(_imports(ast.parse(source), sys.modules[module].__package__))


def _imports(node: ast.AST, package: str | None) -> Iterator[str]:
    """The modules imported when the file is run. Compiled code cannot import inside a function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            base = importlib.util.resolve_name("." * child.level + (child.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in child.names))
        elif isinstance(child, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _imports(child, package)
