"""Write docs/results/ and the manual's tables from reports/published: `python scripts/publish.py`.

Each results file gets a page of the tables and figures that its suite declares.
"""

import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

import kernelrace as kr
from kernelrace.cli.predict import evaluation_tables
from kernelrace.display import figure as digits
from kernelrace.display import seconds
from kernelrace.prediction.evaluation import NOISE, Evaluation
from kernelrace_reports.formats.markdown import methods_blocks
from kernelrace_reports.methods import methods

ROOT = Path(__file__).resolve().parents[1]
PAGES, SUFFIX = ROOT / "docs" / "results", ".json.xz"
OURS = ("numba", "cuda")
LINKS = 1, 10, 100  # Gbit/s


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns are text, and the rest figures."""
    rule = [":--"] * labels + ["--:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def prediction_page(name: str, results: kr.Results, evaluations: dict[str, Evaluation]) -> str:
    blocks = [f"# {name}\n"]
    for times, found in evaluations.items():
        found.draw(figure := Figure((9, 6), layout="constrained"))
        figure.savefig(PAGES / f"{name}-{times}.png")
        blocks += [f"## Each cell's {times} sample\n", evaluation_tables(found), f"![The errors]({name}-{times}.png)\n"]
    return "\n".join([*blocks, *(f"{block}\n" for block in methods_blocks(methods(results)))])


def prediction_summary(times: str, found: Evaluation) -> list[str]:
    errors = (found.errors["mean"].xs(method, level="method") for method in ("costs", NOISE, "baseline"))
    lost = found.choices.lost.xs("costs", level="method").item()
    return [found.cells.backend[0], times, *(f"{each.min():.1%} to {each.max():.1%}" for each in errors), f"{lost:.1%}"]


def page(name: str, results: kr.Results) -> str:
    blocks = [f"# {name}\n", str(kr.report(results, format="md"))]
    for view in results.views.figure:
        kr.report(results, figure=str(view.name), out=PAGES / f"{name}-{view.name}.png")
        blocks.append(f"![{view.name}]({name}-{view.name}.png)\n")
    return "\n".join(blocks)


def against_peers(runs: dict[str, kr.Results]) -> str:
    """Our default variant against the fastest peer of each case, at equal threads."""
    rows = [
        {"run": name, **dict(row)}
        for name, results in runs.items()
        for row in results.cells
        if row.median_s and not name.endswith("study")
    ]
    frame, keys = pd.DataFrame(rows), ["run", "workload", "case", "threads"]
    ours = frame.backend.isin(OURS)
    peers = frame[~ours].groupby(keys).agg({"median_s": "min", "whole_s": "min", "backend": set})
    pairs = frame[ours & frame.variant.isin(("auto", "tiled", "brute"))].merge(
        peers.reset_index(), on=keys, suffixes=("", "_peer")
    )
    lines = []
    for (run, workload, variant, threads), group in pairs.groupby(["run", "workload", "variant", "threads"]):
        ratios = [group[f"{time}_peer"] / group[time] for time in ("median_s", "whole_s")]
        cells = [
            f"[{run}](PAGES{run}.md)",
            f"{workload} `{variant}`",
            ", ".join(sorted(set().union(*group.backend_peer))),
        ]
        cells += [str(threads), str(len(group)), *(f"{of(each):.3g}\u00d7" for each in ratios for of in (gmean, min))]
        lines.append(cells)
    header = ["Run", "Ours", "Peers", "Threads", "Cases", "A call", "Its worst case", "With set-up", "Its worst case"]
    return markdown(header, lines, labels=3)


def network_limits(results: kr.Results) -> str:
    """The ranks at which computing a call takes no longer than the leader's link needs for its bytes."""
    alone, lines = {row.case: row.median_s or 0 for row in results.cells if row.ranks == 1}, []
    for row in results.cells:
        if row.ranks > 1 and "hand_out" not in row.knobs:
            moved = [float(row.notes[name] or 0) for name in ("sent_bytes", "returned_bytes")]
            limits = (alone[row.case] * link * 1e9 / 8 / max(moved) for link in LINKS)
            figures = map(digits, [*(size / 1e6 for size in moved), *limits])
            lines.append([f"{row.workload}, {row.case}", seconds(alone[row.case]), *figures])
    return markdown(["Case", "T", "S (MB)", "R (MB)", *(f"{link} Gbit/s" for link in LINKS)], lines)


def fill(path: Path, table: str) -> None:
    marked = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end -->)", re.DOTALL)
    path.write_text(marked.sub(lambda _: f"{table}\n", path.read_text("utf-8")), "utf-8")


def main() -> None:
    files = sorted((ROOT / "reports" / "published").glob(f"*{SUFFIX}"))
    runs = {file.name.removesuffix(SUFFIX): kr.load(file) for file in files}
    shutil.rmtree(PAGES, ignore_errors=True)
    PAGES.mkdir()
    summary = []
    for name in sorted(name for name in runs if "prediction" in name):
        results = runs.pop(name)
        found = {times: kr.evaluate(results, study=True, fastest=times == "fastest") for times in ("median", "fastest")}
        (PAGES / f"{name}.md").write_text(prediction_page(name, results, found), "utf-8")
        summary += [prediction_summary(*each) for each in found.items()]
    header = ["Backend", "A cell's time", "Mean error", "Noise floor", "Baseline", "Time lost"]
    fill(ROOT / "docs" / "prediction.md", markdown(header, summary, labels=2))
    for name, results in runs.items():
        (PAGES / f"{name}.md").write_text(page(name, results), "utf-8")
    fill(ROOT / "docs" / "scaling.md", network_limits(runs["ranks-study"]))
    table = against_peers(runs)
    fill(ROOT / "docs" / "results.md", table.replace("PAGES", "results/"))
    fill(ROOT / "README.md", table.replace("PAGES", "docs/results/"))


if __name__ == "__main__":
    main()
