"""What all formats say of a finding. Names stand between backticks."""

from advisor.core.text import TOP_LEVEL, plain_place, plural, shorten
from advisor.core.units import format_share, format_span, format_time, format_time_range
from advisor.render.phrases import phase_name, scaled_count
from advisor.report.model import Finding, Location, Recipe, Report, Saving
from advisor.report.record import Evidence

_CERTAINTIES = {"seen": "clear cause", "likely": "likely cause", "unknown": "unknown cause", None: ""}
_MOST, _NEXT_TO_NOTHING = 0.75, 0.005


def saving_text(report: Report, saving: Saving, with_range: bool = True) -> str:
    if not (shown := saving.shown):
        return ""
    if saving.unbounded:
        return "an unknown part of its time, perhaps none"
    per = " a step" if shown.per == "step" else " once" * bool(report.steps)
    span = format_time_range(shown.low_ns, shown.high_ns)
    if shown.estimate_ns is not None and shown.share is not None:
        estimate = format_time(shown.estimate_ns)
        ends = (
            f"and at least {format_time(shown.low_ns)}" if estimate == format_time(shown.high_ns) else f"range {span}"
        )
        return f"about {estimate}{per} ({format_share(shown.share)})" + f", {ends}" * with_range
    if shown.low_share < _NEXT_TO_NOTHING:
        return f"up to {format_time(shown.high_ns)}{per} ({format_share(shown.high_share)})"
    return f"{span}{per} ({format_share(shown.low_share)[:-1]}-{format_share(shown.high_share)})"


def saving_label(finding: Finding) -> str:
    return "At stake" if finding.certainty == "unknown" else "Saves"


def certainty_text(finding: Finding) -> str:
    return _CERTAINTIES[finding.certainty]


def how_to_confirm(finding: Finding) -> str:
    return finding.assumes if finding.certainty == "likely" else ""


def assumptions(report: Report, finding: Finding) -> str:
    saving, said = finding.saving, [] if how_to_confirm(finding) else [finding.assumes]
    if saving.alone_ns is not None:
        said.append(f"The fixes above are made first; alone it saves {format_share(report.share(saving.alone_ns))}.")
    if saving.observed_only_ns is not None:
        observed = format_share(report.share(saving.observed_only_ns))
        said.append(f"Some waits between threads or streams are inferred; without them it saves {observed}.")
    return " ".join(filter(None, said))


def file_and_line(location: Location) -> str:
    return f"{shorten(location.file, 200)}:{location.line}"


def about_the_line(location: Location) -> str:
    """What follows the file and line."""
    function = f"`{shorten(location.function)}`"
    said = [f"where {function} begins" if location.function_only else f"in {function}"]
    if location.function == TOP_LEVEL:
        said = ["at the top level"]
    if location.function_only:
        said.append("the trace has no finer line")
    if location.to_change:
        said.append("the fix goes here")
    if location.share < _MOST:
        others = ", ".join(f"`{shorten(line)}`" for line in location.others)
        rest = f"more is at {others}" if others else "the rest is at other lines"
        said.append(f"it has {format_share(location.share)} of this, and {rest}")
    if location.changed is not None:
        what = "that function" if location.function_only else "that line"
        said.append(f"this pull request {'changes' if location.changed else 'does not change'} {what}")
    return "; ".join(said)


def fix_label(finding: Finding) -> str:
    return "Next" if finding.certainty == "unknown" else "Fix"


def recipe_blocks(recipe: Recipe) -> list[tuple[str, str]]:
    """Returns each piece of code with its label."""
    blocks = [("Before", recipe.before), ("After" if recipe.before else "Code", recipe.after)]
    return [(label, code) for label, code in blocks if code]


def _unsaid(finding: Finding, names: dict[str, str | None]) -> str:
    """Lists the names that the finding's words do not give."""
    if finding.location and finding.location.to_change:
        return ""  # They are those of another line.
    said = finding.title + finding.message
    shown = {kind: shorten(plain_place(name)) for kind, name in names.items() if name}
    return ", ".join(f"{kind} `{name}`" for kind, name in shown.items() if name not in said)


def code_text(report: Report, finding: Finding) -> str:
    """Names the user's own code, beyond the finding's location."""
    subject = finding.subject
    names = {
        "function": None if finding.location else subject.function,
        "range": None if report.steps and subject.range == report.steps.name else subject.range,
        "module": subject.module,
    }
    return _unsaid(finding, {kind: name for kind, name in names.items() if name not in finding.library_names})


def framework_text(finding: Finding) -> str:
    """Names the part of the framework that the time falls in. A library's inner function tells a user nothing."""
    subject = finding.subject
    names = {"range": subject.range, "module": subject.module}
    of_libraries = {kind: name for kind, name in names.items() if name in finding.library_names}
    return _unsaid(finding, {**of_libraries, "operator": subject.operator})


def how_to_get_lines(report: Report) -> str:
    if report.setup.has_source_lines is not False:
        return ""
    way = "`advisor record`" if report.setup.profiler == "Nsight Systems" else "with_stack=True"
    return f"The trace has no source lines. Record with {way}."


def other_times(report: Report, finding: Finding, shown: int) -> int:
    """Counts the spans beside those that are `shown`. If the finding holds them all, none was scaled up."""
    more = finding.evidence_count - shown
    return more if finding.evidence_count == len(finding.evidence) else scaled_count(report, more)


def evidence_text(report: Report, finding: Finding, most: int = 3) -> str:
    def place(span: Evidence) -> str:
        return format_span(span.start_ns, span.end_ns) + (f" (rank {span.rank})" if len(report.ranks) > 1 else "")

    spans = finding.evidence[:most]
    more = other_times(report, finding, len(spans))
    phase = f"; in the phase of {phase_name(finding.subject.phase)}" if finding.subject.phase and most > 1 else ""
    others = f", and {plural(more, 'other time')}" * (more > 0)
    return f"{', '.join(map(place, spans))} into the trace{others}{phase}" if spans else ""


def alternative_text(report: Report, other: Finding) -> str:
    saves = saving_text(report, other.saving, with_range=False)
    risk = f" Risk: {other.risk}" * bool(other.risk)
    return f"{other.title} [{other.rule}]: {saves}. {other.fix}{risk}"


def advice_lines(finding: Finding) -> list[str]:
    return [
        f"{advice.title}{f' (up to {format_share(advice.speedup)} of the kernel)' if advice.speedup else ''}:"
        f" {advice.text}"
        for advice in finding.ncu_advice
    ]
