import json

import numpy as np
import pytest

import kernelrace as kr
from kernelrace.prediction import corpus, fitting
from kernelrace.race.runner import new_results
from kernelrace.results import Row, Source
from kernelrace_workloads.spmv.workload import Spmv
from support import kernelrace

COSTS = {"csr": ("entries", 1e-9), "ell": ("ell_slots", 4e-10)}


@pytest.fixture(scope="module")
def results():
    """Times by a known law, with 1% of noise. Each matrix has a twin."""
    made, rng = new_results({}, None), np.random.default_rng(0)
    for n in range(40):
        kind = ["uniform", "banded", "power-law"][n % 3]
        features = Spmv(matrix=f"gen:{kind},rows={int(50 * 1.16**n)}").features()
        for twin, (variant, (work, cost)) in ((twin, each) for twin in "ab" for each in COSTS.items()):
            times = (1e-6 + cost * features[work]) * rng.lognormal(0, 0.01, 3)
            labels = {
                "workload": "spmv",
                "case": f"matrix=m{n}{twin}.mtx",
                "backend": "numba",
                "threads": 1,
                "unit": "u",
            }
            measured = {"status": "verified", "median_s": np.median(times), "rounds": times[:, None].tolist()}
            inputs = {"matrix": Source(hash=f"{n}{twin}")}
            made.cells.append(
                Row(id=f"{n}{twin}{variant}", variant=variant, features=features, inputs=inputs, **labels, **measured)
            )
    return made


@pytest.fixture(scope="module")
def model(results):
    return kr.train(results, method="costs")


def test_the_features_of_a_small_matrix():
    found = Spmv(matrix=[[1, 0, 0, 1, 1], [0, 1, 0, 0, 0], [0, 0, 0, 0, 0], [1, 0, 1, 0, 0]]).features()
    expected = {"entries": 6, "rows": 4, "mean_gap": 2, "mean_length": 1.5, "length_deviation": 1.25**0.5}
    expected |= {"ell_slots": 12, "ell_fill": 2, "hyb_slots": 8, "hyb_coo_entries": 1}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_run_records_the_features():
    assert kr.run("spmv", matrix=np.eye(3), backends="scipy").cells[0].features["entries"] == 3


def test_every_method_beats_the_baseline_on_a_known_law(results):
    found = kr.evaluate(results)
    errors = found.errors["mean"].xs("csr", level="variant").droplevel([0, 1])
    assert errors["noise floor"] < errors["costs"] < 0.02
    assert max(errors["svr"], errors["mlp"]) < errors["baseline"] / 2
    assert found.choices.lost.xs("costs", level="method").item() < 0.01


def test_the_fastest_samples_see_through_a_busy_neighbour(results):
    busy, rng = results.model_copy(deep=True), np.random.default_rng(0)
    for row in busy.cells:
        row.rounds = [[row.median_s * slowed] for slowed in (1, *rng.choice([1, 1.8], 4))]
    usual, quiet = (
        kr.evaluate(busy, holdout="m1*", fastest=each).errors["mean"].groupby("method").mean() for each in (False, True)
    )
    assert min(usual["costs"], usual["noise floor"]) > 0.1
    assert quiet["costs"] < 0.05
    advice = kr.predict(kr.train(busy, method="baseline", fastest=True), "spmv", matrix="gen:banded,rows=777")
    assert "fastest sample" in advice.warnings[-1]


def test_no_twin_of_a_held_out_case_is_trained_on(results, monkeypatch):
    seen = []
    monkeypatch.setattr(fitting, "METHODS", {"spy": lambda *given: seen.append(given[0]) or fitting.baseline(*given)})
    assert set(kr.evaluate(results, holdout="m7a").cells.case) == {"matrix=m7a.mtx"}
    gathered = corpus.gather([results])
    held = gathered.features[gathered.named(["m7b"])]
    assert [(features == held).all(axis=1).any() for features in seen] == [False, False]


def test_the_study_leaves_out_what_ell_pads_too_much(results):
    sizes = [
        [len(series.cases) for series in corpus.gather([results], study).series.values()] for study in (False, True)
    ]
    assert sizes[0] == [80, 80] and sizes[1][0] == 80 > sizes[1][1]  # noqa: PT018


def test_advice_survives_its_file(model, tmp_path):
    model.save(tmp_path / "m")
    advice = kr.predict(tmp_path / "m", "spmv", matrix="gen:banded,rows=777")
    assert advice == kr.predict(model, "spmv", matrix="gen:banded,rows=777")
    assert (advice.best.variant, advice.warnings) == ("ell", [])
    assert advice.best.low_s < 1e-6 + 4e-10 * 777 * 11 < advice.best.high_s
    assert kr.predict(model, "spmv", matrix="gen:power-law,rows=777").best.variant == "csr"


def test_it_says_when_it_is_out_of_its_depth(model):
    warnings = kr.predict(model.model_copy(update={"machine": {"cpu": "Z80"}}), "spmv", matrix=np.eye(2)).warnings
    assert "outside what the model was trained on, in entries" in warnings[0]
    assert "another machine: Z80" in warnings[1]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored.update(version=2), "needs a newer"),
        (lambda stored: stored.update(format="other"), "not a kernelrace model"),
        (lambda stored: stored["features"].pop(), "damaged model"),
        (lambda stored: stored["fitted"][0]["curve"]["layers"][0]["weights"].pop(), "damaged model"),
    ],
)
def test_a_damaged_model_is_named(model, write, damage, message):
    damage(stored := model.model_dump())
    with pytest.raises(kr.InputError, match=message):
        kr.load_model(write("m", json.dumps(stored)))


def test_too_few_cases(results):
    with pytest.raises(kr.InputError, match="too few cases"):
        kr.train(results.model_copy(update={"cells": results.cells[:20]}))


def test_the_commands(results, tmp_path):
    results.save(tmp_path / "r.json")
    assert "svr" in kernelrace("predict", "train", "r.json", "--out", "m", "--method", "svr", cwd=tmp_path).stdout
    assert "Use: numba csr" in kernelrace("predict", "m", "spmv", "matrix=gen:power-law,rows=900", cwd=tmp_path).stdout
    done = kernelrace("predict", "evaluate", "r.json", "--holdout", "m7a,m9*", "--plot", "e.svg", cwd=tmp_path)
    assert "time lost" in done.stdout
    assert "noise floor" in (tmp_path / "e.svg").read_text()


def test_one_odd_time_does_not_price_a_rare_feature():
    features = np.column_stack([np.arange(1.0, 41) * 1000, np.arange(40) == 39])
    seconds = features[:, 0] * 1e-9 * (1 + features[:, 1])
    curve = fitting.costs(features, seconds, np.arange(40), [0])
    assert curve(np.array([[40_000.0, 1000]]))[0] < 2e-4
