"""Joins the ranks' matches into candidates, and words them."""

from collections.abc import Mapping, Sequence

from advisor.core.errors import AdvisorError
from advisor.core.text import in_words, plural, shorten
from advisor.core.units import format_share, format_time
from advisor.engine.evidence import longest_of
from advisor.engine.facts import RoleFacts
from advisor.engine.matching import GroupKey, Match
from advisor.engine.rank import RankResult
from advisor.engine.savings import Candidate
from advisor.ncu.handoff import HandOffPlanner
from advisor.report.model import Finding, Saving, Subject
from advisor.rules.config import Waiver
from advisor.rules.loader import LoadedRule
from advisor.rules.model import DEFAULT_ROLE
from advisor.rules.templates import TemplateProblem, facts_used, render


def _say(candidate: Candidate, *place: str) -> str:
    try:
        return render(candidate.loaded.rule.templates.get(place, ""), candidate.facts)
    except TemplateProblem as error:
        raise candidate.loaded.document.error(place, str(error)) from error


def _on_means(candidate: Candidate) -> str:
    """A mean over ranks can be far from what any one rank's timeline shows."""
    match = candidate.match
    if not candidate.loaded.built_in or all(len(facts.by_rank) < 2 for facts in match.roles.values()):
        return ""
    averaged = (path for path in facts_used(candidate.loaded.rule.message) if {"mean", "share"} & set(path))
    ranks = max((len(match.roles.get(path[0], match.shown).by_rank) for path in averaged), default=0)
    return f" These are means over {ranks:,} ranks." * (ranks > 1)


def _on_inference(saving: Saving) -> str:
    if saving.observed_only_ns is None:
        return ""
    amount = "up to " * (saving.estimate_ns is None) + format_time(saving.observed_only_ns)
    return (
        "It rests on waits that the trace does not name, which were inferred from their timing. Without them it would"
        f" save {amount if saving.observed_only_ns else 'nothing'}."
    )


class Writer:
    """A rule whose template fails is noted in `errors`, and gives no finding."""

    def __init__(
        self, ranks: Sequence[RankResult], run_facts: Mapping[str, object], waivers: Sequence[Waiver], window_ns: int
    ) -> None:
        self._step_name = next((rank.steps.name for rank in ranks if rank.steps), None)
        self._ranks, self._run_facts, self._waivers, self._window_ns = ranks, run_facts, waivers, window_ns
        self.hand_off = HandOffPlanner(ranks)
        self.errors = {rule: error for rank in reversed(ranks) for rule, error in rank.errors.items()}

    def candidates(self, rules: Mapping[str, LoadedRule]) -> list[Candidate]:
        matches: dict[GroupKey, Match] = {}
        for rank in self._ranks:
            for key, match in rank.matches.items():
                matches.setdefault(key, Match()).add(match)
        candidates = [
            Candidate(key, rules[key.rule], matches[key], self._facts(key, rules[key.rule], matches[key]))
            for key in sorted(matches, key=repr)
        ]
        for candidate in candidates:
            try:
                profiled = candidate.match.profile and candidate.match.profile.speedup is not None
                candidate.range_only = not profiled and _say(candidate, "range_only").lower() not in ("false", "", "0")
                self.harmless(candidate)
                if candidate.match.shown.count:
                    self._words(candidate)
            except AdvisorError as error:
                self.errors.setdefault(candidate.key.rule, str(error))
        return [candidate for candidate in candidates if candidate.key.rule not in self.errors]

    def _facts(self, key: GroupKey, loaded: LoadedRule, match: Match) -> dict[str, object]:
        roles = {**dict.fromkeys([DEFAULT_ROLE, *loaded.query.texts], RoleFacts()), **match.roles}
        places = sum(max(len(rank.gpu_names), 1) for rank in self._ranks)
        about_roles = {
            role: facts.for_template(match.number_columns, match.text_columns, self._window_ns, self._step_name, places)
            for role, facts in roles.items()
        }
        grouped = {
            name: shorten(value) if isinstance(value, str) else value
            for name, value in zip(loaded.rule.group_by, key.values, strict=True)
        }
        return {
            **about_roles,
            **self._run_facts,
            **loaded.thresholds,
            **grouped,
            **{role: about_roles[role] for role in match.roles},
        }

    def _words(self, candidate: Candidate) -> dict[str, str]:
        rule, framework = candidate.loaded.rule, str(self._run_facts["framework"])
        fix = framework if framework in rule.fix else "default" if "default" in rule.fix else next(iter(rule.fix), "")
        words = {
            "title": _say(candidate, "title") or rule.id,
            "message": _say(candidate, "message") or f"{plural(candidate.match.shown.count, 'event')} matched.",
            "fix": _say(candidate, "fix", fix),
            "assumes": _say(candidate, "assumes"),
            "why": " ".join(rule.why.split()),
        }
        return {
            key: in_words(text, self._ranks[0].words) if candidate.loaded.built_in else text
            for key, text in words.items()
        }

    def harmless(self, candidate: Candidate) -> str:
        return _say(candidate, "harmless")

    def small_loss(self, candidate: Candidate) -> str:
        return f"{self._words(candidate)['title']}: at most {format_share(candidate.saving.high_ns / self._window_ns)}."

    def finding(self, candidate: Candidate) -> Finding:
        rule, match, key, words = candidate.loaded.rule, candidate.match, candidate.key, self._words(candidate)
        subject = Subject(
            range=match.shown.main("range"),
            function=match.shown.main("function"),
            kernel=match.shown.main("kernel"),
            operator=match.shown.main("operator"),
            module=match.shown.module,
            rank=match.shown.rank,
            phase=match.shown.phase,
        )
        command = self.hand_off.command(subject.kernel, rule.nsight_compute.sections) if rule.nsight_compute else None
        if match.profile and match.profile.speedup is not None:
            words["assumes"] = "Nsight Compute's largest estimate comes true, for every launch of the kernel."
        return Finding(
            rule=rule.id,
            key=" ".join(
                f"{value:g}" if isinstance(value, float) else value for value in key.values if value is not None
            ),
            title=words["title"],
            severity=rule.severity or (None if rule.what_if else "warning"),
            policy=not rule.what_if,
            message=words["message"] + _on_means(candidate),
            why=words["why"],
            fix=words["fix"],
            assumes=f"{words['assumes']} {_on_inference(candidate.saving)}".strip(),
            subject=subject,
            saving=candidate.saving,
            evidence=longest_of(match.evidence),
            evidence_count=match.evidence_count,
            ncu=command.whole if command else None,
            ncu_options=command.options if command else None,
            ncu_note=command.note if command else "",
            ncu_advice=list(match.profile.advice) if match.profile else [],
            alternatives=[self.finding(other) for other in candidate.alternatives],
            waiver=self._waivers[key.waiver].reason if key.waiver >= 0 else None,
        )
