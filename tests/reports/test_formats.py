"""Every format, on names that are meant to break it."""

import html
import io
import os
import re
import shlex
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from selenium import webdriver

import kernelrace as kr
from reports.made_up import HOSTILE, hostile, results, row
from support import kernelrace, missing


def tool(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def test_the_terminal_obeys_nothing():
    text = kr.report(hostile(), table=["comparison", "cases"])
    assert all(name in text for name in HOSTILE)
    assert "\x1b" not in text


def test_markdown_reads_back_as_the_same_text():
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(kr.report(hostile(), format="md"))
    first_cells = re.findall(r"<tr>\n<td[^>]*>(.*)</td>", page.replace("<!-- -->", ""))
    assert list(map(html.unescape, first_cells)) == [*HOSTILE, "geometric mean"]
    assert set(re.findall(r"<(\w+)", page)) == {
        "p",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "pre",
        "code",
    }


def test_csv_has_a_row_for_each_cell_or_else_the_table_asked_for():
    flat = pd.read_csv(io.StringIO(kr.report(hostile(), format="csv")))
    assert list(flat.columns) == list(hostile().to_frame().columns)
    assert set(flat.case) == {"'=1+1", *HOSTILE} - {"=1+1"}
    run = results(row("c", "a/=v", 0.002), row("c", "b/v", "timeout"))
    wide = pd.read_csv(io.StringIO(kr.report(run, format="csv", columns="variant")))
    assert (wide["'=v"][0], wide["v"][0], wide.table[0]) == (0.002, "timeout", "w: time per call")
    assert wide["'=v low"][0] < 0.002 < wide["'=v high"][0]


@pytest.mark.parametrize("main", ["table.tex", "paper.tex"])
def test_latex_compiles_alone_and_inside_a_paper(write, tmp_path, main):
    kr.report(hostile(), out=tmp_path / "table.tex", table=["comparison", "costs", "break-even", "scaling", "roofline"])
    write(
        "paper.tex", r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}THE END\end{document}"
    )
    command = [tool("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", main]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    text = subprocess.check_output(
        [tool("pdftotext"), "-raw", main.replace(".tex", ".pdf"), "-"], cwd=tmp_path, text=True
    )
    assert [part for part in (HOSTILE[0], r"\input{", "a|b", "50% #1 &", "данные", "数据") if part not in text] == []
    assert ("THE END" in text) == (main == "paper.tex")


def test_the_page_in_a_browser(tmp_path):
    run = hostile()
    run.cells[0] = run.cells[0].model_copy(update={"status": "timeout", "rounds": [], "median_s": None})
    (page,) = kr.report(run, out=tmp_path / "r.html")
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    quiet = [
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
    ]
    for flag in ["headless", "disable-gpu", *quiet, *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(tool("chromedriver"))) as browser:
        browser.get(page.as_uri())
        table = browser.find_element("css selector", "table")

        def cases():
            return [each.text for each in table.find_elements("css selector", "tbody th")]

        assert cases() == HOSTILE
        heading = table.find_elements("css selector", "thead tr:last-child th")[1]
        heading.click()
        assert cases() == [*HOSTILE[1:], HOSTILE[0]]
        heading.click()
        assert cases() == HOSTILE[::-1]
        drawn = browser.execute_script("return [...document.querySelectorAll('svg text')].map(t => t.textContent)")
        assert all(any(name in text for text in drawn) for name in HOSTILE)
        assert len(browser.find_elements("css selector", "script")) == 1
        assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
        assert browser.get_log("browser") == []


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
@pytest.mark.filterwarnings("error")
def test_every_figure_saves(tmp_path, kind, start):
    figures = ["comparison", "costs", "sweep", "profile", "roofline"]
    (file,) = kr.report(hostile(), out=tmp_path / f"f.{kind}", figure=figures, where="threads=2")
    assert file.read_bytes().startswith(start)


def test_results_show_as_a_table_in_a_notebook():
    shown = hostile()._repr_html_()
    assert ("<table>" in shown, "<script" in shown) == (True, False)


SUITE = """
backends = ["python", "scipy"]
variants = ["csr"]
[[case]]
workload = "spmv"
fields = { matrix = ["gen:stencil,side=3", "gen:stencil,side=9"] }
[[table]]
name = "speed"
title = "Against SciPy"
baseline = "scipy"
[[table]]
kind = "scaling"
[[figure]]
name = "sizes"
kind = "sweep"
x = "matrix.side"
"""


def test_one_command_writes_all_that_a_suite_declares_and_another_repeats_the_run(write, tmp_path):
    write("my bench/s.toml", SUITE)
    assert (
        kernelrace("run", tmp_path / "my bench/s.toml", "dtype=float32", "--out=r.json", cwd=tmp_path).returncode == 0
    )
    done = kernelrace("report", "r.json", "--out", "paper", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("table-2 is left out")) == (0, 1)
    written = {file.name for file in (tmp_path / "paper").iterdir()}
    assert written >= {"report.html", "speed.tex", "speed.md", "speed.csv", "sizes.pdf", "sizes.svg", "sizes.png"}
    assert (tmp_path / "paper/speed.md").read_text("utf-8").startswith("**Against SciPy**")
    command = re.search("```\nkernelrace (.*)", (tmp_path / "paper/report.md").read_text("utf-8"))[1]
    assert command == "run 'my bench/s.toml' dtype=float32"
    again = kernelrace(*shlex.split(command), "--dry-run", cwd=tmp_path).stdout.splitlines()
    assert again == [cell.id for cell in kr.load(tmp_path / "r.json").cells]


def test_a_third_partys_format(write, tmp_path):
    write(
        "site/org.py",
        "from kernelrace_reports import Document\ndef write(r, s): s.write(Document(r).tables()[0].title)",
    )
    write("site/org-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: org\nVersion: 1\n")
    write("site/org-1.dist-info/entry_points.txt", "[kernelrace.reports]\norg = org:write")
    results(row("c", "a/v", 2.0)).save(tmp_path / "r.json")
    assert kernelrace("report", "r.json", "--out", "t.org", cwd=tmp_path, PYTHONPATH=tmp_path / "site").returncode == 0
    assert (tmp_path / "t.org").read_text() == "w: time per call (s)"


def test_doctors_peaks_reach_the_roofline_of_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr("kernelrace.peaks._file", lambda: tmp_path / "peaks.json")
    run = kr.run("spmv", matrix="gen:stencil,side=9", backends="scipy")
    with pytest.raises(kr.InputError, match="kernelrace doctor"):
        kr.report(run, table="roofline")
    from kernelrace import peaks
    from kernelrace.race import pool, probes

    with pool.Pool() as workers:
        peaks.store(probes.measure_peaks(workers, "numba", None))
    assert re.search(r"1 thread, float64: [\d.]+ GB/s", kr.report(run, table="roofline"))
