"""Opening a file, compressed or not, and wording whatever goes wrong with it."""

import io
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xopen import xopen

from kernelrace.errors import InputError, Unsupported
from kernelrace.machine import require_memory

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_BLOCK = _MAPPED_FROM = 1 << 24


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns any failure into an InputError that names the file.

    Parsers and decompressors each have exceptions of their own for a damaged file, so none is left out.
    """
    try:
        yield
    except (InputError, Unsupported) as error:
        raise InputError(f"{path}: {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8 text. Save the file as UTF-8") from error
    except EOFError as error:
        raise InputError(f"{path}: the file is truncated") from error
    except Exception as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSED


def extension(path: Path) -> str:
    """In lower case, and looking past that of the compression: `.mtx` for `A.MTX.gz`."""
    return Path(path.stem if _is_compressed(path) else path.name).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The content, decompressed if it is compressed."""
    blocks: list[bytes] = []
    with xopen(path, "rb", threads=0) as file:
        while block := file.read(_BLOCK):
            blocks.append(block)
            require_memory(_BLOCK * len(blocks), "its content")
    return b"".join(blocks)


def map_bytes(path: Path) -> bytes | mmap.mmap:
    """The same, but a large file that is not compressed is mapped, and so may be larger than memory."""
    if path.is_file() and path.stat().st_size > _MAPPED_FROM:
        with xopen(path, "rb", threads=0) as file:
            if isinstance(getattr(file, "raw", None), io.FileIO):
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return read_bytes(path)


def read_text(path: Path) -> str:
    return read_bytes(path).decode("utf-8-sig")


def split_selector(path: Path) -> tuple[Path, str | None]:
    """`prices.csv#Close` is the column Close of prices.csv, unless a file has that whole name."""
    name, mark, selector = path.name.rpartition("#")
    return (path.with_name(name), selector) if name and mark and not path.exists() else (path, None)


def write_whole(path: Path, text: str) -> None:
    """Write a file whole or not at all, and compressed if its name says so."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part{path.suffix.lower() if _is_compressed(path) else ''}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with xopen(draft, "wb", compresslevel=1, threads=0) as file:
                file.write(text.encode())
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
