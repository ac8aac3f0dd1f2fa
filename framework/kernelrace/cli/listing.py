"""`kernelrace list`"""

import inspect
from collections.abc import Iterator
from typing import Annotated

import typer

from kernelrace import implementations, plugins
from kernelrace.errors import InputError
from kernelrace.fields import Derived, Field
from kernelrace.jobs import find_workload
from kernelrace.suite import suite_description


def command(workload: Annotated[str | None, typer.Argument(help="Show this one in full.")] = None) -> None:
    """List the installed workloads, backends, suites and reports, or one workload's fields and variants."""
    typer.echo("\n".join(_details(workload) if workload else _overview()))


def _first_line(documented: object) -> str:
    return (inspect.getdoc(documented) or "").partition("\n")[0]


def _overview() -> Iterator[str]:
    for kind in ("workload", "backend", "suite", "report"):
        yield f"{kind.title()}s"
        for name in plugins.names(kind):
            try:
                text = suite_description(name) if kind == "suite" else _first_line(plugins.load(kind, name))
            except InputError as error:
                text = str(error)
            yield f"  {name:<14} {text}"


def _default(field: Field) -> str:
    if field.required:
        return "required"
    return "optional" if field.default is None or isinstance(field.default, Derived) else f"= {field.default}"


def _details(name: str) -> Iterator[str]:
    workload = find_workload(name)
    yield from (f"{name}: {inspect.getdoc(workload)}", "", "Fields")
    for field in workload.declared_fields.values():
        yield f"  {field.name:<14} {_default(field)}{', per call' if field.per_call else ''}"
        for generator, function in field.input.generators.items() if field.input else ():
            _, *parameters = inspect.signature(function).parameters.values()
            settings = (f"{p.name}={'?' if p.default is p.empty else p.default}" for p in parameters)
            yield f"  {'':<16} gen:{','.join([generator, *settings])}"
    yield "Variants"
    for target in implementations.targets(workload):
        try:
            found = implementations.find(workload, [target]).values()
            text = ", ".join(" --set ".join([each.variant, *each.knobs]) for each in found)
        except InputError as error:
            text = str(error)
        yield f"  {target:<14} {text}"
