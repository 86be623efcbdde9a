"""Each value that a setting held, the latest first."""

from recorder.forensics import cautions, periods
from recorder.forensics.focus import names_one
from recorder.forensics.history import history
from recorder.present.changes import HISTORY_KEYS, history_row
from recorder.web.asking import Answer, Asked, ParameterError, blaming, keyed, pins

_VALUES = 200


def answer(asked: Asked) -> Answer:
    db, cluster, now = asked.db, asked.cluster, asked.now
    subject, setting = asked.required("subject"), asked.given.get("setting")
    period = asked.period(whole=names_one(subject))
    try:
        with blaming("setting" if setting else "subject"):
            values, blind = history(db, cluster, period, subject, setting, view=asked.view)
    except ParameterError:
        asked.require_subject(period)
        raise
    told = cautions.over_period(db, cluster, period, now, blind)
    if asked.view == "running" and setting is None:
        told += cautions.of_traceless(db, cluster, period, subject, (item.entry for item in values if item.entry))
    listed, paging = asked.paged([item for item in reversed(values) if item.entry or setting], _VALUES)
    return Answer(
        [periods.described(cluster, period, now)],
        told,
        {
            **paging,
            "earlier": asked.earlier("/history", period),
            "rows": [keyed(HISTORY_KEYS, history_row(one)) for one in listed],
        },
        {"values": listed},
        pins(period),
    )
