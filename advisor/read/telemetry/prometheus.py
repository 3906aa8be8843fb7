"""Asks a Prometheus server for dcgm-exporter's series."""

import math
import re

import httpx

from advisor.read.telemetry.samples import MARGIN_S, NoTelemetry, Samples, plain_uuid
from advisor.trace import Trace

_TIMEOUT_S = 10
_KEYS = {
    "DCGM_FI_DEV_SM_CLOCK": "sm_clock_mhz",
    "DCGM_FI_DEV_MAX_SM_CLOCK": "max_sm_clock_mhz",
    "DCGM_FI_DEV_CLOCKS_EVENT_REASONS": "clock_reasons",
    "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS": "clock_reasons",
    "DCGM_FI_DEV_POWER_USAGE": "power_w",
    "DCGM_FI_DEV_ENFORCED_POWER_LIMIT": "power_limit_w",
    "DCGM_FI_DEV_POWER_MGMT_LIMIT_DEF": "default_power_limit_w",
    "DCGM_FI_DEV_GPU_TEMP": "temperature_c",
    "DCGM_FI_DEV_FB_USED": "memory_used_mib",
}


def ask_prometheus(address: str, trace: Trace) -> Samples:
    capture, uuids = trace.capture, [plain_uuid(gpu.uuid) for gpu in trace.gpus]
    # They come from the trace, and go into a query.
    if not all(re.fullmatch(r"[0-9a-f-]+", uuid) for uuid in uuids):
        raise NoTelemetry(
            "the trace does not have its GPU's UUID. Record with Nsight Systems, or pass a log of that GPU"
        )
    seconds = math.ceil((capture.last_ns - capture.first_ns) / 1e9) + 2 * MARGIN_S
    query = f'{{__name__=~"{"|".join(_KEYS)}", UUID=~"(?i)GPU-({"|".join(uuids)})"}}[{seconds}s]'
    until = (capture.epoch_ns + capture.last_ns) / 1e9 + MARGIN_S
    samples = Samples()
    try:
        url = f"{address.rstrip('/')}/api/v1/query"
        answer = httpx.get(url, params={"query": query, "time": f"{until:.3f}"}, timeout=_TIMEOUT_S)
        for series in answer.raise_for_status().json()["data"]["result"]:
            labels, values = series["metric"], ((float(time), float(value)) for time, value in series["values"])
            samples.by_gpu[plain_uuid(labels["UUID"])][_KEYS[labels["__name__"]]] += values
    except httpx.HTTPStatusError as error:
        raise NoTelemetry(f"the server answered with status {error.response.status_code}") from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise NoTelemetry(f"the server cannot be reached ({type(error).__name__})") from error
    except (ValueError, LookupError, TypeError) as error:
        raise NoTelemetry("its answer is not that of Prometheus") from error
    if not samples.by_gpu:
        raise NoTelemetry("it has no series of dcgm-exporter for the trace's GPU at the time of the trace")
    return samples
