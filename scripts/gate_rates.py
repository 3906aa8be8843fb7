"""How often the gate is right on the saved reports in fixtures/gate/, which are named JOB.VARIANT.TAG."""

import lzma
from collections import Counter
from functools import cache
from itertools import combinations, permutations, product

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


@cache
def statuses(planted: bool, recordings: int) -> Counter[int]:
    """The exit statuses of all pairings with this many recordings on each side."""
    counts: Counter[int] = Counter()
    for job in {job for job, _ in reports()}:
        same, slower = (list(combinations(reports()[job, kind], recordings)) for kind in (False, True))
        for before, after in product(same, slower) if planted else permutations(same, 2):
            if {*map(id, before)}.isdisjoint(map(id, after)):
                counts[compare_runs(before, [after], LIMIT).status] += 1
    return counts


def table() -> str:
    lines = ["| Change | Recordings a side | Pairings | Passes | Fails | Cannot tell |", "|---|--:|--:|--:|--:|--:|"]
    for planted, recordings in product((False, True), (1, 2)):
        counts = statuses(planted, recordings)
        shares = " | ".join(f"{counts[status] / counts.total():.0%}" for status in (0, 1, 3))
        lines.append(f"| {'10% planted' if planted else 'None'} | {recordings} | {counts.total()} | {shares} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(table())
