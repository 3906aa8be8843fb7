"""Starts a new rule from one that works."""

import re
from pathlib import Path

from advisor.core.errors import AdvisorError
from advisor.rules.loader import CONFIG_NAMES, load_rules
from advisor.rules.model import RULE_ID


def write_new_rule(rule_id: str, folder: Path) -> Path:
    path = folder / f"{rule_id}.yaml"
    if not re.fullmatch(RULE_ID, rule_id) or path.name in CONFIG_NAMES:
        raise AdvisorError(
            f"{rule_id!r} cannot be a rule's id. Use letters, digits and dashes, as in no-sync-in-forward."
        )
    if path.exists() or rule_id in load_rules([folder] if folder.is_dir() else []).rules:
        raise AdvisorError(f"A rule or file named {rule_id} exists already. Choose another id.")
    folder.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(Path(__file__).with_name("starter.yaml").read_text("utf-8").replace("RULE_ID", rule_id))
    return path
