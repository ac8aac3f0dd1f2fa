"""Loading cases, and leaving each in a file from which every cell gets its own untouched copy."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import fingerprints
from kernelrace.errors import InputError, describe
from kernelrace.generators import Generated
from kernelrace.inputs import as_source
from kernelrace.provenance import Scalar, without_home
from kernelrace.race.parcels import store
from kernelrace.results import Source
from kernelrace.suite import CaseSpec, Selection
from kernelrace.workload import Workload

_SHORT_HASH = 8


@dataclass(frozen=True)
class StagedCase:
    """What planning and reporting need to know of a case, without its inputs in memory."""

    workload: type[Workload]
    name: str
    given: dict[str, str]
    selection: Selection
    file: Path
    digest: str
    scalars: dict[str, Scalar]
    sources: dict[str, Source]
    work: dict[str, float]
    operations: float
    features: dict[str, float]


def stage(specs: Iterable[CaseSpec], folder: Path) -> list[StagedCase]:
    """Load every case now, so that bad input is refused before anything is timed."""
    cases = [_stage(spec, folder / f"case-{number}") for number, spec in enumerate(specs)]
    contents = Counter((workload, name) for workload, name, _ in {(c.workload, c.name, c.digest) for c in cases})
    return [
        dataclasses.replace(case, name=f"{case.name} [{case.digest[:_SHORT_HASH]}]")
        if contents[case.workload, case.name] > 1  # files of one name from two folders
        else case
        for case in cases
    ]


def _stage(spec: CaseSpec, file: Path) -> StagedCase:
    try:
        case = spec.workload(**spec.given)
        work, operations = case.work(), float(case.operations())
        features = {name: float(value) for name, value in case.features().items()}
        if not all(0 <= value < np.inf for value in features.values()):
            raise InputError(f"the features of {case.name} must be finite and not negative: {features}")
        store(case, file)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{spec.workload.name} cannot load its case: {describe(error)}") from error
    values = {name: getattr(case, name) for name in case.declared_fields}
    parameters = [name for name, field in case.declared_fields.items() if field.input is None]
    given = {n: without_home(_label(case, n, spec.given[n])) for n in values if spec.given.get(n) is not None}
    hashes = {name: fingerprints.of_value(value) for name, value in values.items()}
    scalars = [name for name in parameters if isinstance(values[name], Scalar)]
    sources = {
        name: _source(case, name, spec.given.get(name), hashes[name])
        for name in values
        if name not in scalars and values[name] is not None and not isinstance(values[name], Path)
    }
    return StagedCase(
        workload=spec.workload,
        name=spec.name or " ".join(f"{name}={text}" for name, text in given.items()) or "default",
        given=given,
        selection=spec.selection,
        file=file,
        digest=fingerprints.of_value(tuple(hashes.items())),
        scalars={name: as_scalar(values[name]) for name in scalars},
        sources=sources,
        work=work,
        operations=operations,
        features=features,
    )


def _source(case: Workload, name: str, given: Any, digest: str) -> Source:
    field = case.declared_fields[name]
    source = as_source(field.default if given is None else given) if field.input else None
    if isinstance(source, Generated):
        return Source(hash=digest, origin=str(source), seed=source.seed(name))
    return Source(hash=digest, origin=source.name if source else None)


def _label(case: Workload, name: str, given: Any) -> str:
    """A value as it appears in a case's name: stable, and without its folder."""
    value = getattr(case, name)
    if case.declared_fields[name].input is not None and (source := as_source(given)) is not None:
        return source.name if isinstance(source, Path) else str(source)
    if isinstance(value, Path):
        return value.name
    if isinstance(value, Scalar) or (isinstance(value, tuple) and all(map(np.isscalar, value))):
        return str(value)
    shape = "x".join(map(str, getattr(value, "shape", ()))) or type(value).__name__
    return f"{shape}:{fingerprints.of_value(value)[:_SHORT_HASH]}"


def as_scalar(value: Any) -> Scalar:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float | None) else without_home(str(value))
