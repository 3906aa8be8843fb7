"""Finds which comms of different ranks are the same collective, or the two ends of a message."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from advisor.core.arrays import Ints, Mask, group, rows_by
from advisor.derive.collectives.comms import Comms, Survey
from advisor.trace import CommKind

SAME_HOST_TOLERANCE_NS, OTHER_HOST_TOLERANCE_NS = 5_000, 700_000
_NO_PEER = -1


class AllComms:
    """The comms of all ranks in one table, on one clock. A comm's number is its row."""

    def __init__(self, surveys: Sequence[Survey]) -> None:
        self.surveys = surveys
        sizes = [len(survey.comms) for survey in surveys]
        self.first = np.cumsum([0, *sizes])
        self.member = np.repeat(np.arange(len(surveys)), sizes)
        self.comms = Comms.join([survey.comms for survey in surveys]).take(slice(None))
        self.names = sorted({name for survey in surveys for name in survey.names})
        places = {name: place for place, name in enumerate(self.names)}
        codes = [np.array([places[name] for name in survey.names], np.int64) for survey in surveys]
        self.comms.name, self.comms.operation = (
            np.concatenate([code[getattr(survey.comms, key)] for code, survey in zip(codes, surveys, strict=True)])
            for key in ("name", "operation")
        )
        self.participant = group(self.member, self.comms.gpu)[0]  # a rank's host, or one of its GPUs
        self.shift = np.zeros(len(surveys), np.int64)
        self._move(np.array([survey.epoch_ns - surveys[0].epoch_ns for survey in surveys]))
        self.tolerance = (
            SAME_HOST_TOLERANCE_NS if len({survey.host for survey in surveys}) == 1 else OTHER_HOST_TOLERANCE_NS
        )
        self._align_clocks()

    def is_operation(self, *wanted: str) -> Mask:
        return np.array([name in wanted for name in self.names], bool)[self.comms.operation]

    def _move(self, shift: Ints) -> None:
        self.shift += shift
        self.comms.start, self.comms.end = self.comms.start + shift[self.member], self.comms.end + shift[self.member]

    def _series(self, *kinds: CommKind) -> Iterator[list[Ints]]:
        """For each communicator and operation, each participant's comms."""
        comms = self.comms
        rows = np.flatnonzero(np.isin(comms.kind, kinds) & ((comms.kind != CommKind.EXCHANGE) | (comms.op >= 0)))
        for same in rows_by(group(comms.group[rows], comms.name[rows])[0]).values():
            if len(members := [rows[same][own] for own in rows_by(self.participant[rows[same]]).values()]) > 1:
                yield members

    def _align_clocks(self) -> None:
        """All ranks leave a collective together, so steady differences between its ends are the clocks'."""
        whole = [
            np.array(list(of_rank.values()))
            for members in self._series(CommKind.COLLECTIVE)
            if len(of_rank := {self.member[rows[0]]: rows for rows in members}) == len(self.surveys) > 1
            and len(set(map(len, members))) == 1
        ]
        if not whole or (rounds := max(whole, key=lambda rounds: rounds.shape[1])).shape[1] < 3:
            return
        behind = self.comms.end[rounds[0]] - self.comms.end[rounds]
        offset = np.median(behind, axis=1).astype(np.int64)
        scatter = np.median(np.abs(behind - offset[:, None]), axis=1)
        # Captures that began at different rounds also differ steadily, but then the clocks already agree.
        ends = np.sort(self.comms.end[rounds[0]])
        nearest = np.abs(
            ends[np.clip(np.searchsorted(ends, self.comms.end[rounds] - self.tolerance), 0, len(ends) - 1)]
            - self.comms.end[rounds]
        )
        agree = np.median(nearest, axis=1) <= self.tolerance
        self._move(np.where(~agree & (scatter < 0.1 * np.median(np.diff(ends))), offset, 0))
        self.tolerance = min(self.tolerance, max(SAME_HOST_TOLERANCE_NS, 3 * int(scatter.max())))

    def collectives(self) -> Iterator[Ints]:
        """Tables with a row of comm numbers for each collective."""
        for members in self._series(CommKind.COLLECTIVE, CommKind.ROOTED, CommKind.EXCHANGE):
            if self.comms.kind[members[0][0]] == CommKind.EXCHANGE and len(set(map(len, members))) > 1:
                yield from self._by_time(np.concatenate(members), most=2)
                continue
            if len(set(map(len, members))) == 1:
                rounds = np.array(members).T
                together = self.comms.start[rounds].max(axis=1) <= self.comms.end[rounds].min(axis=1) + self.tolerance
                if self.comms.kind[rounds[0, 0]] == CommKind.ROOTED:
                    yield rounds
                    continue
                if together.mean() >= 0.9:
                    yield rounds[together]
                    continue
            yield from self._by_time(np.concatenate(members))

    def _by_time(self, rows: Ints, most: int = 2**31) -> Iterator[Ints]:
        """For cut captures and unknown communicators: comms of different participants that are open at once."""
        rows = rows[np.argsort(self.comms.end[rows], kind="stable")]
        clusters: list[dict[int, int]] = []
        first_end = 0
        for row, member, start, end in zip(
            *(
                column.tolist()
                for column in (rows, self.participant[rows], self.comms.start[rows], self.comms.end[rows])
            ),
            strict=True,
        ):
            if (
                not clusters
                or member in clusters[-1]
                or len(clusters[-1]) >= most
                or start > first_end + self.tolerance
            ):
                clusters.append({})
                first_end = end
            clusters[-1][member] = row
        for size in sorted({len(cluster) for cluster in clusters} - {1}):
            yield np.array([[*cluster.values()] for cluster in clusters if len(cluster) == size])

    def messages(self) -> tuple[Ints, Ints]:
        """Pairs of a comm that cannot end before another, on another rank, has started."""
        sends: dict[tuple[int, int, int], list[tuple[int, int]]] = defaultdict(list)
        receives: dict[tuple[int, int, int], list[tuple[int, int]]] = defaultdict(list)
        for member, survey in enumerate(self.surveys):
            first = int(self.first[member])
            for sending, communicator, own, peer, posted, done in _transfers(survey, member, len(self.surveys)):
                key = (communicator, own, peer) if sending else (communicator, peer, own)
                (sends if sending else receives)[key].append((first + posted, first + done))
        pairs = [np.empty((0, 2), np.int64)]
        for key in sorted(sends.keys() & receives.keys()):
            sent, received = np.array(sends[key]), np.array(receives[key])
            if len(sent) != len(received):
                latest = np.searchsorted(self.comms.start[sent[:, 0]], self.comms.end[received[:, 1]]) - 1
                sent, received = sent[latest[latest >= 0]], received[latest >= 0]
            # A large send stalls until its receiver is ready.
            stalled = self.comms.start[received[:, 0]] > self.comms.start[sent[:, 1]]
            pairs += [np.c_[received[:, 1], sent[:, 0]], np.c_[sent[:, 1], received[:, 0]][stalled]]
        waiter, source = np.unique(np.concatenate(pairs), axis=0).T
        possible = (self.comms.start[source] <= self.comms.end[waiter]) & (self.member[source] != self.member[waiter])
        return waiter[possible], source[possible]


def _transfers(survey: Survey, member: int, ranks: int) -> Iterator[tuple[bool, int, int, int, int, int]]:
    """Each send and receive: its communicator, its own and its peer's rank, and the comms that post and end it."""
    messages, kinds = (
        survey.messages.take(survey.comms.kind[survey.messages.call] >= CommKind.SEND),
        survey.comms.kind.tolist(),
    )
    columns = [
        column.tolist()
        for column in (messages.call, messages.group, messages.local_rank, messages.peer, messages.request)
    ]
    rows_of_call = np.bincount(messages.call, minlength=len(kinds))
    pending: dict[int, list[tuple[bool, int, int, int, int]]] = defaultdict(list)
    previous = -1
    for comm, communicator, own, peer, request in zip(*columns, strict=True):
        kind, repeated, previous = kinds[comm], comm == previous, comm
        if peer == _NO_PEER and ranks == 2:  # Old reports name no peers.
            own, peer = member, 1 - member
        if kind == CommKind.WAIT:
            yield from ((*transfer, comm) for transfer in pending.pop(request, ()))
        elif peer < 0:
            continue
        elif kind in (CommKind.POST_SEND, CommKind.POST_RECEIVE):
            pending[request].append((kind == CommKind.POST_SEND, communicator, own, peer, comm))
        elif kind in (CommKind.SEND, CommKind.RECEIVE):
            yield kind == CommKind.SEND, communicator, own, peer, comm, comm
        elif kind == CommKind.EXCHANGE:  # a row for the send and one for the receive, or one for both
            for sending in (True, False) if rows_of_call[comm] == 1 else (not repeated,):
                yield sending, communicator, own, peer, comm, comm
