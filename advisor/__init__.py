"""Reads an NVIDIA Nsight Systems report and says what to fix first.

The names in `__all__` are the public interface; the modules below this one are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from advisor.core.errors import AdvisorError

if TYPE_CHECKING:
    from advisor.api.comparing import Comparison, compare
    from advisor.api.explaining import Explanation, explain

__all__ = ["AdvisorError", "Comparison", "Explanation", "compare", "explain"]
_MODULES = {"Comparison": "comparing", "compare": "comparing", "Explanation": "explaining", "explain": "explaining"}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `advisor --help` does not load the engine.
    if name in _MODULES:
        return getattr(import_module(f"advisor.api.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'advisor' has no attribute {name!r}")
