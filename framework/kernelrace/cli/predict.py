"""`kernelrace predict`"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from kernelrace.cli import plots
from kernelrace.cli.arguments import Names, commas, one_workload, single
from kernelrace.display import plain, seconds
from kernelrace.errors import InputError
from kernelrace.prediction.evaluation import Evaluation, evaluate
from kernelrace.prediction.model import Advice, load_model, train
from kernelrace.results import set_aside

_USAGE = "train RESULTS... --out MODEL | evaluate RESULTS... | MODEL WORKLOAD [FIELD=VALUE]..."


def command(
    words: Annotated[list[str], typer.Argument(metavar=_USAGE)],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="train: where to save the model.")] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="train: svr, mlp or costs. Default: the best.")
    ] = None,
    holdout: Annotated[Names, typer.Option(metavar="A,B", help="evaluate: test on these cases only.")] = None,
    study: Annotated[bool, typer.Option("--study", help="Apply the filters of the published study.")] = False,
    fastest: Annotated[bool, typer.Option("--fastest", help="Take each cell's fastest sample as its time.")] = False,
    plot: plots.Plot = None,
) -> None:
    """Learn times from results, see how well that works, or predict a case without running it."""
    verb, *rest = words
    others: dict[str, list[Any]] = {"train": [holdout, plot], "evaluate": [out, method]}
    if not rest or any(others.get(verb, [holdout, plot, out, method, study, fastest])) or (verb == "train" and not out):
        raise InputError(f"usage: kernelrace predict {_USAGE}")
    if out:
        model = train(*rest, method=method, study=study, fastest=fastest)
        if earlier := set_aside(out):
            typer.echo(f"The earlier {out} is now {earlier}", err=True)
        model.save(out)
        rows = ([*_labels(each), each.method, "{:.2f} to {:.2f}".format(*each.interval)] for each in model.fitted)
        typer.echo(_table(["backend", "variant", "threads", "method", "true / predicted, 95%"], rows))
    elif verb == "evaluate":
        found = evaluate(*rest, holdout=commas(holdout) or (), study=study, fastest=fastest)
        typer.echo(evaluation_tables(found))
        if plot:
            plots.save(found.draw, plot)
    else:
        model = load_model(verb)
        _advise(model.predict(one_workload(rest[0])(**single(rest[1:]))))


def evaluation_tables(found: Evaluation) -> str:
    tables = []
    for frame in (found.errors, found.choices):
        flat = frame.reset_index().rename(columns={"under_5": "under 5%", "p90": "90th", "lost": "time lost"})
        rows = ([f"{value:.1%}" if isinstance(value, float) else value for value in row] for row in flat.to_numpy())
        tables.append(_table(list(flat), rows))
    return "\n".join(tables)


def _labels(each: Any) -> list[Any]:
    return [each.backend, f"{each.variant} {each.setting}".strip(), each.threads]


def _advise(advice: Advice) -> None:
    rows = (
        [
            *_labels(each),
            seconds(each.seconds),
            f"{seconds(each.low_s)} to {seconds(each.high_s)}",
            "outside" * bool(each.outside),
        ]
        for each in advice.expected
    )
    typer.echo(_table(["backend", "variant", "threads", "expected", "95% interval", "note"], rows))
    typer.echo("\n".join(map(plain, ["Use: {} {}, threads={}".format(*_labels(advice.best)), *advice.warnings])))


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned, and Markdown too."""
    lines = [[plain(str(cell)).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
