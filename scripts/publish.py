"""Write docs/results/ and the README's table from reports/published: `python scripts/publish.py`.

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

ROOT = Path(__file__).resolve().parents[1]
PAGES, SUFFIX = ROOT / "docs" / "results", ".json.xz"
OURS = ("numba", "cuda")


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns are text, and the rest figures."""
    rule = [":--"] * labels + ["--:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def page(name: str, results: kr.Results) -> str:
    if "prediction" in name:
        found = kr.evaluate(results, study=True)
        found.draw(figure := Figure((9, 6), layout="constrained"))
        figure.savefig(PAGES / f"{name}.png")
        return f"# {name}\n\n{evaluation_tables(found)}\n![The errors]({name}.png)\n"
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


def fill(path: Path, table: str) -> None:
    marked = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end -->)", re.DOTALL)
    path.write_text(marked.sub(lambda _: f"{table}\n", path.read_text("utf-8")), "utf-8")


def main() -> None:
    files = sorted((ROOT / "reports" / "published").glob(f"*{SUFFIX}"))
    runs = {file.name.removesuffix(SUFFIX): kr.load(file) for file in files}
    shutil.rmtree(PAGES, ignore_errors=True)
    PAGES.mkdir()
    for name, results in runs.items():
        (PAGES / f"{name}.md").write_text(page(name, results), "utf-8")
    table = against_peers(runs)
    fill(ROOT / "docs" / "results.md", table.replace("PAGES", "results/"))
    fill(ROOT / "README.md", table.replace("PAGES", "docs/results/"))


if __name__ == "__main__":
    main()
