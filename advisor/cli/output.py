"""Writes results to the file of -o, without harm to what is there."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from advisor.core.errors import AdvisorError
from advisor.core.workflow_log import without_commands
from advisor.read.formats import is_recording

if TYPE_CHECKING:
    from rich.console import Console


def check_output(output: Path | None, inputs: Sequence[Path]) -> None:
    """Refuses before the work what would fail, or destroy a recording, after it."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise AdvisorError(
            f"{output}: {'this is a folder' if output.is_dir() else 'its folder does not exist'}. Give -o a file in a"
            " folder that exists."
        )
    if not output.is_file() or _open_descriptor(output):
        return
    if not os.access(output, os.W_OK):
        raise AdvisorError(f"{output}: the file is read-only. Choose another name.")
    if is_recording(output) or any(path.exists() and output.samefile(path) for path in inputs):
        raise AdvisorError(f"{output}: -o would overwrite a report. Choose another name.")


def _open_descriptor(output: Path) -> int | None:
    """For /dev/stdout or /dev/fd/3. Opening such a file anew would lose what the shell has written to it."""
    for descriptor in (int(output.name),) if output.parent.name == "fd" and output.name.isdecimal() else (1, 2):
        with suppress(OSError, OverflowError):
            if os.path.samestat(output.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def errors_join_the_output() -> bool:
    """Tells whether standard error goes where standard output does."""
    return not sys.stderr or os.path.sameopenfile(1, 2)


def emit(text: str, output: Path | None) -> None:
    if output is None or str(output) == "-":
        sys.stdout.write(text)
        sys.stdout.flush()
        return
    content = text.encode("utf-8", "replace")
    try:
        if descriptor := _open_descriptor(output):
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(without_commands(text).encode("utf-8", "replace"))
        elif output.exists() and not output.is_file():
            output.write_bytes(content)
        else:
            _replace(output.resolve(), content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AdvisorError(
            f"{output}: cannot write it: {error.strerror}. Free some space, or give -o another place."
        ) from error


def _replace(target: Path, content: bytes) -> None:
    """The file appears whole or not at all, and at no time can more people read it than before."""
    draft = target.with_name(f".advisor-{os.getpid()}.tmp")
    try:
        draft.touch(0o600 if target.exists() else 0o666)
        draft.write_bytes(content)
        if target.exists():
            with suppress(OSError, AttributeError):  # Only root can give a file away, and Windows has no owners.
                os.chown(draft, -1, target.stat().st_gid)
                os.chown(draft, target.stat().st_uid, -1)
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def show_text(show: "Callable[[Console], None]", output: Path | None = None) -> None:
    from advisor.render.console import as_plain_text, make_console

    if output:
        emit(as_plain_text(show), output)
    else:
        show(make_console(sys.stdout))
