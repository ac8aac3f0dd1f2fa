"""Racing two revisions of a file in one run, so that both meet the same machine at the same time."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernelrace import provenance, suite
from kernelrace.errors import InputError
from kernelrace.race.options import Options
from kernelrace.race.planning import Plan, plan
from kernelrace.race.pool import Pool, Seat, own_path
from kernelrace.race.runner import Progress, Race, new_results
from kernelrace.race.schedule import Scheduler
from kernelrace.race.workers import Failed
from kernelrace.results import Results

_FRAMEWORK = Path(__file__).resolve().parents[2]  # workers of both revisions must speak this runner's language
_PLANNING_LIMIT_S = 3600.0


def _git(folder: Path, *arguments: str | Path, **environment: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], capture_output=True, encoding="utf-8", env=os.environ | environment
        )
    except OSError as error:
        raise InputError(f"--against needs git: {error.strerror}") from error
    if done.returncode:
        raise InputError(f"git {arguments[0]}: {done.stderr.strip() or 'no such revision'}")
    return done.stdout.strip()


def _check_out(root: Path, commit: str, folder: Path) -> Path:
    """Through an index of our own, which leaves the repository exactly as it is."""
    tree, index = folder.resolve() / "revision", str(folder / "index")
    _git(root, "read-tree", commit, GIT_INDEX_FILE=index)
    _git(root, "checkout-index", "--all", f"--prefix={tree.as_posix()}/", GIT_INDEX_FILE=index)
    return tree


def _path_in(tree: Path, root: Path) -> tuple[str, ...]:
    """`sys.path` with the checkout's folders swapped for the revision's. Some editable installs list none."""

    def moved(entry: Path) -> Path:
        ours = entry.is_relative_to(root) and entry != _FRAMEWORK and "site-packages" not in entry.parts
        return tree / entry.relative_to(root) if ours and (tree / entry.relative_to(root)).exists() else entry

    return tuple(map(str, [*(moved(Path(entry)) for entry in own_path()), tree, tree / "src"]))


def _plan_here(file: Path, fields: Mapping[str, Any], options: Options, folder: Path) -> Plan | InputError:
    """In a worker, since two revisions' modules cannot be imported into one process."""
    try:
        with Pool() as pool:
            return plan(suite.expand(file, fields), options, pool, folder)
    except InputError as error:
        return error


def race_against(
    revision: str, file: Path, fields: Mapping[str, Any], options: Options, progress: Progress
) -> tuple[Results, Results]:
    """The results of `file` at `revision`, and as it is now."""
    specs, file = suite.expand(file, fields), file.resolve()
    root = Path(_git(file.parent, "rev-parse", "--show-toplevel")).resolve()
    commit = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    with Race(specs, options) as race:
        tree = _check_out(root, commit, race.pool.folder)
        old_file, seat = tree / file.relative_to(root), Seat(_path_in(tree, root))
        if not old_file.exists():
            raise InputError(f"{file.relative_to(root)} does not exist at {revision}")
        try:
            old_plan = race.pool.ask(seat, _PLANNING_LIMIT_S, _plan_here, old_file, fields, options, race.pool.folder)
        except Failed as failure:
            raise InputError(f"at {revision}: {failure.reason}") from None
        if isinstance(old_plan, InputError):
            raise InputError(f"at {revision}: {old_plan}")
        old, new = new_results(old_plan.backends, commit), new_results(race.backends, provenance.commit(root))
        old.provenance.seed = seed = new.provenance.seed
        side = dict.fromkeys(old_plan.cells, old) | dict.fromkeys(race.cells, new)
        scheduler = Scheduler(race.pool, options, seed or 0, lambda cell, number: progress(cell, number, len(side)))
        for cell, row in scheduler.run(sorted(side, key=lambda cell: (cell.blank.workload, cell.blank.case))):
            side.pop(cell).cells.append(row)
    old.provenance.libraries = new.provenance.libraries = scheduler.libraries
    return old, new
