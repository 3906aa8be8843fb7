"""What nsys itself samples of a GPU: its clock with --gpu-metrics-devices, and power and heat with nvml_metrics."""

from collections import defaultdict

import numpy as np

from advisor.read.nsight.database import Database
from advisor.trace import Series

_OF_THE_PLUGIN = {"Power": "power_w", "Temperature": "temperature_c"}


def read_telemetry(db: Database, cards: list[int]) -> dict[int, dict[str, Series]]:
    found: dict[int, dict[str, Series]] = defaultdict(dict)
    for kind, metric, name in db.rows("TARGET_INFO_GPU_METRICS", "typeId", "metricId", "metricName"):
        if str(name).startswith("GPC Clock Frequency"):
            columns = {"time": ("timestamp", np.int64), "value": ("value", np.int64)}
            rows = db.scan("GPU_METRICS", columns, f"typeId = {int(kind)} AND metricId = {int(metric)}")
            # It is in Hz, whatever its name says, and some versions store it as a signed 32-bit number.
            order, megahertz = np.argsort(rows["time"], kind="stable"), rows["value"] % 2**32 / 1e6
            if megahertz.any():
                found[kind & 0xFF]["sm_clock_mhz"] = Series(rows["time"][order], megahertz[order])
    fields = db.rows("GENERIC_EVENT_TYPE_FIELDS", "typeId", "fieldIdx", "fieldNameId")
    names = db.strings(name for *_, name in fields)
    fields = [
        (kind, place, _OF_THE_PLUGIN[names[name]]) for kind, place, name in fields if names.get(name) in _OF_THE_PLUGIN
    ]
    # The plugin has one type of event for each GPU, in their order, and does not name them.
    kinds = sorted({kind for kind, *_ in fields})
    for kind, place, key in fields if len(kinds) == len(cards) and db.has("GENERIC_EVENT_DATA") else ():
        samples = db.query(
            "SELECT timestamp, coalesce(uintVal, intVal, floatVal, doubleVal, 0) FROM GENERIC_EVENTS"
            f" JOIN GENERIC_EVENT_DATA USING (genericEventId) WHERE typeId = {int(kind)} AND fieldIdx = {int(place)}"
            " ORDER BY timestamp"
        )
        time, value = np.array(samples, np.int64).reshape(-1, 2).T
        found[cards[kinds.index(kind)]][key] = Series(time, value)
    return found
