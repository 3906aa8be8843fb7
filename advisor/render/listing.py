"""Query results as a table, CSV or JSON."""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

import pyarrow as pa
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from advisor.core.text import printable, shorten
from advisor.render.console import paragraph

Row = Sequence[object]
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_table(columns: Sequence[str], rows: Sequence[Row]) -> str:
    def cell(value: object) -> str:
        return (
            "NULL"
            if value is None
            else f"{value:.6g}"
            if isinstance(value, float) and abs(value) < 1e6
            else shorten(str(value))
        )

    lines = [[shorten(name) for name in columns], *([cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    is_text = [any(isinstance(row[place], str) for row in rows) for place in range(len(columns))]
    lines.insert(1, ["-" * width for width in widths])

    def padded(text: str, place: int) -> str:
        padding = " " * (widths[place] - cell_len(text))
        return text + padding if is_text[place] else padding + text

    return "".join("  ".join(padded(text, place) for place, text in enumerate(line)).rstrip() + "\n" for line in lines)


def as_csv(columns: Sequence[str], rows: Sequence[Row]) -> str:
    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text  # A spreadsheet would run it.

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([cell(value) for value in row] for row in (columns, *rows))
    return text.getvalue()


def as_json(columns: Sequence[str], rows: Sequence[Row]) -> str:
    def finite(value: object) -> object:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    records = (json.dumps(dict(zip(columns, map(finite, row), strict=True)), default=str) for row in rows)
    return "[" + ",".join(f"\n  {record}" for record in records) + "\n]\n"


def rows_of(result: pa.Table) -> list[Row]:
    """DuckDB gives sums as decimals, which are plain numbers to a reader."""

    def plain(value: object) -> object:
        return (int(value) if value == int(value) else float(value)) if isinstance(value, Decimal) else value

    return list(zip(*([*map(plain, column.to_pylist())] for column in result.columns), strict=True))


def show_tables(console: Console, tables: Iterable[tuple[str, str, Sequence[tuple[str, str, str]]]]) -> None:
    for table, about, columns in tables:
        paragraph(console, Text(table, "bold"), about, len(table) + 2)
        for name, kind, meaning in columns:
            paragraph(console, Text.assemble(f"  {name:23}", (kind, "dim")), meaning, 34)
        console.print()


def show_table_names(console: Console, tables: Iterable[tuple[str, str, object]]) -> None:
    for table, about, _ in tables:
        paragraph(console, Text(table, "bold"), about.split(". ")[0].removesuffix(".") + ".", 22)
    console.print()
    paragraph(console, "", "`advisor query --tables NAME` lists one's columns, and --format csv those of all.", 0)
