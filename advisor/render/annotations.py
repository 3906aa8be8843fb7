"""A report as the workflow commands by which GitHub Actions marks lines of a pull request."""

from advisor.core.text import printable
from advisor.render.finding_phrases import saving_text
from advisor.report.model import Finding, Report


def render_annotations(report: Report) -> str:
    return "".join(_command(report, finding) for finding in report.findings)


def _command(report: Report, finding: Finding) -> str:
    """A finding without a line in the repository stands in the run's summary."""
    location = finding.location if finding.location and finding.location.in_tree else None
    is_touched = location and location.changed is not False
    level = "error" if finding.severity == "error" else "warning" if is_touched else "notice"
    place = f"file={_property(location.file)},line={location.line}," if location else ""
    saves = "" if finding.policy else f"Saves {saving_text(report, finding.saving)}."
    lines = (finding.message, saves, finding.fix and f"Fix: {finding.fix}", finding.risk and f"Risk: {finding.risk}")
    message = "%0A".join(_escaped(line) for line in lines if line)
    return f"::{level} {place}title={_property(finding.title)}::{message}\n"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")
