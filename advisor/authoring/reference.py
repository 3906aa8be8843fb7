"""The references that are made from the sources: rules, tables and JSON Schemas."""

import json
from collections.abc import Iterable, Sequence
from typing import get_args

from pydantic import BaseModel

from advisor.engine.needs import needs_of
from advisor.knowledge import model as knowledge
from advisor.knowledge.files import BUILT_IN, measured_records
from advisor.knowledge.model import Knowledge
from advisor.read.synthetic.program import Action
from advisor.rules.config import Config
from advisor.rules.loader import LoadedRule
from advisor.rules.model import Edit, Expected, Rule, RuleTest, When
from advisor.rules.templates import outline
from advisor.rules.vocabulary import ROLE_FACTS, RUN_FACTS, SPECIAL_COLUMNS
from advisor.tables.catalog import TABLES

_GENERATED = "<!-- Made by scripts/generate_docs.py. Change the source, not this page. -->\n"
_FILES: dict[str, type[BaseModel]] = {"rule": Rule, "config": Config, "knowledge": Knowledge}


def json_schema(what: str) -> str:
    schema = _FILES[what].model_json_schema()
    for name in ("floor", "uncertainty"):  # Their defaults are stored as fractions, but typed as percentages.
        if name in schema["properties"]:
            schema["properties"][name]["default"] = f"{schema['properties'][name]['default']:.0%}"
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=1) + "\n"


def summary_of(loaded: LoadedRule) -> str:
    return loaded.rule.about or outline(loaded.rule.title) or loaded.id


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def rules_page(rules: Sequence[LoadedRule]) -> str:
    index = _table(("Rule", "Finds"), ((f"[{loaded.id}](#{loaded.id})", summary_of(loaded)) for loaded in rules))
    intro = (
        "`advisor rules show ID` prints a rule with its query and fixes. Thresholds can be changed in"
        " [advisor.yaml](configuration.md).\n"
    )
    return "\n".join([_GENERATED, "# Built-in rules\n", intro, index, *map(_rule_section, rules)])


def _rule_section(loaded: LoadedRule) -> str:
    rule = loaded.rule
    saving = "a range only" if rule.range_only == "true" else "an estimate with a range"
    thresholds = _table(
        ("Threshold", "Default", "Meaning"),
        ((f"`{name}`", one.default, one.about) for name, one in rule.thresholds.items()),
    )
    facts = (
        f"Needs: {', '.join(needs_of(loaded))}. Saving: {saving}. Priority: {rule.priority}."
        f" [Source](../rules/{loaded.document.path.relative_to(BUILT_IN).as_posix()}).\n"
    )
    record = [f"Measured on {'; '.join(jobs)}.\n" for jobs in [measured_records().get(rule.id)] if jobs]
    return "\n".join([f"## {rule.id}\n", f"{summary_of(loaded)}. {rule.why}\n", facts, *record, thresholds])


def tables_page() -> str:
    intro = (
        "Rules and `advisor query` read these tables, one rank at a time. They hold the events of the window; "
        "`--window all` gives the whole trace. Times are integer nanoseconds, and a share is a fraction of 1. "
        "Later versions may add tables and columns, and change none.\n"
    )
    sections = [
        f"## {table.name}\n\n{table.about}\n\n"
        + _table(("Column", "Type", "Meaning"), ((f"`{one.name}`", one.type, one.about) for one in table.fields))
        for table in TABLES.values()
    ]
    return "\n".join([_GENERATED, "# Tables\n", intro, *sections])


def _keys(model: type[BaseModel]) -> str:
    return _table(
        ("Key", "Meaning"),
        ((f"`{info.alias or name}`", info.description or "") for name, info in model.model_fields.items()),
    )


def knowledge_page() -> str:
    fields = {table: Knowledge.model_fields[table] for table in knowledge.TABLES}
    sections = (
        f"## {table}\n\n{info.description}\n\n{_keys(get_args(info.annotation)[0])}" for table, info in fields.items()
    )
    return "\n".join(
        [_GENERATED, "# The keys of a knowledge file\n", "[Knowledge](knowledge.md) has an example.\n", *sections]
    )


def format_page() -> str:
    def facts(head: str, meanings: dict[str, str]) -> str:
        return _table((head, "Meaning"), ((f"`{name}`", about) for name, about in meanings.items()))

    return "\n".join(
        [
            _GENERATED,
            "# The keys of a rule file\n",
            "[Writing rules](writing-rules.md) explains them. Only `id` and `match` are required.\n",
            _keys(Rule),
            "## Columns that the engine reads\n",
            facts("Column", SPECIAL_COLUMNS),
            "## Conditions under `when`\n",
            _keys(When),
            "## Edits\n",
            _keys(Edit),
            "## Facts for templates\n",
            "A template may read its thresholds, its `group_by` columns, and these:\n",
            facts("Fact", RUN_FACTS),
            (
                "Each role has the facts below, as in `copy.count`. Another column of the query gives its sum if it"
                " holds numbers (`copy.bytes`; also `copy.mean.bytes`, `.min` and `.max`), or else the text that has"
                " most of the time.\n"
            ),
            facts("Fact", ROLE_FACTS),
            "## Tests\n",
            _keys(RuleTest),
            "An entry of `expect`:\n",
            _keys(Expected),
            "A line of a `timeline`:\n",
            _keys(Action),
        ]
    )
