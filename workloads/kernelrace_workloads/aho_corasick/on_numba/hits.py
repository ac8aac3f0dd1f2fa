"""A hit is a position with the list of the patterns that start there. It becomes one match for each."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64, uintp

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_workloads.aho_corasick.automaton import NONE, Automaton
from kernelrace_workloads.arrays import Ints

_AT_ONCE = 4  # matches that are written whatever the length of the list, which spares a mispredicted branch
_ENTRIES_A_BYTE = 2  # of the patterns. Only thousands of repeats of one pattern can make the lists longer


class Lists(NamedTuple):
    """A list is its length and then its patterns, ascending. That of pattern p alone is at 2p.

    If the length is negated, only the first is given, and the rest are `following` it in any order.
    """

    entries: Ints
    places: Ints  # of each state's list


def lists(built: Automaton) -> Lists:
    count = len(built.lengths)
    room = min(2**31, _ENTRIES_A_BYTE * int(built.lengths.sum()) + 4 * count + 1024)
    made = Lists(np.zeros(room + 2 * count + _AT_ONCE, np.int32), np.empty(len(built.counts), np.uint32))
    made.entries[: 2 * count : 2], made.entries[1 : 2 * count : 2] = 1, np.arange(count)
    _fill(built, made, room, np.zeros(count, np.int64))
    return made


@leaf
def _fill(built: Automaton, made: Lists, room: int, place_of: Ints) -> None:
    """States whose first pattern is the same have the same list. A list is a shorter state's and its own patterns."""
    entries, used = made.entries, 2 * len(built.lengths)
    for state, count in enumerate(built.counts):
        first = built.first[state]
        if count > 1 and not place_of[first]:
            place_of[first], own, rest = used, 0, first
            while rest != NONE and built.lengths[rest] == built.lengths[first]:
                own, rest = own + 1, built.following[rest]
            shorter = 2 * rest if count - own == 1 else place_of[rest]
            if used + count >= room or (count > own and entries[shorter] < 0):
                entries[used], entries[used + 1], used = -count, first, used + 2
            else:
                entries[used] = count
                _merge(built, first, own, entries[shorter + 1 :][: count - own], entries[used + 1 :][:count])
                used += count + 1
        made.places[state] = place_of[first] if count > 1 else 2 * max(first, 0)


@inline
def _merge(built: Automaton, pattern: int, own: int, others: Ints, out: Ints) -> None:
    """Equal patterns are linked in ascending or in descending order."""
    descending, taken, next_own = own > 1 and built.following[pattern] < pattern, 0, len(others)
    for n in range(own):
        out[len(out) - 1 - n if descending else next_own + n], pattern = pattern, built.following[pattern]
    while taken < len(others):
        place = taken + next_own - len(others)
        if next_own < len(out) and out[next_own] < others[taken]:
            out[place], next_own = out[next_own], next_own + 1
        else:
            out[place], taken = others[taken], taken + 1


@inline
def hit(position: int, place: int) -> int:
    return uint64(position) << uint64(32) | uint64(place)


@leaf
def count_matches(entries: Ints, hits: Ints) -> int:
    total = 0
    for each in hits:
        total += abs(entries[uint32(each)])
    return total


@leaf
def write_matches(entries: Ints, following: Ints, hits: Ints, origin: int, starts: Ints, patterns: Ints) -> None:
    found = 0
    for each in hits:
        start, place = origin + int64(each >> uint64(32)), int64(uint32(each)) + 1
        count = entries[uintp(place - 1)]
        if 0 < count <= _AT_ONCE <= len(starts) - found:
            for n in range(_AT_ONCE):
                starts[uintp(found + n)], patterns[uintp(found + n)] = start, entries[uintp(place + n)]
        else:
            pattern = entries[place]
            for n in range(abs(count)):
                starts[found + n], patterns[found + n] = start, entries[place + n] if count > 0 else pattern
                pattern = following[pattern] if count < 0 else pattern
        found += abs(count)
