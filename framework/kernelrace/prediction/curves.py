"""A fitted curve as plain data: a cost for each unit of each feature, times a learned correction."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, model_validator

Array = NDArray[Any]


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Layer(Stored):
    """`activation(inputs @ weights + biases)`. For `rbf`, the kernel of each column of `weights`."""

    activation: Literal["linear", "relu", "rbf"]
    weights: list[list[float]]
    biases: list[float] = []

    @cached_property
    def _arrays(self) -> tuple[Array, Array]:
        weights = np.array(self.weights)
        return weights, np.square(weights).sum(0) if self.activation == "rbf" else np.array(self.biases)

    def __call__(self, inputs: Array) -> Array:
        weights, biases = self._arrays
        if self.activation == "rbf":
            return np.exp(np.minimum(0, 2 * inputs @ weights - np.square(inputs).sum(1, keepdims=True) - biases))
        sums = inputs @ weights + biases
        return sums if self.activation == "linear" else np.maximum(0, sums)


class Curve(Stored):
    """seconds = (costs . [1, features]) * exp(layers((log(1 + features[columns]) - means) * gains))"""

    costs: list[NonNegativeFloat]
    columns: list[NonNegativeInt] = []
    means: list[float] = []
    gains: list[float] = []
    layers: list[Layer] = []

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        try:
            fits = self(np.ones((2, len(self.costs) - 1))).shape == (2,)
        except (ValueError, IndexError):
            fits = False
        if not (fits and any(self.costs)):
            raise ValueError("its numbers do not fit together")
        return self

    def __call__(self, features: Array) -> Array:
        values = (np.log1p(features[:, self.columns]) - self.means) * self.gains
        for layer in self.layers:
            values = layer(values)
        return (self.costs[0] + features @ self.costs[1:]) * (np.exp(values.squeeze(1)) if self.layers else 1)
