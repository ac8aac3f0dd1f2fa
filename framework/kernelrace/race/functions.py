"""A workload made from a function as it stands, and the slow version that it must agree with."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from kernelrace import fingerprints
from kernelrace.fields import Mutable, PerCall
from kernelrace.inputs import Array
from kernelrace.suite import CaseSpec
from kernelrace.workload import Workload


def as_case(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    reference: Callable[..., Any],
    target: str,
) -> CaseSpec:
    """Arrays are uploaded. Those that the reference writes to are mutable, and the answer if nothing is returned."""
    positional = [f"argument_{position}" for position in range(len(arguments))]
    named = {f"argument_{name}": name for name in keywords}
    given = dict(zip([*positional, *named], map(_on_host, [*arguments, *keywords.values()]), strict=True))
    arrays = [name for name, value in given.items() if isinstance(value, np.ndarray)]

    def call(what: Callable[..., Any], values: Mapping[str, Any], written: Sequence[str]) -> Any:
        result = what(*(values[name] for name in positional), **{named[name]: values[name] for name in named})
        return (tuple(values[name] for name in written) or None) if result is None else result

    trial = copy.deepcopy(given)
    call(reference, trial, ())
    written = [name for name in arrays if fingerprints.of_value(trial[name]) != fingerprints.of_value(given[name])]

    def set_up(case: Workload, device: Any) -> Callable[..., Any]:
        fixed = {name: getattr(case, name) for name in [*positional, *named] if name not in arrays}
        if arrays == positional and not named and not written:
            return function  # with nothing between the clock and the call
        return lambda *uploaded: call(function, fixed | dict(zip(arrays, uploaded, strict=True)), written)

    def other_values(case: Workload) -> dict[str, Any]:
        """Nothing is known of what the arrays mean. Scaling floats keeps order, symmetry and definiteness."""
        return {name: 0.75 * value for name, value in case.per_call_values().items() if value.dtype.kind in "fc"}

    kinds = {name: Mutable[Array] if name in written else PerCall[Array] if name in arrays else Any for name in given}
    members = {
        "name": getattr(function, "__name__", "function"),
        "__annotations__": kinds,
        "reference": lambda case: call(reference, vars(case), written),
        "other_values": other_values,
        **{name: None for name, value in given.items() if value is None},
    }
    workload: type[Workload] = type("Function", (Workload,), members)
    workload.on(target, name="function")(set_up)
    return CaseSpec(workload, given, name="given")


def _on_host(value: Any) -> Any:
    return value.get() if hasattr(value, "__cuda_array_interface__") and hasattr(value, "get") else value
