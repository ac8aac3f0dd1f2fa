import json

import pytest

import kernelrace as kr
from kernelrace.display import seconds
from kernelrace.reporting import request
from kernelrace_reports import Document
from reports.made_up import results, row
from support import kernelrace

RUN = results(
    *(
        row("small", who, time)
        for who, time in {"py/a": 0.008, "nb/a": 0.002, "nb/b": 0.00201, "cuda": "unavailable"}.items()
    ),
    *(row("large", who, time) for who, time in {"py/a": 0.032, "nb/a": 0.008, "nb/b": 0.001}.items()),
    *(row("huge", who, time) for who, time in {"py/a": "skipped", "nb/a": 0.1, "nb/b": "mismatch"}.items()),
)


def table(*runs, kind=None, **view):
    (only,) = Document(request(runs or [RUN], [kind] if kind else [], **view)).tables()
    return only


def texts(*runs, **view):
    return {" ".join(labels).strip(): [e.text for e in entries] for labels, entries in table(*runs, **view).lines()}


def test_cases_go_down_with_statuses_and_a_mean_over_the_shared_ones():
    assert table().title == "w: time per call (ms)"
    assert texts() == {
        "small": ["8.00", "2.00", "2.01", "unavailable"],
        "large": ["32.0", "8.00", "1.00", "not run"],
        "huge": ["skipped", "100", "mismatch", "not run"],
        "geometric mean": ["16.0", "4.00", "1.42", "none"],
    }


def test_winners_and_ties():
    marks = [[(e.best, e.tied) for e in entries[:3]] for _, entries in table().lines()]
    assert marks[0] == [(False, False), (True, True), (True, True)]
    assert marks[1] == marks[3] == [(False, False), (False, False), (True, False)]
    assert not any(best for best, _ in marks[2])


def test_other_arrangements():
    assert texts(rows="backend,variant", where="case!=huge")["nb b"] == ["2.01", "1.00", "1.42"]
    assert texts(baseline="py", where=["backend=nb", "median_s<0.05"])["large"] == ["4.00", "32.0"]
    assert texts(baseline="nb")["large"][:3] == ["0.0312", "0.125", "1.00"]
    assert texts(value="speed-up", baseline="py/a")["huge"][1] == "no baseline"
    assert texts(value="throughput", where="case=l*")["large"] == ["0.0312", "0.125", "1.00"]
    assert texts(value="whole_s", where="case=large")["large"] == ["64.0", "16.0", "2.00"]


def test_a_title_names_only_the_baselines_of_its_workload():
    run = results(row("c", "py/a", 2), row("c", "nb/a", 1), row("c", "lib/a", 3, workload="other"))
    assert table(run, baseline="py,lib", where="workload=w").title == "w: speed-up over py"


def test_cells_are_told_apart_and_never_averaged():
    assert [column[-1] for column in table(columns="backend", where="backend=nb").frame.columns] == ["a", "b"]
    other, again = results(row("small", "py/a", 0.004), cpu="Xeon"), results(row("small", "py/a", 0.006))
    assert [column[0] for column in table(RUN, other, where="backend=py").frame.columns] == ["Zen", "Xeon"]
    assert texts(RUN, again, where=["backend=py", "case=small"]) == {"small": ["8.00", "6.00"]}
    changed = results(row("small", "nb/a", 0.006, inputs={"x": {"hash": "1"}}))
    assert sum(name.startswith("small [") for name in texts(RUN, changed)) == 2


def test_break_even():
    run = results(
        row("c", "s/csr", 0.003),
        row("c", "n/ell", 0.001, prepare_s=0.019, compile_s=0.1),
        row("c", "n/coo", 0.004, prepare_s=0.001),
        row("c", "n/hyb", 0.00301, prepare_s=0.001),
    )
    found = {name: line[2:] for name, line in texts(run, kind="break-even").items()}
    assert found == {"c n ell": ["10", "60"], "c n coo": ["never"] * 2, "c n hyb": ["tie"] * 2}


def test_overtaking_is_interpolated_within_a_generators_sweep():
    def swept(who, size, time):
        given = {"x": f"gen:normal,rows={size}", "y": f"gen:normal,rows={2 * size}"}
        return row(f"{size}", who, time, given=given)

    run = results(
        *(swept("a/v", n, n * 1e-6) for n in (1, 100, 10_000)), *(swept("b/v", n, 1e-3) for n in (1, 100, 10_000))
    )
    assert texts(run, kind="overtaking", baseline="a") == {"b v": ["1,000 (100 to 10,000)"] * 2}


def test_scaling_and_roofline():
    run = results(row("c", "numba/v", 0.001), row("c", "numba/v", 0.000625, 2), row("c", "numba/v", "timeout", 4))
    assert texts(run, kind="scaling") == {"c numba v": ["1.00 ms", "1.60x", "80%", "timeout", "timeout"]}
    assert texts(run, kind="roofline")["c numba v 1"] == ["1.00", "4.00", "0.250", "50%", "50%"]


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ({"rows": "cse"}, "Did you mean 'case'"),
        ({"baseline": "nb/c"}, "unknown baseline"),
        ({"where": "backend=x"}, "no cell has"),
        ({"where": "backend"}, "write a condition"),
        ({"value": "variant"}, "is text"),
        ({"kind": "scaling"}, "several numbers of threads"),
        ({"colums": "a"}, "Did you mean 'columns'"),
    ],
)
def test_bad_requests(view, message):
    with pytest.raises(kr.InputError, match=message):
        table(**view)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"version":1', '"version":2'), "newer kernelrace"),
        (lambda text: text.replace('"median_s":0.008', '"median_s":-1'), "damaged"),
        (lambda text: json.dumps([text]), "not a kernelrace"),
    ],
)
def test_a_damaged_file_gets_a_message(write, damage, message):
    done = kernelrace("report", write("r.json", damage(RUN.model_dump_json())))
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.parametrize(("value", "text"), [(0.00099996, "1.00 ms"), (123.4, "123 s"), (4.2e-8, "42.0 ns")])
def test_seconds(value, text):
    assert seconds(value) == text
