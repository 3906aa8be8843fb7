"""What Git and the CI job know of a checkout."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_PLAIN_ADDRESS = re.compile(r"https?://[\w.:/~-]+", re.ASCII)


def git(folder: Path, *arguments: str) -> str | None:
    """None without Git, outside a repository, or if the command fails."""
    command = ["git", "--literal-pathspecs", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=True, timeout=20)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout


def changed_lines(root: Path, file: str, environment: Mapping[str, str]) -> list[range] | None:
    """Those that the pull request changed. None without one, or if the checkout lacks its base commit."""
    base = environment.get("ADVISOR_BASE_COMMIT") or environment.get("CI_MERGE_REQUEST_DIFF_BASE_SHA", "")
    if not _COMMIT.fullmatch(base) or not git(root, "ls-files", "--", file):
        return None
    diff = git(root, "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--unified=0", base, "--", file)
    if diff is None:
        return None
    return [range(int(first), int(first) + int(count or 1)) for first, count in _HUNK.findall(diff)]


def line_url(commit: str, file: str, line: int, environment: Mapping[str, str]) -> str:
    """On the Git host that started this CI job, if any."""
    if project := environment.get("CI_PROJECT_URL"):
        files = f"{project}/-/blob"
    else:
        way = "src/commit" if environment.get("GITHUB_API_URL", "").endswith("/api/v1") else "blob"  # Gitea or GitHub
        files = f"{environment.get('GITHUB_SERVER_URL', '')}/{environment.get('GITHUB_REPOSITORY', '')}/{way}"
    return f"{files}/{commit}/{quote(file)}#L{line}" if commit and _PLAIN_ADDRESS.fullmatch(files) else ""
