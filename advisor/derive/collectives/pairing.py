"""Puts the comms of all ranks on one clock, and finds which are the same collective."""

from collections.abc import Iterator, Sequence

import numpy as np

from advisor.core.arrays import Ints, Mask
from advisor.core.groups import group, rows_by
from advisor.derive.collectives.comms import Comms, Survey
from advisor.trace import CommKind

SAME_HOST_TOLERANCE_NS, OTHER_HOST_TOLERANCE_NS = 5_000, 700_000
_NEAREST_ENDS = 32
PARTIAL = (CommKind.ROOTED, CommKind.NEIGHBOURS)  # collectives that a rank may leave before all have come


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
        comms, own = self.comms, shift[self.member]
        comms.start, comms.end, comms.free_since = comms.start + own, comms.end + own, comms.free_since + own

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
        for members in self._series(CommKind.COLLECTIVE, CommKind.EXCHANGE, *PARTIAL):
            if self.comms.kind[members[0][0]] == CommKind.EXCHANGE and len(set(map(len, members))) > 1:
                yield self._ending_together(np.concatenate(members))
                continue
            if len(set(map(len, members))) == 1:
                rounds = np.array(members).T
                together = self.comms.start[rounds].max(axis=1) <= self.comms.end[rounds].min(axis=1) + self.tolerance
                if self.comms.kind[rounds[0, 0]] in PARTIAL:
                    yield rounds
                    continue
                if together.mean() >= 0.9:
                    yield rounds[together]
                    continue
            yield from self._by_time(np.concatenate(members))

    def _by_time(self, rows: Ints) -> Iterator[Ints]:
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
            if not clusters or member in clusters[-1] or start > first_end + self.tolerance:
                clusters.append({})
                first_end = end
            clusters[-1][member] = row
        for size in sorted({len(cluster) for cluster in clusters} - {1}):
            yield np.array([[*cluster.values()] for cluster in clusters if len(cluster) == size])

    def _ending_together(self, rows: Ints) -> Ints:
        """The two ends of a transfer end at once. Among several, one that waited goes with a neighbour that did not."""
        rows = rows[np.argsort(self.comms.end[rows], kind="stable")]
        start, end, who = (column[rows].tolist() for column in (self.comms.start, self.comms.end, self.participant))
        free, pairs = [True] * len(rows), []
        for one in range(len(rows)):
            others = [
                other
                for other in range(one + 1, min(one + _NEAREST_ENDS, len(rows)))
                if free[other] and who[other] != who[one] and start[other] <= end[one] + self.tolerance
            ]
            if free[one] and others:
                other = min(
                    others,
                    key=lambda other: (
                        (end[other] - end[one]) // self.tolerance,
                        abs(who[other] - who[one]),
                        -abs(start[other] - start[one]),
                    ),
                )
                free[other] = False
                pairs.append((one, other))
        return rows[np.array(pairs, np.int64).reshape(-1, 2)]
