"""Follows MPI's requests from the call that posts them to the one that ends them, and pairs the ends of messages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advisor.core.arrays import Ints
from advisor.derive.collectives.comms import Survey
from advisor.derive.collectives.pairing import AllComms
from advisor.trace import CommKind

_NO_PEER = -1
_POSTS = {
    CommKind.POST_SEND: CommKind.SEND,
    CommKind.POST_RECEIVE: CommKind.RECEIVE,
    CommKind.POST_COLLECTIVE: CommKind.COLLECTIVE,
}


class _Transfer(NamedTuple):
    kind: CommKind  # a send, a receive or a collective
    communicator: int
    own: int
    peer: int  # for a collective, its name
    posted: int  # a comm
    done: int = -1


class Requests:
    def __init__(self, run: AllComms) -> None:
        self._run = run
        self._sends: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        self._receives: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        self._collectives: dict[tuple[int, int], dict[int, list[tuple[int, int]]]] = defaultdict(dict)
        for member, survey in enumerate(run.surveys):
            first = int(run.first[member])
            names = run.comms.name[first : run.first[member + 1]]
            for kind, communicator, own, peer, posted, done in _transfers(survey, names, member, len(run.surveys)):
                ends = (first + posted, first + done)
                if kind == CommKind.COLLECTIVE:
                    self._collectives[communicator, peer].setdefault(member, []).append(ends)
                elif kind == CommKind.SEND:
                    self._sends[communicator, own, peer].append(ends)
                else:
                    self._receives[communicator, peer, own].append(ends)

    def collectives(self) -> Iterator[tuple[Ints, Ints]]:
        """For those that do not block, tables of their posts and of their waits, with a row for each."""
        for by_rank in self._collectives.values():
            if len(by_rank) > 1 and len(set(map(len, by_rank.values()))) == 1:
                posts, waits = np.array([sorted(own) for own in by_rank.values()]).T
                yield posts, waits

    def messages(self) -> tuple[Ints, Ints]:
        """Pairs of a comm that cannot end before another, on another rank, has started."""
        comms, member, pairs = self._run.comms, self._run.member, [np.empty((0, 2), np.int64)]
        for key in sorted(self._sends.keys() & self._receives.keys()):
            sent, received = np.array(self._sends[key]), np.array(self._receives[key])
            if len(sent) != len(received):
                latest = np.searchsorted(comms.start[sent[:, 0]], comms.end[received[:, 1]]) - 1
                sent, received = sent[latest[latest >= 0]], received[latest >= 0]
            # A large send stalls until its receiver is ready.
            stalled = comms.start[received[:, 0]] > comms.free_since[sent[:, 1]]
            pairs += [np.c_[received[:, 1], sent[:, 0]], np.c_[sent[:, 1], received[:, 0]][stalled]]
        waiter, source = np.unique(np.concatenate(pairs), axis=0).T
        possible = (comms.start[source] <= comms.end[waiter]) & (member[source] != member[waiter])
        return waiter[possible], source[possible]


def _transfers(survey: Survey, names: Ints, member: int, ranks: int) -> Iterator[_Transfer]:
    messages = survey.messages.take(survey.comms.kind[survey.messages.call] >= CommKind.SEND)
    kinds, rows_of_call = survey.comms.kind.tolist(), np.bincount(messages.call).tolist()
    columns = (messages.call, messages.group, messages.local_rank, messages.peer, messages.request)
    pending: dict[int, list[_Transfer]] = defaultdict(list)  # Sends that end at once may share a handle.
    latest: dict[int, _Transfer] = {}
    previous = -1
    for comm, communicator, own, peer, request in zip(*(column.tolist() for column in columns), strict=True):
        kind, repeated, previous = kinds[comm], comm == previous, comm
        if kind == CommKind.POST_COLLECTIVE:
            peer = int(names[comm])
        elif peer == _NO_PEER and ranks == 2:  # Old reports name no peers.
            own, peer = member, 1 - member
        if kind == CommKind.WAIT:
            yield from (transfer._replace(done=comm) for transfer in pending.pop(request, ()))
        elif kind == CommKind.START and request in latest:
            pending[request] = [latest[request]._replace(posted=comm)]
        elif peer < 0:
            continue
        elif kind in _POSTS:
            latest[request] = _Transfer(_POSTS[kind], communicator, own, peer, comm)
            pending[request].append(latest[request])
        elif kind in (CommKind.SEND, CommKind.RECEIVE):
            yield _Transfer(kind, communicator, own, peer, comm, comm)
        elif kind == CommKind.EXCHANGE:  # a row for the send and one for the receive, or one for both
            both = (CommKind.SEND, CommKind.RECEIVE)
            for side in both if rows_of_call[comm] == 1 else both[repeated:][:1]:
                yield _Transfer(side, communicator, own, peer, comm, comm)
