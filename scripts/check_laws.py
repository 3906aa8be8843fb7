"""Check the laws that hold for every report (CONTRIBUTING.md lists them) on any recordings.

    python -m scripts.check_laws RECORDING... [--same NSYS PYTORCH]... [--fixed SLOW FIXED]...

Each recording is one run: a file, a folder, or a quoted pattern such as 'traces/job.rank*.json'. The exit status is 1
if a law is broken.
"""

import argparse
import glob
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from advisor.core.errors import AdvisorError
from advisor.report.model import Report
from advisor.rules.config import load_settings
from scripts.laws import against_events, of_a_report, of_pairs, renaming, under_changes
from scripts.laws.recording import Recording, read


def _numbered(*found: tuple[int, Iterable[str]]) -> list[str]:
    return [f"law {number}: {breach}" for number, breaches in found for breach in breaches]


def breaches_in(report: Report) -> list[str]:
    """Checks the laws that the report alone can show."""
    return _numbered(
        (1, of_a_report.figures_fit(report)),
        (2, of_a_report.fixes_leave_the_rest(report)),
        (3, of_a_report.nothing_counts_twice(report)),
        (6, of_a_report.once_is_no_mean(report)),
        (10, of_a_report.large_losses_are_named(report)),
        (12, of_a_report.no_saving_passes_the_floor(report)),
    )


def quick_breaches_of(recording: Recording, report: Report) -> list[str]:
    """Checks the laws that need no second analysis."""
    return breaches_in(report) + _numbered(
        (9, against_events.no_remedy_is_in_use(recording, report)),
        (11, against_events.counts_are_of_events(recording, report)),
        (11, against_events.functions_have_samples(recording, report)),
    )


def breaches_of(recording: Recording) -> list[str]:
    """Checks all the laws of one recording, which takes up to seven analyses."""
    report = recording.report()
    return quick_breaches_of(recording, report) + _numbered(
        (4, under_changes.twice_as_fast(recording)),
        (5, under_changes.bystanders_change_nothing(recording, report)),
        (6, under_changes.a_pause_counts_once(recording, report)),
        (7, renaming.names_prove_nothing(recording, report)),
    )


def breaches_across_profilers(one: Recording, other: Recording) -> list[str]:
    return _numbered((8, of_pairs.profilers_agree(one.report(), other.report())))


def breaches_after_a_fix(slow: Recording, fixed: Recording) -> list[str]:
    return _numbered((9, of_pairs.a_remedy_is_offered_once(slow.report(), fixed.report())))


def _paths(run: str) -> list[Path]:
    return [*map(Path, sorted(glob.glob(run)) or [run])]  # noqa: PTH207 (Path.glob takes no absolute pattern)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="*", metavar="RECORDING")
    parser.add_argument("--quick", action="store_true", help="only the laws that need one analysis")
    for flag, names, about in (
        ("--same", ("NSYS", "PYTORCH"), "one job under both profilers"),
        ("--fixed", ("SLOW", "FIXED"), "a job before and after the remedy of its first finding"),
    ):
        parser.add_argument(flag, nargs=2, action="append", default=[], metavar=names, help=about)
    arguments, broken = parser.parse_args(), 0
    alone = (lambda one: quick_breaches_of(one, one.report())) if arguments.quick else breaches_of
    checks: list[tuple[Callable[..., list[str]], list[str]]] = [
        *((alone, [run]) for run in arguments.runs),
        *((breaches_across_profilers, pair) for pair in arguments.same),
        *((breaches_after_a_fix, pair) for pair in arguments.fixed),
    ]
    if not checks:
        parser.error("give a recording, --same or --fixed")
    settings = load_settings(None, [], [], None)
    for check, runs in checks:
        try:
            breaches = check(*(read(_paths(run), settings) for run in runs))
        except AdvisorError as error:
            breaches = [f"no report: {error}"]
        broken += bool(breaches)
        print(f"{'BROKEN' if breaches else 'ok':7}{' and '.join(runs)}", *breaches, sep="\n       ", flush=True)
    print(f"The laws hold in {len(checks) - broken} of {len(checks)} cases.")
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main())
