"""Reads an NVIDIA Nsight Systems report and says what to fix first.

The names in `__all__` are the public interface; the modules below this one are not.
"""

from typing import TYPE_CHECKING

from advisor.core.errors import AdvisorError

if TYPE_CHECKING:
    from advisor.api import Comparison, Explanation, compare, explain

__all__ = ["AdvisorError", "Comparison", "Explanation", "compare", "explain"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `advisor --help` does not load the engine.
    if name in __all__:
        from advisor import api

        return getattr(api, name)
    raise AttributeError(f"module 'advisor' has no attribute {name!r}")
