"""The format of a rule file and of a view file. The field descriptions become the JSON Schema that editors show."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from advisor.core.document import FieldError, Place
from advisor.core.fields import Names, Share, Strict
from advisor.rules.amounts import IDENTIFIER, Threshold
from advisor.rules.cases import RuleTest
from advisor.rules.changes import Change
from advisor.rules.edits import Edit
from advisor.rules.recipes import Code
from advisor.tables.needs import Need

Severity = Literal["error", "warning", "info"]
Condition = Annotated[str, WithJsonSchema({"type": ["string", "boolean"]})]
RULE_ID = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$"
FORMAT = "2"


def _as_remedies(value: object) -> object:
    listed = value if isinstance(value, list) else [value]
    return [{"do": one} if isinstance(one, str) else one for one in listed]


class Remedy(Strict):
    do: str = Field(description="A template: one change. An empty one says that no change is known to help.")
    risk: str = Field(default="", description="A template: what this change can break.")
    if_: Condition = Field(
        default="true",
        alias="if",
        description="A condition on the template's facts: the change is not in use already, and nothing defeats it.",
    )
    at: str = Field(
        default="",
        description="The fact that has the line to change, such as `program.loader.line`. `Where` shows it, if it is"
        " known.",
    )
    replaces: dict[str, str] = Field(
        default={},
        description="The settings that it undoes, as in `{padding: max_length}`: the name of an argument, attribute"
        ' or function, and its text, `True`, `False`, or for a call without arguments `""`. If just one line of the'
        " program's files has one, `Where` shows that line.",
    )
    change: str = Field(
        default="",
        description="A template: the [change](#changes) with which `advisor try` measures this remedy, such as"
        " `loader-workers=8`.",
    )
    or_change: str = Field(
        default="", description="The same for a change that wins some of this time, where the remedy needs an edit."
    )
    recipe: str | Code = Field(
        default="",
        description="The code of this change: [a recipe](#recipes), or a template that gives the name of one.",
    )

    @field_validator("recipe", mode="wrap")
    @classmethod
    def _is_a_name_or_code(cls, recipe: object, _: ValidatorFunctionWrapHandler) -> str | Code:
        """A union would complain of both its forms."""
        return recipe if isinstance(recipe, str) else Code.model_validate(recipe)

    @field_validator("change", "or_change")
    @classmethod
    def _is_known(cls, change: str) -> str:
        return str(Change.parse(change)) if change and "{" not in change else change


Remedies = Annotated[
    list[Remedy], BeforeValidator(_as_remedies, json_schema_input_type=str | Remedy | list[str | Remedy])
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
    stack: Names = Field(default=[], description="One of the run's stacks, such as `server` or `transformers`.")
    os_wait: Names = Field(default=[], description="What an OS call in the trace waits for.")


class HandOff(Strict):
    sections: Names = Field(description="The Nsight Compute sections that answer this rule's suspicion.")


class View(Strict):
    view: str = Field(pattern=r"^[a-z_][a-z0-9_]*$", description="The name under which queries read it, as a table.")
    about: str = Field(description="What a row is.")
    sql: str = Field(description="One SELECT, over tables and other views.")
    columns: dict[str, str] = Field(default={}, description="The meaning of each column that it selects.")
    thresholds: dict[str, Threshold] = Field(
        default={}, description="Named numbers. Each rule that reads the view has them, and may give its own default."
    )


class Rule(Strict):
    id: str = Field(json_schema_extra={"pattern": RULE_ID}, description="A stable name, such as no-sync-in-forward.")
    format: Annotated[Literal["2"], WithJsonSchema({"enum": [1, 2]})] = Field(
        default="2", description="The version of this file format."
    )
    explains: Names = Field(
        default=[], description="The symptoms that it is a cause of, or the rule that `where` filters."
    )
    match: str = Field(
        default="",
        description="One SELECT. A row is an event (`id`) and its `role`; other columns feed edits and templates.",
    )
    where: str = Field(
        default="",
        description="In place of `match`: a filter on the rows of the first rule under `explains`, whose other keys it"
        " inherits.",
    )
    about: str = Field(default="", description="One line for lists of rules. Default: the title.")
    title: str = Field(default="", description="A template: the finding's headline.")
    why: str = Field(default="", description="Why the pattern costs time, and when to ignore it.")
    needs: list[Need] = Field(
        default=[],
        description=(
            f"Without this data the rule is not checked: any of {', '.join(get_args(Need))}. Default: what its tables"
            " hold. A rule that finds nothing is also not checked if the trace lacks a column that it tests."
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
    what_if: list[Edit] = Field(default=[], description="The fix, as edits to replay. A policy rule has none.")
    uncertainty: Share = Field(default=0.1, description="The range reaches at least this far around the estimate.")
    range_only: Condition = Field(
        default="false", description="true, or a condition on the template's facts: give a range and no estimate."
    )
    unbounded: Condition = Field(
        default="false",
        description="true, or a condition: nothing bounds what this unknown cause loses, so no figure is shown.",
    )
    sets_pace: Condition = Field(
        default="false",
        description="true, or a condition: the step waits for a producer, so no other fix wins time before this one.",
    )
    least_step: str = Field(
        default="",
        description="With `sets_pace`, the fact that has the producer's time for a step after the fix. No saving goes"
        " below that.",
    )
    larger_steps: bool = Field(
        default=False,
        description="The fix puts more work into each step, so its saving is in the time for the same work.",
    )
    certainty: str = Field(
        default="likely",
        pattern=r"^(seen|likely|unknown)$|\{",
        description="`seen` if the trace rules out other causes, `likely`, `unknown`, or a template that gives one.",
    )
    unavoidable: bool = Field(
        default=False, description="For a policy: no fix can win the time of its rows, so no other rule counts it."
    )
    severity: Severity | None = Field(
        default=None, description="For a policy rule; `error` fails the gate. Default: warning."
    )
    message: str = Field(default="", description="A template: what was seen.")
    fix: Annotated[
        dict[str, Remedies],
        BeforeValidator(
            lambda value: {"default": value} if isinstance(value, str) else value,
            json_schema_input_type=str | dict[str, Remedies],
        ),
    ] = Field(
        default={},
        description="A template or, for each stack such as `pytorch`, a template, a remedy or a list of them.",
    )
    risk: str = Field(default="", description="A template: what the fix can break, for remedies that do not say.")
    assumes: str = Field(default="", description="A template: what the trace cannot show, and how to confirm it.")
    harmless: str = Field(
        default="", description="A template: what to say when the rule matches but would save too little."
    )
    nsight_compute: HandOff | None = Field(default=None, description="Hand the finding's kernel to Nsight Compute.")
    tests: list[RuleTest] = Field(default=[], description="Run by `advisor rules test`.")

    @field_validator("thresholds")
    @classmethod
    def _have_plain_names(cls, thresholds: dict[str, Threshold]) -> dict[str, Threshold]:
        for name in (name for name in thresholds if not re.fullmatch(IDENTIFIER, name)):
            raise FieldError(f"the threshold {name} needs a name of letters, digits and underscores", name)
        return thresholds

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not re.fullmatch(RULE_ID, self.id):
            raise FieldError("an id is letters, digits and dashes, such as no-sync-in-forward", "id")
        if self.where and (self.match or not self.explains):
            raise FieldError(
                "`where` filters the rows of the first rule under `explains`, in place of `match`", "where"
            )
        if not self.where and not self.match:
            raise FieldError("the key match is missing")
        if self.unavoidable and self.what_if:
            raise FieldError("time that is unavoidable has no `what_if`", "unavoidable")
        return self

    def inheriting(self, parent: "Rule") -> "Rule":
        """Returns this rule with the keys of the one that its `where` filters, where it gives none of its own."""
        given = {key: getattr(self, key) for key in self.model_fields_set | _NOT_INHERITED}
        if self.fix:
            given["risk"] = self.risk
        if self.unavoidable:
            given["what_if"] = []
        return parent.model_copy(update={**given, "thresholds": {**parent.thresholds, **self.thresholds}})

    @property
    def evidence_roles(self) -> list[str]:
        """An empty list stands for all roles."""
        return self.evidence or list(dict.fromkeys(edit.role for edit in self.what_if))

    @property
    def templates(self) -> dict[Place, str]:
        """Returns the templates by their places in the file. A condition is a template that prints its value."""
        templates: dict[Place, str] = {
            (key,): getattr(self, key) for key in ("title", "message", "risk", "assumes", "harmless", "certainty")
        }
        expressions = ("range_only", "unbounded", "sets_pace", "least_step")
        templates |= {(key,): _printing(getattr(self, key)) for key in expressions}
        for stack, remedies in self.fix.items():
            for number, remedy in enumerate(remedies):
                own = {"do": remedy.do, "risk": remedy.risk, "if": _printing(remedy.if_), "at": _printing(remedy.at)}
                own |= {"change": remedy.change, "or_change": remedy.or_change}
                if isinstance(remedy.recipe, str):
                    own["recipe"] = remedy.recipe
                templates |= {("fix", stack, number, key): text for key, text in own.items()}
        return templates


def _printing(expression: str) -> str:
    return f"{{{{ {expression} }}}}" if expression else ""


_NOT_INHERITED = {
    "about",
    "certainty",
    "unbounded",
    "sets_pace",
    "least_step",
    "match",
    "harmless",
    "tests",
    "explains",
}
