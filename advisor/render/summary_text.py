"""A summary and the answer to a what-if, for the terminal and for markdown."""

from rich.console import Console
from rich.text import Text

from advisor.core.text import plural, printable
from advisor.core.units import format_share, format_time, format_time_range
from advisor.render import phrases
from advisor.render.console import COLUMN, paragraph, paragraphs, show_warnings, styled
from advisor.render.markup import environment
from advisor.render.summary_tables import Row, Table, basis_line, serving_lines, shown_rows, tables_of
from advisor.report.model import Report
from advisor.report.summary import Summary, WhatIf

_NARROWEST_NAME, _NO_CHANGE = 14, 0.01


def _show_table(console: Console, table: Table, rows: list[Row]) -> None:
    lines = [(Text(table.title, "bold"), table.columns, "")]
    lines += [
        (Text("  " * row.depth + printable(row.name)), [cell.text for cell in row.cells], row.detail) for row in rows
    ]
    widths = [2 + max(map(len, column)) for column in zip(*(cells for _, cells, _ in lines), strict=True)]
    for name, cells, detail in lines:
        name.truncate(max(console.width - sum(widths), _NARROWEST_NAME), overflow="ellipsis", pad=True)
        figures = "".join(text.rjust(width) for text, width in zip(cells, widths, strict=True)).rstrip()
        console.print(Text.assemble(name, (figures, "dim" if cells is table.columns else "")), soft_wrap=True)
        if detail:
            paragraph(console, "", Text(printable(detail), "dim"), 2)


def show_summary(console: Console, report: Report, summary: Summary, most: int) -> None:
    show_warnings(console, report.warnings)
    paragraph(console, "", styled(" · ".join(phrases.overview(report)), "bold"), 0)
    paragraphs(console, "Serving", serving_lines(summary), COLUMN)
    paragraph(console, "", basis_line(report, summary), 0)
    for table in tables_of(summary):
        rows, left_out = shown_rows(table, most)
        console.print()
        _show_table(console, table, rows)
        more = [f"{plural(left_out, 'more row')} with --rows."] * bool(left_out)
        paragraphs(console, "", [" ".join([*table.notes, *more])], 0)
    if not summary.products and report.setup.framework == "pytorch" and "shapes" not in report.setup.options:
        console.print()
        paragraph(console, "", "FLOP/s need shapes: profile with torch.profiler and record_shapes=True.", 0)


def summary_markdown(report: Report, summary: Summary, most: int) -> str:
    tables = [(table, *shown_rows(table, most)) for table in tables_of(summary)]
    return (
        environment()
        .get_template("summary.md.j2")
        .render(report=report, tables=tables, basis=basis_line(report, summary))
    )


def _bound(shares: dict[str, float]) -> str:
    ordered = sorted(shares.items(), key=lambda entry: -entry[1])
    return ", ".join(f"{kind} {format_share(share)}" for kind, share in ordered if share >= _NO_CHANGE)


def show_what_if(console: Console, answer: WhatIf) -> None:
    before, after = format_time(answer.before_ns), format_time(answer.after_ns)
    if abs(answer.change) < _NO_CHANGE:
        effect = "costs next to nothing" if min(speed.factor for speed in answer.speeds) < 1 else "does next to nothing"
        headline = f"That {effect}: the {answer.unit} stays at about {after}."
    else:
        way = "longer" if answer.change > 0 else "less time"
        headline = f"The {answer.unit} would take {format_share(abs(answer.change))} {way}: {before} → about {after}."
    paragraph(console, "", Text(headline, "bold"), 0)
    show_warnings(console, answer.warnings)
    questions = (
        f"`{speed.what}` ran {speed.factor:g} times as fast."
        f" As recorded, it takes {format_time(speed.matched_ns)} in a {answer.unit}."
        for speed in answer.speeds
    )
    paragraphs(console, "If", questions, COLUMN)
    span = format_time_range(*(answer.before_ns * (1 + end) for end in (answer.low, answer.high)))
    paragraph(console, "Range", span, COLUMN)
    paragraph(console, "Bound by", f"{_bound(answer.bound_after)}; now {_bound(answer.bound_before)}.", COLUMN)
