"""The lines and functions of a Python file."""

import ast
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path

from advisor.core.text import TOP_LEVEL
from advisor.report.model import Location

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MOST_LINES = 3  # Longer code is no single setting, and writing it out would take long.
_NAMELESS: dict[str, type[ast.expr]] = {
    "<lambda>": ast.Lambda,
    "<listcomp>": ast.ListComp,
    "<dictcomp>": ast.DictComp,
    "<genexpr>": ast.GeneratorExp,
}


@dataclass(frozen=True)
class Source:
    """Two sources are equal if their lines are, whatever their encodings and line ends."""

    lines: list[str]
    module: ast.Module = field(compare=False)

    def function_at(self, location: Location) -> range | None:
        """The lines of the location's function, if a function of that name is at that line."""
        extents = _extents_of(location.function.rpartition(".")[2], self.module)
        return next((extent for extent in extents if location.line in extent), None)

    def lines_with(self, endings: Sequence[str]) -> list[int]:
        """Returns the lines of the arguments, assignments and calls that end so, whatever their spaces and quotes."""
        wanted = tuple(map(_bare, endings))
        nodes = (node for node in ast.walk(self.module) if isinstance(node, (ast.keyword, ast.Assign, ast.Call)))
        short = (node for node in nodes if (node.end_lineno or 0) - node.lineno < _MOST_LINES)
        return sorted({node.lineno for node in short if _has_ending(_bare(ast.unparse(node)), wanted)})

    def function_around(self, line: int) -> str:
        around = [node for node in ast.walk(self.module) if isinstance(node, _FUNCTIONS) and line in _lines(node)]
        return around[-1].name if around else TOP_LEVEL


def _bare(code: str) -> str:
    return "".join(code.replace('"', "'").split())


def _has_ending(code: str, endings: tuple[str, ...]) -> bool:
    """An ending begins at a whole name, so `use_cache=False` is not that of `reuse_cache=False`."""
    return any(code == ending or code.endswith(f".{ending}") for ending in endings)


def parse_source(content: bytes) -> Source | None:
    try:
        text = decode_source(content)
        with warnings.catch_warnings(action="ignore"):
            return Source(text.split("\n"), ast.parse(text))
    except (SyntaxError, ValueError, LookupError, RecursionError):
        return None


def read_source(path: Path) -> Source | None:
    try:
        return parse_source(path.read_bytes()) if path.is_file() else None
    except OSError:
        return None


def _extents_of(function: str, module: ast.Module) -> list[range]:
    """The lines of each function of this name. A module's own code is its statements that call something."""
    if function == TOP_LEVEL:
        statements = (node for node in module.body if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)))
        return [_lines(node) for node in statements if any(isinstance(part, ast.Call) for part in ast.walk(node))]
    if kind := _NAMELESS.get(function):
        return [_lines(node) for node in ast.walk(module) if isinstance(node, kind)]
    return [_lines(node) for node in ast.walk(module) if isinstance(node, _FUNCTIONS) and node.name == function]


def _lines(node: ast.stmt | ast.expr) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)
