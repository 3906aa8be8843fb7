"""Finds the code that a trace names in the checkout.

Reports are posted, so a line is quoted from the commit and never from a working file. It is quoted only if the
recorded path means that file and no other, and if the program ran that version of it.
"""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache
from pathlib import Path

from advisor.core.text import printable
from advisor.report.model import Location
from advisor.repository.git import Checkout
from advisor.repository.job import base_commit, line_url
from advisor.repository.paths import RecordedPaths, is_file
from advisor.repository.source import Source, parse_source, read_source

_LONGEST_LINE = 200


class WorkingTree:
    """The Git repository around a folder, and the CI job that checked it out."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._checkout, self._environment = Checkout(folder), environment
        self.commit = self._checkout.commit

    def locator(self, paths: Iterable[str], recorded_at: datetime | None) -> "Locator":
        """`paths` are those of all the program's own frames in a recording."""
        return Locator(self._checkout, self._environment, RecordedPaths(self._checkout, paths), recorded_at)


class Locator:
    """Places the frames of one recording."""

    def __init__(
        self, checkout: Checkout, environment: Mapping[str, str], paths: RecordedPaths, recorded_at: datetime | None
    ) -> None:
        self._checkout, self._environment = checkout, environment
        # Nothing is known to be older than a recording without a date.
        self._recorded_s = recorded_at.timestamp() if recorded_at else -math.inf
        self._meanings, self._read = cache(paths.meanings), cache(read_source)
        self._committed, self._commit_times = cache(self._read_committed), cache(checkout.commit_times)

    def locate(self, location: Location, recorded_path: str) -> Location:
        """The location with its path, line and link or, where any of that is in doubt, as it was."""
        if not self._checkout.python_files or not (file := self._file_meant(location, recorded_path)):
            return location
        source = self._committed(file)
        if not source or not (function := source.function_at(location)):
            return location
        if not self._is_as_recorded(file, recorded_path, location.function_only and location.line == function.start):
            return location
        return self._quoted(location, file, source, function)

    def _quoted(self, location: Location, file: str, source: Source, function: range) -> Location:
        return location.model_copy(
            update={
                "file": file,
                "in_tree": True,
                "source": printable(source.lines[location.line - 1].strip())[:_LONGEST_LINE],
                "url": line_url(self._checkout.commit, file, location.line, self._environment),
                "changed": self._is_changed_by_pull_request(file, location, function),
            }
        )

    def find(self, settings: Mapping[str, str], known: Iterable[Location]) -> Location | None:
        """Returns the only line that makes one of these settings, in the files of locations that `locate` has given.

        A line that computes such a value may be the one in effect, so it leaves the others in doubt.
        """
        sources = {one.file: source for one in known if one.in_tree and (source := self._committed(one.file))}
        found = [
            (file, source, line, value)
            for file, source in sources.items()
            for name, wanted in settings.items()
            for line, value in source.settings_named(name)
            if value in (wanted, None)
        ]
        if len(found) != 1 or found[0][-1] is None:
            return None
        file, source, line, _ = found[0]
        location = Location(file=file, line=line, function=source.function_around(line), to_change=True)
        return self._quoted(location, file, source, range(line, line + 1))

    def _read_committed(self, file: str) -> Source | None:
        content = self._checkout.content(file)
        return None if content is None else parse_source(content)

    def _committed_name(self, path: Path) -> str | None:
        root = self._checkout.root
        file = path.relative_to(root).as_posix() if path.is_relative_to(root) else None
        return file if file in self._checkout.python_files else None

    def _file_meant(self, location: Location, recorded_path: str) -> str | None:
        """The committed file that the path means, if every namesake can be ruled out."""
        possible = [path for path in self._meanings(recorded_path) if self._may_have_run(path, location, recorded_path)]
        files = [file for file in map(self._committed_name, possible) if file]
        if len(files) != 1:
            return None
        # An exact copy, such as an installed one, is no rival.
        return files[0] if all(self._read(path) == self._committed(files[0]) for path in possible) else None

    def _may_have_run(self, path: Path, location: Location, recorded_path: str) -> bool:
        source = self._read(path)
        if source and source.function_at(location):
            return True
        # The function may have been at that line before an edit.
        file = self._committed_name(path)
        return file is not None and not self._is_as_recorded(file, recorded_path, is_first_line=True)

    def _is_as_recorded(self, file: str, recorded_path: str, is_first_line: bool) -> bool:
        """Whether the program ran the committed version of the file."""
        recorded = Path(recorded_path)
        working = recorded if recorded.is_absolute() and is_file(recorded) else self._checkout.root / file
        if not self._read(working) or self._read(working) != self._committed(file):
            return False
        if int(working.stat().st_mtime) <= self._recorded_s:
            return True
        if not (times := self._commit_times(file)):
            return False
        is_older = times[0] <= self._recorded_s
        if is_first_line:
            # The function's name vouches for its first line, unless a later commit edited the file.
            return is_older or len(times) == 1
        # A checkout that may have run the program has rewritten the file since, as a stash or another branch does.
        was_here = self._checkout.made_at is not None and self._checkout.made_at < self._recorded_s
        ran_elsewhere = recorded.is_absolute() and working != recorded
        return is_older and (ran_elsewhere or not was_here)

    def _is_changed_by_pull_request(self, file: str, location: Location, function: range) -> bool | None:
        base = base_commit(self._environment)
        hunks = self._checkout.changed_lines(file, base) if base else None
        if hunks is None:
            return None
        if location.function_only:  # A hunk that only deletes is empty, and has the number of the line before.
            return any(hunk.start in function or function.start in hunk for hunk in hunks)
        return any(location.line in hunk for hunk in hunks)
