"""A log that has more than one snapshot can read."""

import random
from types import SimpleNamespace

import pytest

from collectors.audit.clouds.spans import OPEN
from collectors.audit.clouds.sweep import MOST_PAGES, Log, follow
from collectors.deadline import Deadline
from schemas.audit import LATE, LOST
from schemas.errors import SourceError

MINUTE, DAY, START = 60_000, 86_400_000, 1_800_000_000_000


def snapshot(events, first, now, cursor):
    """`events` are (time, arrival). Gives what was read, and how many pages that took."""
    pages = []

    def page(span, token):
        pages.append(span)
        known = (at for at, arrival in events if arrival <= now and span.start <= at < span.end)
        listed, start = sorted(known, reverse=first != "oldest"), int(token or 0)
        return {"events": listed[start : start + 5], "next": str(start + 5) if listed[start + 5 :] else None}

    log = Log(name="the log", page=page, time_of=int, parse=lambda at: [at], first=first)
    return follow(log, SimpleNamespace(now=now, since=START - DAY, cursor=cursor, deadline=Deadline(30))), len(pages)


@pytest.mark.parametrize("first", ["oldest", "newest", None])
def test_a_backlog_and_a_burst_are_caught_up_with_and_no_late_event_is_lost(first):
    chance = random.Random(7)
    moments = [*chance.sample(range(START - DAY, START + 100 * MINUTE), 700), *range(START, START + 3 * MINUTE, 600)]
    events = [(at, at + chance.randrange(20 * MINUTE)) for at in moments]
    seen, cursor, outcomes = set(), None, []
    for now in range(START, START + 200 * MINUTE, 5 * MINUTE):
        done, pages = snapshot(events, first, now, cursor)
        seen, cursor = seen.union(done.writes), done.cursor
        outcomes.append(done.outcome)
        assert pages <= MOST_PAGES
        assert LOST not in done.detail
        assert done.outcome == "partial" or seen >= {at for at, arrival in events if arrival <= now}
    assert (outcomes[0], outcomes[-1], seen) == ("partial", "ok", set(moments))
    assert cursor == {"unread": [[now - LATE, OPEN]]}


def test_a_second_with_too_many_events_is_given_up_and_said_to_be_lost():
    events, cursor, details, seen = [(START - 60 * MINUTE, 0)] * 300 + [(START - MINUTE, 0)], None, [], set()
    for _ in range(40):
        done, _ = snapshot(events, "oldest", START, cursor)
        cursor, seen = done.cursor, seen.union(done.writes)
        details.append(done.detail)
    assert (sum(LOST in detail for detail in details), details[-1], len(seen)) == (1, "", 2)


def test_a_cursor_older_than_the_provider_s_memory_is_a_loss_once():
    done, _ = snapshot([], "oldest", START, {"unread": [[START - 100 * DAY, OPEN]]})
    assert (done.outcome, LOST in done.detail) == ("partial", True)
    assert snapshot([], "oldest", START, done.cursor)[0].outcome == "ok"


def test_a_clock_that_was_put_back_still_reads_the_newest_events():
    done, _ = snapshot([(START - MINUTE, 0)], "oldest", START, {"unread": [[START + DAY, OPEN]]})
    assert done.writes == (START - MINUTE,)


def test_pages_that_go_round_in_a_circle_fail():
    log = Log(name="the log", page=lambda *_: {"events": [], "next": "a"}, time_of=int, parse=list, first=None)
    with pytest.raises(SourceError, match="do not end"):
        follow(log, SimpleNamespace(now=START, since=START - DAY, cursor=None, deadline=Deadline(30)))
