"""Aho-Corasick: its fields, and what counts as the right answer."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar

import numpy as np

import kernelrace as kr
from kernelrace_workloads import rows
from kernelrace_workloads.aho_corasick import inputs, reference, samples
from kernelrace_workloads.aho_corasick.inputs import Patterns
from kernelrace_workloads.arrays import Bytes

_OTHER_TEXT_BYTES = 1 << 20


class AhoCorasick(kr.Workload):
    """Every occurrence of many patterns in a text, overlapping ones too."""

    name = "aho-corasick"
    example: ClassVar = {
        "patterns": kr.generated("words", count=1000),
        "text": kr.generated("prose", size=10**6),
    }
    edge_cases = staticmethod(samples.edge_cases)
    random_case = staticmethod(samples.random_case)

    patterns: Annotated[Patterns, inputs.PATTERNS]
    text: kr.PerCall[Annotated[Bytes, inputs.TEXT]]
    ignore_case: bool = False

    def reference(self) -> kr.Record:
        return reference.find_all(self.patterns, self.text, self.ignore_case)

    def finish(self, answer: Any) -> kr.Record:
        start, pattern = rows.sorted_pairs(answer.start, answer.pattern, len(self.patterns.ends))
        return kr.Record(start=start, pattern=pattern)

    def disagreement(self, expected: kr.Record, actual: Any) -> str | None:
        return rows.first_difference(expected, actual)

    def split(self, parts: int, room: float) -> Iterator[kr.Piece]:
        return kr.windows("text", self.text, int(self.patterns.lengths.max()) - 1, parts, room)

    def stream(self, blocks: Iterable[Bytes]) -> Iterator[kr.Piece]:
        return kr.sliding("text", blocks, int(self.patterns.lengths.max()) - 1)

    def merge(self, answers: Iterable[tuple[kr.Window, kr.Record]]) -> Iterator[kr.Record]:
        """A match belongs to the piece in whose own part it starts."""
        for window, found in answers:
            own = np.searchsorted(found.start, int(min(window.own, 2**62)))
            yield kr.Record(start=found.start[:own] + window.first, pattern=found.pattern[:own])

    def other_values(self) -> dict[str, Any]:
        """The first pattern and then the text's end, so that there are matches and they have moved."""
        first = self.patterns.content[: self.patterns.ends[0]]
        return {"text": np.concatenate([first, self.text[-_OTHER_TEXT_BYTES:]])}

    def work(self) -> dict[str, float]:
        return {"Gbit/s": 8 * len(self.text) / 1e9}

    def operations(self) -> float:
        return 2 * len(self.text)
