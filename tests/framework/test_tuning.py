import time

import kernelrace as kr
from support import kernelrace


class Five(kr.Workload):
    def reference(self):
        return 5


@Five.on("python", knobs={"nap": (0.004, 0.001, 0.0), "unused": ("a", "b")})
def naps(case, device, nap, unused):
    return lambda: time.sleep(nap) or (5 if nap else 6)


def test_the_fastest_right_setting_is_timed_afresh_and_a_wrong_one_fails(tmp_path):
    out = tmp_path / "r.json"
    results = kr.run(Five, tune=True, knobs={"unused": "b"}, out=out)
    _, fast, wrong, best = results.cells
    assert [row.tuning for row in results.cells] == ["trial"] * 3 + ["best"]
    assert (best.knobs, best.id) == ({"nap": 0.001, "unused": "b"}, "five/default/python/naps/threads=1,tuning=best")
    assert best.rounds != fast.rounds
    assert results.failures == [wrong]
    table = kernelrace("report", out).stdout
    assert ("nap=0.001" in table, "nap=0.004" in table, "mismatch" in table) == (True, False, True)

    results.cells.pop()
    results.save(out)
    resumed = kr.run(Five, tune=True, knobs={"unused": "b"}, out=out, resume=True)
    assert (resumed.cells[1].rounds, resumed.cells[3].knobs) == (fast.rounds, best.knobs)
