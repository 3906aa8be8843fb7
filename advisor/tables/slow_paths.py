"""The knowledge files' slow paths, as a table to join with kernels and host code."""

import numpy as np

from advisor.tables.schema import Choice, Field, Nullable, Table, View, all_rows


def _text(name: str, key: str, about: str) -> Field[View]:
    return Field(name, "text", about, lambda v: Choice(v.rows, [getattr(row, key) for row in v.t.trace.slow_paths]))


def _number(name: str, key: str, about: str) -> Field[View]:
    def fill(v: View) -> Nullable:
        values = np.array([getattr(row, key) for row in v.t.trace.slow_paths], np.float64)
        return Nullable(values, ~np.isnan(values))

    return Field(name, "number", about, fill)


SLOW_PATHS = Table(
    "slow_paths",
    "The `slow_paths` of the [knowledge files](knowledge-format.md), which explain these keys.",
    lambda s: View(s, all_rows(len(s.timeline.trace.slow_paths))),
    [
        Field("path_order", "index", "Of several that match, the lowest counts.", lambda v: v.rows),
        *(_text(f"path_{key}", key, f"Its `{key}`.") for key in ("name", "kind", "matches", "beside")),
        *(_text(f"path_{key}", key, f"Its `{key}`.") for key in ("title", "why", "fix", "risk", "recipe")),
        _number("path_min_ns", "min_ns", "Its `longer_than`."),
        *(_number(f"path_{key}", key, f"Its `{key}`.") for key in ("reach", "at_worst", "likely", "at_best")),
        _number("path_same_work", "same_work", "Its `same_work`, as 1 or 0."),
    ],
)
