"""The cases of `kernelrace check`."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def edge_cases() -> Iterator[dict[str, Any]]:
    yield {"patterns": ["xyz", "yz", "z", "xyzw"], "text": b"xyz"}
    yield {"patterns": ["pqrs", "q"], "text": b"pqrx"}
    yield {"patterns": ["ab", "ab"], "text": "é😀ab".encode()}
    yield {"patterns": [b"\0\xff"], "text": b"a\0\xff\0\xff"}
    yield {"patterns": ["aaa"], "text": b"a" * 10_000}
    yield {"patterns": ["ab"], "text": "İAB".encode(), "ignore_case": True}
    yield from ({"patterns": ["abc"], "text": text} for text in (b"", b"ab"))


def random_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Patterns are cut from the text, so that some match whatever the alphabet."""
    alphabet = np.frombuffer([b"ab", b"aAbB@[", bytes(range(256))][rng.integers(3)], np.uint8)
    text, shortest = rng.choice(alphabet, size).tobytes(), rng.integers(1, 10)
    patterns = [text[start:][: shortest + rng.integers(6)] for start in rng.integers(0, size, rng.integers(1, 20))]
    return {"patterns": patterns, "text": text, "ignore_case": bool(rng.integers(2))}
