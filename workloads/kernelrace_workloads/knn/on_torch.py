"""torch's matrix product and `topk`, in float32."""

from collections.abc import Callable
from typing import Any

import torch

from kernelrace import Device, Record
from kernelrace_workloads.knn.workload import Knn

PAIRS_AT_ONCE = {"cpu": 1 << 24, "cuda": 1 << 28}


@Knn.on("torch", precision="float32")
def topk(case: Knn, device: Device) -> Callable[[Any], Record]:
    def prepared(points: Any) -> Any:
        return torch.nn.functional.normalize(points.float(), eps=1e-30) if case.metric == "cosine" else points.float()

    train = prepared(device.upload(case.train))
    norms = train.square().sum(1)

    def nearest(block: Any) -> tuple[Any, Any]:
        if case.metric == "manhattan":
            return torch.cdist(block, train, p=1).topk(case.k, largest=False)
        if case.metric == "cosine":
            found, index = (block @ train.T).topk(case.k)
            return 1 - found, index
        found, index = torch.addmm(norms, block, train.T, alpha=-2).topk(case.k, largest=False)
        return (found + block.square().sum(1, keepdim=True)).clamp(min=0).sqrt(), index

    def run(queries: Any) -> Record:
        blocks = prepared(queries).split(max(1, PAIRS_AT_ONCE[train.device.type] // len(train)))
        distance, index = map(torch.cat, zip(*map(nearest, blocks), strict=True))
        return Record(index=index, distance=distance)

    return run
