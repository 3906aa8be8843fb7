"""The task that analyses the ranks of one report. Its results are small, whatever the size of the trace."""

from collections.abc import Sequence
from dataclasses import dataclass

from advisor.core.text import plural
from advisor.derive.timeline import Timeline
from advisor.engine.matching import GroupKey, Match, Matcher
from advisor.engine.needs import available, launches_without_work, needs_of, why_not_checked
from advisor.ncu.profiles import KernelProfile, profiles_by_kernel
from advisor.replay.model import Model
from advisor.report.model import Device, JudgedSpan, RankSteps
from advisor.rules.config import Waiver
from advisor.rules.loader import LoadedRule
from advisor.rules.model import Bound
from advisor.summarize import totals
from advisor.summarize.breakdown import breakdowns
from advisor.summarize.rank import RankSummary
from advisor.tables.catalog import Catalog
from advisor.tables.schema import Source


@dataclass
class RankResult(RankSummary):
    profiled: set[str]
    not_checked: dict[str, str]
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
        not_checked = {
            loaded.id: why
            for loaded in self.rules
            if (why := why_not_checked(needs_of(loaded), has, lost, trace.capture.profiler))
        }
        profiles = profiles_by_kernel(trace, self.profiles)
        source = Source(timeline, frozenset(profiles))
        matcher = Matcher(Catalog(source), self.waivers, profiles)
        matcher.run([loaded for loaded in self.rules if loaded.id not in not_checked])
        return RankResult(
            capture=trace.capture,
            window=JudgedSpan(
                start_ns=window.start,
                end_ns=window.end,
                basis=window.basis,
                rank=timeline.peers.rank,
                work_share=round(window.work_share, 4),
                startup_ns=window.start - trace.capture.first_ns,
                startup_calls=totals.startup_calls(timeline),
            ),
            steps=totals.steps_of(timeline),
            working=RankSteps(
                rank=timeline.peers.rank, source=trace.capture.source, working_ns=totals.working_time(timeline)
            ),
            devices=devices,
            breakdowns=[] if lost else breakdowns(timeline, matcher.idle_causes),
            kernels=totals.kernel_uses(timeline),
            ranges=totals.range_totals(timeline),
            graph_ns=totals.graph_time(timeline),
            framework=trace.framework,
            gpu_names=[gpu.name for gpu in trace.gpus],
            starts_profiler=totals.profiler_start(timeline) is not None,
            warnings=warnings,
            lost_gpu_events=lost,
            profiled={profile.name for profile in profiles.values()},
            not_checked=not_checked,
            errors=matcher.errors,
            withheld=matcher.withheld,
            matches=matcher.matches,
            model=Model(timeline, source.events, matcher.plans),
        )
