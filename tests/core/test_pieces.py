import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from advisor.core.pieces import MANY_ROWS, PIECE, helper_threads, one_ahead, piecewise, shared_property


def test_an_error_in_any_piece_reaches_the_caller():
    rows = np.zeros(MANY_ROWS + PIECE, np.int32)
    rows[-1] = 7
    with pytest.raises(IndexError):
        piecewise(np.arange(3).take, rows)


@pytest.mark.parametrize("rows", [0, MANY_ROWS])
@pytest.mark.parametrize("count", [0, 1, 5])
def test_one_ahead_keeps_the_order_and_its_lead(rows, count):
    asked = []
    items = (asked.append(item) or item for item in range(count))
    with helper_threads(rows) as helper:
        seen = [(result, len(asked)) for result in one_ahead(helper, str, items)]
    assert seen == [(str(item), min(item + 2, count)) for item in range(count)]


def test_work_on_few_rows_stays_on_this_thread_and_can_be_sent_away():
    done = helper_threads(0).submit(threading.get_ident)
    assert pickle.loads(pickle.dumps(done)).result() == threading.get_ident()


def test_an_error_drops_the_work_that_has_not_begun():
    dropped = threading.Event()
    with suppress(KeyError), helper_threads(MANY_ROWS) as helper:
        helper.submit(dropped.wait, 10)
        queued = helper.submit(int)
        queued.add_done_callback(lambda _: dropped.set())
        raise KeyError
    assert queued.cancelled()


def test_a_shared_property_is_worked_out_once():
    together, made = threading.Barrier(4), []

    class Facts:
        @shared_property
        def slow(self):
            made.append(np.sort(np.random.default_rng(1).random(MANY_ROWS)))
            return made[-1]

    def ask(facts):
        together.wait()
        return facts.slow

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ask, [Facts()] * 4))
    assert (len(made), {id(answer) for answer in answers}) == (1, {id(made[0])})
