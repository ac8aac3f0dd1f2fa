"""The automaton as a state transition table, built on the host for every backend in linear time.

A cell holds the offset of the next state's row, and in its lowest bit whether a pattern ends there, so a step
is `cell = table[(cell & ~1) + classes[byte]]`. States are numbered breadth first, which puts the shallow ones,
where a scan spends most of its time, next to each other.
"""

from typing import NamedTuple

import numpy as np

from kernelrace import Device, InputError, Unsupported, require_memory
from kernelrace_backends.numba.jit import jit
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from kernelrace_workloads.arrays import Bytes, Ints

NONE = -1


class Automaton(NamedTuple):
    table: Ints  # [state, class], flat
    classes: Bytes  # each byte's column
    columns: int  # an even number, which leaves the lowest bit of an offset free
    counts: Ints  # how many patterns end in each state
    first: Ints  # the longest of them
    following: Ints  # for each pattern, the next that ends wherever it does
    lengths: Ints
    overlap: int  # the longest pattern less one: what a chunk must read before its own part

    def chunk_size(self, chosen: int, usual: int) -> int:
        """The knob `chunk`, where 0 stands for `usual`, or more if the overlap would be over an eighth of it."""
        if chosen < 0:
            raise InputError(f"chunk must be a number of bytes, or 0 to have it chosen, not {chosen}")
        return chosen or max(usual, 8 * self.overlap)


def require_room(matches: int) -> None:
    require_memory(32 * matches, f"an answer of {matches:,} matches")


def build(case: AhoCorasick, device: Device, compact: bool = False) -> Automaton:
    """With 256 columns, or if `compact` with one for each byte that the patterns use and one for the rest."""
    classes = np.arange(256, dtype=np.uint8)
    if case.ignore_case:
        classes[ord("A") : ord("Z") + 1] += ord("a") - ord("A")
    if compact:
        uses = np.bincount(classes[case.patterns.content], minlength=256)
        by_use = np.argsort(np.argsort(-uses, kind="stable"))  # common bytes share a cache line
        classes = np.minimum(by_use, np.count_nonzero(uses))[classes].astype(np.uint8)
    columns = (int(classes.max()) + 2) // 2 * 2
    lengths = case.patterns.lengths.astype(np.int32)
    children, labels, first, following = _trie(classes[case.patterns.content], case.patterns.ends, lengths)
    cells = len(labels) * columns
    if cells >= 2**32:
        raise Unsupported(f"a table of {len(labels):,} states by {columns} columns is past 32-bit offsets")
    require_memory(4 * cells, f"a table of {len(labels):,} states by {columns} columns")
    device.note(states=len(labels), table_bytes=4 * cells)
    table = np.empty((len(labels), columns), np.uint32)
    counts = _fill(table, children, labels, first, following)
    return Automaton(table.ravel(), classes, columns, counts, first, following, lengths, int(lengths.max()) - 1)


@jit
def _trie(content: Bytes, ends: Ints, lengths: Ints) -> tuple[Ints, Bytes, Ints, Ints]:
    """Each state deals the patterns that reach it to its children, which are `children[s]` to `children[s + 1]`.

    A pattern is always on one list, linked through `following`: that of the state it has reached or ends in.
    """
    most = len(content) + 1
    children, labels, first = np.empty(most + 1, np.int32), np.zeros(most, np.uint8), np.empty(most, np.int32)
    following = np.arange(1, len(ends) + 1).astype(np.int32)
    following[-1], first[0] = NONE, 0
    child_of = np.zeros(256, np.int64)  # valid only if it is among this state's children
    states, state, depth, level_end = 1, 0, 0, 1
    while state < states:
        if state == level_end:
            depth, level_end = depth + 1, states
        children[state] = states
        pattern, first[state] = first[state], NONE
        while pattern != NONE:
            target = state
            if lengths[pattern] > depth:
                label = content[ends[pattern] - lengths[pattern] + depth]
                if child_of[label] < children[state]:
                    child_of[label], labels[states], first[states] = states, label, NONE
                    states += 1
                target = child_of[label]
            rest = following[pattern]
            following[pattern], first[target] = first[target], pattern
            pattern = rest
        state += 1
    children[states] = states
    return children[: states + 1], labels[:states], first[:states].copy(), following


@jit
def _fill(table: Ints, children: Ints, labels: Bytes, first: Ints, following: Ints) -> Ints:
    """A row is its failure state's row with its own children written over it. Returns `counts`.

    Each state's list of patterns is joined to its failure state's, so suffixes take no more memory.
    """
    states, columns = table.shape
    failure, counts = np.zeros(states, np.uint32), np.zeros(states, np.int32)
    table[0] = 0
    for state in range(states):
        row, inherited = table[state], table[failure[state]]
        for column in range(columns):
            row[column] = inherited[column]
        for child in range(children[state], children[state + 1]):
            suffix = failure[child] = row[labels[child]] // np.uint32(columns)
            pattern, last, count = first[child], NONE, counts[suffix]
            while pattern != NONE:
                pattern, last, count = following[pattern], pattern, count + 1
            if last == NONE:
                first[child] = first[suffix]
            else:
                following[last] = first[suffix]
            counts[child] = count
            row[labels[child]] = child * columns + (count > 0)
    return counts
