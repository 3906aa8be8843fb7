"""The lines and functions of a Python file."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path

from advisor.core.text import TOP_LEVEL
from advisor.report.model import Location

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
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

    def settings_named(self, name: str) -> Iterator[tuple[int, str | None]]:
        """Yields the line and value of each argument, assignment and call with this name. A computed value is None."""
        for node in ast.walk(self.module):
            match node:
                case ast.keyword(arg=own, value=value) if own == name:
                    yield node.lineno, _literal(value)
                case ast.Assign(targets=[target], value=value) if _ends_in(target, name):
                    yield node.lineno, _literal(value)
                case ast.Call(func=function, args=arguments) if _ends_in(function, name):
                    yield node.lineno, _literal(arguments[0]) if arguments else ""

    def function_around(self, line: int) -> str:
        around = [node for node in ast.walk(self.module) if isinstance(node, _FUNCTIONS) and line in _lines(node)]
        return around[-1].name if around else TOP_LEVEL


def _ends_in(node: ast.expr, name: str) -> bool:
    """`cudnn.enabled` is the end of `torch.backends.cudnn.enabled`."""
    for part in reversed(name.split(".")):
        if part != getattr(node, "attr", getattr(node, "id", None)):
            return False
        node = getattr(node, "value", node)
    return True


def _literal(node: ast.expr) -> str | None:
    return str(node.value) if isinstance(node, ast.Constant) and isinstance(node.value, str | bool) else None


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
