"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches

_LISTED_IN_FULL, _LIKELIEST = 80, 20


class AdvisorError(Exception):
    """Bad input. The message names the file, the cause and the next step."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known word or, when none is near, with all of them or the likeliest."""
    choices = sorted(known)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]}?"
    if len(choices) > _LISTED_IN_FULL:
        likeliest = sorted(get_close_matches(word, choices, n=_LIKELIEST, cutoff=0))
        return f"Choose from: {', '.join(likeliest)}, and {len(choices) - _LIKELIEST:,} less alike."
    return f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
