"""The ways to fit a curve. Each sees only the cases that it is given, for scaling and tuning too."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from kernelrace.errors import InputError
from kernelrace.prediction.corpus import Corpus, Series
from kernelrace.prediction.curves import Array, Curve, Layer

FOLDS = 5
_FEWEST_CASES = 8  # that must have a feature for it to get a cost, or one odd time would set that for all
Method = Callable[[Array, Array, Array, list[int]], Curve]  # takes features, seconds, families and published columns


def _proportional(features: Array, seconds: Array, work: int) -> Curve:
    costs = np.zeros(1 + features.shape[1])
    costs[[0, 1 + work]] = np.median(seconds / (1 + features[:, work]))
    return Curve(costs=costs.tolist())


def _additive(features: Array, seconds: Array) -> Curve:
    """Costs that are not negative, with the least relative error. Outliers count for less in each round."""
    terms, weights = np.column_stack([np.ones(len(features)), features]) / seconds[:, None], np.ones(len(features))
    terms *= np.count_nonzero(terms, axis=0) >= min(_FEWEST_CASES, len(terms))
    sizes = np.maximum(np.linalg.norm(terms, axis=0), 1e-300)
    for _ in range(8):
        costs = nnls(terms / sizes * weights[:, None], weights, maxiter=100 * len(sizes))[0] / sizes
        weights = np.maximum(np.abs(terms @ costs - 1), 0.03) ** -0.5
    costs[0] = max(costs[0], seconds.min() / 100)
    return Curve(costs=costs.tolist())


def _corrected(base: Curve, features: Array, seconds: Array, columns: list[int]) -> tuple[Curve, Array, Array]:
    """The curve so far, with standardised inputs and the logarithm of what it leaves to explain."""
    logs = np.log1p(features[:, columns])
    means, gains = logs.mean(0), 1 / np.maximum(logs.std(0), 0.05)
    curve = Curve(costs=base.costs, columns=columns, means=means.tolist(), gains=gains.tolist())
    return curve, (logs - means) * gains, np.log(seconds / base(features))


def _by_svr(base: Curve, features: Array, seconds: Array, families: Array, columns: list[int], most: float) -> Curve:
    """`most` is the greatest C to try. Errors count by their size, so a disturbed time hardly bends the rest."""
    curve, inputs, rest = _corrected(base, features, seconds, columns)
    grid = {"C": [most / 10, most], "gamma": [0.1 / len(columns), 1 / len(columns)]}
    search = GridSearchCV(SVR(epsilon=0.01), grid, scoring="neg_mean_absolute_error", cv=GroupKFold(3))
    best = search.fit(inputs, rest, groups=families).best_estimator_
    weights, stretch = np.zeros((len(inputs), 1)), best.gamma**0.5
    weights[best.support_] = best.dual_coef_.T
    layers = [
        Layer(activation="rbf", weights=(inputs * stretch).T.tolist()),
        Layer(activation="linear", weights=weights.tolist(), biases=best.intercept_.tolist()),
    ]
    return Curve.model_validate(dict(curve) | {"gains": [gain * stretch for gain in curve.gains], "layers": layers})


def baseline(features: Array, seconds: Array, families: Array, published: list[int]) -> Curve:
    return _proportional(features, seconds, published[0])


def svr(features: Array, seconds: Array, families: Array, published: list[int]) -> Curve:
    return _by_svr(_proportional(features, seconds, published[0]), features, seconds, families, published, 30)


def mlp(features: Array, seconds: Array, families: Array, published: list[int]) -> Curve:
    curve, inputs, rest = _corrected(_proportional(features, seconds, published[0]), features, seconds, published)
    net = MLPRegressor(hidden_layer_sizes=[32], solver="lbfgs", alpha=0.1, max_iter=500, random_state=0).fit(
        inputs, rest
    )
    parts = zip(("relu", "linear"), net.coefs_, net.intercepts_, strict=True)
    layers = [
        Layer.model_validate({"activation": kind, "weights": w.tolist(), "biases": b.tolist()}) for kind, w, b in parts
    ]
    return Curve.model_validate(dict(curve) | {"layers": layers})


def costs(features: Array, seconds: Array, families: Array, published: list[int]) -> Curve:
    """Ours: a cost for each unit of every feature, which leaves little for an SVR to correct."""
    return _by_svr(_additive(features, seconds), features, seconds, families, list(range(features.shape[1])), 1)


METHODS: dict[str, Method] = {"baseline": baseline, "svr": svr, "mlp": mlp, "costs": costs}


def fit(method: str, corpus: Corpus, series: Series, chosen: Array) -> Curve:
    cases = series.cases[chosen]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return METHODS[method](corpus.features[cases], series.seconds[chosen], corpus.families[cases], series.published)


def folds(corpus: Corpus) -> list[Array]:
    """Which cases each fold tests. They are the same for every contender, and never divide a family."""
    fold_of = np.random.default_rng(0).permutation(corpus.families.max() + 1)[corpus.families] % FOLDS
    return [fold_of == fold for fold in range(FOLDS)]


def unseen(method: str, corpus: Corpus, series: Series, tests: list[Array]) -> Array:
    """The time of each tested cell, by a curve that saw none of its family. NaN for the rest."""
    predicted = np.full(len(series.cases), np.nan)
    for test in tests:
        tested, training = test[series.cases], ~np.isin(corpus.families[series.cases], corpus.families[test])
        if len(set(corpus.families[series.cases[training]])) < FOLDS:
            raise InputError("too few cases are left to train on")
        if tested.any():
            predicted[tested] = fit(method, corpus, series, training)(corpus.features[series.cases[tested]])
    return predicted
