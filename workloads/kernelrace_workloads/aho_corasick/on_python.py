"""The scan as a plain loop."""

from collections.abc import Callable

from kernelrace import Device, Record
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.workload import AhoCorasick


@AhoCorasick.on("python")
def table(case: AhoCorasick, device: Device) -> Callable[[list[int]], Record]:
    built = automaton.build(case, device, automaton.Options())[0]
    cells = built.table.data  # a memoryview: as a list, a large table would take ten times the memory
    classes, first, following, lengths = device.upload((built.classes, built.first, built.following, built.lengths))

    def run(text: list[int]) -> Record:
        starts, patterns, cell = [], [], 0
        for end, byte in enumerate(text, start=1):
            cell = cells[(cell & ~1) + classes[byte]]
            if cell & 1:
                pattern = first[cell // built.columns]
                while pattern != automaton.NONE:
                    starts.append(end - lengths[pattern])
                    patterns.append(pattern)
                    pattern = following[pattern]
        return Record(start=starts, pattern=patterns)

    return run
