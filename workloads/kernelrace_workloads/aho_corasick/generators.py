"""Seeded patterns and texts. `words` and `prose` share one made-up vocabulary, so that they match often."""

import functools
import string
from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field, NonNegativeInt, PositiveInt

from kernelrace import require_memory
from kernelrace.generators import Generated, Generators
from kernelrace_workloads.arrays import Bytes

_VOCABULARY = 100_000
_BY_FREQUENCY = b"etaoinshrdlcumwfgypbvkjxqz"
_ALPHABETS = {"letters": string.ascii_lowercase.encode(), "dna": b"ACGT", "bytes": bytes(range(256))}
Share = Annotated[float, Field(ge=0, le=1)]
Alphabet = Literal["letters", "dna", "bytes"]


def _cut(content: Bytes, lengths: np.ndarray) -> list[bytes]:
    data, ends = content.tobytes(), np.cumsum(lengths).tolist()
    return [data[end - length : end] for end, length in zip(ends, lengths.tolist(), strict=True)]


def _zipf(rng: Generator, choices: int, size: int, offset: float) -> np.ndarray:
    weights = 1 / (np.arange(choices) + offset)
    return rng.choice(choices, size, p=weights / weights.sum())


@functools.cache
def _vocabulary() -> list[bytes]:
    rng = np.random.default_rng(0)
    lengths = 3 + rng.poisson(4, _VOCABULARY)
    letters = np.frombuffer(_BY_FREQUENCY, np.uint8)[_zipf(rng, len(_BY_FREQUENCY), int(lengths.sum()), 4)]
    return _cut(letters, lengths)


def words(rng: Generator, count: Annotated[int, Field(ge=1, le=_VOCABULARY)]) -> list[bytes]:
    return [_vocabulary()[index] for index in rng.choice(_VOCABULARY, count, replace=False)]


def prose(rng: Generator, size: NonNegativeInt) -> bytes:
    """Words of the vocabulary, with frequencies that follow Zipf's law."""
    require_memory(2 * size, f"a text of {size:,} bytes")
    text, vocabulary = bytearray(), np.array(_vocabulary(), dtype=object)
    while len(text) < size:
        text += b" ".join(vocabulary[_zipf(rng, _VOCABULARY, min(size, 1 << 18), 10)]) + b"\n"
    return bytes(text[:size])


def random_text(rng: Generator, size: NonNegativeInt, alphabet: Alphabet = "letters") -> Bytes:
    require_memory(10 * size, f"a text of {size:,} bytes")
    letters = np.frombuffer(_ALPHABETS[alphabet], np.uint8)
    return letters[rng.integers(0, len(letters), size, dtype=np.uint8)]


def random_patterns(
    rng: Generator, count: PositiveInt, length: PositiveInt = 8, alphabet: Alphabet = "letters"
) -> list[bytes]:
    """Lengths are spread evenly from half of `length` to one and a half times it."""
    require_memory(count * (length + 64), f"a list of {count:,} patterns")
    lengths = rng.integers(length - length // 2, length + length // 2, count, endpoint=True)
    return _cut(random_text(rng, int(lengths.sum()), alphabet), lengths)


def phrases(rng: Generator, count: PositiveInt, length: PositiveInt = 16, binary: Share = 0) -> list[bytes]:
    """Stand-ins for signatures: pieces of prose, and a `binary` share of random bytes. Lengths are as for `random`."""
    patterns = random_patterns(rng, count, length, "bytes")
    words = np.array(_vocabulary(), dtype=object)[rng.integers(0, _VOCABULARY, sum(map(len, patterns)) // 3)]
    texts = _cut(np.frombuffer(b" ".join(words) + b"." * 4, np.uint8), np.fromiter(map(len, patterns), np.int64))
    return [raw if keep else text for raw, text, keep in zip(patterns, texts, rng.random(count) < binary, strict=True)]


def packets(rng: Generator, size: NonNegativeInt) -> bytes:
    """A stand-in for network traffic: binary headers, and payloads that are empty, prose or incompressible."""
    require_memory(4 * size, f"a text of {size:,} bytes")
    payloads = prose(rng, min(size, 1 << 23) + 1460), rng.bytes(min(size, 1 << 23) + 1460)
    hosts, count = [rng.bytes(12) + b"\x08\0\x45\0" + bytes(10) + rng.bytes(12) for _ in range(64)], size // 400 + 1
    text = bytearray()
    while len(text) < size:
        choices = rng.integers(0, [64, 2, len(payloads[0]) - 1459], (count, 3)).tolist()
        for (host, kind, at), length in zip(choices, rng.choice([0, 100, 576, 1460], count).tolist(), strict=True):
            text += hosts[host] + payloads[1][at : at + 16] + payloads[kind][at : at + length]
    return bytes(text[:size])


def strung(
    rng: Generator,
    size: NonNegativeInt,
    of: Literal["words", "random", "phrases"],
    count: PositiveInt,
    binary: Share = 0,
    filled: Share = 1,
) -> bytes:
    """The patterns that `gen:OF,count=...` gives, strung together in random order, which keeps a scan deep.

    Past the `filled` share of the text, there are only zeros.
    """
    require_memory(2 * size, f"a text of {size:,} bytes")
    settings = {"count": count} | ({"binary": binary} if binary else {})
    patterns, text = np.array(Generated(of, settings).make(PATTERNS, "patterns"), dtype=object), bytearray()
    while len(text) < filled * size:
        text += b"".join(rng.choice(patterns, min(size, 1 << 18)))
    return bytes(text[: int(filled * size)].ljust(size, b"\0"))


PATTERNS: Generators = {"words": words, "random": random_patterns, "phrases": phrases}
TEXTS: Generators = {"prose": prose, "random": random_text, "packets": packets, "strung": strung}
