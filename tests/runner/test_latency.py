"""A reply's latency, from made-up times."""

import pytest

from harness.runner.latency import Latency


def latencies(arrivals, *, sequential=False):
    """All are sent at 0. `arrivals` has each time with the requests that are then answered."""
    latency = Latency(sequential=sequential)
    latency.sent(sorted(request for _, replies in arrivals for request in replies), 0.0)
    return pytest.approx([each for now, replies in arrivals for each in latency.of(replies, now)], abs=0.001)


def test_each_reply_of_a_batch_took_the_whole_batchs_time_however_they_are_written():
    assert latencies([(1, [1, 2]), (1.5, [3, 4])]) == [1, 1, 0.5, 0.5]
    assert latencies([(1, [1]), (1.00003, [2]), (1.5, [3]), (1.50003, [4])]) == [1, 1, 0.5, 0.5]


def test_a_queue_is_not_counted_against_a_verifier_that_answers_one_by_one():
    assert latencies([(1, [1]), (1.01, [2]), (1.02, [3])]) == [1, 0.01, 0.01]
    assert latencies([(1, [1]), (1.0001, [2]), (1.2, [3, 4])], sequential=True) == [1, 0, 0.1, 0.1]


def test_a_verifier_whose_replies_overtake_began_on_each_request_as_it_came():
    assert latencies([(1.9, [2]), (2, [1]), (2.1, [3])]) == [1.9, 2, 2.1]
