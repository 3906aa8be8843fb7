"""What all stored records share."""

from pydantic import BaseModel, ConfigDict, Field

SCHEMA = 1


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, validate_by_name=True, allow_inf_nan=False)


class Span(Record):
    start_ns: int
    end_ns: int


class Versioned(Record):
    schema_: int = Field(default=SCHEMA, alias="schema")


class Evidence(Span):
    label: str = ""
    events: int = 1  # that follow closely in it
    lost_ns: int = 0  # in the GPU work that the fix shortens, or else with the GPU idle
    rank: int | None = None
    device: int | None = None
    stream: int | None = None
    thread: int | None = None
