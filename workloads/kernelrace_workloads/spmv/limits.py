"""How large a matrix may be."""

from kernelrace import InputError, require_memory

MOST = 2**31 - 1  # rows, columns and entries are counted in 32 bits


def require_size(rows: int, columns: int, entries: int) -> None:
    """Refuse a matrix from its sizes alone, before anything is allocated for it."""
    size = f"a matrix of {rows:,} by {columns:,} with {entries:,} entries"
    if max(rows, columns, entries) > MOST:
        raise InputError(f"{size} is past the limit of {MOST:,} for each")
    require_memory(16 * (rows + columns + entries), size)
