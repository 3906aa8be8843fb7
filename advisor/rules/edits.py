"""Defines `what_if`: a fix, as edits that replay can make."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from advisor.core.document import FieldError
from advisor.core.fields import Strict
from advisor.core.units import Dimension, parse_quantity
from advisor.rules.amounts import BOUNDS, IDENTIFIER, Amount, Bound

DEFAULT_ROLE = "event"
_PARAMETERS: dict[str, set[str]] = {
    "scale": {"by", "to", "floor", "floor_for"},
    "multiply": {"by"},
    "level": {"by"},
    "remove": set(),
    "unblock": set(),
    "hasten": set(),
    "defer": {"until"},
    "merge": {"gaps_under"},
    "overlap": {"with_", "capacity"},
}
_DIMENSIONS: dict[str, tuple[Dimension, ...]] = {
    "by": ("number", "share"),
    "capacity": ("number", "share"),
    "to": ("time",),
    "gaps_under": ("time",),
    "until": (),
    "floor_for": (),
}


class Edit(Strict):
    edit: Literal["scale", "multiply", "level", "remove", "unblock", "defer", "merge", "overlap", "hasten"] = Field(
        description="scale, multiply, level, remove, unblock, defer, merge, overlap or hasten."
    )
    role: str = Field(default=DEFAULT_ROLE, description="The rows that it changes.")
    by: Amount | None = Field(
        default=None, description="scale and multiply: the factor. level: the share of the excess that goes."
    )
    to: Amount | None = Field(default=None, description="scale: the new duration, if shorter.")
    floor: Literal["own", "tf32", "bf16"] | None = Field(
        default=None,
        description=(
            "scale: a kernel with known shapes gets no faster than the GPU's peaks allow in its `own` precision, in"
            " `tf32` or in `bf16`. The range then ends at the `high` replay."
        ),
    )
    floor_for: Amount | None = Field(
        default=None, description="scale: a column that is true for the rows that have that floor. Default: all."
    )
    until: Amount | None = Field(
        default=None, description="defer: the column with the id of the call after which to wait."
    )
    gaps_under: Amount | None = Field(default=None, description="merge: shorter gaps between the merged calls go too.")
    with_: Literal["previous", "next", "other_streams"] | None = Field(
        default=None,
        alias="with",
        description="overlap: it may run beside the `previous` or `next` work, or `other_streams` than the default.",
    )
    capacity: Amount | None = Field(
        default=None, description="overlap: the share of the GPU or link that overlapping work reaches."
    )
    only: list[Bound] = Field(
        default=list(BOUNDS), description="The replays in which it applies: any of low, estimate and high."
    )

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        given = {name for name in (*_DIMENSIONS, "with_", "floor") if getattr(self, name) is not None}
        for name in sorted(given - _PARAMETERS[self.edit]):
            raise FieldError(f"{self.edit} takes no `{name.rstrip('_')}`", name.rstrip("_"))
        if self.edit == "scale" and len(given - {"floor", "floor_for"}) != 1:
            raise FieldError("scale needs either `by` (a factor) or `to` (a time)")
        if self.floor_for and not self.floor:
            raise FieldError("floor_for needs `floor`", "floor_for")
        for edit, needed in (("multiply", "by"), ("defer", "until"), ("overlap", "with_")):
            if self.edit == edit and needed not in given:
                raise FieldError(f"{edit} needs `{needed.rstrip('_')}`")
        for key, text in self.amounts():
            if not re.fullmatch(rf"\$?{IDENTIFIER}", text):
                value, dimension = parse_quantity(text)
                if value < 0 or (dimension not in _DIMENSIONS[key] and value) or (key == "capacity" and not value):
                    example = "a time such as 5us" if "time" in _DIMENSIONS[key] else "a factor such as 0.5"
                    raise FieldError(f"{key} cannot be {text}: write {example}, or a column", key)
        return self

    def amounts(self) -> list[tuple[str, str]]:
        return [
            (key, getattr(amount, bound)) for key in _DIMENSIONS if (amount := getattr(self, key)) for bound in BOUNDS
        ]
