"""Finding rare matches without the automaton: shift-or over hashed grams, then a comparison.

Patterns are dealt into 8 groups by length. A probe hashes the few bytes at one position into a table, whose entry has
a byte for each of 8 positions around it, and there a bit for each group that cannot start at it. Entries are padded
with zeros, so an unaligned load shifts one into place, and a probe is two loads and an OR. Leaving out probes only
lets more through, so one table serves every stride, and the scan adapts its stride to the text. What gets through is
compared with the group's patterns that share its first bytes. When that costs more than the automaton, the scan stops.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint8, uint32, uint64, uintp

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_backends.numba.simd import bits, load, lowest_bit, prefetch, reinterpret, splat, store, word
from kernelrace_workloads.aho_corasick.automaton import folding
from kernelrace_workloads.aho_corasick.inputs import Patterns
from kernelrace_workloads.aho_corasick.on_numba.hits import hit
from kernelrace_workloads.arrays import Bytes, Flags, Ints

BLOCK = 2048  # positions whose candidates are gathered before any is compared
_PROBED = BLOCK + 64  # a start is judged by the probes from one before it to six after
READS_AHEAD = 80  # bytes past the end of a block
SCRATCH = 8 * BLOCK + 2 * _PROBED  # 32-bit words
_LOW, _HIGH, _SPREAD = 0x9E3779B1, 0x85EBCA6B, 0x9E3779B97F4A7C15
_BYTES = 0x0101010101010101
_TABLE_BITS = 10, 17  # the least and the most
_CANDIDATE_COST, _COMPARISON_COST = 40, 6  # in probes
_PATIENCE = 64  # blocks for which a wider stride is not tried again


class Prefilter(NamedTuple):
    table: Bytes  # 16 bytes an entry, of which the first 8 are zero
    mask: int  # the bits that are hashed: five of each byte, which ignores case and leaves few to enumerate
    shift: int
    keys: Ints  # for each group, a mask of the first bytes that its patterns are filed under
    bucket_shift: int
    buckets: Ints  # where each begins in `filed`
    filed: Ints  # [n, 2]: the first 8 bytes, and the length above the pattern's number
    content: Bytes  # folded, with 16 spare bytes
    starts: Ints
    fold: int  # 0x20 in every byte to ignore case, or else 0


def build(patterns: Patterns, ignore_case: bool) -> Prefilter:
    content, lengths = np.append(folding(ignore_case)[patterns.content], np.zeros(16, np.uint8)), patterns.lengths
    gram, (groups, shortest) = _gram(content[:-16], lengths), _groups(lengths)
    table_bits = min(max((2 * len(lengths)).bit_length(), _TABLE_BITS[0]), _TABLE_BITS[1])
    bucket_bits = (4 * len(lengths)).bit_length()
    made = Prefilter(
        np.zeros((16 << table_bits) + 16, np.uint8),
        0x1F * _BYTES & (1 << 8 * gram) - 1,
        32 - table_bits,
        np.array([(1 << 8 * length) - 1 if length < 8 else -1 for length in shortest]),
        64 - bucket_bits,
        np.zeros((1 << bucket_bits) + 2, np.int32),
        np.empty((len(lengths), 2), np.int64),
        content,
        patterns.ends - lengths,
        0x20 * _BYTES * ignore_case,
    )
    # A gram may hang one byte over either end of a pattern, where its group is small enough to enter all 32 values.
    # At any other offset, a probe says nothing against the group.
    hanging, offsets = 16 * np.bincount(groups) < 1 << table_bits, np.arange(-1, 7)[:, None]
    judged = (offsets >= -1 * hanging) & (offsets <= np.array(shortest) - gram + hanging)
    made.table[:-16].reshape(-1, 16)[:, :7:-1] = 255 & ~(~judged @ (1 << np.arange(len(shortest))))
    _enter(made, lengths, groups, judged, gram)
    _file(made, lengths, groups)
    return made


def _gram(content: Bytes, lengths: Ints) -> int:
    """Long enough to have more values than there are patterns, in a text that resembles them."""
    shares = np.bincount(content[: 1 << 16] & 0x1F) / len(content[: 1 << 16])
    wanted = np.log(2 * len(lengths)) / -np.log(min(float(shares @ shares), 0.5))
    shortest = int(lengths.min())
    return int(min(max(np.ceil(wanted), 2, min(4, shortest - 2)), shortest + 1, 8))


def _groups(lengths: Ints) -> tuple[Bytes, list[int]]:
    """Each pattern's group, and each group's least length. A short pattern weakens its group, so they stay apart."""
    capped = np.minimum(lengths, 16).astype(np.uint8)
    order, groups = np.argsort(capped, kind="stable"), np.empty(len(lengths), np.uint8)
    edges = [0, *np.cumsum(np.unique(capped, return_counts=True)[1])[:-1][:5].tolist(), len(lengths)]
    while len(edges) <= min(8, len(lengths)):
        largest = int(np.diff(edges).argmax())
        edges.insert(largest + 1, (edges[largest] + edges[largest + 1]) // 2)
    groups[order] = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    return groups, capped[order[edges[:-1]]].tolist()


@inline
def _first_bytes(length: int) -> int:
    return -1 if length >= 8 else (1 << 8 * length) - 1


@leaf
def _enter(made: Prefilter, lengths: Ints, groups: Bytes, judged: Flags, gram: int) -> None:
    for pattern, length in enumerate(lengths):
        for offset in range(-1, 7):
            if not judged[offset + 1, groups[pattern]]:
                continue
            known = word(made.content, made.starts[pattern] + max(0, offset)) & _first_bytes(length - max(0, offset))
            for unknown in range(32 if offset < 0 or offset + gram > length else 1):
                value = uint64((known << 8 | unknown if offset < 0 else known | unknown << 8 * (gram - 1)) & made.mask)
                hashed = uint32(value * uint64(_LOW) + (value >> uint64(32)) * uint64(_HIGH))
                made.table[16 * (hashed >> made.shift) + 14 - offset] &= ~(1 << groups[pattern])


@inline
def _bucket(made: Prefilter, first: int, group: int) -> int:
    key = uint64(first & made.keys[uintp(group)]) + (uint64(group) << uint64(29))
    return int64(key * uint64(_SPREAD) >> uint64(made.bucket_shift))


@leaf
def _file(made: Prefilter, lengths: Ints, groups: Bytes) -> None:
    for pattern, start in enumerate(made.starts):
        made.buckets[_bucket(made, word(made.content, start), groups[pattern]) + 2] += 1
    for bucket in range(2, len(made.buckets)):
        made.buckets[bucket] += made.buckets[bucket - 1]
    for pattern, length in enumerate(lengths):
        first = word(made.content, made.starts[pattern]) & _first_bytes(length)
        bucket = _bucket(made, first, groups[pattern]) + 1
        made.filed[made.buckets[bucket], 0] = first
        made.filed[made.buckets[bucket], 1] = length << 32 | pattern
        made.buckets[bucket] += 1


@inline
def _probe(made: Prefilter, text: Bytes, stride: int, entries: Ints, barred: Bytes) -> None:
    """Byte n + 6 of `barred`, ORed with byte n + 6 of its second half, gets the groups that cannot start at n.

    `stride` is a constant, so that the inner loops unroll.
    """
    low, high = splat(uint32(made.mask), 16), splat(uint32(made.mask >> 32), 16)
    for first in range(0, _PROBED, 64):
        prefetch(text, first + 2 * BLOCK)
        for skip in range(0, 4, stride):
            hashed = (reinterpret(load(text, first + skip, 64), uint32) & low) * splat(uint32(_LOW), 16)
            if made.mask >> 32:
                hashed += (reinterpret(load(text, first + skip + 4, 64), uint32) & high) * splat(uint32(_HIGH), 16)
            store(entries, first + 16 * skip, hashed >> splat(uint32(made.shift), 16) << splat(uint32(4), 16))
    for first in range(0, _PROBED, 64):
        for eighth in range(8):
            merged = splat(uint8(0), 16)
            for at in range(0, 8, stride):
                entry = entries[uintp(first + 16 * (at & 3) + 2 * eighth + (at >> 2))]
                merged |= load(made.table, int64(entry) + 8 - at, 16)
            store(barred, (eighth & 1) * (_PROBED + 64) + first + 8 * eighth, merged)


@inline
def _candidates(made: Prefilter, text: Bytes, stride: int, scratch: Ints, barred: Bytes) -> int:
    """Fills `scratch` with those of a block, each a start with its group in three bits below it."""
    if stride == 1:
        _probe(made, text, 1, scratch, barred)
    elif stride == 2:
        _probe(made, text, 2, scratch, barred)
    else:
        _probe(made, text, 4, scratch, barred)
    for at in range(8):
        barred[_PROBED + 64 + at] = 0
    found = 0
    for first in range(0, BLOCK, 64):
        merged = load(barred, first + 6, 64) | load(barred, _PROBED + 64 + first + 6, 64)
        flags = bits(merged < splat(uint8(255), 64))
        while flags:
            start, flags = first + lowest_bit(flags), flags & (flags - 1)
            groups = 255 & ~(barred[uintp(start + 6)] | barred[uintp(_PROBED + 64 + start + 6)])
            while groups:
                scratch[uintp(found)], found, groups = 8 * start + lowest_bit(groups), found + 1, groups & (groups - 1)
    return found


@inline
def _folded(value: int, fold: int) -> int:
    """With A to Z in lower case, eight bytes at a time."""
    low = uint64(value & 0x7F * _BYTES)  # unsigned, since Numba assumes that signed sums do not overflow
    return value | int64((low + uint64(0x3F * _BYTES)) & ~(low + uint64(0x25 * _BYTES)) & ~uint64(value)) >> 2 & fold


@inline
def _with_patterns(made: Prefilter, text: Bytes, candidates: Ints) -> int:
    """Most have empty buckets, and go with no branch. Returns how many are left."""
    kept = 0
    for each in candidates:
        bucket = _bucket(made, _folded(word(text, each >> 3), made.fold), each & 7)
        prefetch(made.filed, 2 * made.buckets[uintp(bucket)])
        candidates[uintp(kept)], kept = each, kept + (made.buckets[uintp(bucket + 1)] > made.buckets[uintp(bucket)])
    return kept


@inline
def _agreeing(made: Prefilter, text: Bytes, start: int, pattern: int, length: int) -> int:
    """How far past its first 8 bytes a pattern is found to agree."""
    for at in range(8, length, 8):
        last = min(at, length - 8)
        if _folded(word(text, start + last), made.fold) != word(made.content, made.starts[pattern] + last):
            return at
    return length


@inline
def _compare(made: Prefilter, text: Bytes, origin: int, candidates: Ints, hits: Ints, credit: int) -> tuple[int, int]:
    """Returns the number of hits and the credit that is left, which is negative if it could not finish."""
    found = 0
    for each in candidates:
        start = origin + int64(each >> 3)
        first = _folded(word(text, start), made.fold)
        bucket = _bucket(made, first, each & 7)
        for n in range(uintp(made.buckets[uintp(bucket)]), uintp(made.buckets[uintp(bucket + 1)])):
            length, pattern, credit = made.filed[n, 1] >> 32, made.filed[n, 1] & 0xFFFFFFFF, credit - _COMPARISON_COST
            if credit < 0 or found == len(hits):
                return 0, -1
            if first & _first_bytes(length) != made.filed[n, 0] or start + length > len(text):
                continue
            agreeing, new, place = _agreeing(made, text, start, pattern, length), hit(start, 2 * pattern), found
            credit -= agreeing >> 1
            while agreeing == length and place and hits[place - 1] > new:
                place, credit = place - 1, credit - _COMPARISON_COST
            if agreeing == length and not (place and hits[place - 1] == new):  # two groups may share a bucket
                for moved in range(found, place, -1):
                    hits[moved] = hits[moved - 1]
                hits[place], found = new, found + 1
    return found, credit


@leaf
def scan(made: Prefilter, text: Bytes, size: int, worth: int, scratch: Ints, hits: Ints) -> tuple[int, int]:
    """Finds the hits in as many of the first `size` bytes as it can for `worth` probes a byte.

    Returns how many bytes, and how many hits.
    """
    barred, done, found, stride, waiting = scratch[8 * BLOCK :].view(np.uint8), 0, 0, 2, 0
    credit = 4 * BLOCK * worth
    while done + BLOCK <= min(size, len(text) - READS_AHEAD):
        count = _candidates(made, text[done:], stride, scratch, barred)
        credit = min(credit, 32 * BLOCK * worth) + BLOCK * worth - BLOCK // stride
        if stride > 1 and count * _CANDIDATE_COST > 8 * BLOCK // stride:
            stride, waiting = stride // 2, 4 * _PATIENCE
            continue
        kept = _with_patterns(made, text[done:], scratch[:count])
        new, credit = _compare(made, text, done, scratch[:kept], hits[found:], credit - count * _CANDIDATE_COST)
        if credit < 0:
            break
        done, found, waiting, waste = done + BLOCK, found + new, waiting - 1, (count - new) * _CANDIDATE_COST
        if stride > 1 and waste > 2 * BLOCK // stride:
            stride, waiting = stride // 2, _PATIENCE
        elif stride < 4 and waiting < 0 and 4 * waste < BLOCK // stride:
            stride *= 2
    return done, found
