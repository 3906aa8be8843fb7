"""What a query names, from DuckDB's parse tree of it."""

from collections.abc import Iterator
from typing import Any

from advisor.tables.catalog import TABLES

Node = dict[str, Any]


def nodes_of(tree: Any, *, with_selects: bool = True) -> Iterator[Node]:
    pending = [tree]
    while pending:
        if isinstance(node := pending.pop(), list):
            pending += node
        elif isinstance(node, dict) and (with_selects or node is tree or node.get("type") != "SELECT_NODE"):
            yield node
            pending += node.values()


def columns_read(nodes: list[Node]) -> frozenset[tuple[str, str]]:
    """Each table and column that the query may read. A table's columns can be named only in a SELECT from it."""
    columns: set[tuple[str, str]] = set()
    unread = {id(star) for node in nodes for star in _stars_of_exists(node)}
    for select in (node for node in nodes if node.get("type") == "SELECT_NODE"):
        own = [node for node in nodes_of(select, with_selects=False) if id(node) not in unread]
        if tables := [node for node in own if _table_name(node) in TABLES]:
            inside = list(nodes_of(select))
            words = {name.lower() for node in inside for name in _possible_columns(node)}
            values = {name.lower() for node in inside for name in _used_as_values(node)}
            unnamed = any(map(_reads_unnamed_columns, own))
            for table in tables:
                name = _table_name(table)
                whole = unnamed or (table["alias"].lower() or name) in values  # as in `SELECT k FROM kernels k`
                columns |= {(name, field.name) for field in TABLES[name].fields if whole or field.name in words}
    return frozenset(columns)


def _stars_of_exists(node: Node) -> list[Node]:
    """`EXISTS (FROM kernels)` is parsed as `SELECT *`, and yet reads no column."""
    items = node["subquery"]["node"].get("select_list", ()) if node.get("subquery_type") == "EXISTS" else ()
    return [item for item in items if item["class"] == "STAR" and not (item["exclude_list"] or item["expr"])]


def names_tested(nodes: list[Node]) -> frozenset[str]:
    """The names that it uses other than as a bare item of a SELECT."""
    passed_on = {id(item) for node in nodes for item in node.get("select_list", ()) if not item["alias"]}
    used = (node for node in nodes if not (node.get("class") == "COLUMN_REF" and id(node) in passed_on))
    return frozenset(name.lower() for node in used for name in _possible_columns(node))


def _table_name(node: Node) -> str:
    return str(node["table_name"]).lower() if node.get("type") == "BASE_TABLE" else ""


def _possible_columns(node: Node) -> list[str]:
    return [*node.get("column_names", ()), *node.get("using_columns", ()), *_used_as_values(node)]


def _used_as_values(node: Node) -> list[str]:
    """Names with no table before them, and that in `k.*`. The parser takes the one in `name.upper()` for a schema."""
    names = [name for name in node.get("column_names", ()) if name.lower() not in ("temp", "main")]
    return [*(names if len(names) == 1 else ()), node.get("schema", ""), node.get("relation_name", "")]


def _reads_unnamed_columns(node: Node) -> bool:
    return bool(
        (node.get("class") in ("STAR", "POSITIONAL_REFERENCE") and not node.get("relation_name"))
        or node.get("ref_type") == "NATURAL"
        or node.get("type") == "PIVOT"
        or (node.get("type") == "BASE_TABLE" and node["column_name_alias"])
    )
