"""Every match, with no automaton: at each start, narrow the sorted patterns down by bisection."""

from itertools import pairwise

import numpy as np
from numba import int64

from kernelrace import Record
from kernelrace_backends.numba.jit import jit, leaf
from kernelrace_workloads.aho_corasick.inputs import Patterns
from kernelrace_workloads.arrays import Bytes, Ints


def find_all(patterns: Patterns, text: Bytes, ignore_case: bool) -> Record:
    content, haystack = patterns.content.tobytes(), text.tobytes()
    if ignore_case:
        content, haystack = content.lower(), haystack.lower()  # on bytes, this folds A to Z only
    edges = np.append(0, patterns.ends)
    words = [content[start:end] for start, end in pairwise(edges.tolist())]
    order = np.array(sorted(range(len(words)), key=words.__getitem__))
    letters, text = (np.frombuffer(data, np.uint8) for data in (content, haystack))
    start, rank = _search(letters, text, edges[:-1][order], np.diff(edges)[order]).reshape(-1, 2).T
    by_place = np.lexsort((order[rank], start))
    return Record(start=start[by_place], pattern=order[rank][by_place])


@leaf
def _first_at_least(content: Bytes, begins: Ints, low: int, high: int, depth: int, byte: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if content[begins[middle] + depth] < byte:
            low = middle + 1
        else:
            high = middle
    return low


@jit
def _search(content: Bytes, text: Bytes, begins: Ints, lengths: Ints) -> Ints:
    """The start of each match, and the pattern's place in sorted order, in turn."""
    found: list[int] = []
    for start in range(len(text)):
        low, high, depth = 0, len(begins), 0  # the patterns that begin with the `depth` bytes read
        while low < high and start + depth < len(text):
            byte = int64(text[start + depth])
            low = _first_at_least(content, begins, low, high, depth, byte)
            high = _first_at_least(content, begins, low, high, depth, byte + 1)
            depth += 1
            while low < high and lengths[low] == depth:
                found.extend((start, low))
                low += 1
    return np.array(found, np.int64)
