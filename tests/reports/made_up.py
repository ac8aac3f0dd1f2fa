"""Results with known times, for testing reports."""

from kernelrace.provenance import Peak, Provenance
from kernelrace.results import Results, Row

HOSTILE = [
    "<script>alert(1)</script>",
    "a|b_c_ *d* 50% #1 & $x^2$ @me",
    r"\input{/no/such} [1] ~",
    "=1+1",
    "данные 数据 α é",
    "_x",
]


def row(case, who, time, threads=1, **rest):
    """`time` may be a status."""
    backend, _, variant = who.partition("/")
    cell = {"id": f"{case}/{who}/{threads}", "workload": "w", "case": case, "backend": backend, "variant": variant}
    cell |= {"threads": threads, "unit": "GFLOP/s"}
    if isinstance(time, str):
        return Row(**cell | {"status": time, "reason": f"it was {time}"} | rest)
    times = {"median_s": time, "throughput": 1e-3 / time, "whole_s": 2 * time, "notes": {"GB/s": 4e-3 / time}}
    return Row(
        **cell | times | {"status": "verified", "rounds": [[time * (1 + n / 1000)] for n in range(-3, 4)]} | rest
    )


def results(*cells, cpu="Zen"):
    peak = Peak(cpu=(cpu, 2), backend="numba", device="d", host=True, threads=2, bandwidth=8, float32=200, float64=100)
    machine = {"cpu": cpu, "cores": 2, "memory_gib": 8, "system": "Linux", "python": "3.11"}
    origin = Provenance(machine=machine, peaks=[peak], commands=["kernelrace run 'a ``` b_c' --cold"])
    return Results(kernelrace="0.1", started="2027-01-01", provenance=origin, cells=list(cells))


def hostile():
    """Users' text in every place that takes any."""
    cells = [
        row(
            case,
            f"b/{variant}".replace("//", "/"),
            0.001 * (1 + n + m) / threads,
            threads,
            operations=10**n,
            workload=HOSTILE[0],
        )
        for n, case in enumerate(HOSTILE)
        for m, variant in enumerate(HOSTILE)
        for threads in (1, 2)
    ]
    return results(*cells, row(HOSTILE[0], "c/v", "error", reason=" ".join(HOSTILE) + "\x1b[2J", workload=HOSTILE[0]))
