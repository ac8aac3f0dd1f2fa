"""`kernelrace new`"""

import keyword
import re
import shlex
import sys
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from kernelrace import plugins, suite
from kernelrace.errors import InputError
from kernelrace.readers.files import read_text

_TEMPLATES = Path(__file__).parents[1] / "templates"


def command(
    name: Annotated[Path, typer.Argument(help="Of the workload or suite. It may start with a folder.")],
    package: Annotated[bool, typer.Option("--package", help="Write an installable plugin, with a test.")] = False,
    source: Annotated[str | None, typer.Option("--from", metavar="SUITE", help="Copy a suite to edit.")] = None,
) -> None:
    """Write a working workload to start from. Nothing is overwritten."""
    if package and source:
        raise InputError("give --package or --from, not both")
    if source:
        file = name if name.suffix.lower() == ".toml" else name.with_name(f"{name.name}.toml")
        files, steps = {file: read_text(suite.installed(source))}, [["kernelrace", "run", file]]
    else:
        name = name.with_name(name.name.removesuffix(".py")) if name.name else name
        words = _words(name.name)
        if package:
            files = {
                name / "pyproject.toml": _filled("pyproject.toml", words),
                name / words["module"] / "__init__.py": _filled("workload.py", words),
                name / "tests" / f"test_{words['module']}.py": _filled("test.py", words),
            }
            steps = [["pip", "install", "-e", name.resolve()], ["kernelrace", "run", words["name"]]]
        else:
            files = {(file := name.with_name(f"{name.name}.py")): _filled("workload.py", words)}
            steps = [["kernelrace", "run", file], ["kernelrace", "check", file]]
    _write(files)
    typer.echo("\n".join(["Next:", *(f"  {shlex.join(map(str, step))}" for step in steps)]))


def _words(name: str) -> dict[str, str]:
    module = name.lower().replace("-", "_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(f"a name is letters, digits and hyphens, and starts with a letter. {name!r} is not")
    kind = module.title().replace("_", "")
    # A file named like a module would be imported in its place.
    taken = {*sys.stdlib_module_names, *sys.modules, *plugins.names("workload"), *plugins.names("backend")}
    if name in taken or module in taken or keyword.iskeyword(module) or keyword.iskeyword(kind):
        raise InputError(f"the name {name!r} is taken by a module or a plugin. Try my-{name}")
    return {"name": name, "module": module, "Class": kind}


def _filled(template: str, words: dict[str, str]) -> str:
    return Template(read_text(_TEMPLATES / f"{template}.template")).substitute(words)


def _write(files: dict[Path, str]) -> None:
    for file in filter(Path.exists, files):
        raise InputError(f"{file} already exists")
    for file, text in files.items():
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from error
        typer.echo(f"Wrote {file}")
