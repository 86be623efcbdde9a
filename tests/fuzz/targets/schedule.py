"""Cron expressions."""

from datetime import timedelta

from recorder.schedule import Schedule, cron_trigger
from schemas import times
from tests.fuzz.target import target

NAMES = "sun mon tue wed thu fri sat jan feb mar apr may jun jul aug sep oct nov dec"
NUMBERS = dict(zip(NAMES.split(), (*range(7), *range(1, 13)), strict=True))


def matches(field, value, least, most):
    def term_matches(term):
        span, _, step = term.partition("/")
        ends = [least, most] if span == "*" else [int(NUMBERS.get(word, word)) for word in span.split("-")]
        first, last = ends[0], most if (step and len(ends) == 1) or ends[-1] < ends[0] else ends[-1]
        return first <= value <= last and (value - first) % int(step or 1) == 0

    return any(map(term_matches, field.split(",")))


def turns(fields, start):
    """As crontab(5) has it, by trying each day and each of its minutes."""
    minute, hour, day, month, weekday = fields
    while True:
        by_weekday = any(matches(weekday, n, 0, 7) for n in range(8) if n % 7 == start.isoweekday() % 7)
        days = all if "*" in (day[0], weekday[0]) else any
        if matches(month, start.month, 1, 12) and days((by_weekday, matches(day, start.day, 1, 31))):
            hours = (h for h in range(24) if matches(hour, h, 0, 23))
            yield from (start.replace(hour=h, minute=m) for h in hours for m in range(60) if matches(minute, m, 0, 59))
        start += timedelta(days=1)


@target(
    seeds=["*/5 0-6/2,22 * * 1-5", "30 8 1,15 jan-oct/3 fri-sun", "0 0 29 2 */2", "7/20 23 */10 dec 7", "1 2 31 4 *"],
    words=[*NUMBERS, *"-/,* 0123456789", "31", "59", "last"],
    rounds=100,
)
def cron(data):
    text = data.decode(errors="replace")
    try:
        cron_trigger(text)
    except ValueError:
        return
    if not text.strip().startswith("@"):
        midnight = (20_000 + len(data) * 17) * 86_400_000
        expected, due = turns(text.lower().split(), times.moment(midnight)), midnight - 1
        for _ in range(4):
            assert times.moment(due := Schedule(cron=text).due(due)) == next(expected)
