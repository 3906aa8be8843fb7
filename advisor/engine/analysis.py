"""From a run and a team's settings to the report."""

from collections.abc import Sequence
from statistics import mode

from advisor.core.errors import AdvisorError
from advisor.core.pieces import helper_threads
from advisor.core.text import plural, shorten
from advisor.engine.findings import Writer
from advisor.engine.rank import OTHER_HOSTS, RankResult, RankTask
from advisor.engine.replayer import Replayer
from advisor.engine.savings import Candidate, Pricer, by_saving
from advisor.engine.verdicts import verdict_on
from advisor.execute.run import Run
from advisor.ncu.profiles import KernelProfile
from advisor.report.model import TOTALS_KEPT, Report, Setup, Skipped, Total, Verdict
from advisor.report.verdict import is_healthy, verdict_of
from advisor.rules.config import Settings
from advisor.summarize.summary import mean_summary

_SEVERITIES = ("error", "warning", "info")


def analyse(run: Run, settings: Settings, profiles: Sequence[KernelProfile] = ()) -> Report:
    with helper_threads(run.events_held) as summariser:
        task = RankTask(list(settings.active.rules.values()), settings.config.waivers, profiles, summariser)
        ranks = run.map("Analysing", task)
        _check_profiles(profiles, ranks)
        report = _judge(run, ranks, settings)
    report.summary = mean_summary([rank.summary.result() for rank in ranks])
    return report


def _judge(run: Run, ranks: Sequence[RankResult], settings: Settings) -> Report:
    config, rule_set = settings.config, settings.active
    report = _describe(run, ranks, config.floor)
    window_ns = report.window.duration_ns
    run_facts = {
        "window_ns": window_ns,
        "steps": report.steps.count if report.steps else 0,
        "step_ns": report.steps.median_ns if report.steps else window_ns,
        "ranks": len(ranks),
        "framework": report.setup.framework,
        "to_see_the_code": min((rank.to_see_the_code for rank in ranks), key=len),
        "profiler_removed": bool(ranks[0].capture.profiler.costs.launch),
        "to_see_the_waits": ranks[0].to_see_the_waits,
    }
    replayer = Replayer(run, [rank.model for rank in ranks], window_ns)
    writer, pricer = Writer(ranks, run_facts, config.waivers, window_ns), Pricer(replayer)
    report.profiler_ns = replayer.profiler_ns
    if report.host:
        gains = replayer.gains([frozenset({key}) for key in OTHER_HOSTS])
        report.host.slower, report.host.faster = (round(1 - gain / window_ns, 4) for gain in gains)
    candidates = writer.candidates(rule_set.rules)
    edits = [one for one in candidates if one.loaded.rule.what_if and one.match.shown.count]
    with_fix = [one for one in edits if one.loaded.rule.remainder_above is None]
    listed = pricer.estimate(with_fix, config.floor * window_ns)
    listed += [one for one in with_fix if one.match.profile and one not in listed]
    policies = sorted(
        (one for one in candidates if not one.loaded.rule.what_if and one.match.shown.count), key=_severity
    )
    ranked = pricer.rank([one for one in listed if one.key.waiver < 0])
    left = pricer.remainders(
        [one for one in edits if one not in with_fix and one.match.shown.weight >= config.floor * window_ns], listed
    )
    unexplained = [
        one
        for one in left
        if report.share(one.saving.high_ns) >= max(one.loaded.rule.remainder_above or 0, config.floor)
    ]
    listed += unexplained
    report.small_losses = [
        writer.small_loss(one)
        for one in left
        if one not in unexplained and report.share(one.saving.high_ns) >= config.floor
    ]
    by_size = sorted([*ranked, *(one for one in unexplained if one.key.waiver < 0)], key=by_saving)
    standing = [one for one in policies if one.key.waiver < 0]
    # What fails a gate comes first.
    in_order = sorted(
        [*by_size, *standing], key=lambda one: (_severity(one) > 0, _severity(one) == 0 and one in by_size)
    )
    report.findings = [writer.finding(one) for one in in_order]
    report.together = pricer.together(ranked)
    report.waived = [writer.finding(one) for one in (*listed, *policies) if one.key.waiver >= 0]
    report.below_floor = sum(one not in listed and one.saving.expected_ns > 0 for one in with_fix)
    quiet = [one for one in candidates if one not in listed and one not in policies]
    report.harmless = list(dict.fromkeys(filter(None, map(writer.harmless, quiet))))
    report.nsight_compute = writer.referee.verdict(report.findings)
    report.rules = [
        *(verdict_on(rule, report, ranks, candidates, writer.errors) for rule in sorted(rule_set.rules)),
        *(Verdict(rule=name, status="broken", why=error) for name, error in rule_set.broken),
        *(Verdict(rule=name, status="off", why="The configuration or --ignore turns it off.") for name in settings.off),
    ]
    report.not_checked, report.broken = (
        [Skipped(rule=one.rule, why=one.why) for one in report.rules if one.status == status]
        for status in ("not checked", "broken")
    )
    for entry in report.not_checked:
        rule = rule_set.rules[entry.rule]
        entry.matters = not rule.built_in or any(entry.rule not in rank.beside_the_point for rank in ranks)
    report.unchecked_errors = [
        entry.rule for entry in report.not_checked if rule_set.rules[entry.rule].rule.severity == "error"
    ]
    ran, used = report.rules_that_ran, {one.key.waiver for one in (*listed, *policies)}
    report.unused_waivers = [
        str(waiver)
        for number, waiver in enumerate(config.waivers)
        if number not in used and waiver.rule in ran and not waiver.has_expired
    ]
    report.warnings += [f"The waiver of {one} ended on {one.until}." for one in config.waivers if one.has_expired]
    report.healthy, report.verdict = is_healthy(report), verdict_of(report)
    return report


def _severity(candidate: Candidate) -> int:
    return _SEVERITIES.index(candidate.loaded.rule.severity or "warning")


def _check_profiles(profiles: Sequence[KernelProfile], ranks: Sequence[RankResult]) -> None:
    gpus = {name for rank in ranks for name in rank.gpu_names if name}
    for source in dict.fromkeys(profile.source for profile in profiles):
        own = [profile for profile in profiles if profile.source == source]
        if gpus and not gpus & {profile.gpu for profile in own}:
            raise AdvisorError(
                f"{source}: it was taken on {own[0].gpu}, but the trace on {', '.join(sorted(gpus))}. Run ncu on the"
                " same model of GPU."
            )
        if not any(profile.name in rank.profiled for profile in own for rank in ranks):
            ran = ", ".join(dict.fromkeys(shorten(use.name) for rank in ranks for use in rank.kernels[:3])) or "none"
            raise AdvisorError(
                f"{source}: it holds the kernel {shorten(own[0].name, 120)}, which does not run in this trace (its"
                f" longest kernels: {ran}). Profile the kernel with the ncu command that `advisor explain` prints."
            )


def _describe(run: Run, ranks: Sequence[RankResult], floor: float) -> Report:
    """The report without what the rules found."""
    longest = max([rank for rank in ranks if rank.gpu_names] or ranks, key=lambda rank: rank.window.duration_ns)
    window_ns, capture = longest.window.duration_ns, longest.capture
    devices = [
        device.model_copy(update={"idle_ns": window_ns - device.busy_ns}) for rank in ranks for device in rank.devices
    ]
    kernels = [
        [
            Total(name=use.full_name, short_name=use.name, count=use.count, total_ns=use.total_ns, blocks=use.blocks)
            for use in rank.kernels
        ]
        for rank in ranks
    ]
    return Report(
        sources=list(dict.fromkeys(rank.capture.source for rank in ranks)),
        setup=Setup(
            gpus=sorted({name for rank in ranks for name in rank.gpu_names if name}),
            driver=capture.driver,
            cuda=capture.cuda,
            options=capture.options,
            profiler=capture.profiler.name,
            framework=mode([rank.framework for rank in ranks if rank.framework != "default"] or ["default"]),
        ),
        warnings=_warnings(run, ranks),
        damaged=not run.complete or any(rank.lost_gpu_events or rank.ended_early for rank in ranks),
        window=longest.window,
        steps=longest.steps,
        phases=longest.phases,
        devices=devices,
        breakdown=[split for rank in ranks for split in rank.breakdowns],
        findings=[],
        floor=floor,
        not_checked=[],
        replayed_share=round(min(rank.model.replayed_share for rank in ranks), 5),
        copied_bytes=sum(rank.copied_bytes for rank in ranks) // len(ranks),
        kernels=_on_mean_rank(kernels),
        ranges=_on_mean_rank([rank.ranges for rank in ranks]),
        ranks=[rank.working for rank in ranks],
        calls=_on_mean_rank([rank.calls for rank in ranks]),
        host=longest.host,
        fingerprint=longest.fingerprint,
    )


def _warnings(run: Run, ranks: Sequence[RankResult]) -> list[str]:
    said: dict[str, list[int | None]] = {}
    for rank in ranks:
        for warning in rank.warnings:
            said.setdefault(warning, []).append(rank.window.rank)
    warnings = [
        text if len(who) == len(ranks) else f"Rank {', '.join(map(str, who[:8]))}: {text}" for text, who in said.items()
    ][:10]
    if not run.complete:
        warnings.append(
            f"Ranks are missing: the run had more than the {plural(len(ranks), 'rank')} given, so no rank is blamed,"
            " and savings hold only if the others keep up."
        )
    if not any(rank.gpu_names or rank.lost_gpu_events for rank in ranks):
        warnings.append("No GPU activity was recorded, so only the rules for host code ran.")
    return warnings


def _on_mean_rank(by_rank: Sequence[Sequence[Total]]) -> list[Total]:
    by_name: dict[str, list[Total]] = {}
    for total in (total for totals in by_rank for total in totals):
        by_name.setdefault(total.name, []).append(total)
    ranks = max(1, sum(map(bool, by_rank)))
    means = [
        same[0].model_copy(
            update={
                "count": sum(one.count for one in same) / ranks,
                "total_ns": sum(one.total_ns for one in same) // ranks,
                "blocks": sum(one.blocks for one in same) // ranks,
            }
        )
        for same in by_name.values()
    ]
    return sorted(means, key=lambda total: (-total.total_ns, total.name))[:TOTALS_KEPT]
