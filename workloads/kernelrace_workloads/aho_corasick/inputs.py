"""Patterns and texts from files and from memory."""

import codecs
from collections.abc import Iterable, Set
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kernelrace import Input, InputError
from kernelrace.readers.files import CR_ALONE, extension, map_bytes, read_bytes
from kernelrace_workloads.aho_corasick import generators
from kernelrace_workloads.arrays import Bytes, Ints

MOST_PATTERN_BYTES = 2**31 - 2  # states are counted in 32 bits


class Patterns(NamedTuple):
    content: Bytes  # all of them, end to end
    ends: Ints

    @property
    def lengths(self) -> Ints:
        return np.diff(self.ends, prepend=0)

    def words(self) -> list[bytes]:
        content = self.content.tobytes()
        return [content[start:end] for start, end in pairwise([0, *self.ends.tolist()])]


def read_patterns(path: Path) -> list[bytes]:
    content = read_bytes(path)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("it starts with the byte-order mark of UTF-16. Save the file as UTF-8")
    if b"\n" not in content and b"\r" in content[:-1]:
        raise InputError(CR_ALONE)
    lines = (line.removesuffix(b"\r") for line in content.removeprefix(codecs.BOM_UTF8).split(b"\n"))
    if extension(path) == ".hex":
        return [pattern for number, line in enumerate(lines, 1) if (pattern := _from_hex(line, number))]
    return [line for line in lines if line]


def _from_hex(line: bytes, number: int) -> bytes:
    try:
        return bytes.fromhex(line.decode("ascii"))
    except ValueError:
        raise InputError(f"line {number} is not pairs of hexadecimal digits, as in 4d 5a 00 ff") from None


def as_patterns(value: Any) -> Patterns:
    if isinstance(value, Patterns):
        return value
    if isinstance(value, bytes | bytearray | Set) or not isinstance(value, Iterable):
        raise InputError(f"expected a list of patterns, got {type(value).__name__}")
    words = [word.encode() if isinstance(word, str) else word for word in value]
    if not words:
        raise InputError("there are no patterns")
    plain = set(map(type, words)) == {bytes} and all(words)
    for position, word in enumerate(() if plain else words):
        if not isinstance(word, bytes | bytearray):
            raise InputError(f"pattern {position} is {type(word).__name__}, not str or bytes")
        if not word:
            raise InputError(f"pattern {position} is empty")
    ends = np.cumsum(np.fromiter(map(len, words), np.int64, len(words)))
    if ends[-1] > MOST_PATTERN_BYTES:
        raise InputError(f"the patterns have {ends[-1]:,} bytes, past the limit of {MOST_PATTERN_BYTES:,}")
    return Patterns(np.frombuffer(b"".join(words), np.uint8), ends)


def as_text(value: Any) -> Bytes:
    """A read-only view, so that Numba compiles one version of each kernel."""
    try:
        view = memoryview(value)
    except TypeError:
        raise InputError(f"expected bytes or a path, got {type(value).__name__}") from None
    if view.itemsize != 1:
        raise InputError(f"expected bytes, got items of {view.itemsize} bytes each")
    return np.frombuffer(view.toreadonly() if view.c_contiguous else view.tobytes(), np.uint8)


PATTERNS = Input(read_patterns, as_patterns, generators.PATTERNS, takes_strings=True)
TEXT = Input(map_bytes, as_text, generators.TEXTS, stream=lambda blocks, _: map(as_text, blocks))
