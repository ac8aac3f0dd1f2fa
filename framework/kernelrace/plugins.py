"""Finding workloads, backends, implementations, suites and reports: ours exactly like a third party's."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from stevedore.named import NamedExtensionManager

from kernelrace.errors import InputError, describe, unknown


@functools.cache
def _entry_points(kind: str) -> list[EntryPoint]:
    """Listed without importing any, since one broken plugin must stop nothing else."""
    return list(entry_points(group=f"kernelrace.{kind}s"))


class _Manager(NamedExtensionManager[Any]):
    def list_entry_points(self) -> list[EntryPoint]:
        """Not from stevedore's disk cache, which can miss a plugin installed in the last two minutes."""
        return _entry_points(self.namespace.removeprefix("kernelrace.").removesuffix("s"))


def names(kind: str) -> list[str]:
    return sorted({entry.name for entry in _entry_points(kind)})


@functools.cache
def load(kind: str, name: str) -> Any:
    claims = sorted({entry.value for entry in _entry_points(kind) if entry.name == name})
    if not claims:
        raise unknown(kind, name, names(kind))
    if len(claims) > 1:
        raise InputError(f"two plugins claim the {kind} {name!r}: {' and '.join(claims)}")

    def fail(manager: object, entry: EntryPoint, error: BaseException) -> None:
        raise error

    with loading(kind, name):
        return _Manager(f"kernelrace.{kind}s", names=[name], on_load_failure_callback=fail)[name].plugin


@contextmanager
def loading(kind: str, name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"the {kind} {name!r} does not load: {describe(error)}") from error


def _modules(workload: str) -> dict[str, str]:
    """The target of each entry point named WORKLOAD.TARGET or WORKLOAD.TARGET.ANYTHING."""
    prefix = f"{workload}."
    matching = (name for name in names("implementation") if name.startswith(prefix))
    return {name: name.removeprefix(prefix).partition(".")[0] for name in matching}


def implemented_targets(workload: str) -> list[str]:
    return list(_modules(workload).values())


def import_implementations(workload: str, target: str) -> dict[str, str]:
    """Returns what is wrong with each module that does not load."""
    broken = {}
    for name, its_target in _modules(workload).items():
        if its_target == target:
            try:
                load("implementation", name)
            except InputError as error:
                broken[name] = str(error)
    return broken
