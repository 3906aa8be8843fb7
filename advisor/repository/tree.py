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
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NAMELESS: dict[str, type[ast.expr]] = {
    "<lambda>": ast.Lambda,
    "<listcomp>": ast.ListComp,
    "<dictcomp>": ast.DictComp,
    "<genexpr>": ast.GeneratorExp,
}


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
        hunks = changed_lines(self._root, file, self._environment)
        if location.function_only:  # A hunk that only deletes is empty, and has the number of the line before.
            is_changed = any(hunk.start in function_lines or function_lines.start in hunk for hunk in hunks or ())
        else:
            is_changed = any(location.line in hunk for hunk in hunks or ())
        return location.model_copy(
            update={
                "file": file,
                "in_tree": True,
                "source": printable(source.strip())[:_LONGEST_LINE],
                "url": line_url(self.commit, file, location.line, self._environment),
                "changed": None if hunks is None else is_changed,
            }
        )

    def _candidates(self, recorded_path: str) -> list[str]:
        """The files with the longest suffix of a path that may be another machine's, or lack its folders."""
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
        except (OSError, SyntaxError, ValueError, LookupError, RecursionError):
            return None
        lines, name = text.split("\n"), location.function.rpartition(".")[2]
        for extent in _extents_of(name, module):
            if location.line in extent:
                return lines[location.line - 1], extent
        return None


def _extents_of(function: str, module: ast.Module) -> list[range]:
    """The lines of each function of this name. A module's own code is its statements that call something."""
    if function == "<module>":
        statements = (node for node in module.body if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)))
        return [_lines(node) for node in statements if any(isinstance(part, ast.Call) for part in ast.walk(node))]
    if kind := _NAMELESS.get(function):
        return [_lines(node) for node in ast.walk(module) if isinstance(node, kind)]
    return [_lines(node) for node in ast.walk(module) if isinstance(node, _FUNCTIONS) and node.name == function]


def _lines(node: ast.stmt | ast.expr) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)
