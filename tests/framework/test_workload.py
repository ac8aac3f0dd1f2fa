import functools

import numpy as np
import pytest

import kernelrace as kr


class Scale(kr.Workload):
    name = "scale"
    weights: kr.Array
    x: kr.PerCall[kr.Array] = kr.derived(lambda case: np.ones(len(case.weights)))
    factor: int = 1

    @functools.cached_property
    def total(self):
        return self.x.sum()


@Scale.on("numpy", knobs={"extra": (0, 1)})
def first_declared(case, device, extra):
    return lambda x: case.weights * x * case.factor + extra


@Scale.on("python")
def lists(case, device):
    return lambda x: x


def test_defaults_fall_to_the_first_declared_backend_and_variant():
    assert kr.solve(Scale, weights=[1, 2], factor="3", knobs={"extra": "1"}).tolist() == [4, 7]


def test_a_job_is_not_reached_by_later_changes_to_its_inputs():
    weights = np.array([1.0, 2.0])
    job = kr.prepare(Scale, weights=weights)
    weights[:] = 0
    assert job(x=[2, 2]).tolist() == [2, 4]


def test_new_values_drop_what_was_cached_from_the_old():
    case = Scale(weights=[1, 2])
    assert (case.total, case.with_values({"x": [5, 5]}).total) == (2, 10)


def test_generators_are_seeded_and_differ_between_fields():
    one, two = (Scale(weights="gen:normal,rows=3", x=kr.generated("normal", rows=3)) for _ in range(2))
    assert one.weights.tolist() == two.weights.tolist() != one.x.tolist()
    assert (
        Scale(weights="gen:normal,rows=3,seed=7").weights.tolist() == np.random.default_rng(7).normal(size=3).tolist()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": None}, "needs the field 'weights'"),
        ({"facter": 1}, "Did you mean 'factor'"),
        ({"factor": 1.5}, "factor: .*integer"),
        ({"weights": "gen:norml"}, "Did you mean 'normal'"),
        ({"weights": "gen:normal"}, "weights: rows: Missing"),
        ({"weights": "gen:normal,row=3"}, "Did you mean 'rows'"),
        ({"weights": "gen:normal,3"}, "key=value"),
        ({"weights": "gen:normal,rows=99999999999999"}, "GB"),
        ({"weights": np.ma.masked_equal([1, 2], 2)}, r"\[1\] is masked"),
        ({"backend": "nump"}, "Did you mean 'numpy'"),
        ({"backend": "scipy"}, "no implementation"),
        ({"variant": "fast"}, "Known: first-declared"),
        ({"threads": 0}, "threads"),
        ({"knobs": {"extr": 1}}, "Did you mean 'extra'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(kr.InputError, match=message):
        kr.solve(Scale, **{"weights": [1]} | arguments)


def test_a_job_takes_per_call_fields_only():
    with pytest.raises(ValueError, match="prepare a new job"):
        kr.prepare(Scale, weights=[1])(factor=2)


def test_a_field_may_not_hide_a_method():
    with pytest.raises(kr.InputError, match="another name"):
        type("Clash", (kr.Workload,), {"__annotations__": {"work": int}})
