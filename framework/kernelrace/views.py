"""A table or a figure, as a suite or a command describes it."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _names(value: Any) -> Any:
    value = _one_or_more(value)
    listed = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
    return [name.strip() for each in value for name in each.split(",")] if listed else value


Names = Annotated[list[str] | None, BeforeValidator(_names)]


class View(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str | None = Field(default=None, pattern=r"^\w[\w.-]*$", max_length=100)  # of its files
    kind: str | None = None
    title: str | None = None
    rows: Names = None
    columns: Names = None
    value: str | None = None
    baseline: str | None = None
    x: str | None = None
    where: Annotated[list[str], BeforeValidator(_one_or_more)] = []

    def under(self, settings: "View") -> "View":
        """With what a command has set in place of its own, and the conditions of both."""
        return self.model_copy(update=settings.model_dump(exclude_none=True) | {"where": self.where + settings.where})


class Views(BaseModel):
    model_config = ConfigDict(extra="forbid")
    table: list[View] = []
    figure: list[View] = []
