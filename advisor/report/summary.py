"""Where the time goes. Figures are for the mean step of the mean rank or, without steps, for the window."""

from typing import Literal

from pydantic import computed_field

from advisor.report.memory import PeakMemory
from advisor.report.record import Evidence, Record, Versioned

OTHERS = "(others)"
ARITHMETIC, BANDWIDTH = "arithmetic", "bandwidth"


class Cost(Record):
    name: str
    within: list[str] = []  # in the tree, the names of the rows above it
    detail: str = ""  # what else sets it apart, such as shapes or a size
    count: float = 0
    ns: float = 0  # Durations are added, so work side by side counts twice.
    doubled_ns: float = 0  # the part of `ns` in which other GPU work of this row was running already
    critical_ns: float = 0  # the part on the critical path
    example: Evidence | None = None


class Transfer(Cost):
    """Copies in one direction, or a group's collectives of about one size."""

    communicates: bool = False
    bytes: float = 0
    bus_bytes: float = 0  # as nccl-tests counts them
    waiting_ns: float = 0  # for other ranks
    overlapped_ns: float = 0  # beside kernels

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rate(self) -> float:
        """GB/s without the waiting; for a collective, the bus bandwidth."""
        return round(self.bus_bytes / max(self.ns - self.waiting_ns, 1), 3)


class Product(Cost):
    """An operator with one set of shapes. `at_peak` times are 0 for a GPU whose peaks are unknown."""

    flops: float = 0
    bytes: float = 0
    arithmetic_at_peak_ns: float = 0
    memory_at_peak_ns: float = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tflops(self) -> float:
        return round(self.flops / max(self.ns, 1) / 1e3, 3)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rate(self) -> float:
        return round(self.bytes / max(self.ns, 1), 3)


class Limit(Cost):
    """The kernels whose least time one peak sets: the GPU's `arithmetic`, or its memory's `bandwidth`."""

    least_ns: float = 0  # by their shapes or, without those, by GPU metrics


class Layer(Cost):
    """A module without its children or, where no module is known, all GEMMs of one size or another operator."""

    in_detail_ns: float = 0  # the part of `ns` in the work that `detail` names
    counted_ns: float = 0  # the part whose least time is known
    least_ns: float = 0


class WeightReads(Record):
    """The weights that some GEMMs of the mean decode step read, as their grids tell."""

    hidden_size: int
    ns: int
    bytes: int
    share_of_bandwidth: float


class Serving(Record):
    """An LLM server's figures, from the marks on its steps. None if those do not tell."""

    steps: dict[str, int]  # by phase
    prefill_tokens: int | None = None
    output_tokens: int | None = None  # one for each decoding request in each step
    prefill_tokens_per_s: float | None = None
    output_tokens_per_s: float | None = None
    tpot_p50_ns: int | None = None  # time per output token
    tpot_p99_ns: int | None = None
    batch_sizes: list[int] = []  # of the steps or, if they are many, the mean of each equal run of them
    steps_in_graphs: float = 0
    decode_bandwidth: dict[str, float] = {}  # the share of the memory's peak that `gemm` and `attention` reach
    decode_gemm_ns: int | None = None  # of the mean decode step
    decode_gemm_bytes: int | None = None  # what the memory can deliver in that time
    weight_reads: WeightReads | None = None


class Summary(Versioned):
    unit: Literal["step", "window"] = "step"
    step_ns: float = 0
    gpus: int = 1  # of one process; the rows about GPUs add them up
    families: list[Cost] = []
    kernels: list[Cost] = []
    operators: list[Cost] = []  # the innermost ones around the launches
    graph_share: float = 0  # of the GPU's work: what runs in graphs, and so has no operator
    tree: list[Cost] = []  # each row followed by those within it
    transfers: list[Transfer] = []
    products: list[Product] = []
    limits: list[Limit] = []
    layers: list[Layer] = []
    products_cover: float = 1  # the share of the time in such kernels whose operator could be counted
    efficient_share: float | None = None  # of the kernels' time: near the roofline or, without shapes, in tuned GEMMs
    host_ranges: list[Cost] = []
    host_functions: list[Cost] = []
    memory: PeakMemory | None = None
    serving: Serving | None = None
    ranks_lacking: bool = False  # Without them, waiting cannot be told from transfer.

    @property
    def gpu_ns(self) -> float:
        return self.step_ns * self.gpus

    def share_of(self, cost: Cost) -> float:
        """Returns the share of the GPUs' time in which this work runs."""
        # A row that joins others, as a branch of the tree does, still counts twice what those do side by side.
        return min((cost.ns - cost.doubled_ns) / max(self.gpu_ns, 1), 1)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def floor_cover(self) -> float:
        """The share of the GPUs' time in kernels whose least time is known."""
        return round(min(sum(map(self.share_of, self.limits)), 1), 4)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def floor_share(self) -> float:
        """The share of the GPUs' time that those kernels would still take at the GPU's peaks."""
        return round(min(sum(limit.least_ns for limit in self.limits) / max(self.gpu_ns, 1), self.floor_cover), 4)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def flops(self) -> float:
        return sum(product.flops for product in self.products)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share_of_peak(self) -> float:
        return round(sum(product.arithmetic_at_peak_ns for product in self.products) / max(self.gpu_ns, 1), 4)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def gemm_share_of_peak(self) -> float:
        """As `share_of_peak`, the MFU, but only for the time that GEMMs, convolutions and attention run."""
        known = [product for product in self.products if product.arithmetic_at_peak_ns]
        return round(sum(one.arithmetic_at_peak_ns for one in known) / max(sum(one.ns for one in known), 1), 4)


TABLES = (
    "families", "kernels", "operators", "tree", "layers", "transfers", "products", "limits", "host_ranges",
    "host_functions",
)  # fmt: skip
