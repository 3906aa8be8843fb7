"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class AdvisorError(Exception):
    """Bad input. The message names the file, the cause and the next step."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known word, or with the first few when none is near."""
    choices = sorted(known)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]}?"
    more = ", ..." if len(choices) > 20 else ""
    return f"Choose from: {', '.join(choices[:20])}{more}." if choices else "There are none to choose from."
