"""Puts candidates in words."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast, get_args

from advisor.core.errors import AdvisorError
from advisor.core.text import in_words, plain_function, plural, shorten, without_separators
from advisor.core.units import format_share
from advisor.derive.budget import Symptom
from advisor.engine.candidates import Candidate
from advisor.engine.facts import Extent, RoleFacts
from advisor.engine.lines import Lines
from advisor.engine.matches import Match
from advisor.engine.rank import RankResult
from advisor.ncu.handoff import HandOffPlanner
from advisor.report.model import Certainty, Finding, Recipe, Report, Subject
from advisor.repository.tree import WorkingTree
from advisor.rules.changes import Change
from advisor.rules.config import Waiver
from advisor.rules.edits import DEFAULT_ROLE
from advisor.rules.loaded import SYMPTOMS, LoadedRule
from advisor.rules.recipes import Code, recipe_named, with_fenced_code
from advisor.rules.templates import TemplateProblem, facts_used, render, render_fix, value_of

_AFTER_THE_PRODUCER = " A fix for this wins time only once the wait of the first finding is gone."


class _Remedy(NamedTuple):
    """This is a remedy in words. `line` is the label of the line to change, if that is known."""

    do: str = ""
    risk: str = ""
    line: str = ""
    change: str = ""
    or_change: str = ""
    recipe: Recipe | None = None
    links: Sequence[str] = ()
    replaces: Mapping[str, str] = {}


def _run_facts(report: Report, ranks: Sequence[RankResult]) -> dict[str, object]:
    steps, window_ns, typical = report.steps, report.window.duration_ns, max(ranks, key=lambda one: len(one.gpu_names))
    return {
        **typical.facts,
        "window_ns": window_ns,
        "steps": steps.count if steps else 0,
        "step_ns": steps.median_ns if steps else window_ns,
        "ranks": len(ranks),
        "framework": report.setup.framework,
    }


def _on_means(loaded: LoadedRule, match: Match) -> str:
    """A mean over ranks can be far from what any one rank's timeline shows."""
    if not loaded.built_in or all(len(facts.by_rank) < 2 for facts in match.roles.values()):
        return ""
    averaged = (path for path in facts_used(loaded.rule.message) if {"mean", "each", "share"} & set(path))
    ranks = max((len(match.roles.get(path[0], match.shown).by_rank) for path in averaged), default=0)
    return f" These are means over {ranks:,} ranks." * (ranks > 1)


def _wider_rules(candidate: Candidate) -> list[str]:
    """Returns the ids that a finding stands for, with the symptoms last."""
    loaded = candidate.loaded
    split_from = () if loaded.is_symptom else loaded.names[1:]
    patterns = [name for name in candidate.stands_for if name not in SYMPTOMS]
    names = dict.fromkeys([*loaded.explained, *split_from, *patterns, *candidate.also_wins])
    return sorted(names, key=lambda name: name in SYMPTOMS)


class _Templates:
    """Fills a rule's templates with the facts of one candidate."""

    def __init__(self, loaded: LoadedRule, facts: dict[str, object], words: dict[str, str]) -> None:
        self._loaded, self._facts, self._words, self._sources = loaded, facts, words, loaded.rule.templates

    def say(self, *place: str | int, as_prose: bool = True) -> str:
        with self._errors_at(*place):
            return self._worded(render(self._sources.get(place, ""), self._facts, as_prose=as_prose))

    def _worded(self, text: str) -> str:
        return in_words(text, self._words) if self._loaded.built_in else text

    @contextmanager
    def _errors_at(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except (TemplateProblem, ValueError) as error:
            raise self._loaded.document.error(place, str(error)) from error

    def value(self, *place: str | int) -> object:
        with self._errors_at(*place):
            return self._sources[place] and value_of(self._sources[place], self._facts)

    def holds(self, *place: str | int) -> bool:
        return self.say(*place).lower() not in ("false", "", "0", "{}")

    def certainty(self, stacks: Sequence[str]) -> Certainty:
        """Where no remedy's condition holds, the finding only says where the time goes."""
        if self._loaded.is_symptom or (self._loaded.rule.fix and not self.remedy(stacks).do):
            return "unknown"
        if (said := self.say("certainty")) not in get_args(Certainty):
            raise self._loaded.document.error(("certainty",), f"it gave {said!r}, and not seen, likely or unknown.")
        return cast(Certainty, said)

    def remedy(self, stacks: Sequence[str]) -> _Remedy:
        """Returns the first change of the most specific stack whose condition holds."""
        fix = self._loaded.rule.fix
        own = [stack for stack in (*stacks, "default") if stack in fix] or list(fix)[:1]
        places = {("fix", stack, number): one for stack in own for number, one in enumerate(fix[stack])}
        for place in (place for place in places if self.holds(*place, "if")):
            with self._errors_at(*place, "do"):
                do, blocks, links = render_fix(places[place].do, self._facts)
            if not do:
                break
            risk, line = self.say(*place, "risk") or self.say("risk"), str(self.value(*place, "at") or "")
            changes = self._change(*place, "change"), self._change(*place, "or_change")
            recipe = with_fenced_code(self._recipe(places[place].recipe, stacks, *place, "recipe"), blocks)
            return _Remedy(self._worded(do), risk, line, *changes, recipe, links, places[place].replaces)
        return _Remedy()

    def _change(self, *place: str | int) -> str:
        with self._errors_at(*place):
            return (said := self.say(*place, as_prose=False)) and str(Change.parse(said))

    def _recipe(self, given: str | Code, stacks: Sequence[str], *place: str | int) -> Recipe | None:
        if isinstance(given, Code):
            return given.shown()
        with self._errors_at(*place):
            name = without_separators(render(given, self._facts, as_prose=False))
            return recipe_named(name, self._loaded.recipes, [*stacks, str(self._facts["gpu_vendor"])]) if name else None


class Writer:
    """A rule whose template fails is noted in `errors`, and gives no finding."""

    def __init__(
        self, report: Report, ranks: Sequence[RankResult], waivers: Sequence[Waiver], tree: WorkingTree | None
    ) -> None:
        frames = {label: frame for rank in ranks for label, frame in rank.own_frames.items()}
        self._lines = Lines(frames, tree, report.recorded_at)
        self._library_names = {name for rank in ranks for name in rank.library_names}
        self._stacks = [*report.setup.stacks, report.setup.framework]
        self._run_facts = {**_run_facts(report, ranks), "stack_names": self._stacks}
        self._waivers, self._words = waivers, dict(ranks[0].words)
        steps, places = report.steps, sum(max(len(rank.gpu_names), 1) for rank in ranks)
        count, name = (steps.count, steps.name) if steps else (0, None)
        self._extent = Extent(report.window.duration_ns, count, name, places)
        self.hand_off = HandOffPlanner(ranks)
        self.errors = {rule: error for rank in reversed(ranks) for rule, error in rank.errors.items()}

    def sound(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Returns those whose rules work, and settles how sure each is."""
        for candidate in candidates:
            try:
                templates = self._templates(candidate, candidate.match)
                candidate.range_only = templates.holds("range_only")
                if candidate.is_shown:
                    candidate.certainty = templates.certainty(self._stacks)
                    candidate.sets_pace = templates.holds("sets_pace")
                    least_ns = templates.value("least_step")
                    candidate.least_step_ns = least_ns if isinstance(least_ns, float | int) else 0
                if not candidate.loaded.built_in:
                    self.harmless(candidate)
                    if candidate.is_shown:
                        self.finding(candidate)
            except AdvisorError as error:
                self.errors.setdefault(candidate.key.rule, str(error))
        return [candidate for candidate in candidates if candidate.key.rule not in self.errors]

    def _templates(self, candidate: Candidate, match: Match) -> _Templates:
        loaded = candidate.loaded

        def about(facts: RoleFacts) -> dict[str, object]:
            return facts.for_template(match.number_columns, match.text_columns, self._extent)

        grouped = {
            name: shorten(value) if isinstance(value, str) else value
            for name, value in zip(loaded.rule.group_by, candidate.key.values, strict=True)
        }
        without_rows = dict.fromkeys([DEFAULT_ROLE, *loaded.query.texts], about(RoleFacts()))
        roles = {role: about(facts) for role, facts in match.roles.items()}
        return _Templates(
            loaded, {**without_rows, **self._run_facts, **loaded.thresholds, **grouped, **roles}, self._words
        )

    def harmless(self, candidate: Candidate) -> str:
        return self._templates(candidate, candidate.match).say("harmless") if candidate.loaded.rule.harmless else ""

    def small_loss(self, candidate: Candidate) -> str:
        share = format_share(candidate.saving.high_ns / self._extent.window_ns)
        return f"{self._templates(candidate, candidate.match).say('title')}: at most {share}."

    def finding(self, candidate: Candidate) -> Finding:
        loaded, match, key = candidate.loaded, candidate.match, candidate.key
        rule, shown, templates = loaded.rule, match.shown, self._templates(candidate, match)
        named = {name: shown.main(name) for name in ("range", "function", "kernel", "operator")}
        subject = Subject(**named, module=shown.module, rank=shown.rank, phase=shown.phase)
        command = self.hand_off.command(subject.kernel, rule.nsight_compute.sections) if rule.nsight_compute else None
        fix, risk, to_change, change, or_change, recipe, links, replaces = templates.remedy(self._stacks)
        location = self._lines.location(shown, to_change, replaces)
        if not fix and loaded.built_in and Symptom.KERNEL_TIME not in loaded.symptoms and rule.what_if:
            place = plain_function(subject.function or subject.operator or "")
            to_record = "" if location else str(self._run_facts["to_see_the_code"])
            fix = to_record or (f"Start with `{shorten(place)}`." if place else "")
        message = templates.say("message") or f"{plural(round(shown.count), 'event').capitalize()} matched."
        message += _on_means(loaded, match)
        if candidate.waits_for_pace:
            message += _AFTER_THE_PRODUCER
        return Finding(
            rule=rule.id,
            key=" ".join(f"{one:g}" if isinstance(one, float) else one for one in key.values if one is not None),
            explains=_wider_rules(candidate),
            title=templates.say("title") or rule.id,
            severity=rule.severity or (None if rule.what_if else "warning"),
            policy=not rule.what_if,
            is_symptom=loaded.is_symptom,
            certainty=candidate.certainty if rule.what_if else None,
            happens_once=self._extent.steps > 1 and shown.happens_once(self._extent.steps),
            larger_steps=rule.larger_steps,
            location=location,
            message=message,
            why=in_words(" ".join(rule.why.split()), self._words if loaded.built_in else {}),
            fix=fix,
            fix_links=[*links],
            recipe=recipe,
            risk=risk,
            change=change,
            or_change=or_change,
            assumes=templates.say("assumes"),
            subject=subject,
            library_names=[
                *(name for name in (subject.function, subject.range) if name in self._library_names),
                *(path for path in [subject.module] if path and self._library_names.issuperset(path.split("/"))),
            ],
            saving=candidate.saving.as_a_bound(templates.holds("unbounded"))
            if candidate.certainty == "unknown"
            else candidate.saving,
            evidence=match.evidence_in_order(),
            events_ns=sum(facts.covered for facts in match.roles.values()),
            evidence_count=match.evidence_count,
            ncu=command.whole if command else None,
            ncu_options=command.options if command else None,
            ncu_note=command.note if command else "",
            ncu_advice=self.hand_off.advice_on(subject.kernel) if rule.nsight_compute else [],
            alternatives=[self.finding(other) for other in candidate.alternatives],
            waiver=self._waivers[key.waiver].reason if key.waiver >= 0 else None,
        )
