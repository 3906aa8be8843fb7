"""The job summary of GitHub Actions, which a read-only token can still write."""

from pathlib import Path

from advisor.core.errors import AdvisorError

_LARGEST_SUMMARY = 2**20


def add_to_summary(summary: Path, markdown: str, why: str) -> None:
    addition = f"\n> This report is here because advisor {why}\n\n{markdown}\n".encode()
    with summary.open("ab") as stream:
        # GitHub would drop an oversized summary whole, and let the step pass.
        if stream.tell() + len(addition) > _LARGEST_SUMMARY:
            raise AdvisorError(f"{why} The step's job summary is too full for the report: use a step of its own.")
        stream.write(addition)
