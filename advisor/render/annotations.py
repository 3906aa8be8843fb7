"""A report as the workflow commands by which GitHub Actions marks lines of a pull request."""

from advisor.core.text import printable
from advisor.render.finding_phrases import saving_text
from advisor.report.model import Finding, Location, Report


def render_annotations(report: Report) -> str:
    located = ((finding, finding.location) for finding in report.findings)
    return "".join(
        _command(report, finding, location) for finding, location in located if location and location.in_tree
    )


def _command(report: Report, finding: Finding, location: Location) -> str:
    level = "error" if finding.severity == "error" else "notice" if location.changed is False else "warning"
    saves = "" if finding.policy else f"Saves {saving_text(report, finding.saving)}."
    lines = (finding.message, saves, finding.fix and f"Fix: {finding.fix}", finding.risk and f"Risk: {finding.risk}")
    message = "%0A".join(_escaped(line) for line in lines if line)
    return (
        f"::{level} file={_property(location.file)},line={location.line},title={_property(finding.title)}::{message}\n"
    )


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")
