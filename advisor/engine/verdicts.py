"""How each rule ended, and why."""

from collections.abc import Mapping, Sequence

from advisor.core.text import plural
from advisor.core.units import format_share, format_time
from advisor.engine.rank import RankResult
from advisor.engine.savings import Candidate
from advisor.report.model import Report, Verdict


def not_checked(rule: str, ranks: Sequence[RankResult]) -> str | None:
    """A rule is checked if any rank has its data: ranks may differ in what they do."""
    reasons = [rank.not_checked.get(rule) for rank in ranks]
    return max(reasons, key=lambda why: (reasons.count(why), why or "")) if all(reasons) else None


def verdict_on(
    rule: str, report: Report, ranks: Sequence[RankResult], candidates: Sequence[Candidate], errors: Mapping[str, str]
) -> Verdict:
    if rule in errors:
        return Verdict(rule=rule, status="broken", why=errors[rule])
    if why := not_checked(rule, ranks):
        return Verdict(rule=rule, status="not checked", why=why)
    for place, finding in enumerate(report.findings, 1):
        if finding.rule == rule:
            return Verdict(rule=rule, status="found", why=f"It is finding {place}.")
    for place, finding in enumerate(report.findings, 1):
        if any(other.rule == rule for other in finding.alternatives):
            return Verdict(
                rule=rule, status="found", why=f"It wins the same time as finding {place}, and is filed under that."
            )
    for finding in report.waived:
        if finding.rule == rule:
            return Verdict(rule=rule, status="waived", why=finding.waiver or "")
    return Verdict(
        rule=rule,
        status="clear",
        why=_why_clear(rule, report, ranks, [one for one in candidates if one.key.rule == rule]),
    )


def _why_clear(rule: str, report: Report, ranks: Sequence[RankResult], own: Sequence[Candidate]) -> str:
    if all(rule in rank.inapplicable for rank in ranks):
        return ranks[0].inapplicable[rule]
    if not own:
        claimed = any(rule in rank.withheld for rank in ranks)
        return (
            "Rules of higher priority claimed every event that it selected."
            if claimed
            else "Its query selected no rows."
        )
    best = max(own, key=lambda candidate: candidate.saving.expected_ns)
    rows, saved = (
        plural(sum(facts.count for one in own for facts in one.match.roles.values()), "row"),
        best.saving.expected_ns,
    )
    if not best.match.shown.count:
        return f"Its query selected {rows}, but none in a role that it edits or shows."
    if (least := best.loaded.rule.remainder_above) is not None:
        return f"Its query selected {rows}, but other findings explain that time, or it is under {format_share(least)}."
    return (
        f"Its query selected {rows}, but the expected saving of {format_time(saved)}"
        f" ({format_share(report.share(saved))}) is under the floor of {format_share(report.floor)}."
    )
