"""Brings a stored rule file up to the present format, as it is loaded."""

from collections.abc import Mapping
from dataclasses import replace

from advisor.rules.sql import Query, SqlError, sandbox_for

# These came after the first release, under names that other tables had already. Newer columns have names of their own.
_SHARED_NAMES = {
    *((table, "operator") for table in ("gaps", "operations", "kernels", "copies", "comms", "regions")),
    ("critical_path", "operator"),
    ("comms", "device"),
}


def without_clashing_columns(query: Query, thresholds: Mapping[str, float]) -> Query:
    """A join that these columns make ambiguous was written before them, so it does not see them."""
    try:
        sandbox_for(0).columns(query, thresholds)
    except SqlError as error:
        if "Ambiguous" in str(error):
            return replace(query, columns=query.columns - _SHARED_NAMES)
    return query
