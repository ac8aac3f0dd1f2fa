"""`suitesparse:GROUP/NAME`: a matrix of the SuiteSparse collection, downloaded once."""

import os
import re
import tarfile
from pathlib import Path
from typing import Any

from kernelrace import InputError
from kernelrace.machine import cache_folder

COLLECTION = "https://sparse.tamu.edu/MM"


def fetch(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.+-]*/\w[\w.+-]*", name):
        raise InputError(f"suitesparse:{name} needs a group and a name, as in suitesparse:HB/bcsstk13")
    import pooch

    path = cache_folder() / "suitesparse" / f"{name}.tar.gz"
    url = f"{os.environ.get('KERNELRACE_SUITESPARSE', COLLECTION).rstrip('/')}/{name}.tar.gz"

    def download(url: str, file: str, owner: Any) -> None:
        """Only a whole archive is kept: not half of one, nor a proxy's login page."""
        pooch.HTTPDownloader(timeout=60)(url, file, owner)
        with tarfile.open(file, "r:gz") as archive:
            archive.getmembers()

    try:
        return Path(
            pooch.create(path.parent, "", registry={path.name: None}, urls={path.name: url}).fetch(
                path.name, downloader=download
            )
        )
    except (OSError, EOFError, tarfile.TarError) as error:
        raise InputError(f"suitesparse:{name} could not be fetched from {url}: {error}") from error
