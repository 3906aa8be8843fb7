"""What a training program's operators tell of its weights, wherever in the trace they were recorded."""

import json
from collections import Counter
from contextlib import suppress
from math import prod

from advisor.trace import Trace

_ACCUMULATE, _OPTIMIZER = "torch::autograd::AccumulateGrad", "Optimizer.step#"
_EMBEDDING_ROWS = 200_000  # A table this long may have a sparse gradient, whose shape says nothing.


def weights_with_gradients(trace: Trace) -> float:
    """Their elements, in one backward pass; 0 without shapes."""
    ranges, operands = trace.ranges, trace.operands
    texts = [number for number, text in enumerate(trace.range_texts) if text == _ACCUMULATE]
    counts = Counter(code for text in texts for code in operands.shapes[ranges.text[operands.range] == text].tolist())
    elements = 0
    for code, count in counts.items():
        with suppress(ValueError, TypeError, LookupError):
            shape = json.loads(trace.names[code])[0]
            elements += count * prod(shape) * (max(shape) < _EMBEDDING_ROWS)
    # Some weight has a shape of its own, and so tells how many passes there were.
    return elements / min(counts.values(), default=1)


def optimizers(trace: Trace) -> int:
    return len({text for text in trace.range_texts if text.startswith(_OPTIMIZER)})
