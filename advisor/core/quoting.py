"""Command lines that can be pasted into a shell."""

import shlex
from collections.abc import Iterable

from advisor.core.text import printable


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
