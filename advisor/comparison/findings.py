"""Which findings are new, grown, shrunk and gone."""

from dataclasses import dataclass
from statistics import median
from typing import get_args

from advisor.comparison.machine import RULES_OF_THE_MACHINE
from advisor.comparison.model import FindingChange, State
from advisor.comparison.totals import activity_ns, function_of, is_collective
from advisor.report.model import Finding, Report, Saving

# A change counts from the least share of a step, if it is a good part of the finding, and always from the sure share.
_LEAST_SHARE, _GOOD_PART, _SURE_SHARE = 0.02, 0.25, 0.05
_CLEAR_OF_FLOOR, _WORK_MOVED = 1.5, 1.05


@dataclass(frozen=True)
class Side:
    name: str
    report: Report
    steps: float  # as `Work` counts them
    by_host_ns: float = 0  # what its host's speed adds to a step, against the other run's

    @property
    def step_ns(self) -> float:
        return self.report.window.duration_ns / self.steps

    def saving(self, finding: Finding | None) -> Saving | None:
        if finding is None or finding.policy:
            return None
        return finding.saving.scaled((1 - self.report.share(self.report.profiler_ns)) / self.steps)

    def beyond_the_host(self, change_ns: float) -> float:
        """Gives what is left of a change toward this run, once its host's speed has explained all that it can."""
        return median([0, change_ns, change_ns - self.by_host_ns])

    def short_name(self, kernel: str | None) -> str | None:
        return next((one.short_name for one in self.report.kernels if one.name == kernel), kernel)

    def work_ns(self, short_name: str | None) -> float:
        """Gives the time per step in kernels of this name, or else in all kernels, copies and communication."""
        # A collective that no longer overlaps is a new cost, though its kernel takes no longer.
        if short_name and not is_collective(short_name):
            return sum(one.total_ns for one in self.report.kernels if one.short_name == short_name) / self.steps
        return sum(activity_ns(self.report, kind) for kind in ("kernels", "copies", "communication")) / self.steps


def finding_changes(before: Side, after: Side) -> list[FindingChange]:
    """Errors first and symptoms last, then by state, then by how much they moved."""
    pairs = list(_matched(before, after))
    # What comes or goes with the finding that it stands under is the same cost, and no second one.
    unmatched = [old or new for old, new in pairs if not (old and new)]
    follows = [other for finding in unmatched if finding for other in finding.alternatives if other.severity != "error"]
    changes = [_change(before, after, old, new) for old, new in pairs if (old and new) or (old or new) not in follows]
    return sorted(
        changes,
        key=lambda change: (
            change.finding.severity != "error" or change.state == "gone",
            change.finding.is_symptom,
            get_args(State).index(change.state),
            -abs((change.after or Saving()).expected_ns - (change.before or Saving()).expected_ns),
        ),
    )


def on_another_machine(changes: list[FindingChange]) -> list[FindingChange]:
    """Where the machine may explain the change, no cost that moved is put down to the code."""
    return [
        change
        if change.state == "unchanged" or change.finding.policy or change.finding.rule in RULES_OF_THE_MACHINE
        else change.model_copy(update={"state": "not compared", "why": "the machine may explain the change"})
        for change in changes
    ]


def _matched(before: Side, after: Side) -> list[tuple[Finding | None, Finding | None]]:
    def same_key(old: Finding, new: Finding) -> bool:
        return (old.rule, old.key) == (new.rule, new.key)

    def renamed(old: Finding, new: Finding) -> bool:
        """A kernel's template changed, or only one run has the NVTX ranges or stacks that name a place."""
        if old.rule != new.rule:
            return False
        kernel = before.short_name(old.subject.kernel)
        unnamed = not (old.key and new.key) or bool(before.report.ranges) != bool(after.report.ranges)
        moved = kernel and new.subject.kernel and function_of(kernel) == function_of(new.subject.kernel) != ""
        return bool(moved) or (kernel == after.short_name(new.subject.kernel) and (unnamed or kernel is not None))

    def refined(old: Finding, new: Finding) -> bool:
        """Only one run has the evidence, or the rule, that names the cause."""
        if old.is_symptom or new.is_symptom or not (old.rule in new.explains or new.rule in old.explains):
            return False
        if (old.rule in RULES_OF_THE_MACHINE) != (new.rule in RULES_OF_THE_MACHINE):
            return False
        if before.short_name(old.subject.kernel) != after.short_name(new.subject.kernel):
            return False
        first, second = old.saving.high_ns / before.steps, new.saving.high_ns / after.steps
        is_new_rule = new.rule not in (verdict.rule for verdict in before.report.rules)
        return is_new_rule or abs(first - second) < _GOOD_PART * first

    olds, news = before.report.all_findings, after.report.all_findings
    pairs: list[tuple[Finding | None, Finding | None]] = []
    for alike in (same_key, renamed, refined):
        for new in list(news):
            if old := next((old for old in olds if alike(old, new)), None):
                pairs.append((old, new))
                olds.remove(old)
                news.remove(new)
    return [*pairs, *((None, new) for new in news), *((old, None) for old in olds)]


def _change(before: Side, after: Side, old: Finding | None, new: Finding | None) -> FindingChange:
    finding = new or old
    assert finding
    first, second = before.saving(old), after.saving(new)
    why = "" if old and new else _why_absent(finding, *((after, before) if new else (before, after)))
    state: State = "not compared" if why else "gone" if not new else "new" if not old else "unchanged"
    if first and second:
        state = _growth(first, second, before, after, on_the_gpu=finding.subject.kernel is not None)
        larger, smaller = (after, before) if state == "grown" else (before, after)
        if _only_more_exposed(finding, larger, smaller) or _only_priced_otherwise(before, after, old, new):
            state = "unchanged"
    return FindingChange(state=state, why=why, before=first, after=second, finding=finding)


def _growth(first: Saving, second: Saving, before: Side, after: Side, *, on_the_gpu: bool) -> State:
    old, new = first.estimate_ns, second.estimate_ns
    if old is None or new is None:
        old, new = first.high_ns, second.high_ns
    step_ns, moved = max(before.step_ns, after.step_ns), new - old if on_the_gpu else after.beyond_the_host(new - old)
    if abs(moved) <= max(_LEAST_SHARE * step_ns, min(_GOOD_PART * min(old, new), _SURE_SHARE * step_ns)):
        return "unchanged"
    return "grown" if new > old else "shrunk"


def _only_priced_otherwise(before: Side, after: Side, old: Finding | None, new: Finding | None) -> bool:
    """Tells whether a finding's saving moved although its events take as long and the step did not follow."""
    if not (old and new and old.events_ns and new.events_ns):
        return False
    events = sorted((old.events_ns / before.steps, new.events_ns / after.steps))
    moved = new.saving.expected_ns / after.steps - old.saving.expected_ns / before.steps
    return events[1] < _WORK_MOVED * events[0] and moved * after.beyond_the_host(after.step_ns - before.step_ns) <= 0


def _why_absent(finding: Finding, own: Side, other: Side) -> str:
    """Why the other run may have the same problem without listing it."""
    statuses = {verdict.rule: verdict.status for verdict in other.report.rules}
    # A report of an earlier release knows the cause by the rule that it was split from.
    rule = next((rule for rule in (finding.rule, *finding.explains[:-1]) if rule in statuses), finding.rule)
    status = statuses.get(rule, "not run")
    if any((waived.rule, waived.key) == (finding.rule, finding.key) for waived in other.report.waived):
        return f"waived {other.name}"
    if rule not in other.report.rules_that_ran:
        return f"{status} {other.name}"
    if not (saving := own.saving(finding)):
        return ""
    if _only_more_exposed(finding, own, other):
        return f"it is about work that takes just as long in the run {other.name}"
    if saving.expected_ns < _CLEAR_OF_FLOOR * other.report.floor * other.step_ns:
        return f"only the run {own.name} lists it, with too small or unsure a saving to count as a change"
    return ""


def _only_more_exposed(finding: Finding, own: Side, other: Side) -> bool:
    """A range grows and shrinks with what else holds up the step, while the work that it lies in stays the same."""
    if finding.saving.estimate_ns is not None or finding.saving.at_stake_ns or not own.report.kernels:
        return False
    kernel = own.short_name(finding.subject.kernel)
    return own.work_ns(kernel) < _WORK_MOVED * other.work_ns(kernel)
