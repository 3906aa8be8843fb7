"""Tells an export's tables from those of another program's database."""

from collections.abc import Iterable


def has_a_table_of_nsys(tables: Iterable[str]) -> bool:
    return any(name.startswith(("CUPTI_", "StringIds", "NVTX_")) for name in tables)
