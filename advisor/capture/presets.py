"""The nsys flags that the rules need for each kind of program, in the spelling of recent versions."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

Flags = dict[str, str]

# None traces osrt: the rules do without it, and it makes a Python program's trace hundreds of megabytes long.
PRESETS: dict[str, Flags] = {
    "training": {"trace": "cuda,nvtx", "cuda-graph-trace": "node"},  # or a graph would hide its kernels from all rules
    # Servers replay CUDA graphs, in workers that they fork.
    "inference": {"trace": "cuda,nvtx", "cuda-graph-trace": "node", "trace-fork-before-exec": "true"},
    "mpi": {"trace": "cuda,nvtx,mpi"},
    "openmp": {"trace": "cuda,nvtx,openmp"},
    "kernels": {"trace": "cuda,nvtx", "cuda-graph-trace": "node", "gpu-metrics-devices": "all"},
}
NO_CPU_SAMPLES: Flags = {"sample": "none", "cpuctxsw": "none"}


def sampling(python: bool) -> Flags:
    """Samples name the function that keeps the GPU waiting. In Python, native stacks name only the interpreter."""
    if not python:
        return {"sample": "process-tree"}
    # A fifth of the default rate: each sample slows the host code that is being measured.
    return {**NO_CPU_SAMPLES, "python-sampling": "true", "python-sampling-frequency": "200"}


def is_python(program: str) -> bool:
    return bool(re.fullmatch(r"python[\d.]*t?(\.exe)?", Path(program).name))


def names_python(command: Sequence[str]) -> bool:
    return any(is_python(word) or word.endswith(".py") for word in command)


def shebang(program: str) -> list[str]:
    """The interpreter of a script, with its arguments."""
    try:
        with Path(shutil.which(program) or program).open("rb") as file:
            line = file.readline(512).decode(errors="replace")
    except OSError:
        return []
    return line[2:].split() if line.startswith("#!") else []
