"""A report holds the program's whole environment, tokens included, so only its owner may ever read it.

nsys makes its files as the umask allows, and a stricter umask would also change the files of the program.
"""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from advisor.capture.destination import Destination


@dataclass(frozen=True)
class PrivateFolders:
    destination: Destination
    temporary: Path  # for the raw stream, which nsys keeps while it records


@contextmanager
def private_folders(destination: Destination) -> Iterator[PrivateFolders]:
    """What nsys writes there is moved to `destination` at the end."""
    destination.prepare()
    folder = Path(mkdtemp(prefix=f"{destination.stem.name}.recording-", dir=destination.stem.parent))
    try:
        with TemporaryDirectory(prefix="advisor-", ignore_cleanup_errors=True) as temporary:
            yield PrivateFolders(Destination(folder / destination.stem.name), Path(temporary))
    finally:
        for file in folder.iterdir():
            file.chmod(stat.S_IRUSR | stat.S_IWUSR)
            if not (target := folder.parent / file.name).exists():
                file.rename(target)
        if not any(folder.iterdir()):
            folder.rmdir()
