"""How often the gate is right on the saved reports in fixtures/gate/, which are named JOB.VARIANT.TAG."""

import lzma
from collections import Counter
from functools import cache
from itertools import permutations, product

from advisor.comparison.runs import compare_runs
from advisor.report.model import Report
from tests.traces import FIXTURES

LIMIT, UNCHANGED = 5, "slow"


@cache
def reports() -> dict[tuple[str, bool], list[Report]]:
    """By job, and by whether a regression was planted."""
    found: dict[tuple[str, bool], list[Report]] = {}
    for path in sorted(FIXTURES.glob("gate/*.json.xz")):
        job, variant, *_ = path.name.split(".")
        report = Report.model_validate_json(lzma.decompress(path.read_bytes()))
        found.setdefault((job, variant != UNCHANGED), []).append(report)
    return found


def jobs() -> list[str]:
    return sorted({job for job, _ in reports()})


def _sides(job: str, planted: bool, recordings: int) -> list[list[Report]]:
    """Neighbours by tag, so that a side is of one start of the machine, as in a CI job."""
    found = reports()[job, planted]
    return [found[first : first + recordings] for first in range(0, len(found) - recordings + 1, recordings)]


@cache
def statuses(job: str, planted: bool, recordings: int) -> Counter[int]:
    """The exit statuses of all pairings with this many recordings on each side."""
    same, slower = (_sides(job, kind, recordings) for kind in (False, True))
    pairings = product(same, slower) if planted else permutations(same, 2)
    return Counter(compare_runs(before, [after], LIMIT).status for before, after in pairings)


def of_all_jobs(planted: bool, recordings: int) -> Counter[int]:
    return sum((statuses(job, planted, recordings) for job in jobs()), Counter())


def table() -> str:
    lines = [
        "| Change | Recordings a side | Job | Pairings | Passes | Fails | Cannot tell |",
        "|---|--:|---|--:|--:|--:|--:|",
    ]
    for planted, recordings in product((False, True), (1, 2)):
        rows = {"all": of_all_jobs(planted, recordings)}
        if recordings == 1:
            rows |= {f"`{job}`": statuses(job, planted, recordings) for job in jobs()}
        for name, counts in rows.items():
            shares = " | ".join(f"{counts[status] / counts.total():.1%}" for status in (0, 1, 3))
            lines.append(
                f"| {'10% planted' if planted else 'None'} | {recordings} | {name} | {counts.total()} | {shares} |"
            )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(table())
