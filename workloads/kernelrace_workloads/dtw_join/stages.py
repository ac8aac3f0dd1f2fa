"""The stages of the cascade, and the share of the pairs that each removes."""

from collections.abc import Iterable

from kernelrace import Device

STAGES = ("by_kim", "by_keogh", "by_reverse_keogh", "by_warping")
KIM, KEOGH, REVERSE, WARPING = range(len(STAGES))


def note_stages(device: Device, removed: Iterable[int], pairs: int) -> None:
    device.note(**{name: int(count) / max(1, pairs) for name, count in zip(STAGES, removed, strict=True)})
