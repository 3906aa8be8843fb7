"""Command lines that can be pasted into a shell, and what is left out of them."""

import hashlib
import re
import shlex
from collections.abc import Iterable, Sequence

from advisor.core.text import printable

HIDDEN, ARGUMENTS = "<hidden>", "ARGUMENTS"
_PYTHON_PROGRAM = re.compile(r"(\S*/)?python[\d.]*t?( -[uOB]+)* (-m [\w.]+|[\w./~-]+\.py)")
_LONGEST_HOST_NAME = 253


def without_arguments(command: Sequence[str]) -> list[str]:
    """The program, with Python's script or module, and one word for the rest. A secret can look like any flag."""
    lengths = range(2, min(len(command), 5) + 1)
    kept = next((length for length in lengths if _PYTHON_PROGRAM.fullmatch(" ".join(command[:length]))), 1)
    return [*command[:kept], *([ARGUMENTS] if command[kept:] else [])]


def host_digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()


def without_host(text: str, digest: str) -> str:
    """Hides the host that has this digest, wherever its name stands between punctuation."""
    for word in re.findall(rf"[\w.-]{{1,{_LONGEST_HOST_NAME}}}", text):
        parts = [*re.finditer(r"[^\W_]+", word)]
        for name in (word[first.start() : last.end()] for at, first in enumerate(parts) for last in parts[at:]):
            if host_digest(name) == digest:
                return text.replace(name, HIDDEN)
    return text


def shell_line(words: Iterable[str]) -> str:
    return " ".join(shlex.quote(word) if printable(word) == word else _escaped(word) for word in words)


def _escaped(word: str) -> str:
    """A script given with -c keeps its line breaks, though the command is shown on one line."""
    # In a shell that lacks $'...', a \' would end the quotes. Octal, as ksh reads past two hex digits.
    escapes = {"\n": r"\n", "\t": r"\t", "\\": r"\\", "'": r"\047"}
    letters = (
        escapes.get(letter)
        or (
            letter
            if printable(letter) == letter
            else "".join(rf"\{byte:03o}" for byte in letter.encode(errors="replace"))
        )
        for letter in word
    )
    return f"$'{''.join(letters)}'"
