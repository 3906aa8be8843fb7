"""From a run and a team's settings to the report."""

from collections.abc import Sequence

from advisor.core.errors import AdvisorError
from advisor.core.text import shorten
from advisor.engine.findings import Writer
from advisor.engine.overview import describe
from advisor.engine.rank import OTHER_HOSTS, RankResult, RankTask
from advisor.engine.replayer import Replayer
from advisor.engine.savings import Candidate, Pricer, by_saving
from advisor.engine.verdicts import verdict_on
from advisor.execute.run import Run
from advisor.ncu.profiles import KernelProfile
from advisor.report.model import Report, Skipped, Verdict
from advisor.report.verdict import is_healthy, verdict_of
from advisor.rules.config import Settings

_SEVERITIES = ("error", "warning", "info")


def analyse(run: Run, settings: Settings, profiles: Sequence[KernelProfile] = ()) -> Report:
    ranks = run.map("Analysing", RankTask(list(settings.active.rules.values()), settings.config.waivers, profiles))
    _check_profiles(profiles, ranks)
    return _judge(run, ranks, settings)


def _judge(run: Run, ranks: Sequence[RankResult], settings: Settings) -> Report:
    config, rule_set = settings.config, settings.active
    report = describe(run, ranks, config.floor)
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
    report.nsight_compute = writer.hand_off.verdict(report.findings)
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
