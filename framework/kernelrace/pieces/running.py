"""Answering pieces on one device, with as little set up and uploaded again as can be."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from kernelrace.device import Device
from kernelrace.implementations import Implementation
from kernelrace.workload import Workload


class PieceRunner:
    def __init__(
        self, case: Workload, implementation: Implementation, device: Device, knobs: Mapping[str, Any], keep: bool
    ) -> None:
        """With `keep`, every part's set-up stays on the device. Without, only the last does."""
        self._case, self._implementation, self._device, self._keep = case, implementation, device, keep
        self._knobs = implementation.settings(knobs)
        self._set_ups: dict[Hashable, tuple[Workload, Callable[..., Any]]] = {}
        self._uploads: dict[str, tuple[Any, Any]] = {}

    def __call__(self, values: Mapping[str, Any], part: Hashable) -> Any:
        device = self._device
        with device.backend.bound():
            if part in self._set_ups:
                case = self._set_ups[part][0].with_values(values)
            else:
                if not self._keep:
                    self._set_ups.clear()
                device.once = part is not None and not self._keep
                case = (self._case if part is None else self._case.narrowed(part)).with_values(values)
                self._set_ups[part] = case, self._implementation.set_up(case, device, **self._knobs)
            self._uploads = {name: held for name, held in self._uploads.items() if held[0] is values[name]}
            for name, value in case.per_call_values().items():
                if name not in self._uploads:
                    self._uploads[name] = values[name], device.upload(value)
            arguments = [self._uploads[name][1] for name in case.per_call_values()]
            return case.finish(device.download(self._set_ups[part][1](*arguments)))

    def forget_values(self) -> None:
        """Between calls, since the caller may change an array in place."""
        self._uploads = {}
