"""The report. Its JSON form is public: later versions may add fields, with defaults, and change none.

Times are integer nanoseconds. In sentences, names stand between backticks.
"""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from advisor.core.text import ADDRESS
from advisor.report.excerpt import Excerpt
from advisor.report.record import Evidence, Record, Span, Versioned
from advisor.report.summary import Summary

HOST_FACTOR = 1.2
WINDOW_METHOD = 3  # Raise it with each release that finds other steps in the same recording.
TOTALS_KEPT = 40  # A report lists no more kernels or ranges than this.
INCOMPLETE, NO_WORK = "the capture lacks events or ranks", "the capture holds no GPU work, MPI or OpenMP"
PROGRAM_STEP = "program step"  # Steps have this name if `advisor record` had the program mark them.
LANGUAGE = r"^[A-Za-z0-9+#-]{0,20}$"
Certainty = Literal["seen", "likely", "unknown"]
Basis = Literal["steps", "inferred steps", "activity", "range", "times", "all"]
# A comparison divides by these, so a saved report may hold only sizes that a recording can give.
Amount = Annotated[float, Field(ge=1e-9, le=2**53)]
Count = Annotated[float, Field(ge=0, le=2**53)]
Size = Annotated[int, Field(ge=1, le=2**53)]


class JudgedSpan(Span):
    """The window lies on the timeline of the rank where it is longest."""

    basis: Basis = "all"
    method: int = 1  # WINDOW_METHOD, when it was chosen
    rank: int | None = None
    work_share: float = 1.0  # of the capture's GPU work
    analysed_share: float = 1.0  # of its steps. If less than all, those are a sample, and counts are scaled from it.
    startup_ns: int = 0  # before the window
    startup_calls: dict[str, int] = {}  # the calls that took most of that
    began_late: bool = False  # The capture began in mid-run, so it lacks the program's start-up.
    after_ns: int = 0  # the rest of the capture
    busy_after_ns: int = 0  # the GPU's time in that

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns


class StepWork(Record):
    """The program counted this work in the mean step of one rank. What it did not count is None."""

    samples: Amount | None = None
    tokens: Amount | None = None  # without padding; of a text generator, those that it writes
    positions: Amount | None = None  # with padding
    passes: Amount | None = None  # top-level calls of the model
    samples_per_s: float | None = None
    tokens_per_s: float | None = None
    # These go with `Steps.durations_ns`, and are empty if all steps have as many.
    samples_by_step: list[Count] = []
    tokens_by_step: list[Count] = []


class Batch(Record):
    """The model's first layer got data of this shape."""

    layer: str  # its operator and the shape of its weights
    size: Size  # the first dimension
    shortest: Size  # the elements of one item, such as its tokens
    longest: Size
    passes: Amount  # in a step


class Steps(Record):
    count: int
    name: str | None = None  # of the NVTX range, or PROGRAM_STEP; None if the steps are inferred
    warm_up: int = 0
    mean_ns: int
    median_ns: int
    stdev_ns: int
    durations_ns: list[int] = []  # of the steps or, if they are many, the mean of each equal run of them
    percentiles_ns: list[int] = []  # from the 0th to the 100th
    in_a_round: int = 1  # Some kernels come only every so many steps, as an optimizer does among micro-batches.
    work: StepWork | None = None
    batch: Batch | None = None


class Phase(Record):
    """Parts of the window that run the same kernels, on the rank that `window` is of."""

    name: str  # of the range, or else the kernel, that sets it apart
    count: int
    are_steps: bool = True  # Otherwise a step holds several parts, each up to a wait for the GPU.
    median_ns: int
    total_ns: int
    kernels_ns: int
    idle_ns: int
    pause_ns: int = 0  # the part of `idle_ns` and `total_ns` in rare pauses, such as one between two loops
    durations_ns: list[int] = []  # as in `Steps`


class Device(Record):
    name: str = ""
    uuid: str = ""
    ordinal: int = 0
    ranks: list[int] = []
    busy_ns: int
    idle_ns: int
    sm_clock_mhz: float | None = None  # the mean while kernels ran in the window, from GPU metrics or telemetry
    throttled_by: list[str] = []  # what held the clock down then: "power", "heat", "hardware" or "setting"


MEMSETS = "memsets"  # This label sets them apart from the other parts of the kind `copies`.


class Part(Record):
    kind: Literal["kernels", "copies", "communication", "idle"]
    label: str
    symptom: str = ""  # the id of the rule that stands for this time
    ns: int


class Breakdown(Record):
    """Where one rank's window went on one GPU. The parts add up to `total_ns`."""

    rank: int | None = None
    device: int | None = None  # None for a rank without GPU work, whose host time is split
    total_ns: int
    parts: list[Part]

    def time_in(self, *kinds: str) -> int:
        return sum(part.ns for part in self.parts if part.kind in kinds)

    def percentages(self) -> list[tuple[str, str, int]]:
        """Returns each part's kind, label and whole percentage, rounded so that they add up to 100."""
        exact = [100 * part.ns / max(self.total_ns, 1) for part in self.parts]
        whole = [int(share) for share in exact]
        for index in sorted(range(len(exact)), key=lambda index: whole[index] - exact[index])[: 100 - sum(whole)]:
            whole[index] += 1
        return [(part.kind, part.label, share) for part, share in zip(self.parts, whole, strict=True) if share]


class Subject(Record):
    range: str | None = None
    function: str | None = None
    kernel: str | None = None
    rank: int | None = None
    phase: str | None = None
    operator: str | None = None
    module: str | None = None


class Location(Record):
    """The program's own code that a finding is about."""

    file: str  # from the repository's root or, if it is not known to be committed there, only its name
    line: int
    function: str = ""
    function_only: bool = False  # The trace names just the function, and `line` is where that begins.
    share: float = 1  # of the finding's events that have a line
    others: list[str] = []  # the lines with most of the rest, as `name.py:12`
    to_change: bool = False  # The fix is made at this line, and the time may be lost at another.
    in_tree: bool = False
    source: str = ""  # the line itself
    url: str = Field(default="", pattern=r"^(https?://[\w.:/%#~@+-]+)?$")  # of the line at that commit
    changed: bool | None = None  # by the pull request, if there is one


class ShownSaving(Record):
    """A saving as all formats show it: for one step without the profiler or, if it does not recur, for the window."""

    per: Literal["step", "window"]
    before_ns: int
    after_ns: int | None
    estimate_ns: int | None
    low_ns: int
    high_ns: int
    share: float | None
    low_share: float
    high_share: float


class Saving(Record):
    """Its times are those of the whole window."""

    estimate_ns: int | None = None
    low_ns: int = 0
    high_ns: int = 0
    # The estimate, or else the high end, without the dependencies that were inferred. None if they do not decide it.
    observed_only_ns: int | None = None
    alone_ns: int | None = None  # The same without the other findings' fixes, if those win a part of this time.
    at_stake_ns: int | None = None  # For an unknown cause, this is the time that is lost there. No fix is promised it.
    unbounded: bool = False  # Nothing tells how much of its time can go. `high_ns` only ranks the finding.
    shown: ShownSaving | None = None

    def as_a_bound(self, unbounded: bool) -> "Saving":
        return Saving(high_ns=self.high_ns, at_stake_ns=self.estimate_ns, alone_ns=self.alone_ns, unbounded=unbounded)

    def scaled(self, factor: float) -> "Saving":
        times = {key: round(ns * factor) for key, ns in self if key.endswith("_ns") and ns is not None}
        return self.model_copy(update={"shown": None, **times})

    @property
    def expected_ns(self) -> int:
        """Findings rank by the estimate, the lost time, the middle of the range, or a quarter of a mere bound."""
        if (known := self.at_stake_ns or self.estimate_ns) is not None:
            return known
        return (self.low_ns + self.high_ns) // 2 if self.low_ns else self.high_ns // 4

    @property
    def assured_ns(self) -> int:
        """A gate goes by the estimate or, without one, by the low end."""
        return self.low_ns if self.estimate_ns is None else self.estimate_ns


class Advice(Record):
    """One of Nsight Compute's findings about a kernel."""

    title: str
    text: str
    speedup: float | None = None  # the share of the kernel's time that it expects to go
    cause: str = ""  # if it is one of uncoalesced, bank_conflicts, spills and atomics
    floor: float = 0  # the share of the kernel's time that its memory needs for the bytes which it asks for


# A saved report may come from anyone, so whatever is no web address is dropped as it loads.
Links = Annotated[list[str], AfterValidator(lambda links: [link for link in links if ADDRESS.fullmatch(link)])]


class Recipe(Record):
    """The code of a fix. It is an example, with names of its own, and not the program's code."""

    name: str = ""  # It has none if the rule holds the code itself.
    language: str = Field(default="", pattern=LANGUAGE)
    before: str = ""
    after: str = ""
    note: str = ""
    links: Links = []  # to docs


class Finding(Record):
    rule: str
    key: str = ""  # tells findings of one rule apart, between runs too
    explains: list[str] = []  # the rules that it is a cause of, from the nearest to its symptom
    title: str
    severity: Literal["error", "warning", "info"] | None = None
    policy: bool = False  # It states a broken rule, and claims no saving.
    is_symptom: bool = False  # It says where time goes, and knows no cause.
    certainty: Certainty | None = None  # of the cause
    happens_once: bool = False  # in a run of several steps
    larger_steps: bool = False  # Its fix puts more work into each step, and saves time for the same work.
    location: Location | None = None
    message: str = ""
    why: str = ""
    fix: str = ""
    fix_links: Links = []  # the addresses in `fix` that the rule's author wrote. No other becomes a link.
    recipe: Recipe | None = None
    risk: str = ""  # what the fix can break
    change: str = ""  # `advisor try` can make the fix by this name.
    or_change: str = ""  # It can win some of the same time by this one.
    assumes: str = ""
    subject: Subject = Subject()
    library_names: list[str] = []  # the subject's function, range and module, if the user did not write them
    saving: Saving = Saving()
    evidence: list[Evidence] = []  # from where the fault is densest on
    evidence_count: int = 0
    events_ns: int = 0  # the time of all events that its fix changes, added over the ranks and GPUs
    ncu: str | None = None
    ncu_options: str | None = None  # the command up to the program, which is safe to publish
    ncu_note: str = ""
    ncu_advice: list[Advice] = []
    alternatives: list["Finding"] = []  # other ways to win the same time
    waiver: str | None = None  # its reason

    @property
    def only_says_where(self) -> bool:
        return self.is_symptom or (self.certainty == "unknown" and not self.saving.assured_ns)


class Skipped(Record):
    rule: str
    why: str
    lacks: str = ""  # the data, in a word or two
    matters: bool = True  # False if nothing suggests that the program has what the rule is about
    at_stake_ns: int = 0  # the most that it could have found


class Verdict(Record):
    rule: str
    status: Literal["found", "clear", "not checked", "waived", "off", "broken"]
    why: str = ""
    saving_ns: int = 0  # what a gate goes by: its largest assured saving, whatever other rules explain of it


class HandOff(Record):
    ready: bool = False
    why: str = ""
    ncu: str | None = None
    ncu_options: str | None = None


class Total(Record):
    """A kernel or an NVTX range in the window, on the mean rank."""

    name: str
    short_name: str
    count: float
    total_ns: int
    blocks: int = 0  # of all of a kernel's launches


class HostSpeed(Record):
    """How fast this machine's host was, and how much that matters."""

    launches: list[Total] = []  # the calls that did not wait, by what they launched
    by_step: list[float] = []  # how long they took against their mean, for each of `Steps.durations_ns`
    # The length of a step, as a ratio, on a host that takes HOST_FACTOR times as long, and as many times less.
    slower: float = 1
    faster: float = 1


class LeftOut(Record):
    """The steps of a rank's loop that lie outside the window: its warm-up, and those that other ranks lack."""

    first_ns: list[int] = []  # each of the first steps
    other_steps: int = 0
    other_ns: int = 0


class RankSteps(Record):
    rank: int | None = None
    source: str
    working_ns: list[int] = []  # each step less its waits for other ranks, averaged as `Steps.durations_ns` is
    left_out: LeftOut | None = None  # None in the report of an earlier release


class Setup(Record):
    gpus: list[str] = []
    driver: str = ""
    cuda: str = ""
    options: list[str] = []
    framework: str = "default"
    stacks: list[str] = []  # the libraries and engines on top of it, from the most specific on
    profiler: str = "Nsight Systems"
    has_source_lines: bool | None = None  # None for a program that is not in Python
    variables: dict[str, str] = {}  # of a fixed list, and only numbers


class Report(Versioned):
    sources: list[str] = []
    file_names: list[str] = []  # of the sources, with the host's name hidden
    label: str = ""
    commit: str = ""  # of the working tree in which it was made
    verdict: str = ""
    healthy: bool = False
    setup: Setup = Setup()
    warnings: list[str] = []
    damaged: bool = False  # It does not show the whole job at work, so no gate passes on it.
    why_damaged: str = ""
    too_little_work: bool = False  # The built-in rules give no verdict on it.
    recorded_at: datetime | None = None
    window: JudgedSpan
    steps: Steps | None = None
    phases: list[Phase] = []
    devices: list[Device]
    breakdown: list[Breakdown] = []
    findings: list[Finding]
    together: Saving | None = None  # of all findings, replayed at once
    floor: float = 0.02
    below_floor: int = 0
    small_losses: list[str] = []  # above the floor, with no known cause, and too small for a finding
    waived: list[Finding] = []
    unused_waivers: list[str] = []
    harmless: list[str] = []
    nsight_compute: HandOff = HandOff()
    not_checked: list[Skipped]
    unchecked_errors: list[str] = []  # rules of severity `error` among them
    broken: list[Skipped] = []
    rules: list[Verdict] = []
    # What the profiler added to the window. Each saving is the share of a run without that, times the whole window.
    profiler_ns: int = 0
    replayed_share: float = 1.0
    copied_bytes: int = 0  # between host and GPU in the window, on the mean rank
    kernels: list[Total] = []
    ranges: list[Total] = []
    ranks: list[RankSteps] = []
    summary: Summary | None = None
    calls: list[Total] = []  # of MPI and OpenMP, in a run without kernels
    host: HostSpeed | None = None
    fingerprint: list[int] = []  # digests of the commonest kernels and their grids, in all of the capture
    excerpt: Excerpt | None = Field(default=None, exclude_if=lambda excerpt: excerpt is None)  # only for HTML

    @property
    def all_findings(self) -> list[Finding]:
        """Each finding, followed by those filed under it."""
        return [one for finding in self.findings for one in (finding, *finding.alternatives)]

    @property
    def gpu_rows(self) -> list[Breakdown]:
        return [row for row in self.breakdown if row.device is not None]

    @property
    def fixes(self) -> list[Finding]:
        """Returns the findings that `together` adds up."""
        return [finding for finding in self.findings if not (finding.policy or finding.only_says_where)]

    @property
    def saving_of_all(self) -> Saving | None:
        """Returns what all fixes save. A report with only one has no `together`."""
        return (self.together or self.fixes[0].saving) if self.fixes else None

    @property
    def rules_that_ran(self) -> list[str]:
        return [verdict.rule for verdict in self.rules if verdict.status in ("found", "clear", "waived")]

    def unprofiled(self, ns: float) -> int:
        """A saving or a step, as it would be without the profiler."""
        return round(ns * (1 - self.share(self.profiler_ns)))

    def share(self, ns: int) -> float:
        return min(1, ns / max(self.window.duration_ns, 1))
