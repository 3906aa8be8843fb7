"""The format of a knowledge file. The field descriptions become its JSON Schema and its reference."""

import re
from enum import IntEnum
from typing import Annotated, Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, WithJsonSchema, model_validator

from advisor.core.arrow import texts_to_arrow
from advisor.core.errors import did_you_mean
from advisor.core.fields import Count, Names, Share, Size, Strict, Time
from advisor.trace import CallKind, CommKind, Effect, OsWait, Scope, SlowPath

KNOWN_TO_COMPILE = object()
"""The validation context of the built-in knowledge. Its patterns go untried, as compiling them slows each start."""


def _checked(pattern: str, info: ValidationInfo) -> str:
    if info.context is KNOWN_TO_COMPILE:
        return pattern
    try:
        pc.match_substring_regex(texts_to_arrow([""]), pattern)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{error}. Patterns are RE2's, which has no look-ahead or back-references") from error
    return pattern


def _names_a_part(pattern: str) -> str:
    if "(?P<name>" not in pattern:
        raise ValueError("the pattern needs a group (?P<name>...) around the part that is the label")
    return pattern


def _word_for(kinds: type[IntEnum]) -> BeforeValidator:
    words = {kind.name.lower(): kind for kind in kinds}

    def parse(word: object) -> IntEnum:
        if str(word) not in words:
            raise ValueError(f"unknown value {word}. {did_you_mean(str(word), words)}")
        return words[str(word)]

    return BeforeValidator(parse, json_schema_input_type=Literal[tuple(words)])


def _one_of(kinds: type[IntEnum], about: str) -> Any:
    words = ", ".join(f"`{kind.name.lower()}`" for kind in kinds if kind)
    return Field(default_factory=lambda: kinds(0), description=f"{about}: {words}.")


Pattern = Annotated[str, AfterValidator(_checked)]
Name = Annotated[str, Field(min_length=1, max_length=60, description="What tables and findings call it.")]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Entry(Strict):
    matches: Pattern = Field(description="A regular expression, searched for in the name.")


class Named(Entry):
    name: Name


class Call(Entry):
    kind: Annotated[CallKind, _word_for(CallKind)] = _one_of(CallKind, "What it is")
    waits_for: Annotated[Scope, _word_for(Scope)] = _one_of(Scope, "What must finish before it returns")
    effect: Annotated[Effect, _word_for(Effect)] = _one_of(Effect, "What else it does")
    comm: Annotated[CommKind, _word_for(CommKind)] = _one_of(CommKind, "Its part in communication")
    lookup: bool = Field(default=False, description="It only looks something up, and is left out unless it is slow.")


class OsCall(Entry):
    waits_for: Annotated[OsWait, _word_for(OsWait)] = _one_of(OsWait, "What the thread waits for")


class Collective(Entry):
    library: Name
    comm: Annotated[CommKind, _word_for(CommKind)] = Field(
        default_factory=lambda: CommKind.COLLECTIVE, description="`collective` (default), `rooted` or `exchange`."
    )


class Operation(Named):
    comm: Annotated[CommKind, _word_for(CommKind)] = Field(
        default_factory=lambda: CommKind.COLLECTIVE, description="`collective` (default), `rooted` or `exchange`."
    )


class Framework(Named):
    threads_take_turns: bool = Field(
        default=False, description="Its threads that feed one stream wait for each other, so that is not inferred."
    )
    python: bool = Field(default=False, description="Its programs are in Python, so native stacks do not name them.")


class Stack(Named):
    built_on: str = Field(default="", description="The stack or framework whose remedies apply where it has none.")


class Label(Entry):
    matches: Annotated[Pattern, AfterValidator(_names_a_part)] = Field(
        description="A regular expression with the group `(?P<name>...)`, and perhaps `(?P<line>...)`."
    )


class StepMark(Entry):
    matches: Pattern = Field(
        description=(
            "A regular expression with any of the groups `prefill_requests`, `prefill_tokens`, `decode_requests` and"
            " `requests`, as in `(?P<decode_requests>\\d+)`."
        )
    )
    phase: Literal["prefill", "decode", "mixed"] | None = Field(
        default=None, description="`prefill`, `decode` or `mixed`. By default it follows from the requests."
    )


class Vendor(Named):
    words: dict[str, str] = Field(default={}, description="What its users say in place of the built-in rules' words.")


class Formula(Entry):
    formula: Literal[
        "product", "product_with_bias", "convolution", "convolution_backward", "attention", "attention_backward",
        "one_pass", "elementwise", "like_the_largest",
    ] = Field(
        description=(
            "Its inputs are those of `aten::mm`, `addmm`, `convolution` or a fused attention. The last three only move"
            " bytes: the inputs alone, or with a result that is their broadcast or like the largest of them."
        )
    )  # fmt: skip


class KnownSlowPath(Named):
    kind: Literal["kernel", "host", "sync"] = Field(
        description=(
            "What `matches` searches: a `kernel`'s full name, or the operator, stack and range of `host` code or of a"
            " `sync`."
        )
    )
    beside: Pattern = Field(default="", description="Kernels near such a kernel that go with it.")
    reach: Count = Field(default=4, description="How many launches away those may be. Default: 4.")
    title: str = Field(description="The finding's headline.")
    why: str = Field(description="What selects this path, and why it is slow.")
    fix: str = Field(description="What replaces it.")
    risk: str = Field(description="What that can break.")
    recipe: str = Field(
        default="", description="The name of a [recipe](rule-format.md#recipes) with the code of the fix."
    )
    longer_than: Time = Field(default=0, description="A kernel whose mean launch is shorter is left out.")
    at_worst: Share = Field(default=1, description="What the fix leaves of the time at worst. Default: all.")
    likely: Share | None = Field(default=None, description="What it probably leaves. Without it there is only a range.")
    at_best: Share = Field(default=0, description="What it leaves at best. Default: nothing.")
    same_work: bool = Field(
        default=False, description="The replacement has the same inputs and result, so it keeps the kernel's floor."
    )

    def as_row(self) -> SlowPath:
        return SlowPath(min_ns=self.longer_than, **self.model_dump(exclude={"longer_than"}))


class DataType(Named):
    bytes: Count = Field(ge=1, description="The size of one element.")


class Link(Strict):
    name: Name
    rate: Rate = Field(gt=0, description="GB/s in one direction.")
    efficiency: Share = Field(default=0.85, gt=0, le=1, description="What a large pinned copy reaches of that.")


class Bound(Entry):
    by: Literal["arithmetic", "memory"] = Field(description="`arithmetic` or `memory`.")


class GpuModel(Entry):
    matches: Pattern = Field(
        default="", description="A regular expression, searched for in the GPU's name. Default: `name`, or any GPU."
    )
    name: str = Field(default="", max_length=60, description="What `what-if --gpu` calls it.")
    aliases: Names = Field(default=[], description="Its other names for `--gpu`.")
    vendor: str = Field(default="", description="Only for the GPUs of this maker.")
    since: Rate = Field(default=0, description="The least compute capability.")
    generation: Rate = Field(default=0, description="Its own compute capability, which `--gpu` needs.")
    memory: Size = Field(default=0, description="The size of its memory, such as `80GiB`.")
    lacks: list[Literal["tf32", "bf16", "fp8", "fp4"]] = Field(
        default=[], description="Which of `tf32`, `bf16`, `fp8` and `fp4` it cannot multiply in."
    )
    link: str = Field(default="", description="The name of its link to the host.")
    memory_rate: Rate = Field(default=0, description="GB/s.")
    fabric: Rate = Field(default=0, description="GB/s of its NVLinks in one direction.")
    all_sms: Count = Field(default=0, description="The SMs that these peaks are for. A MIG slice gets its share.")
    fp64: Rate = Field(default=0, description="TFLOP/s in a GEMM.")
    fp32: Rate = Field(default=0, description="TFLOP/s in a GEMM.")
    tf32: Rate = Field(default=0, description="TFLOP/s on tensor cores.")
    half: Rate = Field(default=0, description="TFLOP/s on tensor cores, in FP16 or BF16. FP8 reaches twice that.")
    fp4: Rate = Field(default=0, description="TFLOP/s on tensor cores.")
    warp_size: Count = Field(default=0, ge=1, description="Threads in a warp.")
    register_unit: Count = Field(default=0, description="A warp gets its registers in multiples of this.")
    register_files: Count = Field(default=0, description="Equal parts into which an SM's registers are split.")
    shared_unit: Count = Field(default=0, description="A block gets its shared memory in multiples of these bytes.")
    reserved_shared_bytes: Count = Field(default=0, description="What the system adds to each block's shared memory.")
    queue_depth: Count = Field(default=0, description="How many operations a stream holds before a launch blocks.")

    @model_validator(mode="before")
    @classmethod
    def _matches_its_name(cls, data: object) -> object:
        """Without a pattern, a named GPU's figures would hold for all others too."""
        if isinstance(data, dict) and data.get("name") and not data.get("matches"):
            return {**data, "matches": rf"(^|\W){re.escape(str(data['name']))}(\W|$)"}
        return data


class Knowledge(Strict):
    knowledge: Annotated[Literal["1"], WithJsonSchema({"const": 1})] = Field(
        description="The version of this file format. This key tells the file from a rule."
    )
    calls: list[Call] = Field(default=[], description="What a call does, by its name without a version suffix.")
    os_calls: list[OsCall] = Field(default=[], description="Why a call to the operating system takes time.")
    families: list[Named] = Field(default=[], description="A kernel's `family`, by its name up to its arguments.")
    precisions: list[Named] = Field(default=[], description="A kernel's `precision`, by its name up to its arguments.")
    tasks: list[Named] = Field(default=[], description="A kernel's `task`, by its full name.")
    tiles: list[Entry] = Field(
        default=[],
        description="GEMMs with one block for each tile of their result, by full name. The groups `rows` and `columns`"
        " give the tile.",
    )
    libraries: list[Named] = Field(default=[], description="The `library` of a `tuned` kernel, by its full name.")
    collectives: list[Collective] = Field(
        default=[], description="Kernels that wait for other GPUs, by short or full name."
    )
    frameworks: list[Framework] = Field(default=[], description="The run's `framework`, by any kernel's full name.")
    stacks: list[Stack] = Field(
        default=[],
        description="Libraries and engines with remedies of their own, by a kernel, a range or a Python file.",
    )
    step_marks: list[StepMark] = Field(default=[], description="The ranges that an LLM server puts around its steps.")
    slow_paths: list[KnownSlowPath] = Field(default=[], description="Kernels and code that have a faster replacement.")
    patterns: list[Named] = Field(
        default=[],
        description="Regular expressions that queries read as `$name`. Entries of one name add to each other.",
    )
    labels: list[Label] = Field(default=[], description="What findings call a kernel or function, by its full name.")
    library_domains: list[Entry] = Field(default=[], description="NVTX domains that are not the program's own.")
    installed_code: list[Entry] = Field(default=[], description="Python files that are not the program's own, by path.")
    operations: list[Operation] = Field(default=[], description="A collective's `operation`, by any name that it has.")
    arithmetic: list[Formula] = Field(default=[], description="How an operator's FLOPs follow from its shapes.")
    types: list[DataType] = Field(default=[], description="The types of tensors' elements, as frameworks spell them.")
    vendors: list[Vendor] = Field(default=[], description="The GPUs' maker, by a call's, a kernel's or a GPU's name.")
    links: list[Link] = Field(default=[], description="Links between host and GPU.")
    gpus: list[GpuModel] = Field(
        default=[], description="Peaks and limits. Each key comes from the first entry with it."
    )
    bounds: list[Bound] = Field(
        default=[], description="What bounds a kernel without shapes, by its full name, for `what-if --gpu`."
    )

    @property
    def stack_names(self) -> set[str]:
        """Gives the names that a remedy or a recipe can be for."""
        bases = (stack.built_on for stack in self.stacks if stack.built_on)
        return {"default", *(entry.name for entry in (*self.frameworks, *self.stacks)), *bases}

    def pattern_texts(self) -> dict[str, str]:
        return {
            name: "|".join(f"(?:{entry.matches})" for entry in self.patterns if entry.name == name)
            for name in {entry.name for entry in self.patterns}
        }

    def before(self, other: "Knowledge") -> "Knowledge":
        """Joins both, with these entries taking precedence."""
        return self.model_copy(update={table: getattr(self, table) + getattr(other, table) for table in TABLES})


TABLES = [name for name in Knowledge.model_fields if name != "knowledge"]
