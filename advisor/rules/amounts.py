"""Numbers as rule files give them: named thresholds, and the amounts of edits."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, WithJsonSchema, field_validator, model_validator

from advisor.core.fields import Strict
from advisor.core.units import parse_as, parse_quantity

Bound = Literal["low", "estimate", "high"]
BOUNDS: tuple[Bound, ...] = get_args(Bound)
Typed = Annotated[str, WithJsonSchema({"type": ["string", "number"]})]
IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"


def _shorthand(schema: dict[str, Any]) -> None:
    """Let the schema accept a bare value where the model does."""
    full = dict(schema)
    schema.clear()
    schema["anyOf"] = [{"type": ["string", "number"]}, full]


class Threshold(Strict, json_schema_extra=_shorthand):
    default: Typed = Field(description="A number, with a unit unless it is a count: 5us, 64KiB, 10%.")
    about: str = Field(default="", description="What it separates, and why it has this value.")

    @model_validator(mode="before")
    @classmethod
    def _from_bare_value(cls, value: object) -> object:
        return {"default": value} if isinstance(value, str) else value

    @field_validator("default")
    @classmethod
    def _is_a_quantity(cls, value: str) -> str:
        parse_quantity(value)
        return value

    def value(self, override: str | None = None) -> float:
        """An override must be in the same kind of unit as the default."""
        return parse_as(self.default if override is None else override, parse_quantity(self.default).dimension)


class Amount(Strict, json_schema_extra=_shorthand):
    """A number, a $threshold or a column of the query; one for all three replays, or one for each."""

    low: Typed
    estimate: Typed
    high: Typed

    @model_validator(mode="before")
    @classmethod
    def _from_bare_value(cls, value: object) -> object:
        return dict.fromkeys(BOUNDS, value) if isinstance(value, str) else value
