"""Write the pages and schemas that are made from the sources. A test fails when they are stale."""

from pathlib import Path

from advisor.authoring.reference import format_page, json_schema, knowledge_page, rules_page, tables_page
from advisor.rules.loader import load_rules

DOCS = Path(__file__).parent.parent / "docs"


def generated() -> dict[Path, str]:
    return {
        DOCS / "rules.md": rules_page(sorted(load_rules([]).rules.values(), key=lambda loaded: loaded.id)),
        DOCS / "tables.md": tables_page(),
        DOCS / "rule-format.md": format_page(),
        DOCS / "knowledge-format.md": knowledge_page(),
        DOCS / "schemas" / "knowledge.schema.json": json_schema("knowledge"),
        DOCS / "schemas" / "rule.schema.json": json_schema("rule"),
        DOCS / "schemas" / "config.schema.json": json_schema("config"),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
