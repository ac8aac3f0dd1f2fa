"""What a workload needs to declare how it splits."""

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelrace.answers import parts as named_parts
from kernelrace.answers import rebuilt


class Piece(NamedTuple):
    values: Mapping[str, Any] = {}  # per-call values in place of the case's. Such pieces share one set-up
    place: Any = None  # comes back to `merge` with the piece's answer
    part: Hashable = None  # which share of the set-up it needs, as `narrowed` takes it


class Window(NamedTuple):
    first: int  # where the piece begins in the whole
    own: float  # how much of it the next piece does not repeat


def cuts(size: int, parts: int, most: float = math.inf) -> list[tuple[int, int]]:
    """`range(size)` as even (first, last) pairs: `parts` of them if it can, and more if one would be over `most`."""
    count = max(1, min(size, max(parts, math.ceil(size / max(1, most // 1 if most < size else size)))))
    return list(itertools.pairwise(size * n // count for n in range(count + 1)))


def windows(name: str, whole: NDArray[Any], overlap: int, parts: int, room: float) -> Iterator[Piece]:
    """Views of the per-call field `name`, each with `overlap` more of it, and a Window for its place."""
    size = max(0, len(whole) - overlap)
    for first, last in cuts(size, parts, max(overlap, room / whole.itemsize - overlap)):
        yield Piece({name: whole[first : last + overlap]}, Window(first, last - first if last < size else math.inf))


def sliding(name: str, blocks: Iterable[NDArray[Any]], overlap: int) -> Iterator[Piece]:
    """The same, from blocks as they arrive. The last piece is only the overlap, and may be empty."""
    first, held = 0, None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        if (own := len(held) - overlap) > overlap:
            yield Piece({name: held}, Window(first, own))
            first, held = first + own, held[own:]
    if held is not None:
        yield Piece({name: held}, Window(first, math.inf))


def joined(answers: list[Any]) -> Any:
    """Answers of one form, with each array's pieces end to end."""
    if len(answers) == 1 or answers[0] is None:
        return answers[0]
    named = [named_parts(answer) or {} for answer in answers]
    if not named[0]:
        return np.concatenate(answers)
    return rebuilt(answers[0], {name: joined([each[name] for each in named]) for name in named[0]})
