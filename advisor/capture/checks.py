"""The results of `advisor doctor`, and how they are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from rich.console import Console
from rich.text import Text

from advisor.core.text import plural
from advisor.render.console import command, paragraph

_SUBJECT_COLUMN, _TEXT_COLUMN = 9, 23


class Level(Enum):
    """The values are styles. A note is worth knowing, but nothing is wrong."""

    OK = "green"
    NOTE = "dim"
    PROBLEM = "bold red"


@dataclass(frozen=True)
class Check:
    level: Level
    subject: str
    text: str
    remedy: str = ""
    path: Path | None = None


@dataclass(frozen=True)
class Rerun:
    """How to record a capture properly."""

    introduction: str
    line: str


def show_checks(console: Console, checks: Sequence[Check], rerun: Rerun | None = None) -> None:
    for check in checks:
        label = Text.assemble((check.level.name.lower().ljust(_SUBJECT_COLUMN), check.level.value), check.subject)
        paragraph(console, label, check.text, _TEXT_COLUMN)
        if check.remedy:
            paragraph(console, "", check.remedy, _TEXT_COLUMN)
        if check.path:
            command(console, "", str(check.path), _TEXT_COLUMN)
    problems = sum(check.level is Level.PROBLEM for check in checks)
    console.print()
    verdict = f"{plural(problems, 'problem')} found." if problems else "No problems found."
    paragraph(console, "", f"{verdict} {rerun.introduction}" if rerun else verdict, 0)
    if rerun:
        command(console, "", rerun.line, 2)
