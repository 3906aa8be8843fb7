"""The task that analyses the ranks of one report. Its results are small, whatever the size of the trace."""

from collections.abc import Sequence
from dataclasses import dataclass

from advisor.core.text import plural
from advisor.derive.steps.sequence import WorkDone
from advisor.derive.timeline import Timeline
from advisor.engine import needs
from advisor.engine.conditions import traits_of, why_not_applicable
from advisor.engine.matching import GroupKey, Match, Matcher
from advisor.engine.needs import available, launches_without_work, needs_of, why_not_checked
from advisor.ncu.profiles import KernelProfile, profiles_by_kernel
from advisor.replay.edits import on_another_host
from advisor.replay.model import Model
from advisor.report.model import HOST_FACTOR, Device, JudgedSpan, RankSteps
from advisor.rules.config import Waiver
from advisor.rules.loader import LoadedRule
from advisor.rules.model import Bound
from advisor.summarize import totals, yardsticks
from advisor.summarize.breakdown import breakdowns, phase_summaries
from advisor.summarize.rank import RankSummary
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


@dataclass(frozen=True)
class RankTask:
    rules: Sequence[LoadedRule]
    waivers: Sequence[Waiver]
    profiles: Sequence[KernelProfile]

    def __call__(self, timelines: list[Timeline]) -> list[RankResult]:
        return [
            self._analyse(timeline, devices)
            for timeline, devices in zip(timelines, totals.devices_of(timelines), strict=True)
        ]

    def _analyse(self, timeline: Timeline, devices: list[Device]) -> RankResult:
        trace, window = timeline.trace, timeline.window
        warnings, has = list(trace.warnings), available(timeline)
        if missing := launches_without_work(timeline):
            warnings.append(
                f"The capture is incomplete: no GPU work was recorded for {plural(missing, 'launch', 'launches')}."
            )
        lost = bool(missing) or (trace.lost_gpu_events and "calls" in has)
        traits = {} if lost else traits_of(timeline, has)
        inapplicable = {one.id: why for one in self.rules if (why := why_not_applicable(one.rule.when, traits))}
        applicable = [loaded for loaded in self.rules if loaded.id not in inapplicable]
        not_checked = {
            loaded.id: why
            for loaded in applicable
            if (why := why_not_checked(needs_of(loaded), has, lost, trace.capture.profiler))
        }
        needless = needs.beside_the_point(timeline, has)
        if "computing" not in has:
            warnings.append(trace.capture.profiler.remedies["computing"])
        profiles = profiles_by_kernel(trace, self.profiles)
        source = Source(timeline, frozenset(profiles))
        matcher = Matcher(Catalog(source), self.waivers, profiles)
        checked = [loaded for loaded in applicable if loaded.id not in not_checked]
        matcher.run([loaded for loaded in checked if loaded.rule.remainder_above is None])
        model = Model(timeline, source.events, matcher.plans)
        matcher.run_on_sample([loaded for loaded in checked if loaded.rule.remainder_above is not None], model)
        model.add_within_spans({key: [on_another_host(factor)] for key, factor in OTHER_HOSTS.items()})
        return RankResult(
            capture=trace.capture,
            window=JudgedSpan(
                start_ns=window.start,
                end_ns=window.end,
                basis=window.basis,
                rank=timeline.peers.rank,
                work_share=round(WorkDone(trace).share(window.host_start, window.host_end), 4),
                startup_ns=window.start - trace.capture.first_ns,
                after_ns=max(0, trace.capture.last_ns - window.end),
                busy_after_ns=timeline.busy.within(window.end, max(window.end, trace.capture.last_ns)),
                startup_calls=totals.startup_calls(timeline),
            ),
            steps=totals.steps_of(timeline, yardsticks.steps_in_a_round(timeline)),
            working=RankSteps(
                rank=timeline.peers.rank, source=trace.capture.source, working_ns=totals.working_time(timeline)
            ),
            devices=devices,
            breakdowns=[] if lost else breakdowns(timeline, matcher.idle_causes),
            kernels=totals.kernel_uses(timeline),
            ranges=totals.range_totals(timeline),
            graph_ns=totals.graph_time(timeline),
            copied_bytes=totals.copied_bytes(timeline),
            framework=trace.framework,
            gpu_names=[gpu.name for gpu in trace.gpus],
            words=trace.gpus[0].words if trace.gpus else {},
            starts_profiler=totals.profiler_start(timeline) is not None,
            warnings=warnings,
            lost_gpu_events=lost,
            ended_early="computing" not in has,
            phases=phase_summaries(timeline),
            summary=summary_of(source.events, list(model.units.values())),
            calls=yardsticks.host_calls(timeline),
            host=yardsticks.host_speed(timeline),
            fingerprint=yardsticks.fingerprint(timeline),
            profiled={profile.name for profile in profiles.values()},
            not_checked=not_checked,
            inapplicable=inapplicable,
            beside_the_point={loaded.id for loaded in self.rules if needless.intersection(needs_of(loaded))},
            to_see_the_code=needs.to_see_the_code(timeline),
            to_see_the_waits=trace.capture.profiler.remedies["see_waits"],
            errors=matcher.errors,
            withheld=matcher.withheld,
            matches=matcher.matches,
            model=model,
        )
