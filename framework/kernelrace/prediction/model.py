"""A model: training it, its file, and its advice. The file is JSON, so opening one runs no code."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import PositiveFloat, ValidationError, model_validator

from kernelrace import provenance
from kernelrace.errors import InputError, first_complaint, unknown
from kernelrace.jobs import find_workload
from kernelrace.prediction.curves import Curve, Stored
from kernelrace.readers.files import read_text, reading, write_whole
from kernelrace.reporting import Location
from kernelrace.results import Results
from kernelrace.workload import Workload

FORMAT, VERSION = "kernelrace-model", 1
LEEWAY = 1.25  # times the range of a feature in training, within which a case is not called outside


class Fitted(Stored):
    backend: str
    variant: str
    threads: int
    setting: str
    method: str
    curve: Curve
    interval: tuple[PositiveFloat, PositiveFloat]  # true over predicted time, for 95% of the cases that it had not seen
    least: list[float]  # of each feature in training
    most: list[float]


class Expected(NamedTuple):
    backend: str
    variant: str
    threads: int
    setting: str
    seconds: float
    low_s: float
    high_s: float
    outside: list[str]  # the features that lie outside those of its training


class Advice(NamedTuple):
    expected: list[Expected]  # fastest first
    warnings: list[str]

    @property
    def best(self) -> Expected:
        return self.expected[0]


class Model(Stored):
    format: Literal["kernelrace-model"] = "kernelrace-model"
    version: int = VERSION
    workload: str
    machine: dict[str, provenance.Scalar]
    features: list[str]
    fastest: bool = False  # whether it learned each cell's fastest sample, and not its median
    fitted: list[Fitted]

    @model_validator(mode="after")
    def _fits_its_features(self) -> Self:
        sizes = {size for each in self.fitted for size in (len(each.least), len(each.most), len(each.curve.costs) - 1)}
        if sizes != {len(self.features)}:
            raise ValueError("its curves do not fit its features")
        return self

    def save(self, path: Location) -> None:
        write_whole(Path(path), self.model_dump_json())

    def predict(self, case: Workload) -> Advice:
        if case.name != self.workload:
            raise InputError(f"the model is of {self.workload}, not of {case.name}")
        found = case.features()
        if lacking := [name for name in self.features if name not in found]:
            raise InputError(
                f"the model needs the feature {lacking[0]}, which {case.name} no longer has: train it again"
            )
        expected = sorted(
            self._expected(np.array([found[name] for name in self.features], float)), key=lambda e: e.seconds
        )
        outside = list(dict.fromkeys(name for each in expected for name in each.outside))
        warnings = [f"The case lies outside what the model was trained on, in {', '.join(outside)}."] * bool(outside)
        here, there = ((machine.get("cpu"), machine.get("cores")) for machine in (provenance.machine(), self.machine))
        if here != there:
            warnings.append("The model is of another machine: {}, {} cores.".format(*there))
        if self.fastest:
            warnings.append("These are times with nothing else running: the model learned each cell's fastest sample.")
        return Advice(expected, warnings)

    def _expected(self, features: Any) -> Iterator[Expected]:
        for each in self.fitted:
            seconds, (low, high) = float(each.curve(features[None])[0]), each.interval
            beyond = ((1 + features) * LEEWAY < np.add(1, each.least)) | (1 + features > LEEWAY * np.add(1, each.most))
            outside = [self.features[n] for n in np.flatnonzero(beyond)]
            yield Expected(
                each.backend, each.variant, each.threads, each.setting, seconds, low * seconds, high * seconds, outside
            )


def train(*results: Results | Location, method: str | None = None, study: bool = False, fastest: bool = False) -> Model:
    """For each variant, backend and thread count: `method`, or else the one with the least cross-validated error."""
    from kernelrace.prediction import corpus as corpora
    from kernelrace.prediction import fitting

    if method and method not in fitting.METHODS:
        raise unknown("method", method, fitting.METHODS)
    corpus, fitted = corpora.gather(results, study, fastest), []
    for contender, series in corpus.series.items():
        tried = [method] if method else fitting.METHODS
        ratios = {name: series.seconds / fitting.unseen(name, corpus, series, fitting.folds(corpus)) for name in tried}
        best, seen = min(ratios, key=lambda name: np.abs(1 / ratios[name] - 1).mean()), corpus.features[series.cases]
        low, high = np.quantile(ratios[best], [0.025, 0.975], method="weibull")
        curve = fitting.fit(best, corpus, series, np.ones(len(seen), bool))
        ranges = {"interval": (min(low, 1), max(high, 1)), "least": seen.min(0).tolist(), "most": seen.max(0).tolist()}
        fitted.append(Fitted(**contender._asdict(), method=best, curve=curve, **ranges))
    return Model(
        workload=corpus.workload, machine=corpus.machine, features=corpus.names, fastest=fastest, fitted=fitted
    )


def load_model(path: Location) -> Model:
    with reading(Path(path)):
        try:
            stored = json.loads(read_text(Path(path)))
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise InputError("damaged, or not a model: it is not JSON") from None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError("not a kernelrace model. Make one with: kernelrace predict train RESULTS.json --out MODEL")
        if stored.get("version") != VERSION:
            raise InputError(f"format version {stored.get('version')} needs a newer kernelrace than this one")
        try:
            return Model.model_validate(stored)
        except ValidationError as error:
            raise InputError(f"damaged model: {first_complaint(error)}") from None


def predict(model: Model | Location, workload: str | type[Workload], /, **fields: Any) -> Advice:
    """Each variant's expected time for one case, without running it."""
    return (model if isinstance(model, Model) else load_model(model)).predict(find_workload(workload)(**fields))
