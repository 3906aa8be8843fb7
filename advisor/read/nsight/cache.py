"""Keeps exports in the user's cache folder. They hold the recorded environment, so the folder is private."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from advisor.core.errors import AdvisorError
from advisor.core.units import parse_as

DEFAULT_CAP = "20GiB"
_LAYOUT = "1"  # Changes when the exporter's flags do.
_ABANDONED_AFTER_S = 24 * 3600


def cache_folder() -> Path:
    return Path(os.environ.get("ADVISOR_CACHE_DIR") or user_cache_path("advisor")).expanduser().absolute() / "exports"


def cached(report: Path, export: Callable[[Path], Path]) -> Path:
    """The export of `report`. `export` makes it in a scratch folder, if no earlier run has.

    Entries are named by the report's content, so an overwritten report never meets its old export.
    """
    with report.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    folder = cache_folder()
    entry = folder / f"{digest[:40]}-{_LAYOUT}.sqlite"
    with suppress(OSError):
        os.utime(entry)
        return entry
    cap = _cap()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        with tempfile.TemporaryDirectory(dir=folder, prefix="scratch-") as scratch:
            made = export(Path(scratch))
            made.chmod(0o600)
            made.replace(entry)
    except OSError as error:
        raise AdvisorError(
            f"{report}: cannot write its export in {folder}: {error.strerror}. "
            "Free some space there, or set ADVISOR_CACHE_DIR to another folder."
        ) from error
    _trim(folder, cap, keep=entry)
    return entry


def _cap() -> float:
    try:
        return parse_as(os.environ.get("ADVISOR_CACHE_SIZE") or DEFAULT_CAP, "size")
    except ValueError as error:
        raise AdvisorError(f"ADVISOR_CACHE_SIZE: {error}.") from error


def _trim(folder: Path, cap: float, keep: Path) -> None:
    """Drop the entries used longest ago. Another run may be doing the same."""
    entries = []
    for path in folder.iterdir():
        with suppress(OSError):
            status = path.stat()
            if path.suffix == ".sqlite":
                entries.append((path == keep, status.st_mtime, status.st_size, path))
            elif path.name.startswith("scratch-") and time.time() - status.st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(path)
    total = 0
    for kept, _, size, path in sorted(entries, reverse=True):
        total += size
        if total > cap and not kept:
            with suppress(OSError):
                path.unlink()
