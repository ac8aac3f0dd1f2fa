"""Finding rare matches without the automaton.

Every `stride` bytes, one unaligned load and one multiplication hash a few bytes into a small table, which says at
which of the last `stride` positions a pattern might start. Each such candidate is compared with the patterns that
share its first bytes. A pattern too short for the hashed bytes is entered once for every value of the missing ones,
of which only five bits then count. If the comparing takes too long, it gives up, and the automaton does the piece.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numba import int64, uint64, uintp

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_backends.numba.simd import lowest_bit, prefetch, word
from kernelrace_workloads.aho_corasick.automaton import folding
from kernelrace_workloads.aho_corasick.inputs import Patterns
from kernelrace_workloads.aho_corasick.on_numba.hits import hit
from kernelrace_workloads.arrays import Bytes, Ints

READS_AHEAD = 16  # bytes past the end of a piece, which is a multiple of 64
GAVE_UP = -1
_SPREAD = 0x9E3779B97F4A7C15
_BYTES = 0x0101010101010101
_TABLE_BITS = 14, 21  # the least and the most
_CANDIDATE_COST = 30  # in probes
_HOPELESS = 6  # probes a byte, which the automaton always beats
BLOCK = 4096  # bytes whose candidates are gathered before any is compared


class Prefilter(NamedTuple):
    table: Bytes
    stride: int
    early: int  # how many bytes before a pattern's start its first hashed bytes begin
    mask: int  # the bits that are hashed
    shift: int
    # Patterns of 8 bytes or more are filed under those, and the rest under the bytes of the shortest.
    short_mask: int
    has_long: bool
    bucket_shift: int
    buckets: Ints  # where each begins in `filed`
    filed: Ints  # [n, 2]: the first 8 bytes, and the length above the pattern's number
    content: Bytes  # folded, with 8 spare bytes
    starts: Ints
    fold: int  # 0x20 in every byte to ignore case, or else 0


def build(patterns: Patterns, ignore_case: bool) -> Prefilter | None:
    """None if so many positions would pass that it cannot pay."""
    content, lengths = np.append(folding(ignore_case)[patterns.content], np.zeros(8, np.uint8)), patterns.lengths
    cost, gram, stride, early, entries, wild = _cheapest(content[:-8], lengths)
    if cost > _HOPELESS:
        return None
    kept = 0x1F if wild else 0xDF if ignore_case else 0xFF
    shortest, bucket_bits = int(lengths.min()), (4 * len(lengths)).bit_length()
    made = Prefilter(
        np.zeros(1 << _table_bits(entries), np.uint8),
        stride,
        early,
        _signed(kept * _BYTES & (1 << 8 * gram) - 1),
        64 - _table_bits(entries),
        (1 << 8 * shortest) - 1 if shortest < 8 else 0,
        bool(lengths.max() >= 8),
        64 - bucket_bits,
        np.zeros((1 << bucket_bits) + 2, np.int32),
        np.empty((len(lengths), 2), np.int64),
        content,
        patterns.ends - lengths,
        0x20 * _BYTES * ignore_case,
    )
    _enter(made, lengths, gram)
    return made


def _signed(value: int) -> int:
    return value - (value >> 63 << 64)


def _table_bits(entries: float) -> int:
    return min(max((128 * int(entries)).bit_length(), _TABLE_BITS[0]), _TABLE_BITS[1])


def _cheapest(content: Bytes, lengths: Ints) -> tuple[float, int, int, int, float, bool]:
    """The cost a byte, if the text resembles the patterns, with the settings that give it."""
    shares = np.bincount(content[: 1 << 20] & 0x1F) / len(content[: 1 << 20])
    chance = max(float(shares @ shares), 1 / 32) ** 0.85  # that a byte agrees. Neighbours are not independent
    counts = [(length, count) for length, count in enumerate(np.bincount(np.minimum(lengths, 16)).tolist()) if count]
    choices = []
    for gram, stride, early in itertools.product((2, 3, 4, 5, 6, 8), (1, 2, 4, 8), (0, 1)):
        offsets = range(-early, stride - early)
        known = [(min(length, at + gram) - max(at, 0), count) for length, count in counts for at in offsets]
        entries = sum(count * 32.0 ** (gram - size) for size, count in known)
        if early < stride and entries < 1 << _TABLE_BITS[1] and min(known)[0] > 0:
            bits = _table_bits(entries)
            passing = sum(count * chance**size for size, count in known) + entries / (1 << bits)
            cost = (1 + max(0, bits - 15) / 5 + _CANDIDATE_COST * passing) / stride
            choices.append((cost, gram, stride, early, entries, min(known)[0] < gram))
    return min(choices, default=(np.inf, 0, 0, 0, 0, False))


@inline
def _hashed(value: int, shift: int) -> int:
    return uint64(value) * uint64(_SPREAD) >> uint64(shift)


@inline
def _first_bytes(length: int) -> int:
    return -1 if length >= 8 else (1 << 8 * length) - 1


@inline
def _folded(value: int, fold: int) -> int:
    """With A to Z in lower case, eight bytes at a time."""
    low = uint64(value & 0x7F * _BYTES)  # unsigned, since Numba assumes that signed sums do not overflow
    return value | int64((low + uint64(0x3F * _BYTES)) & ~(low + uint64(0x25 * _BYTES)) & ~uint64(value)) >> 2 & fold


@inline
def _bucket(made: Prefilter, first: int, long: bool) -> int:
    return int64(_hashed(first if long else first & made.short_mask, made.bucket_shift))


@leaf
def _enter(made: Prefilter, lengths: Ints, gram: int) -> None:
    for pattern, length in enumerate(lengths):
        start = made.starts[pattern]
        made.buckets[_bucket(made, word(made.content, start), length >= 8) + 2] += 1
        for offset in range(-made.early, made.stride - made.early):
            before, size = max(0, -offset), min(length, offset + gram) - max(offset, 0)
            known = (word(made.content, start + max(offset, 0)) & _first_bytes(size)) << 8 * before
            missing, rest = made.mask & ~(_first_bytes(size) << 8 * before), 0
            while True:  # over every subset of the missing bits
                made.table[_hashed(known & made.mask | rest, made.shift)] |= 1 << made.stride - 1 - made.early - offset
                rest = (rest - missing) & missing
                if not rest:
                    break
    for bucket in range(2, len(made.buckets)):
        made.buckets[bucket] += made.buckets[bucket - 1]
    for pattern, length in enumerate(lengths):
        first = word(made.content, made.starts[pattern]) & _first_bytes(length)
        bucket = _bucket(made, first, length >= 8) + 1
        made.filed[made.buckets[bucket], 0], made.filed[made.buckets[bucket], 1] = first, length << 32 | pattern
        made.buckets[bucket] += 1


@inline
def _candidates(made: Prefilter, text: Bytes, begin: int, end: int, stride: int, out: Ints) -> int:
    """`stride` is a constant, so that the loop over 64 bytes unrolls."""
    table, mask, shift, lead, found = made.table, made.mask, made.shift, stride - 1 - made.early, 0
    for first in range(begin, end, 64):
        prefetch(text, first + 2 * BLOCK)
        flags = 0
        for at in range(0, 64, stride):
            flags |= int64(table[_hashed(word(text, first + lead + at) & mask, shift)]) << at
        while flags:
            out[uintp(found)], found, flags = first + lowest_bit(flags), found + 1, flags & (flags - 1)
    return found


@inline
def _agreeing(made: Prefilter, text: Bytes, start: int, pattern: int, length: int) -> int:
    """How far past its first 8 bytes a pattern is found to agree."""
    for at in range(8, length, 8):
        last = min(at, length - 8)
        if _folded(word(text, start + last), made.fold) != word(made.content, made.starts[pattern] + last):
            return at
    return length


@leaf
def scan(made: Prefilter, text: Bytes, size: int, candidates: Ints, hits: Ints) -> int:
    """The hits in the first `size` bytes of `text`. Returns how many, or GAVE_UP."""
    buckets, filed, found, work = made.buckets, made.filed, 0, 0
    for begin in range(0, size, BLOCK):
        end = min(begin + BLOCK, size)
        if made.stride == 1:
            count = _candidates(made, text, begin, end, 1, candidates)
        elif made.stride == 2:
            count = _candidates(made, text, begin, end, 2, candidates)
        elif made.stride == 4:
            count = _candidates(made, text, begin, end, 4, candidates)
        else:
            count = _candidates(made, text, begin, end, 8, candidates)
        kept = 0
        for start in candidates[:count]:  # most have empty buckets, and go with no branch
            first, size_of_both = _folded(word(text, start), made.fold), 0
            for long in (False, True):
                bucket = _bucket(made, first, long)
                size_of_both += buckets[uintp(bucket + 1)] - buckets[uintp(bucket)]
                prefetch(filed, 2 * buckets[uintp(bucket)])
            candidates[uintp(kept)], kept = start, kept + (size_of_both > 0)
        for start in candidates[:kept]:
            first, before = _folded(word(text, start), made.fold), found
            for kind in range(made.short_mask == 0, 1 + made.has_long):
                bucket = _bucket(made, first, kind == 1)
                for n in range(buckets[uintp(bucket)], buckets[uintp(bucket + 1)]):
                    length, pattern, work = filed[uintp(n), 1] >> 32, filed[uintp(n), 1] & 0xFFFFFFFF, work + 1
                    if first & _first_bytes(length) != filed[uintp(n), 0] or (length >= 8) != kind:
                        continue
                    agreeing = _agreeing(made, text, start, pattern, length) if start + length <= len(text) else 0
                    work += agreeing >> 3
                    if work > end + BLOCK or found == len(hits):
                        return GAVE_UP
                    if agreeing == length:
                        place, found = found, found + 1
                        while place > before and hits[place - 1] > hit(start, 2 * pattern):
                            hits[place], place, work = hits[place - 1], place - 1, work + 1
                        hits[place] = hit(start, 2 * pattern)
            if work > end + BLOCK:
                return GAVE_UP
    return found
