"""What a CUDA call does, by its name. The sync table's own type codes change between versions."""

import re

from advisor.trace import CallKind

_SUFFIXES = re.compile(r"(_v\d+|_ptsz|_ptds)+$")
_KINDS = [
    (r"Profiler(Start|Stop)", CallKind.PROFILER),
    (r"(Launch(Cooperative)?Kernel\w*|Launch|LaunchGrid\w*|GraphLaunch)", CallKind.LAUNCH),
    (r"Memcpy\w*", CallKind.COPY),
    (r"Memset\w*", CallKind.MEMSET),
    (r"(Device|Thread|Ctx|Stream|Event)Synchronize", CallKind.SYNC),
    (r"(Stream|Event)Query", CallKind.POLL),
    (r"(EventRecord\w*|StreamWaitEvent)", CallKind.EVENT),
    (r"(Malloc\w*|MemAlloc\w*|(Mem)?HostAlloc|(Mem)?HostRegister|ArrayCreate|MemCreate)", CallKind.ALLOC),
    (r"(Free\w*|MemFree\w*|(Mem)?HostUnregister|ArrayDestroy|MemRelease)", CallKind.FREE),
    (r"(Init|CtxCreate|DevicePrimaryCtx\w+|(Module|Library)Load\w*|Link\w+|GraphInstantiate\w*)", CallKind.SETUP),
]
# Look-ups that libraries make around every launch. They are up to half of all calls, and take nanoseconds.
LOOKUPS = re.compile(
    r"cu(da)?(KernelGetName|Kernel[GS]etAttribute|Func[GS]etAttributes?|GetFuncBySymbol|GetProcAddress|"
    r"StreamIsCapturing|StreamGetCaptureInfo|ThreadExchangeStreamCaptureMode|CtxGet(Id|Current|Device)|"
    r"GetDevice|GetLastError|PeekAtLastError|DeviceGetAttribute|GetDriverEntryPoint\w*)"
)


def plain_name(recorded: str) -> str:
    return _SUFFIXES.sub("", recorded)


def kind_of(name: str) -> CallKind:
    return next((kind for pattern, kind in _KINDS if re.fullmatch(f"cu(da)?{pattern}", name)), CallKind.OTHER)
