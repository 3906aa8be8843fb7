"""What an event can be."""

from enum import IntEnum

SERVING_PHASES = ("prefill", "decode", "mixed")


class CallKind(IntEnum):
    OTHER = 0
    LAUNCH = 1
    COPY = 2
    MEMSET = 3
    SYNC = 4
    POLL = 5
    ALLOC = 6
    FREE = 7
    EVENT = 8
    SETUP = 9
    MPI = 10
    OPENMP = 11
    PROFILER = 12
    IO = 13


class Scope(IntEnum):
    """What must finish before a call returns."""

    NONE = 0
    COPY = 1  # its own
    EVENT = 2
    STREAM = 3
    DEVICE = 4


class Effect(IntEnum):
    NONE = 0
    RECORDS_EVENT = 1
    HOLDS_STREAM = 2  # until an event
    POLLS = 3  # It tests its scope, and does not wait for it.
    CALLS_BACK = 4  # A host function runs once the stream gets here.
    BEGINS_CAPTURE = 5
    ENDS_CAPTURE = 6
    STARTS_PROFILER = 7


class CommKind(IntEnum):
    OTHER = 0
    COLLECTIVE = 1  # No rank leaves before all have come.
    ROOTED = 2
    SEND = 3
    RECEIVE = 4
    EXCHANGE = 5
    POST_SEND = 6
    POST_RECEIVE = 7
    WAIT = 8
    POST_COLLECTIVE = 9
    START = 10  # of requests that were set up before
    NEIGHBOURS = 11  # A collective in which each rank waits only for some.


class OsWait(IntEnum):
    """What a thread waits for in a call to the operating system."""

    NONE = 0
    THREAD = 1  # another thread, or the driver
    TIME = 2
    NETWORK = 3
    FILE = 4
    FILE_LOCK = 5


class OpKind(IntEnum):
    KERNEL = 0
    COPY = 1
    MEMSET = 2
    GRAPH = 3
    COLLECTIVE = 4


class Direction(IntEnum):
    NONE = 0
    UPLOAD = 1
    DOWNLOAD = 2
    DEVICE = 3
    PEER = 4
    HOST = 5
    MIGRATION = 6


class Memory(IntEnum):
    """The host side of a copy."""

    NONE = 0
    PAGEABLE = 1
    PINNED = 2
    MANAGED = 3


class Cause(IntEnum):
    """Of a page migration."""

    NONE = 0
    PREFETCH = 1
    FAULT = 2
    READ_AHEAD = 3
    EVICTION = 4
    ACCESS_COUNTS = 5


class StreamKind(IntEnum):
    NON_BLOCKING = 0
    BLOCKING = 1
    LEGACY = 2
    UNKNOWN = 3


class RangeKind(IntEnum):
    USER = 0
    OPERATOR = 1
    LIBRARY = 2


class FrameKind(IntEnum):
    OWN = 0
    INSTALLED = 1
    MODULE = 2
