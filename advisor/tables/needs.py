"""The kinds of data that tables, columns and rules need, and that a capture may lack."""

from typing import Literal, get_args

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
    "passes",
    "stacks",
    "modules",
    "shapes",
    "memory",
    "os_calls",
    "telemetry",
    "engine_steps",
    "program",
]
"""The most basic ones come first."""
RESTS_ON_GPU: set[Need] = {"cuda", "computing", "kernels", "copies"}
# A kernel in a graph has none of these of its own.
OF_THE_LAUNCH: set[Need] = {"stacks", "modules", "operators", "passes", "shapes"}
DETAIL: set[Need] = {
    *OF_THE_LAUNCH,
    "nvtx",
    "steps",
    "samples",
    "gpu_metrics",
    "memory",
    "os_calls",
    "openmp",
    "telemetry",
    "engine_steps",
    "program",
}
"""A usual recording lacks these, so a gate does not ask for them on behalf of a built-in rule."""
_IN_WORDS: dict[Need, str] = {
    **dict.fromkeys(("cuda", "computing"), "GPU work"),
    **dict.fromkeys(("samples", "stacks"), "source lines"),
    "host_memory": "kinds of host memory",
    "calls": "CUDA calls",
    "nvtx": "ranges",
    "gpu_specs": "the GPU's properties",
    "gpu_metrics": "GPU metrics",
    "comms": "communication",
    "ranks": "all ranks",
    "openmp": "OpenMP",
    "passes": "a backward pass",
    "os_calls": "OS calls",
    "telemetry": "clocks",
    "engine_steps": "the server's steps",
    "program": "the program's settings",
}


def in_words(missing: set[Need]) -> str:
    """Names the most basic kind of data that is missing."""
    return next((_IN_WORDS.get(need, need) for need in get_args(Need) if need in missing), "")
