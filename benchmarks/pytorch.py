"""A trace of the PyTorch profiler of 1 GB, in advisor and in HolisticTraceAnalysis.

Usage: python -m benchmarks.pytorch FOLDER PYTHON    (PYTHON is an interpreter that has HolisticTraceAnalysis)
"""

import gzip
import json
import sys
import textwrap
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.run import explain, measure, print_table

SOURCE, SIZE = inputs.FIXTURES / "traces" / "small_llama.pt.trace.json.gz", 10**9
IDS = ("correlation", "External id", "Ev Idx", "Sequence number", "Python id", "Python parent id")
ID_STRIDE = 10**6
# Only its first step. Those after it take a time that grows with the events times the steps.
PARSING = """
import sys
from hta.common.trace_parser import parse_trace_dataframe
from hta.configs.parser_config import ParserConfig
parse_trace_dataframe(sys.argv[1], ParserConfig.get_default_cfg())
"""


def repeated(event: dict[str, Any], copy: int, period: float, steps: int) -> dict[str, Any]:
    moved = {**event, "ts": round(event["ts"] + copy * period, 3)}
    if "args" in event:
        ids = {key: event["args"][key] + copy * ID_STRIDE for key in IDS if event["args"].get(key)}
        moved["args"] = {**event["args"], **ids}
    if "id" in event:
        moved["id"] += copy * ID_STRIDE
    if event["name"].startswith("ProfilerStep#"):
        moved["name"] = f"ProfilerStep#{int(event['name'].partition('#')[2]) + copy * steps}"
    return moved


def tile(path: Path) -> None:
    """The recorded steps again and again, laid out about as densely as the profiler writes them."""
    header = json.loads(gzip.decompress(SOURCE.read_bytes()))
    events = [event for event in header.pop("traceEvents") if event["ph"] != "M" and event.get("cat") != "Trace"]
    steps = [one for one in events if one.get("cat") == "user_annotation" and one["name"].startswith("ProfilerStep#")]
    first, last = steps[0]["ts"], max(event["ts"] + event.get("dur", 0) for event in steps)
    events = [event for event in events if first <= event["ts"] and event["ts"] + event.get("dur", 0) <= last]
    with path.open("w") as file:
        file.write(json.dumps(header, indent=2).removesuffix("\n}") + ',\n  "traceEvents": [')
        copy = 0
        while file.tell() < SIZE:
            lines = ",\n".join(json.dumps(repeated(event, copy, last - first, len(steps))) for event in events)
            file.write("," * bool(copy) + "\n" + textwrap.indent(lines, "  "))
            copy += 1
        file.write("\n  ]\n}\n")


def main(folder: Path, python: str) -> None:
    (own := folder / "pytorch").mkdir(parents=True, exist_ok=True)
    trace = inputs.made(own / "trace.json", tile)
    print_table(
        {
            "PyTorch trace of 1 GB": [measure(explain(trace)) for _ in range(2)],
            "Parsing it in HolisticTraceAnalysis": [measure([python, "-c", PARSING, trace])._replace(output=b"")],
        }
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
