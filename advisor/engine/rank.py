"""The task that analyses some ranks. Its results are small, whatever the size of the trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from advisor.derive.timeline import Timeline
from advisor.engine import needs
from advisor.engine.batches import Results, results_of_batches
from advisor.engine.completeness import Completeness, completeness_of
from advisor.engine.conditions import traits_of, why_not_applicable
from advisor.engine.matching import GroupKey, Match, Matcher
from advisor.engine.needs import available, needs_of, why_not_checked
from advisor.ncu.profiles import KernelProfile, profiles_by_kernel
from advisor.replay.edits import on_another_host
from advisor.replay.model import Model
from advisor.report.model import HOST_FACTOR, Device
from advisor.report.summary import Summary
from advisor.rules.config import Waiver
from advisor.rules.loader import LoadedRule
from advisor.rules.model import Bound
from advisor.summarize import totals
from advisor.summarize.breakdown import breakdowns
from advisor.summarize.rank import RankSummary, figures_of
from advisor.summarize.summary import summary_of
from advisor.tables.catalog import Catalog
from advisor.tables.schema import Source

OTHER_HOSTS: dict[tuple[GroupKey, Bound], float] = {
    (GroupKey("", (), -1), "high"): HOST_FACTOR,
    (GroupKey("", (), -1), "low"): 1 / HOST_FACTOR,
}
"""Plans that belong to no rule."""


@dataclass
class RankResult(RankSummary):
    summary: Summary
    completeness: Completeness
    profiled: set[str]
    not_checked: dict[str, str]
    inapplicable: dict[str, str]
    beside_the_point: set[str]  # rules that lack data which this program seems not to have
    to_see_the_code: str
    to_see_the_waits: str
    errors: dict[str, str]
    withheld: set[str]
    matches: dict[GroupKey, Match]
    model: Model[tuple[GroupKey, Bound]]


class _Scope:
    """Which rules run on a rank, and why the others do not."""

    def __init__(self, timeline: Timeline, rules: Sequence[LoadedRule]) -> None:
        trace = timeline.trace
        self.completeness, self.has = completeness_of(timeline), available(timeline)
        self.lost = self.completeness.lost_gpu_events
        traits = {} if self.lost else traits_of(timeline, self.has)
        self.inapplicable = {one.id: why for one in rules if (why := why_not_applicable(one.rule.when, traits))}
        applicable = [loaded for loaded in rules if loaded.id not in self.inapplicable]
        self.not_checked = {
            loaded.id: why
            for loaded in applicable
            if (why := why_not_checked(needs_of(loaded), self.has, self.lost, trace.capture.profiler))
        }
        self.checked = [loaded for loaded in applicable if loaded.id not in self.not_checked]
        needless = needs.beside_the_point(timeline, self.has)
        self.beside_the_point = {loaded.id for loaded in applicable if needless.intersection(needs_of(loaded))}


@dataclass(frozen=True)
class RankTask:
    rules: Sequence[LoadedRule]
    waivers: Sequence[Waiver]
    profiles: Sequence[KernelProfile]

    def __call__(self, timelines: list[Timeline]) -> list[RankResult]:
        profiles = [profiles_by_kernel(timeline.trace, self.profiles) for timeline in timelines]
        by_report = groupby(timelines, lambda timeline: id(timeline.trace.capture))
        devices = [own for _, same in by_report for own in totals.devices_of(list(same))]
        scopes = [_Scope(timeline, self.rules) for timeline in timelines]
        catalogs = [Catalog(source) for source in map(Source, timelines, map(frozenset, profiles))]
        ready = results_of_batches(catalogs, [scope.checked for scope in scopes])
        # Each catalog is let go once it is done with.
        return [self._analyse(catalogs.pop(0), *own) for own in zip(scopes, ready, profiles, devices, strict=True)]

    def _analyse(
        self, catalog: Catalog, scope: _Scope, ready: Results, profiles: dict[str, KernelProfile], devices: list[Device]
    ) -> RankResult:
        events, timeline = catalog.source.events, catalog.source.timeline
        matcher = Matcher(catalog, self.waivers, profiles)
        matcher.run([loaded for loaded in scope.checked if loaded.rule.remainder_above is None], ready)
        model = Model(timeline, events, matcher.plans)
        summary = summary_of(events, list(model.segments.values()))
        matcher.run_on_sample([one for one in scope.checked if one.rule.remainder_above is not None], model, ready)
        model.add_within_spans({key: [on_another_host(factor)] for key, factor in OTHER_HOSTS.items()})
        return RankResult(
            **vars(figures_of(timeline)),
            devices=devices,
            breakdowns=[] if scope.lost else breakdowns(timeline, matcher.idle_causes),
            completeness=scope.completeness,
            lost_gpu_events=scope.lost,
            summary=summary,
            profiled={profile.name for profile in profiles.values()},
            not_checked=scope.not_checked,
            inapplicable=scope.inapplicable,
            beside_the_point=scope.beside_the_point,
            to_see_the_code=needs.to_see_the_code(timeline),
            to_see_the_waits=timeline.trace.capture.profiler.remedies["see_waits"],
            errors=matcher.errors,
            withheld=matcher.withheld,
            matches=matcher.matches,
            model=model,
        )
