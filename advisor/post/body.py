"""From a markdown file to the text of a comment."""

import codecs
import re
from typing import IO
from urllib.parse import quote

from advisor.core.errors import AdvisorError

_LARGEST_FILE = 8 * 2**20  # More than any forge's limit in any encoding, so a trace given by mistake is not read whole.
_HOW_TO_WRITE = "Write it with `advisor explain REPORT --format markdown -o FILE`."


def read_markdown(stream: IO[bytes], name: str) -> str:
    data = stream.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise AdvisorError(f"{name} is too large for a comment. {_HOW_TO_WRITE}")
    # Windows PowerShell redirects output as UTF-16.
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise AdvisorError(f"{name} is not UTF-8 text. {_HOW_TO_WRITE}") from None
    if "\0" in text or re.match(r'\s*(\{\s*"|<!doctype html)', text, re.IGNORECASE):
        raise AdvisorError(f"{name} is not markdown. {_HOW_TO_WRITE}")
    if not text.strip():
        raise AdvisorError(f"{name} is empty. {_HOW_TO_WRITE}")
    return re.sub(r"\r\n?", "\n", text).rstrip()


def marker(key: str) -> str:
    """The hidden first line of a comment. The key is escaped, so it cannot end the HTML comment."""
    if not key.strip():
        raise AdvisorError("--key is empty. Name the comment, or leave the flag out.")
    escaped = quote(key, safe="", errors="surrogateescape").replace("--", "-%2D")
    return f"<!-- advisor:{escaped} -->"


def without_quick_actions(markdown: str) -> str:
    """GitLab obeys a line such as /merge, but only when the slash is in the first column."""
    return re.sub(r"^(?=/\w+(\s|$))", " ", markdown, flags=re.MULTILINE)
