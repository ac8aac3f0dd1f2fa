"""The join on Numba."""

import numpy as np

from kernelrace import Device
from kernelrace_workloads.dtw_join.on_numba import cascade, exact, textbook
from kernelrace_workloads.dtw_join.on_numba.sharing import Method, Run, join
from kernelrace_workloads.dtw_join.on_numba.tasks import Job, Task
from kernelrace_workloads.dtw_join.workload import DtwJoin


def _brute(job: Job, task: Task) -> Method:
    space = exact.space(job, task)
    return Method(lambda begin, end: exact.sift(job, task, space, begin, end))


def _cascade(job: Job, task: Task) -> Method:
    space = exact.space(job, task)
    state = cascade.state(job, task, space.queries)
    return Method(
        lambda begin, end: cascade.sift(job, task, *state, begin, end),
        lambda pairs: exact.recheck(job, task, space, *pairs),
    )


def _textbook(job: Job, task: Task) -> Method:
    query, window, row = np.empty((3, job.plan.lengths[task.numbers[-1]] + 1))
    return Method(lambda begin, end: textbook.sift(job, task, begin, end, query, window, row))


@DtwJoin.on("numba")
def auto(case: DtwJoin, device: Device) -> Run:
    """Bounds pay unless most windows are in the answer anyway."""
    most = case.threshold == np.inf or 2 * (case.top or 0) >= case.windows().max()
    return join(case, device, _brute if most else _cascade, prunes=not most, tuned=True)


@DtwJoin.on("numba", pace=4e9)
def brute(case: DtwJoin, device: Device) -> Run:
    return join(case, device, _brute)


@DtwJoin.on("numba")
def pruned(case: DtwJoin, device: Device) -> Run:
    return join(case, device, _cascade, prunes=True)


@DtwJoin.on("numba", threaded=False, pace=4e8)
def sequential(case: DtwJoin, device: Device) -> Run:
    return join(case, device, _textbook)
