"""How a race is run, as opposed to what is in it."""

import os
from typing import Any

from pydantic import BaseModel, Field, PositiveFloat, ValidationError

from kernelrace.errors import InputError, first_complaint
from kernelrace.suite import Selection

DEFAULT_TIMEOUT_S = 120.0
MOST_ROUNDS = 20


class Options(BaseModel):
    selection: Selection = Selection()
    timeout: PositiveFloat = DEFAULT_TIMEOUT_S
    cold: bool = False
    device: list[str] = []  # each is a number or part of a name, after `BACKEND:` if it is for one backend only
    most_rounds: int = Field(
        default_factory=lambda: os.environ.get("KERNELRACE_ROUNDS", MOST_ROUNDS), ge=2, validate_default=True
    )
    timed: bool = True  # or else each cell is verified once and its samples mean nothing

    def device_for(self, backend: str) -> str | None:
        choices = dict(choice.rpartition(":")[::2] for choice in self.device)
        return choices.get(backend, choices.get(""))


def options(**given: Any) -> Options:
    """From what a user typed, where one value may stand for a list of one and None for the default."""
    values = {name: value for name, value in given.items() if value is not None}
    for name in ("backends", "variants", "threads", "ranks", "hand_out", "device"):
        if isinstance(values.get(name), str | int):
            values[name] = [values[name]]
    if "device" in values:
        values["device"] = list(map(str, values["device"]))
    try:
        selection = Selection.model_validate({name: values.pop(name, None) for name in Selection.model_fields})
        return Options.model_validate(values | {"selection": selection})
    except ValidationError as error:
        raise InputError(first_complaint(error)) from None
