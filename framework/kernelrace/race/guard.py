"""Noticing when a variant writes to an input that is not declared mutable."""

from typing import Any

import numpy as np

from kernelrace import fingerprints
from kernelrace.answers import arrays_in
from kernelrace.backend import Backend
from kernelrace.workload import Workload


class InputGuard:
    """Watches the fields of cases on the host, and the copies of them that are uploaded to the device."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._fields: list[tuple[str, Any, str]] = []
        self._copies: list[tuple[str, Any, Any]] = []

    def watch(self, case: Workload) -> None:
        for name in case.declared_fields:
            value = getattr(case, name)
            if not any(value is watched for _, watched, _ in self._fields):
                self._fields.append((name, value, _digest(value)))

    def on_upload(self, array: Any, uploaded: Any) -> None:
        for name, value, _ in self._fields:
            if uploaded is not array and any(np.may_share_memory(array, own) for own in arrays_in(value)):
                self._copies.append((name, array, uploaded))

    def changed(self) -> str | None:
        """The name of a field that is no longer as it was."""
        for name, value, digest in self._fields:
            if _digest(value) != digest:
                return name
        for name, array, uploaded in self._copies:
            now = np.asarray(self._backend.download(uploaded))
            # A backend may narrow on upload, as JAX does, so the comparison is in the device's type.
            if now.size != array.size or now.tobytes() != array.astype(now.dtype, copy=False).tobytes():
                return name
        return None


def _digest(value: Any) -> str:
    return fingerprints.of_value(tuple(arrays_in(value)) or value)
