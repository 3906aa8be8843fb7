"""The format of the timelines in rule tests: a little program, one action to a line."""

from typing import Literal, Self

from pydantic import Field, model_validator

from advisor.core.fields import Count, Share, Size, Strict, Time

_ACTIONS = ("do", "host", "kernel", "graph", "upload", "download", "memset", "nccl", "sync", "call", "mpi", "parallel")
MAX_ACTIONS = 200_000


class Action(Strict):
    do: list["Action"] | None = Field(default=None, description="Several actions in a row.")
    host: Time | None = Field(default=None, description="Host code that calls nothing.")
    kernel: Time | None = Field(default=None, description="Launch a kernel of this duration.")
    graph: Time | None = Field(default=None, description="Launch a CUDA graph.")
    upload: Time | None = Field(default=None, description="Copy to the GPU.")
    download: Time | None = Field(default=None, description="Copy from the GPU.")
    memset: Time | None = Field(default=None, description="Set memory on the GPU.")
    nccl: Time | None = Field(default=None, description="An NCCL collective with this transfer time.")
    sync: Literal["device", "stream"] | None = Field(default=None, description="Wait for the `device` or the `stream`.")
    call: Time | None = Field(
        default=None, description="The CUDA call `name`, such as cudaMalloc, with this cost of its own."
    )
    mpi: Time | None = Field(
        default=None, description="The MPI call `name` with this transfer time; MPI_Allreduce by default."
    )
    parallel: list[Time] | None = Field(
        default=None, min_length=1, description="An OpenMP region, with the work of each thread."
    )

    repeat: Count = Field(default=1, description="Do it this many times.")
    range: str | None = Field(default=None, description="Put each repeat in an NVTX range of this name.")
    rank: Count | Literal["rotating"] | None = Field(
        default=None, description="Only on this rank; `rotating` takes another in each repeat."
    )
    every: Count = Field(default=1, ge=1, description="Only in each n-th round of the enclosing repeat.")
    name: str | None = Field(default=None, description="Of the kernel or call.")
    function: str | None = Field(default=None, description="What samples or backtraces show.")
    os_call: str | None = Field(default=None, description="The OS call that host code blocks in.")
    stream: Count = Field(default=1, description="0 is the legacy default stream.")
    cost: Time = Field(default=5000, description="The host's time for a launch; an OpenMP region's overhead.")
    bytes: Size | None = Field(default=None, description="Default: 50 GB/s for the duration.")
    memory: Literal["pinned", "pageable"] = Field(default="pinned", description="`pinned` (default) or `pageable`.")
    blocking: bool = Field(default=False, description="cudaMemcpy in place of cudaMemcpyAsync.")
    peer: Count | None = Field(default=None, description="The other rank of MPI_Send, MPI_Recv or MPI_Sendrecv.")
    blocks: Count = Field(default=1056, description="The kernel's grid.")
    threads: Count = Field(default=256, description="Its threads per block.")
    registers: Count = Field(default=32, description="Its registers per thread.")
    shared: Size = Field(default=0, description="Its shared memory per block.")
    metrics: dict[Literal["sm_active", "sm_issue", "tensor_active", "warps", "dram_read", "dram_write"], Share] = Field(
        default={}, description="GPU metrics while the kernel runs, named as in `kernel_totals`."
    )

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if len(given := [name for name in _ACTIONS if getattr(self, name) is not None]) != 1:
            raise ValueError(f"a line does one of {', '.join(_ACTIONS)}; this has {' and '.join(given) or 'none'}")
        if self.call is not None and not self.name:
            raise ValueError("a call needs a name, such as cudaMalloc")
        return self

    @property
    def size(self) -> int:
        return self.repeat * (1 + sum(action.size for action in self.do or ()))


class Program(Strict):
    timeline: list[Action] = Field(default=[], description="What the program does, on a GPU like an H100.")
    ranks: Count = Field(default=1, ge=1, le=64, description="How many ranks run it.")

    @model_validator(mode="after")
    def _is_small(self) -> Self:
        if self.ranks * sum(action.size for action in self.timeline) > MAX_ACTIONS:
            raise ValueError(f"the timeline has over {MAX_ACTIONS:,} actions. Lower a `repeat`")
        return self
