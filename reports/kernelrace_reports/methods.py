"""The methods paragraph of a run, from its provenance."""

from typing import NamedTuple

from kernelrace import Results
from kernelrace_reports.labels import counted

_WORTH_NAMING = ("numpy", "scipy", "llvmlite", "pyopencl")  # beside those that describe a backend


class Methods(NamedTuple):
    text: str
    commands: list[str]  # which reproduce the run


def methods(results: Results) -> Methods:
    origin, timed = results.provenance, [row for row in results.cells if row.rounds]
    machine = origin.machine
    sentences = [f"Measured with kernelrace {results.kernelrace} on {results.started[:10]}"]
    if {"cpu", "cores", "memory_gib", "system", "python"} <= machine.keys():
        sentences[0] += (
            ", on {cpu} ({cores} usable cores, {memory_gib} GiB, {system}) under Python {python}".format_map(machine)
        )
    if used := [f"{name} ({text})" for name, text in origin.backends.items() if any(r.backend == name for r in timed)]:
        sentences.append(f"The backends were {_listed(used)}")
    if libraries := [f"{n} {v}" for n, v in origin.libraries.items() if n in _WORTH_NAMING or " " in n or " " in v]:
        sentences.append(f"The libraries included {_listed(libraries)}")
    if origin.settings:
        sentences.append(f"The settings were {_listed([f'{name}={value}' for name, value in origin.settings.items()])}")
    if timed:
        rounds, threads = sorted(len(row.rounds) for row in timed), sorted({row.threads for row in timed})
        sampled, noisy = sum(row.checked == "sample" for row in timed), sum(bool(row.noisy) for row in timed)
        cold = sum(row.cold for row in timed)
        sentences += [
            f"Of {counted(len(results.cells), 'cell')}, {len(timed):,} agreed with an independent reference before and"
            " after timing, and only those have times"
            + (
                f" ({sampled:,} on a seeded sample of queries, with every reported result recomputed)"
                if sampled
                else ""
            ),
            f"Each was timed in {' to '.join(map(str, dict.fromkeys([rounds[0], rounds[-1]])))} interleaved rounds, in"
            f" shuffled order and separate processes, on at most {_listed(list(map(str, threads)), 'or')}"
            f" thread{'s' * (threads != [1])}, "
            + (
                "with warm caches"
                if not cold
                else f"with the caches cleared before each call in {counted(cold, 'cell')}"
            ),
            "A time is the median of the rounds' medians for one call, without compiling, set-up and copies outside the"
            " call",
            "Its 95% interval comes from the spread between rounds, with an allowance for drift between runs"
            + (f"; the rounds of {counted(noisy, 'cell')} left over 5% of doubt" if noisy else ""),
        ]
    if any(row.tuning for row in timed):
        sentences.append("Knobs were tuned by trying each declared setting, and the best was then timed afresh")
    if results.pending:
        sentences.append(f"The run was interrupted with {counted(len(results.pending), 'cell')} unfinished")
    if origin.commit:
        changes = ", with uncommitted changes" if origin.commit.endswith("-dirty") else ""
        sentences.append(f"The working folder was at commit {origin.commit[:12]}{changes}")
    if not origin.commands:
        sentences.append("The run was started from Python code, which no command stands for")
    return Methods(". ".join(sentences) + ".", origin.commands)


def _listed(items: list[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
