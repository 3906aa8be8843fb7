"""Chooses the line of the program that a finding shows as `Where`."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from pathlib import PureWindowsPath

from advisor.engine.facts import RoleFacts
from advisor.report.model import Location
from advisor.repository.tree import WorkingTree
from advisor.trace.names import Frame

_MOST_OTHER_LINES, _WORTH_NAMING = 3, 0.1


def _file_name(frame: Frame) -> str:
    return PureWindowsPath(frame.path).name  # Folders name people.


class Lines:
    """`frames` are the program's own, by their labels."""

    def __init__(self, frames: Mapping[str, Frame], tree: WorkingTree | None, recorded_at: datetime | None) -> None:
        self._frames = frames
        self._locator = tree.locator((frame.path for frame in frames.values()), recorded_at) if tree else None

    def location(self, facts: RoleFacts, to_change: str, replaces: Mapping[str, str]) -> Location | None:
        """The line that the remedy changes goes before the one where the time is lost."""
        if replaces and self._locator and (found := self._locator.find(replaces, self._one_in_each_file)):
            return found
        if to_change in self._frames:
            return self._located(self._frames[to_change]).model_copy(update={"to_change": True})
        if not (shares := facts.lines_among(self._frames.keys())):
            return None
        (label, share), *rest = shares.items()
        others = [self._frames[other] for other, its_share in rest if its_share >= _WORTH_NAMING]
        other_lines = [f"{_file_name(frame)}:{frame.line}" for frame in others[:_MOST_OTHER_LINES]]
        return self._located(self._frames[label]).model_copy(update={"share": round(share, 2), "others": other_lines})

    def _located(self, frame: Frame) -> Location:
        location = Location(
            file=_file_name(frame), line=frame.line, function=frame.function, function_only=not frame.has_the_line
        )
        return self._locator.locate(location, frame.path) if self._locator and not frame.has_namesake else location

    @cached_property
    def _one_in_each_file(self) -> list[Location]:
        """A frame with its very line is the stricter proof that the file is as it ran, so it is preferred."""
        in_order = sorted(self._frames.values(), key=lambda frame: frame.has_the_line)
        return [self._located(frame) for frame in {frame.path: frame for frame in in_order}.values()]
