"""Where `train` and `queries` both name their columns, the names say which belong together."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kernelrace import InputError
from kernelrace_workloads.arrays import Floats


class _Named(np.ndarray[Any, Any]):
    """Carries a header from the reader to the case, which takes it off."""

    columns: Sequence[str] = ()


def named(points: Floats, columns: Iterable[Any]) -> Floats:
    if not (names := [str(name).strip().casefold() for name in columns]):
        return points
    view = points.view(_Named)
    view.columns = names
    return view


def unnamed(points: Floats) -> tuple[Floats, Sequence[str]]:
    return (np.asarray(points), points.columns) if isinstance(points, _Named) else (points, [])


def in_order(queries: Floats, wanted: Sequence[str]) -> Floats:
    """With their columns in the training set's order."""
    queries, given = unnamed(queries)
    if not given or len(given) != len(wanted) or given == wanted:
        return queries
    places = {name: place for place, name in enumerate(given)}
    if len(places) == len(given) and places.keys() == set(wanted):
        return np.take(queries, [places[name] for name in wanted], axis=1)
    for ours, theirs in zip(wanted, given, strict=True):
        if ours != theirs and ours in places:
            raise InputError(f"queries have the column {theirs!r} where train has {ours!r}, which they have elsewhere")
    return queries
