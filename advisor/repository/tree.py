"""Finds the code that a trace names in the working tree. It reads only Python files, and none outside the tree."""

import ast
import warnings
from collections.abc import Mapping
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path, PureWindowsPath

from advisor.core.text import printable
from advisor.report.model import Location
from advisor.repository.git import changed_lines, git, line_url

_LONGEST_LINE = 200


class WorkingTree:
    """The Git repository around a folder or, without one, that folder."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        root = git(folder, "rev-parse", "--show-toplevel")
        self._root, self._environment = Path(root.rstrip("\n") if root else folder).resolve(), environment
        self._is_repository = bool(root)

    @cached_property
    def commit(self) -> str:
        return (git(self._root, "rev-parse", "--verify", "HEAD") or "").strip() if self._is_repository else ""

    @cached_property
    def _files(self) -> list[str]:
        listed = git(self._root, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
        return [file for file in listed.split("\0") if file.endswith(".py")]

    def locate(self, location: Location, recorded_path: str) -> Location:
        """A file counts only if that function is at that line: it may have been edited since, or be a namesake."""
        found = [(file, *code) for file in self._candidates(recorded_path) if (code := self._code_at(file, location))]
        if len(found) != 1:
            return location
        file, source, function_lines = found[0]
        meant = function_lines if location.function_only else [location.line]
        changed = changed_lines(self._root, file, self._environment)
        return location.model_copy(
            update={
                "file": file,
                "in_tree": True,
                "source": printable(source.strip())[:_LONGEST_LINE],
                "url": line_url(self.commit, file, location.line, self._environment),
                "changed": None if changed is None else any(line in hunk for hunk in changed for line in meant),
            }
        )

    def _candidates(self, recorded_path: str) -> list[str]:
        """Those that share most of its end. It may be of another machine, or lack the folders on Python's path."""
        parts = PureWindowsPath(recorded_path).parts
        for tail in ("/".join(parts[first:]) for first in range(len(parts))):
            if self._is_repository:
                files = [file for file in self._files if f"/{file}".endswith(f"/{tail}")]
            else:
                files = [tail] * (tail.endswith(".py") and self._holds(tail))
            if files:
                return files
        return []

    def _holds(self, file: str) -> bool:
        try:
            path = (self._root / file).resolve()
            return path.is_relative_to(self._root) and path.suffix == ".py" and path.is_file() and ".." not in file
        except (OSError, ValueError, RuntimeError):
            return False

    def _code_at(self, file: str, location: Location) -> tuple[str, range] | None:
        """The line, and the lines of its function."""
        if not self._holds(file):
            return None
        try:
            text = decode_source((self._root / file).read_bytes())
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(text)
        except (OSError, SyntaxError, ValueError, RecursionError):
            return None
        lines, name = text.split("\n"), location.function.rpartition(".")[2]
        # A lambda, a comprehension and a module's own code have names such as <module>.
        extents = [range(1, len(lines) + 1)] if name.startswith("<") else _functions_named(module, name)
        for extent in extents:
            if location.line in extent:
                return lines[location.line - 1], extent
        return None


def _functions_named(module: ast.Module, name: str) -> list[range]:
    return [
        range(min(part.lineno for part in (node, *node.decorator_list)), (node.end_lineno or node.lineno) + 1)
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name
    ]
