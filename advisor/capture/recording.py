"""Runs a planned recording, and says how it ended."""

import signal
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from advisor.capture.destination import Destination
from advisor.capture.plan import Plan
from advisor.capture.privacy import PrivateFolders, private_folders
from advisor.capture.process import run_to_end
from advisor.capture.sampler import sampling_into
from advisor.core.errors import AdvisorError

_SIGNALLED = 128


@dataclass(frozen=True)
class Outcome:
    reports: list[Path]
    failed: bool
    ending: str  # empty if the program simply ended
    interrupted: bool = False


def run_recording(
    destination: Destination, plan_in: Callable[[PrivateFolders], Plan], tell: Callable[[str], None]
) -> Outcome:
    started = time.monotonic()
    with private_folders(destination) as private:
        plan = plan_in(private)
        with sampling_into(private.destination.telemetry) if plan.samples_the_machine else nullcontext():
            status, interrupted = run_to_end(plan, tell)
    seconds = time.monotonic() - started
    status = _SIGNALLED - status if status < 0 else status
    reports = destination.recordings()
    if not reports:
        raise AdvisorError(f"nsys wrote no report. {_why_no_report(plan, status, interrupted, seconds)}")
    if interrupted:
        return Outcome(reports, False, "The recording was interrupted; it holds the run up to then.", True)
    return Outcome(reports, *judge_ending(plan, status, seconds))


def _seconds(plan: Plan, flag: str) -> float:
    return float(plan.flags.get(flag) or 0)


def _has_range(plan: Plan) -> bool:
    return plan.flags.get("capture-range", "none") != "none"


def judge_ending(plan: Plan, status: int, seconds: float) -> tuple[bool, str]:
    """Whether the program failed, and what to say. nsys exits with the program's status, even if it killed it."""
    if not status:
        return False, ""
    duration, kill = _seconds(plan, "duration"), plan.flags.get("kill") or "sigterm"
    timed_out = kill != "none" and 0 < duration <= seconds - _seconds(plan, "delay")
    range_ends_it = _has_range(plan) and "shutdown" in (plan.flags.get("capture-range-end") or "stop-shutdown")
    sent = int(kill) if kill.isdecimal() else {"sigterm": 15, "sigkill": 9}.get(kill)
    if (timed_out or range_ends_it) and status - _SIGNALLED == sent:
        when = f"after {duration:g} s of recording" if timed_out else "at the end of the capture range"
        return False, f"nsys stopped the program {when}."
    if timed_out:
        # torchrun, and a program that handles the signal, make up a status of their own.
        return False, (
            f"The command ended with {_describe(status)} at about the time when --duration stops it. "
            "That is taken for no failure; its output above tells for sure."
        )
    return True, f"The program failed with {_describe(status)}. The report is kept, and holds the run up to then."


def _describe(status: int) -> str:
    names = {number.value: number.name for number in signal.Signals}
    name = names.get(status - _SIGNALLED)
    return f"exit status {status} ({name})" if name else f"exit status {status}"


def _why_no_report(plan: Plan, status: int, interrupted: bool, seconds: float) -> str:
    if interrupted:
        return "It was stopped before it had one. Record again, and let it run longer or bound it with --duration."
    if status:
        return (
            f"The command failed with {_describe(status)}; its messages are above. `advisor doctor` checks the machine."
        )
    if seconds < (delay := _seconds(plan, "delay")) + 2 and delay:
        return f"The program ended within the --delay of {delay:g} s. Shorten the delay."
    if _has_range(plan):
        return (
            "The program never began the capture range. Call cudaProfilerStart (torch.cuda.profiler.start), or leave "
            "out --capture-range. For an NVTX range, add -e NSYS_NVTX_PROFILER_REGISTER_ONLY=0."
        )
    elsewhere = " If the ranks ran on other machines, give -o a folder that they share." if plan.launcher else ""
    return f"Its messages are above.{elsewhere}"
