"""Opening a file, compressed or not, and wording whatever goes wrong with it."""

import io
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from kernelrace.errors import InputError, Unsupported
from kernelrace.machine import require_memory

CR_ALONE = "its lines end in CR alone. Save the file with LF or CRLF line ends"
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


def _stored_size(file: BinaryIO) -> int:
    """That of a regular file that is not compressed, or else 0."""
    return os.fstat(file.fileno()).st_size if isinstance(getattr(file, "raw", None), io.FileIO) else 0


def _content(file: BinaryIO) -> bytes:
    """In one block if its size is known, which spares a copy."""
    blocks: list[bytes] = []
    require_memory(size := _stored_size(file), "its content")
    while block := file.read(_BLOCK if blocks else max(size, _BLOCK)):
        blocks.append(block)
        require_memory(_BLOCK * len(blocks), "its content")
    return b"".join(blocks)


def read_bytes(path: Path) -> bytes:
    """The content, decompressed if it is compressed."""
    with xopen(path, "rb", threads=0) as file:
        return _content(file)


def map_bytes(path: Path) -> bytes | mmap.mmap:
    """The same, but a large file that is not compressed is mapped, and so may be larger than memory."""
    with xopen(path, "rb", threads=0) as file:
        large = _stored_size(file) > _MAPPED_FROM
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else _content(file)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The same, for a library that reads a file itself."""
    with xopen(path, "rb", threads=0) as file:
        require_memory(size := _stored_size(file), "its content")
        yield file if size else io.BytesIO(_content(file))


def read_text(path: Path) -> str:
    return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read()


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
