"""The format of a rule file. The field descriptions become the JSON Schema that editors show."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, WithJsonSchema, field_validator, model_validator

from advisor.core.document import FieldError
from advisor.core.errors import did_you_mean
from advisor.core.fields import Count, Names, Share, Strict, Time
from advisor.core.units import Dimension, parse_as, parse_quantity
from advisor.read.synthetic.program import Program

Bound = Literal["low", "estimate", "high"]
BOUNDS: tuple[Bound, ...] = get_args(Bound)
Need = Literal[
    "cuda",
    "computing",
    "kernels",
    "copies",
    "host_memory",
    "streams",
    "calls",
    "nvtx",
    "steps",
    "gpu_specs",
    "gpu_metrics",
    "comms",
    "ranks",
    "openmp",
    "samples",
    "operators",
]
Severity = Literal["error", "warning", "info"]
Typed = Annotated[str, WithJsonSchema({"type": ["string", "number"]})]
DEFAULT_ROLE = "event"
IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
RULE_ID = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$"
_SCALAR_SCHEMA = {"type": ["string", "number"]}


def _shorthand(schema: dict[str, Any]) -> None:
    """Let the schema accept a bare value where the model does."""
    full = dict(schema)
    schema.clear()
    schema["anyOf"] = [_SCALAR_SCHEMA, full]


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


_PARAMETERS: dict[str, set[str]] = {
    "scale": {"by", "to"},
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
}


class Edit(Strict):
    edit: Literal["scale", "level", "remove", "unblock", "defer", "merge", "overlap", "hasten"] = Field(
        description="scale, level, remove, unblock, defer, merge, overlap or hasten."
    )
    role: str = Field(default=DEFAULT_ROLE, description="The rows that it changes.")
    by: Amount | None = Field(default=None, description="scale: the factor. level: the share of the excess that goes.")
    to: Amount | None = Field(default=None, description="scale: the new duration, if shorter.")
    until: Amount | None = Field(
        default=None, description="defer: the column with the id of the call after which to wait."
    )
    gaps_under: Amount | None = Field(default=None, description="merge: shorter gaps between the merged calls go too.")
    with_: Literal["previous", "next", "other_streams"] | None = Field(
        default=None,
        alias="with",
        description=(
            "overlap: it may run beside the `previous` work, the `next` work, or `other_streams` despite the default"
            " stream."
        ),
    )
    capacity: Amount | None = Field(
        default=None, description="overlap: the share of the GPU or link that overlapping work reaches."
    )
    only: list[Bound] = Field(
        default=list(BOUNDS), description="The replays in which it applies: any of low, estimate and high."
    )

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        given = {name for name in (*_DIMENSIONS, "with_") if getattr(self, name) is not None}
        for name in sorted(given - _PARAMETERS[self.edit]):
            raise FieldError(f"{self.edit} takes no `{name.rstrip('_')}`", name.rstrip("_"))
        if self.edit == "scale" and len(given) != 1:
            raise FieldError("scale needs either `by` (a factor) or `to` (a time)")
        for edit, needed in (("defer", "until"), ("overlap", "with_")):
            if self.edit == edit and needed not in given:
                raise FieldError(f"{edit} needs `{needed.rstrip('_')}`")
        for key, text in self.amounts():
            if not re.fullmatch(rf"\$?{IDENTIFIER}", text):
                value, dimension = parse_quantity(text)
                if value < 0 or (dimension not in _DIMENSIONS[key] and value) or (key == "capacity" and not value):
                    raise FieldError(
                        f"{key} cannot be {text}: write"
                        f" {'a time such as 5us' if 'time' in _DIMENSIONS[key] else 'a factor such as 0.5'}, or a"
                        " column",
                        key,
                    )
        return self

    def amounts(self) -> list[tuple[str, str]]:
        return [
            (key, getattr(amount, bound)) for key in _DIMENSIONS if (amount := getattr(self, key)) for bound in BOUNDS
        ]


class When(Strict):
    """Each key that is given must hold, by any one of its values."""

    framework: Names = Field(default=[], description="The run's framework.")
    family: Names = Field(default=[], description="The `family` of a kernel in the window.")
    task: Names = Field(default=[], description="The `task` of one.")
    precision: Names = Field(default=[], description="The `precision` of one.")
    call: Names = Field(default=[], description="The `kind` of a call in the window.")
    direction: Names = Field(default=[], description="The `direction` of a copy in the window.")
    comm: Names = Field(default=[], description="The `library` or the `operation` of a row of `comms`.")
    os_wait: Names = Field(default=[], description="What an OS call in the trace waits for.")


class HandOff(Strict):
    sections: Names = Field(description="The Nsight Compute sections that answer this rule's suspicion.")


class Expected(Strict):
    """One finding. Only the keys given are compared."""

    saving: Time | None = Field(default=None, description="The estimate, within `tolerance`.")
    low: Time | None = Field(default=None, description="The low end of the range.")
    high: Time | None = Field(default=None, description="The high end of the range.")
    tolerance: Share = Field(default=0.05, description="Default: 5%.")
    range: str | None = Field(default=None, description="The subject's NVTX range.")
    function: str | None = Field(default=None, description="Part of the subject's function.")
    kernel: str | None = Field(default=None, description="Part of the subject's kernel name.")
    rank: Annotated[str, WithJsonSchema({"type": ["string", "integer"]})] | None = Field(
        default=None, description="A number, or `none`."
    )
    says: Names = Field(default=[], description="Text that the title, the message or the fix must hold.")


class RuleTest(Program):
    name: str = Field(description="What the test shows.")
    trace: Names = Field(
        default=[], description="Recorded reports to use in place of a timeline, relative to the rule file."
    )
    window: str = Field(default="auto", description="As the --window flag.")
    thresholds: dict[str, Typed] = Field(default={}, description="Other values for this test.")
    expect: list[Expected] = Field(
        default=[], description="Every finding that the rule must give; none asserts silence."
    )
    harmless: str | None = Field(default=None, description="Text that the rule's harmless note must hold.")
    not_checked: bool = Field(default=False, description="The rule must say that it lacks data.")

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if bool(self.timeline) == bool(self.trace):
            raise FieldError("a test needs either a `timeline` or a `trace`")
        return self


class Rule(Strict):
    id: str = Field(json_schema_extra={"pattern": RULE_ID}, description="A stable name, such as no-sync-in-forward.")
    match: str = Field(
        description="One SELECT. A row is an event (`id`) and its `role`; other columns feed edits and templates."
    )
    format: Annotated[Literal["1"], WithJsonSchema({"const": 1})] = Field(
        default="1", description="The version of this file format."
    )
    about: str = Field(default="", description="One line for lists of rules. Default: the title.")
    title: str = Field(default="", description="A template: the finding's headline.")
    why: str = Field(default="", description="Why the pattern costs time, and when to ignore it.")
    needs: list[Need] = Field(
        default=[],
        description=(
            f"Without this data the rule is not checked: any of {', '.join(get_args(Need))}. Default: what its tables"
            " hold."
        ),
    )
    when: When | None = Field(
        default=None, description="What a program must have for the rule to apply. Otherwise it is clear."
    )
    thresholds: dict[str, Threshold] = Field(default={}, description="Named numbers, used as $name in the query.")
    group_by: Names = Field(default=[], description="Columns of the query; each distinct combination is one finding.")
    evidence: Names = Field(
        default=[], description="The roles that give the evidence and the subject. Default: those that are edited."
    )
    priority: int = Field(
        default=0, description="Decides who gets claimed events, and which of two like findings leads."
    )
    claims: Names = Field(default=[], description="Events of these roles are withheld from rules of lower priority.")
    explains: Names = Field(
        default=[], description="Rules whose findings are its symptoms. It leads one if it wins half of the same time."
    )
    idle_cause: str = Field(default="", description="What the step's breakdown calls the gaps that this rule claims.")
    what_if: list[Edit] = Field(default=[], description="The fix, as edits to replay. A policy rule has none.")
    uncertainty: Share = Field(default=0.1, description="The range reaches at least this far around the estimate.")
    range_only: Annotated[str, WithJsonSchema({"type": ["string", "boolean"]})] = Field(
        default="false", description="true, or a condition on the template's facts: give a range and no estimate."
    )
    remainder_above: Share | None = Field(
        default=None,
        description="Credit it only with the time that other findings leave, as a range; list it above this share.",
    )
    severity: Severity | None = Field(
        default=None, description="For a policy rule; `error` fails the gate. Default: warning."
    )
    message: str = Field(default="", description="A template: what was seen.")
    fix: Annotated[dict[str, str], WithJsonSchema({"type": ["string", "object"]})] = Field(
        default={}, description="A template, or one for each framework."
    )
    assumes: str = Field(default="", description="A template: what the saving rests on that a trace cannot show.")
    harmless: str = Field(
        default="", description="A template: what to say when the rule matches but would save too little."
    )
    nsight_compute: HandOff | None = Field(default=None, description="Hand the finding's kernel to Nsight Compute.")
    since: Count = Field(default=1, description="Above 1, this built-in rule gives way to a team's rule of its id.")
    tests: list[RuleTest] = Field(default=[], description="Run by `advisor rules test`.")

    @field_validator("fix", mode="before")
    @classmethod
    def _one_fix_for_all(cls, value: object) -> object:
        return {"default": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not re.fullmatch(RULE_ID, self.id):
            raise FieldError("an id is letters, digits and dashes, such as no-sync-in-forward", "id")
        for name in self.thresholds:
            if not re.fullmatch(IDENTIFIER, name):
                raise FieldError(
                    f"the threshold {name} needs a name of letters, digits and underscores", "thresholds", name
                )
        for number, edit in enumerate(self.what_if):
            for key, text in edit.amounts():
                if text.startswith("$") and text[1:] not in self.thresholds:
                    raise FieldError(
                        f"unknown threshold {text}. {did_you_mean(text[1:], self.thresholds)}", "what_if", number, key
                    )
        for number, test in enumerate(self.tests):
            for name, typed in test.thresholds.items():
                try:
                    self.threshold_value(name, typed)
                except ValueError as error:
                    raise FieldError(str(error), "tests", number, "thresholds", name) from error
        return self

    def threshold_value(self, name: str, override: str | None = None) -> float:
        if name not in self.thresholds:
            raise ValueError(f"{self.id} has no threshold {name}. {did_you_mean(name, self.thresholds)}")
        return self.thresholds[name].value(override)

    @property
    def evidence_roles(self) -> list[str]:
        """None named means all."""
        return self.evidence or list(dict.fromkeys(edit.role for edit in self.what_if))

    @property
    def templates(self) -> dict[tuple[str, ...], str]:
        plain: dict[tuple[str, ...], str] = {
            (key,): getattr(self, key) for key in ("title", "message", "assumes", "harmless")
        }
        return {
            **plain,
            **{("fix", name): text for name, text in self.fix.items()},
            ("range_only",): f"{{{{ {self.range_only} }}}}",
        }
