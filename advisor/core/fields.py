"""Field types for the files that people write."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema, model_validator

from advisor.core.units import Dimension, parse_as


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: object) -> object:
        """A key with nothing after it, as when its list is commented out, is as good as absent."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


def _amount(typed: object, dimension: Dimension) -> float:
    if (value := parse_as(typed, dimension)) < 0:
        raise ValueError(f"{typed} cannot be negative")
    return value


_WITH_UNIT = WithJsonSchema({"anyOf": [{"type": "string"}, {"const": 0}]})
Time = Annotated[int, BeforeValidator(lambda typed: round(_amount(typed, "time"))), _WITH_UNIT]
Size = Annotated[
    int,
    BeforeValidator(lambda typed: round(_amount(typed, "size" if str(typed)[-1:].isalpha() else "number"))),
    WithJsonSchema({"type": ["string", "number"]}),
]
Share = Annotated[float, BeforeValidator(lambda typed: _amount(typed, "share")), _WITH_UNIT]
Count = Annotated[int, BeforeValidator(lambda typed: _amount(typed, "number"))]
Names = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}}),
]
