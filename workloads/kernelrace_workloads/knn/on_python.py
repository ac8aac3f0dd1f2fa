"""kNN as plain loops over lists."""

import heapq
import math
from collections.abc import Callable

from kernelrace import Device, Record
from kernelrace_workloads.knn.workload import Knn

Point = list[float]


def euclidean(p: Point, q: Point) -> float:
    total = 0.0
    for a, b in zip(p, q, strict=True):
        total += (a - b) * (a - b)
    return math.sqrt(total)


def manhattan(p: Point, q: Point) -> float:
    total = 0.0
    for a, b in zip(p, q, strict=True):
        total += abs(a - b)
    return total


def cosine(p: Point, q: Point) -> float:
    product = 0.0
    for a, b in zip(p, q, strict=True):
        product += a * b
    norms = math.hypot(*p) * math.hypot(*q)
    return min(2.0, max(0.0, 1 - product / norms)) if norms else 1.0


@Knn.on("python")
def by_query(case: Knn, device: Device) -> Callable[[list[Point]], Record]:
    train = device.upload(case.train)
    distance = {"euclidean": euclidean, "manhattan": manhattan, "cosine": cosine}[case.metric]

    def run(queries: list[Point]) -> Record:
        answer = Record(index=[], distance=[])
        for query in queries:
            nearest = heapq.nsmallest(case.k, ((distance(query, point), n) for n, point in enumerate(train)))
            answer.distance.append([found for found, _ in nearest])
            answer.index.append([n for _, n in nearest])
        return answer

    return run
